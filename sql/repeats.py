"""Measures, for many columns at once, how far each looks like the name of a person."""

from collections.abc import Sequence

from faircube.sql.dialects import DUCKDB, Dialect
from faircube.sql.value_counts import stacked_sql


def repeats_sql(dialect: Dialect, relation: str, keys: Sequence[str], group: str, rows: int) -> str:
    """From the first rows: each key's values, its rows, and how many values span groups."""
    first = f"(SELECT * FROM {relation} LIMIT {rows}) AS first"
    stacked = stacked_sql(dialect, first, keys, None, [group], is_short=dialect is DUCKDB)
    return f"""\
SELECT place, COUNT(*) AS n_values, CAST(SUM(n) AS BIGINT) AS n_rows,
  COUNT(CASE WHEN n > 1 THEN 1 END) AS repeated, COUNT(CASE WHEN sides > 1 THEN 1 END) AS mixed
FROM (
  SELECT place, SUM(n) AS n, COUNT(*) AS sides FROM ({stacked}) AS stacked
  WHERE v IS NOT NULL GROUP BY place, v
) AS by_value GROUP BY place"""
