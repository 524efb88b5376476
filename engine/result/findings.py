"""Picks and orders an audit's findings as a frame, so that a view reads only those it shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from faircube.engine.measures import MEASURES, one_way
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.options import Judging, Roles
from faircube.engine.stats.evidence import CandidateReferences, Criterion, weigh
from faircube.engine.stats.tables import ContingencyTables, Floats

VERDICTS = ("flagged", "lead", "inconclusive", "within")
ADVERSE = VERDICTS[:2]
_VERDICT = pl.col("verdict")
_PLACE = _VERDICT.replace_strict(VERDICTS, range(4), return_dtype=pl.Int8)
_IS_TESTED = pl.any_horizontal(pl.col("^(verdict|measure|gap)$").is_not_null())
_IS_NOTABLE = pl.any_horizontal(pl.col("^(raw_)?verdict$").is_in(ADVERSE), pl.col("^significant$"))
_GROUP = pl.col("^(protected|group)$")


@dataclass(frozen=True)
class Findings:
    """Some findings of one audit, in order."""

    rows: pl.DataFrame
    manifest: Manifest

    def __iter__(self) -> Iterator[Finding]:
        return (Finding.of(row, self.manifest.about) for row in self.rows.iter_rows(named=True))

    def __len__(self) -> int:
        return self.rows.height

    def __getitem__(self, part: slice) -> Findings:
        return self._of(self.rows[part])

    def __add__(self, other: Findings) -> Findings:
        both = pl.concat([self.rows, other.rows], how="diagonal")
        return self._of(both.unique("id", keep="first", maintain_order=True))

    def _of(self, rows: pl.DataFrame) -> Findings:
        return replace(self, rows=rows)

    def _where(self, condition: pl.Expr) -> Findings:
        return self._of(self.rows.filter(condition))

    @property
    def first(self) -> Finding:
        return next(iter(self[:1]))

    @property
    def overall(self) -> Findings:
        return self._where(pl.col("context") == "TRUE")

    @property
    def strata(self) -> Findings:
        return self._where(pl.col("context") != "TRUE")

    @property
    def tested(self) -> Findings:
        """Those with figures. A measure of 0 / 0 was tested, and still has no verdict."""
        return self._where(_IS_TESTED)

    @property
    def untested(self) -> Findings:
        return self._where(~_IS_TESTED)

    @property
    def judged(self) -> Findings:
        return self.having(*VERDICTS)

    @property
    def unjudged(self) -> Findings:
        return self._where(_VERDICT.is_null())

    @property
    def estimated(self) -> Findings:
        """Those that have a gap in an amount, or one estimated from probabilities."""
        return self._where(pl.col("gap").is_not_null())

    @property
    def notable(self) -> Findings:
        """Those with a significant gap, or an adverse verdict with or without the controls."""
        return self._where(_IS_NOTABLE)

    @property
    def significant(self) -> Findings:
        return self._where(pl.any_horizontal(pl.col("^significant$"), pl.lit(False)))

    def showing_a_gap(self, either_way: bool) -> Findings:
        shown = pl.any_horizontal(pl.col("^shows_gap$"), pl.lit(False))
        return self._where(shown) if either_way else self.significant

    def having(self, *verdicts: str) -> Findings:
        return self._where(_VERDICT.is_in(verdicts))

    def of_groups(self, *groups: str) -> Findings:
        return self._where(_GROUP.is_in(groups))

    def of_steps(self, *steps: str) -> Findings:
        return self._where(pl.col("step").is_in(steps))

    @property
    def groups(self) -> list[str]:
        return self.rows.select(_GROUP).to_series().unique(maintain_order=True).to_list()

    @property
    def context_count(self) -> int:
        return self.rows["context"].n_unique()

    def by_context(self) -> list[Findings]:
        return list(map(self._of, self.rows.partition_by("context", maintain_order=True)))

    def by_verdict(self) -> Findings:
        """Order them by verdict. Of the mild ones, the notable come first, and then the largest."""
        size = pl.when(len(ADVERSE) <= _PLACE).then(-pl.max_horizontal(pl.col("^n1?$")))
        order = _PLACE, ~_IS_NOTABLE.fill_null(False), size
        return self._of(self.rows.sort(order, nulls_last=True, maintain_order=True))

    def by_date(self) -> Findings:
        """Order each group's strata by their dates."""
        dates = {context: at for at, context in enumerate(self.manifest.about.timeline)}
        return self._of(
            self.rows.sort(_GROUP, pl.col("context").replace_strict(dates, default=None))
        )

    def worst_first(self) -> Findings:
        """Order them by verdict, and then by the least harm that each interval allows."""
        return self._of(self.rows.sort(_PLACE, -self._harm(), "context", _GROUP, nulls_last=True))

    def _harm(self) -> pl.Expr:
        about = self.manifest.about
        if "p_exact" in self.rows:
            return -pl.col("p_exact")
        if "gap" in self.rows:
            prefix = "controlled_gap_" if about.controls else ""
            is_lower = self.manifest.settings.get("worse") == "lower"
            return -pl.col(f"{prefix}upper") if is_lower else pl.col(f"{prefix}lower")
        # As a multiple of the threshold, so that two measures can be ranked together.
        reaches = []
        for name, threshold in self.manifest.thresholds.items():
            is_inverse = MEASURES[name].lower_is_worse
            end = "upper" if is_inverse else "lower"
            limit = pl.when(measure=name).then(end)
            if about.controls:
                limit = pl.when(True).then(f"controlled_{one_way(name)}_{end}")
            reaches.append(threshold / limit if is_inverse else limit / (threshold or 1))
        return pl.max_horizontal(reaches)

    def past_threshold(self, most: int, *, in_percent: bool) -> tuple[Findings, int]:
        """Give the widest of those whose plain means are past it, and how many there are."""
        past = self.rows.filter("past_threshold")
        size = pl.col("mean_gap_percent") if in_percent else pl.col("mean1") - pl.col("mean2")
        widest = past.sort(-size.abs(), maintain_order=True, nulls_last=True).head(most)
        return self._of(widest if past.height > most else past), past.height

    @property
    def leave_amounts_out(self) -> bool:
        return any(side.sum() for side in self.rows.select(pl.col("^left_out[12]$")))

    def rates(self, least: int) -> dict[str, float]:
        """Give the rate of each group and reference that has so many records."""
        return {
            who: rate
            for side, n, p in (("reference", "n2", "p2"), ("protected", "n1", "p1"))
            for who, rate in self.rows.filter(pl.col(n) >= least)[side, p].rows()
        }

    def heterogeneity(self) -> list[GroupTest]:
        """Give each group's test of whether its gap differs among the strata, strongest first."""
        if "heterogeneity" not in self.rows:
            return []
        tests = self.rows["heterogeneity"].list.first().drop_nulls().struct.unnest()
        tests = tests.sort("p", nulls_last=True, maintain_order=True)
        return [GroupTest(**row) for row in tests.iter_rows(named=True)]

    def with_limits(self, *measures: str) -> Findings:
        """Add these raw measures' intervals. The findings keep only some, and a search only one."""
        rows, judging = self.rows, self.manifest.section(Judging)
        lacking = [x for x in dict.fromkeys(measures) if f"{x}_lower" not in rows and x in rows]
        if not lacking or "a1" not in rows or rows.is_empty():
            return self
        if self.manifest.allows_for or "best" in self.manifest.section(Roles).reference:
            # The counts alone would give too narrow an interval.
            ends = ((x, end) for x in lacking for end in ("lower", "upper"))
            own = {f"{x}_{end}": pl.when(measure=x).then(end) for x, end in ends}
            return self._of(rows.with_columns(**own))
        counts = {x: rows[x].to_numpy() for x in ("a1", "n1", "a2", "n2")}
        tables = ContingencyTables.of(**counts)
        tables = tables.favourable() if self.manifest.lets_off else tables
        choices = rows["protected"].replace_strict(self.manifest.about.choices, default=1)
        candidates = CandidateReferences.single(tables, choices.to_numpy())
        for x in lacking:
            found = weigh([Criterion(x, 1)], candidates, judging.level, judging.interval)
            rows = rows.with_columns(**{f"{x}_lower": found.lower, f"{x}_upper": found.upper})
        return self._of(rows)


