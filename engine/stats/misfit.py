"""Scores how much a further term would mend a fit, from the sums of its residuals.

Sums are [3, fit, part...]: of the residuals, of their variances, and of their squares. A gain is
-inf where the term is not needed.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from faircube.engine.stats.tables import Floats, Ints

_ALPHA = 0.01
# Many levels that each matter a little can still make a gap, so such a term passes on its test.
_SURE = 1e-4


def chi_square(sums: Floats) -> tuple[Floats, Floats]:
    """Give the statistic of a level for each part, and the parts that hold records."""
    residual, variance = sums[0], np.maximum(sums[1], sums[2])
    is_held = variance > 1e-6
    each = np.divide(residual**2, variance, out=np.zeros_like(variance), where=is_held)
    return _total(each), _total(is_held)


def along(sums: Floats, positions: Floats) -> Floats:
    """Give the sums for a slope in each part. The last axis is of bands at these positions."""
    mass = sums[1].sum(axis=-1, keepdims=True)
    apart = positions - (sums[1] * positions).sum(axis=-1, keepdims=True) / np.maximum(mass, 1e-9)
    return np.asarray((sums * np.array([apart, apart**2, apart**2])).sum(axis=-1))


def gain(statistic: Floats, freedom: Floats) -> Floats:
    """Give what is left after Akaike's price for the terms."""
    freedom = np.maximum(freedom, 1)
    left = statistic - 2 * freedom
    is_needed = statistic > chdtri(freedom, np.where(left > 0, _ALPHA, _SURE))
    return np.where(is_needed, left, -np.inf)


def best_step(
    sums: Floats, ways: Sequence[int], lines: Sequence[Floats | None]
) -> tuple[Floats, Ints]:
    """Give the gain of the best step or corner, and its flat place among the parts.

    Along each axis it takes the parts up to a place (1), from it on (-1), or that one alone (0).
    The last part of an ordered axis is in no step. `lines` has the parts' positions on any line
    that is already fitted, which takes up much of a step.
    """

    def running(x: Floats) -> Floats:
        for axis, way in enumerate(ways, start=1):
            if way:
                x = np.delete(x, -1, axis)
                x = x.cumsum(axis) if way > 0 else np.flip(np.flip(x, axis).cumsum(axis), axis)
        return x.reshape(len(x), -1)

    residual, variance, squares = map(running, sums)
    weight, axes, left, basis = sums[1], tuple(range(1, sums.ndim - 1)), variance, list[Floats]()
    placed = (
        x.reshape(-1, *[1] * (len(ways) - at)) for at, x in enumerate(lines, 1) if x is not None
    )
    for term in (np.ones(1), *placed):
        own = term - sum((weight * term * x).sum(axes, keepdims=True) * x for x in basis)
        basis.append(own / np.sqrt((weight * own**2).sum(axes, keepdims=True) + 1e-9))
        left = left - running(weight * basis[-1]) ** 2
    spread = left * np.maximum(squares / np.maximum(variance, 1e-9), 1)
    is_free = (spread > 1) & (left > 0.02 * variance)
    each = tidy(np.divide(residual**2, spread, out=np.zeros_like(spread), where=is_free))
    found = each.max(axis=1) - 2 * np.log(each.shape[1] / _ALPHA)
    return np.where(found > 0, found, -np.inf), each.argmax(axis=1)


def tidy(scores: Floats) -> Floats:
    """Round, so that the order in which rows were added up never breaks a tie."""
    return scores.astype(np.float32).astype(float)


def _total(x: np.ndarray) -> Floats:
    return np.asarray(x.reshape(len(x), -1).sum(axis=1), dtype=float)
