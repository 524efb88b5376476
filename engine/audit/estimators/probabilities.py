"""Estimates gaps for groups that are known only by their probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.estimates import Adjustment, Estimates
from faircube.engine.audit.estimators.amounts import AmountTester
from faircube.engine.audit.judge import Tests
from faircube.engine.records.amount import Amount
from faircube.engine.regression.analysis import Analysis, FitResult
from faircube.engine.regression.regress import Regressed
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.means import is_lopsided
from faircube.engine.stats.tables import Floats, Ints
from faircube.engine.stats.verdicts import Caution
from faircube.engine.stats.wald import Estimate, RatePair, Standing, weigh_estimates

# Each side must expect so many of the rarer decision.
_EVENTS = 5


@dataclass(frozen=True, kw_only=True)
class ProbableGroup:
    """One group against the reference, in each of some contexts.

    Attributes:
        raw: The regression of the outcome on the probabilities alone.
        members, left_out: Those expected on each side, and those with no usable amount.
    """

    raw: Analysis
    members: Floats
    left_out: Floats
    amount: Amount | None
    criteria: list[Criterion]
    judging: Judging

    def estimate(self, analysis: Analysis) -> Estimates:
        """Take the group's coefficient for its gap, in `raw` or in a fit with the controls."""
        fit, level = analysis.finding, self.judging.level
        gap, caution, percent, ratios = fit.effects.coefficient, self._cautions(fit), None, {}
        if self.amount:
            if self.amount.has_zeros:
                ratio = rates(fit).estimate("slift")
                gap = Estimate.of_difference(ratio.centre, ratio.error, ratio.freedom)
            tester = AmountTester(self.amount, self.judging, np.ones(len(fit), int), rates(fit).p2)
            tests, percent = tester.tests(gap, fit, caution), tester.in_percent(gap)
        else:
            ratios = _possible(rates(fit)).ratios(level)
            tests = replace(
                self._tests(fit, caution), two_sided=gap.two_sided, is_against=gap.value > 0
            )
        plain = analysis.plain_gap() + (np.nan if self.amount and self.amount.has_zeros else 0)
        return Estimates(
            tests=replace(tests, is_lopsided=is_lopsided(self.members, self.left_out)),
            gap=gap.figures(level),
            percent=percent,
            ratios=ratios,
            fit=fit.effects,
            adjustment=None
            if analysis is self.raw
            else Adjustment.by_regression("regression", Regressed(fit, plain, [], None)),
        )

    def _cautions(self, fit: FitResult) -> Ints:
        rate = self.raw.overlap.used.total / np.maximum(self.raw.overlap.used.n, 1)
        is_sparse = self.members.min(axis=0) * np.minimum(rate, 1 - rate) < _EVENTS
        few = np.where(is_sparse & (not self.amount), Caution.FEW_EVENTS, Caution.NONE)
        is_thin = 2 * fit.n1 < self.raw.finding.n1
        return np.where(is_thin, Caution.TOO_FEW_COMPARABLE, np.minimum(fit.caution, few))

    def _tests(self, fit: FitResult, caution: Ints) -> Tests:
        gap, sides = fit.effects.coefficient, _possible(rates(fit))
        standing = Standing.where(~np.isnan(gap.value + gap.error), np.ones(len(fit), int))
        evidence = weigh_estimates(
            self.criteria,
            lambda each: [side.estimate(each.kind.base) for side in each.sides(sides)],
            self.judging.level,
            standing,
        )
        gap_p = standing.allowed(gap.gap_p(either_way=self.criteria[0].kind.is_max))
        return Tests(evidence=evidence, gap_p=gap_p, caution=caution)


def rates(fit: FitResult) -> RatePair:
    """Give the group's mean outcome, and the same as if it were the reference."""
    return fit.effects.rates(fit.n1, fit.n)


def _possible(pair: RatePair) -> RatePair:
    """Drop a rate that a straight line put outside 0 to 1, since it has no ratio."""
    p1, p2 = (np.where((x >= 0) & (x <= 1), x, np.nan) for x in (pair.p1, pair.p2))
    return replace(pair, p1=p1, p2=p2)
