"""Opens a study's source as the relation `records`, with its roles and its ledger."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from faircube.engine.backends.duckdb import DuckDB, connect
from faircube.engine.errors import InputError
from faircube.engine.output.destination import check_destination, written_whole
from faircube.engine.progress import Progress
from faircube.engine.records.axes import Axis, draft_axes
from faircube.engine.records.census import Cells, Ledger, take_census
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.decision import Decision, Weight, read_decision, read_weight
from faircube.engine.records.groups import Partition, partitions
from faircube.engine.records.itemising import Itemiser, read_bins
from faircube.engine.records.schema import Schema
from faircube.engine.sources.reading import read_source
from faircube.engine.study.study import Study
from faircube.sql import text
from faircube.sql.records import filtered, view_sql

_SAVED_RECORDS = "records.parquet"


@dataclass(frozen=True, kw_only=True)
class Records:
    """`definition` is the SQL that builds `records` in plain DuckDB."""

    schema: Schema
    itemiser: Itemiser
    decision: Decision | None
    weight: Weight | None
    axes: list[Axis]
    cells: Cells
    partitions: list[Partition]
    ledger: Ledger
    definition: tuple[str, ...]
    files: tuple[Path, ...]

    @property
    def db(self) -> DuckDB:
        return self.schema.db

    @property
    def notes(self) -> list[str]:
        return self.schema.notes

    @property
    def adverse_sql(self) -> str:
        return self.decision.adverse.sql if self.decision else "FALSE"

    @property
    def weight_sql(self) -> str | None:
        return self.weight.sql if self.weight else None


@contextmanager
def open_records(study: Study, progress: Progress, *, apart: bool = True) -> Iterator[Records]:
    """`apart` counts each value outside a protected condition on its own, as clift needs."""
    with connect(study.running.threads, study.running.memory_limit) as db:
        progress("Reading the source")
        yield _prepare(db, study, apart or "best" in study.roles.reference)


def _prepare(db: DuckDB, study: Study, apart: bool) -> Records:
    table = read_source(db, study.data, study.source)
    for target in filter(None, (study.output.output, study.output.save_records)):
        check_destination(Path(target), table.files)
    schema = Schema(db, table, list(table.notes))
    for definition in study.source.define:
        schema.define(definition)
    where = [read_condition(source, "--where", schema) for source in study.source.where]
    decision = read_decision(study.roles, schema)
    weight = read_weight(study.roles, schema)
    bins = read_bins(study.roles.bins, schema)

    kept = [condition.holds.sql for condition in where] + ([decision.decided] if decision else [])
    db.run(view_sql("population", filtered(schema.scan, kept)))
    itemiser = Itemiser(schema, "population", weight.unchecked if weight else None, bins, {})
    drafts = draft_axes(study.roles, schema, itemiser, apart=apart)
    census = take_census(schema, where, decision, drafts, weight)

    kept += [text.any_of(draft.known for draft in drafts)] if drafts else []
    # A filter that removes nothing would still be paid for in every pass.
    needed = weight is not None or census.ledger.used < census.ledger.read
    db.run(view_sql("records", filtered(schema.scan, kept if needed else [])))
    if study.output.save_records:
        with written_whole(Path(study.output.save_records)) as draft:
            db.run(f"COPY records TO {text.string(str(draft))} (FORMAT parquet)")
    if schema.recipe is None:
        definition_sql = _from_saved_records(study.output.save_records)
    else:
        definition_sql = (*table.setup, view_sql("records", filtered(schema.recipe, kept)))
    return Records(
        schema=schema,
        itemiser=Itemiser(schema, "records", weight.sql if weight else None, bins, itemiser.chosen),
        decision=decision,
        weight=weight,
        axes=census.axes,
        cells=census.cells,
        partitions=partitions(census.axes, census.cells, study.roles),
        ledger=census.ledger,
        definition=definition_sql,
        files=table.files,
    )


def _from_saved_records(saved: str | None) -> tuple[str, ...]:
    path = str(Path(saved).absolute()) if saved else _SAVED_RECORDS
    view = view_sql("records", f"SELECT * FROM read_parquet({text.string(path)})")
    hint = f"-- Plain SQL cannot read this source. Write it with --save-records {path}\n"
    return (view if saved else hint + view,)


def require_roles(study: Study) -> None:
    if not (study.roles.adverse or study.roles.favourable):
        raise InputError(
            "Name the decision with --adverse or --favourable, as in --adverse deny=yes."
        )
    if not study.roles.protected:
        raise InputError(
            "Name a group with --protected, as in --protected sex or --protected sex=female."
        )
