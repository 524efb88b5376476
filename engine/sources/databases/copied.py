"""Records that are copied from a database whose SQL faircube does not write."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.backends.runner import Runner
from faircube.engine.errors import listed
from faircube.engine.settings.options import Source
from faircube.engine.sources.cells.header import column_names
from faircube.engine.sources.frames import read_frame
from faircube.engine.sources.readers import as_table
from faircube.engine.sources.table import Table


def read_copied(db: DuckDB, runner: Runner, select: str, options: Source) -> Table:
    """Each driver has type codes of its own, so a column's type is that of all its values."""
    described, rows = runner.waited(lambda: runner.whole(select))
    header = tuple(str(each[0]) for each in described)
    cells = zip(*rows, strict=True) if rows else [()] * len(header)
    columns, doubts = {}, {}
    for name, values in zip(column_names(header), cells, strict=True):
        kinds = set(map(type, values)) - {type(None)}
        try:
            columns[name] = _column(values, kinds)
        except (TypeError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
            # As bytes it is nested, which no search takes up.
            columns[name] = pl.Series([x is not None for x in values]).replace_strict(
                {True: b"\xff"}, default=None, return_dtype=pl.Binary
            )
            doubts[name.lower()] = (
                f"{name} cannot be read, since its values are of type "
                f"{listed(sorted(kind.__name__ for kind in kinds))}. Cast it in --query."
            )
    part = read_frame(db, pl.DataFrame(columns))
    part = replace(part, header=header, doubts={**part.doubts, **doubts})
    return as_table(db, part, replace(options, query=None))


def _column(values: Sequence[Any], kinds: set[type]) -> pl.Series:
    if kinds in ({UUID}, {time}, {timedelta}):
        return pl.Series([None if x is None else str(x) for x in values])
    if kinds == {datetime}:
        return pl.Series([x.astimezone(UTC) if x and x.tzinfo else x for x in values])
    if len(kinds) <= 1 and kinds <= {str, bool, int, float, date, bytes}:
        return pl.Series(values)
    if kinds == {Decimal} and all(x is None or x.is_finite() for x in values):
        # Where no decimal of 38 digits holds them all, they are doubles.
        with suppress(TypeError, RuntimeError, pl.exceptions.PolarsError):
            places = max(0, *(-x.as_tuple().exponent for x in values if x is not None))
            return pl.Series(values, dtype=pl.Decimal(38, places))
    if kinds <= {int, float, Decimal}:
        return pl.Series([None if x is None else float(x) for x in values])
    raise TypeError
