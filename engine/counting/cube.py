"""Runs the cube plan, level by level."""

from __future__ import annotations

from itertools import islice

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.counting.contexts import number_contexts
from faircube.engine.counting.found import Found, too_large
from faircube.engine.progress import Progress
from faircube.engine.stats.tables import Ints
from faircube.sql.blocks import Block, ColumnSet, Spans, candidates, cover, first_blocks
from faircube.sql.cube import block_sql
from faircube.sql.encoded import Layout


def count_by_cube(db: DuckDB, layout: Layout, most: int, progress: Progress) -> Found:
    search = _Search(db, layout, most)
    for block in first_blocks(layout):
        search.count(block)
    for depth in range(2, layout.depth + 1):
        below = {s: spans for s, spans in search.frequent.items() if len(s) == depth - 1}
        unseen = ((s, spans) for s, spans in candidates(below) if s not in search.counted)
        wanted = dict(islice(unseen, limits.COLUMN_SETS + 1))
        if len(search.counted) + len(wanted) > limits.COLUMN_SETS:
            raise too_large(limits.COLUMN_SETS, "combinations of columns")
        done = 0
        for block in cover(wanted, layout):
            progress(f"Counting contexts of {depth} items: {done / len(wanted):.0%}")
            search.count(block)
            done += len(block.sets)
    return search.found()


class _Search:
    """The contexts found so far, and the sets of columns that hold them."""

    def __init__(self, db: DuckDB, layout: Layout, most: int) -> None:
        self._db, self._layout, self._most = db, layout, most
        self._parts: list[Found] = []
        self._contexts = 0
        self.counted: set[ColumnSet] = set()
        self.frequent: dict[ColumnSet, Spans] = {}

    def count(self, block: Block) -> None:
        rows = self._db.frame(block_sql(block, self._layout), shown=True)
        self.counted.update(block.sets)
        columns = list(block.spans)
        first = np.array(self._layout.first_items, dtype=np.int32)[columns]
        codes = rows.select(
            pl.col(f"c{c}").cast(pl.Int32).fill_null(-1) for c in columns
        ).to_numpy()
        distinct, context = number_contexts(codes + 1)
        self._note_spans(columns, distinct)
        absent = np.iinfo(np.int32).max
        items = np.sort(np.where(distinct > 0, distinct - 1 + first, absent), axis=1)
        items = np.where(items == absent, 0, items)[:, : self._layout.depth]
        self._parts.append(
            Found(
                items=items,
                context=context + self._contexts,
                cell=rows["cell"].to_numpy(),
                n=rows["n"].to_numpy(),
                adverse=rows["a"].to_numpy(),
            )
        )
        self._contexts += len(items)
        if self._contexts > self._most:
            raise too_large(self._most, "contexts")

    def _note_spans(self, columns: list[int], positions: Ints) -> None:
        """`positions` has each context's item in each column, counted from 1; 0 for none."""
        masks = (positions > 0) @ (1 << np.arange(len(columns)))
        sets, which = np.unique(masks, return_inverse=True)
        spans = np.zeros((len(sets), len(columns)), dtype=positions.dtype)
        np.maximum.at(spans, which, positions)
        for row in spans.tolist():
            held = tuple(column for column, span in zip(columns, row, strict=True) if span)
            self.frequent[held] = tuple(filter(None, row))

    def found(self) -> Found:
        width = max(map(len, self.frequent), default=0)
        items = [part.items[:, :width] for part in self._parts]
        return Found(
            items=np.concatenate([np.pad(i, ((0, 0), (0, width - i.shape[1]))) for i in items]),
            context=np.concatenate([part.context for part in self._parts]),
            cell=np.concatenate([part.cell for part in self._parts]),
            n=np.concatenate([part.n for part in self._parts]),
            adverse=np.concatenate([part.adverse for part in self._parts]),
        )
