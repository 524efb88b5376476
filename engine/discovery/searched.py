"""The searched comparisons: their verdicts, their controlled results and their headlines."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.search import Searched, count_columns, count_contexts
from faircube.engine.counting.strata import count_within_strata
from faircube.engine.discovery import findings
from faircube.engine.discovery.estimator import Estimator, Family
from faircube.engine.discovery.headlines import MOST_CANDIDATES, HeadlineRule, strongest
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.raw_rates import RawRates
from faircube.engine.discovery.rows import Rows, reach
from faircube.engine.discovery.summary import SearchSummary
from faircube.engine.progress import Progress, Step
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.settings.options import Search
from faircube.engine.stats.contrast import contrast, critical_contrast
from faircube.engine.stats.evidence import value_past
from faircube.engine.stats.tables import Bools
from faircube.engine.stats.verdicts import Verdict
from faircube.sql.records import excess_sql

_FLAGGED = pl.col("rank") == Verdict.FLAGGED


@dataclass(frozen=True)
class SearchResult:
    """A search's findings. `headlines` has them all, even if --top left some out of `rows`."""

    rows: pl.DataFrame
    headlines: pl.DataFrame
    contexts: Contexts
    summary: SearchSummary

    @property
    def ranks(self) -> list[Verdict]:
        """The adverse verdicts that occur, whether or not their rows are shown."""
        counts = {Verdict.FLAGGED: self.summary.flagged, Verdict.LEAD: self.summary.leads}
        return [verdict for verdict, n in counts.items() if n]


def search_contexts(
    question: Question,
    planned: pl.DataFrame,
    search: Search,
    progress: Progress,
    *,
    columns: list[BinnedColumn] | None = None,
    prune: bool = True,
    show: str | None = None,
    top: int | None = None,
) -> SearchResult:
    """It chooses its own columns, unless they are given. `prune` applies the search's minimums."""
    records, counting = question.records, (question.judging.min_group, question.controls)
    if columns is None:
        searched = count_contexts(records, search, progress, *counting)
    else:
        searched = count_columns(records, columns, search, progress, *counting)
    progress(Step.JUDGING.at(0))
    groups, contexts = question.groups(searched.counts), searched.counts.contexts
    rows, repeats = _family(question, searched, groups)
    # Rows dropped here stay in the family, with p = 1.
    family = len(rows)
    if prune:
        a1, n1, a2, n2 = rows.tables.counts
        rows = rows[(a1 >= search.min_adverse) & ((a1 + a2) / (n1 + n2) >= search.min_base_rate)]
    if show in ("headlines", "flagged"):
        past = [value_past(criterion, rows.candidates) for criterion in question.criteria]
        rows = rows[np.logical_or.reduce(past)]
    judge = _Judge(question, searched, groups, planned, family)
    frame, summary = judge.findings(rows, repeats, progress)
    progress(Step.JUDGING.at(0.8))
    named = partial(findings.add_predicates, groups=groups, contexts=contexts, db=records.db)
    rows_shown, headlines = named(shown(frame, show, top)), named(frame.filter("headline"))
    return SearchResult(rows_shown, headlines, contexts, summary)


def _family(question: Question, searched: Searched, groups: list[Group]) -> tuple[Rows, int]:
    """The comparisons to test, chosen without looking at decisions; and the number of repeats."""
    contexts = searched.counts.contexts
    everywhere = np.arange(len(contexts))
    min_group, by_clift = question.judging.min_group, question.by_clift
    # The strata of --by are planned comparisons, and so is everyone.
    planned = contexts.on_exactly(frozenset(by.column.name for by in question.by))
    planned[0] = True
    parts, repeats = [], 0
    for index, group in enumerate(groups):
        lineage = group.split.partition.lineage
        tables = group.tables(everywhere, group.references(everywhere))
        large = np.flatnonzero(reach(tables, min_group) & ~contexts.using(lineage) & ~planned)
        # A context with the same records as one of its parents would be tested twice.
        size = group.split.known if group.best else tables.n1 + tables.n2
        repeated = contexts.repeats(large, size)
        parts.append(Rows.of(index, group, large[~repeated], by_clift=by_clift))
        repeats += int(repeated.sum())
    return Rows.joined(parts), repeats


def shown(frame: pl.DataFrame, show: str | None, top: int | None) -> pl.DataFrame:
    if show in ("headlines", "flagged"):
        frame = frame.filter("headline" if show == "headlines" else _FLAGGED)
    return frame if top is None else frame.head(top)


