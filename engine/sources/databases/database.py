"""A table or a query in a DuckDB file, opened read-only."""

from dataclasses import replace
from pathlib import Path

from faircube.engine.backends.confinement import CATALOG
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.hmda_values import with_zeros
from faircube.engine.sources.table import Part, Table
from faircube.engine.sources.typed import typed_table
from faircube.sql import quoting


def read_database(db: DuckDB, file: File, options: Source, query: str | None) -> Table:
    attach = attach_sql(file.path)
    db.run(attach)
    select = query or f"SELECT * FROM {CATALOG}.{_table(db, file.name, options.table)}"
    names = tuple(name for name, _ in db.types(select))
    part = with_zeros(db, Part(scan=select, names=names, header=names), options)
    table = typed_table(db, part.scan, options.missing, portable=file.origin == file.path)
    return replace(table, setup=(attach,), doubts=part.doubts, remarks=part.remarks)


def attach_sql(path: Path) -> str:
    return f"ATTACH IF NOT EXISTS {quoting.string(str(path))} AS {CATALOG} (TYPE duckdb, READ_ONLY)"


def _table(db: DuckDB, file: str, wanted: str | None) -> str:
    tables = {
        name
        if schema == "main"
        else f"{schema}.{name}": f"{quoting.name(schema)}.{quoting.name(name)}"
        for schema, name in db.rows(
            "SELECT table_schema, table_name FROM information_schema.tables "
            f"WHERE table_catalog = '{CATALOG}' ORDER BY ALL"
        )
    }
    return tables[choose_table(list(tables), wanted and wanted.removeprefix("main."), file)]


def choose_table(names: list[str], wanted: str | None, file: str) -> str:
    matching = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if len(matching) == 1:
        return matching[0]
    if not names:
        raise InputError(f"{file} holds no table.")
    problem = f"has no table {wanted!r}" if wanted else "holds several tables"
    raise InputError(f"{file} {problem}. Name one of {listed(names)} with --table.")
