"""A source as the relation `records`, with its roles and its ledger."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from faircube.engine.backends.database import Database
from faircube.engine.errors import InputError
from faircube.engine.files import check_destination, written_whole
from faircube.engine.records.attributes import ProtectedAttribute, draft_attributes
from faircube.engine.records.binning import Binner, read_bins
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.decision import Decision, Weight, read_decision, read_weight
from faircube.engine.records.groups import Partition, partitions
from faircube.engine.records.schema import Schema
from faircube.engine.records.totals import Cells, Ledger, count_totals
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.archives import scratch_file
from faircube.engine.sources.names import mentions
from faircube.engine.sources.parquet import plain_parquet_sql
from faircube.sql import quoting
from faircube.sql.encoded import Encoding, mixed_radix_sql
from faircube.sql.records import filtered, view_sql

_SAVED_RECORDS = "records.parquet"


@dataclass(frozen=True, kw_only=True)
class Records:
    """`select` gives `records` in plain DuckDB, if need be from the Parquet file `saved`.

    `kept` has the predicates by which rows were set aside.
    """

    schema: Schema
    binner: Binner
    decision: Decision | None
    weight: Weight | None
    attributes: list[ProtectedAttribute]
    cells: Cells
    partitions: list[Partition]
    ledger: Ledger
    kept: tuple[str, ...]
    select: str
    saved: str | None

    @property
    def definition(self) -> tuple[str, ...]:
        # A warehouse's statements each hold the whole definition.
        if self.db.portable():
            return ()
        view = view_sql("records", self.select)
        if self.saved is None:
            return (*self.schema.setup, view)
        return (f"-- Plain SQL cannot read this source, so this needs --save-records.\n{view}",)

    @property
    def files(self) -> list[Path]:
        return self.schema.files

    @property
    def db(self) -> Database:
        return self.schema.db

    @property
    def notes(self) -> list[str]:
        return self.schema.notes

    @property
    def adverse_sql(self) -> str:
        return self.decision.counted.sql if self.decision else "FALSE"

    @property
    def weight_sql(self) -> str | None:
        return self.weight.sql if self.weight else None

    @property
    def encoding(self) -> Encoding:
        return Encoding(
            cell=mixed_radix_sql([attribute.coding for attribute in self.attributes], "INTEGER"),
            adverse=self.adverse_sql,
            weight=self.weight_sql,
            outcomes=2 * (int(self.cells.numbers[-1]) + 1),
        )

    @property
    def in_roles(self) -> frozenset[str]:
        """The columns that the decision, the groups and the weight are made from."""
        own = [
            *(self.decision.columns if self.decision else ()),
            *([self.weight.column] if self.weight else ()),
        ]
        return self.schema.lineage(own).union(*(attribute.lineage for attribute in self.attributes))


def prepare(
    schema: Schema,
    settings: Settings,
    *,
    apart: bool = True,
    keep_unknown: bool = False,
    decided: str | None = None,
    binned_as: Binner | None = None,
) -> Records:
    """Define the view `records`, in place of any earlier one.

    `apart` counts each value outside a protected condition on its own, as clift needs.
    `keep_unknown` keeps the records whose groups are all unknown. A record has a known decision
    only if it meets `decided` too. Bands that `binned_as` chose are kept.
    """
    db = schema.db
    where = [read_condition(source, "--where", schema) for source in settings.source.where]
    decision = read_decision(settings.roles, schema)
    decision = decision and replace(decision, also_known=decided)
    weight = read_weight(settings.roles, schema)
    if schema.subtotals:
        if weight:
            raise InputError(schema.subtotals)
        schema.notes.append(schema.subtotals)
    bins = binned_as.bins if binned_as else read_bins(settings.roles.bins, schema)
    chosen = dict(binned_as.chosen) if binned_as else {}

    kept = [condition.holds.sql for condition in where] + (decision.kept if decision else [])
    db.view("population", filtered(schema.scan, kept))
    binner = Binner(schema, "population", weight.unchecked if weight else None, bins, chosen)
    drafts = draft_attributes(
        settings.roles, schema, binner, apart=apart or "best" in settings.roles.reference
    )
    totals = count_totals(schema, where, decision, drafts, weight, keep_unknown=keep_unknown)

    if drafts and not keep_unknown:
        kept.append(quoting.any_of(draft.known for draft in drafts))
    # A filter that removes nothing would still be paid for in every pass.
    needed = weight is not None or totals.ledger.used < totals.ledger.read
    db.view("records", filtered(schema.scan, kept if needed else []))
    if settings.output.save_records:
        save_records(db, settings.output.save_records, schema.files)
    saved = None
    if schema.recipe is None:
        saved = str(Path(settings.output.save_records or _SAVED_RECORDS).absolute())
        select = plain_parquet_sql([Path(saved)])
    else:
        select = db.printed(filtered(schema.recipe, kept))
    return Records(
        schema=schema,
        binner=Binner(schema, "records", weight.sql if weight else None, bins, binner.chosen),
        decision=decision,
        weight=weight,
        attributes=totals.attributes,
        cells=totals.cells,
        partitions=partitions(totals, settings.roles),
        ledger=totals.ledger,
        kept=tuple(kept),
        select=select,
        saved=saved,
    )


def save_records(db: Database, path: str, inputs: Iterable[Path]) -> None:
    check_destination(Path(path), inputs)
    # A confined database can write only in its own folder.
    copy, rows = scratch_file(db.local.folder, ".parquet"), db.fetched("SELECT * FROM records")
    db.local.run(f"COPY ({rows}) TO {quoting.string(str(copy))} (FORMAT parquet)")
    with written_whole(Path(path)) as draft, copy.open("rb") as source, draft.open("wb") as target:
        shutil.copyfileobj(source, target)
    copy.unlink()


def require_roles(settings: Settings) -> None:
    require_decision(settings)
    require_groups(settings)


def require_decision(settings: Settings) -> None:
    sides = [side for side in (settings.roles.adverse, settings.roles.favourable) if side]
    column, modelled = settings.modelling.model_column, settings.modelling.model is not None
    example = f"--favourable {column}=1" if modelled else "--adverse deny=yes"
    if not sides:
        raise InputError(f"Name the decision with --adverse or --favourable, as in {example}.")
    if modelled and not any(mentions(each, column) for each in (*sides, *settings.source.define)):
        raise InputError(
            f"With --model the decision must be about its output, as in {example}. To set "
            "recorded decisions beside it, name them with --compare."
        )


def require_groups(settings: Settings) -> None:
    if not settings.roles.protected:
        raise InputError(
            "Name a group with --protected, as in --protected sex or --protected sex=female."
        )
