"""Looks at the whole of each text column, to learn what it holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.cells.dates import Dates
from faircube.engine.sources.cells.numbers import Numbers
from faircube.sql import cleaning, quoting, surveys
from faircube.sql.value_counts import SHORT_ROWS

MOST_VALUES = 2_000
_RELATION = "cells"
_FIRST_ROWS = 20_000
# A query's memory grows with its rows times its columns.
_CELLS = 8_000_000
# Counting a long column of few values takes no memory, but planning it takes time.
_FEW_TOGETHER = 32
_NIL = re.compile(cleaning.NIL)
# Excel's accounting format pads its zero so. A dash that is typed in such a cell has one space.
_PADDED_ZERO = re.compile(r"\s+-\s{2,6}")

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Survey:
    """What a text column holds.

    `rows` has every value if `is_complete`, and otherwise an example of each shape.
    """

    name: str
    markers: Sequence[str]
    rows: Sequence[Row]
    is_complete: bool
    dash_is_zero: bool

    @cached_property
    def unknowns(self) -> list[str]:
        """The markers that occur, as the file spells them."""
        markers = set(self.markers)
        return sorted({value for value, folded, *_ in self.rows if folded in markers})

    @cached_property
    def examples(self) -> list[str]:
        return sorted({value for value, *_ in self.rows if value} - set(self.unknowns))

    @cached_property
    def numbers(self) -> Numbers:
        # Past this many shapes the examples are not all there, and it is free text in any case.
        if len(self.rows) > MOST_VALUES:
            return Numbers([])
        dashes = set(filter(_NIL.fullmatch, self.examples))
        if dashes and not self.dash_is_zero:
            dashes -= {v for v, _, _, raw, _ in self.rows if not _PADDED_ZERO.fullmatch(raw or "")}
        return Numbers(self.examples, sorted(dashes))

    @cached_property
    def dates(self) -> Dates | None:
        return Dates.of(self.examples) if len(self.rows) <= MOST_VALUES else None

    @cached_property
    def untidy(self) -> dict[str, str | None]:
        """Untidy values, each with its tidy form."""
        return {raw: value for value, _, _, raw, _ in self.rows if raw is not None}

    @cached_property
    def cell(self) -> str:
        """The column with its spaces trimmed and its markers gone, if it has any."""
        cell = quoting.name(self.name)
        return self.known(cleaning.tidy(cell) if self.untidy else cell)

    def tidied(self, cell: str) -> str:
        """Tidies just the values that this column has, and so is quicker than `cell`."""
        if not self.untidy:
            return cell
        if self.is_complete and len(self.untidy) <= cleaning.FEW_BRANCHES:
            return cleaning.respelled(cell, self.untidy)
        return cleaning.tidy_quickly(cell)

    def known(self, cell: str) -> str:
        """A tidy cell, or NULL for a marker."""
        markers = {folded for _, folded, *_ in self.rows} & set(self.markers)
        if not (self.numbers.are_present and self.numbers.are_all):
            # The survey may take everyday numbers as one, and so not say which occur.
            markers.update(Numbers(self.markers).under("."))
        return cleaning.without(cell, sorted(markers)) if markers else cell

    @property
    def tally_sql(self) -> str:
        cell = quoting.name(self.name)
        return surveys.cleaned_tally_sql(cell, self.tidied("raw"), self.known("tidy"))


class Surveyor:
    """Asks about many columns of a SELECT at once. It has at most so many rows."""

    def __init__(self, db: DuckDB, select: str, rows: int) -> None:
        self._db, self._is_short = db, rows <= SHORT_ROWS
        self._together = max(_CELLS // max(rows, 1), 1)
        db.view(_RELATION, select)

    def surveys(self, markers: Mapping[str, Sequence[str]], dash_is_zero: bool) -> list[Survey]:
        """For each column that `markers` names."""
        cells = {name: quoting.name(name) for name in markers}
        if not cells:
            return []

        def tallies(names: Sequence[str], most: int | None, *, by_class: bool) -> str:
            own = [cells[name] for name in names]
            return surveys.tallies_sql(
                _RELATION, own, most, by_class=by_class, is_short=self._is_short
            )

        def values(names: Sequence[str], *, by_class: bool) -> str:
            return surveys.values_sql(tallies(names, MOST_VALUES + 1, by_class=by_class))

        def shapes(names: Sequence[str]) -> str:
            own = [markers[name] for name in names]
            return surveys.shapes_sql(tallies(names, None, by_class=True), own, MOST_VALUES + 1)

        def unfinished() -> list[str]:
            return [name for name in cells if not 0 < len(found.get(name, ())) <= MOST_VALUES]

        # Most columns have few values, and are surveyed with no work for each cell.
        [variety] = self._db.rows(surveys.variety_sql(_RELATION, [*cells.values()], _FIRST_ROWS))
        few = [name for name, n in zip(cells, variety, strict=True) if n < MOST_VALUES / 2]
        together = len(cells) if self._is_short else _FEW_TOGETHER
        found = self._rows(few, partial(values, by_class=False), together)
        found |= self._rows(unfinished(), partial(values, by_class=True), self._together)
        many = self._rows(unfinished(), shapes, self._together)
        found |= many
        return [
            Survey(name, markers[name], found[name], name not in many, dash_is_zero)
            for name in cells
        ]

    def spellings(self, columns: Sequence[Survey]) -> dict[str, dict[str, Counter[str]] | None]:
        """Each column's values that are spelled in several ways. None if there are too many."""
        found = self.ask(
            {each.name: each.tally_sql for each in columns if not each.is_complete},
            partial(surveys.clashes_sql, most=MOST_VALUES + 1),
        )
        return {
            each.name: _clashes(found.get(each.name, each.rows), each.markers) for each in columns
        }

    def ask(
        self, branches: Mapping[str, str], around: Callable[[str], str] = str
    ) -> dict[str, list[Row]]:
        """The rows of each column's own branch, by a query that is written `around` them."""

        def query(names: Sequence[str]) -> str:
            cells, own = [quoting.name(n) for n in names], [branches[n] for n in names]
            return around(surveys.branches_sql(_RELATION, cells, own, held=self._is_short))

        return self._rows(list(branches), query, self._together)

    def _rows(
        self, names: Sequence[str], query: Callable[[Sequence[str]], str], together: int
    ) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {name: [] for name in names}
        for start in range(0, len(names), together):
            batch = names[start : start + together]
            for row in self._db.rows(query(batch)):
                found[batch[row[0]]].append(row[1:])
        return found


def _clashes(rows: Sequence[Row], markers: Sequence[str]) -> dict[str, Counter[str]] | None:
    if len(rows) > MOST_VALUES:
        return None
    unknown = set(markers)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for value, folded, n, _, alike in rows:
        if value and folded not in unknown:
            spellings[alike][value] += n
    return {alike: spellings[alike] for alike in sorted(spellings) if len(spellings[alike]) > 1}
