"""The distinct inputs that are put to a model, and its answers joined back."""

from collections.abc import Sequence

from faircube.sql import quoting


def numbered_sql(relation: str, inputs: Sequence[str], asked: str, number: str) -> str:
    """Rows with equal inputs share a number, from 1. A row that is not asked has none."""
    skipped = f"({asked}) IS NOT TRUE"
    rank = f"DENSE_RANK() OVER (ORDER BY {skipped}, {quoting.names(inputs)})"
    column = quoting.name(number)
    return (
        f"SELECT *, CASE WHEN {asked} THEN {rank} END AS {column} FROM {relation} ORDER BY {column}"
    )


def batch_sql(relation: str, inputs: Sequence[str], number: str, first: int, size: int) -> str:
    column = quoting.name(number)
    return (
        f"SELECT DISTINCT ON ({column}) {quoting.names(inputs)} FROM {relation} "
        f"WHERE {column} BETWEEN {first} AND {first + size - 1} ORDER BY {column}"
    )


def answered_sql(relation: str, number: str, prediction: str) -> str:
    column = quoting.name(number)
    return (
        f"SELECT q.* EXCLUDE ({column}), a.prediction AS {quoting.name(prediction)} "
        f"FROM {relation} AS q LEFT JOIN answers AS a ON q.{column} = a.question"
    )
