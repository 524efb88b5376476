"""Finds the header among the first rows of a sheet or a delimited file, and names the columns."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.options import Source
from faircube.engine.settings.parsers import split_row
from faircube.engine.sources.numbers import Numbers
from faircube.sql.cleaning import SPACES

SAMPLE_ROWS = 200
_ENOUGH_RECORDS = 20


@dataclass(frozen=True)
class Header:
    """A table's column names. The data starts after `rows` rows."""

    rows: int
    cells: tuple[str, ...]
    notes: tuple[str, ...]


def tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip(SPACES)


def find_header(sample: Sequence[Sequence[str]], options: Source, file: str) -> Header:
    rows = [[tidied(cell) for cell in row] for row in sample]
    if not any(map(any, rows)):
        raise InputError(f"There is nothing to audit: {file} is empty.")
    if options.header_row and options.header_row > len(rows):
        raise InputError(f"--header-row must be within the first {len(rows)} rows of {file}.")
    if options.header_names:
        given = [name for entry in options.header_names for name in split_row(entry)]
        return Header(options.header_row or 0, tuple(map(tidied, given)), ())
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
    if not options.header_row and _is_like_a_record(cells, body):
        raise InputError(
            f"The first row of {file} looks like a record, not a header: {listed(cells, 5)}. Name "
            f"the columns with --header-names, or confirm it with --header-row {at + 1}."
        )
    titles = [" ".join(filter(None, row)) for row in rows[:at] if any(row)]
    note = f"The header is row {at + 1}. Above it, and not read: {listed(titles, 3)}."
    notes = (note,) if titles and not options.header_row else ()
    if _is_units(body) and not options.header_row:
        units = f"Row {at + 2} holds units, and is not read: {listed(filter(None, body[0]), 4)}."
        return Header(at + 2, tuple(cells), (*notes, units))
    return Header(at + 1, tuple(cells), notes)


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
        name = cell.replace("\0", "")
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


def _is_units(body: Sequence[Sequence[str]]) -> bool:
    """Is the first row words above columns of numbers, and blank above the others?"""
    records = [row for row in body[1:] if len(row) == len(body[0]) and any(row)]
    if len(records) < _ENOUGH_RECORDS:
        return False
    above_numbers = False
    for cell, below in zip(body[0], map(set, zip(*records, strict=True)), strict=True):
        if not cell or (cell[0] in "([" and cell not in below):
            above_numbers |= bool(cell) and _are_numbers(below)
        elif _are_numbers(below) and not _are_numbers({cell}):
            above_numbers = True
        else:
            return False
    return above_numbers


def _are_numbers(cells: set[str]) -> bool:
    return any(cells) and Numbers(sorted(cells - {""})).are_all


def _is_like_a_record(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Are most of its cells numbers, or met again below? A repeated header does not count."""
    records = [row for row in body if list(row[: len(cells)]) != list(cells)]
    again = sum(
        any(len(row) > index and row[index] == cell for row in records) or _are_numbers({cell})
        for index, cell in enumerate(cells)
        if cell
    )
    # Columns may well be named 0, 1, 2..., as pandas names them.
    numbered = [cell for cell in cells if cell] == [str(n) for n in range(sum(map(bool, cells)))]
    return again > len(cells) / 2 and not numbered
