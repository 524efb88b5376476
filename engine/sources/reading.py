"""Picks the reader for a source."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from faircube.engine.backends.duckdb import DuckDB, QueryError
from faircube.engine.errors import InputError
from faircube.engine.sources.database import CATALOG, read_database
from faircube.engine.sources.delimited import read_delimited
from faircube.engine.sources.frames import read_frame
from faircube.engine.sources.parquet import parquet_select
from faircube.engine.sources.paths import find_files
from faircube.engine.sources.table import Table
from faircube.engine.sources.typed import queried, typed_table
from faircube.engine.study.options import Source


def read_source(db: DuckDB, data: object, options: Source) -> Table:
    if options.table and options.query:
        raise InputError("Give --table or --query, not both.")
    if not isinstance(data, (str, os.PathLike)):
        return _finished(db, read_frame(db, data, options.missing), options)
    source = os.fspath(data)
    try:
        files = find_files(source)
        return replace(_read_files(db, source, files, options), files=files)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    except QueryError as error:
        raise InputError(f"Cannot read {source}: {error.reason}") from error


def _read_files(db: DuckDB, source: str, files: tuple[Path, ...], options: Source) -> Table:
    formats = {_format(file): file for file in files}
    if len(formats) > 1 or ("duckdb" in formats and len(files) > 1):
        raise InputError(
            f"{source} names files that cannot be one table, such as {files[0].name} and "
            f"{next(file for file in (*formats.values(), files[1]) if file != files[0]).name}. "
            "Narrow it with a glob, such as 'folder/*.parquet'."
        )
    if "duckdb" in formats:
        return read_database(db, files[0], options, _query(options, CATALOG))
    if "parquet" in formats:
        select = parquet_select(files, partitioned=not Path(source).expanduser().is_file())
        return _finished(db, typed_table(db, select, options.missing, portable=True), options)
    return _finished(db, read_delimited(db, files, options), options)


def _format(file: Path) -> str:
    with file.open("rb") as stream:
        start = stream.read(12)
    if start[8:] == b"DUCK":
        return "duckdb"
    return "parquet" if start[:4] == b"PAR1" or file.suffix == ".parquet" else "text"


def _finished(db: DuckDB, table: Table, options: Source) -> Table:
    if options.table:
        raise InputError("--table names a table in a database, and this source is not one.")
    query = _query(options, None)
    return queried(db, table, query) if query else table


def _query(options: Source, catalog: str | None) -> str | None:
    if options.query is None:
        return None
    from faircube.sql.reading import UnreadableSQLError, read_query

    try:
        return read_query(options.query, catalog)
    except UnreadableSQLError as error:
        raise InputError(f"--query cannot be read: {error}.") from error
