"""--control by strata: each comparison again, like for like."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import ndtr

from faircube.engine.audit.estimator import (
    Estimator,
    Family,
    estimate_columns,
    flag_rule,
    verdict_columns,
)
from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group, Split
from faircube.engine.counting.strata import Stratified
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.regression.regress import as_lists, steps_table
from faircube.engine.settings.options import Judging
from faircube.engine.stats.cautions import Caution
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.stratified import Strata
from faircube.engine.stats.tables import ContingencyTables, Ints, divide
from faircube.engine.stats.wald import Estimate, Standing, weigh_estimates

_RATIOS = [f"{x}{end}" for x in ("slift", "impact", "olift") for end in ("", "_lower", "_upper")]
MH_COLUMNS = {
    **dict.fromkeys((f"mh_{name}" for name in (*_RATIOS, "shortfall")), pl.Float64),
    **dict.fromkeys(["cmh", "cmh_p", "breslow_day", "breslow_day_p"], pl.Float64),
    "records_lost": pl.Int64,
    **dict.fromkeys(["mh_verdict", "raw_verdict"], pl.String),
}
# The column that holds each like-for-like result, under this method's own name.
_MH_NAMES = {f"controlled_{x}": f"mh_{x}" for x in (*_RATIOS, "shortfall")} | {
    "controlled_p": "cmh_p"
}


class MantelHaenszel(Estimator):
    """Compares within each stratum of the controls, and combines the strata."""

    name = "strata"

    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        assert family.stratified
        rows, level = family.rows, judging.level
        strata = strata_of(rows, family.groups, family.stratified)
        tables, z, choices = strata.tables, strata.cmh_z, rows.candidates.sizes
        two_sided = 2 * ndtr(-np.abs(z))
        n1, n2 = strata.sum(tables.n1), strata.sum(tables.n2)
        comparable = strata.is_informative & (np.minimum(n1, n2) >= judging.min_group)
        standing = Standing(
            comparable=comparable, trusted=comparable & strata.is_large, choices=choices
        )

        def sides_of(criterion: Criterion) -> list[Estimate]:
            return [strata.ratio(criterion.kind.base, x, level) for x in criterion.sides(tables)]

        evidence = weigh_estimates(criteria, sides_of, level, standing)
        gap_p = standing.allowed(two_sided if criteria[0].kind.is_max else ndtr(-z))
        is_thin = n1 < family.least_share * rows.tables.n1
        caution = np.where(is_thin, Caution.TOO_FEW_COMPARABLE, Caution.NONE)
        breslow_day, breslow_day_p = strata.breslow_day()
        columns = {
            "mh_shortfall": strata.shortfall,
            "cmh": z * z,
            "cmh_p": two_sided,
            "breslow_day": breslow_day,
            "breslow_day_p": breslow_day_p,
            "records_lost": strata.lost.astype(np.int64),
            **strata.gap.columns("controlled_gap", level),
            "marginal_effect": strata.marginal_effect,
            "records_compared": (n1 + n2).astype(np.int64),
            "compared_gap": divide(strata.sum(tables.a1), n1) - divide(strata.sum(tables.a2), n2),
            "informative": strata.is_informative,
            "trusted": standing.trusted,
            **estimate_columns(strata.ratio("olift", tables, level)),
            **verdict_columns(family.judge(evidence, gap_p, judging, caution)),
        }
        for name, measure, counts in (
            ("mh_slift", "slift", tables),
            ("mh_impact", "slift", tables.favourable()),
            ("mh_olift", "olift", tables),
        ):
            ratio = strata.ratio(measure, counts, level)
            limits = ratio.interval(1 - level) if level else (ratio.value, ratio.value)
            columns |= {name: ratio.value, f"{name}_lower": limits[0], f"{name}_upper": limits[1]}
        frame = pl.DataFrame(columns, nan_to_null=True).with_columns(
            **_MH_NAMES,
            mh_verdict="controlled_verdict",
            mh_rank="controlled_rank",
            mh_p="verdict_p",
            controlled_method=pl.lit(self.name),
        )
        return frame.with_columns(controlled_p=np.minimum(choices * two_sided, 1))

    def method(self, judging: Judging) -> str:
        return (
            "A like-for-like result compares records within each stratum (each combination of the "
            "controls' values), and combines the strata (Mantel-Haenszel). It "
            + flag_rule(judging, "a large-sample test")
        )


def strata_of(rows: Rows, groups: Sequence[Group], stratified: Stratified) -> Strata:
    return _strata(rows, groups, stratified)[0]


def _strata(rows: Rows, groups: Sequence[Group], stratified: Stratified) -> tuple[Strata, Ints]:
    """With the number of each stratum that holds both sides."""
    starts = np.searchsorted(stratified.context, rows.context)
    sizes = np.searchsorted(stratified.context, rows.context, side="right") - starts
    owner = np.repeat(np.arange(len(rows)), sizes)
    pairs = np.arange(len(owner)) - np.repeat(np.cumsum(sizes) - sizes - starts, sizes)
    counts = np.zeros((4, len(owner)))
    split = None
    for index in np.unique(rows.group):
        group, own = groups[index], rows.group[owner] == index
        if split is None or split.partition is not group.split.partition:
            split = Split(stratified.tally, group.split.partition)
        within = Group(split, group.part, None)
        counts[:, own] = within.tables(pairs[own], rows.reference[owner[own]]).counts
    a1, n1, a2, n2 = counts
    strata = Strata.of(ContingencyTables(a1=a1, n1=n1, a2=a2, n2=n2), owner, len(rows))
    return strata, stratified.stratum[pairs][(n1 > 0) & (n2 > 0)]


def steps_of(family: Family, controls: Sequence[BinnedColumn], order: Sequence[str]) -> pl.Series:
    """The gap as each control is added, among the records that all of them let be compared."""
    assert family.stratified
    strata, stratum = _strata(family.rows, family.groups, family.stratified)
    digits, key, gaps, odds = {}, np.zeros_like(stratum), [], []
    for control in controls:
        stratum, digits[control.column.name] = np.divmod(stratum, len(control.coding.items) + 1)
    key += strata.owner
    for name in [None, *order]:
        if name:
            key = key * (digits[name].max(initial=0) + 1) + digits[name]
        _, first, key = np.unique(key, return_index=True, return_inverse=True)
        a1, n1, a2, n2 = (np.bincount(key, x).astype(float) for x in strata.tables.counts)
        merged = ContingencyTables(a1=a1, n1=n1, a2=a2, n2=n2)
        coarse = Strata(merged, strata.owner[first], strata.lost)
        gaps.append(coarse.gap.value)
        odds.append(coarse.ratio("olift", merged, 0).value)
    table = steps_table(order, gap=np.column_stack(gaps), olift=np.column_stack(odds))
    return as_lists("steps", table)
