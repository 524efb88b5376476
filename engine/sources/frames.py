"""Frames in memory (Polars, pandas, Arrow and DuckDB relations), and Arrow files."""

import os
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.header import check_width
from faircube.engine.sources.table import Part


def read_frame(db: DuckDB, frame: Any, *, mixed: frozenset[str] = frozenset()) -> Part:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"A {type(frame).__name__} cannot be audited. Give a path, a Polars, pandas or Arrow "
            "frame, or a DuckDB relation."
        )
    header = getattr(frame, "column_names" if hasattr(frame, "num_rows") else "columns", ())
    check_width(len(header))
    scan = stored(db, frame)
    names = tuple(name for name, _ in db.types(scan))
    return Part(scan=scan, names=names, header=tuple(map(str, header)) or names, mixed=mixed)


def with_values(frame: Any, values: Any, name: str) -> tuple[object, str]:
    """A Polars or pandas frame with one more column, and the name that the column got."""
    if not (isinstance(frame, pl.DataFrame) or hasattr(frame, "iloc")) or len(values) != len(frame):
        raise InputError("Give a Polars or pandas frame, and one class for each of its rows.")
    while name in frame.columns:
        name += "_"
    plain = np.asarray(values).ravel().tolist()
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(pl.Series(name, plain)), name
    return frame.assign(**{name: plain}), name


def read_arrow(db: DuckDB, file: File, options: Source) -> Part:
    try:
        with file.path.open("rb") as stream:
            is_file_format = stream.read(6) == b"ARROW1"
        with file.path.open("rb") as stream:
            return read_frame(db, (pl.read_ipc if is_file_format else pl.read_ipc_stream)(stream))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{file.name} is cut short or corrupt ({error}). Get a new copy."
        ) from error


def stored(db: DuckDB, frame: object) -> str:
    """A stream can be read only once, and an audit reads its records several times."""
    table = f"frame_{os.urandom(4).hex()}"
    with db.register("lent_frame", frame):
        db.store(table, "SELECT * FROM lent_frame", shown=False)
    return f"SELECT * FROM {table}"
