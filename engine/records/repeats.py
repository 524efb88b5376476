"""The column of a repeated person: as it was named, or as the records suggest."""

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.records.schema import Schema
from faircube.engine.records.value_counts import batch_size
from faircube.engine.sources.lakes.narrowing import NOT_FETCHED
from faircube.sql.columns import Column
from faircube.sql.repeats import repeats_sql

_FIRST_ROWS = 50_000
_LEAST_VALUES = 20
# People are sometimes entered under two groups. Any other column mixes them far more.
_MIXED_BESIDE_CHANCE = 0.1
_LEAST_MIXED_BY_CHANCE = 5


def cluster_of(schema: Schema, name: str | None) -> Column | None:
    """The column of --cluster."""
    cluster = schema.column(name, "--cluster") if name else None
    if cluster and cluster.kind == "nested":
        raise InputError(f"--cluster: {cluster.name} holds nested values.")
    return cluster


def repeated_people(records: Records) -> Column | None:
    """A column of many values that repeat, with the group the same within each."""
    schema, taken = records.schema, records.in_roles
    columns = [
        column
        for name, column in schema.columns.items()
        if column.kind in ("text", "integer", "mixed")
        and not schema.doubt(column)
        and name not in taken
        and name not in schema.derived
    ]
    if NOT_FETCHED in map(schema.doubt, schema.columns.values()):
        records.notes.append(
            "Only the columns that the options use were fetched, so no other was checked for "
            "repeated people. If a person can have several records, add --cluster."
        )
    if not columns:
        return None
    group, step = records.attributes[0].coding.sql, batch_size(records.db, _FIRST_ROWS)
    parts = []
    for start in range(0, len(columns), step):
        keys = [column.as_text for column in columns[start : start + step]]
        rows = records.db.frame(
            repeats_sql(records.db.dialect, records.relation, keys, group, _FIRST_ROWS)
        )
        parts.append(rows.with_columns(pl.col("place").cast(pl.Int64) + start))
    shares = np.bincount(records.cells.parts[:, 0], records.cells.n) / records.ledger.used
    by_chance = pl.col("repeated") * (1 - float(shares @ shares))
    found = pl.concat(parts).filter(
        pl.col("n_values") >= _LEAST_VALUES,
        by_chance >= _LEAST_MIXED_BY_CHANCE,
        pl.col("mixed") <= _MIXED_BESIDE_CHANCE * by_chance,
    )
    # Of several, the one that is least often mixed, and then the one that repeats most.
    best = found.sort(pl.col("mixed") / by_chance, pl.col("n_values") - pl.col("n_rows"), "place")
    return columns[best["place"][0]] if best.height else None
