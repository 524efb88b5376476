"""Rules interact, so a corrected classifier's output is audited beside the original's."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from faircube.engine.audit.planned import planned_findings
from faircube.engine.audit.question import Question
from faircube.engine.counting.columns import context_columns
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.rules.labels import accuracy, predicted
from faircube.engine.rules.sides import Sides
from faircube.engine.search.screened import screen_contexts
from faircube.engine.search.searched import judge_contexts
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict

_COLUMNS = {
    **dict.fromkeys(["stage", "id", "protected", "reference", "context"], pl.String),
    **dict.fromkeys(["protected_words", "context_words"], pl.String),
    **dict.fromkeys(["a1", "n1", "a2", "n2"], pl.Int64),
    **dict.fromkeys(["p1", "p2", "slift", "impact", "lower", "upper"], pl.Float64),
    **dict.fromkeys(["measure", "verdict"], pl.String),
}
_MOST_CONTEXTS = 1000


@dataclass(frozen=True)
class SecondAudit:
    """The audits of all three stages. `records` has the corrected output as its decision."""

    records: Records
    tables: dict[str, pl.DataFrame]
    figures: dict[str, Any]
    worst: str


def audited_again(
    before: RuleSet,
    after: RuleSet,
    sides: Sides,
    population: Population,
    grouping: Grouping,
    settings: Settings,
    progress: Progress,
) -> SecondAudit:
    schema, search, top = population.schema, settings.search, settings.output.top
    target = schema.column(sides.target.name, "The recorded class")
    stages = {
        "recorded": target,
        "before": predicted(before, schema, "prediction_before", settings, progress),
        "after": predicted(after, schema, "prediction", settings, progress),
    }
    population = population.ignoring(schema.lineage(stages.values()))
    overall, contexts, columns, records = [], [], None, None
    figures: dict[str, Any] = {}
    ranks = [Verdict.NONE]
    for stage, column in stages.items():
        # The script recounts the last stage alone.
        schema.db.log.statements.clear()
        records = prepare(
            population,
            replace(sides.decision(schema, column), also_known=f"{target.sql} IS NOT NULL"),
            grouping,
            name="records" if stage == "after" else stage,
            keep_unknown=True,
            binned_as=records.binner if records else None,
        )
        if columns is None:
            columns = [c for c in context_columns(records, search, progress) if c.values > 1]
        if stage != "recorded":
            scores = accuracy(records, target, column, before)
            figures |= dict(
                zip((f"accuracy_{stage}", f"balanced_accuracy_{stage}"), scores, strict=True)
            )
        figures |= {f"flagged_{stage}": 0, f"leads_{stage}": 0}
        if records.cells.adverse.sum() in (0, records.cells.n.sum()):
            records.notes.append(f"Every decision is the same ({stage}), so there is no gap.")
            continue
        question = Question.of(records, settings)
        planned = planned_findings(question, in_full=False)
        screened = screen_contexts(question, planned, search, progress, columns)
        found = judge_contexts(screened, progress, top=top)
        summary = found.summary
        figures |= {f"flagged_{stage}": summary.flagged, f"leads_{stage}": summary.leads}
        figures["comparisons"] = summary.tested
        past = found.rows.filter(pl.col("rank") <= Verdict.LEAD).head(_MOST_CONTEXTS)
        overall.append(planned.rows.with_columns(stage=pl.lit(stage)))
        if past.height:
            contexts.append(past.with_columns(stage=pl.lit(stage)))
        if stage == "after":
            ranks += [*map(Verdict, planned.rows["rank"].unique()), *found.ranks]
    assert records
    tables = {"audit": _stacked(overall), "contexts": _stacked(contexts)}
    figures["test_records"] = records.ledger.used
    return SecondAudit(records, tables, figures, min(ranks).name.lower())


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    blank = pl.DataFrame(schema=_COLUMNS)
    return pl.concat(
        [blank, *(frame.select(list(_COLUMNS)) for frame in frames)], how="vertical_relaxed"
    )
