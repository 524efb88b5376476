"""Measures, for many columns at once, how far each looks like the id of a person."""

from collections.abc import Sequence

from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.dialects import DUCKDB, Dialect
from faircube.sql.value_counts import stacked_sql, unnested_sql

# One person's ages differ by no more than this.
_YEARS = 15


def key_sql(dialect: Dialect, column: Column, share: float = 1) -> str:
    """Give any column's values one type, and NULL for all but about this share of them."""
    key, kept = column.as_text, max(round(share * 256), 1)
    is_kept = f"SUBSTRING(MD5({key}), 1, 2) < '{kept:02x}'"
    if dialect is DUCKDB:
        key = f"HASH({column.sql})"
        is_kept = f"{column.sql} IS NOT NULL AND ({key} & 255) < {kept}"
    elif kept >= 256:
        return key
    return f"CASE WHEN {is_kept} THEN {key} END"


def sample_sql(relation: str, keys: Sequence[str], beside: Sequence[str]) -> str:
    """Stack keys that are mostly NULL, in one scan."""
    named = [f"{key} AS c{at}" for at, key in enumerate(keys)]
    named += [f"{sql} AS t{at}" for at, sql in enumerate(beside)]
    places = [f"c{at}" for at in range(len(keys))]
    rows = f"(SELECT {', '.join(named)} FROM {relation} WHERE COALESCE({', '.join(keys)}) >= 0)"
    return unnested_sql(rows, places, ["1 AS n", *(f"t{at}" for at in range(len(beside)))])


def first_rows_sql(dialect: Dialect, relation: str, keys: Sequence[str], rows: int) -> str:
    """Count the rows of each key's commonest value, in the first rows."""
    first = f"(SELECT * FROM {relation} LIMIT {rows}) AS first"
    stacked = stacked_sql(dialect, first, keys, None, is_short=dialect is DUCKDB)
    return (
        f"SELECT place, MAX(n_rows) AS largest FROM ({stacked}) AS stacked "
        "WHERE v IS NOT NULL GROUP BY place"
    )


def fractions_sql(relation: str, columns: Sequence[Column], rows: int) -> str:
    """Count each column's numbers that are not whole, in the first rows."""
    counts = (f"COUNT(CASE WHEN {x.sql} <> FLOOR({x.sql}) THEN 1 END)" for x in columns)
    named = ", ".join(f"{count} AS c{at}" for at, count in enumerate(counts))
    return f"SELECT {named} FROM (SELECT * FROM {relation} LIMIT {rows}) AS first"


def agreement_sql(stacked: str) -> str:
    """Give each place the chance that two rows agree, and its commonest value's share."""
    return f"""\
SELECT place, SUM(n * n) / (SUM(n) * SUM(n)) AS agree, MAX(n) / SUM(n) AS commonest
FROM (SELECT place, CAST(n AS DOUBLE) AS n FROM ({stacked}) AS stacked WHERE v IS NOT NULL) AS known
GROUP BY place"""


def repeats_sql(stacked: str, traits: int, ages: int) -> str:
    """For each place and number of rows `n`: its values, and in how many each trait differs.

    The last traits are `ages`, which may grow.
    """
    differs = [f"MIN(t{at}) <> MAX(t{at})" for at in range(traits)]
    differs += [f"MAX(t{at}) - MIN(t{at}) > {_YEARS}" for at in range(traits, traits + ages)]
    each = (f"CASE WHEN {x} THEN 1 END AS d{at}" for at, x in enumerate(differs))
    return f"""\
SELECT place, n, COUNT(*) AS n_values,
  {", ".join(f"COUNT(d{at}) AS mixed{at}" for at in range(len(differs)))}
FROM (
  SELECT place, CAST(SUM(n) AS BIGINT) AS n, {", ".join(each)}
  FROM ({stacked}) AS stacked WHERE v IS NOT NULL GROUP BY place, v
) AS by_value GROUP BY place, n"""


def shape_sql(stacked: str) -> str:
    """Give each place's shares of round numbers and of fractions, and its spread in its range."""
    return f"""\
SELECT place, AVG(CASE WHEN v = FLOOR(v / 10) * 10 THEN 1e0 ELSE 0e0 END) AS rounded,
  AVG(CASE WHEN v <> FLOOR(v) THEN 1e0 ELSE 0e0 END) AS fractions,
  STDDEV_POP(v) / NULLIF(MAX(v) - MIN(v), 0) AS spread
FROM ({stacked}) AS stacked WHERE v IS NOT NULL GROUP BY place"""


def design_effect_sql(relation: str, unit: str, cell: str, adverse: str, weight: str | None) -> str:
    """For each cell: its records and adverse decisions, and the sums of their products by unit."""
    w = weight and "w"
    keyed = f"SELECT {unit} AS unit, {cell} AS cell, {adverse} AS adverse, {weight or 1} AS w"
    return f"""\
SELECT SUM(n) AS n, SUM(a) AS a, SUM(n * n) AS nn, SUM(a * n) AS an, SUM(a * a) AS aa FROM (
  SELECT cell, CAST({quoting.total(w)} AS DOUBLE) AS n,
    CAST({quoting.total(w, "adverse")} AS DOUBLE) AS a
  FROM ({keyed} FROM {relation}) AS keyed GROUP BY cell, unit
) AS by_unit GROUP BY cell HAVING SUM(n) > 0 ORDER BY cell"""
