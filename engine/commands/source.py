"""Opens the source that some settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from faircube.engine.backends.database import Database
from faircube.engine.commands.used_columns import used_columns
from faircube.engine.files import check_destination
from faircube.engine.progress import Progress
from faircube.engine.records.schema import Schema, derive
from faircube.engine.settings.model_specs import sql_of
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.settings_file import is_path_setting
from faircube.engine.settings.spec import AuditSpec
from faircube.engine.settings.support import IDLE_FOR_SOURCE, idle_notes
from faircube.engine.sources.connection import open_source
from faircube.engine.sources.databases.pull import needed_columns
from faircube.engine.sources.table import Table
from faircube.engine.stamps import Stamps


@contextmanager
def open_table(
    settings: Settings,
    progress: Progress,
    *,
    narrow: bool = False,
    in_order: bool = False,
    files: Stamps | None = None,
) -> Iterator[tuple[Database, Table]]:
    """If `narrow`, --pull copies only the columns that are named or searched.

    `files` are the other inputs that have been read.
    """
    known, output, model = settings.knowledge, settings.output, settings.modelling.model
    sides: tuple[object, ...] = (
        known.background,
        known.shares,
        known.labelled,
        settings.correcting.test,
    )
    benchmark = settings.roles.benchmark
    sides += (benchmark,) if is_path_setting("benchmark", benchmark) else ()
    with open_source(
        settings.data,
        settings.source,
        settings.running,
        progress,
        confined_to=sides if settings.is_confined else None,
        needed=partial(needed_columns, settings=settings) if narrow else set,
        used=partial(used_columns, settings=settings),
        in_order=in_order,
        for_model=model is not None and sql_of(model) is None,
    ) as (db, table):
        db.log.has_read({**settings.files, **(files or {})})
        db.log.notes.extend(
            idle_notes(AuditSpec(settings, min(db.log.formats, default=None)), IDLE_FOR_SOURCE)
        )
        for target in filter(None, (output.output, output.save_records)):
            check_destination(Path(target), db.log.files)
        yield db, table


@contextmanager
def open_schema(
    settings: Settings, progress: Progress, *, narrow: bool = False, in_order: bool = False
) -> Iterator[Schema]:
    """The source with its derived columns, and the output of any --model."""
    with open_table(settings, progress, narrow=narrow, in_order=in_order) as (db, table):
        schema, define = Schema(db, table), settings.source.define
        predict = None
        if settings.modelling.model is not None:
            from faircube.engine.models.predictions import add_prediction

            predict = partial(add_prediction, settings=settings, progress=progress)
        derive(schema, define, predict, settings.modelling.model_column)
        if settings.knowledge.bisg:
            from faircube.engine.records.bisg import add_bisg

            add_bisg(schema, settings.knowledge)
        yield schema


@contextmanager
def open_locally(
    settings: Settings, progress: Progress, files: Stamps | None = None, *, in_order: bool = False
) -> Iterator[Schema]:
    """For the rule classifier, which needs the records themselves."""
    with open_table(settings, progress, files=files, in_order=in_order) as (db, table):
        yield derive(Schema(db.require_local(settings.command), table), settings.source.define)
