"""Frames in memory (Polars, pandas, Arrow and DuckDB relations), and Arrow files."""

import os
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.cells.header import check_width
from faircube.engine.sources.frame_types import plain_pandas, plain_polars
from faircube.engine.sources.table import Part

_UNREADABLE = (
    QueryError,
    TypeError,
    ValueError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def read_frame(db: DuckDB, frame: Any, *, mixed: frozenset[str] = frozenset()) -> Part:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"A {type(frame).__name__} cannot be audited. Give a path, a Polars, pandas or Arrow "
            "frame, or a DuckDB relation."
        )
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        frame = plain_pandas(frame)
    elif isinstance(frame, pl.DataFrame):
        frame = plain_polars(frame)
    elif not hasattr(frame, "columns"):
        # The database asks for a stream twice, and some can be given only once.
        frame = _from_arrow(frame)
    header = getattr(frame, "column_names" if hasattr(frame, "num_rows") else "columns", ())
    check_width(len(header))
    doubts: dict[str, str] = {}
    try:
        scan = stored(db, frame)
    except _UNREADABLE:
        frame, doubts = _without_unreadable(db, frame)
        scan = stored(db, frame)
    names = tuple(name for name, _ in db.types(scan))
    header = tuple(map(str, header)) or names
    return Part(scan=scan, names=names, header=header, mixed=mixed, doubts=doubts)


def _from_arrow(stream: Any) -> pl.DataFrame:
    try:
        return plain_polars(pl.DataFrame(stream))
    except _UNREADABLE as error:
        raise InputError(
            f"Cannot read the Arrow stream: {error}. If it was read before, open it again."
        ) from error


def _without_unreadable(db: DuckDB, frame: Any) -> tuple[Any, dict[str, str]]:
    """A column that the database cannot hold is left empty, and is refused only if it is used."""
    is_pandas, doubts = hasattr(frame, "iloc"), {}
    if not is_pandas:
        frame = _from_arrow(frame) if not isinstance(frame, pl.DataFrame) else frame.clone()
    for place, (name, kind) in enumerate(list(zip(frame.columns, frame.dtypes, strict=True))):
        alone = frame.iloc[:, [place]] if is_pandas else frame.to_series(place).to_frame()
        try:
            db.run(stored(db, alone).replace("SELECT * FROM", "DROP TABLE"))
        except _UNREADABLE:
            doubts[str(name).lower()] = (
                f"{name} has the type {kind}, which cannot be read. Make it text or numbers, or "
                "leave it out with --ignore."
            )
            if is_pandas:
                frame.isetitem(place, np.full(len(frame), np.nan))
            else:
                frame.replace_column(place, pl.Series(name, [None] * len(frame), pl.String))
    return frame, doubts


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
