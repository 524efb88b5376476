"""--compare: the recorded decisions beside a model's, on the same records and contexts."""

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.decision import Decision
from faircube.engine.records.schema import Schema
from faircube.engine.settings.model_specs import probability_column
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict

_COPIED = ("a1", "a2", "p1", "p2", "slift", "impact", "verdict")
COLUMNS = (*(f"recorded_{name}" for name in _COPIED), "change")


def recorded_decision(settings: Settings, schema: Schema) -> tuple[Decision, Condition]:
    """Read --compare, which names the same side of the decision as the model's condition does."""
    condition = read_condition(settings.modelling.compare or "", "--compare", schema)
    label = settings.modelling.model_column
    if {label, probability_column(label)} & schema.lineage(condition.columns):
        raise InputError("--compare must name the recorded decision, and not the model's output.")
    sides = condition.holds, condition.fails
    adverse, favourable = sides if settings.roles.adverse else sides[::-1]
    return Decision(adverse, favourable, (condition,), None), condition


def beside(model: pl.DataFrame, recorded: pl.DataFrame) -> pl.DataFrame:
    """Set both audits' rows side by side. One side's flag is `unclear` if the other is past too."""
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
