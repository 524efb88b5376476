"""Sources that stay where they are: PostgreSQL, Spark, Trino, SQLAlchemy's, and DB-API's."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from faircube.engine.backends import alchemy, postgres, spark, trino
from faircube.engine.backends.database import Database, QueryError
from faircube.engine.backends.duckdb import DuckDB, connect
from faircube.engine.backends.runner import Runner
from faircube.engine.backends.warehouse import SOURCE, Warehouse
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.settings.urls import is_alchemy, scheme_of, without_secrets
from faircube.engine.sources.cells.header import check_width, column_names
from faircube.engine.sources.databases.copied import read_copied
from faircube.engine.sources.databases.spark_files import read_with_spark
from faircube.engine.sources.hmda_values import with_zeros
from faircube.engine.sources.names import doubts_of_repeats, missing_markers
from faircube.engine.sources.readers import check_options
from faircube.engine.sources.table import Part, Table
from faircube.engine.sources.typed import cleaned_sql, empty_strings, kind_of
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.dialects import WAREHOUSES, Dialect
from faircube.sql.user_sql import UnreadableSQLError
from faircube.sql.warehouse_columns import WarehouseColumn, unreadable_column, warehouse_column
from faircube.sql.warehouse_queries import checked_query, table_sql


@contextmanager
def open_remote(
    local: DuckDB, data: object, options: Source, memory_limit: str | None, *, confined: bool
) -> Iterator[tuple[Database, Table, Dialect]]:
    """The database that holds the records now, their table, and the dialect of --query."""
    url = os.fspath(data) if isinstance(data, (str, os.PathLike)) else ""
    with _runner(data, url, options, memory_limit) as runner, connect(threads=1) as shadow:
        # Whatever the settings' origin, SQL for a warehouse has no business with files here.
        shadow.confine(())
        select, files = _given(runner, data, url, options, confined)
        db: Database = local
        if runner.dialect in WAREHOUSES.values():
            db = warehouse = Warehouse(runner, local, shadow)
            table = _attached(warehouse, runner, select, options)
        else:
            table = read_copied(local, runner, select, options)
        origin = {
            "database": without_secrets(url or runner.dialect.title),
            "query": options.query
            or (table_sql(options.table, runner.dialect) if options.table else "a DataFrame"),
        }
        yield db, replace(table, files=files, origin=None if files else origin), runner.dialect


def _runner(
    data: object, url: str, options: Source, memory_limit: str | None
) -> AbstractContextManager[Runner]:
    scheme = scheme_of(url)
    if is_alchemy(data) and not options.spark:
        return alchemy.alchemy(data, options.dialect, may_copy=options.pull)
    if options.dialect and (url or not hasattr(data, "cursor")):
        raise InputError("dialect is for a DB-API connection.")
    if options.spark:
        if scheme in ("sc", "postgresql", *WAREHOUSES) or not url:
            raise InputError("--spark is for Parquet files, and this source is not one.")
        return spark.started(options.spark)
    if scheme in ("postgres", "postgresql"):
        return postgres.postgres(url, memory_limit)
    if scheme == "trino":
        return trino.trino(url)
    if scheme == "sc":
        return spark.connected(url)
    if url:
        return alchemy.alchemy(url, None, may_copy=options.pull)
    if options.dialect:
        return nullcontext(Runner(data, WAREHOUSES[options.dialect]))
    if hasattr(data, "cursor"):
        raise InputError(f"With a connection, give dialect: one of {', '.join(WAREHOUSES)}.")
    return spark.on_session(data.sparkSession)  # type: ignore[attr-defined]


def _given(
    runner: Runner, data: object, url: str, options: Source, confined: bool
) -> tuple[str, tuple[Path, ...]]:
    """The records, as a SELECT in the warehouse's own dialect; and their files on this machine."""
    files: tuple[Path, ...] = ()
    if options.table and options.query:
        raise InputError("Give --table or --query, not both.")
    frame = data if hasattr(data, "sparkSession") else None
    if isinstance(runner, spark.Spark) and options.spark:
        frame, files = read_with_spark(runner, url)
    check_options("Spark" if frame is not None else "database", options)
    if frame is None and not (options.table or options.query):
        raise InputError("Name the records with --table, as in --table loans, or with --query.")
    try:
        written = options.query or (options.table and table_sql(options.table, runner.dialect))
        select = written and checked_query(written, runner.dialect, confined=confined)
    except UnreadableSQLError as error:
        raise InputError(
            f"--{'query' if options.query else 'table'} cannot be read: {error}."
        ) from error
    if frame is not None and isinstance(runner, spark.Spark):
        whole = f"SELECT * FROM {runner.waited(lambda: runner.named(frame, 'source'))}"
        select = f"WITH source AS ({whole}) SELECT * FROM ({select}) AS query" if select else whole
    return select or "", files


