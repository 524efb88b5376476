"""The distinct inputs that are put to a model, and its answers joined back."""

from collections.abc import Mapping, Sequence

from faircube.sql import quoting
from faircube.sql.columns import Column


def trained_or_cleaned(column: Column, own: str, trained: Sequence[str]) -> str:
    """The source's own value if the model knows it. Otherwise the training must have cleaned it."""
    return f"CASE WHEN {own} IN ({quoting.strings(trained)}) THEN {own} ELSE {column.as_text} END"


def differences_sql(select: str, asked: Sequence[tuple[Column, str]]) -> str:
    """For each column, the rows in which this SQL gives another text."""
    counts = (quoting.total(None, f"{sql} IS DISTINCT FROM {x.as_text}") for x, sql in asked)
    return f"SELECT {', '.join(counts)} FROM ({select}) AS whole"


def spellings_sql(select: str, column: Column, own: str) -> str:
    """Each `cleaned` value with each `own` form of it, the commonest first."""
    return (
        f"SELECT {column.sql} AS cleaned, {quoting.name(own)} AS own FROM ({select}) AS whole "
        f"GROUP BY {column.sql}, {quoting.name(own)} ORDER BY COUNT(*) DESC, {quoting.name(own)}"
    )


def numbered_sql(relation: str, inputs: Sequence[str], asked: str, number: str) -> str:
    """Rows with equal inputs share a number, from 1. A row that is not asked has none."""
    skipped = f"({asked}) IS NOT TRUE"
    rank = f"DENSE_RANK() OVER (ORDER BY {skipped}, {quoting.names(inputs)})"
    column = quoting.name(number)
    return (
        f"SELECT *, CASE WHEN {asked} THEN {rank} END AS {column} FROM {relation} ORDER BY {column}"
    )


def batch_sql(relation: str, inputs: Mapping[str, str], number: str, first: int, size: int) -> str:
    """`inputs` has the column that holds each."""
    column = quoting.name(number)
    selected = ", ".join(f"{quoting.name(x)} AS {quoting.name(name)}" for name, x in inputs.items())
    return (
        f"SELECT DISTINCT ON ({column}) {selected} FROM {relation} "
        f"WHERE {column} BETWEEN {first} AND {first + size - 1} ORDER BY {column}"
    )


def answered_sql(relation: str, number: str, prediction: str) -> str:
    column = quoting.name(number)
    return (
        f"SELECT q.* EXCLUDE ({column}), a.prediction AS {quoting.name(prediction)} "
        f"FROM {relation} AS q LEFT JOIN answers AS a ON q.{column} = a.question"
    )
