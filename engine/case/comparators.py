"""The records behind a finding, and the most alike pairs among them that were decided apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from faircube.engine import limits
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


class FindingRecords:
    """The records that one finding counted, each with its side and its decision."""

    def __init__(self, case: Case, row: Mapping[str, Any], schema: Schema) -> None:
        self._case, self._schema = case, schema
        self.side, self.adverse = map(schema.unused_name, ("side", "adverse"))
        group = row.get("protected") or row["proxy"]
        others, recount = f"({group}) IS NOT TRUE" if "proxy" in row else "FALSE", case.recount
        columns = schema.columns.values()
        selected = [
            f"CASE WHEN {group} THEN 'group' ELSE 'reference' END AS {quoting.name(self.side)}",
            f"({recount.adverse}) IS TRUE AS {quoting.name(self.adverse)}",
            *(f"{c.as_text if c.kind == 'nested' else c.sql} AS {c.sql}" for c in columns),
        ]
        self._select = (
            f"SELECT {', '.join(selected)} FROM records WHERE {row['context']} "
            f"AND ({group} OR {row.get('reference', others)}) AND {recount.weight or 1} > 0"
        )
        schema.db.check(self._select)

    def records(self) -> pl.DataFrame:
        return self._schema.db.frame(self._select).sort(pl.all())

    def comparators(
        self, distances: Sequence[str], most: int | None, notes: list[str]
    ) -> pl.DataFrame:
        """Both directions, since pairs can be found in either even where there is no gap."""
        compared = [self._schema.columns[name] for name in self._case.manifest.about.compared]
        weights = column_weights(distances, compared, self._schema)
        if not weights:
            raise InputError("--comparators: no column is left by which records could be alike.")
        sides = {key: self._side(*key, notes) for pair in DIRECTIONS.values() for key in pair}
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
            head.columns = list(map(self._schema.unused_name, head.columns))
            parts.append(head.head(labels.height).hstack(everyone[labels["value"]]))
        return pl.concat(parts)

    def _side(self, side: str, adverse: bool, notes: list[str]) -> pl.DataFrame:
        most = limits.PAIRED_RECORDS
        order = shuffled([column.sql for column in self._schema.columns.values()], 0)
        rows = self._schema.db.frame(
            f"SELECT * FROM ({self._select}) AS behind WHERE {quoting.name(self.side)} = '{side}' "
            f"AND {quoting.name(self.adverse)} = {adverse} ORDER BY {order} LIMIT {most + 1}"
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
