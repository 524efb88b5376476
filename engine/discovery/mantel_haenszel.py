"""--control by strata: each comparison again, like for like."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import polars as pl
from scipy.special import ndtr

from faircube.engine.counting.comparisons import Group, Split
from faircube.engine.counting.strata import Stratified
from faircube.engine.discovery.estimator import Estimator, Family, flag_rule
from faircube.engine.discovery.findings import VERDICTS
from faircube.engine.discovery.rows import Rows
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Criterion, Evidence, ThresholdTest, combine
from faircube.engine.stats.stratified import Strata
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, Ints, divide
from faircube.engine.stats.verdicts import judge_planned

_RATIOS = [f"{x}{end}" for x in ("slift", "impact", "olift") for end in ("", "_lower", "_upper")]


class MantelHaenszel(Estimator):
    """Compares within each stratum of the controls, and combines the strata."""

    name = "strata"
    columns = (
        *(f"mh_{name}" for name in _RATIOS),
        *("mh_shortfall", "cmh", "cmh_p", "breslow_day", "breslow_day_p", "records_lost"),
        *("mh_verdict", "raw_verdict"),
    )
    aliases: ClassVar = {
        **{f"controlled_{name}": f"mh_{name}" for name in (*_RATIOS, "shortfall", "verdict")},
        "controlled_p": "cmh_p",
    }

    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        assert family.stratified
        strata, level = _strata(family.rows, family.groups, family.stratified), judging.level
        tables = strata.tables
        columns: dict[str, Floats | Ints] = {}
        for name, measure, counts in (
            ("mh_slift", "slift", tables),
            ("mh_impact", "slift", tables.favourable()),
            ("mh_olift", "olift", tables),
        ):
            ratio = strata.ratio(measure, counts, level)
            limits = ratio.interval(1 - level) if level else (ratio.value, ratio.value)
            columns |= {name: ratio.value, f"{name}_lower": limits[0], f"{name}_upper": limits[1]}
        z = strata.cmh_z
        two_sided = 2 * ndtr(-np.abs(z))
        sides = np.minimum(strata.sum(tables.n1), strata.sum(tables.n2))
        comparable = strata.is_informative & (sides >= judging.min_group)
        trusted = comparable & strata.is_large
        gap_p = np.where(trusted, two_sided if criteria[0].kind.is_max else ndtr(-z), 1)
        evidence = _evidence(strata, criteria, level, comparable, trusted)
        allowance = family.size, level, judging.multiplicity
        _, verdicts, gap_shown = judge_planned(evidence, gap_p, *allowance)
        columns["breslow_day"], columns["breslow_day_p"] = strata.breslow_day()
        return pl.DataFrame(
            {
                **columns,
                "mh_shortfall": strata.shortfall,
                "cmh": z * z,
                "cmh_p": two_sided,
                "records_lost": strata.lost.astype(np.int64),
                "mh_verdict": VERDICTS.gather(verdicts),
                "controlled_rank": verdicts.astype(np.int8),
                "gap_shown": gap_shown,
                "informative": strata.is_informative,
                "trusted": trusted,
            },
            nan_to_null=True,
        )

    def method(self, judging: Judging) -> str:
        return (
            "A like-for-like result compares records within each stratum (each combination of the "
            "controls' values), and combines the strata (Mantel-Haenszel). It "
            + flag_rule(judging, "a large-sample test")
        )


def _strata(rows: Rows, groups: Sequence[Group], stratified: Stratified) -> Strata:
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
    return Strata.of(ContingencyTables(a1=a1, n1=n1, a2=a2, n2=n2), owner, len(rows))


def _evidence(
    strata: Strata, criteria: list[Criterion], level: float, comparable: Bools, trusted: Bools
) -> Evidence:
    """Without `comparable` records nothing is decided, and unless `trusted` nothing is flagged."""

    def weighed(criterion: Criterion) -> ThresholdTest:
        bar = float(criterion.bar)
        sides = criterion.sides(strata.tables)
        ratios = [strata.ratio(criterion.kind.base, side, level) for side in sides]
        value = np.fmax.reduce([ratio.value for ratio in ratios])
        # These are sums of fractions, so a tie with the threshold is judged to within rounding.
        tied = np.abs(divide(value, np.full_like(value, bar)) - 1) < 1e-12
        beyond = comparable & np.where(tied, not criterion.kind.lower_is_worse, value > bar)
        lower = upper = value
        if level:
            lower, upper = np.max([ratio.interval(1 - level) for ratio in ratios], axis=0)
        p = len(ratios) * np.min([ratio.p_value(bar) for ratio in ratios], axis=0)
        return ThresholdTest(
            value=value,
            lower=lower,
            upper=upper,
            p=np.where(trusted, np.minimum(p, 1), 1),
            value_past=beyond,
            past=beyond & (lower >= bar) if level else beyond,
            safe=comparable & (upper < bar if level else ~beyond & ~np.isnan(value)),
            # With nothing to compare within strata, the question stays open.
            defined=np.ones(len(value), dtype=bool),
        )

    return combine(criteria, [weighed(criterion) for criterion in criteria])
