"""The recorded class, and how often a classifier gives it."""

import polars as pl

from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.predictions import add_answers
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.progress import Progress
from faircube.engine.records.decision import read_decision
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting
from faircube.sql.columns import Column


def labelled(population: Population, target: Column, name: str = "records") -> Records:
    """The records whose class is known, whatever their group."""
    never = read_decision(population.schema, f"({target.sql} <> {target.sql})")
    return prepare(population, never, name=name)


def predicted(
    ruleset: RuleSet, schema: Schema, name: str, settings: Settings, progress: Progress
) -> Column:
    """Add the classifier's output to the schema, as a column named something like `name`."""
    name = schema.unused_name(name)
    add_answers(schema, Applied.to(ruleset, schema).model, name, settings, progress)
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
        f"SELECT {right} AS hits, {quoting.total(records.weight_sql)} AS n FROM {records.relation} "
        f"GROUP BY {target.sql} ORDER BY {target.sql}"
    ).filter(pl.col("n") > 0)
    hits, n = rows.to_numpy().T
    return float(hits.sum() / n.sum()), float((hits / n).mean())
