"""Items, such as `sex = 'Female'` or a band of ages, and their encoding as small integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from faircube.sql import quoting
from faircube.sql.columns import Column, number
from faircube.sql.quoting import Predicate

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Coding:
    """Disjoint items. `sql` is the position of a record's item, or len(items) if it has none."""

    items: tuple[Predicate, ...]
    sql: str


def coding_of(items: Sequence[Predicate]) -> Coding:
    return Coding(tuple(items), quoting.first_match((item.sql for item in items), len(items)))


def value_coding(column: Column, values: Sequence[str | None], *, complete: bool) -> Coding:
    """One item for each value, given as the database prints it. None is the unknown value.

    `complete` says that the column has no other known value.
    """
    items = tuple(value_item(column, value) for value in values)
    known = [value for value in values if value is not None]
    worthwhile = column.is_text or (column.kind == "integer" and len(known) > 16)
    if not (worthwhile and known and all(map(quoting.is_plain, known))):
        return coding_of(items)
    # One hash look-up for each record, where CASE would compare it with every value in turn.
    # A known value is never empty, so the empty string can stand for the unknown one.
    source = f"COALESCE({column.as_text}, '')" if None in values else column.as_text
    labels = quoting.strings(value or "" for value in values)
    code = f"ENUM_CODE(TRY_CAST({source} AS ENUM({labels})))"
    if not complete:
        # A cast that fails is forty times as slow as one that works.
        code = f"CASE WHEN {source} IN ({labels}) THEN {code} END"
    return Coding(items, f"COALESCE({code}, {len(items)})")


def value_item(column: Column, value: str | None) -> Predicate:
    if value is None:
        return Predicate(f"{column.sql} IS NULL", f"{column.name} is unknown")
    literal = column.literal(value) or quoting.string(value)
    # Spaces alone would read as no value at all.
    words = value if value.strip() else f"blank ({value!r})"
    return Predicate(f"{column.sql} = {literal}", f"{column.name} is {words}")


def band_items(column: Column, edges: Sequence[str]) -> list[Predicate]:
    """Bands that hold their upper edge."""
    x, label = column.as_number, column.name
    if not edges:
        return [Predicate(f"{x} IS NOT NULL", f"{label} is a number")]
    between = [
        Predicate(
            f"{x} > {number(low)} AND {x} <= {number(high)}", f"{label} is over {low} up to {high}"
        )
        for low, high in pairwise(edges)
    ]
    return [
        Predicate(f"{x} <= {number(edges[0])}", f"{label} is up to {edges[0]}"),
        *between,
        Predicate(f"{x} > {number(edges[-1])}", f"{label} is over {edges[-1]}"),
    ]


def period_item(column: Column, start: date, period: str) -> Predicate:
    year, month = divmod(start.year * 12 + start.month - 1 + MONTHS_IN[period], 12)
    label = {
        "year": f"{start.year}",
        "quarter": f"{start.year} Q{(start.month + 2) // 3}",
        "month": f"{start.year}-{start.month:02d}",
    }[period]
    return Predicate(
        f"{column.sql} >= DATE '{start}' AND {column.sql} < DATE '{year:04d}-{month + 1:02d}-01'",
        f"{column.name} is in {label}",
    )
