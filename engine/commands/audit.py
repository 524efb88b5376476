"""A plain audit, with or without a search: from records to judged findings."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import polars as pl

from faircube.engine.audit import recorded
from faircube.engine.audit.criteria import criteria_of
from faircube.engine.audit.planned import Planned, planned_findings
from faircube.engine.audit.question import Question
from faircube.engine.commands.audit_result import Audited, audited, depth_taken
from faircube.engine.commands.baseline import population_of
from faircube.engine.commands.both_errors import both_errors
from faircube.engine.commands.source import open_schema
from faircube.engine.commands.unjudged import of_one_kind
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress, silent
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import decision_of
from faircube.engine.records.records import Population, Records, prepare, records_of
from faircube.engine.records.repeats import repeated_people
from faircube.engine.report.wording import repeats_warning
from faircube.engine.result.data import CHANGES, ResultData
from faircube.engine.result.manifest import About
from faircube.engine.search.screened import Screened, screen_contexts
from faircube.engine.search.searched import SearchResult, judge_contexts, shown
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import Column

_CHANGED_CONTEXTS = 3


def run(settings: Settings, progress: Progress) -> ResultData:
    criteria_of(settings)
    # A baseline's SQL may read any column.
    with open_schema(settings, progress, narrow=not settings.roles.baseline) as schema:
        population = population_of(schema, settings)
        if settings.modelling.compare:
            return _compared(population, settings, progress)
        if settings.roles.errors == "both" and settings.roles.truth:
            return both_errors(population, settings, lambda x: _audited(x, settings, progress))
        one = _audited(records_of(schema, settings, population=population), settings, progress)
        return replace(one, about=of_one_kind(one.about, one.records, settings)).result(settings)


def _audited(records: Records, settings: Settings, progress: Progress) -> Audited:
    question = Question.of(records, settings, progress)
    return answered(question, settings, lambda: repeated_people(question.records))


def answered(
    question: Question, settings: Settings, suspect: Callable[[], Column | None]
) -> Audited:
    """`suspect` finds a column that looks like a repeated person."""
    overall, search = _audit(question, settings, question.progress)
    repeated = _repeated(question, settings, overall, search, suspect)
    return audited(settings, question, overall, search, About(repeated=repeated))


def _planned(question: Question, settings: Settings) -> Planned:
    return planned_findings(question, in_full="search" not in settings.accepted)


def _audit(
    question: Question, settings: Settings, progress: Progress
) -> tuple[pl.DataFrame, SearchResult | None]:
    overall, output = _planned(question, settings), settings.output
    if "search" not in settings.accepted:
        return overall.rows, None
    screened = screen_contexts(question, overall, settings.search, progress)
    return overall.rows, judge_contexts(screened, progress, show=output.show, top=output.top)


def _repeated(
    question: Question,
    settings: Settings,
    overall: pl.DataFrame,
    search: SearchResult | None,
    suspect: Callable[[], Column | None],
) -> str | None:
    """A column that looks like a repeated person, if allowing for it would change a verdict."""

    def said(overall: pl.DataFrame, search: SearchResult | None) -> object:
        found = search and (search.summary.flagged > 0, search.summary.headlines)
        return overall["id", "verdict", "significant"].sort("id").rows(), found

    records = question.records
    is_decided = (overall["significant"] | (overall["verdict"] != "inconclusive")).any()
    if search:
        is_adverse = (overall["significant"] | (overall["verdict"] == "flagged")).any()
        is_decided = bool(question.refined_depth and (is_adverse or search.summary.flagged))
    if question.cluster or question.by_clift or not (question.judging.level and is_decided):
        return None
    if (column := suspect()) is None:
        return None
    again = overall, search
    # A question that the user did not ask is no reason to refuse the one that they did.
    with records.db.log.muted(), suppress(InputError):
        clustered = Question.of(records, settings, cluster=column, step=question.step)
        again = _audit(clustered, settings, silent)
    if said(*again) == said(overall, search):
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
    planned, search, tally = _planned(question, settings), None, {}
    with schema.db.log.muted():
        theirs, binner = replace(theirs, also_known=ours.kept[0]), question.records.binner
        again = prepare(population, theirs, grouping, name="recorded", binned_as=binner)
        asked = Question.of(again, settings)
        before = _planned(asked, settings)
    if "search" in settings.accepted:
        screened = screen_contexts(question, planned, settings.search, progress)
        search, searched_before = _searched_beside(screened, asked, before, progress)
    overall = recorded.beside(planned.rows, before.rows)
    changes = [overall.filter(pl.col("measure").is_not_null())]
    if search:
        rows = recorded.beside(search.rows, searched_before.rows)
        tally = dict(rows.group_by("change").len().drop_nulls().sort("change").rows())
        told = rows.filter(pl.col("headline") | pl.col("recorded_headline")).drop_nulls("change")
        changes.append(told.group_by("change", maintain_order=True).head(_CHANGED_CONTEXTS))
        search = replace(search, rows=shown(rows, settings.output.show, settings.output.top))
    table = pl.concat([each.select(CHANGES) for each in changes], how="vertical_relaxed")
    about = About(recorded=theirs.adverse.words, changes=tally)
    return audited(settings, question, overall, search, about, changes=table).result(settings)


def _searched_beside(
    ours: Screened, question: Question, planned: Planned, progress: Progress
) -> tuple[SearchResult, SearchResult]:
    """Our search, and the same for another decision. Each judges the other's pockets too."""
    ours, searched, wanted = ours.set_aside(), ours.searched, None
    depth = depth_taken(ours.search, len(searched.columns), searched.depth)
    with question.records.db.log.muted():
        columns = list(searched.counts.contexts.columns)
        theirs = screen_contexts(
            question, planned, replace(ours.search, depth=depth), progress, columns
        )
        if question.confirms:
            wanted = judge_contexts(ours, progress, also=theirs.pockets).headlines
        other = judge_contexts(theirs, progress, also=ours.pockets, wanted=wanted, prune=False)
    return judge_contexts(ours, progress, also=theirs.pockets, wanted=other.headlines), other
