"""The exact median of a column."""

from faircube.sql import quoting
from faircube.sql.columns import Column


def middle_values_sql(relation: str, column: Column, weight: str | None) -> str:
    """The lower and upper middle value as text, and the number of records that have a value."""
    x = column.as_number
    return f"""\
WITH running AS (
  SELECT v, SUM(n) OVER (ORDER BY v NULLS FIRST) AS upto, SUM(n) OVER () AS everyone
  FROM (SELECT {x}, {quoting.total(weight)} FROM {relation} WHERE {x} IS NOT NULL GROUP BY 1)
    AS t(v, n) WHERE n > 0
)
SELECT CAST(MIN(CASE WHEN 2 * upto >= everyone THEN v END) AS VARCHAR),
  CAST(MIN(CASE WHEN 2 * upto > everyone THEN v END) AS VARCHAR), CAST(MAX(everyone) AS BIGINT)
FROM running"""