def _attached(db: Warehouse, runner: Runner, select: str, options: Source) -> Table:
    described = runner.waited(lambda: _columns(runner, select))
    check_width(len(described))
    header = [each.name for each in described]
    if not header:
        raise InputError("There is nothing to audit: the source has no columns.")
    columns = dict(zip(column_names(header), described, strict=True))
    db.attach(select, columns)
    markers = missing_markers(options.missing, list(columns))
    whole = Part(scan=f"SELECT * FROM {SOURCE}", names=tuple(columns), header=tuple(header))
    part = with_zeros(db, whole, options)
    rows = SOURCE if part is whole else f"({part.scan})"
    cleaned = [
        f"{cleaned_sql(quoting.name(n), c.type, markers[n])} AS {quoting.name(n)}"
        for n, c in columns.items()
    ]
    scan = f"SELECT{quoting.lines(cleaned)}\nFROM {rows}"

    def with_originals() -> Table:
        texts = {c.name: c.sql for c in table.columns if c.is_text and "" not in markers[c.name]}
        originals, added = empty_strings(texts)
        every = [*cleaned, *(f"{sql} AS {quoting.name(n)}" for n, sql in added.items())]
        return replace(table, scan=f"SELECT {', '.join(every)} FROM {rows}", originals=originals)

    table = Table(
        scan=scan,
        with_originals=with_originals,
        recipe=scan,
        columns=tuple(
            Column(n, "nested" if c.is_nested else kind_of(c.type), is_narrow=c.type == "FLOAT")
            for n, c in columns.items()
        ),
        remarks=part.remarks,
        doubts={
            **part.doubts,
            **doubts_of_repeats(header),
            **{
                n.lower(): f"{n} has {c.unreadable}, which cannot be read. Convert it in --query."
                for n, c in columns.items()
                if c.unreadable
            },
        },
    )
    return table


def _columns(runner: Runner, select: str) -> list[WarehouseColumn]:
    """One that the engine cannot convert is set aside, so that it stops only its own use."""
    dialect = runner.dialect
    try:
        columns = [warehouse_column(each, dialect) for each in runner.described(select)]
    except UnreadableSQLError as error:
        raise InputError(
            f"This driver cannot be used, since {error}. Connect with {dialect.title}'s own "
            "driver, or with ADBC and PyArrow; or fetch the records, and give a frame."
        ) from None

    def refused(tried: list[WarehouseColumn]) -> list[WarehouseColumn]:
        texts = (f"{dialect.form('text', x.sql)} AS c{at}" for at, x in enumerate(tried))
        try:
            if tried:
                runner.described(f"SELECT {', '.join(texts)} FROM ({select}) AS given")
        except QueryError:
            half = len(tried) // 2
            return [*refused(tried[:half]), *refused(tried[half:])] if half else tried
        return []

    doubtful = [x for x in columns if not x.unreadable and (x.is_nested or dialect.hides_arrays)]
    aside = [] if dialect.has_text_for_all else refused(doubtful)
    return [
        unreadable_column(x.name, "a nested type", dialect) if x in aside else x for x in columns
    ]
