"""Holds the controls constant by a logistic regression."""

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.estimates import Adjustment, Estimates, flag_rule, forms_rule
from faircube.engine.audit.estimators.strata import MantelHaenszel
from faircube.engine.audit.judge import Tests
from faircube.engine.regression.analysis import FitResult
from faircube.engine.regression.regress import regress
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import Ints
from faircube.engine.stats.verdicts import Caution
from faircube.engine.stats.wald import Estimate, Standing, weigh_estimates


@dataclass(frozen=True)
class Logistic:
    """Fits the log odds of the adverse decision on the group and the controls."""

    name: str

    def estimate(self, comparisons: Comparisons) -> Estimates:
        found = regress(comparisons.pairing, comparisons.terms, comparisons.added)
        level, main, effects = comparisons.judging.level, found.main, found.main.effects
        rates, caution = effects.rates(main.compared1, main.compared), cautions(main, comparisons)
        p = np.fmin(effects.coefficient.two_sided, main.p_separated)
        p, shortfall = np.minimum(comparisons.choices * p, 1), effects.observed - effects.expected
        fallback = None
        if comparisons.layout and comparisons.stratified and not comparisons.cluster:
            # Where the whole group is denied, the worst of pockets has no estimate. The likelihood
            # ratio still tests for a gap, and strata test its size.
            fallback = MantelHaenszel().estimate(comparisons).tests
            fallback = replace(fallback, gap_p=np.maximum(fallback.gap_p, main.p_likelihood))
        tests = replace(
            _tests(main, comparisons, caution),
            two_sided=p,
            is_against=shortfall > 0,
            unsized_p=np.where((caution == Caution.SEPARATION) & (main.direction > 0), p, np.nan),
            fallback=fallback,
        )
        return Estimates(
            tests=tests,
            gap=rates.estimate("slift_d").figures(level),
            ratios={**rates.ratios(level), "olift": _odds(main).figures(level)},
            effect=_odds(main),
            fit=effects,
            adjustment=replace(
                Adjustment.by_regression(self.name, found),
                shortfall=shortfall,
                marginal_effect=effects.marginal,
                log_likelihood=main.log_likelihood,
            ),
        )

    def method(self, judging: Judging) -> str:
        return (
            "A like-for-like result comes from a logistic regression on the group and the "
            "controls, with robust errors. It sets the group's records as they are beside the same "
            f"records as if of the reference. It {flag_rule(judging, 'a large-sample test')} "
            + forms_rule(self.name)
        )


def cautions(fit: FitResult, comparisons: Comparisons) -> Ints:
    """Give a fit's cautions, with that of too few comparable records."""
    is_thin = np.minimum(fit.compared1, fit.compared - fit.compared1) < max(
        comparisons.judging.min_group, 2
    )
    is_thin |= comparisons.is_thin(fit.compared1)
    # These two say more of the cause.
    is_thin &= ~np.isin(fit.caution, [Caution.CONTROLS_DECIDE, Caution.GROUP_GIVEN_AWAY])
    return np.where(is_thin, Caution.TOO_FEW_COMPARABLE, fit.caution)


def _odds(fit: FitResult) -> Estimate:
    return replace(fit.effects.coefficient, value=np.exp(fit.effects.b), is_ratio=True)


def _tests(fit: FitResult, comparisons: Comparisons, caution: Ints) -> Tests:
    rates = fit.effects.rates(fit.compared1, fit.compared)
    odds, criteria = _odds(fit), comparisons.criteria
    standing = Standing.where(~np.isnan(odds.value), comparisons.choices)

    def sides_of(criterion: Criterion) -> list[Estimate]:
        if criterion.kind.base == "olift":
            return [odds, odds.negated()] if criterion.kind.is_max else [odds]
        return [side.estimate("slift") for side in criterion.sides(rates)]

    gap_p = np.fmax(odds.gap_p(either_way=criteria[0].kind.is_max), fit.p_likelihood)
    return Tests(
        evidence=weigh_estimates(criteria, sides_of, comparisons.judging.level, standing),
        gap_p=standing.allowed(gap_p),
        caution=caution,
    )
