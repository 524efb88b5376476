"""One-sided p-values of "the measure is at most its threshold", valid at any sample size."""

import numpy as np
from scipy.special import betainc, betaln, xlog1py, xlogy

from faircube.engine.measures import MEASURES
from faircube.engine.stats import fisher
from faircube.engine.stats.measures import value
from faircube.engine.stats.tables import ContingencyTables, Floats, divide


def p_value(measure: str, tables: ContingencyTables, threshold: float) -> Floats:
    if measure == "olift":
        return fisher.one_sided(tables, threshold)
    bar = np.full(len(tables), threshold)
    past = value(measure, tables) > threshold
    # With the group's share held fixed, an elift is a slift at another threshold.
    share = tables.n1 / (tables.n1 + tables.n2)
    if measure == "elift":
        past &= threshold * share < 1
        bar = divide(threshold * (1 - share), 1 - threshold * share)
    elif measure == "elift_d":
        bar = threshold / (1 - share)
        past &= bar < 1
    tables, bar = tables[past], bar[past]
    if MEASURES[measure].is_difference:
        start = (tables.a1 + tables.a2 - bar * tables.n1) / (tables.n1 + tables.n2)
        product = _largest_product(tables, np.ones_like(bar), bar, start)
    else:
        product = _largest_product(tables, bar, np.zeros_like(bar), likeliest_rate(tables, bar))
    p = np.ones(len(past))
    # Fisher's combination of two independent tails.
    p[past] = product - xlogy(product, product)
    return p


def score_z(tables: ContingencyTables, ratio: Floats | float) -> Floats:
    """The score statistic of slift = ratio. Too rough for a verdict, but it never underflows."""
    second = likeliest_rate(tables, np.full(len(tables), ratio))
    first = ratio * second
    variance = first * (1 - first) / tables.n1 + ratio**2 * second * (1 - second) / tables.n2
    gap = tables.a1 / tables.n1 - ratio * tables.a2 / tables.n2
    return divide(gap, np.sqrt(np.maximum(variance, 0)))


def likeliest_rate(tables: ContingencyTables, ratio: Floats) -> Floats:
    """The reference's maximum-likelihood rate, given that the group's is `ratio` times it."""
    a1, n1, a2, n2 = tables.counts
    b = ratio * (n1 + a2) + a1 + n2
    root = np.sqrt(np.maximum(b * b - 4 * ratio * (n1 + n2) * (a1 + a2), 0))
    return 2 * (a1 + a2) / (b + root)


def _largest_product(
    tables: ContingencyTables, slope: Floats, shift: Floats, start: Floats
) -> Floats:
    """The maximum over r of P(X1 >= a1 | slope * r + shift) * P(X2 <= a2 | r).

    Its logarithm is concave, so Newton's method finds it, kept inside a shrinking bracket.
    """
    best = np.zeros(len(tables))
    rows = np.arange(len(tables))
    low, high = np.zeros(len(tables)), (1 - shift) / slope
    rate = np.clip(start, high * 1e-12, high * (1 - 1e-9))
    for _ in range(200):
        a1, n1, a2, n2 = tables[rows].counts
        scale = slope[rows]
        first = np.minimum(scale * rate + shift[rows], 1)
        tail1, rise1, bend1 = _log_tail(a1, n1, first, 1 - first)
        tail2, rise2, bend2 = _log_tail(n2 - a2, n2, 1 - rate, rate)
        best[rows] = np.maximum(best[rows], tail1 * tail2)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            rise = scale * rise1 - rise2
            # Move away from a tail that underflows.
            upward = (tail1 == 0) | ((tail2 > 0) & (rise > 0))
            low, high = np.where(upward, rate, low), np.where(upward, high, rate)
            newton = rate - rise / (scale**2 * bend1 + bend2)
            step = np.where((newton > low) & (newton < high), newton, (low + high) / 2) - rate
            settled = np.abs(rise * step) < 1e-9
        alive = ~settled & (tail1 + tail2 > 0) & (high - low > 1e-15 * high)
        if not alive.any():
            break
        rows, rate, low, high = rows[alive], (rate + step)[alive], low[alive], high[alive]
    return best


def _log_tail(hits: Floats, n: Floats, rate: Floats, rest: Floats) -> tuple[Floats, Floats, Floats]:
    """P(X >= hits), and its logarithm's first two derivatives by the rate (rest is 1 - rate)."""
    tail = betainc(hits, n - hits + 1, rate)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        log_density = xlog1py(hits - 1, -rest) + xlog1py(n - hits, -rate)
        rise = np.exp(log_density - betaln(hits, n - hits + 1) - np.log(tail))
        return tail, rise, rise * ((hits - 1) / rate - (n - hits) / rest - rise)
