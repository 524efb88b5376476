"""How alike records are, by Gower's distance."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.records.schema import Schema
from faircube.engine.stats.tables import Floats
from faircube.sql.columns import Column

# Few enough for the processor's cache.
_CELLS = 60_000


def column_weights(
    entries: Sequence[str], columns: Sequence[Column], schema: Schema
) -> dict[str, float]:
    weights = {column.name: 1.0 for column in columns if column.kind != "nested"}
    for entry in entries:
        name, _, given = entry.rpartition("=")
        if not (Column("", "real").literal(given) and 0 <= float(given) < np.inf):
            raise InputError(f"--distance-weights {entry}: a weight is a number, 0 or more.")
        named = [column.name for column in schema.matching(name, "--distance-weights", entry)]
        if not weights.keys() & named:
            raise InputError(
                f"--distance-weights: {name} is not in the distance, which leaves out protected "
                "and ignored columns, and those that a model does not read."
            )
        weights |= dict.fromkeys(weights.keys() & named, float(given))
    return {name: weight for name, weight in weights.items() if weight}


class Gower:
    """The weighted mean, over columns, of a difference from 0 to 1.

    Numbers and dates differ by their gap over the column's range, and other values by 0 or 1. An
    unknown value is like another unknown one, and unlike any other.
    """

    def __init__(self, frame: pl.DataFrame, weights: Mapping[str, float]) -> None:
        self._rows, total = frame.height, sum(weights.values())
        self._columns = [
            (_scaled(frame[name].alias("")), weight / total) for name, weight in weights.items()
        ]

    def blocks(self, rows: slice, others: slice) -> Iterator[tuple[slice, Floats]]:
        """Some of the rows at a time, with their distances to each of the others."""
        width = len(range(self._rows)[others])
        step = max(_CELLS // width, 1)
        start, stop, _ = rows.indices(self._rows)
        for first in range(start, stop, step):
            block = slice(first, min(first + step, stop))
            distance = np.zeros((block.stop - first, width))
            gap = np.empty_like(distance)
            for x, weight in self._columns:
                np.abs(np.subtract(x[block, None], x[others], out=gap), out=gap)
                distance += np.multiply(np.minimum(gap, 1, out=gap), weight, out=gap)
            # Equal distances must tie, whatever the rounding of their sums.
            yield block, np.round(distance, 12)


def _scaled(values: pl.Series) -> Floats:
    """Values as numbers whose gap, capped at 1, is their difference."""
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        return values.rank("dense").cast(pl.Float64).fill_null(0).to_numpy()
    x = (values.to_physical() if values.dtype.is_temporal() else values).cast(pl.Float64).to_numpy()
    finite = x[np.isfinite(x)]
    low, spread = (finite.min(), np.ptp(finite) or 1) if finite.size else (0, 1)
    scaled: Floats = np.nan_to_num((x - low) / spread, nan=-3, posinf=2, neginf=-1)
    return scaled
