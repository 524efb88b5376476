"""Queries on one column, for messages and for the values that users type."""

from faircube.sql import quoting
from faircube.sql.cleaning import likeness
from faircube.sql.columns import Column


def words_sql(relation: str, column: Column, most: int) -> str:
    """The values of a mixed column that are not numbers."""
    return (
        f"SELECT DISTINCT {column.sql} FROM {relation} "
        f"WHERE {column.sql} IS NOT NULL AND {column.as_number} IS NULL ORDER BY 1 LIMIT {most}"
    )


def commonest_sql(relation: str, column: Column, most: int) -> str:
    return (
        f"SELECT CAST(v AS VARCHAR) FROM (SELECT {column.sql}, COUNT(*) FROM {relation} "
        f"WHERE {column.sql} IS NOT NULL GROUP BY 1) AS t(v, n) ORDER BY n DESC, v LIMIT {most}"
    )


def spellings_sql(relation: str, column: Column, value: str) -> str:
    """The column's values that are this one but for their form."""
    return (
        f"SELECT * FROM (SELECT DISTINCT {column.sql} FROM {relation} OFFSET 0) "
        f"WHERE {likeness(column.sql)} = {likeness(quoting.string(value))} ORDER BY 1"
    )


def folded(value: str) -> str:
    """Text without the letter case and outer spaces that people take no notice of."""
    return f"LOWER(TRIM(CAST({value} AS VARCHAR)))"
