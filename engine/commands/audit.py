"""A plain audit, with or without a search: from records to judged findings."""

from dataclasses import replace
from functools import partial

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
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import decision_of
from faircube.engine.records.records import Population, Records, prepare, records_of
from faircube.engine.records.repeats import Cluster, cluster_for
from faircube.engine.result.data import CHANGES, ResultData
from faircube.engine.result.manifest import About
from faircube.engine.search.screened import Screened, screen_contexts
from faircube.engine.search.searched import SearchResult, judge_contexts, shown
from faircube.engine.settings.settings import Settings

_CHANGED_CONTEXTS = 3


def run(settings: Settings, progress: Progress) -> ResultData:
    criteria_of(settings)
    # A baseline's SQL may read any column.
    with open_schema(settings, progress, narrow=not settings.roles.baseline) as schema:
        population = population_of(schema, settings)
        if settings.modelling.compare:
            return _compared(population, settings, progress)
        if settings.roles.errors == "both" and settings.roles.truth:
            return both_errors(population, settings, partial(_audited, settings, progress))
        records = records_of(schema, settings, population=population)
        one = _audited(settings, progress, records, cluster_for(records, settings))
        return replace(one, about=of_one_kind(one.about, one.records, settings)).result(settings)


def _audited(
    settings: Settings, progress: Progress, records: Records, cluster: Cluster | None
) -> Audited:
    return answered(Question.of(records, settings, progress, cluster), settings)


def answered(question: Question, settings: Settings) -> Audited:
    overall, output, search = _planned(question, settings), settings.output, None
    if "search" in settings.accepted:
        screened = screen_contexts(question, overall, settings.search, question.progress)
        search = judge_contexts(screened, question.progress, show=output.show, top=output.top)
    return audited(settings, question, overall.rows, search, added=overall.added)


def _planned(question: Question, settings: Settings) -> Planned:
    return planned_findings(question, in_full="search" not in settings.accepted)


def _compared(population: Population, settings: Settings, progress: Progress) -> ResultData:
    """Both audits have the same records, and so the same bands and contexts."""
    schema, grouping = population.schema, Grouping.of(settings.roles)
    theirs, condition = recorded.recorded_decision(settings, schema)
    population = population.ignoring(schema.lineage(condition.columns))
    ours = decision_of(settings.roles, schema)
    assert ours
    ours = replace(ours, also_known=condition.known)
    records = prepare(population, ours, grouping)
    cluster = cluster_for(records, settings)
    question = Question.of(records, settings, progress, cluster)
    planned, search, tally = _planned(question, settings), None, {}
    with schema.db.log.muted():
        theirs, binner = replace(theirs, also_known=ours.kept[0]), question.records.binner
        again = prepare(
            population,
            theirs,
            grouping,
            name="recorded",
            binned_as=binner,
            ranked_as=question.records,
        )
        asked = Question.of(again, settings, cluster=cluster)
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
    one = audited(settings, question, overall, search, about, planned.added, changes=table)
    return one.result(settings)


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
