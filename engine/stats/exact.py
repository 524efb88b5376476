"""Exact intervals for small tables: Reiczigel, Abonyi-Toth and Singer (2008), Sterne's ordering.

A pair of true rates is in the confidence set if the outcomes no likelier than the observed one
have a total probability above alpha. The set can be disconnected, so it is scanned on a grid.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from scipy.special import comb, expit

from faircube.engine.measures import MEASURES
from faircube.engine.stats.measures import value
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints, divide

_HALF_STEPS = 200
_GRID = np.concatenate(
    [[0], expit(2 * np.sinh(2.2 * np.arange(-_HALF_STEPS, _HALF_STEPS + 1) / _HALF_STEPS)), [1]]
)
_AT_ONCE = 256


def exact_interval(measure: str, tables: ContingencyTables, alpha: Floats) -> tuple[Floats, Floats]:
    # A table and its mirror image share one scan.
    turned = tables.n1 > tables.n2
    counts = np.where(turned, tables.swapped().counts, tables.counts)
    distinct, which = np.unique([*counts, alpha], axis=1, return_inverse=True)
    scanned = measure.replace("elift", "slift")
    found = [_limits(scanned, *map(int, each[:4]), each[4]) for each in distinct.T.tolist()]
    bounds = np.array(found).reshape(-1, 2)[which.ravel()].T
    mirrored = -bounds if MEASURES[measure].is_difference else divide(np.ones_like(bounds), bounds)
    bounds = np.where(turned, mirrored[::-1], bounds)
    share = tables.n1 / (tables.n1 + tables.n2)
    if measure == "elift":
        bounds = 1 / (share + divide(1 - share, bounds))
    elif measure == "elift_d":
        bounds = (1 - share) * bounds
    return bounds[0], bounds[1]


@lru_cache(maxsize=100_000)
def _limits(measure: str, a1: int, n1: int, a2: int, n2: int, alpha: float) -> tuple[float, ...]:
    """Go inwards from each end of the measure, as far as the first pair of rates in the set."""
    first, second = _binomial(n1), _binomial(n2)
    # Outcomes under a share t of the likeliest one's chance have about t in all. With this margin
    # the limits equal those of a scan of every pair.
    shares = ((x[:, a] / x.max(axis=1)).astype(np.float32) for x, a in ((first, a1), (second, a2)))
    is_possible = np.outer(*shares) >= alpha / (1 - np.log(alpha))
    limits = []
    for values, rank, order in _ends(measure):
        inwards = np.sort(rank[is_possible])
        for start in range(0, len(inwards), _AT_ONCE):
            i, j = np.divmod(order[inwards[start : start + _AT_ONCE]], len(_GRID))
            chance = np.einsum("px,py->pxy", first[i], second[j]).reshape(len(i), -1)
            is_rarer = chance <= chance[:, [a1 * (n2 + 1) + a2]] * (1 + 1e-9)
            if (is_held := np.einsum("pk,pk->p", chance, is_rarer) > alpha).any():
                limits.append(float(values[i, j][is_held.argmax()]))
                break
    return tuple(limits)


@cache
def _ends(measure: str) -> Sequence[tuple[Floats, Ints, Ints]]:
    """For each limit: its value at each pair of rates, their ranks from the outside, and order."""
    ends, (i, j) = [], np.indices((len(_GRID), len(_GRID)))
    for way in (-1, 1):
        # Each rate is moved out by a grid step, so that the grid errs on the wide side.
        a1, a2 = (_GRID.take(places, mode="clip") for places in (i + way, j - way))
        values = value(measure, ContingencyTables.of(a1=a1, n1=1, a2=a2, n2=1))
        order = np.argsort(-way * values, axis=None)
        ends.append((values, order.argsort().astype(np.int32).reshape(i.shape), order))
    return ends


@cache
def _binomial(n: int) -> Floats:
    hits, rate = np.arange(n + 1), _GRID[:, None]
    chances: Floats = comb(n, hits) * rate**hits * (1 - rate) ** (n - hits)
    return chances
