"""The relation `records`, the census that accounts for every row, and recounts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from faircube.sql import text


def with_column(select: str, column: str, expression: str) -> str:
    return f"SELECT *, {expression} AS {text.name(column)} FROM (\n{select}\n)"


def filtered(select: str, predicates: Sequence[str]) -> str:
    if not predicates:
        return select
    return f"SELECT * FROM (\n{select}\n)\nWHERE " + "\n  AND ".join(predicates)


def view_sql(view: str, select: str) -> str:
    return f"CREATE OR REPLACE TEMP VIEW {view} AS\n{select}"


def census_sql(relation: str, keys: Mapping[str, str], weight: str | None, most: int) -> str:
    """The number of records in each combination of `keys`, as n."""
    selected = [f"{expression} AS {key}" for key, expression in keys.items()]
    positions = ", ".join(str(position + 1) for position in range(len(keys)))
    return (
        f"SELECT{text.lines([*selected, f'{text.total(weight)} AS n'])}\n"
        f"FROM {relation} GROUP BY {positions} LIMIT {most}"
    )


def recount_sql(findings: Sequence[tuple[str, str, str]], adverse: str, weight: str | None) -> str:
    """a1, n1, a2 and n2 for each (protected, reference, context), straight from `records`."""
    selects = []
    for protected, reference, context in findings:
        selected = [
            f"{text.string(protected)} AS protected",
            f"{text.string(reference)} AS reference",
            f"{text.string(context)} AS context",
            f"{text.total(weight, f'{protected} AND {adverse}')} AS a1",
            f"{text.total(weight, protected)} AS n1",
            f"{text.total(weight, f'{reference} AND {adverse}')} AS a2",
            f"{text.total(weight, reference)} AS n2",
        ]
        selects.append(f"SELECT{text.lines(selected)}\nFROM records WHERE {context}")
    return "\nUNION ALL\n".join(selects)
