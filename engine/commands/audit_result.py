"""The result of `measure` or `discover`: its tables, and what its view needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from faircube.engine import limits
from faircube.engine.audit import columns, recorded
from faircube.engine.audit.question import Question
from faircube.engine.challenging.challenges import Challenger
from faircube.engine.challenging.firmness import pockets_seen, targets_of, with_firmness
from faircube.engine.commands.baseline import about_planned
from faircube.engine.commands.let_off import as_errors
from faircube.engine.commands.results import finish
from faircube.engine.commands.unjudged import left_open, unjudged_rows
from faircube.engine.records.records import Records
from faircube.engine.records.repeats import name_of
from faircube.engine.regression.added import Added
from faircube.engine.result.data import ResultData, parts_in
from faircube.engine.result.manifest import About
from faircube.engine.search.searched import SearchResult, shortfall_once
from faircube.engine.settings.chosen import Chosen
from faircube.engine.settings.options import AUTO_DEPTH, Search
from faircube.engine.settings.settings import Settings
from faircube.sql.amounts import LARGEST


def depth_taken(search: Search, columns: int, depth: int) -> int | str:
    if search.depth != "auto":
        return search.depth
    return depth if depth < min(columns, AUTO_DEPTH) else AUTO_DEPTH


@dataclass(frozen=True, kw_only=True)
class Audited:
    """One audit, with all that `finish` takes."""

    records: Records
    tables: dict[str, pl.DataFrame]
    about: About
    recount: list[tuple[str, str, str]]
    figures: dict[str, float]
    derived: dict[str, Any]
    chosen: Chosen
    unsaid: set[str]

    def result(self, settings: Settings) -> ResultData:
        return finish(
            settings,
            self.records,
            self.tables,
            self.about,
            recount=self.recount,
            figures=self.figures,
            derived=self.derived,
            chosen=self.chosen,
            unsaid=self.unsaid,
        )


def audited(
    settings: Settings,
    question: Question,
    overall: pl.DataFrame,
    search: SearchResult | None,
    about: About | None = None,
    added: Sequence[Added] = (),
    **tables: pl.DataFrame,
) -> Audited:
    more = recorded.COLUMNS if settings.modelling.compare else ()
    public = columns.public_columns(question, is_search=search is not None, more=more)
    frame = pl.concat([overall, *([search.rows] if search else [])], how="diagonal_relaxed")
    frame = with_firmness(frame, question, search.summary.tested if search else 0)
    findings = columns.selected(frame, public)
    tables |= parts_in(frame)
    if search:
        # Headlines come first, and to filter every context would copy them all.
        told = frame.head(overall.height + limits.CHALLENGED_HEADLINES)
        targets = targets_of(told.filter("headline"), question.judging.level)
        tables["challenges"] = Challenger(question, settings, added).table(targets, is_asked=False)
        if search.summary.tested and not search.summary.headlines:
            tables["seen"] = pockets_seen(told, question, search.usual_share)
    elif settings.roles.challenge:
        targets = targets_of(frame.filter(context="TRUE"), question.judging.level)
        tables["challenges"] = Challenger(question, settings).table(targets, is_asked=True)
    if "tenth1" in frame:
        tables["distributions"] = columns.distributions(frame)
    figures: dict[str, float] = {}
    derived: dict[str, Any] = {"thresholds": {c.measure: c.threshold for c in question.criteria}}
    if search:
        tables["surroundings"] = search.surroundings.filter(
            pl.col("id").is_in(frame["id"].implode())
        )
        if not question.records.amount:
            figures["headline_shortfall"] = shortfall_once(question.records, search.headlines)
        derived["search"] = "refined" if question.refined_depth else "complete"
        derived["comparisons"] = search.summary.tested
        # So that a case is verified at the depth that made it.
        derived["depth"] = depth_taken(
            settings.search, search.summary.columns, search.summary.depth
        )
        derived["depth_is_auto"] = settings.search.depth == "auto"
    details = [
        *columns.DETAILS,
        *((*LARGEST, *columns.RECEIVED) if question.records.amount else ()),
    ]
    details = [name for name in details if name not in public]
    recounted = frame.filter(pl.col("planned") | pl.col("headline"))
    tables = {"findings": findings, "details": columns.selected(frame, details), **tables}
    return Audited(
        records=question.records,
        tables={name: as_errors(table, question.records) for name, table in tables.items()},
        about=about_planned(_about(about or About(), question, frame, search), question, overall),
        recount=recounted["protected", "reference", "context"].rows(),
        figures=figures,
        derived=derived,
        chosen=_chosen(question),
        unsaid={*_numbers(question), *_unsearched(question, search)}
        - {x.column.name for x in question.by},
    )


def _chosen(question: Question) -> Chosen:
    return Chosen(cluster=name_of(question.cluster))


def _unsearched(question: Question, search: SearchResult | None) -> set[str]:
    """Name the columns that were at most looked at, for leakage or as one more control."""
    searched = (each.column.name for each in (search.contexts.columns if search else ()))
    used = {*searched, *question.records.in_roles, *question.controls.names}
    return set(question.records.schema.columns) - used


def _numbers(question: Question) -> list[str]:
    return [each.column.name for each in question.controls.terms if each.line]


def _about(
    about: About, question: Question, frame: pl.DataFrame, search: SearchResult | None
) -> About:
    records, overall = question.records, frame.filter("planned")
    searched = search.contexts.item_predicates[1:] if search else []
    items = [*searched, *(item for column in question.by for item in column.coding.items)]
    phrases = {item.sql: item.words for item in items}
    for side in ("reference", "protected"):
        phrases |= dict(frame[side, f"{side}_words"].unique().sort(side).rows())
    controls = [name for name in records.schema.columns if name in question.controls.names]
    # Two records are alike by the columns that were searched or controlled, or else by all.
    chosen = {*controls, *(x.column.name for x in (search.contexts.columns if search else ()))}
    free = [name for name in records.schema.columns if name not in records.in_roles]
    free = [name for name in free if not (question.cluster and name == question.cluster.name)]
    exposure = records.amount.exposure if records.amount else None
    ranks = [*overall["rank"].unique(), *(search.ranks if search else ())]
    return replace(
        about,
        phrases=phrases,
        items=list(dict.fromkeys(item.sql for item in items)),
        refined=[x.sql for c in (search.contexts.columns if search else ()) for x, _ in c.refined],
        planned=overall["context"].unique(maintain_order=True).to_list(),
        controls=controls,
        estimator=question.controls.method,
        why=question.controls.why,
        numbers=_numbers(question),
        outcome=records.amount.column.name if records.amount else None,
        exposure=exposure.column.name if exposure else None,
        rate_unit=exposure.unit if exposure else None,
        has_zeros=bool(records.amount and records.amount.has_zeros),
        compared=[name for name in free if name in chosen or not chosen],
        strongest=frame.filter(strength=float("-inf"))["id"].to_list() if search else [],
        search=search.summary if search else None,
        worst=columns.worst_of(ranks),
        significant=int(overall["significant"].sum()),
        unjudged=unjudged_rows(overall, question.judging.min_group),
        caveats=left_open(overall, search.summary if search else None),
    )
