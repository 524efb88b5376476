"""Compares two mean amounts: as they are, or by a regression with the controls."""

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.criteria import amount_bar
from faircube.engine.audit.estimates import Adjustment, Estimates, flag_rule, forms_rule
from faircube.engine.audit.estimators.logistic import cautions
from faircube.engine.audit.judge import Tests
from faircube.engine.records.amount import Amount
from faircube.engine.regression.analysis import FitResult
from faircube.engine.regression.regress import regress
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Evidence
from faircube.engine.stats.means import is_lopsided, percent
from faircube.engine.stats.sensitivity import robustness_value
from faircube.engine.stats.tables import Floats, Ints, divide
from faircube.engine.stats.verdicts import Caution
from faircube.engine.stats.wald import Estimate, Standing, threshold_test


class Means:
    """The difference of two means, by Welch's test."""

    def estimate(self, comparisons: Comparisons) -> Estimates:
        described = comparisons.amounts
        gap, effects = described.gap, described.fit.effects
        is_alone = comparisons.sizes.min(axis=0) < 2
        caution = np.where(is_alone, Caution.TOO_FEW_COMPARABLE, Caution.NONE)
        if comparisons.cluster:
            robust = effects.coefficient
            freedom = np.minimum(gap.freedom, robust.freedom)
            gap = replace(gap, error=np.fmax(gap.error, robust.error), freedom=freedom)
            caution = np.where(effects.has_few_clusters, Caution.FEW_CLUSTERS, caution)
        return _estimates(comparisons, gap, described.fit, described.means[1], caution)

    def method(self, judging: Judging) -> str:
        return f"A gap in means {flag_rule(judging, 'a t-test')}"


@dataclass(frozen=True)
class LeastSquares:
    """The group's coefficient in a fit of the amount with the controls."""

    name: str

    def estimate(self, comparisons: Comparisons) -> Estimates:
        found = regress(comparisons.pairing, comparisons.terms, comparisons.added)
        main, effects = found.main, found.main.effects
        expected, caution = divide(effects.expected, main.n1), cautions(main, comparisons)
        return replace(
            _estimates(comparisons, effects.coefficient, main, expected, caution),
            adjustment=Adjustment.by_regression(self.name, found),
        )

    def method(self, judging: Judging) -> str:
        return (
            "The verdict is the like-for-like one: the group's coefficient in a regression with "
            f"the controls, with HC3 errors. {forms_rule(self.name)}"
        )


def _estimates(
    comparisons: Comparisons, gap: Estimate, fit: FitResult, base: Floats, caution: Ints
) -> Estimates:
    amount, judging = comparisons.records.amount, comparisons.judging
    assert amount
    tester = AmountTester(amount, judging, comparisons.choices, base)
    tests = tester.tests(gap, fit, caution, is_searched=bool(comparisons.layout))
    # Moving by the gap the amount of each of the group's compared records would close it.
    change = fit.amount1 * np.expm1(-gap.value) if amount.is_logged else -gap.value * fit.exposure1
    level = fit.effects.level
    is_positive = (level > 0) & (comparisons.amounts.percentiles["tenth"].min(axis=0) >= 0)
    return Estimates(
        tests=replace(tests, is_lopsided=is_lopsided(comparisons.sizes, comparisons.left_out)),
        gap=gap.figures(judging.level),
        percent=tester.in_percent(gap),
        cost=np.maximum(-amount.harm * change, 0),
        effect=gap,
        rescaling=np.where(is_positive, level ** (1 if amount.is_logged else -1), np.nan),
        robustness=None if amount.has_zeros else robustness_value(fit.effects.cohens_f2),
        pooled_error=fit.effects.model_error,
        fit=fit.effects,
    )


@dataclass(frozen=True)
class AmountTester:
    """Tests gaps in an amount. `base` is what a percentage is of."""

    amount: Amount
    judging: Judging
    choices: Ints
    base: Floats

    def in_percent(self, gap: Estimate) -> Floats:
        return 100 * np.expm1(gap.value) if self.amount.is_logged else percent(gap.value, self.base)

    def tests(
        self, gap: Estimate, fit: FitResult, caution: Ints, *, is_searched: bool = False
    ) -> Tests:
        """Test a gap by t. Skew makes that too bold on a small side, so Hall's test must agree."""
        effects, harm, level = fit.effects, self._harm(gap), self.judging.level
        smaller = np.maximum(np.minimum(fit.n1, fit.n - fit.n1) - 1, 1)
        cautious = replace(harm, freedom=np.minimum(gap.freedom, smaller))
        # A small side that misses the long tail looks both worse off and unskewed, so the shape of
        # all the records is tried as well as its own. One-sided, it has all of alpha at one end.
        others = [
            self._test(cautious.unskewed(self.amount.harm * skew), caution, max(2 * level - 1, 0))
            for skew in (effects.skewness, effects.pooled_skewness)
        ]
        if is_searched:
            # A small side can look steadier than it is, so the pooled t-test must agree too.
            others.append(self._test(replace(harm, error=effects.model_error), caution, level))
        return replace(
            self._test(harm, caution, level),
            checks=[(Caution.SKEWED, each) for each in others],
            two_sided=np.minimum(self.choices * gap.two_sided, 1),
            is_against=harm.value > 0,
        )

    def _harm(self, gap: Estimate) -> Estimate:
        """Turn a gap so that more is worse."""
        return gap if self.amount.harm > 0 else gap.negated()

    def _test(self, harm: Estimate, caution: Ints, level: float) -> Tests:
        standing = Standing.where(~np.isnan(harm.value + harm.error), self.choices)
        bar = amount_bar(self.judging, self.amount, self.base)
        is_tie_past = bool(np.any(bar))
        test = dict(vars(threshold_test([harm], bar, level, standing, is_tie_past=is_tie_past)))
        return Tests(
            evidence=Evidence(criterion=np.zeros_like(self.choices), p_value=test.pop("p"), **test),
            gap_p=standing.allowed(harm.gap_p()),
            caution=caution,
        )