def shortfall_once(records: Records, headlines: pl.DataFrame) -> float:
    """A person in several headlines is counted in the first, against its reference's rate."""
    rows = headlines.filter(pl.col("shortfall") > 0)
    if rows.height < 2:
        return float(rows["shortfall"].sum())
    places = rows["protected", "context"].rows()
    query = excess_sql(records.relation, places, records.adverse_sql, records.weight_sql)
    counts = records.db.frame(query, shown=True).drop_nulls().sort("place", "adverse")
    excess = counts["adverse"].cast(int) - rows["p2"].gather(counts["place"])
    return float((counts["n"] * excess).sum())


@dataclass(frozen=True)
class _Judge:
    question: Question
    searched: Searched
    groups: list[Group]
    planned: pl.DataFrame
    family: int

    def findings(
        self, rows: Rows, repeats: int, progress: Progress
    ) -> tuple[pl.DataFrame, SearchSummary]:
        question = self.question
        family = Family(rows=rows, groups=self.groups, size=self.family, is_planned=False)
        progress(Step.JUDGING.at(0.2))
        frame = RawRates().test(family, question.criteria, question.judging)
        progress(Step.JUDGING.at(0.4))
        verdicts = frame["rank"].to_numpy()
        flagged = standing = verdicts == Verdict.FLAGGED
        if question.controlled and flagged.any():
            like = self._like_for_like(question.controlled, rows[flagged])
            place = pl.Series(np.where(flagged, np.cumsum(flagged) - 1, np.nan), nan_to_null=True)
            frame = frame.with_columns(like.select(pl.all().gather(place.cast(pl.UInt32))))
            standing = (frame["controlled_rank"] == Verdict.FLAGGED).fill_null(False).to_numpy()
        progress(Step.JUDGING.at(0.6))
        strength = self._headline_strengths(rows, standing)
        frame = frame.with_columns(
            strength=strength, headline=strength.is_not_null(), planned=False
        ).sort(-pl.col("strength"), "rank", "p_value", "group", "context_row", nulls_last=True)
        return frame, SearchSummary(
            columns=len(self.searched.columns),
            depth=self.searched.depth,
            tested=self.family,
            repeats=repeats,
            flagged=int(flagged.sum()),
            explained=int((flagged & ~standing).sum()),
            leads=int((verdicts == Verdict.LEAD).sum()),
            headlines=strength.count(),
            echoes=self._echoes(rows[verdicts == Verdict.LEAD]),
        )

    @property
    def _critical(self) -> float:
        return critical_contrast(1 - (self.question.judging.level or 0.95), self.family)

    def _like_for_like(self, estimator: Estimator, rows: Rows) -> pl.DataFrame:
        question, layout, counts = self.question, self.searched.layout, self.searched.counts
        assert layout
        places = np.unique(rows.context)
        strata = count_within_strata(question.records, layout, counts.contexts, places)
        # These have already survived the search, so each is now tested alone.
        alone = Family(rows=rows, groups=self.groups, size=1, is_planned=True, stratified=strata)
        return estimator.test(alone, question.criteria, question.judging)

    def _echoes(self, leads: Rows) -> int:
        alpha, echoes = 1 - self.question.judging.level, 0
        overall = self.planned.filter(pl.col("p_gap") <= alpha, pl.col("shortfall") > 0, depth=0)
        for index in overall["group"]:
            own = leads[leads.group == index]
            everyone = self.groups[index].tables(np.zeros_like(own.context), own.reference)
            if len(own):
                echoes += int((contrast(own.tables, everyone - own.tables) < self._critical).sum())
        return echoes

    def _headline_strengths(self, rows: Rows, standing: Bools) -> pl.Series:
        """How far each headline stands out: -inf if it was not shown to, and null for others."""
        question, layout = self.question, self.searched.layout
        strength = np.full(len(rows), np.nan)
        if not (layout and standing.any()):
            return pl.Series(strength, nan_to_null=True)
        rule = HeadlineRule(
            db=question.records.db,
            layout=layout,
            contexts=self.searched.counts.contexts,
            critical=self._critical,
        )
        first, beyond = question.criteria[0], set(self.planned.filter(_FLAGGED)["group"])
        for index in np.unique(rows.group[standing]):
            own, group = np.flatnonzero(standing & (rows.group == index)), self.groups[index]
            chosen = rule.choose(group, rows.context[own], rows.reference[own])
            if not chosen.rows and index not in beyond:
                ratio = float(first.bar) if first.kind.base == "slift" else 1
                chosen = strongest(rows.tables[own], ratio)
            if chosen.truncated:
                question.records.notes.append(
                    f"More than {MOST_CANDIDATES} contexts stand out where "
                    f"{group.predicate.words}. Headlines come from the strongest of them."
                )
            strength[own[chosen.rows]] = chosen.strength
        return pl.Series(strength, nan_to_null=True)
