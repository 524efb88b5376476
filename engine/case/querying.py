"""`query`: a user's SELECT over a case's findings and records, or over a source."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB, connect
from faircube.engine.case.opening import is_case, opened
from faircube.engine.case.rerun import reopened
from faircube.engine.errors import InputError
from faircube.engine.measures import macros_sql
from faircube.engine.output.wording import WIDTH, Screen, counted, grid, labelled, line
from faircube.engine.progress import Progress
from faircube.engine.records.opening import open_records
from faircube.engine.result import Result, packaged
from faircube.engine.settings.commands import flag_of
from faircube.engine.settings.options import Source
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.typed import kind_of
from faircube.sql import quoting
from faircube.sql.user_sql import UnreadableSQLError, tables_of

_ROWS = 40


def query(asked: Settings, progress: Progress) -> Result:
    select = (asked.reopening.sql or "").strip().rstrip(";")
    try:
        wanted = tables_of(select)
    except UnreadableSQLError as error:
        raise InputError(f"The query cannot be read: {error}.") from error
    with _database(asked, wanted, progress) as (db, files, notes), db.keeping_order():
        for macro in macros_sql():
            db.run(macro)
        db.check(select)
        try:
            rows = db.frame(_flattened(db, select))
        except QueryError as error:
            raise InputError(f"The query failed: {error.reason}") from error
    screen = partial(_screen, rows, _ROWS if asked.output.top is None else asked.output.top)
    return packaged(
        asked,
        {},
        files,
        {"findings": rows.lazy().slice(0, asked.output.top)},
        screen,
        f"{select};\n",
        notes=notes,
    )


@contextmanager
def _database(
    asked: Settings, wanted: set[str], progress: Progress
) -> Iterator[tuple[DuckDB, list[Path], list[str]]]:
    if not is_case(asked.data):
        with open_records(asked, progress) as records:
            yield records.db.require_local("query"), records.files, records.notes
        return
    if own := [
        name
        for name in asked.given
        if asked.command.options[name].section is Source and name != "pull"
    ]:
        raise InputError(f"{flag_of(own[0])} is for a source. A case has its own settings.")
    with opened(asked.data) as case, ExitStack() as stack:
        files, notes = case.guarded(asked.reopening.source), []
        if "records" in wanted:
            schema, is_changed = stack.enter_context(reopened(case, asked, progress))
            db = schema.db.require_local("query")
            notes += ["The source has changed since the case was saved. Run verify."] * is_changed
        else:
            db = stack.enter_context(connect(asked.running.threads, asked.running.memory_limit))
        for name in wanted.intersection(case.table_names):
            with db.keeping_order(), db.register("lent", case.table(name)):
                db.store(name, "FROM lent", shown=False)
        yield db, files, notes


def _flattened(db: DuckDB, select: str) -> str:
    """Every format can hold the result: lists and the like become text, and sums whole numbers."""
    columns = []
    for name, declared in db.types(f"SELECT * FROM ({select}\n)"):
        column, kind = quoting.name(name), kind_of(declared)
        wanted = (
            "VARCHAR" if kind in ("nested", "text") else "BIGINT" if "HUGE" in declared else None
        )
        columns.append(f"CAST({column} AS {wanted}) AS {column}" if wanted else column)
    return f"SELECT {', '.join(columns)} FROM ({select}\n)"


def _screen(rows: pl.DataFrame, most: int) -> Screen:
    def cell(value: object) -> str:
        return (
            "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        )

    cells = [list(map(cell, row)) for row in rows.head(most).iter_rows()]
    more = " shown; raise --top, or add --output FILE" * (rows.height > most)
    total = f"{most:,} of " * bool(more) + counted(rows.height, "row") + more
    # Many columns would be squeezed past reading, so each row is then listed on its own.
    widths = (
        min(max(map(len, column)), 24) + 2 for column in zip(rows.columns, *cells, strict=True)
    )
    if sum(widths) <= WIDTH or not cells:
        return [grid(rows.columns, cells, left=rows.width), line(f"({total})", "dim")]
    listed = (labelled(zip(rows.columns, row, strict=True)) for row in cells)
    return [*(part for row in listed for part in (row, line(""))), line(f"({total})", "dim")]
