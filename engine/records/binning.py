"""Turns a column into items: its values, bands of its numbers, or periods of its dates."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.records.schema import Schema
from faircube.sql import items, profile
from faircube.sql.columns import Column
from faircube.sql.quoting import Predicate

# A number of bands, their edges, a period, or "values".
Bins = int | tuple[str, ...] | str

FEW_VALUES = 12
_QUARTILES = 4
_IDENTIFIER_ROWS = 20
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|number|index|rownames))$|[a-z]I[dD]$")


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
    is_identifier: bool = False


@dataclass(frozen=True)
class _Numbers:
    rows: int
    known: int
    spread: float | None
    roughly_distinct: int
    whole: bool | None


class Binner:
    """Chooses items from the records in one relation, and remembers the bands that it chose."""

    def __init__(
        self,
        schema: Schema,
        relation: str,
        weight: str | None,
        bins: dict[str, Bins],
        chosen: dict[str, tuple[str, ...] | str],
    ) -> None:
        self._schema, self._db, self._relation, self._weight = schema, schema.db, relation, weight
        self.bins, self.chosen = bins, chosen
        self._ranges: dict[Column, _Numbers] = {}

    def items_of(
        self, column: Column, least: int, *, may_identify: bool, most: int | None = None
    ) -> BinnedColumn:
        """The items that have `least` records. An unknown value is an item of its own.

        With `most`, a column of more values than that is given up on, and has only some items.
        """
        numeric = column.kind in ("integer", "real", "mixed") and column.name not in self.bins
        if may_identify and numeric and _like_row_numbers(column, self._numbers(column)):
            by_value = self._values(column, least)
            if by_value.is_identifier:
                return by_value
        bands = self.bands(column)
        if bands is None:
            return self._values(column, least, most)
        return BinnedColumn(column=column, coding=items.coding_of(bands), values=len(bands))

    def keep_values(self, names: Iterable[str]) -> None:
        """These columns hold codes, and so get no bands."""
        self.bins = self.bins | dict.fromkeys(names, "values")

    def bands(self, column: Column) -> list[Predicate] | None:
        """The column's bands, the unknown value last if it occurs. None if it keeps its values."""
        bins = self.chosen.get(column.name, self.bins.get(column.name))
        if bins == "values" or column.kind in ("text", "boolean"):
            return None
        if column.kind in ("date", "timestamp"):
            return self._periods(column, bins)
        numbers = self._numbers(column)
        words = self._words(column, FEW_VALUES + 1 if bins is None else limits.GROUPS)
        if bins is None and (len(words) > FEW_VALUES or self._is_few(column, numbers, words)):
            return None
        edges = (
            bins if isinstance(bins, tuple) else self._quantiles(column, int(bins or _QUARTILES))
        )
        self.chosen[column.name] = edges
        if words:
            self._schema.notes.append(
                f"Beside its numbers {column.name} holds {listed(words, 4)}, each kept as an item."
            )
        others = [*words, *([None] if numbers.known < numbers.rows else [])]
        alone = [items.value_item(column, value) for value in others]
        return items.band_items(column, edges) + alone

    def _values(self, column: Column, least: int, most: int | None = None) -> BinnedColumn:
        query = profile.values_sql(self._relation, column, self._weight, least)
        rows = self._db.rows(f"{query} LIMIT {most}" if most else query)
        distinct, known, unknown, alike = rows[0][2:]
        if alike:
            self._schema.warn_of_spellings(column)
        # Commonest first, so that the items that can still be frequent are always the first few.
        frequent = sorted((-n, value is None, value) for value, n, *_ in rows if n)
        values = [value for *_, value in frequent]
        return BinnedColumn(
            column=column,
            coding=items.value_coding(
                column, values, complete=sum(v is not None for v in values) == distinct
            ),
            values=distinct + unknown,
            supports=tuple(-n for n, *_ in frequent),
            kept=tuple(values),
            is_identifier=distinct == known >= _IDENTIFIER_ROWS,
        )

    def _numbers(self, column: Column) -> _Numbers:
        if column not in self._ranges:
            [row] = self._db.rows(profile.number_range_sql(self._relation, column))
            self._ranges[column] = _Numbers(*row)
        return self._ranges[column]

    def _words(self, column: Column, most: int) -> list[str]:
        if column.kind != "mixed":
            return []
        return [word for (word,) in self._db.rows(profile.words_sql(self._relation, column, most))]

    def _is_few(self, column: Column, numbers: _Numbers, words: list[str]) -> bool:
        if numbers.roughly_distinct > 4 * FEW_VALUES:
            return False
        query = profile.commonest_sql(self._relation, column, 2 * FEW_VALUES + 1)
        distinct = len(self._db.rows(query)) - len(words)
        return distinct <= (FEW_VALUES if numbers.whole else 1)

    def _quantiles(self, column: Column, bands: int) -> tuple[str, ...]:
        rows = self._db.rows(profile.quantiles_sql(self._relation, column, self._weight, bands))
        # An edge at the greatest value would divide nothing, so it moves to just below.
        gaps = [(value, above) if above else (below, value) for below, value, above in rows]
        return tuple(
            dict.fromkeys(_short_edge(low, high) for low, high in gaps if low and "inf" not in low)
        )

    def _periods(self, column: Column, bins: Bins | None) -> list[Predicate]:
        found = [month for (month,) in self._db.rows(profile.months_sql(self._relation, column))]
        months = [month for month in found if month]
        days = (months[-1] - months[0]).days if months else 0
        period = str(bins or ("month" if days < 184 else "quarter" if days < 731 else "year"))
        self.chosen[column.name] = period
        step = items.MONTHS_IN[period]
        starts = sorted({date(m.year, (m.month - 1) // step * step + 1, 1) for m in months})
        unknown = [items.value_item(column, None)] if None in found else []
        return [items.period_item(column, start, period) for start in starts] + unknown


def read_bins(given: Sequence[str], schema: Schema) -> dict[str, Bins]:
    bins = {}
    for entry in given:
        name, _, setting = entry.rpartition("=")
        for column in schema.matching(name, "--bins", entry):
            bins[column.name] = _parse_bins(column, setting.strip())
    return bins


def bins_entry(name: str, cut: str | Sequence[str]) -> str:
    """Chosen bands as --bins takes them. A last comma tells one edge from a number of bands."""
    return f"{name}={cut if isinstance(cut, str) else ','.join(cut) + ',' * (len(cut) == 1)}"


def _parse_bins(column: Column, setting: str) -> Bins:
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
    if any(float(low) >= float(high) for low, high in pairwise(edges)):
        raise InputError(f"{problem}: each edge must be above the one before it.")
    return edges


def _like_row_numbers(column: Column, numbers: _Numbers) -> bool:
    """Amounts can all differ too, so row numbers must also be close together or named so."""
    if not numbers.whole or numbers.roughly_distinct < numbers.known / 2:
        return False
    return (numbers.spread or 0) < 2 * numbers.known or bool(_IDENTIFIER_NAME.search(column.name))


def _short_edge(low: str, high: str) -> str:
    """The shortest number that divides the records as `low` does, `high` being the next value."""
    edge = Decimal(low)
    for digits in range(4, 18):
        shorter = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(low)
        if shorter < Decimal(high):
            edge = shorter
            break
    return f"{edge.normalize() + 0:f}" if abs(edge.adjusted()) < 16 else low
