"""The planned comparisons of a numeric outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.audit import findings
from faircube.engine.audit.baseline import with_baseline
from faircube.engine.audit.criteria import amount_threshold
from faircube.engine.audit.estimator import (
    Family,
    cluster_columns,
    estimate_columns,
    verdict_columns,
)
from faircube.engine.audit.heterogeneity import with_heterogeneity
from faircube.engine.audit.question import Question
from faircube.engine.audit.regression import cautions, flexible_cautions
from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Counts, Tally
from faircube.engine.counting.strata import stratum_sql
from faircube.engine.records.amount import Amount
from faircube.engine.records.left_out import count_left_out, has_left_out
from faircube.engine.regression.analysis import Finding
from faircube.engine.regression.raw_amounts import describe
from faircube.engine.regression.regress import regress
from faircube.engine.regression.samples import strata_of
from faircube.engine.settings.options import Judging
from faircube.engine.stats.cautions import Caution, Judged
from faircube.engine.stats.evidence import Evidence
from faircube.engine.stats.means import welch
from faircube.engine.stats.tables import Floats, Ints, divide
from faircube.engine.stats.wald import Estimate, Standing, threshold_test
from faircube.sql import quoting
from faircube.sql.amounts import PERCENTILES, totals_sql

# With fewer, the tenth percentile is the amount of one of the lowest few.
_LEAST_DRAWN = 10 * limits.FEWEST_PEOPLE
COLUMNS = {
    **dict.fromkeys(["id", "protected", "reference", "context"], pl.String),
    **dict.fromkeys(["depth", "n1", "n2"], pl.Int64),
    **dict.fromkeys(["mean1", "mean2", "median1", "median2", "gap", "gap_percent"], pl.Float64),
    **dict.fromkeys(["lower", "upper", "mean_gap_percent", "median_gap_percent"], pl.Float64),
    **dict.fromkeys(["standardised", "quarter1", "quarter2", "quarter3", "quarter4"], pl.Float64),
    **dict.fromkeys(["p_gap", "cost_to_close"], pl.Float64),
    **dict.fromkeys(["past_threshold", "significant"], pl.Boolean),
    **dict.fromkeys(["verdict", "caution"], pl.String),
    **dict.fromkeys(["left_out1", "left_out2"], pl.Int64),
}
CONTROLLED = {
    **{f"controlled_gap{end}": pl.Float64 for end in ("", "_lower", "_upper", "_percent")},
    "controlled_p": pl.Float64,
    "controlled_method": pl.String,
    "records_compared": pl.Int64,
    "raw_verdict": pl.String,
}


def amount_findings(question: Question, amount: Amount) -> pl.DataFrame:
    counts = _with_totals(question, amount) if question.is_best else question.controlling.counts
    groups = question.groups(counts)

    def judge(family: Family, small: Rows) -> pl.DataFrame:
        is_mixed = pl.lit(question.mixes_bases) & (pl.col("context_row") == 0)
        parts = [keys_of(small).with_columns(caution=pl.when(is_mixed).then(pl.lit("mixed_bases")))]
        if len(family.rows):
            parts.insert(0, amount_rows(question, family))
        frame = pl.concat(parts, how="diagonal_relaxed")
        return frame.sort("context_row", "rank", "group")

    frames = [judge(*each) for each in question.families(counts, groups)]
    frame = findings.named_planned(frames, groups, counts.contexts, question.records.db)
    return with_baseline(question, with_heterogeneity(question, frame), judge)


def amount_rows(question: Question, family: Family) -> pl.DataFrame:
    """A row for each comparison. Where there are controls, its `rank` is the like-for-like one."""
    assert question.records.amount
    return _Amounts(question, question.records.amount, family).findings()


def distributions(frame: pl.DataFrame) -> pl.DataFrame:
    """The percentiles of each group and reference, in all the records."""
    overall = frame.filter("planned", context="TRUE").sort("protected", "reference")
    sides = (
        overall.select(who=who, n=f"n{side}", **{x: f"{x}{side}" for x in PERCENTILES})
        for side, who in (("1", "protected"), ("2", "reference"))
    )
    rows = pl.concat(sides).drop_nulls().filter(pl.col("n") >= _LEAST_DRAWN)
    return rows.unique("who", keep="first", maintain_order=True)


def _with_totals(question: Question, amount: Amount) -> Counts:
    """With the sum of the harm in place of the adverse decisions, so the best mean is the least."""
    records, contexts = question.records, question.controlling.counts.contexts
    keys = stratum_sql(question.by), records.encoding.cell
    rows = records.db.frame(
        totals_sql(records.relation, *keys, amount.compared, records.weight_sql)
    )
    places = pl.DataFrame({"stratum": strata_of(contexts)}).with_row_index("row")[1:]
    within = rows.cast({"stratum": pl.Int64}).join(places, on="stratum")
    rows = pl.concat([rows.with_columns(row=0), within], how="diagonal_relaxed")
    tally = Tally(
        size=len(contexts),
        row=rows["row"].to_numpy().astype(np.int64),
        cell=np.searchsorted(records.cells.numbers, rows["cell"].to_numpy()),
        n=rows["n"].to_numpy(),
        adverse=amount.harm * rows["total"].to_numpy(),
    )
    return Counts(contexts, tally)


def keys_of(rows: Rows) -> pl.DataFrame:
    """Who is compared, and where, with no verdict yet."""
    return (
        findings.keys_of(rows)
        .drop("a1", "a2")
        .with_columns(raw_rank="rank", significant=pl.lit(None, pl.Boolean))
    )


@dataclass(frozen=True)
class _Amounts:
    question: Question
    amount: Amount
    family: Family

    def findings(self) -> pl.DataFrame:
        family, judging = self.family, self.question.judging
        assert family.compared
        raw, found = describe(family.compared)
        n1, n2 = family.rows.tables.n1, family.rows.tables.n2
        mean1, mean2 = raw["mean1"].to_numpy(), raw["mean2"].to_numpy()
        gap, standardised = welch(
            n1, n2, *raw["centre1", "centre2", "squares1", "squares2"].to_numpy().T
        )
        caution = np.where(np.minimum(n1, n2) < 2, Caution.TOO_FEW_COMPARABLE, Caution.NONE)
        if self.question.cluster:
            robust = found.effects.coefficient
            freedom = np.minimum(gap.freedom, robust.freedom)
            gap = replace(gap, error=np.fmax(gap.error, robust.error), freedom=freedom)
            caution = np.where(found.effects.has_few_clusters, Caution.FEW_CLUSTERS, caution)
        judged = self._guarded(gap, found, mean2, caution)
        _, lower, upper = gap.columns("gap", judging.level).values()
        size, is_percentage = amount_threshold(judging, is_logged=self.amount.is_logged)
        mean_gap = _percent(mean1 - mean2, mean2)
        median1, median2 = raw["median1"].to_numpy(), raw["median2"].to_numpy()
        reaches = np.abs(mean_gap if is_percentage else mean1 - mean2) >= size * (1 - 1e-9)
        columns = {
            "left_out1": self._left_out[0].astype(np.int64),
            "left_out2": self._left_out[1].astype(np.int64),
            "gap": gap.value,
            "gap_percent": self._in_percent(gap.value, mean2),
            "lower": lower,
            "upper": upper,
            "mean_gap_percent": mean_gap,
            "median_gap_percent": _percent(median1 - median2, median2),
            "standardised": standardised,
            "p_gap": self._two_sided(gap),
            "past_threshold": reaches
            if size
            else pl.repeat(None, len(n1), dtype=pl.Boolean, eager=True),
            "cost_to_close": self._cost(gap.value, n1, mean1),
            "p_value": judged.p,
            "raw_rank": judged.verdicts.astype(np.int8),
            **verdict_columns(judged.lopsided(self._used, self._left_out)),
            **cluster_columns(found),
            **estimate_columns(gap, found.effects.model_error),
        }
        frame = (
            keys_of(family.rows).hstack(raw).with_columns(pl.DataFrame(columns, nan_to_null=True))
        )
        p, harm = "p_gap", "gap"
        if family.controls:
            frame, p, harm = (
                frame.with_columns(self._controlled(mean1)),
                "controlled_p",
                "controlled_gap",
            )
        significant = findings.is_significant(
            pl.col(p), self.amount.harm * pl.col(harm), judging.level
        )
        return frame.with_columns(rank="controlled_rank", significant=significant)

    @property
    def _used(self) -> Floats:
        return np.array([self.family.rows.tables.n1, self.family.rows.tables.n2])

    @cached_property
    def _left_out(self) -> Floats:
        """Count each side's records whose amount could not be used, as [side, comparison]."""
        question, rows, compared = self.question, self.family.rows, self.family.compared
        if not (compared and has_left_out(question.records)):
            return np.zeros((2, len(rows)))
        contexts, groups = compared.counts.contexts, [compared.groups[at] for at in rows.group]
        sides = [group.predicate for group in groups]
        sides += map(Group.reference_predicate, groups, rows.reference)
        by, strata, within = (
            [],
            np.zeros(len(rows), int),
            contexts.predicates(rows.context).to_list(),
        )
        if contexts is question.controlling.counts.contexts and rows.context.any():
            by, strata, within = (
                question.by,
                strata_of(contexts)[rows.context],
                ["TRUE"] * len(rows),
            )
        tests = [f"{side.sql} AND {where}" for side, where in zip(sides, within * 2, strict=True)]
        shares, strata = list(map(quoting.indicator, tests)), np.tile(strata, 2)
        return count_left_out(question.records, shares, stratum_sql(by), strata).reshape(2, -1)

    def _controlled(self, mean1: Floats) -> pl.DataFrame:
        family, judging = self.family, self.question.judging
        assert family.compared
        found = regress(family.compared, family.controls)
        main, flexible, gap = found.main, found.flexible, found.main.effects.coefficient
        expected = divide(main.effects.expected, main.n1)
        bent, doubts = self._harmful(flexible.effects.coefficient), flexible_cautions(flexible)
        judged = self._guarded(gap, main, expected, cautions(main, family, judging)).checked_by(
            self._judged(bent, expected, doubts, judging.level)
        )
        columns = {
            **gap.columns("controlled_gap", judging.level),
            "controlled_gap_percent": self._in_percent(gap.value, expected),
            "controlled_p": self._two_sided(gap),
            "controlled_method": "regression",
            "records_compared": main.n.astype(np.int64),
            "compared_gap": main.raw_gap,
            "cost_to_close": self._cost(gap.value, family.rows.tables.n1, mean1),
            **verdict_columns(judged.lopsided(self._used, self._left_out)),
            **cluster_columns(main),
            **estimate_columns(gap, main.effects.model_error),
        }
        return pl.DataFrame(columns, nan_to_null=True).hstack(found.parts)

    def _guarded(self, gap: Estimate, found: Finding, base: Floats, caution: Ints) -> Judged:
        """A skewed amount makes t too bold on a small side, so Hall's test must agree."""
        harm, level = self.amount.harm, self.question.judging.level
        smaller = np.maximum(np.minimum(found.n1, found.n - found.n1) - 1, 1)
        cautious = replace(self._harmful(gap), freedom=np.minimum(gap.freedom, smaller))
        judged = self._judged(self._harmful(gap), base, caution, level)
        # A small side that misses the long tail looks both worse off and unskewed, so the shape
        # of all the records is tried as well as its own.
        for skewness in (found.effects.skewness, found.effects.pooled_skewness):
            unskewed = cautious.unskewed(harm * skewness)
            # It is a one-sided test, so its interval is the one that has all of alpha at one end.
            agrees = self._judged(unskewed, base, caution, max(2 * level - 1, 0))
            judged = judged.guarded_by(agrees, Caution.SKEWED)
        if self.family.is_searched:
            # A small side can look steadier than it is, so the pooled t-test must agree too.
            pooled = replace(self._harmful(gap), error=found.effects.model_error)
            judged = judged.guarded_by(self._judged(pooled, base, caution, level), Caution.SKEWED)
        return judged

    def _harmful(self, gap: Estimate) -> Estimate:
        """Turned so that more is worse."""
        return gap if self.amount.harm > 0 else gap.negated()

    def _judged(self, gap: Estimate, base: Floats, caution: Ints, level: float) -> Judged:
        """`base` is what a percentage is of."""
        judging, is_known = self.question.judging, ~np.isnan(gap.value + gap.error)
        choices = self.family.rows.candidates.sizes
        standing = Standing(comparable=is_known, trusted=is_known, choices=choices)
        evidence = weigh_amount(gap, base, self.amount, replace(judging, level=level), standing)
        return self.family.judge(evidence, standing.allowed(gap.gap_p()), judging, caution)

    def _two_sided(self, gap: Estimate) -> Floats:
        return np.minimum(self.family.rows.candidates.sizes * gap.two_sided, 1)

    def _in_percent(self, gap: Floats, base: Floats) -> Floats:
        return 100 * np.expm1(gap) if self.amount.is_logged else _percent(gap, base)

    def _cost(self, gap: Floats, n1: Floats, mean1: Floats) -> Floats:
        """Of moving every one of the group's amounts by the gap, if that is against it."""
        change = mean1 * np.expm1(-gap) if self.amount.is_logged else -gap
        return np.maximum(-self.amount.harm * n1 * change, 0)


def weigh_amount(
    harm: Estimate, base: Floats, amount: Amount, judging: Judging, standing: Standing
) -> Evidence:
    """Of a gap that is turned so that more is worse. `base` is what a percentage is of."""
    size, is_percentage = amount_threshold(judging, is_logged=amount.is_logged)
    bar = np.abs(base) * size / 100 if is_percentage else size
    if amount.is_logged:
        bar = amount.harm * np.log1p(amount.harm * size / 100)
    test = dict(vars(threshold_test([harm], bar, judging.level, standing, is_tie_past=size > 0)))
    return Evidence(criterion=np.zeros_like(standing.choices), p_value=test.pop("p"), **test)


def _percent(gap: Floats, base: Floats) -> Floats:
    return np.where(base > 0, 100 * divide(gap, base), np.nan)
