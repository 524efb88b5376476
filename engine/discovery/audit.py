"""`measure` and `discover`: from records to judged findings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from faircube.engine.counting.comparisons import REST, Group, groups_of
from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.search import Searched, count_contexts, count_everyone
from faircube.engine.discovery import findings
from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.discovery.family import family_of
from faircube.engine.discovery.headlines import MOST_CANDIDATES, HeadlineRule, strongest
from faircube.engine.discovery.rows import Rows, reach
from faircube.engine.discovery.summary import SearchSummary, Summary
from faircube.engine.errors import InputError
from faircube.engine.output.audit_screen import audit_screen
from faircube.engine.progress import Progress
from faircube.engine.records.records import Records, open_records, require_roles
from faircube.engine.result import Result, finish
from faircube.engine.stats.contrast import critical_contrast
from faircube.engine.stats.evidence import Criterion, gap_p, value_past, weigh
from faircube.engine.stats.tables import Ints, Tables
from faircube.engine.stats.verdicts import Verdict, judge_planned, judge_searched
from faircube.engine.study.study import Study

_WHOLE = pl.col("context_row") == 0
_MOST_RECOUNTED = 50


def measure(study: Study, progress: Progress) -> Result:
    require_roles(study)
    criteria = criteria_of(study)
    with open_records(study, progress) as records:
        audit = _Audit.of(study, criteria, records, count_everyone(records))
        return audit.result(audit.whole_population(), None)


def discover(study: Study, progress: Progress) -> Result:
    require_roles(study)
    criteria = criteria_of(study)
    with open_records(study, progress) as records:
        # The whole population goes first, so that a bad option is refused before the long work.
        whole = _Audit.of(study, criteria, records, count_everyone(records)).whole_population()
        searched = count_contexts(records, study.search, progress, study.judging.min_group)
        progress("Judging the contexts")
        audit = _Audit.of(study, criteria, records, searched.counts)
        contexts, summary = audit.contexts(searched, whole)
        return audit.result(pl.concat([whole, contexts], how="diagonal_relaxed"), summary)


@dataclass(frozen=True)
class _Audit:
    study: Study
    criteria: list[Criterion]
    records: Records
    counts: Counts
    groups: Sequence[Group]

    @classmethod
    def of(
        cls, study: Study, criteria: list[Criterion], records: Records, counts: Counts
    ) -> _Audit:
        _check_comparable(records)
        # clift compares the values of one column, so an intersection has none.
        by_clift = criteria[0].measure.startswith("clift")
        partitions = [p for p in records.partitions if not (by_clift and p.is_intersection)]
        best = study.judging.min_group if "best" in study.roles.reference else None
        return cls(study, criteria, records, counts, list(groups_of(counts, partitions, best)))

    @property
    def by_clift(self) -> bool:
        return self.criteria[0].measure.startswith("clift")

    def whole_population(self) -> pl.DataFrame:
        judging, everyone = self.study.judging, np.zeros(1, dtype=np.int64)
        rows = Rows.joined(
            [Rows.of(i, g, everyone, by_clift=self.by_clift) for i, g in enumerate(self.groups)]
        )
        large = reach(rows.tables, judging.min_group)
        tested = rows[large]
        evidence = weigh(self.criteria, tested.rivals, judging.level, judging.interval)
        p, verdicts, gap_shown = judge_planned(
            evidence, gap_p(self.criteria, tested.rivals), judging.level, judging.multiplicity
        )
        frames = [
            findings.judged(tested, self.criteria, evidence, p, verdicts).with_columns(
                gap_shown=pl.Series(gap_shown)
            ),
            findings.described(rows[~large]),
        ]
        whole = pl.concat(frames, how="diagonal").with_columns(headline=False)
        return whole.sort("rank", "p_value", "group", nulls_last=True)

    def contexts(
        self, searched: Searched, whole: pl.DataFrame
    ) -> tuple[pl.DataFrame, SearchSummary]:
        judging, search = self.study.judging, self.study.search
        rows, extent = family_of(searched, self.groups, judging.min_group, by_clift=self.by_clift)
        # Rows dropped here stay in the family, with p = 1.
        a1, n1, a2, n2 = rows.tables.counts
        rows = rows[(a1 >= search.min_adverse) & ((a1 + a2) / (n1 + n2) >= search.min_base_rate)]
        if self.study.output.show in ("headlines", "flagged"):
            rows = rows[np.logical_or.reduce([value_past(c, rows.rivals) for c in self.criteria])]
        evidence = weigh(self.criteria, rows.rivals, judging.level, judging.interval)
        p, verdicts = judge_searched(evidence, extent.tested, judging.level, judging.multiplicity)
        frame = findings.judged(rows, self.criteria, evidence, p, verdicts).with_columns(
            strength=self._headline_strengths(searched, rows, verdicts, whole, extent.tested)
        )
        frame = frame.with_columns(headline=pl.col("strength").is_not_null()).sort(
            -pl.col("strength"), "rank", "p_value", "group", "context_row", nulls_last=True
        )
        flagged = pl.col("rank") == Verdict.FLAGGED
        return frame, SearchSummary(
            extent=extent,
            flagged=frame.filter(flagged).height,
            leads=frame.filter(pl.col("rank") == Verdict.LEAD).height,
            headlines=frame.filter("headline").height,
        )

    def _headline_strengths(
        self, searched: Searched, rows: Rows, verdicts: Ints, whole: pl.DataFrame, family: int
    ) -> pl.Series:
        """How far each headline stands out: -inf if it was not shown to, and null for others."""
        strength = np.full(len(rows), np.nan)
        flagged = np.flatnonzero(verdicts == Verdict.FLAGGED)
        if flagged.size and searched.layout:
            level = self.study.judging.level or 0.95
            rule = HeadlineRule(
                db=self.records.db,
                layout=searched.layout,
                contexts=self.counts.contexts,
                critical=critical_contrast(1 - level, family),
            )
            beyond = set(whole.filter(pl.col("rank") == Verdict.FLAGGED)["group"])
            first = self.criteria[0]
            for index in np.unique(rows.group[flagged]):
                own, group = flagged[rows.group[flagged] == index], self.groups[index]
                chosen = rule.choose(group, rows.context[own], rows.reference[own])
                if not chosen.rows and index not in beyond:
                    chosen = strongest(
                        rows.tables[own], float(first.bar) if first.base == "slift" else 1
                    )
                if chosen.truncated:
                    self.records.notes.append(
                        f"More than {MOST_CANDIDATES} contexts stand out where "
                        f"{group.phrase.words}. Headlines come from the strongest of them."
                    )
                strength[own[chosen.rows]] = chosen.strength
        return pl.Series(strength, nan_to_null=True)

    def result(self, frame: pl.DataFrame, search: SearchSummary | None) -> Result:
        output, records = self.study.output, self.records
        worst = Verdict(min(frame["rank"].unique()))
        if output.show == "headlines":
            frame = frame.filter(_WHOLE | pl.col("headline"))
        elif output.show == "flagged":
            frame = frame.filter(_WHOLE | (pl.col("rank") == Verdict.FLAGGED))
        if output.top is not None:
            frame = frame.head(len(self.groups) + output.top)
        frame = findings.named(frame, self.groups, self.counts.contexts, records.db)
        assert records.decision
        summary = Summary(
            rows=frame,
            contexts=self.counts.contexts,
            adverse=records.decision.adverse.words,
            adverse_records=int(records.cells.adverse.sum()),
            criteria=self.criteria,
            study=self.study,
            ledger=records.ledger,
            search=search,
        )
        recounted = frame.filter(_WHOLE | pl.col("headline")).head(_MOST_RECOUNTED)
        return finish(
            self.study,
            records,
            frame.lazy().select(findings.COLUMNS),
            partial(audit_screen, summary),
            recount=recounted.select("protected", "reference", "context").rows(),
            worst=worst.name.lower(),
            extra={"thresholds": {each.measure: each.threshold for each in self.criteria}}
            | ({"comparisons": search.extent.tested} if search else {}),
        )


def _check_comparable(records: Records) -> None:
    cells, ledger = records.cells, records.ledger.in_words()
    if cells.adverse.sum() in (0, cells.n.sum()):
        which = "adverse" if cells.adverse.any() else "favourable"
        raise InputError(
            f"There is nothing to compare: only one decision occurs (the {which} one), so there "
            f"is no gap between groups. Records: {ledger}."
        )
    everyone = np.zeros(1, dtype=np.int64)
    groups = list(groups_of(count_everyone(records), records.partitions, None))
    sides = [group.tables(everyone, group.references(everyone)) for group in groups]
    if groups and reach(Tables.joined(sides), 1).any():
        return
    if groups and not sides[0].n1[0]:
        problem = f"no record is in the group ({groups[0].phrase.words})"
    elif groups and groups[0].fixed_reference != REST and len(cells.n) > 1:
        problem = "no record is in the reference group"
    else:
        problem = "only one group occurs" + (f" ({groups[0].phrase.words})" if groups else "")
    raise InputError(f"There is nothing to compare: {problem}. Records: {ledger}.")
