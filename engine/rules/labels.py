"""The recorded class, and how often a classifier gives it."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from faircube.engine.models.predictions import add_prediction
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.progress import Progress
from faircube.engine.records.records import Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.model_options import Modelling
from faircube.engine.settings.options import Output, Source
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting
from faircube.sql.columns import Column


def labelled(schema: Schema, settings: Settings, target: Column) -> Records:
    """The records whose class is known, whatever their group."""
    roles = replace(settings.roles, adverse=f"({target.sql} <> {target.sql})", favourable=None)
    return prepare(schema, replace(settings, roles=replace(roles, protected=()), output=Output()))


def predicted(
    ruleset: RuleSet, schema: Schema, settings: Settings, name: str, progress: Progress
) -> Column:
    """Add the classifier's output to the schema, as a column named something like `name`."""
    name = schema.unused_name(name)
    modelling = Modelling(model=ruleset, model_column=name, max_calls=2**62)
    add_prediction(schema, replace(settings, source=Source(), modelling=modelling), progress)
    return schema.columns[name]


def accuracy(
    records: Records, target: Column, prediction: Column, ruleset: RuleSet
) -> tuple[float, float]:
    """The share that is right, and the mean of that share over the classes."""
    agreements = (
        quoting.all_of(f"{c.sql} = {c.literal(str(label)) or 'NULL'}" for c in (target, prediction))
        for label in ruleset.classes
    )
    right = quoting.total(records.weight_sql, quoting.any_of(agreements))
    rows = records.db.frame(
        f"SELECT {right} AS hits, {quoting.total(records.weight_sql)} AS n FROM records "
        f"GROUP BY {target.sql} ORDER BY {target.sql}"
    ).filter(pl.col("n") > 0)
    hits, n = rows.to_numpy().T
    return float(hits.sum() / n.sum()), float((hits / n).mean())
