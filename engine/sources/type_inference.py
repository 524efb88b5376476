"""Looks at the whole of each text column, to learn what it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.dates import Dates
from faircube.engine.sources.numbers import Numbers
from faircube.sql import cleaning, quoting

MOST_VALUES = 2_000
RELATION = "cells"
_FIRST_ROWS = 20_000
_TOGETHER = 32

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

    @cached_property
    def unknowns(self) -> list[str]:
        """The markers that occur, as the file spells them."""
        return sorted({value for value, folded, *_ in self.rows if folded in self.markers})

    @cached_property
    def examples(self) -> list[str]:
        return sorted({value for value, *_ in self.rows if value} - set(self.unknowns))

    @cached_property
    def numbers(self) -> Numbers:
        # Past this many shapes the examples are not all there, and it is free text in any case.
        return Numbers(self.examples if len(self.rows) <= MOST_VALUES else [])

    @cached_property
    def dates(self) -> Dates | None:
        return Dates.of(self.examples) if len(self.rows) <= MOST_VALUES else None

    @cached_property
    def cell(self) -> str:
        """The column with its spaces trimmed and its markers gone, if it has any."""
        cell = quoting.name(self.name)
        if any(untidy for *_, untidy, _ in self.rows):
            cell = cleaning.tidy(cell)
        markers = {folded for _, folded, *_ in self.rows} & set(self.markers)
        if not (self.numbers.are_present and self.numbers.are_all):
            # The survey may take everyday numbers as one, and so not say which occur.
            markers.update(Numbers(self.markers).under("."))
        return cleaning.without(cell, sorted(markers)) if markers else cell

    def spellings(self, db: DuckDB) -> dict[str, Counter[str]] | None:
        """The values that are spelled in several ways. None if there are too many."""
        rows = self.rows
        if not self.is_complete:
            rows = db.rows(cleaning.clashes_sql(RELATION, self.cell, MOST_VALUES + 1))
        spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for value, folded, n, _, alike in rows:
            if value and folded not in self.markers:
                spellings[alike][value] += n
        clashes = {
            folded: spellings[folded] for folded in sorted(spellings) if len(spellings[folded]) > 1
        }
        return clashes if len(rows) <= MOST_VALUES else None


def surveys(db: DuckDB, markers: Mapping[str, Sequence[str]]) -> Iterator[Survey]:
    """Of the view RELATION, for each column that `markers` names."""
    cells = {name: quoting.name(name) for name in markers}
    if not cells:
        return
    # Most columns have few values, and are surveyed together with no work for each cell.
    [variety] = db.rows(cleaning.variety_sql(RELATION, list(cells.values()), _FIRST_ROWS))
    few = [name for name, values in zip(cells, variety, strict=True) if values < MOST_VALUES / 2]
    found: defaultdict[str, list[Row]] = defaultdict(list)
    for start in range(0, len(few), _TOGETHER):
        names = few[start : start + _TOGETHER]
        query = cleaning.survey_sql(
            RELATION, [cells[n] for n in names], MOST_VALUES + 1, by_class=False
        )
        for place, *row in db.rows(query):
            found[names[place]].append(tuple(row))
    for name, cell in cells.items():
        rows = found[name]
        if name not in few or len(rows) > MOST_VALUES:
            query = cleaning.survey_sql(RELATION, [cell], MOST_VALUES + 1, by_class=True)
            rows = [row[1:] for row in db.rows(query)]
        is_complete = len(rows) <= MOST_VALUES
        if not is_complete:
            rows = db.rows(cleaning.shapes_sql(RELATION, cell, markers[name], MOST_VALUES + 1))
        yield Survey(name, markers[name], rows, is_complete)
