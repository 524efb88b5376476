"""Rows between a header and its records: units, rules, and the questions of a survey."""

import re
from collections.abc import Sequence

from faircube.engine.sources.cells.dates import Dates
from faircube.engine.sources.cells.markers import MARKERS
from faircube.engine.sources.cells.numbers import Numbers

Rows = Sequence[Sequence[str]]

_MOST = 4
_ENOUGH_FOR_UNITS = 20
_ENOUGH_FOR_LABELS = 3
_ENOUGH_COLUMNS = 3
# What Qualtrics puts last in its header, and the rule that a database's console draws.
_MACHINE_MADE = re.compile(r"""\{["']ImportId["']:.*|[-=+]{3,}""", re.DOTALL)
_SURVEY_MONKEY = ("Response", "Open-Ended Response")


def sure_subheaders(body: Rows) -> int:
    """How many rows are still the header, by a mark that no record has."""
    for index, row in enumerate(body[:_MOST]):
        marked = [cell for cell in row if _MACHINE_MADE.fullmatch(cell)]
        # Dashes may also stand for unknown, so they count only straight under the names.
        if marked and len(marked) == len(row) and (index == 0 or "ImportId" in marked[0]):
            return index + 1
    return 0


def likely_subheaders(header: Sequence[str], body: Rows) -> int:
    """How many rows are unlike all the records below them, as labels and units are."""
    rows = 0
    while rows < min(_MOST, len(body)) and (
        _is_units(body[rows:]) or _is_labels(header, body[rows:])
    ):
        rows += 1
    return rows


def is_unlike_the_rest(body: Rows) -> bool:
    """Is the first row all new words, above columns of few values? It may be labels or a record."""
    if not body or len(records := _records(body)) < _ENOUGH_FOR_UNITS:
        return False
    columns = [set(column) for column in zip(*records, strict=True)]
    return sum(len(below) <= len(records) / 4 for below in columns) >= 2 and all(
        cell and cell not in below and cell.lower() not in MARKERS and not _are_typed({cell})
        for cell, below in zip(body[0], columns, strict=True)
    )


def are_numbers(cells: set[str]) -> bool:
    return any(cells) and Numbers(sorted(cells - {""})).are_all


def _are_typed(cells: set[str]) -> bool:
    known = {cell for cell in cells if cell and cell.lower() not in MARKERS}
    return bool(known) and (are_numbers(known) or Dates.of(sorted(known)) is not None)


def _records(body: Rows) -> Rows:
    return [row for row in body[1:] if len(row) == len(body[0]) and any(row)]


def _is_units(body: Rows) -> bool:
    """Is the first row words above columns of numbers, and blank above the others?"""
    if len(records := _records(body)) < _ENOUGH_FOR_UNITS:
        return False
    above_numbers = False
    for cell, below in zip(body[0], map(set, zip(*records, strict=True)), strict=True):
        if not cell or cell.lower() in MARKERS:
            continue
        if cell[0] in "([" and cell not in below:
            above_numbers |= are_numbers(below)
        elif are_numbers(below) and not are_numbers({cell}):
            above_numbers = True
        else:
            return False
    return above_numbers


def _is_labels(header: Sequence[str], body: Rows) -> bool:
    """Is the first row only words that no record has, and do they read as labels?"""
    row, records = body[0], _records(body)
    if len(records) < _ENOUGH_FOR_LABELS or sum(map(bool, row)) < 2:
        return False
    columns = [set(column) for column in zip(*records, strict=True)]
    if any(
        cell and (cell in below or cell.lower() in MARKERS or _are_typed({cell}))
        for cell, below in zip(row, columns, strict=True)
    ):
        return False
    if any(
        cell.endswith("?") or cell in _SURVEY_MONKEY or _letters(cell) == _letters(name)
        for cell, name in zip(row, header, strict=False)
        if _letters(cell)
    ):
        return True
    # As "Sex of applicant" and "Was hired" do, under sex and hired.
    repeats = sum(
        len(_letters(name)) > 2 and _letters(name) in map(_letters, cell.split())
        for cell, name in zip(row, header, strict=False)
    )
    if repeats >= max(2, len(row) / 2):
        return True
    # One odd record can have new words too, but hardly a different one in each regular column.
    later = [set(column) for column in zip(*records[_MOST:] or records, strict=True)]
    typed = [_are_typed(below) for below in later]
    regular = sum(t or len(c) <= len(records) / 4 for t, c in zip(typed, later, strict=True))
    words = all(row) and len(set(row)) == len(row)
    return words and any(typed) and regular >= _ENOUGH_COLUMNS + (sum(typed) == 1)


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())
