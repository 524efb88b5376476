"""Queries that describe one column, from which its items are chosen."""

from faircube.sql import quoting
from faircube.sql.cleaning import likeness
from faircube.sql.columns import Column


def values_sql(relation: str, column: Column, weight: str | None, least: int) -> str:
    """Each value that has `least` records, as text, with its support.

    Every row also says how many values and rows are known, whether any is unknown, and how many
    differ from another only in case or spaces.
    """
    alike = f"COUNT(v) - COUNT(DISTINCT {folded('v')})" if column.is_text else "0"
    return f"""\
WITH tally(v, n_rows, n) AS MATERIALIZED (
  SELECT {column.sql}, COUNT(*), {quoting.total(weight)} FROM {relation} GROUP BY 1
), seen AS (SELECT * FROM tally WHERE n > 0),
summary AS (
  SELECT COUNT(v) AS n_values, {quoting.total("n_rows", "v IS NOT NULL")} AS known,
    COUNT(*) - COUNT(v) AS unknown, {alike} AS alike, 1 AS one
  FROM seen
)
SELECT CAST(v AS VARCHAR), n, n_values, known, unknown, alike
FROM summary LEFT JOIN (SELECT *, 1 AS one FROM seen WHERE n >= {least}) AS kept USING (one)"""


def number_range_sql(relation: str, column: Column) -> str:
    """The rows, those known, the numbers' spread, roughly how many differ, and if all are whole."""
    x = column.as_number
    return f"""\
SELECT COUNT(*), COUNT({column.sql}), CAST(MAX({x}) AS DOUBLE) - CAST(MIN({x}) AS DOUBLE),
  APPROX_COUNT_DISTINCT({x}), BOOL_AND({x} = FLOOR({x}))
FROM {relation}"""


def quantiles_sql(relation: str, column: Column, weight: str | None, bands: int) -> str:
    """Each exact quantile of the records, between the next smaller and the next larger value."""
    x = column.as_number
    return f"""\
WITH tally(v, n) AS MATERIALIZED (
  SELECT {x}, {quoting.total(weight)} FROM {relation} WHERE {x} IS NOT NULL GROUP BY 1
), running AS (
  SELECT LAG(v) OVER (ORDER BY v NULLS FIRST) AS below, v,
    LEAD(v) OVER (ORDER BY v NULLS FIRST) AS above, n,
    SUM(n) OVER (ORDER BY v NULLS FIRST) AS upto
  FROM tally WHERE n > 0
), whole AS (SELECT SUM(n) AS everyone FROM tally)
SELECT CAST(below AS VARCHAR), CAST(v AS VARCHAR), CAST(above AS VARCHAR)
FROM running CROSS JOIN whole
WHERE upto * {bands} // everyone > (upto - n) * {bands} // everyone
  AND (upto - n) * {bands} < everyone * {bands - 1}
ORDER BY v"""


def words_sql(relation: str, column: Column, most: int) -> str:
    """The values of a mixed column that are not numbers."""
    return (
        f"SELECT DISTINCT {column.sql} FROM {relation} "
        f"WHERE {column.sql} IS NOT NULL AND {column.as_number} IS NULL ORDER BY 1 LIMIT {most}"
    )


def months_sql(relation: str, column: Column) -> str:
    """The first day of each month that occurs, and NULL if any date is unknown."""
    return (
        f"SELECT DISTINCT CAST(DATE_TRUNC('month', {column.sql}) AS DATE) FROM {relation} "
        f"WHERE {column.sql} IS NULL OR ISFINITE({column.sql}) ORDER BY 1 NULLS LAST"
    )


def commonest_sql(relation: str, column: Column, most: int) -> str:
    return (
        f"SELECT CAST(v AS VARCHAR) FROM (SELECT {column.sql}, COUNT(*) FROM {relation} "
        f"WHERE {column.sql} IS NOT NULL GROUP BY 1) AS t(v, n) ORDER BY n DESC, v LIMIT {most}"
    )


def extent_sql(relation: str, column: Column, weight: str | None) -> str:
    """The records whose value is unknown, the number of values, and the least and greatest."""
    x, ordered = column.sql, column.kind in ("integer", "real", "date", "timestamp")
    ends = (f"CAST({f'{end}({x})' if ordered else 'NULL'} AS VARCHAR)" for end in ("MIN", "MAX"))
    return (
        f"SELECT {quoting.total(weight, f'{x} IS NULL')}, COUNT(DISTINCT {x}), "
        f"{', '.join(ends)} FROM {relation}"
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
