"""`explain`: one finding of a case, in full."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.backends.duckdb import connect
from faircube.engine.case.attribution import relatives
from faircube.engine.case.comparators import DIRECTIONS, Behind
from faircube.engine.case.opening import Case, opened
from faircube.engine.case.recount import counting_sql, moved_files, stand_alone_sql
from faircube.engine.case.rerun import reopened
from faircube.engine.case.screen import explain_screen
from faircube.engine.errors import InputError, listed
from faircube.engine.output.formats import Document, write_file
from faircube.engine.output.wording import counted
from faircube.engine.progress import Progress
from faircube.engine.records.records import save_records
from faircube.engine.result import Result, packaged
from faircube.engine.settings.settings import Settings


def explain(asked: Settings, progress: Progress) -> Result:
    with opened(asked.data) as case:
        finding = _finding(case, asked.reopening.id or "")
        row, notes = finding.row(0, named=True), []
        counting = counting_sql(case, row)
        tables = {"findings": finding}
        if case.command in ("measure", "discover"):
            tables |= relatives(case, row)
        wanted = (asked.reopening.records, asked.reopening.comparators, asked.output.save_records)
        if counting is None and (any(wanted) or asked.output.show_sql):
            raise InputError(
                "This finding is not a plain count of records, so it has no SQL or records of its "
                "own. To check it, run: faircube verify"
            )
        if counting and any(wanted):
            notes += _write_records(case, row, counting, asked, progress)
        sql = _sql(case, counting, asked, notes) if counting else ""
        screen = partial(explain_screen, case, tables, asked.output.top)
        screen()
        lazy = {name: table.lazy() for name, table in tables.items()}
        return packaged(
            asked,
            case.manifest["records"],
            case.guarded(asked.reopening.source),
            lazy,
            screen,
            sql,
            notes=notes,
        )


def _finding(case: Case, wanted: str) -> pl.DataFrame:
    rows = case.scan().filter(pl.col("id").str.starts_with(wanted.lower())).head(6).collect()
    if rows.height != 1:
        first = case.scan().head(3).collect()["id"]
        raise InputError(
            f"Several findings start so: {listed(rows['id'], 5)}. Give more of the id."
            if rows.height
            else f"The case has no finding {wanted!r}. The ids are in findings.csv and the "
            f"report; the first are {listed(first)}."
        )
    return rows


def _sql(case: Case, counting: str, asked: Settings, notes: list[str]) -> str:
    reads, moved = case.manifest["recount"]["reads"], moved_files(case, asked.reopening.source)
    if reads and asked.output.save_records:
        moved[reads] = str(Path(asked.output.save_records).absolute())
    elif reads and asked.output.show_sql and not Path(case.located(reads)).is_file():
        notes.append(
            "Plain SQL cannot read this source. Add --save-records FILE, and it will read that."
        )
    try:
        with connect() as db:
            return stand_alone_sql(case, counting, db, moved)
    except InputError as error:
        if asked.output.show_sql:
            raise
        notes.append(f"This finding's SQL is withheld. {error}")
        return ""


def _write_records(
    case: Case, row: Mapping[str, Any], counting: str, asked: Settings, progress: Progress
) -> list[str]:
    options, notes = asked.reopening, []
    if options.comparators and "reference" not in row:
        raise InputError("--comparators is for the findings of measure and discover.")
    with reopened(case, asked, progress) as (schema, is_changed):
        schema.db.check(counting)
        counts = schema.db.frame(counting).row(0, named=True)
        if is_changed or any(row[name] != n for name, n in counts.items()):
            raise InputError(
                "The source has changed since the case was saved, so its records are not those "
                f"behind it. To see what changed, run: faircube verify {case.folder}"
            )
        inputs, behind = (*case.guarded(), *schema.files), Behind(case, row, schema)
        blank = Document(tables={}, figures={}, texts={}, settings={}, records={}, inputs=inputs)

        def write(rows: pl.DataFrame, path: str) -> None:
            write_file(replace(blank, tables={"findings": rows.lazy()}), Path(path), None)

        if asked.output.save_records:
            save_records(schema.db, asked.output.save_records, inputs)
        if options.records:
            write(rows := behind.records(), options.records)
            notes.append(f"Wrote {counted(rows.height, 'row')} to {options.records}.")
        if options.comparators:
            write(pairs := behind.comparators(asked, notes), options.comparators)
            each = (f"{(pairs[:, 0] == way).sum() // 2} {way}" for way in DIRECTIONS)
            notes.append(
                f"Wrote pairs to {options.comparators}: {' and '.join(each)}. Read both "
                "directions: such pairs can be found even where there is no gap."
            )
    return notes
