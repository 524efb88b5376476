"""The searched comparisons: their verdicts, their controlled results and their headlines."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.search import Searched
from faircube.engine.counting.strata import count_within_strata
from faircube.engine.discovery import findings
from faircube.engine.discovery.controls import controlled
from faircube.engine.discovery.family import family_of
from faircube.engine.discovery.headlines import MOST_CANDIDATES, HeadlineRule, strongest
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.rows import Rows
from faircube.engine.discovery.summary import SearchSummary
from faircube.engine.stats.contrast import critical_contrast
from faircube.engine.stats.evidence import value_past, weigh
from faircube.engine.stats.tables import Bools
from faircube.engine.stats.verdicts import Verdict, judge_searched


@dataclass(frozen=True)
class SearchedComparisons:
    """`beyond` holds the groups that are flagged overall or in a stratum of --by."""

    question: Question
    searched: Searched
    groups: list[Group]
    beyond: Collection[int]

    def findings(self) -> tuple[pl.DataFrame, SearchSummary]:
        question, judging = self.question, self.question.judging
        rows, extent = family_of(question, self.searched, self.groups)
        rows = self._worth_judging(rows)
        evidence = weigh(question.criteria, rows.candidates, judging.level, judging.interval)
        p, verdicts = judge_searched(evidence, extent.tested, judging.level, judging.multiplicity)
        frame = findings.add_tests(rows, question.criteria, evidence, p, verdicts)
        flagged = standing = verdicts == Verdict.FLAGGED
        if question.controls and flagged.any():
            frame = self._with_controls(frame, rows, flagged)
            standing = (frame["mh_rank"] == Verdict.FLAGGED).fill_null(False).to_numpy()
        strength = self._headline_strengths(rows, standing, extent.tested)
        frame = frame.with_columns(
            strength=strength, headline=strength.is_not_null(), planned=False, raw_rank="rank"
        ).sort(-pl.col("strength"), "rank", "p_value", "group", "context_row", nulls_last=True)
        return frame, SearchSummary(
            extent=extent,
            flagged=int(flagged.sum()),
            explained=int((flagged & ~standing).sum()),
            leads=int((verdicts == Verdict.LEAD).sum()),
            headlines=strength.count(),
        )

    def _worth_judging(self, rows: Rows) -> Rows:
        """Rows dropped here stay in the family, with p = 1."""
        settings = self.question.settings
        a1, n1, a2, n2 = rows.tables.counts
        common = (a1 + a2) / (n1 + n2) >= settings.search.min_base_rate
        rows = rows[(a1 >= settings.search.min_adverse) & common]
        if settings.output.show not in ("headlines", "flagged"):
            return rows
        return rows[
            np.logical_or.reduce([value_past(c, rows.candidates) for c in self.question.criteria])
        ]

    def _with_controls(self, frame: pl.DataFrame, rows: Rows, flagged: Bools) -> pl.DataFrame:
        question, searched, rows = self.question, self.searched, rows[flagged]
        assert searched.layout
        stratified = count_within_strata(
            question.records, searched.layout, searched.counts.contexts, np.unique(rows.context)
        )
        # These have already survived the search, so each is now tested alone.
        like = controlled(rows, self.groups, stratified, question.criteria, question.judging, 1)
        place = pl.Series(np.where(flagged, np.cumsum(flagged) - 1, np.nan), nan_to_null=True)
        return frame.with_columns(like.select(pl.all().gather(place.cast(pl.UInt32))))

    def _headline_strengths(self, rows: Rows, standing: Bools, family: int) -> pl.Series:
        """How far each headline stands out: -inf if it was not shown to, and null for others."""
        question, layout = self.question, self.searched.layout
        strength = np.full(len(rows), np.nan)
        if not (layout and standing.any()):
            return pl.Series(strength, nan_to_null=True)
        rule = HeadlineRule(
            db=question.records.db,
            layout=layout,
            contexts=self.searched.counts.contexts,
            critical=critical_contrast(1 - (question.judging.level or 0.95), family),
        )
        first = question.criteria[0]
        for index in np.unique(rows.group[standing]):
            own, group = np.flatnonzero(standing & (rows.group == index)), self.groups[index]
            chosen = rule.choose(group, rows.context[own], rows.reference[own])
            if not chosen.rows and index not in self.beyond:
                chosen = strongest(
                    rows.tables[own], float(first.bar) if first.kind.base == "slift" else 1
                )
            if chosen.truncated:
                question.records.notes.append(
                    f"More than {MOST_CANDIDATES} contexts stand out where "
                    f"{group.predicate.words}. Headlines come from the strongest of them."
                )
            strength[own[chosen.rows]] = chosen.strength
        return pl.Series(strength, nan_to_null=True)
