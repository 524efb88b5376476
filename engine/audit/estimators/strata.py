"""Holds the controls constant by strata."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import chdtrc

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.estimates import Adjustment, Estimates, StrataTests, flag_rule
from faircube.engine.audit.judge import Tests
from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group, Split
from faircube.engine.counting.strata import Stratified
from faircube.engine.regression.regress import as_lists, steps_table
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.measures import value
from faircube.engine.stats.stratified import Strata
from faircube.engine.stats.tables import ContingencyTables, Ints, divide
from faircube.engine.stats.verdicts import Caution
from faircube.engine.stats.wald import Estimate, Figures, Standing, weigh_estimates


class MantelHaenszel:
    """Compares within each stratum of the controls, and combines the strata."""

    def estimate(self, comparisons: Comparisons) -> Estimates:
        assert comparisons.stratified
        criteria, judging, choices = comparisons.criteria, comparisons.judging, comparisons.choices
        strata, numbers = _strata(comparisons.rows, comparisons.groups, comparisons.stratified)
        tables, z, level = strata.tables, strata.cmh_z, judging.level
        against, two_sided = strata.gap_p
        a1, n1, a2, n2 = map(strata.sum, tables.counts)
        comparable = strata.is_informative & (np.minimum(n1, n2) >= judging.min_group)
        standing = Standing(
            comparable=comparable, trusted=comparable & strata.is_large, choices=choices
        )

        def sides_of(criterion: Criterion) -> list[Estimate]:
            return [strata.ratio(criterion.kind.base, x, level) for x in criterion.sides(tables)]

        def figures(ratio: Estimate) -> Figures:
            return Figures(ratio.value, *ratio.interval(1 - level)) if level else ratio.figures(0)

        is_thin = comparisons.is_thin(n1) | (strata.is_informative & ~comparable)
        gap_p = two_sided if criteria[0].kind.is_max else against
        odds, (common, common_p) = strata.ratio("olift", tables, level), strata.breslow_day()
        sides = {"slift": tables, "impact": tables.favourable()}
        ratios = {name: strata.ratio("slift", side, level) for name, side in sides.items()}
        # Mantel-Haenszel gives little weight to a stratum that holds few of the reference.
        as_reference = ContingencyTables(a1=a1, n1=n1, a2=a1 - strata.shortfall, n2=n1)
        is_past = [
            value(each.kind.base, side) >= float(each.bar)
            for each in criteria
            for side in each.sides(as_reference)
        ]
        return Estimates(
            tests=Tests(
                evidence=weigh_estimates(criteria, sides_of, level, standing),
                gap_p=np.where(comparable, np.minimum(choices * gap_p, 1), 1),
                caution=np.where(is_thin, Caution.TOO_FEW_COMPARABLE, Caution.NONE),
                two_sided=np.minimum(choices * two_sided, 1),
                is_against=strata.shortfall > 0,
                is_uneven=np.any(is_past, axis=0),
            ),
            gap=strata.gap.figures(level),
            ratios={name: figures(each) for name, each in (ratios | {"olift": odds}).items()},
            effect=odds,
            adjustment=Adjustment(
                method="strata",
                compared=n1 + n2,
                compared1=n1,
                used=n1 + n2,
                compared_gap=divide(a1, n1) - divide(a2, n2),
                shortfall=strata.shortfall,
                marginal_effect=strata.marginal_effect,
                informative=strata.is_informative,
                trusted=standing.trusted,
                strata=StrataTests(
                    cmh=z * z,
                    cmh_p=chdtrc(1, z * z),
                    breslow_day=common,
                    breslow_day_p=common_p,
                    lost=strata.lost,
                ),
                parts=[_steps(comparisons, strata, numbers)] if comparisons.is_overall else [],
            ),
        )

    def method(self, judging: Judging) -> str:
        return (
            "A like-for-like result compares records within each stratum (each combination of the "
            "controls' values), and combines the strata (Mantel-Haenszel). It "
            + flag_rule(judging, "a large-sample test")
        )


def strata_of(rows: Rows, groups: Sequence[Group], stratified: Stratified) -> Strata:
    return _strata(rows, groups, stratified)[0]


def _strata(rows: Rows, groups: Sequence[Group], stratified: Stratified) -> tuple[Strata, Ints]:
    """Split each comparison into strata, and give the number of each that holds both sides."""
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


def _steps(comparisons: Comparisons, strata: Strata, stratum: Ints) -> pl.Series:
    """Give the gap as each control is added, among the records that all of them let be compared."""
    order = comparisons.controls
    digits, key, gaps, odds = {}, np.zeros_like(stratum), [], []
    for control in comparisons.strata:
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
