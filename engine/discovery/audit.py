"""`measure` and `discover`: from records to judged findings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from faircube.engine.counting.search import count_columns, count_contexts
from faircube.engine.counting.strata import count_planned
from faircube.engine.discovery import case_notes, controls, findings, planned, recorded
from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.searched import SearchedComparisons
from faircube.engine.discovery.summary import Comparison, Search, Summary
from faircube.engine.output.audit_screen import audit_screen
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.records import Records, prepare, require_roles
from faircube.engine.records.schema import Schema
from faircube.engine.result import Result, finish
from faircube.engine.settings.options import Output
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict

_FLAGGED = pl.col("rank") == Verdict.FLAGGED
_CHANGED_CONTEXTS = 3


@dataclass(frozen=True)
class Audit:
    question: Question
    overall: pl.DataFrame
    search: Search | None


def measure(settings: Settings, progress: Progress) -> Result:
    return _run(settings, progress, searching=False)


def discover(settings: Settings, progress: Progress) -> Result:
    return _run(settings, progress, searching=True)


def _run(settings: Settings, progress: Progress, *, searching: bool) -> Result:
    require_roles(settings)
    recorded.check_comparison(settings)
    criteria_of(settings)
    with open_source(settings, progress) as (db, table):
        schema = derive(db, table, settings, progress)
        if settings.modelling.compare:
            return _compared(schema, settings, progress, searching=searching)
        return _result(audit(prepare(schema, settings), settings, progress, searching=searching))


def audit(
    records: Records,
    settings: Settings,
    progress: Progress,
    *,
    searching: bool,
    columns: list[BinnedColumn] | None = None,
) -> Audit:
    """A search chooses its own columns, unless they are given."""
    question = Question.of(settings, criteria_of(settings), records)
    overall = _planned(question, in_full=not searching)
    if not searching:
        return Audit(question, overall, None)
    counting = (settings.search, progress, settings.judging.min_group, question.controls)
    if columns is not None:
        searched = count_columns(records, columns, *counting)
    else:
        searched = count_contexts(records, *counting)
    progress("Judging the contexts")
    groups, contexts = question.groups(searched.counts), searched.counts.contexts
    beyond = set(overall.filter(_FLAGGED)["group"])
    frame, summary = SearchedComparisons(question, searched, groups, beyond).findings()
    headlines = findings.add_predicates(frame.filter("headline"), groups, contexts, records.db)
    if not settings.modelling.compare:
        frame = _shown(frame, settings.output)
    frame = findings.add_predicates(frame, groups, contexts, records.db)
    return Audit(question, overall, Search(frame, headlines, contexts, summary))


def _compared(schema: Schema, settings: Settings, progress: Progress, *, searching: bool) -> Result:
    first, second, known = recorded.both_studies(schema, settings)
    records = prepare(schema, first, decided=known.known)
    ours = audit(records, first, progress, searching=searching)
    assert records.decision
    script, notes = list(schema.db.script), list(schema.notes)
    # Both audits have the same records, and so the same bands and contexts.
    again = prepare(schema, second, decided=records.decision.kept[0], binned_as=records.binner)
    columns = list(ours.search.contexts.columns) if ours.search else None
    theirs = audit(again, second, progress, searching=searching, columns=columns)
    schema.db.script[:], schema.notes[:] = script, notes
    assert again.decision
    overall = shown = recorded.beside(ours.overall, theirs.overall)
    search, tally = ours.search, {}
    if search and theirs.search:
        rows = recorded.beside(search.rows, theirs.search.rows)
        tally = dict(rows.group_by("change").len().drop_nulls().rows())
        either = pl.col("headline") | pl.col("recorded_headline")
        told = rows.filter(either, pl.col("change").is_not_null()).group_by(
            "change", maintain_order=True
        )
        told_rows = findings.add_labels(told.head(_CHANGED_CONTEXTS), search.contexts)
        shown = pl.concat([overall, told_rows], how="diagonal_relaxed")
        search = replace(search, rows=_shown(rows, settings.output))
    comparison = Comparison(recorded=again.decision.adverse.words, rows=shown, contexts=tally)
    return _result(Audit(replace(ours.question, settings=settings), overall, search), comparison)


def _planned(question: Question, *, in_full: bool) -> pl.DataFrame:
    counts, stratified = count_planned(question.records, question.by, question.controls)
    groups, contexts = question.groups(counts), counts.contexts
    frame = planned.Planned(question, groups, stratified, in_full).findings(len(contexts))
    return findings.add_labels(
        findings.add_predicates(frame, groups, contexts, question.records.db), contexts
    )


def _shown(frame: pl.DataFrame, output: Output) -> pl.DataFrame:
    if output.show in ("headlines", "flagged"):
        frame = frame.filter("headline" if output.show == "headlines" else _FLAGGED)
    return frame if output.top is None else frame.head(output.top)


def _result(done: Audit, comparison: Comparison | None = None) -> Result:
    question, overall, search = done.question, done.overall, done.search
    settings, records = question.settings, question.records
    assert records.decision
    summary = Summary(
        planned=overall,
        search=search,
        comparison=comparison,
        shortfall=case_notes.shortfall_once(records, search) if search else None,
        decision=records.decision,
        adverse_records=int(records.cells.adverse.sum()),
        criteria=question.criteria,
        controls=[column.column.name for column in question.controls],
        strata=[item for column in question.by for item in column.coding.items],
        settings=settings,
        ledger=records.ledger,
    )
    frame = pl.concat([overall, search.rows], how="diagonal_relaxed") if search else overall
    columns = [
        *findings.COLUMNS,
        *(() if search else planned.COLUMNS),
        *(controls.COLUMNS if question.controls else ()),
        *(recorded.COLUMNS if comparison else ()),
    ]
    ranks = [*overall["rank"].unique(), *(search.summary.verdicts if search else ())]
    recounted = frame.filter(pl.col("planned") | pl.col("headline"))
    return finish(
        settings,
        records,
        frame.lazy().select(columns),
        partial(audit_screen, summary),
        recount=recounted.select("protected", "reference", "context").rows(),
        figures={"headline_shortfall": summary.shortfall} if search else {},
        about=partial(
            case_notes.about, summary, case_notes.compared_columns(records, settings, search)
        ),
        worst=Verdict(min(ranks)).name.lower(),
        extra={"thresholds": {each.measure: each.threshold for each in question.criteria}}
        | ({"comparisons": search.summary.extent.tested} if search else {}),
    )
