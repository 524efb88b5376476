"""What bounds say about a threshold. A finding must hold for every table within them."""

import numpy as np
from scipy.special import ndtri

from faircube.engine.measures import MEASURES
from faircube.engine.stats import bounds as bounding
from faircube.engine.stats.bounds import Bounds
from faircube.engine.stats.evidence import Criterion, Evidence, ThresholdTest, combine
from faircube.engine.stats.intervals import interval
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, divide
from faircube.engine.stats.threshold_tests import p_value


def weigh_bounds(
    criteria: list[Criterion], bounds: Bounds, level: float
) -> tuple[Evidence, Floats, Floats]:
    """The evidence, and the bounds of the measure that it reports."""
    evidence = combine(criteria, [_side(criterion, bounds, level) for criterion in criteria])
    ranges = []
    for criterion in criteria:
        low, high = _range(criterion, bounds)
        one = np.ones_like(low)
        ranges.append(
            (divide(one, high), divide(one, low)) if criterion.kind.lower_is_worse else (low, high)
        )
    lower, upper = np.array(ranges)[evidence.criterion, :, np.arange(len(bounds.n1))].T
    return evidence, lower, upper


def beta_needed(criteria: list[Criterion], rule: ContingencyTables) -> Floats:
    """The least beta1 = beta2 at which a rule's sharp bounds fall on one side of the threshold."""

    def decides(beta: Floats) -> Bools:
        bounds = bounding.sharp(rule, beta, beta)
        ranges = [(_range(criterion, bounds), float(criterion.bar)) for criterion in criteria]
        past = np.logical_or.reduce([low >= bar for (low, _), bar in ranges])
        safe = np.logical_and.reduce([high < bar for (_, high), bar in ranges])
        decided: Bools = (past | safe) & bounding.is_possible(rule, beta, beta)
        return decided

    low, high = np.zeros(len(rule)), np.ones(len(rule))
    possible = decides(high)
    for _ in range(10):
        middle = (low + high) / 2
        decided = decides(middle)
        low, high = np.where(decided, low, middle), np.where(decided, middle, high)
    return np.where(possible, high, np.nan)


def _range(criterion: Criterion, bounds: Bounds) -> tuple[Floats, Floats]:
    low, high = np.max(
        [side.measure(criterion.kind.base) for side in criterion.sides(bounds)], axis=0
    )
    if criterion.kind.is_max:
        low = np.maximum(low, criterion.kind.parity)
    # clift is at least slift, and nothing is known of how the rest divides.
    return low, np.full_like(high, np.inf) if criterion.kind.picks_reference else high


def _side(criterion: Criterion, bounds: Bounds, level: float) -> ThresholdTest:
    bar, sides = float(criterion.bar), criterion.sides(bounds)
    low, high = lower, upper = _range(criterion, bounds)
    if level:
        lower, upper = np.max([_limits(criterion.kind.base, side, level) for side in sides], axis=0)
        lower, upper = np.minimum(lower, low), np.maximum(upper, high)
    # The hidden table is at least as telling as the mildest, so this p-value holds for it too.
    p = len(sides) * np.min([p_value(criterion.kind.base, _mildest(s), bar) for s in sides], axis=0)
    beyond = low > bar if criterion.kind.lower_is_worse else low >= bar
    return ThresholdTest(
        value=low,
        lower=lower,
        upper=upper,
        p=np.minimum(p, 1),
        value_past=beyond,
        past=beyond & (lower >= bar),
        safe=upper < bar,
        defined=np.ones(len(low), dtype=bool),
    )


def _limits(measure: str, bounds: Bounds, level: float) -> tuple[Floats, Floats]:
    (low, high), alpha = bounds.measure(measure), 1 - level
    margin = -ndtri(alpha / 2) * np.sqrt(bounds.variance(measure))
    with np.errstate(invalid="ignore", over="ignore"):
        if MEASURES[measure].is_difference:
            lower, upper = np.maximum(low - margin, -1), np.minimum(high + margin, 1)
        else:
            lower, upper = low * np.exp(-margin), high * np.exp(margin)
    # Where a rate can be 0 the Wald margin is infinite. The two extreme tables still have limits.
    if (open_ended := ~np.isfinite(margin)).any():
        part = bounds[open_ended]
        lower[open_ended] = interval(measure, _mildest(part), alpha, "plus4")[0]
        upper[open_ended] = interval(measure, _mildest(part.swapped()).swapped(), alpha, "plus4")[1]
    return lower, upper


def _mildest(bounds: Bounds) -> ContingencyTables:
    """The table of whole numbers, at or beyond the bounds, that is kindest to the group."""
    n1, n2 = (np.maximum(np.rint(n), 1) for n in (bounds.n1, bounds.n2))
    return ContingencyTables(
        a1=np.floor(bounds.l1 * n1 + 1e-6), n1=n1, a2=np.ceil(bounds.u2 * n2 - 1e-6) + 0.0, n2=n2
    )
