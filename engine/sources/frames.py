"""Frames in memory: Polars, pandas, Arrow and DuckDB relations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.sources.names import repeated_names
from faircube.engine.sources.table import Table
from faircube.engine.sources.typed import typed_table


def read_frame(db: DuckDB, frame: Any, missing: Sequence[str]) -> Table:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"A {type(frame).__name__} cannot be audited. Give a path, a Polars, pandas or Arrow "
            "frame, or a DuckDB relation."
        )
    # A stream can be read only once, and an audit reads its records several times.
    with db.lent("lent_frame", frame):
        db.run("CREATE TEMP TABLE frame AS SELECT * FROM lent_frame")
    names = getattr(frame, "column_names" if hasattr(frame, "num_rows") else "columns", ())
    table = typed_table(db, "SELECT * FROM frame", missing, portable=False)
    return replace(table, repeated=repeated_names(names))
