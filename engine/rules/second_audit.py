"""Rules interact, so a corrected classifier's output is audited beside the original's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.counting.columns import context_columns
from faircube.engine.counting.search import least_records
from faircube.engine.discovery import findings
from faircube.engine.discovery.audit import audit
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.progress import Progress
from faircube.engine.records.records import Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.rules.labels import accuracy, predicted
from faircube.engine.rules.sides import Sides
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
    """`records` has the corrected output as its decision."""

    records: Records
    tables: dict[str, pl.DataFrame]
    figures: dict[str, Any]
    worst: str


def audited_again(
    before: RuleSet,
    after: RuleSet,
    sides: Sides,
    schema: Schema,
    settings: Settings,
    progress: Progress,
) -> SecondAudit:
    schema.activate()
    target = schema.column(sides.target.name, "The recorded class")
    stages = {
        "recorded": target,
        "before": predicted(before, schema, settings, "prediction_before", progress),
        "after": predicted(after, schema, settings, "prediction", progress),
    }
    names = tuple(sorted(schema.lineage(stages.values())))
    settings = replace(
        settings, search=replace(settings.search, ignore=(*settings.search.ignore, *names))
    )
    overall, contexts, columns, records = [], [], None, None
    figures: dict[str, Any] = {}
    ranks = [Verdict.NONE]
    for stage, column in stages.items():
        staged = sides.deciding(settings, column)
        schema.db.script.clear()
        records = prepare(
            schema,
            staged,
            keep_unknown=True,
            decided=f"{target.sql} IS NOT NULL",
            binned_as=records.binner if records else None,
        )
        if columns is None:
            least = least_records(settings.search, records)
            columns = [
                c
                for c in context_columns(records, settings.search, least, progress)
                if c.values > 1
            ]
        if stage != "recorded":
            scores = accuracy(records, target, column, before)
            figures |= dict(
                zip((f"accuracy_{stage}", f"balanced_accuracy_{stage}"), scores, strict=True)
            )
        figures |= {f"flagged_{stage}": 0, f"leads_{stage}": 0}
        if records.cells.adverse.sum() in (0, records.cells.n.sum()):
            records.notes.append(f"Every decision is the same ({stage}), so there is no gap.")
            continue
        done = audit(records, staged, progress, searching=True, columns=columns)
        assert done.search
        summary = done.search.summary
        figures |= {f"flagged_{stage}": summary.flagged, f"leads_{stage}": summary.leads}
        figures["comparisons"] = summary.extent.tested
        past = done.search.rows.filter(pl.col("rank") <= Verdict.LEAD).head(_MOST_CONTEXTS)
        overall.append(done.overall.with_columns(stage=pl.lit(stage)))
        if past.height:
            contexts.append(
                findings.add_labels(past, done.search.contexts).with_columns(stage=pl.lit(stage))
            )
        if stage == "after":
            ranks += [Verdict(np.min(done.overall["rank"].to_numpy())), *summary.verdicts]
    assert records
    tables = {"audit": _stacked(overall), "contexts": _stacked(contexts)}
    figures["test_records"] = records.ledger.used
    return SecondAudit(records, tables, figures, min(ranks).name.lower())


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    blank = pl.DataFrame(schema=_COLUMNS)
    return pl.concat(
        [blank, *(frame.select(list(_COLUMNS)) for frame in frames)], how="vertical_relaxed"
    )
