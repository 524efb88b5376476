"""The difference of two means."""

import numpy as np

from faircube.engine.stats.tables import Bools, Floats, divide
from faircube.engine.stats.wald import Estimate

# A gap this small beside the means themselves is rounding.
_ROUNDING = 1e-12
# Shares are unlike if they differ by this much, and by more than chance at 1%.
_LOPSIDED, _Z = 0.05, 2.576


def welch(
    n1: Floats, n2: Floats, mean1: Floats, mean2: Floats, squares1: Floats, squares2: Floats
) -> tuple[Estimate, Floats]:
    """Welch's estimate, and the gap in pooled standard deviations. `squares` are about the mean."""
    noise = _ROUNDING * np.maximum(np.maximum(np.abs(mean1), np.abs(mean2)), 1e-100)
    gap = np.where(np.abs(mean1 - mean2) > noise, mean1 - mean2, 0)
    v1, v2 = divide(squares1, n1 * (n1 - 1)), divide(squares2, n2 * (n2 - 1))
    v1, v2 = (np.where(n > 1, np.maximum(v, noise**2), np.nan) for v, n in ((v1, n1), (v2, n2)))
    share = v1 / (v1 + v2)
    freedom = 1 / (share**2 / (n1 - 1) + (1 - share) ** 2 / (n2 - 1))
    spread = np.sqrt(divide(squares1 + squares2, n1 + n2 - 2))
    standardised = np.where(spread > noise, divide(gap, spread), np.nan)
    return Estimate.of_difference(gap, np.sqrt(v1 + v2), freedom), standardised


def percent(gap: Floats, base: Floats) -> Floats:
    """Give a gap as a percentage of its base, or NaN if that is not positive."""
    return np.where(base > 0, 100 * divide(gap, base), np.nan)


def is_lopsided(used: Floats, left_out: Floats) -> Bools:
    """Did the two sides lose unlike shares of their records? Both are [side, comparison]."""
    size = used + left_out
    shares, pooled = divide(left_out, size), divide(left_out.sum(axis=0), size.sum(axis=0))
    error = np.sqrt(pooled * (1 - pooled) * divide(size.sum(axis=0), size.prod(axis=0)))
    return np.asarray(np.abs(shares[0] - shares[1]) >= np.maximum(_Z * error, _LOPSIDED))
