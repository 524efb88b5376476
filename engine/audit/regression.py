"""--control by regression, for a decision."""

from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.audit.estimator import (
    Estimator,
    Family,
    cluster_columns,
    estimate_columns,
    flag_rule,
    verdict_columns,
)
from faircube.engine.regression.analysis import Finding
from faircube.engine.regression.regress import regress
from faircube.engine.settings.options import Judging
from faircube.engine.stats.cautions import Caution, Judged
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import Bools, Ints
from faircube.engine.stats.verdicts import Verdict
from faircube.engine.stats.wald import Estimate, Standing, weigh_estimates


class Regression(Estimator):
    """Fits the log odds of the adverse decision on the group and the controls."""

    name = "regression"

    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        assert family.compared
        level, found = judging.level, regress(family.compared, family.controls)
        main, effects = found.main, found.main.effects
        caution = cautions(main, family, judging)
        judged = _judged(main, family, criteria, judging, caution).checked_by(
            _judged(found.flexible, family, criteria, judging, flexible_cautions(found.flexible))
        )
        rates, choices = effects.rates(main.n1, main.n), family.rows.candidates.sizes
        p = np.minimum(choices * np.fmin(effects.coefficient.two_sided, main.p_separated), 1)
        # The size has no estimate, but the likelihood ratio can still show that there is a gap.
        is_lead = (caution == Caution.SEPARATION) & (main.direction > 0)
        is_lead &= family.size * p <= alpha_of(judging)
        judged = replace(judged, verdicts=np.where(is_lead, Verdict.LEAD, judged.verdicts))
        columns = {
            **rates.estimate("slift").columns("controlled_slift", level),
            **rates.favourable().estimate("slift").columns("controlled_impact", level),
            **_odds(main).columns("controlled_olift", level),
            **rates.estimate("slift_d").columns("controlled_gap", level),
            "controlled_p": p,
            "controlled_shortfall": effects.observed - effects.expected,
            "marginal_effect": effects.marginal,
            "controlled_method": self.name,
            "records_compared": main.n.astype(np.int64),
            "likelihood_p": np.maximum(main.p_likelihood, found.flexible.p_likelihood),
            "log_likelihood": main.log_likelihood,
            "compared_gap": main.raw_gap,
            **dict.fromkeys(["informative", "trusted"], True),
            **verdict_columns(judged),
            **cluster_columns(main),
            **estimate_columns(_odds(main)),
        }
        return pl.DataFrame(columns, nan_to_null=True).hstack(found.parts)

    def method(self, judging: Judging) -> str:
        return (
            "A like-for-like result comes from a logistic regression on the group and the "
            "controls, with robust errors. It sets the group's records as they are beside the same "
            f"records as if of the reference. It {flag_rule(judging, 'a large-sample test')} A "
            "flag, or a verdict of within, must also hold when each number is cut into bands "
            "beside its straight line."
        )


def alpha_of(judging: Judging) -> float:
    return 1 - judging.level if judging.level else 0


def cautions(finding: Finding, family: Family, judging: Judging) -> Ints:
    is_thin: Bools = np.minimum(finding.shared1, finding.n - finding.n1) < judging.min_group
    is_thin |= finding.shared1 < family.least_share * family.rows.tables.n1
    # These two say more of the cause.
    is_thin &= ~np.isin(finding.caution, [Caution.CONTROLS_DECIDE, Caution.GROUP_GIVEN_AWAY])
    return np.where(is_thin, Caution.TOO_FEW_COMPARABLE, finding.caution)


def flexible_cautions(finding: Finding) -> Ints:
    """It has more terms by design, so only a fit that failed counts against it."""
    return np.where(np.isnan(finding.effects.b), Caution.SEPARATION, Caution.NONE)


def _odds(finding: Finding) -> Estimate:
    return replace(finding.effects.coefficient, value=np.exp(finding.effects.b), is_ratio=True)


def _judged(
    finding: Finding, family: Family, criteria: list[Criterion], judging: Judging, caution: Ints
) -> Judged:
    rates, odds = finding.effects.rates(finding.n1, finding.n), _odds(finding)
    is_known = ~np.isnan(odds.value)
    standing = Standing(comparable=is_known, trusted=is_known, choices=family.rows.candidates.sizes)

    def sides_of(criterion: Criterion) -> list[Estimate]:
        if criterion.kind.base == "olift":
            return [odds, odds.negated()] if criterion.kind.is_max else [odds]
        return [side.estimate("slift") for side in criterion.sides(rates)]

    evidence = weigh_estimates(criteria, sides_of, judging.level, standing)
    gap_p = np.fmax(odds.gap_p(either_way=criteria[0].kind.is_max), finding.p_likelihood)
    return family.judge(evidence, standing.allowed(gap_p), judging, caution)
