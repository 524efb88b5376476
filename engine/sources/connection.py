"""Opens a source, wherever it is, with a database that can count it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from faircube.engine.backends.database import Database
from faircube.engine.backends.duckdb import connect
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.settings.options import Running, Source
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.pull import pulled
from faircube.engine.sources.readers import declared_files, read_source
from faircube.engine.sources.table import Table


def is_remote(data: object, options: Source) -> bool:
    """Are the records held by another engine than DuckDB?"""
    if options.spark or options.dialect or (isinstance(data, str) and is_url(data)):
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
    needed: Callable[[list[str]], Collection[str]] = set,
    in_order: bool = False,
) -> Iterator[tuple[Database, Table]]:
    """If `confined_to` is given, SQL can read only the source and those files.

    `needed` picks the columns that --pull copies.
    """
    with ExitStack() as stack:
        local = stack.enter_context(connect(running.threads, running.memory_limit))
        if in_order:
            stack.enter_context(local.keeping_order())
        progress("Reading the source")
        remote, confined = is_remote(data, options), confined_to is not None
        if confined_to is not None:
            local.confine(declared_files([None if remote else data, *confined_to]))
        db: Database = local
        if remote:
            from faircube.engine.sources.remote import open_remote

            opening = open_remote(local, data, options, running.memory_limit, confined=confined)
            if options.pull:
                progress("Copying the records")
                with opening as (warehouse, table):
                    table = pulled(warehouse, table, needed([c.name for c in table.columns]))
            else:
                db, table = stack.enter_context(opening)
        else:
            table = read_source(local, data, options)
        if not db.rows(f"SELECT 1 FROM ({table.scan}) LIMIT 1"):
            raise InputError("There is nothing to audit: the source has no records.")
        db.log.files.extend(table.files)
        yield db, table
