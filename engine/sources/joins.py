"""--join: further tables for --query, each cleaned as the first is."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from faircube.engine.backends.database import Database
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file
from faircube.engine.settings.options import Source
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.urls import is_stored, is_url
from faircube.engine.sources.names import listed_names, missing_markers
from faircube.engine.sources.readers import with_query
from faircube.engine.sources.shared import copied
from faircube.engine.sources.table import Table
from faircube.sql.files import plain_parquet_sql

Opener = Callable[[str, Source], AbstractContextManager[tuple[Database, Table]]]


def before_joining(options: Source) -> Source:
    """Give the options for one of the tables, which need not have every column that they name."""
    lenient = {x: tuple(map(Lenient, getattr(options, x))) for x in ("missing", "verbatim")}
    return replace(options, query=None, join=(), **lenient)  # type: ignore[arg-type]


def joined(db: DuckDB, first: Table, options: Source, opened: Opener) -> Table:
    """Run --query over the first table, named `source`, and the others."""
    pairs = (entry.partition("=") for entry in options.join)
    tables = {name.strip(): _further(db, name.strip(), x, options, opened) for name, _, x in pairs}
    every = [first, *tables.values()]
    names = list(dict.fromkeys(column.name for table in every for column in table.columns))
    missing_markers(options.missing, names)
    listed_names(options.verbatim, names, "--verbatim")
    exact = (
        {x.name for x in each.columns} if each.case_sensitive is None else each.case_sensitive
        for each in every
    )
    first = replace(
        first,
        doubts={k: x for each in every[::-1] for k, x in each.doubts.items()},
        remarks={k: x for each in every[::-1] for k, x in each.remarks.items()},
        case_sensitive=frozenset().union(*exact),
        percentages=frozenset().union(*(each.percentages for each in every)),
        notes=(*first.notes, *(f"In {k}: {x}" for k, each in tables.items() for x in each.notes)),
    )
    table = with_query(db, first, options, tables)
    [(before,)], [(after,)] = (db.rows(f"SELECT COUNT(*) FROM ({x.scan})") for x in (first, table))
    if after != before:
        cause = (
            "a key repeats" if after > before else "a key has no match, which LEFT JOIN would keep"
        )
        db.log.notes.append(
            f"The query gives {after:,} records, {abs(after - before):,} "
            f"{'more' if after > before else 'fewer'} than the source's {before:,}. Check whether "
            f"{cause}."
        )
    return table


def _further(db: DuckDB, name: str, source: str, options: Source, opened: Opener) -> Table:
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.lower() == "source":
        raise InputError(f"--join {name}: a table's name is one word, and not `source`.")
    shared, source = before_joining(options), source.strip()
    is_server = is_url(source) and not is_stored(source)
    has_tables = is_server or source.lower().endswith((".duckdb", ".db", ".sqlite", ".sqlite3"))
    own = Source(
        **{name: getattr(shared, name) for name in _FOR_EVERY_TABLE},
        table=name if has_tables else None,
        pull=is_server,
    )
    try:
        with opened(source, own) as (other, table):
            file = copied(other.local, table.scan).replace(scratch_file(db.folder, ".parquet"))
    except InputError as error:
        said = str(error).replace("with --table", "before the =")
        raise InputError(f"--join {name}: {said}") from error
    db.log.has_read(other.log.stamps)
    db.log.objects.update(other.log.objects)
    db.log.formats.update(other.log.formats)
    return replace(
        table,
        scan=plain_parquet_sql([file]),
        recipe=None if table.setup else table.recipe,
        notes=(*table.notes, *other.log.notes),
    )


_FOR_EVERY_TABLE = ("missing", "verbatim", "decimal", "dash_is_zero", "dates", "latest_year")