@dataclass(frozen=True, kw_only=True)
class GroupTest:
    """Whether one group's gap differs among strata. If it is `withheld`, it has no figures."""

    protected: str
    withheld: str | None
    scale: str
    method: str
    strata: int
    left_out: int
    statistic: float
    df: float
    p: float
    p_adjusted: float


class AuditFindings:
    """An audit's findings: those planned, those `inherited` from a baseline, and a search's."""

    def __init__(self, data: ResultData) -> None:
        about, self.data = data.manifest.about, data
        is_planned = (
            pl.col("context").is_in(about.planned)
            if about.search or about.baseline
            else pl.lit(True)
        )
        is_inherited = pl.col("id").is_in(about.baseline)
        self._searched = data.detailed.filter(~is_planned, ~is_inherited)
        self.planned = self._read(data.detailed.filter(is_planned))
        self.inherited = self._read(data.detailed.filter(is_inherited))
        self.headlines = self._read(self._searched.filter("headline" if about.search else False))

    def _read(self, rows: pl.LazyFrame) -> Findings:
        return Findings(self.data.with_parts(rows.collect()), self.data.manifest)

    @property
    def has_rounded(self) -> bool:
        return (
            self.data.detailed.select(pl.col("^rounded$").any()).collect().to_numpy().any().item()
        )

    def searched(self, *, only_judged: bool) -> Findings:
        rows = self._searched.drop_nulls("verdict") if only_judged else self._searched
        return Findings(rows.collect(), self.data.manifest)

    def spread(self, measure: str) -> tuple[Floats, Floats]:
        """Give this measure in every context that was searched, and in the flagged ones."""
        rows = self._searched.select(measure, "verdict").drop_nulls(measure).collect()
        return rows[measure].to_numpy(), rows.filter(verdict="flagged")[measure].to_numpy()
