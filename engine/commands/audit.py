"""`measure` and `discover`: from records to judged findings."""

from dataclasses import replace
from typing import Any

import polars as pl

from faircube.engine.commands.checks import require_roles
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.discovery import planned, recorded
from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.raw_rates import RawRates
from faircube.engine.discovery.searched import SearchResult, search_contexts, shortfall_once, shown
from faircube.engine.discovery.summary import SearchSummary
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import decision_of
from faircube.engine.records.records import Population, prepare, records_of
from faircube.engine.report.views import audit, comparison
from faircube.engine.result.data import AUDIT_DETAILS, CHANGES, ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.options import AUTO_DEPTH, Search
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict

_CHANGED_CONTEXTS = 3


def run(settings: Settings, progress: Progress) -> ResultData:
    _check(settings)
    with open_schema(settings, progress, narrow=True) as schema:
        if settings.modelling.compare:
            return _compared(Population.of(schema, settings), settings, progress)
        question, output = Question.of(records_of(schema, settings), settings), settings.output
        overall, search = _audit(
            question, _search_of(settings), progress, show=output.show, top=output.top
        )
        return _result(settings, question, overall, search)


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
    overall = planned.planned_findings(question, in_full=not search)
    return overall, search_contexts(question, overall, search, progress, **how) if search else None


def _compared(population: Population, settings: Settings, progress: Progress) -> ResultData:
    """Both audits have the same records, and so the same bands and contexts."""
    schema, grouping = population.schema, Grouping.of(settings.roles)
    theirs, condition = recorded.recorded_decision(settings, schema)
    population = population.ignoring(schema.lineage(condition.columns))
    ours = decision_of(settings.roles, schema)
    assert ours
    ours = replace(ours, also_known=condition.known)
    question = Question.of(prepare(population, ours, grouping), settings)
    overall, search = _audit(question, _search_of(settings), progress)
    with schema.db.log.muted():
        theirs, binner = replace(theirs, also_known=ours.kept[0]), question.records.binner
        again = prepare(population, theirs, grouping, name="recorded", binned_as=binner)
        columns, same = list(search.contexts.columns) if search else None, None
        if search:
            same = replace(settings.search, depth=_depth_taken(settings.search, search.summary))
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
    return _result(settings, question, overall, search, about, changes=table)


def _depth_taken(search: Search, summary: SearchSummary) -> int | str:
    if search.depth != "auto":
        return search.depth
    return summary.depth if summary.depth < min(summary.columns, AUTO_DEPTH) else AUTO_DEPTH


def _result(
    settings: Settings,
    question: Question,
    overall: pl.DataFrame,
    search: SearchResult | None,
    about: About | None = None,
    **tables: pl.DataFrame,
) -> ResultData:
    parts = [pl.DataFrame(schema=AUDIT_DETAILS), overall, *([search.rows] if search else [])]
    frame = pl.concat(parts, how="diagonal_relaxed")
    columns = [
        *RawRates.columns,
        *(() if search else planned.COLUMNS),
        *(question.controlled.columns if question.controlled else ()),
        *(recorded.COLUMNS if settings.modelling.compare else ()),
    ]
    figures: dict[str, float] = {}
    derived: dict[str, Any] = {"thresholds": {c.measure: c.threshold for c in question.criteria}}
    if search:
        figures["headline_shortfall"] = shortfall_once(question.records, search.headlines)
        derived["comparisons"] = search.summary.tested
        # So that a case is verified at the depth that made it.
        derived["depth"] = _depth_taken(settings.search, search.summary)
        derived["depth_is_auto"] = settings.search.depth == "auto"
    recounted = frame.filter(pl.col("planned") | pl.col("headline"))
    return finish(
        settings,
        question.records,
        {"findings": frame.select(columns), "details": frame.select(list(AUDIT_DETAILS)), **tables},
        _about(about or About(), question, frame, search),
        recount=recounted["protected", "reference", "context"].rows(),
        figures=figures,
        derived=derived,
    )


def _about(
    about: About, question: Question, frame: pl.DataFrame, search: SearchResult | None
) -> About:
    records, overall = question.records, frame.filter("planned")
    searched = search.contexts.item_predicates[1:] if search else []
    items = [*searched, *(item for column in question.by for item in column.coding.items)]
    phrases = {item.sql: item.words for item in items}
    for side in ("reference", "protected"):
        phrases |= dict(frame[side, f"{side}_words"].unique().sort(side).rows())
    controls = [each.column.name for each in question.controls]
    # Two records are alike by the columns that were searched or controlled, or else by all.
    chosen = {*controls, *(x.column.name for x in (search.contexts.columns if search else ()))}
    free = [name for name in records.schema.columns if name not in records.in_roles]
    ranks = [*overall["rank"].unique(), *(search.ranks if search else ())]
    return replace(
        about,
        phrases=phrases,
        items=list(dict.fromkeys(item.sql for item in items)),
        planned=overall["context"].unique(maintain_order=True).to_list(),
        controls=controls,
        estimator=question.controlled.name if question.controlled else None,
        compared=[name for name in free if name in chosen or not chosen],
        strongest=frame.filter(strength=float("-inf"))["id"].to_list() if search else [],
        search=search.summary if search else None,
        worst=Verdict(min(ranks)).name.lower(),
    )


IMPLEMENTATION = Implementation(run, audit.view, comparison.recount, comparison.card)
