"""The planned comparisons of groups that are known only by their probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.audit.amounts import weigh_amount
from faircube.engine.audit.estimator import cluster_columns, verdict_columns
from faircube.engine.audit.findings import is_significant
from faircube.engine.audit.regression import flexible_cautions
from faircube.engine.records.amount import Amount
from faircube.engine.records.probabilities import Probabilities
from faircube.engine.regression.analysis import Analysis, Finding
from faircube.engine.regression.coefficients import coefficients_of
from faircube.engine.regression.membership import Memberships
from faircube.engine.regression.regress import as_lists
from faircube.engine.settings.options import Judging
from faircube.engine.stats.cautions import Caution, Judged
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import Floats, Ints
from faircube.engine.stats.verdicts import Verdict, judge_planned
from faircube.engine.stats.wald import Estimate, RatePair, Standing, weigh_estimates

# Each side must expect so many of the rarer decision.
_EVENTS = 5


@dataclass(frozen=True, kw_only=True)
class Estimated:
    """One family: each group against the reference, in each fit of the `memberships`."""

    memberships: Memberships
    probabilities: Probabilities
    amount: Amount | None
    criteria: list[Criterion]
    judging: Judging
    # For each group and fit, the members whose amount could not be used.
    left_out: Mapping[str, Floats]

    def findings(self) -> pl.DataFrame:
        """`fit` is each row's place among the family's contexts."""
        names, reference = list(self.memberships.chances), self.probabilities.reference
        members, least, most = (dict(zip(names, x, strict=True)) for x in self.memberships.totals())
        groups, theirs = self.probabilities.groups, members[reference]
        is_large = {x: np.minimum(members[x], theirs) >= self.judging.min_group for x in groups}
        size, parts = max(sum(int(each.sum()) for each in is_large.values()), 1), []
        for group in groups:
            rivals = [x for x in names if x not in (group, reference) and members[x].any()]
            own = {"fit": np.arange(len(theirs)), "n1": members[group], "n2": theirs}
            left_out = np.array([self.left_out[group], self.left_out[reference]])
            tested = self._tested(group, rivals, np.array([members[group], theirs]), left_out, size)
            if self.amount:
                tested = tested.with_columns(left_out1=left_out[0], left_out2=left_out[1])
            else:
                bounds = least[group] - most[reference], most[group] - least[reference]
                tested = tested.with_columns(bound_lower=bounds[0], bound_upper=bounds[1])
            tested = tested.select(pl.when(pl.Series(is_large[group])).then(pl.all()))
            parts.append(pl.DataFrame(own).with_columns(group=pl.lit(group)).hstack(tested))
        frame = pl.concat(parts, how="diagonal_relaxed")
        return frame.with_columns(pl.col("rank").fill_null(Verdict.NONE))

    def _tested(
        self, group: str, rivals: list[str], used: Floats, left_out: Floats, size: int
    ) -> pl.DataFrame:
        level, harm = self.judging.level, self.amount.harm if self.amount else 1
        raw = judged_by = self.memberships.analysis(group, rivals, is_controlled=False)
        rates, gap = _rates(raw.finding), raw.finding.effects.coefficient
        columns = self._sizes(raw.finding, "") | {"p_gap": gap.two_sided}
        columns |= {"lower": columns.pop("gap_lower"), "upper": columns.pop("gap_upper")}
        sides = {"1": rates.p1, "2": rates.p2}
        for side, value in sides.items():
            is_logged = self.amount and self.amount.is_logged
            columns[f"{'mean' if self.amount else 'p'}{side}"] = (
                np.exp(value) if is_logged else value
            )
        if self.memberships.controls:
            judged_by = self.memberships.analysis(group, rivals, is_controlled=True)
            found = judged_by.finding
            columns |= self._sizes(found, "controlled_")
            columns |= {"controlled_p": found.effects.coefficient.two_sided}
            columns |= {"records_compared": found.n.astype(np.int64)}
        judged = self._guarded(judged_by, self._cautions(judged_by, raw, used.min(axis=0)), size)
        judged = judged.lopsided(used, left_out)
        frame = pl.DataFrame(
            {**columns, **verdict_columns(judged), **cluster_columns(judged_by.finding)},
            nan_to_null=True,
        )
        p, against = ("p_gap", "gap") if judged_by is raw else ("controlled_p", "controlled_gap")
        return frame.with_columns(
            as_lists("coefficients", coefficients_of(judged_by)),
            rank="controlled_rank",
            significant=is_significant(pl.col(p), harm * pl.col(against), level),
        )

    def _sizes(self, found: Finding, prefix: str) -> dict[str, Floats]:
        level, gap = self.judging.level, found.effects.coefficient
        columns = gap.columns(f"{prefix}gap", level)
        if self.amount:
            base = _rates(found).p2
            share = gap.value / np.where(base > 0, base, np.nan)
            percent = 100 * (np.expm1(gap.value) if self.amount.is_logged else share)
            return columns | {f"{prefix}gap_percent": percent}
        rates = _possible(_rates(found))
        for name, side in (("slift", rates), ("impact", rates.favourable())):
            columns |= side.estimate("slift").columns(prefix + name, level)
        return columns

    def _cautions(self, analysis: Analysis, raw: Analysis, smaller: Floats) -> Ints:
        found, rate = analysis.finding, raw.overlap.total / np.maximum(raw.overlap.n, 1)
        is_sparse = (smaller * np.minimum(rate, 1 - rate) < _EVENTS) & (not self.amount)
        caution = np.minimum(found.caution, np.where(is_sparse, Caution.FEW_EVENTS, Caution.NONE))
        return np.where(2 * found.n1 < raw.finding.n1, Caution.TOO_FEW_COMPARABLE, caution)

    def _guarded(self, analysis: Analysis, caution: Ints, size: int) -> Judged:
        found = analysis.finding
        judged = self._judged(found, self._harm(found), caution, size)
        if amount := self.amount:
            unskewed = self._harm(found).unskewed(amount.harm * found.effects.skewness)
            judged = judged.guarded_by(self._judged(found, unskewed, caution, size), Caution.SKEWED)
        if flexible := analysis.flexible():
            bent = flexible.finding
            judged = judged.checked_by(
                self._judged(bent, self._harm(bent), flexible_cautions(bent), size)
            )
        return judged

    def _harm(self, found: Finding) -> Estimate:
        gap = found.effects.coefficient
        return gap.negated() if self.amount and self.amount.harm < 0 else gap

    def _judged(self, found: Finding, harm: Estimate, caution: Ints, size: int) -> Judged:
        judging, rates, is_known = self.judging, _rates(found), ~np.isnan(harm.value + harm.error)
        standing = Standing(comparable=is_known, trusted=is_known, choices=np.ones(len(found), int))
        if self.amount:
            evidence = weigh_amount(harm, rates.p2, self.amount, judging, standing)
        else:
            evidence = weigh_estimates(
                self.criteria,
                lambda each: [x.estimate(each.kind.base) for x in each.sides(_possible(rates))],
                judging.level,
                standing,
            )
        is_either_way = any(each.kind.is_max for each in self.criteria)
        gap_p = standing.allowed(harm.gap_p(either_way=is_either_way))
        _, verdicts, shown = judge_planned(
            evidence, gap_p, size, judging.level, judging.multiplicity
        )
        p = np.maximum(gap_p, evidence.p_value)
        return Judged(verdicts, shown, caution, p, evidence.value_past).capped()


def _rates(found: Finding) -> RatePair:
    """The group's mean outcome, and the same as if it were the reference."""
    return found.effects.rates(found.n1, found.n)


def _possible(rates: RatePair) -> RatePair:
    """A straight line can put a rate outside 0 to 1, and it then has no ratio."""
    p1, p2 = (np.where((x >= 0) & (x <= 1), x, np.nan) for x in (rates.p1, rates.p2))
    return replace(rates, p1=p1, p2=p2)
