"""Exact intervals for small tables: Reiczigel, Abonyi-Toth and Singer (2008), Sterne's ordering.

A pair of true rates is in the confidence set if the outcomes no likelier than the observed one
have a total probability above alpha. The set can be disconnected, so it is scanned on a grid.
"""

from functools import lru_cache

import numpy as np
from scipy.special import comb, expit

from faircube.engine.measures import MEASURES
from faircube.engine.stats.measures import value
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints, divide

_HALF_STEPS = 200
_GRID = np.concatenate(
    [[0], expit(2 * np.sinh(2.2 * np.arange(-_HALF_STEPS, _HALF_STEPS + 1) / _HALF_STEPS)), [1]]
)
_SCANNED = ("slift", "olift", "slift_d")


def exact_interval(measure: str, tables: ContingencyTables, alpha: Floats) -> tuple[Floats, Floats]:
    # A table and its mirror image share one pass.
    turned = tables.n1 > tables.n2
    a1, n1, a2, n2 = np.where(turned, tables.swapped().counts, tables.counts)
    scanned = _SCANNED.index(measure.replace("elift", "slift"))
    bounds = np.empty((2, len(tables)))
    shapes, which = np.unique([n1, n2, alpha], axis=1, return_inverse=True)
    for index, (first, second, level) in enumerate(shapes.T):
        rows = which.ravel() == index
        outcome = (a1[rows] * (second + 1) + a2[rows]).astype(np.intp)
        bounds[:, rows] = all_intervals(int(first), int(second), float(level))[scanned][:, outcome]
    mirrored = -bounds if MEASURES[measure].is_difference else divide(np.ones_like(bounds), bounds)
    bounds = np.where(turned, mirrored[::-1], bounds)
    share = tables.n1 / (tables.n1 + tables.n2)
    if measure == "elift":
        bounds = 1 / (share + divide(1 - share, bounds))
    elif measure == "elift_d":
        bounds = (1 - share) * bounds
    return bounds[0], bounds[1]


@lru_cache(maxsize=2048)
def all_intervals(n1: int, n2: int, alpha: float) -> Floats:
    """The limits for every outcome of one table shape, as [measure, lower or upper, outcome]."""
    first, second = _binomial(n1), _binomial(n2)
    size, last = len(_GRID), len(_GRID) - 1
    # For each first rate and outcome: whether any second rate accepts it, and the outermost that
    # do. Every measure falls as the second rate rises, so only those two matter.
    shape = size, (n1 + 1) * (n2 + 1)
    seen, lowest, highest = np.empty(shape, bool), np.empty(shape, int), np.empty(shape, int)
    for i in range(size // 2 + 1):
        chance = (first[i][None, :, None] * second[:, None, :]).reshape(size, -1)
        ordered = np.sort(chance, axis=1)
        cut = ordered[np.arange(size), (ordered.cumsum(axis=1) > alpha).argmax(axis=1)]
        accepted = chance >= cut[:, None] * (1 - 1e-9)
        held, below, above = accepted.any(axis=0), accepted.argmax(0), accepted[::-1].argmax(0)
        # Counting the other decision turns both rates and the outcomes end for end.
        seen[-1 - i], lowest[-1 - i], highest[-1 - i] = held[::-1], above[::-1], last - below[::-1]
        seen[i], lowest[i], highest[i] = held, below, last - above
    # Each rate is moved out by a grid step, so that the grid errs on the wide side.
    place = np.arange(size)[:, None]
    low, high = _rates(place - 1, highest + 1), _rates(place + 1, lowest - 1)
    return np.array(
        [
            (
                value(measure, low).min(axis=0, where=seen, initial=np.inf),
                value(measure, high).max(axis=0, where=seen, initial=-np.inf),
            )
            for measure in _SCANNED
        ]
    )


def _rates(first: Ints, second: Ints) -> ContingencyTables:
    a1, a2 = (_GRID.take(places, mode="clip") for places in (first, second))
    return ContingencyTables.of(a1=a1, n1=1, a2=a2, n2=1)


def _binomial(n: int) -> Floats:
    hits, rate = np.arange(n + 1), _GRID[:, None]
    chances: Floats = comb(n, hits) * rate**hits * (1 - rate) ** (n - hits)
    return chances
