"""Turns a column into items: its values, bands of its numbers, or periods of its dates."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise

import numpy as np

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.records.schema import Schema
from faircube.engine.records.value_counts import NO_LIMIT, ValueCounter, ValueCounts, Wanted
from faircube.engine.settings import role_hints
from faircube.sql import items
from faircube.sql.columns import Column
from faircube.sql.quoting import Predicate
from faircube.sql.value_counts import FEW_VALUES

# A number of bands, their edges, a period, "values" or "linear".
Bins = int | tuple[str, ...] | str

_QUARTILES = 4
_IDENTIFIER_ROWS = 20
_CODE_RECORDS, _FEW_STRATA = 10, 25
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|number|index|rownames))$|[a-z]I[dD]$")


@dataclass(frozen=True, kw_only=True)
class BinnedColumn:
    """A column as items.

    `values` counts the column's items, those too rare to be in `coding` included.
    """

    column: Column
    coding: items.Coding
    values: int
    supports: tuple[int, ...] | None = None
    # The value of each item, if the items are values.
    kept: tuple[str | None, ...] = ()
    # Every record is in one of the items.
    is_complete: bool = False
    # Items that refinement added, which may overlap, each with its test on the encoded records.
    refined: tuple[tuple[Predicate, str], ...] = ()

    @property
    def items(self) -> list[Predicate]:
        return [*self.coding.items, *(item for item, _ in self.refined)]


class Binner:
    """Chooses items from the records in one relation, and remembers the bands that it chose."""

    def __init__(
        self,
        schema: Schema,
        counts: ValueCounter,
        bins: dict[str, Bins],
        chosen: dict[str, tuple[str, ...] | str],
        inherited: Mapping[str, Bins] | None = None,
    ) -> None:
        """`inherited` bands take the place of those that the records would give."""
        self._inherited = inherited or {}
        self._schema, self.counts, self.bins, self.chosen = schema, counts, bins, chosen

    def count(self, columns: Iterable[Column], least: int | None, most: int = NO_LIMIT) -> None:
        """Look at all these columns at once, so that choosing their items takes no more queries.

        With no `least`, that is enough only for their bands.
        """
        wanted: list[Wanted] = []
        for column in columns:
            if self._is_banded(column):
                wanted += filter(None, (self._numbers(column), self._words(column)))
            if (least and not self._is_banded(column)) or column.kind == "mixed":
                wanted.append(Wanted(column.sql, least, most))
        self.counts.count(wanted)

    def items_of(self, column: Column, least: int, most: int = NO_LIMIT) -> BinnedColumn:
        """The items that have `least` records. An unknown value is an item of its own.

        A column of over `most` values is given up on, and has none of them as items.
        """
        bands = self.bands(column, Wanted(column.sql, least, most))
        if bands is None:
            return self._values(column, least, most)
        return BinnedColumn(
            column=column, coding=items.coding_of(bands), values=len(bands), is_complete=True
        )

    def is_identifier(self, column: Column, least: int, most: int = NO_LIMIT) -> bool:
        """Amounts can all differ too, so row numbers must also be close together or named so."""
        is_banded = self._is_banded(column)
        if is_banded and (column.kind in ("date", "timestamp") or column.name in self.bins):
            return False
        counts = self.values_of(column, least, most)
        if not counts.n_values == counts.known_rows >= _IDENTIFIER_ROWS:
            return False
        if not is_banded or (
            (words := self._words(column)) and self.counts[words].n_all > FEW_VALUES
        ):
            return True
        numbers = self.counts[self._numbers(column)]
        is_dense = float(numbers.high or 0) - float(numbers.low or 0) < 2 * counts.known_rows
        return not numbers.fractions and (is_dense or bool(IDENTIFIER_NAME.search(column.name)))

    def values_of(self, column: Column, least: int, most: int = NO_LIMIT) -> ValueCounts:
        """Numbers that may be banded have their values listed only if they are few."""
        is_number = self._is_banded(column) and column.kind in ("integer", "real")
        return self.counts[self._numbers(column) if is_number else Wanted(column.sql, least, most)]

    def keep_values(self, names: Iterable[str]) -> None:
        """These columns hold codes, and so get no bands."""
        self.bins = self.bins | dict.fromkeys(names, "values")

    def keep_labels(self, columns: Iterable[Column]) -> None:
        """Give no bands to whole numbers that name officers or branches, unless --bins does."""
        free = [c for c in columns if c.kind in ("integer", "mixed") and c.name not in self.bins]
        self.keep_values(c.name for c in free if role_hints.is_unit(c.name))

    def keep_strata(self, columns: Sequence[Column], *, always: bool) -> None:
        """Give no bands to the whole numbers of --by, unless --bins does.

        If not `always`, they do get bands if they seldom repeat, or are many and named as an
        amount is.
        """
        self.keep_labels(columns)
        free = [c for c in columns if c.name not in self.bins and self._is_banded(c)]
        free = [c for c in free if c.kind in ("integer", "real", "mixed")]
        self.count(free, None)
        for column in free:
            numbers, name = self.counts[self._numbers(column)], column.name
            is_shared = numbers.n_known >= _CODE_RECORDS * numbers.n_values
            is_quantity = numbers.n_values > _FEW_STRATA and role_hints.is_amount(name)
            is_named = role_hints.is_period(name) or role_hints.is_class(name)
            if not numbers.fractions and (always or is_named or (is_shared and not is_quantity)):
                self.keep_values([name])

    def bands(self, column: Column, as_text: Wanted | None = None) -> list[Predicate] | None:
        """The column's bands, the unknown value last if it occurs. None if it keeps its values."""
        if not self._is_banded(column):
            return None
        bins, numbers = self._bins(column), self.counts[self._numbers(column)]
        if column.kind in ("date", "timestamp"):
            return self._periods(column, bins, numbers)
        if bins is None and not self.has_many_numbers(column, as_text):
            return None
        asked, words = self._words(column), self.words_of(column)
        values = self.counts[as_text or Wanted(column.sql)] if asked else numbers
        if asked and (n_words := self.counts[asked].n_all) > limits.GROUPS:
            raise InputError(
                f"--bins: beside its numbers {column.name} holds {n_words:,} other values, and the "
                f"limit is {limits.GROUPS:,}. Pick the numbers out with --define and TRY_CAST."
            )
        self.chosen[column.name] = edges = bins if isinstance(bins, tuple) else _edges(numbers)
        if words:
            self._schema.notes.append(
                f"Beside its numbers {column.name} holds {listed(words, 4)}, each kept as an item."
            )
        others = [*words, *([None] if values.unknown_rows else [])]
        return items.band_items(column, edges) + [
            items.value_item(column, value) for value in others
        ]

    def may_be_linear(self, column: Column, *, whatever_its_name: bool) -> bool:
        """Could it enter a regression as a number, as far as its type, its name and --bins say?"""
        if (
            column.kind not in ("integer", "real", "mixed")
            or self.bins.get(column.name) == "values"
        ):
            return False
        return whatever_its_name or column.name in self.bins or self._is_banded(column)

    def has_few_words(self, column: Column) -> bool:
        return not (asked := self._words(column)) or self.counts[asked].n_all <= FEW_VALUES

    def has_many_numbers(self, column: Column, as_text: Wanted | None = None) -> bool:
        """More than a few whole numbers or than one fraction, and beside them few words."""
        values = numbers = self.counts[self._numbers(column)]
        n_words = 0
        if asked := self._words(column):
            values, n_words = self.counts[as_text or Wanted(column.sql)], self.counts[asked].n_all
        least = 1 if numbers.fractions else FEW_VALUES
        return n_words <= FEW_VALUES and values.n_all - n_words > least

    def numbers_of(self, column: Column) -> ValueCounts | None:
        """Its numbers or its months, unless it holds codes or text."""
        return self.counts[self._numbers(column)] if self._is_banded(column) else None

    def words_of(self, column: Column) -> list[str]:
        """Those among a column's numbers."""
        return sorted(self.counts[asked].listed) if (asked := self._words(column)) else []

    def _bins(self, column: Column) -> Bins | None:
        bins = self.chosen.get(column.name, self.bins.get(column.name))
        return self._inherited.get(column.name) if bins in (None, "linear") else bins

    def _is_banded(self, column: Column) -> bool:
        """As far as can be told without looking at its values."""
        bins = self._bins(column)
        if bins is None and column.kind in ("integer", "mixed"):
            return not role_hints.is_code(column.name)
        return bins != "values" and column.kind not in ("text", "boolean", "nested")

    def _numbers(self, column: Column) -> Wanted:
        """The column's numbers, or its months."""
        if column.kind in ("date", "timestamp"):
            return Wanted(items.month_sql(column), least=0)
        bins = self.bins.get(column.name)
        return Wanted(column.as_number, bands=bins if isinstance(bins, int) else _QUARTILES)

    def _words(self, column: Column) -> Wanted | None:
        words = f"CASE WHEN {column.as_number} IS NULL THEN {column.sql} END"
        return Wanted(words, 0, limits.GROUPS) if column.kind == "mixed" else None

    def _values(self, column: Column, least: int, most: int) -> BinnedColumn:
        counts = self.values_of(column, least, most)
        if column.is_text and counts.n_unlike < counts.n_values:
            self._schema.warn_of_spellings(column)
        # Commonest first, so that the items that can still be frequent are always the first few.
        every = [*counts.listed.items(), (None, counts.n_unknown)]
        frequent = sorted((-n, value is None, value) for value, n in every if n >= least)
        values, n_items = (
            [value for *_, value in frequent],
            counts.n_values + (counts.n_unknown > 0),
        )
        has_all_known = sum(value is not None for value in values) == counts.n_values
        return BinnedColumn(
            column=column,
            coding=items.value_coding(column, values, complete=has_all_known),
            values=n_items,
            supports=tuple(-n for n, *_ in frequent),
            kept=tuple(values),
            is_complete=len(values) == n_items,
        )

    def _periods(self, column: Column, bins: Bins | None, counts: ValueCounts) -> list[Predicate]:
        found = sorted(map(int, counts.listed))
        months = [month for month in found if abs(month) != items.INFINITE]
        ends = np.array([months[0], months[-1]] if months else [0, 0]) - 1970 * 12
        days = np.ptp(ends.astype("datetime64[M]").astype("datetime64[D]")).astype(int)
        period = str(bins or ("month" if days < 184 else "quarter" if days < 731 else "year"))
        self.chosen[column.name] = period
        starts = sorted(
            {m if abs(m) == items.INFINITE else m - m % items.MONTHS_IN[period] for m in found}
        )
        unknown = [items.value_item(column, None)] if counts.unknown_rows else []
        return [items.period_item(column, start, period) for start in starts] + unknown


