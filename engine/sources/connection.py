"""Opens a source, wherever it is, with a database that can count it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from faircube.engine.backends.database import Database
from faircube.engine.backends.duckdb import connect
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.run_log import RunLog
from faircube.engine.settings.bundled import bundled_notes
from faircube.engine.settings.options import Running, Source
from faircube.engine.settings.urls import is_alchemy, is_stored, is_url
from faircube.engine.sources.databases.pull import pulled
from faircube.engine.sources.hmda_values import with_public_types
from faircube.engine.sources.joins import before_joining, joined
from faircube.engine.sources.lakes.narrowing import Needed
from faircube.engine.sources.paths import find_files
from faircube.engine.sources.readers import declared_files, read_source
from faircube.engine.sources.table import Table
from faircube.engine.stamps import check_unchanged
from faircube.sql.dialects import Dialect


def is_remote(data: object, options: Source) -> bool:
    """Are the records held by another engine than DuckDB?"""
    is_database = isinstance(data, str) and is_url(data) and not is_stored(data)
    if options.spark or options.dialect or is_database or is_alchemy(data):
        return True
    return any(hasattr(type(data), name) for name in ("sparkSession", "cursor"))


@contextmanager
def open_source(
    data: object,
    options: Source,
    running: Running,
    progress: Progress,
    *,
    confined_to: Sequence[object] | None = None,
    needed: Needed = set,
    used: Needed = set,
    in_order: bool = False,
    for_model: bool = False,
) -> Iterator[tuple[Database, Table]]:
    """If `confined_to` is given, SQL can read only the source and those files.

    `needed` picks the columns that are copied from a warehouse, a bucket or a web server.
    `used` picks all that the run can look at, and no other need be parsed or typed.
    A table that is `for_model` has its `originals`.
    """
    with ExitStack() as stack:
        local = stack.enter_context(connect(running.threads, running.memory_limit))
        if in_order:
            stack.enter_context(local.keeping_order())
        stack.enter_context(_unchanging(local.log))
        progress("Reading the source")
        local.log.notes.extend(bundled_notes(data))
        remote, confined = is_remote(data, options), confined_to is not None
        if confined_to is not None:
            local.confine(declared_files([None if remote else data, *confined_to]))
        db: Database = local
        asked, wanted = options, needed
        if options.join:
            options, needed = before_joining(options), set
            if remote and not (options.pull and options.table):
                raise InputError(
                    "--join works on this machine. Add --pull and --table, or join in --query."
                )
        written_for = local.dialect
        if remote:
            from faircube.engine.sources.databases.remote import open_remote

            if options.spark and isinstance(data, (str, Path)) and not is_url(str(data)):
                local.log.will_read(find_files(str(data)))
            opening = open_remote(local, data, options, running.memory_limit, confined=confined)
            if options.pull:
                progress("Copying the records")
                with opening as (holder, table, written_for):
                    if holder is not local:
                        table = _with_originals(table) if for_model else table
                        table = pulled(holder, table, needed([c.name for c in table.columns]))
            else:
                db, table, written_for = stack.enter_context(opening)
        elif is_stored(data):
            from faircube.engine.sources.lakes.stored import read_stored

            table = read_stored(local, str(data), options, needed)
        else:
            table = read_source(local, data, options, used)
        if asked.join:
            opened = partial(_open_joined, running=running, progress=progress, confined=confined)
            table = joined(local, table, asked, opened)
            options, needed, written_for = asked, wanted, local.dialect
        if for_model:
            table = _with_originals(table)
        if options.query:
            table = _settled(db, table, options.query, written_for)
        if not db.rows(f"SELECT 1 FROM ({table.scan}) LIMIT 1"):
            raise InputError("There is nothing to audit: the source has no records.")
        db.log.will_read(table.files)
        yield db, with_public_types(db, table, options, lambda names: needed([*used(names)]))


def _open_joined(
    data: str, options: Source, *, running: Running, progress: Progress, confined: bool
) -> AbstractContextManager[tuple[Database, Table]]:
    return open_source(data, options, running, progress, confined_to=() if confined else None)


def _with_originals(table: Table) -> Table:
    whole = table.with_originals() if table.with_originals else table
    return replace(table, scan=whole.scan, originals=whole.originals, with_originals=None)


@contextmanager
def _unchanging(log: RunLog) -> Iterator[None]:
    """A file is read many times, and counts from two versions of it are of neither."""
    try:
        yield
    except Exception:
        check_unchanged(log.stamps, "during the audit")
        raise
    check_unchanged(log.stamps, "during the audit")


def _settled(db: Database, table: Table, query: str, dialect: Dialect) -> Table:
    """A --query that may not repeat is run once, so that every count is of the same rows."""
    from faircube.sql.repeatable import chance_in

    if (chance := chance_in(query, dialect.name)) is None:
        return table
    db.log.notes.append(
        f"--query {chance.does}, so another run may get other records: a saved case may not "
        f"verify, and the printed SQL may give other counts. {chance.fix}; or keep these records "
        "with --save-records, and audit that file."
    )
    if db is db.local:
        with db.local.keeping_order():
            db.store("queried_once", table.scan, shown=False)
        return replace(table, scan="SELECT * FROM queried_once")
    if chance.is_random:
        raise InputError(
            f"--query {chance.does}, so each count would be of other records. Add --pull, which "
            "runs it once."
        )
    return table
