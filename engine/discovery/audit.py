"""`measure` and `discover`: from records to judged findings."""

from __future__ import annotations

from functools import partial

import polars as pl

from faircube.engine.counting.search import count_contexts
from faircube.engine.counting.strata import count_planned
from faircube.engine.discovery import controls, findings, planned
from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.searching import Searching
from faircube.engine.discovery.summary import Search, Summary
from faircube.engine.output.audit_screen import audit_screen
from faircube.engine.progress import Progress
from faircube.engine.records.records import open_records, require_roles
from faircube.engine.result import Result, finish
from faircube.engine.stats.verdicts import Verdict
from faircube.engine.study.options import Output
from faircube.engine.study.study import Study

_FLAGGED = pl.col("rank") == Verdict.FLAGGED


def measure(study: Study, progress: Progress) -> Result:
    require_roles(study)
    criteria = criteria_of(study)
    with open_records(study, progress) as records:
        question = Question.of(study, criteria, records)
        return _result(question, _planned(question, in_full=True), None)


def discover(study: Study, progress: Progress) -> Result:
    require_roles(study)
    criteria = criteria_of(study)
    with open_records(study, progress) as records:
        question = Question.of(study, criteria, records)
        overall = _planned(question, in_full=False)
        searched = count_contexts(
            records, study.search, progress, study.judging.min_group, question.controls
        )
        progress("Judging the contexts")
        groups, contexts = question.groups(searched.counts), searched.counts.contexts
        beyond = set(overall.filter(_FLAGGED)["group"])
        frame, summary = Searching(question, searched, groups, beyond).findings()
        frame = findings.named(_shown(frame, study.output), groups, contexts, records.db)
        return _result(question, overall, Search(frame, contexts, summary))


def _planned(question: Question, *, in_full: bool) -> pl.DataFrame:
    counts, stratified = count_planned(question.records, question.by, question.controls)
    groups, contexts = question.groups(counts), counts.contexts
    frame = planned.Planned(question, groups, stratified, in_full).findings(len(contexts))
    return findings.worded(findings.named(frame, groups, contexts, question.records.db), contexts)


def _shown(frame: pl.DataFrame, output: Output) -> pl.DataFrame:
    if output.show in ("headlines", "flagged"):
        frame = frame.filter("headline" if output.show == "headlines" else _FLAGGED)
    return frame if output.top is None else frame.head(output.top)


def _result(question: Question, overall: pl.DataFrame, search: Search | None) -> Result:
    study, records = question.study, question.records
    assert records.decision
    summary = Summary(
        planned=overall,
        search=search,
        decision=records.decision,
        adverse_records=int(records.cells.adverse.sum()),
        criteria=question.criteria,
        controls=[column.column.name for column in question.controls],
        study=study,
        ledger=records.ledger,
    )
    frame = pl.concat([overall, search.rows], how="diagonal_relaxed") if search else overall
    columns = [
        *findings.COLUMNS,
        *(() if search else planned.COLUMNS),
        *(controls.COLUMNS if question.controls else ()),
    ]
    ranks = [*overall["rank"].unique(), *(search.summary.verdicts if search else ())]
    recounted = frame.filter(pl.col("planned") | pl.col("headline"))
    return finish(
        study,
        records,
        frame.lazy().select(columns),
        partial(audit_screen, summary),
        recount=recounted.select("protected", "reference", "context").rows(),
        worst=Verdict(min(ranks)).name.lower(),
        extra={"thresholds": {each.measure: each.threshold for each in question.criteria}}
        | ({"comparisons": search.summary.extent.tested} if search else {}),
    )
