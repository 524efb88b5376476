"""Tests whether each group's gap differs among the strata of --by."""

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.estimates import Assessment
from faircube.engine.audit.question import Question
from faircube.engine.stats.heterogeneity import Heterogeneity, of_counts, of_estimates
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import Floats
from faircube.engine.stats.verdicts import Caution

# With fewer records on a side, an estimate is too far from normal for Cochran's Q.
LEAST_SIDE = 20
_SCALES = {False: "difference", True: "log_difference"}


@dataclass(frozen=True)
class GroupTests:
    """A test for each group, each on its scale, among so many `strata`."""

    tests: list[Heterogeneity]
    p_adjusted: Floats
    scales: list[str]
    strata: int


def heterogeneity(question: Question, every: Comparisons, tested: Assessment | None) -> GroupTests:
    """Test among `every` stratum, of which those that are large enough were `tested`."""
    tests = [_test(question, every, tested, group) for group in range(len(every.groups))]
    p, amount = np.array([test.p for test in tests], dtype=float), question.records.amount
    if (is_tested := ~np.isnan(p)).any():
        p[is_tested] = adjusted(p[is_tested], question.judging.multiplicity, int(is_tested.sum()))
    scales = [
        "odds_ratio" if not amount else _SCALES[amount.is_logged != x.is_rescaled] for x in tests
    ]
    return GroupTests(tests, p, scales, len(every.counts.contexts) - 1)


def _test(
    question: Question, every: Comparisons, tested: Assessment | None, group: int
) -> Heterogeneity:
    amount = question.records.amount
    reasons = {
        "no_level": not question.judging.level,
        "reference_varies": question.is_best,
        "mixed_bases": question.mixes_bases and not (amount and amount.is_logged),
    }
    if reason := next((name for name, holds in reasons.items() if holds), None):
        return Heterogeneity(0, withheld=reason)
    if not (question.controls.method or question.cluster or amount):
        return of_counts(every.rows.tables[every.rows.group == group])
    if not (tested and (effect := tested.final.estimates.effect)):
        return Heterogeneity(0, withheld="too_few_strata")
    smaller = tested.comparisons.sizes.min(axis=0)
    # The later cautions doubt a verdict, and not the estimate or its error.
    is_usable = (tested.final.judged.caution > Caution.FEW_EVENTS) & (smaller >= LEAST_SIDE)
    is_usable &= np.isfinite(effect.centre + effect.error)
    # Where everyone has one amount, the error is rounding, and would outweigh every other stratum.
    is_usable &= effect.error > 1e-5 * effect.error[is_usable].max(initial=0)
    is_usable &= tested.comparisons.rows.group == group
    cautious = np.fmax(effect.error, tested.final.estimates.pooled_error)
    freedom = np.minimum(effect.freedom, smaller - 1 if amount else smaller * np.inf)
    centre, error, wide, df = (
        x[is_usable] for x in (effect.centre, effect.error, cautious, freedom)
    )
    test = of_estimates(centre, error, wide, df)
    rescaling = np.broadcast_to(tested.final.estimates.rescaling, len(is_usable))[is_usable]
    if test.p is None or np.isnan(rescaling).any():
        return test
    # One ratio everywhere is many differences, and one difference is many ratios.
    other = of_estimates(centre * rescaling, error * rescaling, wide * rescaling, df)
    return replace(other, is_rescaled=True) if other.p and other.p > test.p else test
