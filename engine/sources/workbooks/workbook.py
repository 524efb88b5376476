"""A sheet of an Excel or OpenDocument workbook."""

import logging
from functools import partial

import fastexcel
import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.cells.header import SAMPLE_ROWS, column_names, find_header
from faircube.engine.sources.frames import stored
from faircube.engine.sources.table import Part
from faircube.engine.sources.workbooks.formulas import unworked_columns
from faircube.engine.sources.workbooks.sheet_cells import read_cells
from faircube.sql.cleaning import LABEL_COLUMNS, TOTALS

# They would otherwise warn on stderr of every empty column and every chart.
for _library in ("fastexcel", "calamine"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_workbook(db: DuckDB, file: File, options: Source) -> Part:
    try:
        book = fastexcel.read_excel(file.path.read_bytes())
        sheet = _sheet(book, file, options.sheet)
        start = book.load_sheet(
            sheet, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string"
        )
        header = find_header(pl.DataFrame(start).fill_null("").rows(), options, file.name)
        # Every row is looked at, or text below the first thousand would be read as unknown.
        skipped = min(header.rows, start.total_height)
        load = partial(
            book.load_sheet, sheet, header_row=None, skip_rows=skipped, schema_sample_rows=None
        )
        read = read_cells(load, file.path)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read {file.name} as a workbook: {reason}. Save it again."
        ) from error
    if (body := read.body).is_empty():
        raise InputError(f"There is nothing to audit: the sheet {sheet!r} has no records.")
    beyond = [column for column in body[:, len(header.cells) :] if column.count()]
    if body.width < len(header.cells) or (beyond and options.header_names):
        raise InputError(
            f"The sheet {sheet!r} has {body.width} columns and {len(header.cells)} names."
        )
    cells = (*header.cells, *[""] * len(beyond))
    names = column_names(cells)
    columns = dict(zip(names, [*body[:, : len(header.cells)], *beyond], strict=True))
    places = {name: body.get_column_index(column.name) for name, column in columns.items()}
    first_column = start.selected_columns[0].absolute_index
    totals = _totals(body)
    unworked = unworked_columns(
        file.path, sheet, lambda row: row >= skipped and row - skipped not in totals
    )
    doubts = {
        name.lower(): f"{name} has formulas whose values are not stored in {file.name}. Open it "
        "in a spreadsheet program, recalculate, and save it again."
        for name, place in places.items()
        if first_column + place in unworked
    }
    doubts |= {
        name.lower(): f"{name} has times, and those of 24 hours or more cannot be read from an ods "
        "file. Save it as xlsx."
        for name, place in places.items()
        if place in read.unreadable
    }
    hours = {name for name, place in places.items() if place in read.in_hours}
    body = pl.DataFrame(columns)
    numeric = {name for name, kind in body.schema.items() if kind.is_numeric()}
    return Part(
        scan=stored(db, body.cast(pl.String)),
        names=names,
        header=cells,
        is_sheet=True,
        machine_written=frozenset(numeric | hours),
        doubts={**header.doubts, **doubts},
        remarks={name: ["Durations are read as hours in {}."] for name in hours},
        notes=header.notes,
    )


def _totals(body: pl.DataFrame) -> set[int]:
    """The rows that are labelled as totals, whose formulas no audit needs."""
    labels = (column.cast(pl.String).str.strip_chars() for column in body[:, :LABEL_COLUMNS])
    return {row for each in labels for row in each.str.contains(f"(?i)^{TOTALS}$").arg_true()}


def _sheet(book: fastexcel.ExcelReader, file: File, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        chosen = [name for name in names if name.strip().lower() == wanted.strip().lower()]
        if not chosen and wanted.isdecimal():
            chosen = names[int(wanted) - 1 : int(wanted)]
    elif len(names) > 1:
        starts = (
            book.load_sheet(name, header_row=None, n_rows=2, dtypes="string") for name in names
        )
        # A sheet of notes has one column, or one row.
        chosen = [s.name for s in starts if s.visible == "visible" and min(s.width, s.height) > 1]
    else:
        chosen = names
    if len(chosen) != 1:
        problem = f"has no sheet {wanted!r}" if wanted else "has several sheets"
        raise InputError(f"{file.name} {problem}. Name one of {listed(names)} with --sheet.")
    return chosen[0]
