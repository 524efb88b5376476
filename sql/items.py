"""Items, such as `sex = 'Female'` or a band of ages, and their encoding as small integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from faircube.sql import quoting
from faircube.sql.columns import Column, number
from faircube.sql.quoting import Predicate

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
# The month of an infinite date.
INFINITE = 10**9
_DECIMALS = 6
_EPOCH = "DATE '1970-01-01'"
# A period in these years can begin or end where a timestamp of nanoseconds cannot reach.
NANOSECOND_ENDS = (1677, 2262)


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
    code = position_sql(source, labels)
    if not complete:
        # A cast that fails is forty times as slow as one that works.
        code = f"CASE WHEN {source} IN ({labels}) THEN {code} END"
    return Coding(items, f"COALESCE({code}, {len(items)})")


def position_sql(text: str, labels: str) -> str:
    return f"ENUM_CODE(TRY_CAST({text} AS ENUM({labels})))"


def value_item(column: Column, value: str | None) -> Predicate:
    test = "IS NULL" if value is None else f"= {value_literal(column, value)}"
    return Predicate(f"{column.sql} {test}", f"{column.name} is {value_words(value)}")


def value_words(value: str | None) -> str:
    # Spaces alone would read as no value at all.
    return "unknown" if value is None else value if value.strip() else f"blank ({value!r})"


def value_literal(column: Column, value: str) -> str:
    # Quoted, it takes the column's own type, which may be finer than a literal's microseconds.
    is_fine = column.kind == "timestamp" and len(value.partition(".")[2]) > 6
    return (None if is_fine else column.literal(value)) or quoting.string(value)


def band_items(column: Column, edges: Sequence[str]) -> list[Predicate]:
    """Bands that hold their upper edge."""
    x, label = column.as_number, column.name
    if not edges:
        return [Predicate(f"{x} IS NOT NULL", f"{label} is a number")]
    said = {edge: _spoken(edge) for edge in edges}
    between = [
        Predicate(
            f"{x} > {number(low)} AND {x} <= {number(high)}",
            f"{label} is over {said[low]} up to {said[high]}",
        )
        for low, high in pairwise(edges)
    ]
    return [
        Predicate(f"{x} <= {number(edges[0])}", f"{label} is up to {said[edges[0]]}"),
        *between,
        Predicate(f"{x} > {number(edges[-1])}", f"{label} is over {said[edges[-1]]}"),
    ]


def _spoken(edge: str) -> str:
    """Round a long fraction for a sentence. The SQL keeps it whole."""
    whole, _, fraction = edge.partition(".")
    if not fraction.isdigit() or len(fraction.lstrip("0")) <= _DECIMALS:
        return edge
    return f"about {float(edge):.4g}" if len(whole) < 3 else f"about {float(edge):.2f}"


def month_sql(column: Column) -> str:
    """The months since the start of year 0. A cast to a date would round a nanosecond up."""
    x = column.sql
    return (
        f"CAST(CASE WHEN ISFINITE({x}) "
        f"THEN 12 * EXTRACT(YEAR FROM {x}) + EXTRACT(MONTH FROM {x}) - 1 "
        f"WHEN {x} > {_EPOCH} THEN {INFINITE} WHEN {x} < {_EPOCH} THEN -{INFINITE} END AS BIGINT)"
    )


def day_sql(column: Column) -> str:
    """The day as the number yyyymmdd, in the years that every kind of timestamp can reach."""
    x, (first, last) = column.sql, NANOSECOND_ENDS
    day = f"10000 * EXTRACT(YEAR FROM {x}) + 100 * EXTRACT(MONTH FROM {x}) + EXTRACT(DAY FROM {x})"
    is_near = f"{x} >= DATE '{first + 1}-01-01' AND {x} < DATE '{last}-01-01'"
    return f"CAST(CASE WHEN {is_near} THEN {day} END AS BIGINT)"


def period_item(column: Column, start: int, period: str) -> Predicate:
    """`start` is its first month, as `month_sql` counts them."""
    x, end = column.sql, start + MONTHS_IN[period]
    if abs(start) == INFINITE:
        sign, words = (">", "infinity") if start > 0 else ("<", "-infinity")
        return Predicate(f"NOT ISFINITE({x}) AND {x} {sign} {_EPOCH}", f"{column.name} is {words}")
    year, month = divmod(start, 12)
    label = {"year": "", "quarter": f" Q{month // 3 + 1}", "month": f"-{month + 1:02d}"}[period]
    test = f"{x} >= {_first_day(start)} AND {x} < {_first_day(end)}"
    if column.kind == "timestamp" and year in NANOSECOND_ENDS:
        months = f"BETWEEN {month + 1} AND {month + end - start}"
        test = f"EXTRACT(YEAR FROM {x}) = {year} AND EXTRACT(MONTH FROM {x}) {months}"
    return Predicate(test, f"{column.name} is in {year}{label}")


def _first_day(month: int) -> str:
    year = month // 12
    year, era = (year, "") if year > 0 else (1 - year, " (BC)")
    return f"DATE '{year:04d}-{month % 12 + 1:02d}-01{era}'"
