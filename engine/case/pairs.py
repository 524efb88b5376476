"""The most alike pairs among a finding's records that were decided apart."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.case.comparators import FindingRecords
from faircube.engine.errors import InputError
from faircube.engine.models.gower import Gower, column_weights
from faircube.engine.records.schema import Schema
from faircube.engine.result.case import Case
from faircube.sql import quoting
from faircube.sql.probe import shuffled

_PAIRS = 25
DIRECTIONS = {
    "against the group": (("group", True), ("reference", False)),
    "for the group": (("group", False), ("reference", True)),
}


def comparators(
    case: Case,
    behind: FindingRecords,
    schema: Schema,
    distances: Sequence[str],
    most: int | None,
    notes: list[str],
) -> pl.DataFrame:
    """Both directions, since pairs can be found in either even where there is no gap."""
    compared = [schema.columns[name] for name in case.manifest.about.compared]
    weights = column_weights(distances, compared, schema)
    if not weights:
        raise InputError("--comparators: no column is left by which records could be alike.")
    sides = {
        key: _side(behind, schema, *key, notes) for pair in DIRECTIONS.values() for key in pair
    }
    # One scale for both directions, so that their distances can be compared.
    everyone = pl.concat(sides.values())
    mixed = (everyone[column.name] for column in compared if column.kind == "mixed")
    scaled = everyone.with_columns(each.cast(pl.Float64, strict=False) for each in mixed)
    gower = Gower(scaled, weights)
    ends = np.cumsum([side.height for side in sides.values()]).tolist()
    places = {
        key: slice(end - sides[key].height, end) for key, end in zip(sides, ends, strict=True)
    }
    parts = []
    for direction, (group, reference) in DIRECTIONS.items():
        pairs = _closest(gower, places[group], places[reference], most or _PAIRS)
        numbered = pairs.with_row_index("pair", 1)
        labels = numbered.unpivot(["one", "other"], index=["pair", "distance"])
        labels = labels.sort("pair", maintain_order=True)
        head = labels.select(direction=pl.lit(direction), pair="pair", distance="distance")
        head.columns = list(map(schema.unused_name, head.columns))
        parts.append(head.head(labels.height).hstack(everyone[labels["value"]]))
    return pl.concat(parts)


def _side(
    behind: FindingRecords, schema: Schema, side: str, adverse: bool, notes: list[str]
) -> pl.DataFrame:
    most = limits.PAIRED_RECORDS
    order = shuffled([column.sql for column in schema.columns.values()], 0)
    rows = schema.db.frame(
        f"SELECT * FROM ({behind.select}) AS behind WHERE {quoting.name(behind.side)} = '{side}' "
        f"AND {quoting.name(behind.adverse)} = {adverse} ORDER BY {order} LIMIT {most + 1}"
    )
    if rows.height > most:
        notes.append(f"Pairs come from a sample of {most:,} rows of each side and decision.")
    return rows.head(most)


def _closest(gower: Gower, ones: slice, others: slice, most: int) -> pl.DataFrame:
    """Each record's nearest on the other side, closest first, with no record used twice."""
    schema = {"one": pl.Int64, "other": pl.Int64, "distance": pl.Float64}
    parts = [pl.DataFrame(schema=schema)]
    for rows, distance in gower.blocks(ones, others) if others.stop > others.start else ():
        nearest = others.start + distance.argmin(axis=1)
        found = np.arange(rows.start, rows.stop), nearest, distance.min(axis=1)
        parts.append(pl.DataFrame(dict(zip(schema, found, strict=True)), schema))
    pairs = pl.concat(parts).sort("distance", "one")
    return pairs.unique("other", keep="first", maintain_order=True).head(most)
