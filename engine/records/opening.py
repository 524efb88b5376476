"""Opens the source, wherever it is, and adds its derived columns."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from faircube.engine.backends.database import Database
from faircube.engine.backends.duckdb import connect
from faircube.engine.errors import InputError
from faircube.engine.files import check_destination
from faircube.engine.progress import Progress, silent
from faircube.engine.records.records import Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import mentions
from faircube.engine.sources.readers import declared_files, read_source
from faircube.engine.sources.table import Table


@contextmanager
def open_source(
    settings: Settings, progress: Progress, *, in_order: bool = False
) -> Iterator[tuple[Database, Table]]:
    with ExitStack() as stack:
        local = stack.enter_context(
            connect(settings.running.threads, settings.running.memory_limit)
        )
        if in_order:
            stack.enter_context(local.keeping_order())
        progress("Reading the source")
        if settings.is_confined:
            known, own = settings.knowledge, None if settings.is_remote else settings.data
            sides = (known.background, known.shares, known.labelled, settings.correcting.test)
            local.confine(declared_files([own, *sides]))
        db: Database = local
        if settings.is_remote:
            from faircube.engine.sources.remote import open_remote

            db, table = stack.enter_context(open_remote(local, settings, progress))
        else:
            table = read_source(local, settings.data, settings.source)
        if not db.rows(f"SELECT 1 FROM ({table.scan}) LIMIT 1"):
            raise InputError("There is nothing to audit: the source has no records.")
        table = replace(table, files=table.files + settings.files)
        for target in filter(None, (settings.output.output, settings.output.save_records)):
            check_destination(Path(target), table.files)
        yield db, table


@contextmanager
def open_records(
    settings: Settings, progress: Progress, *, apart: bool = True
) -> Iterator[Records]:
    with open_source(settings, progress) as (db, table):
        yield prepare(derive(db, table, settings, progress), settings, apart=apart)


def derive(db: Database, table: Table, settings: Settings, progress: Progress = silent) -> Schema:
    """Add the derived columns, and a model's output just before the first that uses it."""
    schema, waiting = Schema(db, table), settings.modelling.model is not None

    def predict() -> None:
        from faircube.engine.models.predictions import add_prediction

        add_prediction(schema, settings, progress)

    for definition in settings.source.define:
        name, _, source = (part.strip() for part in definition.partition("="))
        if waiting and mentions(source, settings.modelling.model_column):
            predict()
            waiting = False
        schema.define(name, source, "--define")
    if waiting:
        predict()
    return schema
