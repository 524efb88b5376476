"""`query`: a user's SELECT over a case's findings and records, or over a source."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB, connect
from faircube.engine.backends.macros import macros_sql
from faircube.engine.commands.cases import open_case
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.rerun import reopened
from faircube.engine.commands.results import packaged
from faircube.engine.commands.source import open_schema
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.records import Population, prepare
from faircube.engine.report.views import query
from faircube.engine.result.case import is_case
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.result.review import Review, is_review
from faircube.engine.result.summary import summary_of
from faircube.engine.settings.catalogue import flag_of
from faircube.engine.settings.options import Source
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.typed import kind_of
from faircube.sql import quoting
from faircube.sql.user_sql import UnreadableSQLError, tables_of


def run(asked: Settings, progress: Progress) -> ResultData:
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
    tables, about = {"findings": rows.slice(0, asked.output.top)}, About(total=rows.height)
    return packaged(asked, tables, f"{select};\n", guarded=files, notes=notes, about=about)


@contextmanager
def _database(
    asked: Settings, wanted: set[str], progress: Progress
) -> Iterator[tuple[DuckDB, list[Path], list[str]]]:
    if is_review(asked.data):
        review = Review(asked.data)
        if "records" in wanted:
            example = review.folder / review.names[0]
            raise InputError(f"Each audit has its own records. Query a case, such as {example}.")
        data = review.opened()
        with connect(asked.running.threads, asked.running.memory_limit) as db:
            _lend(db, data, wanted)
            yield db, list(data.guarded), review.warnings()
        return
    if not is_case(asked.data):
        with open_schema(asked, progress) as schema:
            prepare(Population.of(schema, asked))
            for column in schema.columns.values():
                schema.use(column)
            yield schema.db.require_local("query"), schema.db.log.files, schema.db.log.all_notes
        return
    given = (asked.accepted[name] for name in asked.given)
    if own := [each.name for each in given if each.section is Source and each.is_setting]:
        raise InputError(f"{flag_of(own[0])} is for a source. A case has its own settings.")
    with open_case(asked.data) as (case, command), ExitStack() as stack:
        files, notes = case.guarded(asked.reopening.source), case.warnings()
        if "records" in wanted:
            schema, is_changed = stack.enter_context(reopened(case, command, asked, progress))
            db = schema.db.require_local("query")
            if is_changed:
                notes.append("The source has changed since the case was saved. Run verify.")
        else:
            db = stack.enter_context(connect(asked.running.threads, asked.running.memory_limit))
        _lend(db, case.data, wanted)
        yield db, files, notes


def _lend(db: DuckDB, data: ResultData, wanted: set[str]) -> None:
    for name in wanted.intersection([*data.document.tables, "summary"]):
        rows = summary_of(data) if name == "summary" else data.table(name)
        with db.keeping_order(), db.register("lent", rows):
            db.store(name, "FROM lent", shown=False)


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


IMPLEMENTATION = Implementation(run, query.view)
