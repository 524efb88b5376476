"""The SQL that looks at what text columns hold, many columns to a query.

A branch reads one column of PICKED, and gives its `place` among the branches.
"""

from collections.abc import Sequence

from faircube.sql import quoting
from faircube.sql.cleaning import NIL, likeness, matches, tidy_quickly
from faircube.sql.value_counts import unnested_sql

PICKED = "picked"

# Everyday numbers are all alike to a survey, so each class is counted as one unlikely value.
_WHOLE = r"-?(0|[1-9]\d{0,17})"
_CLASSES = {
    "987654321": _WHOLE,
    "987654321.0": rf"{_WHOLE}\.(00?|0{{4,}})",
    "987654321.5": rf"{_WHOLE}\.(\d\d?|\d{{4,}})|-?0\.\d{{3}}",
}
# Each spelling of an accountant's zero, such as $ -, is a shape of its own.
_LIKE_ZERO = f".{{0,12}}{NIL}|{NIL}.{{0,12}}"


def variety_sql(relation: str, cells: Sequence[str], rows: int) -> str:
    """Roughly how many values each column has in the first rows."""
    counts = ", ".join(f"APPROX_COUNT_DISTINCT({cell})" for cell in cells)
    return f"SELECT {counts} FROM (SELECT * FROM {relation} LIMIT {rows})"


def branches_sql(
    relation: str, cells: Sequence[str], branches: Sequence[str], *, held: bool
) -> str:
    """If the columns are `held` in memory, a wide source is not opened again for each."""
    each = (f"SELECT {place} AS place, * FROM ({sql})" for place, sql in enumerate(branches))
    return (
        f"WITH {PICKED} AS {'' if held else 'NOT '}MATERIALIZED "
        f"(SELECT {', '.join(cells)} FROM {relation})\n" + "\nUNION ALL ".join(each)
    )


def _classed(cell: str) -> str:
    classes = " ".join(f"WHEN {matches(cell, form)} THEN '{one}'" for one, form in _CLASSES.items())
    # The first test spares most text the patterns.
    return f"CASE WHEN {cell} NOT BETWEEN '-' AND ':' THEN {cell} {classes} ELSE {cell} END"


def _tally(key: str) -> str:
    return f"SELECT {key} AS raw, COUNT(*) AS n FROM {PICKED} GROUP BY 1"


def tallies_sql(
    relation: str, cells: Sequence[str], most: int | None, *, by_class: bool, is_short: bool
) -> str:
    """Each column's `place`, and up to `most` of its values as `raw`, with their counts."""
    if not is_short:
        limit = f" LIMIT {most}" if most else ""
        each = [_tally(_classed(cell) if by_class else cell) + limit for cell in cells]
        return branches_sql(relation, cells, each, held=False)
    named = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells))
    every = unnested_sql(f"(SELECT {named} FROM {relation})", [f"c{i}" for i in range(len(cells))])
    tally = f"SELECT place, v AS raw, COUNT(*) AS n FROM ({every}) GROUP BY 1, 2"
    if by_class:
        classed = f"{_classed('raw')} AS raw, CAST(SUM(n) AS BIGINT) AS n"
        tally = f"SELECT place, {classed} FROM ({tally}) GROUP BY 1, 2"
    if most:
        return f"SELECT * FROM ({tally}) QUALIFY ROW_NUMBER() OVER (PARTITION BY place) <= {most}"
    return tally


def _tidied(tallies: str) -> str:
    return f"SELECT *, {tidy_quickly('raw')} AS v FROM ({tallies})"


def values_sql(tallies: str) -> str:
    """Each value tidied, in lower case, with its count, any untidy spelling, and its likeness."""
    return (
        f"SELECT place, v, LOWER(v), n, NULLIF(raw, v), {likeness('v')} FROM ({_tidied(tallies)})"
    )


def shapes_sql(tallies: str, markers: Sequence[Sequence[str]], most: int) -> str:
    """The same for columns of many values, with one example standing for each shape."""
    shape = (
        "CASE WHEN marker THEN v WHEN NOT REGEXP_MATCHES(v, '[0-9]') "
        f"THEN CASE WHEN {matches('v', _LIKE_ZERO)} THEN raw ELSE '' END "
        "ELSE TRANSLATE(v, '012345678', '999999999') "
        "|| REGEXP_MATCHES(v, '^[^0-9]*0') || REGEXP_MATCHES(v, '[.,]0+[^0-9]*$') END"
    )
    lists = [quoting.strings(each) for each in markers]
    marker = " ".join(
        f"WHEN place IN ({', '.join(str(at) for at, own in enumerate(lists) if own == listed)}) "
        f"THEN LOWER(v) IN ({listed})"
        for listed in dict.fromkeys(lists)
    )
    return f"""\
SELECT place, MIN(v) AS example, LOWER(example), CAST(SUM(n) AS BIGINT),
  MIN(NULLIF(raw, v)) AS untidy, NULL
FROM (SELECT *, CASE {marker} END AS marker FROM ({_tidied(tallies)}))
GROUP BY place, marker, {shape}
QUALIFY ROW_NUMBER() OVER (
  PARTITION BY place ORDER BY marker DESC NULLS FIRST, untidy IS NULL, example
) <= {most}"""


def clashes_sql(tallies: str, most: int) -> str:
    """The same again, for just the values `v` that have the likeness of another."""
    return f"""\
SELECT place, v, LOWER(v), n, NULL, alike
FROM (
  SELECT *, {likeness("v")} AS alike FROM ({tallies})
  QUALIFY COUNT(*) OVER (PARTITION BY place, alike) > 1
)
QUALIFY ROW_NUMBER() OVER (PARTITION BY place) <= {most}"""


def cleaned_tally_sql(cell: str, tidied: str, known: str) -> str:
    """A branch: each clean value as `v`, with its count. `tidied` reads raw, and `known` tidy."""
    return (
        f"SELECT {known} AS v, CAST(SUM(n) AS BIGINT) AS n "
        f"FROM (SELECT {tidied} AS tidy, n FROM ({_tally(cell)})) GROUP BY 1"
    )


def date_orders_sql(values: str, dates: Sequence[str], short_years: Sequence[str]) -> str:
    """A branch, for two readings of `v`: if each fits all, if they differ, and their last dates."""
    return (
        "SELECT BOOL_AND(a IS NOT NULL), BOOL_AND(b IS NOT NULL), BOOL_OR(a <> b), "
        "CAST(MAX(c) AS DATE), CAST(MAX(d) AS DATE) "
        f"FROM (SELECT {', '.join([*dates, *short_years])} FROM ({values}) WHERE v IS NOT NULL) "
        "AS parsed(a, b, c, d)"
    )
