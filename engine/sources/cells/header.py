"""Finds the header among the first rows of a sheet or a delimited file, and names the columns."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.options import Source
from faircube.engine.settings.parsers import split_row
from faircube.engine.sources import hmda_register
from faircube.engine.sources.cells.subheaders import (
    are_numbers,
    is_unlike_the_rest,
    likely_subheaders,
    sure_subheaders,
)
from faircube.engine.sources.hmda import unwritten_header
from faircube.engine.sources.names import without_controls
from faircube.sql.cleaning import SPACES

SAMPLE_ROWS = 200
_PREAMBLE_ROWS = 40


@dataclass(frozen=True)
class Header:
    """A table's column names. The data starts after `rows` rows."""

    rows: int
    cells: tuple[str, ...]
    notes: tuple[str, ...]
    # For names that only a lower row has, how to make that row the header.
    doubts: Mapping[str, str] = field(default_factory=dict)


def tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip(SPACES)


def find_header(sample: Sequence[Sequence[str]], options: Source, file: str) -> Header:
    rows = [[tidied(cell) for cell in row] for row in sample]
    if not any(map(any, rows)):
        raise InputError(f"There is nothing to audit: {file} is empty.")
    if options.header_row and options.header_row > len(rows):
        raise InputError(f"--header-row must be within the first {len(rows)} rows of {file}.")
    given = [tidied(name) for entry in options.header_names for name in split_row(entry)]
    if given and options.header_row:
        return Header(options.header_row, tuple(given), ())
    if given:
        at = _first_record(rows, len(given))
        return Header(at, tuple(given), _titles(rows, at, "The records start at"))
    if standard := unwritten_header(rows[0]):
        return Header(0, standard, ("Read as HMDA's modified LAR, which has no header.",))
    if (sheet := hmda_register.first_record(rows, options, file)) is not None:
        return Header(sheet, hmda_register.FIELDS, (hmda_register.NOTE,))
    at = options.header_row - 1 if options.header_row else _first_full_row(rows)
    cells, body = rows[at], rows[at + 1 :]
    # A delimiter at the end of the line makes no column.
    while (
        cells
        and not cells[-1]
        and not any(len(row) >= len(cells) and row[len(cells) - 1] for row in body)
    ):
        cells = cells[:-1]
    if not any(cells):
        raise InputError(f"--header-row: row {at + 1} of {file} is blank.")
    sure = sure_subheaders(body)
    likely = likely_subheaders(cells, body[sure:])
    if not options.header_row and _is_like_a_record(cells, body[sure + likely :]):
        raise InputError(
            f"The first row of {file} looks like a record, not a header: {listed(cells, 5)}. Name "
            f"the columns with --header-names, or confirm it with --header-row {at + 1}."
        )
    notes = [] if options.header_row else [*_titles(rows, at, "The header is")]
    for index, row in enumerate(body[: sure + likely]):
        start, shown = f"Row {at + index + 2}", listed(filter(None, row), 3)
        if index < sure:
            notes.append(f"{start} is part of the header, and is not read: {shown}.")
        elif options.header_row:
            notes.append(f"{start} looks like labels, but --header-row makes it a record: {shown}.")
        else:
            notes.append(
                f"{start} holds labels or units, and is not read: {shown}. If it is a record, add "
                f"--header-row {at + 1}."
            )
    if options.header_row:
        return Header(at + 1 + sure, tuple(cells), tuple(notes))
    if is_unlike_the_rest(records := body[sure + likely :]):
        number = at + sure + likely + 2
        notes.append(
            f"Row {number} is read as a record, but shares no value with those below it: "
            f"{listed(records[0], 3)}. If it holds labels, add --header-row {number} and "
            "--header-names."
        )
    return Header(at + 1 + sure + likely, tuple(cells), tuple(notes), _lower_names(rows, at))


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, the wider on a tie, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(widths.items(), key=lambda each: (each[1], each[0]), default=(0, 0))


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    """Names that SQL can tell apart. A blank or repeated one gets its position."""
    check_width(len(header))
    taken = {cell.lower() for cell in header}
    names: dict[str, str] = {}
    for position, cell in enumerate(header, start=1):
        name = without_controls(cell)
        while not name or name.lower() in names or (name != cell and name.lower() in taken):
            name = f"{name or 'column'}_{position}"
        names[name.lower()] = name
    return tuple(names.values())


def check_width(columns: int) -> None:
    if columns > limits.COLUMNS:
        raise InputError(
            f"The source has {columns:,} columns, and the limit is {limits.COLUMNS:,}. Export only "
            "those that the audit needs."
        )


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    width, _ = usual_width(rows)
    fullest = max(sum(map(bool, row)) for row in rows if len(row) == width)
    for index, row in enumerate(rows):
        filled = sum(map(bool, row))
        set_apart = index + 1 < len(rows) and not any(rows[index + 1])
        is_title = filled <= fullest / 2 and (bool(row and row[0]) or fullest > 2)
        is_prose = len(row) != width and (set_apart or row[0].startswith("#") if row else True)
        if filled and not is_title and not is_prose:
            return index
    return next(index for index, row in enumerate(rows) if any(row))


def _first_record(rows: Sequence[Sequence[str]], width: int) -> int:
    """Where a file with no header starts. A record with many blanks is not a title."""
    first = _first_full_row(rows)
    for index, row in enumerate(rows[:first]):
        filled = sum(map(bool, row))
        if len(row) != width and not any(rows[index + 1]):
            continue
        if (filled > 1 and len(row) == width) or _values_in(row, rows[index + 1 :]):
            return index
    return first


def _titles(rows: Sequence[Sequence[str]], at: int, start: str) -> tuple[str, ...]:
    titles = [" ".join(filter(None, row)) for row in rows[:at] if any(row)]
    note = f"{start} row {at + 1}. Above it, and not read: {listed(titles, 3)}."
    return (note,) if titles else ()


def _lower_names(rows: Sequence[Sequence[str]], at: int) -> dict[str, str]:
    """A report's parameters can pass for a header. The real one is fuller, or is set apart."""
    taken = {cell.lower() for cell in rows[at]}
    for index, row in enumerate(rows[at + 1 : _PREAMBLE_ROWS], start=at + 1):
        stands_out = sum(map(bool, row)) > sum(map(bool, rows[at])) or not any(rows[index - 1])
        if stands_out and sum(map(bool, row)) > 1 and not _values_in(row, rows[index + 1 :]):
            return {
                cell.lower(): f"there is no column {cell!r} in row {at + 1}, which was taken as "
                f"the header, but row {index + 1} has it. Add --header-row {index + 1}."
                for cell in row
                if cell and cell.lower() not in taken
            }
    return {}


def _values_in(cells: Sequence[str], records: Sequence[Sequence[str]]) -> int:
    """How many of these cells are numbers, or are met again in their column."""
    return sum(
        any(len(row) > index and row[index] == cell for row in records) or are_numbers({cell})
        for index, cell in enumerate(cells)
        if cell
    )


def _is_like_a_record(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Are most of its cells numbers, or met again below? A repeated header does not count."""
    records = [row for row in body if list(row[: len(cells)]) != list(cells)]
    again = _values_in(cells, records)
    # Columns may well be named 0, 1, 2..., as pandas names them.
    numbered = [cell for cell in cells if cell] == [str(n) for n in range(sum(map(bool, cells)))]
    return again > len(cells) / 2 and not numbered
