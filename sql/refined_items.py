"""The items that refinement makes: ranges of numbers and of dates, and sets of values."""

from collections.abc import Sequence
from datetime import date, timedelta

from faircube.sql import quoting
from faircube.sql.columns import Column, number
from faircube.sql.items import band_items, value_item, value_literal, value_words
from faircube.sql.quoting import Predicate


def fine_code_sql(column: Column, edges: Sequence[str], others: Sequence[str | None]) -> str:
    """The position of a record's fine band, or after those, of its value among the `others`."""
    bands = quoting.first_below([range_item(column, None, edge).sql for edge in edges])
    other = quoting.first_match((value_item(column, value).sql for value in others), len(others))
    return f"CASE WHEN {column.as_number} IS NULL THEN {len(edges) + 1} + {other} ELSE {bands} END"


def range_item(column: Column, low: str | None, high: str | None) -> Predicate:
    """Between two edges, or past one. An edge of dates is the first day after it."""
    if column.kind not in ("date", "timestamp"):
        return band_items(column, [x for x in (low, high) if x is not None])[low is not None]
    x, name = column.sql, column.name
    if low is None:
        return Predicate(f"{x} < DATE '{high}'", f"{name} is before {high}")
    if high is None:
        return Predicate(f"{x} >= DATE '{low}'", f"{name} is on or after {low}")
    last = date.fromisoformat(high) - timedelta(days=1)
    return Predicate(
        f"{x} >= DATE '{low}' AND {x} < DATE '{high}'", f"{name} is from {low} to {last}"
    )


def either_item(column: Column, low: Predicate, high: Predicate) -> Predicate:
    first, second = (item.words.removeprefix(f"{column.name} is ") for item in (low, high))
    words = f"{column.name} is either {first} or {second}"
    return Predicate(quoting.any_of([low.sql, high.sql]), words)


def set_item(
    column: Column, numbers: Sequence[str], values: Sequence[str | None], start: str = ""
) -> Predicate:
    """Any of these values. Where a column also holds words, its `numbers` are given apart.

    `start` is what to say before the list, in place of "either" or "one of".
    """
    if len(values) == 1 and not (numbers or start):
        return value_item(column, values[0])
    known = [value_literal(column, value) for value in values if value is not None]
    lists = {column.as_number: list(map(number, numbers))} if numbers else {}
    lists |= {column.sql: known} if known else {}
    tests = [f"{x} IN ({', '.join(each)})" for x, each in lists.items()]
    tests += [value_item(column, None).sql] if None in values else []
    *first, last = [*numbers, *map(value_words, values)]
    listed = f"{', '.join(first)} or {last}" if first else last
    # So that its "or" is not read across the "and" between two items.
    start = start or ("" if not first else "either " if len(first) == 1 else "one of ")
    return Predicate(quoting.any_of(tests), f"{column.name} is {start}{listed}")
