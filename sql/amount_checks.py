"""The sizes of a column's amounts, by which codes and mixed bases are noticed."""

from collections.abc import Sequence

from faircube.sql import quoting
from faircube.sql.dialects import Dialect
from faircube.sql.regression import double
from faircube.sql.value_counts import stacked_sql


def sizes_sql(relation: str, amount: str, weight: str | None, apart: Sequence[float]) -> str:
    """Count the amounts in narrow bands of their logarithm `l`, and each of `apart` on its own."""
    logged = "CASE WHEN x > 0 THEN LN(x) END"
    return f"""\
SELECT own, CAST(SUM(w) AS DOUBLE) AS n, MIN(x) AS least, MAX(x) AS most,
  COUNT(DISTINCT x) AS n_values, SUM(w * l) AS l, SUM(w * l * l) AS ll
FROM (
  SELECT x, w, {logged} AS l, COALESCE(FLOOR(4 * {logged}), CASE WHEN x < 0 THEN -1e4 END) AS band,
    CASE WHEN x IN ({", ".join(map(double, apart))}) THEN x END AS own
  FROM (SELECT {amount} AS x, {weight or 1} AS w FROM {relation}) AS amounts
  WHERE x IS NOT NULL AND w > 0
) AS banded GROUP BY own, band"""


def sizes_by_value_sql(
    dialect: Dialect,
    relation: str,
    amount: str,
    weight: str | None,
    keys: Sequence[str],
    *,
    most: int,
    is_short: bool,
) -> str:
    """The same sums for each value `v` of each key that has at most so many."""
    named = [f"k{place}" for place in range(len(keys))]
    selected = [f"{key} AS {name}" for key, name in zip(keys, named, strict=True)]
    selected += [f"{weight or 1} AS times", f"LN(CASE WHEN {amount} > 0 THEN {amount} END) AS l"]
    logged = f"SELECT{quoting.lines(selected)}\nFROM {relation}"
    rows = f"(SELECT *, l * l AS ll FROM ({logged}) AS logged WHERE l IS NOT NULL) AS positive"
    stacked = stacked_sql(dialect, rows, named, "times", is_short=is_short, sums=("l", "ll"))
    return f"""\
SELECT place, v, CAST(n AS DOUBLE) AS n, l, ll
FROM (
  SELECT *, COUNT(*) OVER (PARTITION BY place) AS n_values FROM ({stacked}) AS stacked WHERE n > 0
) AS counted WHERE n_values BETWEEN 2 AND {most}"""
