"""--compare: the recorded decisions beside a model's, on the same records and contexts."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Output
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict

_COPIED = ("a1", "a2", "p1", "p2", "slift", "impact", "verdict")
COLUMNS = (*(f"recorded_{name}" for name in _COPIED), "change")


def check_comparison(settings: Settings) -> None:
    if not settings.modelling.compare:
        return
    if settings.modelling.model is None:
        raise InputError("--compare sets recorded decisions beside a model's, so it needs --model.")
    if settings.roles.truth or "best" in settings.roles.reference:
        raise InputError("--compare cannot go with --truth or --reference best.")


def both_studies(schema: Schema, settings: Settings) -> tuple[Settings, Settings, Condition]:
    """The audit of the model and that of the recorded decisions, with every row kept in each."""
    roles, recorded = settings.roles, settings.modelling.compare or ""
    condition = read_condition(recorded, "--compare", schema)
    if settings.modelling.model_column in schema.lineage(condition.columns):
        raise InputError("--compare must name the recorded decision, and not the model's output.")
    ignored = (*settings.search.ignore, *sorted(schema.lineage(condition.columns)))
    first = replace(
        settings,
        search=replace(settings.search, ignore=ignored),
        output=replace(settings.output, show=None),
    )
    second = replace(
        first,
        roles=replace(
            roles,
            adverse=recorded if roles.adverse else None,
            favourable=None if roles.adverse else recorded,
        ),
        search=replace(first.search, min_adverse=0, min_base_rate=0),
        output=Output(),
    )
    return first, second, condition


def beside(model: pl.DataFrame, recorded: pl.DataFrame) -> pl.DataFrame:
    """A disparity that only one side flags is `unclear` while the other's value is past too."""
    names = (*_COPIED, "rank", "value_past", "headline")
    theirs = recorded.select("id", pl.col(names).name.prefix("recorded_"))
    ranks = pl.col("rank"), pl.col("recorded_rank")
    ours_flagged, theirs_flagged = (rank == Verdict.FLAGGED for rank in ranks)
    both_adverse = pl.max_horizontal(ranks) <= Verdict.LEAD
    change = (
        pl.when(~(ours_flagged | theirs_flagged))
        .then(None)
        .when(both_adverse)
        .then(pl.lit("inherited"))
        .when(theirs_flagged & ~pl.col("value_past"))
        .then(pl.lit("removed"))
        .when(ours_flagged & ~pl.col("recorded_value_past"))
        .then(pl.lit("added"))
        .otherwise(pl.lit("unclear"))
    )
    joined = model.join(theirs, on="id", how="left", maintain_order="left")
    return joined.with_columns(change=change)
