"""A probe's questions, a few bases at a time, with each distinct one put once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from faircube.engine.probing.sample import Draw

# The most in a chunk. Each step taken beside a model waits for Python's lock, so few are best.
_CALLS = 200_000
_VALUES = 3_000_000
_BASES = 20_000


@dataclass(frozen=True)
class Chunk:
    """Some of a probe's questions.

    `rows` are of the table `questions`, each with its `place` among the calls. The calls, whose
    base and probed values are in `keys`, are first each of the drawn `bases` under every profile,
    and then the rows that those miss.
    """

    rows: pl.DataFrame
    keys: pl.DataFrame
    bases: int

    def matrix(self, answers: pl.Series, draw: Draw) -> NDArray[np.generic]:
        """A row for each drawn base and a column for each profile."""
        size = draw.grid.height
        return answers[: self.bases * size].to_numpy().reshape(-1, size)[:, draw.slots]


def chunks(draw: Draw) -> Iterator[tuple[Chunk, pl.DataFrame]]:
    """Each chunk, and its calls."""
    calls_each = min(_CALLS, _VALUES // max(len(draw.free), 1))
    most = max(min(calls_each // len(draw.slots), _BASES), 1)
    # The first is small, since the model has nothing to do until it is ready.
    ends = [0, *range(max(most // 4, 1), draw.bases + most, most)]
    for done, last in pairwise(ends):
        rows = draw.db.frame(f"FROM questions WHERE base BETWEEN {done + 1} AND {last}")
        chunk, calls = _chunk(rows.sort("base", "variant", "row"), draw)
        yield chunk, draw.inputs(calls)


def _chunk(rows: pl.DataFrame, draw: Draw) -> tuple[Chunk, pl.DataFrame]:
    probed, size = draw.keys, draw.grid.height
    keys = ["base", *probed]
    bases = rows.filter(variant=-1).unique("base", keep="first", maintain_order=True)
    grid = bases.drop("row", "times", "variant", *probed).join(
        draw.grid, how="cross", maintain_order="left_right"
    )

    def beside(rows: pl.DataFrame, other: pl.DataFrame, on: list[str]) -> pl.DataFrame:
        if not on:
            return rows.join(other, how="cross", maintain_order="left")
        return rows.join(other, on=on, how="left", nulls_equal=True, maintain_order="left")

    rows = beside(rows, bases.select("base").with_row_index("nth"), ["base"])
    rows = beside(rows, draw.grid, probed)
    others = rows.filter(pl.col("nth").is_null() | pl.col("slot").is_null())
    others = others.unique(keys, keep="first", maintain_order=True)
    rows = beside(rows, others.select(keys).with_row_index("other", grid.height), keys)
    rows = rows.with_columns(place=pl.coalesce("other", pl.col("nth") * size + pl.col("slot")))
    calls = pl.concat([part.select(grid.drop("slot").columns) for part in (grid, others)])
    return Chunk(rows.drop("nth", "slot", "other"), calls.select(keys), bases.height), calls
