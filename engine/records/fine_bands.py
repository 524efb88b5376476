"""Cuts each searched column as finely as refinement may: into fine bands, or into its values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Context, Decimal

import numpy as np

from faircube.engine.records.binning import BinnedColumn, Binner, Bins, short_edge, written
from faircube.engine.records.value_counts import ValueCounts, Wanted
from faircube.sql import items, refined_items
from faircube.sql.columns import Column
from faircube.sql.quoting import Predicate
from faircube.sql.value_counts import FINE_VALUES

_DATES = ("date", "timestamp")
# A set that leaves out no more than this is read by what it leaves out, and one no larger
# is listed.
_FEW_VALUES = 3
# One value with this share of the records.
_HEAP = 0.01


@dataclass(frozen=True, kw_only=True)
class FineColumn:
    """A column's parts, numbered from 0: its fine bands in order, and then its other values.

    A refined item is some of these parts.

    Attributes:
        edges: Between its bands. None if it has no order, and its parts are its items.
        numbers: The one whole number in each band, if there is only one.
        is_complete: Every record is in one of the parts.
    """

    column: Column
    edges: tuple[str, ...] | None = None
    numbers: tuple[str, ...] = ()
    values: tuple[str | None, ...] = ()
    is_complete: bool = True

    @property
    def bands(self) -> int:
        return 0 if self.edges is None else len(self.edges) + 1

    @property
    def size(self) -> int:
        return self.bands + len(self.values)

    @property
    def first_value(self) -> int:
        """The parts from here on are single values, and so can make a set."""
        return 0 if self.numbers else self.bands

    @property
    def sql(self) -> str:
        return refined_items.fine_code_sql(self.column, self.edges or (), self.values)

    def is_range(self, parts: Sequence[int]) -> bool:
        return parts[-1] < self.bands and parts[-1] - parts[0] < len(parts) < self.bands

    def is_outside(self, parts: Sequence[int]) -> bool:
        """Are they its bands at both ends, with one run left out?"""
        is_whole = parts[0] == 0 and parts[-1] == self.bands - 1
        return is_whole and bool((np.diff(parts) > 1).sum() == 1)

    def item(self, parts: Sequence[int]) -> Predicate:
        """`parts` ascend."""
        if self.is_range(parts) and not (self.numbers and len(parts) == 1):
            return self._range(parts[0], parts[-1])
        if self.is_outside(parts) and not (self.numbers and len(parts) <= _FEW_VALUES):
            at = int(np.diff(parts).argmax())
            ends = self._range(0, parts[at]), self._range(parts[at + 1], parts[-1])
            return refined_items.either_item(self.column, *ends)
        item, left_out = self._set(parts), sorted(set(range(self.size)) - set(parts))
        if not (self.is_complete and 0 < len(left_out) <= _FEW_VALUES < len(parts)):
            return item
        if left_out[0] < self.first_value:
            return item
        return replace(item, words=self._set(left_out, "anything but ").words)

    def _range(self, first: int, last: int) -> Predicate:
        edges = [None, *(self.edges or ()), None]
        item = refined_items.range_item(self.column, edges[first], edges[last + 1])
        if not (self.numbers and first and last + 1 < self.bands):
            return item
        words = f"{self.column.name} is from {self.numbers[first]} to {self.numbers[last]}"
        return replace(item, words=words)

    def _set(self, parts: Sequence[int], start: str = "") -> Predicate:
        numbers = [self.numbers[part] for part in parts if part < self.bands]
        values = [self.values[part - self.bands] for part in parts if part >= self.bands]
        if not self.bands:
            values.sort(key=lambda value: (value is None, len(value or ""), value))
        if self.column.kind == "mixed":
            return refined_items.set_item(self.column, numbers, values, start)
        return refined_items.set_item(self.column, (), [*numbers, *values], start)


def fine_columns(
    binner: Binner, columns: Sequence[BinnedColumn], given: Mapping[str, Bins]
) -> list[FineColumn]:
    """`given` is the user's own --bins. Where it has edges or a period, there are no others."""
    dates = (each.column for each in columns if each.column.kind in _DATES)
    binner.counts.count(_days(column) for column in dates if column.name not in given)
    return [_fine_column(binner, each, given.get(each.column.name)) for each in columns]


