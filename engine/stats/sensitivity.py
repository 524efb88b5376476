"""How firm a verdict is: what would change it, and what this much data could have shown."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from faircube.engine.stats.tables import ContingencyTables, Floats, Ints, divide
from faircube.engine.stats.threshold_tests import score_z

POWER = 0.8
_PROBES = 8


def pooled_z(tables: ContingencyTables) -> Floats:
    """The gap in standard deviations, as US courts count them."""
    a1, n1, a2, n2 = tables.counts
    rate = divide(a1 + a2, n1 + n2)
    return divide(a1 * n2 - a2 * n1, np.sqrt(rate * (1 - rate) * n1 * n2 * (n1 + n2)))


def detectable_gap(tables: ContingencyTables, alpha: Floats | float) -> Floats:
    """The least rise over the reference's rate that a two-sided z-test shows with 80% power."""
    _, n1, a2, n2 = tables.counts
    p2 = a2 / n2

    def is_shown(p1: Floats) -> Floats:
        pooled = (p1 * n1 + a2) / (n1 + n2)
        needed = -ndtri(alpha / 2) * np.sqrt(pooled * (1 - pooled) * (1 / n1 + 1 / n2))
        spread = np.sqrt(p1 * (1 - p1) / n1 + p2 * (1 - p2) / n2)
        shown: Floats = ndtr(divide(p1 - p2 - needed, spread)) >= POWER
        return shown

    low, high = p2, np.ones(len(tables))
    possible = is_shown(high)
    for _ in range(50):
        middle = (low + high) / 2
        shown = is_shown(middle)
        low, high = np.where(shown, low, middle), np.where(shown, middle, high)
    return np.where(possible, high - p2, np.nan)


def slift_limit(tables: ContingencyTables, z: Floats | float) -> Floats:
    """Give the slift whose score statistic is z: a lower limit, or if z is below 0 an upper one."""
    low, high = np.full((2, len(tables)), [[-20.0], [20.0]])
    for _ in range(45):
        is_above = score_z(tables, np.exp(middle := (low + high) / 2)) > z
        low, high = np.where(is_above, middle, low), np.where(is_above, high, middle)
    return np.asarray(np.exp(low) + 0 * tables.n1)


def e_value(ratio: Floats) -> Floats:
    """Of VanderWeele and Ding (2017)."""
    ratio = np.maximum(ratio, divide(np.ones_like(ratio), ratio))
    return np.asarray(ratio + np.sqrt(ratio * (ratio - 1)))


def robustness_value(f2: Floats) -> Floats:
    """Of Cinelli and Hazlett (2020), from Cohen's f squared: t squared over its freedom."""
    return np.asarray(2 / (1 + np.sqrt(1 + divide(np.full_like(f2, 4), f2))))


def least_change(
    verdict_after: Callable[[Ints, Floats], Ints], verdicts: Ints, room: Floats
) -> Floats:
    """The least whole step, towards `room` and within it, that alters each verdict; else NaN.

    `verdict_after(rows, steps)` judges those rows with a1 moved by those steps.
    """
    same, changed = np.zeros(len(room)), np.abs(room) + 1
    while (rows := np.flatnonzero(changed - same > 1)).size:
        span = (changed - same - 1)[rows, None]
        probes = same[rows, None] + np.ceil(span * np.arange(1, _PROBES + 1) / _PROBES)
        steps = (probes * np.sign(room[rows, None])).ravel()
        after = verdict_after(np.repeat(rows, _PROBES), steps).reshape(probes.shape)
        differs = after != verdicts[rows, None]
        changed[rows] = np.minimum(changed[rows], np.where(differs, probes, np.inf).min(axis=1))
        same[rows] = np.where(probes < changed[rows, None], probes, same[rows, None]).max(axis=1)
    return np.where(changed > np.abs(room), np.nan, changed)
