"""Adds a result's tables to a DuckDB file, so that runs accumulate there."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB, connect
from faircube.engine.errors import InputError
from faircube.engine.files import parents_made
from faircube.engine.full_disks import not_written
from faircube.engine.sources.typed import kind_of
from faircube.sql import quoting

_MARK, _FILE = "Results of faircube", "results"


def add_tables(tables: Mapping[str, pl.DataFrame], path: Path) -> None:
    """All are added or none is. A table that faircube did not make is never touched."""
    is_new = not path.exists()
    try:
        with parents_made(path.absolute()), connect() as db, db.keeping_order(), _of(path):
            db.run(f"ATTACH {quoting.string(str(path))} AS {_FILE} (TYPE duckdb)")
            db.run("BEGIN")
            for name, rows in tables.items():
                # A column that holds nothing has no type of its own.
                with db.register("lent", rows.drop(x.name for x in rows if x.dtype == pl.Null)):
                    _add(db, name, path)
            db.run("COMMIT")
    except BaseException:
        for file in (path, Path(f"{path}.wal")) if is_new else ():
            file.unlink(missing_ok=True)
        raise


@contextmanager
def _of(path: Path) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise InputError(f"Nothing was added to {path}: {error.reason}") from error
    except OSError as error:
        raise not_written(f"add to {path}", error) from error


def _add(db: DuckDB, name: str, path: Path) -> None:
    table = f"{_FILE}.main.{quoting.name(name)}"
    found = db.rows(
        "SELECT table_comment FROM information_schema.tables WHERE table_schema = 'main' "
        f"AND table_catalog = '{_FILE}' AND LOWER(table_name) = {quoting.string(name)}"
    )
    if not found:
        db.run(f"CREATE TABLE {table} AS FROM lent")
        db.run(f"COMMENT ON TABLE {table} IS '{_MARK}'")
        return
    if found != [(_MARK,)]:
        raise InputError(
            f"Nothing was added to {path}: it has a table {name} of your own. Rename that, or "
            "choose another file."
        )
    held = {column.lower(): kind for column, kind in db.types(f"FROM {table}")}
    for column, kind in db.types("FROM lent"):
        then = held.get(column.lower())
        if then is None:
            db.run(f"ALTER TABLE {table} ADD COLUMN {quoting.name(column)} {kind}")
        elif then != kind and then != (wider := _holding(then, kind)):
            db.run(f"ALTER TABLE {table} ALTER {quoting.name(column)} TYPE {wider}")
    db.run(f"INSERT INTO {table} BY NAME FROM lent")


def _holding(*types: str) -> str:
    kinds = set(map(kind_of, types))
    return (
        "BIGINT"
        if kinds == {"integer"}
        else "DOUBLE"
        if kinds <= {"integer", "real"}
        else "VARCHAR"
    )
