"""Exact intervals for small tables: Reiczigel, Abonyi-Toth and Singer (2008), Sterne's ordering.

A pair of true rates is in the confidence set if the outcomes no likelier than the observed one
have a total probability above alpha. The set can be disconnected, so it is scanned on a grid.
"""

from functools import cache, lru_cache
from math import log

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
    """Give the limits. `alpha` is [lower or upper, table]."""
    # A table and its mirror image share one scan.
    turned = tables.n1 > tables.n2
    counts = np.where(turned, tables.swapped().counts, tables.counts)
    scanned, bounds = measure.replace("elift", "slift"), np.empty(alpha.shape)
    for end, own in enumerate(np.where(turned, alpha[::-1], alpha)):
        distinct, which = np.unique([*counts, own], axis=1, return_inverse=True)
        found = [_limit(scanned, end, *map(int, x[:4]), x[4]) for x in distinct.T.tolist()]
        bounds[end] = np.array(found)[which.ravel()]
    mirrored = -bounds if MEASURES[measure].is_difference else divide(np.ones_like(bounds), bounds)
    bounds = np.where(turned, mirrored[::-1], bounds)
    share = tables.n1 / (tables.n1 + tables.n2)
    if measure == "elift":
        bounds = 1 / (share + divide(1 - share, bounds))
    elif measure == "elift_d":
        bounds = (1 - share) * bounds
    return bounds[0], bounds[1]


@lru_cache(maxsize=100_000)
def _limit(measure: str, end: int, a1: int, n1: int, a2: int, n2: int, alpha: float) -> float:
    """Go inwards from one end of the measure, as far as the first pair of rates in the set."""
    (values, rank, order), first, second = _from_outside(measure, end), _binomial(n1), _binomial(n2)
    # Outcomes under a share t of the likeliest one's chance have about t in all. With this margin
    # the limits equal those of a scan of every pair.
    least, one, other = alpha / (1 - log(alpha)), first[a1], second[a2]
    box = tuple(
        slice(x.argmax(), len(x) - x[::-1].argmax()) for x in (one >= least, other >= least)
    )
    inwards = np.sort(rank[box][one[box[0], None] >= least / other[box[1]]])
    for start in range(0, len(inwards), _AT_ONCE):
        places = order[inwards[start : start + _AT_ONCE]]
        i, j = np.divmod(places, len(_GRID))
        chance: Floats = (first[:, None, i] * second[:, j]).reshape(-1, len(i))
        whole = chance.sum(axis=0)
        chance *= chance <= chance[a1 * (n2 + 1) + a2] * (1 + 1e-9)
        if (is_held := chance.sum(axis=0) > alpha * whole).any():
            break
    return float(values.take(places[np.argmax(is_held)]))


@cache
def _from_outside(measure: str, end: int) -> tuple[Floats, Ints, Ints]:
    """Give a limit's value at each pair of rates, their ranks from the outside, and that order."""
    way, (i, j) = 2 * end - 1, np.indices((len(_GRID), len(_GRID)))
    # Each rate is moved out by a grid step, so that the grid errs on the wide side.
    a1, a2 = (_GRID.take(places, mode="clip") for places in (i + way, j - way))
    values = value(measure, ContingencyTables.of(a1=a1, n1=1, a2=a2, n2=1))
    order = np.argsort(-way * values, axis=None)
    return values, order.argsort().astype(np.int32).reshape(i.shape), order


@cache
def _binomial(n: int) -> Floats:
    """Give [count, rate]: its chance, as a share of that of the likeliest count."""
    hits = np.arange(n + 1)[:, None]
    chances: Floats = comb(n, hits) * _GRID**hits * (1 - _GRID) ** (n - hits)
    return np.asarray(chances / chances.max(axis=0))
