"""Lets the audits of a review share one reading of each file."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.files import scratch_file, scratch_folder
from faircube.engine.sources.table import Table
from faircube.sql import quoting
from faircube.sql.files import plain_parquet_sql


@dataclass(frozen=True)
class _Shelf:
    """Cleaned tables, each with the Parquet file of its rows and the notes of its reading."""

    folder: Path
    tables: dict[Hashable, tuple[Table, Path, list[str]]] = field(default_factory=dict)


_SHELF: ContextVar[_Shelf | None] = ContextVar("shelf", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    with scratch_folder() as folder:
        token = _SHELF.set(_Shelf(folder))
        try:
            yield
        finally:
            _SHELF.reset(token)


def once(db: DuckDB, key: Hashable, read: Callable[[], Table]) -> Table:
    """Read a table, unless an earlier audit has. A model's own values are always read afresh."""
    if (shelf := _SHELF.get()) is None:
        return read()
    if key not in shelf.tables:
        before, table = len(db.log.notes), read()
        # A cell that cannot be converted is an error only if its column is used.
        with suppress(QueryError):
            file = copied(db, table.scan).replace(scratch_file(shelf.folder, ".parquet"))
            shelf.tables[key] = replace(table, with_originals=None), file, db.log.notes[before:]
        if key not in shelf.tables:
            return table
    table, file, notes = shelf.tables[key]
    db.log.notes.extend(note for note in notes if note not in db.log.notes)
    # A confined database reads only in its own folder.
    (own := scratch_file(db.folder, ".parquet")).hardlink_to(file)

    def with_originals() -> Table:
        again = read()
        return again.with_originals() if again.with_originals else again

    return replace(table, scan=plain_parquet_sql([own]), with_originals=with_originals)


def copied(db: DuckDB, select: str) -> Path:
    """Keep these rows, in their order, in a file of the database's folder."""
    file = scratch_file(db.folder, ".parquet")
    with db.keeping_order():
        db.run(f"COPY ({select}) TO {quoting.string(str(file))} (FORMAT parquet)")
    return file
