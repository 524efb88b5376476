"""The protected profiles: every combination of the values at which the columns are probed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.records.records import Records
from faircube.engine.settings.parsers import split_row
from faircube.engine.sources.names import no_such_column
from faircube.engine.stats.tables import Ints
from faircube.sql import profile, quoting
from faircube.sql.columns import Column
from faircube.sql.items import value_item
from faircube.sql.median import middle_values_sql
from faircube.sql.quoting import Predicate
from faircube.sql.records import group_counts_sql


@dataclass(frozen=True)
class Probed:
    """A column's values, as text. Each stands for the records in its item: itself, or its band."""

    column: Column
    values: tuple[str, ...]
    items: tuple[Predicate, ...]

    @property
    def predicates(self) -> list[Predicate]:
        return [value_item(self.column, value) for value in self.values]


@dataclass(frozen=True)
class Profiles:
    """The combinations of protected values that are probed.

    Profiles are in the order of itertools.product. `records` counts those who have each.
    """

    columns: Sequence[Probed]
    records: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each.values) for each in self.columns)

    def predicates(self, axes: Sequence[int] | None = None) -> list[Predicate]:
        columns = self.columns if axes is None else [self.columns[axis] for axis in axes]
        return [
            Predicate(quoting.all_of(p.sql for p in parts), " and ".join(p.words for p in parts))
            for parts in product(*(each.predicates for each in columns))
        ]

    def described(self, places: Ints) -> str:
        """Some profiles in words. A column that makes no difference among them is left out."""
        held = [np.unique(codes) for codes in np.unravel_index(places, self.shape)]
        if prod(map(len, held)) > len(places):
            predicates = self.predicates()
            more = f"; and {len(places) - 3} more" * (len(places) > 3)
            return "; ".join(predicates[place].words for place in places[:3]) + more
        return " and ".join(
            f"{each.column.name} is {' or '.join(each.values[code] for code in codes)}"
            for each, codes in zip(self.columns, held, strict=True)
            if len(codes) < len(each.values)
        )


def read_profiles(records: Records, protected: Sequence[str]) -> Profiles:
    given: dict[Column, list[str]] = {}
    for source in protected:
        column, values = _named(source, records)
        given.setdefault(column, []).extend(values)
    columns = [
        _at_values(column, values, records) if values else _from_records(column, records)
        for column, values in given.items()
    ]
    for each in columns:
        if len(each.values) < 2:
            raise InputError(
                f"--protected: {each.column.name} must be probed at two values or more. Name the "
                f"column alone, or list them, as in {each.column.name}=A,B."
            )
    shape = tuple(len(each.values) for each in columns)
    if prod(shape) > limits.PROTECTED_PROFILES:
        raise _too_many()
    keys = {
        f"p{i}": quoting.first_match(item.sql for item in c.items) for i, c in enumerate(columns)
    }
    found = records.db.frame(
        group_counts_sql(records.relation, keys, records.weight_sql)
    ).drop_nulls()
    counts = np.zeros(shape, dtype=np.int64)
    counts[tuple(found[key].to_numpy().astype(int) for key in keys)] = found["n"].to_numpy()
    return Profiles(columns, counts.ravel())


def _named(source: str, records: Records) -> tuple[Column, list[str]]:
    schema = records.schema
    left, equals, right = source.partition("=")
    if column := schema.find(source, "--protected"):
        return column, []
    if equals and (column := schema.find(left, "--protected")):
        return column, [schema.spelled(column, value) for value in split_row(right) if value]
    if not any(mark in left for mark in "<>!( "):
        raise no_such_column(left, list(schema.columns), "--protected")
    raise InputError(
        f"--protected {source!r}: a probe sets a column's value, so it takes COLUMN or "
        "COLUMN=A,B and not a condition."
    )


def _at_values(column: Column, values: list[str], records: Records) -> Probed:
    values = list(dict.fromkeys(values))
    unfit = [
        value
        for value in values
        if not column.literal(value) or (column.kind == "integer" and float(value) % 1)
    ]
    if unfit:
        raise InputError(
            f"--protected: {column.name} is {column.kind}, and {listed(unfit)} is not."
        )
    return Probed(column, tuple(values), tuple(value_item(column, value) for value in values))


def _from_records(column: Column, records: Records) -> Probed:
    if column.kind == "nested":
        raise InputError(f"--protected {column.name} holds nested values.")
    bands = records.binner.bands(column)
    if bands is None:
        binned = records.binner.items_of(column, 1, limits.PROTECTED_PROFILES)
        if binned.values > limits.PROTECTED_PROFILES:
            raise _too_many()
        kept = binned.kept
        numeric = column.kind in ("integer", "real")
        values = sorted(filter(None, kept), key=float if numeric else str)
        return Probed(column, tuple(values), tuple(value_item(column, value) for value in values))
    chosen = {value: band for band in bands if (value := _typical(column, band, records))}
    return Probed(column, tuple(chosen), tuple(chosen.values()))


def _typical(column: Column, band: Predicate, records: Records) -> str | None:
    """A value that occurs: the band's median or, where numbers are held as text, its commonest."""
    within = f"(SELECT * FROM {records.relation} WHERE {band.sql}) AS band"
    if column.kind == "mixed":
        rows = records.db.rows(profile.commonest_sql(within, column, 1))
    else:
        rows = records.db.rows(middle_values_sql(within, column, records.weight_sql))
    return rows[0][0] if rows else None


def _too_many() -> InputError:
    return InputError(
        f"The protected columns make more than {limits.PROTECTED_PROFILES:,} profiles, which "
        "is the limit. Probe fewer columns, or list their values as COLUMN=A,B."
    )
