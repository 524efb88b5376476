"""Each input's Shapley share of a model's gap between a group and the rest.

A record of the group is paired with one of the rest, and their inputs are swapped over in a random
order. An input's share is the mean change in the adverse decision at its turn.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.special import ndtri

from faircube.engine.probing.sample import Draw
from faircube.engine.stats.tables import Floats, Ints, divide

SCHEMA = pl.Schema(
    dict.fromkeys(["protected", "input"], pl.String)
    | dict.fromkeys(["contribution", "lower", "upper", "share"], pl.Float64)
)
MOST_CALLS = 200_000
_GROUPS, _LEAST_ON_A_SIDE, _FEWEST_PAIRS, _MOST_PAIRS = 8, 5, 50, 4_000


def driver_table(
    draw: Draw,
    groups: pl.DataFrame,
    ask: Callable[[pl.DataFrame], pl.Series],
    *,
    calls: int,
    level: float,
    seed: int,
) -> pl.DataFrame:
    """For the worst-treated groups, within so many calls. `ask` says which answers are adverse."""
    groups = groups.filter(pl.min_horizontal("n1", "n2") >= _LEAST_ON_A_SIDE).head(_GROUPS)
    places = [draw.asked[name] for name in draw.free]
    pairs = min(calls // max((len(places) + 1) * groups.height, 1), _MOST_PAIRS)
    parts, rng = [pl.DataFrame(schema=SCHEMA)], np.random.default_rng(seed)
    if not (places and groups.height) or pairs < _FEWEST_PAIRS:
        return parts[0]
    drawn, known = draw.db.frame("FROM drawn ORDER BY row"), dict[bytes, Floats]()
    named = drawn.select(pl.col(place).alias(name) for name, place in draw.places.items())
    for protected, reference in groups["protected", "reference"].rows():
        tests = {"group": f"({protected}) IS TRUE", "rest": f"({reference}) IS TRUE"}
        sides = draw.db.computed(named, tests).to_numpy().T * drawn["times"].to_numpy()
        if (mirrored := known.get(sides[::-1].tobytes())) is not None:
            mean, error = mirrored * [[-1], [1]]
        else:
            mean, error = known[sides.tobytes()] = _shares(drawn[places], sides, ask, pairs, rng)
        margin = ndtri((1 + level) / 2) * error
        columns = [
            draw.free,
            mean,
            mean - margin,
            mean + margin,
            divide(mean, mean.sum().round(12)),
        ]
        rows = pl.DataFrame([[protected] * len(mean), *columns], SCHEMA, orient="col")
        rows = rows.with_columns(share=pl.when(pl.col("share").is_finite()).then("share"))
        parts.append(rows.sort(-pl.col("contribution").abs().round(12), maintain_order=True))
    return pl.concat(parts)


def _shares(
    inputs: pl.DataFrame,
    sides: Ints,
    ask: Callable[[pl.DataFrame], pl.Series],
    most: int,
    rng: np.random.Generator,
) -> Floats:
    """Give [mean or error, input]. `sides` has each row's records on each side."""
    # The smaller side has as many of the pairs as it needs, up to half.
    own, other = (
        rng.permutation(_records(x, most - min(y.sum(), most // 2)))
        for x, y in (sides, sides[::-1])
    )
    # Both sides are laid along one line, so that each record has its full weight among the pairs.
    ends = np.union1d(*(np.arange(1, len(x) + 1) * len(y) for x, y in ((own, other), (other, own))))
    weight, one, two = (
        np.diff(ends, prepend=0) / ends[-1],
        (ends - 1) // len(other),
        (ends - 1) // len(own),
    )
    turn = rng.random((len(ends), inputs.width)).argsort(axis=1)
    is_swapped = turn[:, None] < np.arange(inputs.width + 1)[:, None]
    taken = np.where(is_swapped, own[one, None, None], other[two, None, None]).reshape(
        -1, inputs.width
    )
    questions = pl.DataFrame([x.gather(taken[:, at]) for at, x in enumerate(inputs)])
    _, first, place = np.unique(questions.hash_rows(), return_index=True, return_inverse=True)
    asked = np.sort(first)
    adverse = ask(questions[asked]).to_numpy()[np.searchsorted(asked, first)][place]
    changes = np.diff(adverse.astype(float).reshape(len(ends), -1), axis=1)
    changes = np.take_along_axis(changes, turn, axis=1)
    apart = weight[:, None] * (changes - (mean := weight @ changes))
    # A record that is in several pairs makes them err together.
    each = [np.add.reduceat(apart, np.flatnonzero(np.diff(x, prepend=-1))) ** 2 for x in (one, two)]
    variances = [x.sum(axis=0) for x in (*each, apart**2)]
    variance = np.max([*variances, variances[0] + variances[1] - variances[2]], axis=0)
    return np.array([mean, np.sqrt(variance)])


def _records(times: Ints, most: int) -> Ints:
    """Give the row of each record, or of so many that are evenly spread."""
    size = min(int(times.sum()), most)
    return np.asarray(np.searchsorted(times.cumsum(), (np.arange(size) + 0.5) * times.sum() / size))
