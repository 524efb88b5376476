"""A table or a query in a SQLite file, opened read-only."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.cells.header import column_names
from faircube.engine.sources.databases.database import choose_table
from faircube.engine.sources.frames import read_frame
from faircube.engine.sources.table import Part
from faircube.sql import quoting

_BATCH = 100_000
_NOT_DATES = (
    "{} is declared as a date, but not every value is one such as 2020-01-31, so it is read as it "
    "is stored. Convert it with --define."
)


def read_sqlite(db: DuckDB, file: File, options: Source) -> Part:
    try:
        with closing(sqlite3.connect(f"{file.path.as_uri()}?mode=ro", uri=True)) as connection:
            # Both passes must see the same rows.
            connection.execute("BEGIN")
            query = (options.query or _whole_table(connection, file, options.table)).rstrip("; \n")
            header = [
                each[0]
                for each in connection.execute(f"SELECT * FROM ({query}\n) LIMIT 0").description
            ]
            frame, mixed = _fetched(connection, query, column_names(header))
            declared = _declared(connection, query)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {file.name}: {error}.") from error
    remarks = {}
    for place, kind in enumerate(declared):
        column = frame.to_series(place)
        column = column.replace("", None) if column.dtype == pl.String else column
        if re.match("DATE|TIMESTAMP", kind, re.IGNORECASE) and column.count():
            frame.replace_column(place, dates := _dates(column.alias("")).alias(column.name))
            if not dates.dtype.is_temporal():
                remarks[column.name] = [_NOT_DATES]
    return replace(read_frame(db, frame, mixed=mixed), header=tuple(header), remarks=remarks)


def _declared(connection: sqlite3.Connection, query: str) -> list[str]:
    """The type that each column was declared with. A temporary view leaves the file untouched."""
    connection.execute(f"CREATE TEMP VIEW faircube_types AS SELECT * FROM ({query}\n)")
    return [row[2] for row in connection.execute("PRAGMA temp.table_info(faircube_types)")]


def _dates(column: pl.Series) -> pl.Series:
    """SQLite keeps dates as ISO text. A column that holds anything else is left as it is."""
    if column.dtype != pl.String:
        return column
    try:
        read = {text: datetime.fromisoformat(text) for text in column.drop_nulls().unique()}
        read = {
            t: at.astimezone(UTC).replace(tzinfo=None) if at.tzinfo else at
            for t, at in read.items()
        }
    except (ValueError, OverflowError):
        return column
    times = column.replace_strict(read, default=None, return_dtype=pl.Datetime("us"))
    return times.dt.date() if all(len(text) <= len("2020-01-31") for text in read) else times


def _whole_table(connection: sqlite3.Connection, file: File, wanted: str | None) -> str:
    tables = connection.execute(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
        r"AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
    )
    return f"SELECT * FROM {quoting.name(choose_table([n for (n,) in tables], wanted, file.name))}"


def _fetched(
    connection: sqlite3.Connection, query: str, names: tuple[str, ...]
) -> tuple[pl.DataFrame, frozenset[str]]:
    """The rows, and the columns that mix numbers with text: SQLite types values, not columns."""
    cells = [f"c{index}" for index in range(len(names))]
    rows = f"WITH faircube_rows({', '.join(cells)}) AS ({query}\n)"
    kinds = ", ".join(f"GROUP_CONCAT(DISTINCT TYPEOF(NULLIF({cell}, '')))" for cell in cells)
    found = connection.execute(f"{rows} SELECT {kinds} FROM faircube_rows").fetchone()
    schema: dict[str, type[pl.DataType]] = {}
    selected, mixed = [], set()
    for name, cell, listing in zip(names, cells, found, strict=True):
        classes = set((listing or "null").split(",")) - {"null"}
        declared, schema[name] = "TEXT", pl.String
        if "blob" in classes:
            declared, schema[name] = "BLOB", pl.Binary
        elif classes and "text" not in classes:
            declared, schema[name] = (
                ("REAL", pl.Float64) if "real" in classes else ("INTEGER", pl.Int64)
            )
        elif len(classes) > 1:
            mixed.add(name)
        value = cell if declared == "TEXT" else f"NULLIF({cell}, '')"
        selected.append(f"CAST({value} AS {declared})")
    cursor = connection.execute(f"{rows} SELECT {', '.join(selected)} FROM faircube_rows")
    batches = [pl.DataFrame(schema=schema)]
    while batch := cursor.fetchmany(_BATCH):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches), frozenset(mixed)
