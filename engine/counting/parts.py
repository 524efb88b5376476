"""Counts the encoded records of a few pockets, by the finest parts of every column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from faircube.engine.backends.database import Database
from faircube.engine.counting.contexts import Contexts, counted
from faircube.engine.records.fine_bands import FineColumn
from faircube.engine.records.value_counts import batch_size, is_short
from faircube.engine.stats.tables import Floats, Ints
from faircube.sql import quoting
from faircube.sql.encoded import Layout, counts_within_sql, holding_sql, integer_type, within_sql
from faircube.sql.value_counts import stacked_sql

# A column's place and some of its parts, ascending; and such items, in the order of their columns.
Item = tuple[int, tuple[int, ...]]
Pocket = tuple[Item, ...]


@dataclass(frozen=True)
class PartCounts:
    """One pocket's records. Those of part[i] and cell[i] have the sums kinds[:, i]."""

    part: Ints
    cell: Ints
    kinds: Floats

    def __add__(self, other: "PartCounts") -> "PartCounts":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return PartCounts(*map(np.hstack, pairs))


def fine_codes(fine: Sequence[FineColumn]) -> dict[str, str]:
    """What `encoded` must carry, for the columns whose parts are not their items."""
    return {
        f"f{at}": f"CAST({each.sql} AS {integer_type(each.size)})"
        for at, each in enumerate(fine)
        if each.bands
    }


@dataclass(frozen=True)
class Parts:
    """The parts of a search's columns, numbered column after column.

    Each column has one number to spare, for the records that are in none of its parts.
    """

    db: Database
    layout: Layout
    fine: Sequence[FineColumn]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *(each.size + 1 for each in self.fine)])

    def test(self, pocket: Pocket) -> str:
        return quoting.all_of(holding_sql(self.code(column), parts) for column, parts in pocket)

    def of_contexts(self, contexts: Contexts, rows: Ints) -> list[Pocket]:
        """The same records or a few more: a band becomes the fine bands that it touches."""
        items = np.setdiff1d(contexts.items[rows], 0).tolist()
        columns, codes = contexts.column_of_item.tolist(), contexts.code_of_item.tolist()
        parts: dict[int, tuple[int, ...]] = {item: (codes[item],) for item in items}
        if banded := [item for item in items if self.fine[columns[item]].bands]:
            ends = (
                f"{end}(CASE WHEN {contexts.item_tests[item]} THEN f{columns[item]} END)"
                for item in banded
                for end in ("MIN", "MAX")
            )
            [found] = self.db.rows(f"SELECT {', '.join(ends)} FROM {self.layout.table}")
            for item, first, last in zip(banded, found[::2], found[1::2], strict=True):
                parts[item] = tuple(range(first, last + 1))
        held = contexts.items[rows].tolist()
        return [tuple((columns[item], parts[item]) for item in each if item) for each in held]

    def count(self, pockets: Sequence[Pocket]) -> dict[Pocket, PartCounts]:
        """Count them in every column. One pass serves them all."""
        if not pockets:
            return {}
        db, layout, tests = self.db, self.layout, dict(enumerate(map(self.test, pockets)))
        codes, step, batches = self.codes, batch_size(db, layout.rows), []
        for start in range(0, len(codes), step):
            keys = codes[start : start + step]
            query = stacked_sql(
                layout.dialect,
                within_sql(layout, tests, [*keys, *layout.sums]),
                keys,
                layout.weight,
                ["context", "outcome"],
                is_short=is_short(db, layout.rows),
                sums=layout.sums,
            )
            batches.append(db.frame(query).with_columns(pl.col("place").cast(pl.Int64) + start))
        rows = pl.concat(batches, how="vertical_relaxed").rename({"t1": "outcome"})
        return self._apart(pockets, rows)

    def count_in(self, wanted: Sequence[tuple[Pocket, int]]) -> dict[Pocket, PartCounts]:
        """Count each in the column that stands beside it."""
        if not wanted:
            return {}
        pockets, columns = zip(*wanted, strict=True)
        tests, codes = dict(enumerate(map(self.test, pockets))), map(self.code, columns)
        rows = self.db.frame(counts_within_sql(self.layout, tests, dict(enumerate(codes))))
        distinct = list(dict.fromkeys(pockets))
        owners, places = pl.Series(map(distinct.index, pockets)), pl.Series(columns)
        own = {"t0": owners.gather(rows["context"]), "place": places.gather(rows["context"])}
        return self._apart(distinct, rows.with_columns(**own, v="stratum"))

    def _apart(self, wanted: Sequence[Pocket], rows: pl.DataFrame) -> dict[Pocket, PartCounts]:
        rows = rows.sort("t0")
        part = (self.starts[rows["place"].to_numpy()] + rows["v"].to_numpy()).astype(np.int32)
        cell, kinds = counted(rows, self.layout)
        ends = np.searchsorted(rows["t0"].to_numpy(), np.arange(len(wanted) + 1))
        spans = map(slice, ends[:-1], ends[1:])
        return {
            pocket: PartCounts(part[span], cell[span], kinds[:, span])
            for pocket, span in zip(wanted, spans, strict=True)
        }

    @property
    def codes(self) -> list[str]:
        return list(map(self.code, range(len(self.fine))))

    def code(self, column: int) -> str:
        return f"f{column}" if self.fine[column].bands else f"c{column}"
