"""`measure` and `discover`: from records to judged findings."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from faircube.engine.commands.audit_result import audit_result, depth_taken
from faircube.engine.commands.checks import require_roles
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.source import open_schema
from faircube.engine.discovery import planned, recorded
from faircube.engine.discovery.amounts import amount_findings
from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.searched import SearchResult, search_contexts, shown
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress, silent
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import decision_of
from faircube.engine.records.records import Population, prepare, records_of
from faircube.engine.records.repeats import repeated_people
from faircube.engine.report.blocks import Card, View
from faircube.engine.report.like_for_like import repeats_warning
from faircube.engine.report.views import amounts as amounts_view
from faircube.engine.report.views import audit, comparison
from faircube.engine.report.wording import Row
from faircube.engine.result.data import CHANGES, ResultData
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.settings.options import Search
from faircube.engine.settings.settings import Settings

_CHANGED_CONTEXTS = 3


def run(settings: Settings, progress: Progress) -> ResultData:
    _check(settings)
    with open_schema(settings, progress, narrow=True) as schema:
        if settings.modelling.compare:
            return _compared(Population.of(schema, settings), settings, progress)
        question, output = (
            Question.of(records_of(schema, settings), settings, progress),
            settings.output,
        )
        overall, search = _audit(
            question, _search_of(settings), progress, show=output.show, top=output.top
        )
        repeated = None if search else _repeated(question, settings, overall)
        return audit_result(settings, question, overall, search, About(repeated=repeated))


def _check(settings: Settings) -> None:
    require_roles(settings)
    if settings.modelling.compare and settings.modelling.model is None:
        raise InputError("--compare sets recorded decisions beside a model's, so it needs --model.")
    if settings.modelling.compare and (settings.roles.truth or "best" in settings.roles.reference):
        raise InputError("--compare cannot go with --truth or --reference best.")
    criteria_of(settings)


def _search_of(settings: Settings) -> Search | None:
    return settings.search if "depth" in settings.accepted else None


def _audit(
    question: Question, search: Search | None, progress: Progress, **how: Any
) -> tuple[pl.DataFrame, SearchResult | None]:
    if amount := question.records.amount:
        return amount_findings(question, amount), None
    overall = planned.planned_findings(question, in_full=not search)
    return overall, search_contexts(question, overall, search, progress, **how) if search else None


def _repeated(question: Question, settings: Settings, overall: pl.DataFrame) -> str | None:
    """A column that looks like a repeated person, if allowing for it would change a verdict."""
    records, said = question.records, ["id", "verdict", "significant"]
    is_decided = overall["significant"] | (overall["verdict"] != "inconclusive")
    if question.cluster or question.by_clift or not (question.judging.level and is_decided.any()):
        return None
    if (column := repeated_people(records)) is None:
        return None
    again = overall
    # A question that the user did not ask is no reason to refuse the one that they did.
    with records.db.log.muted(), suppress(InputError):
        again, _ = _audit(Question.of(records, settings, cluster=column), None, silent)
    if again[said].sort("id").equals(overall[said].sort("id")):
        return None
    records.notes.insert(0, repeats_warning(column.name))
    return column.name


def _compared(population: Population, settings: Settings, progress: Progress) -> ResultData:
    """Both audits have the same records, and so the same bands and contexts."""
    schema, grouping = population.schema, Grouping.of(settings.roles)
    theirs, condition = recorded.recorded_decision(settings, schema)
    population = population.ignoring(schema.lineage(condition.columns))
    ours = decision_of(settings.roles, schema)
    assert ours
    ours = replace(ours, also_known=condition.known)
    question = Question.of(prepare(population, ours, grouping), settings, progress)
    overall, search = _audit(question, _search_of(settings), progress)
    with schema.db.log.muted():
        theirs, binner = replace(theirs, also_known=ours.kept[0]), question.records.binner
        again = prepare(population, theirs, grouping, name="recorded", binned_as=binner)
        columns, same = list(search.contexts.columns) if search else None, None
        if search:
            same = replace(settings.search, depth=depth_taken(settings.search, search.summary))
        before = _audit(Question.of(again, settings), same, progress, columns=columns, prune=False)
    overall, tally = recorded.beside(overall, before[0]), {}
    changes = [overall.filter(pl.col("measure").is_not_null())]
    if search and before[1]:
        rows = recorded.beside(search.rows, before[1].rows)
        tally = dict(rows.group_by("change").len().drop_nulls().sort("change").rows())
        told = rows.filter(pl.col("headline") | pl.col("recorded_headline")).drop_nulls("change")
        changes.append(told.group_by("change", maintain_order=True).head(_CHANGED_CONTEXTS))
        search = replace(search, rows=shown(rows, settings.output.show, settings.output.top))
    table = pl.concat([each.select(CHANGES) for each in changes], how="vertical_relaxed")
    about = About(recorded=theirs.adverse.words, changes=tally)
    return audit_result(settings, question, overall, search, about, changes=table)


def _view(data: ResultData, full: bool) -> View:
    return (amounts_view.view if data.manifest.about.outcome else audit.view)(data, full)


def _recount(manifest: Manifest, row: Row) -> str:
    return (amounts_view.recount if manifest.about.outcome else comparison.recount)(manifest, row)


def _card(manifest: Manifest, row: Row) -> Card:
    return (amounts_view.card if manifest.about.outcome else comparison.card)(manifest, row)


IMPLEMENTATION = Implementation(run, _view, _recount, _card)
