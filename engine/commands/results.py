"""The last step of every command: from its tables to a result."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.records.records import Records, save_records
from faircube.engine.result.data import ResultData
from faircube.engine.result.in_records import in_records
from faircube.engine.result.manifest import About, Input, Manifest, Recount
from faircube.engine.settings.chosen import Chosen
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.settings_file import is_path_setting, joined_at
from faircube.engine.version import METHODS
from faircube.sql import amounts
from faircube.sql.files import plain_parquet_sql
from faircube.sql.records import recount_sql, view_sql

Tables = Mapping[str, pl.DataFrame | pl.LazyFrame]

MOST_RECOUNTED = 50
_SAVED_RECORDS = "records.parquet"


def packaged(
    settings: Settings,
    tables: Tables,
    sql: str,
    *,
    guarded: Iterable[Path],
    notes: Sequence[str] = (),
    about: About | None = None,
    figures: Mapping[str, Any] | None = None,
    subject: Manifest | None = None,
) -> ResultData:
    """A result that counted no records of its own."""
    manifest = Manifest(
        methods=METHODS,
        run_at=datetime.now(UTC).isoformat(),
        command=settings.command,
        settings=settings.as_dict,
        records=subject.records if subject else None,
        figures=dict(figures or {}),
        notes=list(dict.fromkeys(notes)),
        about=about or About(),
        fail_on=list(settings.output.fail_on),
        heading=settings.heading,
    )
    lazy = {name: table.lazy() for name, table in tables.items()}
    return ResultData(
        manifest=manifest, tables=lazy, sql=sql, guarded=tuple(guarded), subject=subject
    )


def finish(
    settings: Settings,
    records: Records,
    tables: Tables,
    about: About | None = None,
    *,
    recount: Sequence[tuple[str, str, str]] = (),
    figures: Mapping[str, Any] | None = None,
    derived: Mapping[str, Any] | None = None,
    chosen: Chosen | None = None,
    note_bands: bool = True,
    unsaid: Collection[str] = (),
) -> ResultData:
    """`recount` lists (protected, reference, context). `derived` is added to the settings.

    The note on bands leaves out the columns that are `unsaid`.
    """
    db, copy = records.db, settings.output.save_records
    if copy:
        save_records(db, records.relation, copy)
    bands = bands_of(records)
    if note_bands:
        db.log.notes.extend(bands_note(records, unsaid))
    counting = _recount(records, copy)
    definition, statements = _definition(counting), list[str]()
    if records.amount:
        statements += (
            db.printed(
                amounts.recount_sql(
                    (who, whom),
                    where,
                    records.amount.sql,
                    counting.weight,
                    is_logged=records.amount.is_logged,
                    has_zeros=records.amount.has_zeros,
                )
            )
            for who, whom, where in recount[:MOST_RECOUNTED]
        )
    elif recount:
        query = recount_sql(recount[:MOST_RECOUNTED], counting.adverse, counting.weight)
        statements.append(db.printed(query))
    data = packaged(
        settings,
        tables,
        _script([*definition, *db.log.statements, *statements]),
        guarded=db.log.files,
        notes=db.log.all_notes,
        about=with_roles(about or About(), records),
        figures=figures,
    )
    stored = {**data.manifest.settings, "bands": bands, **(derived or {})}
    manifest = replace(data.manifest, settings=stored, records=records.ledger, bands=bands)
    reference = {column: list(each.values[:2]) for column, each in records.rankings.items()}
    kind = records.weight.kind if records.weight else "counts"
    manifest = replace(
        manifest, chosen=replace(chosen or Chosen(), reference=reference, weight_kind=kind)
    )
    data = replace(data, manifest=manifest, recount_sql=_script([*definition, *statements]))
    data = in_records(data, records.steps)
    return _savable(data, settings, records, counting) if "save" in settings.accepted else data


def _script(statements: Sequence[str]) -> str:
    return ";\n\n".join(statements) + ";\n"


def bands_of(records: Records) -> dict[str, list[str] | str]:
    chosen = records.binner.chosen.items()
    return {name: cut if isinstance(cut, str) else list(cut) for name, cut in chosen}


def bands_note(records: Records, unsaid: Collection[str]) -> list[str]:
    cuts = [
        f"{n} by {cut}" if isinstance(cut, str) else f"{n} at {', '.join(cut)}"
        for n, cut in bands_of(records).items()
        if cut and n not in unsaid
    ]
    return [f"Bands (set them with --bins): {'; '.join(cuts)}."] if cuts else []


def _recount(records: Records, copy: str | None) -> Recount:
    reads = None if records.recipe else str(Path(copy or _SAVED_RECORDS).absolute())
    return Recount(
        setup=list(records.schema.setup),
        records=records.recipe or plain_parquet_sql([Path(reads or "")]),
        reads=reads,
        kept=list(records.kept),
        adverse=records.counted_sql,
        weight=records.printed_weight,
        amount=records.amount.sql if records.amount else None,
        **records.db.portable(),
    )


def _definition(recount: Recount) -> list[str]:
    view = view_sql("records", recount.records)
    if recount.dialect:
        # A warehouse's statements each hold the whole definition.
        return []
    if recount.reads:
        return [f"-- Plain SQL cannot read this source, so this needs --save-records.\n{view}"]
    return [*recount.setup, view]


def with_roles(about: About, records: Records) -> About:
    parts = {attribute.label: attribute.coding.items for attribute in records.attributes}
    about = replace(
        about,
        axes={label: [item.sql for item in items] for label, items in parts.items()},
        phrases={item.sql: item.words for items in parts.values() for item in items}
        | about.phrases,
        filters={each.holds.sql: each.holds.words for each in records.population.where},
        references=_references(records),
        choices={
            each.parts[group].sql: choices
            for each in records.partitions
            for group, (_, choices) in each.chosen.items()
            if choices > 1
        },
        periods=records.periods,
        adverse_records=int(records.cells.adverse.sum()),
    )
    if (decision := records.decision) is None:
        return about
    return replace(
        about,
        adverse=about.adverse or decision.adverse.words,
        favourable=about.favourable or decision.favourable.words,
        counted=decision.counted.words,
        adverse_records=int(records.cells.n.sum()) - about.adverse_records
        if decision.lets_off
        else about.adverse_records,
        truth=decision.truth.base.words if decision.truth else None,
    )


def _references(records: Records) -> dict[str, str]:
    """List the references that were chosen and are in use, each with the reason."""
    used = {x.parts[other].sql for x in records.partitions for other, _ in x.chosen.values()}
    found = {}
    for column, ranking in records.rankings.items():
        own = (x for x in records.attributes if x.label == column)
        parts = {value: x.coding.items[at].sql for x in own for value, at in x.values.items()}
        for value in (value for value in ranking.values if parts.get(value) in used):
            found[parts[value]] = ranking.why if value == ranking.values[0] else "next"
    return found


def _savable(
    data: ResultData, settings: Settings, records: Records, recount: Recount
) -> ResultData:
    """With what a case needs, so that it can be saved after the database has closed."""
    stored, origin = data.manifest.settings, records.schema.origin
    comparisons = stored.get("comparisons", data.manifest.figures.get("comparisons"))
    lists = {name: value for name, value in stored.items() if isinstance(value, list)}
    lenient = {n: [str(x) for x in each if isinstance(x, Lenient)] for n, each in lists.items()}
    objects = [Input(url=x, bytes=n, etag=tag) for x, (n, tag) in records.db.log.objects.items()]
    manifest = replace(
        data.manifest,
        versions={library: version(library) for library in ("duckdb", "polars", "scipy")},
        lenient={name: entries for name, entries in lenient.items() if entries},
        seed=stored["seed"],
        comparisons=data.table().height if comparisons is None else comparisons,
        inputs=[Input(**origin, rows=records.ledger.read)] if origin else objects,
        recount=recount,
    )
    paths: dict[str, Any] = {
        name: str(Path(value).expanduser().absolute())
        for name, value in stored.items()
        if isinstance(value, str) and value[0] not in "<-" and is_path_setting(name, value)
    }
    if joins := stored.get("join"):
        paths["join"] = [
            joined_at(x, lambda y: str(Path(y).expanduser().absolute())) for x in joins
        ]
    stamps = dict(records.db.log.stamps)
    saving = bool(settings.output.save)
    return replace(data, manifest=manifest, stamps=stamps, paths=paths, will_be_saved=saving)