def _edges(numbers: ValueCounts) -> tuple[str, ...]:
    # An edge at the greatest value would divide nothing, so it moves to just below.
    gaps = [
        (value, above) if above else (below, value) for below, value, above in numbers.quantiles
    ]
    return tuple(
        dict.fromkeys(short_edge(low, high) for low, high in gaps if low and "inf" not in low)
    )


def read_bins(given: Sequence[str], schema: Schema) -> dict[str, Bins]:
    bins = {}
    for entry in given:
        name, _, setting = entry.rpartition("=")
        for column in schema.matching(name, "--bins", entry):
            bins[column.name] = parse_bins(column, setting.strip())
    return bins


def bins_entry(name: str, cut: str | Sequence[str]) -> str:
    """Chosen bands as --bins takes them. A last comma tells one edge from a number of bands."""
    return f"{name}={cut if isinstance(cut, str) else ','.join(cut) + ',' * (len(cut) == 1)}"


def parse_bins(column: Column, setting: str) -> Bins:
    problem = f"--bins {column.name}={setting}"
    if setting == "values":
        return setting
    if column.kind in ("date", "timestamp"):
        if setting not in items.MONTHS_IN:
            raise InputError(f"{problem}: dates are banded by year, quarter or month.")
        return setting
    if column.kind not in ("integer", "real", "mixed"):
        raise InputError(
            f"{problem}: only numbers and dates have bands, and this is {column.kind}."
        )
    if setting == "linear":
        return setting
    if setting.isascii() and setting.isdigit():
        if not 2 <= int(setting) <= limits.BANDS:
            raise InputError(
                f"{problem}: the number of bands must be from 2 to {limits.BANDS}. "
                f"For a single edge, end it with a comma: {column.name}={setting},"
            )
        return int(setting)
    edges = tuple(edge.strip() for edge in setting.rstrip(",").split(","))
    if not all(Column("", "real").literal(edge) and math.isfinite(float(edge)) for edge in edges):
        raise InputError(f"{problem}: give a number of bands, or edges such as 25,40,60.")
    if any(Decimal(low) >= Decimal(high) for low, high in pairwise(edges)):
        raise InputError(f"{problem}: each edge must be above the one before it.")
    return edges


def short_edge(low: str, high: str) -> str:
    """The shortest number that divides the records as `low` does, `high` being the next value."""
    edge = Decimal(low)
    for digits in range(4, 18):
        shorter = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(low)
        if shorter < Decimal(high):
            edge = shorter
            break
    return written(edge) or low


def written(edge: Decimal) -> str | None:
    """With no exponent, unless that would be too long."""
    return f"{edge.normalize() + 0:f}" if abs(edge.adjusted()) < 16 else None