def _fine_column(binner: Binner, binned: BinnedColumn, bins: Bins | None) -> FineColumn:
    column, numbers = binned.column, binner.numbers_of(binned.column)
    is_banded = binned.supports is None
    if not (numbers and (is_banded or (column.kind != "mixed" and numbers.n_values > 2))):
        return FineColumn(column=column, values=binned.kept, is_complete=binned.is_complete)
    words = binner.words_of(column)
    has_unknown = items.value_item(column, None) in binned.coding.items or (
        numbers.unknown_rows and not words
    )
    fine = FineColumn(column=column, values=(*words, *([None] if has_unknown else [])))
    if column.kind in _DATES:
        days = _period_starts(numbers, str(bins or "month"))
        if not bins:
            # Rules change as a month begins, so those days are edges too.
            months = days if len(days) <= FINE_VALUES else ()
            days = tuple(sorted({*months, *_fine_days(binner, column)}))
        return replace(fine, edges=days)
    if isinstance(bins, tuple):
        return replace(fine, edges=bins)
    edges = _fine_edges(numbers)
    values = tuple(value for _, value, *_ in numbers.fine)
    is_whole = not numbers.fractions and len(edges) + 1 == numbers.n_values <= FINE_VALUES
    if is_whole and column.kind == "mixed":
        values = tuple(value.removesuffix(".0") for value in values)
    return replace(fine, edges=edges, numbers=values if is_whole else ())


def _fine_edges(numbers: ValueCounts) -> tuple[str, ...]:
    # An edge at the greatest value would divide nothing, so it moves to just below.
    every = {(x, above) if above else (below, x): n for below, x, above, n in numbers.fine}
    gaps = [(low, high, n) for (low, high), n in every.items() if low and "inf" not in low]
    lows, edges = [Decimal(low) for low, *_ in gaps], []
    for at, (low, high, n) in enumerate(gaps):
        near = (abs(other - lows[at]) for other in lows[max(at - 1, 0) : at + 2])
        reach = min(filter(None, near), default=Decimal(0)) / 2
        # A percentile is no exact place, and rules are made at round numbers. A heap is exact.
        is_exact = numbers.n_values <= FINE_VALUES or n > _HEAP * numbers.n_known
        edges.append((not is_exact and _roundest(lows[at], reach)) or short_edge(low, high))
    return tuple(sorted(set(edges), key=Decimal))


def _roundest(number: Decimal, reach: Decimal) -> str | None:
    if abs(number) < reach:
        return "0"
    rounded = (Context(prec=digits).create_decimal(number) for digits in range(1, 18))
    return next((written(each) for each in rounded if abs(each - number) < reach), None)


def _days(column: Column) -> Wanted:
    return Wanted(items.day_sql(column), bands=2)


def _fine_days(binner: Binner, column: Column) -> tuple[str, ...]:
    days = (above for _, _, above, _ in binner.counts[_days(column)].fine if above)
    return tuple(f"{day[:4]}-{day[4:6]}-{day[6:]}" for day in days)


def _period_starts(months: ValueCounts, period: str) -> tuple[str, ...]:
    found = np.array(list(map(int, months.listed)), dtype=np.int64)
    starts = np.unique(found - found % items.MONTHS_IN[period])[1:]
    near = starts[
        (starts // 12 > items.NANOSECOND_ENDS[0]) & (starts // 12 < items.NANOSECOND_ENDS[1])
    ]
    return tuple(f"{start // 12}-{start % 12 + 1:02d}-01" for start in near.tolist())
