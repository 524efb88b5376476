"""Fisher's exact test, for many tables of any size at once.

A tail is its first term times a sum of running products of neighbouring terms' ratios, which
converges within a few standard deviations.
"""

import numpy as np
from scipy.special import gammaln, xlog1py

from faircube.engine.stats.tables import ContingencyTables, Floats

# Few enough tables for the working arrays to stay in the processor's cache.
_BATCH = 8192


def one_sided(tables: ContingencyTables, odds: float = 1.0) -> Floats:
    """The p-value of the hypothesis that the group's odds ratio is at most `odds`."""
    mode = _mode(tables, odds)
    if odds == 1:
        log_chance = _log_chance(tables)
    else:
        peak = _moved(tables, mode)
        total = _upper_sum(peak, odds) + _upper_sum(peak.favourable(), 1 / odds) - 1
        log_chance = (
            _log_chance(tables)
            - _log_chance(peak)
            + (tables.a1 - mode) * np.log(odds)
            - np.log(total)
        )
    chance = np.exp(log_chance)
    p = np.empty(len(tables))
    above = tables.a1 > mode
    p[above] = chance[above] * _upper_sum(tables[above], odds)
    p[~above] = 1 - chance[~above] * (_upper_sum(tables[~above].favourable(), 1 / odds) - 1)
    return np.clip(p, 0, 1)


def two_sided(tables: ContingencyTables) -> Floats:
    """The total chance of the tables that are no likelier than the observed one."""
    if len(tables) > _BATCH:
        batches = (tables[start : start + _BATCH] for start in range(0, len(tables), _BATCH))
        return np.concatenate(list(map(two_sided, batches)))
    # Turn each table so that it lies in the upper tail.
    a1, n1, a2, n2 = tables.counts
    low = a1 < _mode(tables, 1)
    turned = ContingencyTables(
        a1=np.where(low, n1 - a1, a1), n1=n1, a2=np.where(low, n2 - a2, a2), n2=n2
    )
    p = np.exp(_log_chance(turned)) * _upper_sum(turned, 1)
    least = np.maximum(0, turned.a1 + turned.a2 - n2)
    start = _lower_tail_start(turned, least)
    has_tail = start >= least
    far = _moved(turned[has_tail], start[has_tail])
    p[has_tail] += np.exp(_log_chance(far)) * _upper_sum(far.favourable(), 1)
    return np.minimum(p, 1)


def _lower_tail_start(tables: ContingencyTables, least: Floats) -> Floats:
    """The largest a1, up to the mode, that is no likelier than the observed; least - 1 if none."""
    slack = np.maximum(1e-7, 1e-15 * gammaln(tables.n1 + tables.n2 + 1))
    bar = _log_weight(tables) + slack
    mode = _mode(tables, 1)
    inside, outside = mode + 1, least - 1
    # The answer is nearly always beside the mirror image, so look there before bisecting.
    mirror = np.rint(2 * tables.n1 * (tables.a1 + tables.a2) / (tables.n1 + tables.n2) - tables.a1)
    guesses = [mirror, mirror + 1, mirror - 1, mirror + 4, mirror - 4]
    while (rows := np.flatnonzero(inside - outside > 1)).size:
        guess = guesses.pop(0) if guesses else (inside + outside) // 2
        rows = rows[(guess[rows] > outside[rows]) & (guess[rows] < inside[rows])]
        likelier = _log_weight(_moved(tables[rows], guess[rows])) > bar[rows]
        inside[rows[likelier]] = guess[rows[likelier]]
        outside[rows[~likelier]] = guess[rows[~likelier]]
    return outside


def _moved(tables: ContingencyTables, a1: Floats) -> ContingencyTables:
    """The tables with the same margins and another a1."""
    return ContingencyTables(a1=a1, n1=tables.n1, a2=tables.a1 + tables.a2 - a1, n2=tables.n2)


def _mode(tables: ContingencyTables, odds: float) -> Floats:
    adverse, n1, n2 = tables.a1 + tables.a2, tables.n1, tables.n2
    b = odds * (n1 + adverse + 2) + n2 - adverse
    c = odds * (n1 + 1) * (adverse + 1)
    root = 2 * c / (b + np.sqrt(b * b - 4 * (odds - 1) * c))
    return np.clip(np.floor(root), np.maximum(0, adverse - n2), np.minimum(n1, adverse))


def _upper_sum(tables: ContingencyTables, odds: float) -> Floats:
    """P(X >= a1) / P(X = a1), for tables at or past their mode."""
    total = np.ones(len(tables))
    rows, term = np.arange(len(tables)), np.ones(len(tables))
    a, b, c, d = tables.a1, tables.n1 - tables.a1, tables.a2, tables.n2 - tables.a2
    while rows.size:
        if rows.size > 256:
            stride, subtotal = 16, np.zeros(rows.size)
            for step in range(stride):
                term *= odds * (b - step) * (c - step) / ((a + (step + 1)) * (d + (step + 1)))
                subtotal += term
        else:
            # Few rows take long strides, so that one huge table is not a long Python loop.
            stride, steps = 256, np.arange(256.0)[:, None]
            ratios = odds * (b - steps) * (c - steps) / ((a + (steps + 1)) * (d + (steps + 1)))
            terms = term * np.cumprod(np.maximum(ratios, 0), axis=0)
            term, subtotal = terms[-1], terms.sum(axis=0)
        total[rows] += subtotal
        alive = term > 1e-11 * total[rows]
        rows, term = rows[alive], term[alive]
        a, b, c, d = a[alive] + stride, b[alive] - stride, c[alive] - stride, d[alive] + stride
    return total


def _log_weight(tables: ContingencyTables) -> Floats:
    """The log chance, less a constant of the margins."""
    a1, n1, a2, n2 = tables.counts
    weight: Floats = -(
        gammaln(a1 + 1) + gammaln(n1 - a1 + 1) + gammaln(a2 + 1) + gammaln(n2 - a2 + 1)
    )
    return weight


def _log_chance(tables: ContingencyTables) -> Floats:
    """The hypergeometric log chance, as a deviance and Stirling remainders (Loader 2000).

    Differences of log factorials would keep only five digits at a billion records.
    """
    a1, n1, a2, n2 = tables.counts
    n, adverse = n1 + n2, a1 + a2
    log: Floats = _remainder(n1) + _remainder(n2) + _remainder(adverse) + _remainder(n - adverse)
    log -= _remainder(n)
    for cell, expected in (
        (a1, n1 * adverse / n),
        (n1 - a1, n1 * (n - adverse) / n),
        (a2, n2 * adverse / n),
        (n2 - a2, n2 * (n - adverse) / n),
    ):
        gap = cell - expected
        log -= _remainder(cell) + xlog1py(cell, gap / np.maximum(expected, 1e-300)) - gap
    return log


_FEW = np.arange(1000.0)
_FEW_REMAINDERS = gammaln(_FEW + 1) - _FEW * np.log(np.maximum(_FEW, 1)) + _FEW


def _remainder(k: Floats) -> Floats:
    """ln k! - (k ln k - k)."""
    many = np.maximum(k, len(_FEW))
    few = _FEW_REMAINDERS[np.minimum(k, len(_FEW) - 1).astype(np.intp)]
    series: Floats = 0.5 * np.log(2 * np.pi * many) + 1 / (12 * many)
    return np.where(k < len(_FEW), few, series)
