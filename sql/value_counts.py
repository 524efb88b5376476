"""Counts the values of many columns in one pass, whatever their number."""

from collections.abc import Sequence

from faircube.sql import quoting
from faircube.sql.dialects import DUCKDB, Dialect
from faircube.sql.profile import folded

# A column of numbers with at most this many values has them all listed.
FEW_VALUES = 12
# DuckDB takes milliseconds to set up each grouping. A table this short is counted sooner with all
# its columns in one, at more cost for each cell.
SHORT_ROWS = 60_000
# Each cell of a longer list costs more to unnest.
_UNNESTED = 50
# A number with at most this many values has a fine edge at each.
FINE_VALUES = 100


def unnested_sql(relation: str, cells: Sequence[str], beside: Sequence[str] = ()) -> str:
    """A row for each cell: its column's `place`, and its value `v`."""
    selects = []
    for start in range(0, len(cells), _UNNESTED):
        some = cells[start : start + _UNNESTED]
        places = f"UNNEST(RANGE({start}, {start + len(some)})) AS place"
        selected = [places, f"UNNEST([{', '.join(some)}]) AS v", *beside]
        selects.append(f"SELECT {', '.join(selected)} FROM {relation}")
    return "\nUNION ALL ".join(selects)


def stacked_sql(
    dialect: Dialect,
    relation: str,
    keys: Sequence[str],
    weight: str | None,
    beside: Sequence[str] = (),
    *,
    is_short: bool,
    sums: Sequence[str] = (),
) -> str:
    """For keys of one type: each one's `place` and values `v`, with their rows and records `n`.

    The expressions `beside`, as t0, t1 and so on, divide every key's counts further. The
    columns `sums` are added up too.
    """
    places, others = [f"c{i}" for i in range(len(keys))], [f"t{i}" for i in range(len(beside))]
    named = list(zip([*keys, *beside, weight or "1"], [*places, *others, "w"], strict=True))
    counts = [*others, f"COUNT(*) AS n_rows, {quoting.total(weight and 'w')} AS n"]
    named += [(name, name) for name in sums]
    counts += [f"SUM({'w * ' if weight else ''}{name}) AS {name}" for name in sums]
    if is_short:
        keyed = ", ".join(f"{sql} AS {name}" for sql, name in named)
        every = unnested_sql(f"(SELECT {keyed} FROM {relation})", places, [*others, "w", *sums])
        return f"SELECT place, v, {', '.join(counts)} FROM ({every}) GROUP BY ALL"
    if dialect is DUCKDB:
        grouped, is_in = places, [f"GROUPING({place}) = 0" for place in places]
    else:
        # As in a cube, a warehouse gets no GROUPING: a mark that is never NULL shows a row's set.
        named += [("1", f"{place}_mark") for place in places]
        grouped = [f"{place}, {place}_mark" for place in places]
        is_in = [f"{place}_mark = 1" for place in places]
    selected = [
        quoting.first_match(is_in) + " AS place",
        f"COALESCE({', '.join(places)}) AS v" if len(keys) > 1 else "c0 AS v",
        *counts,
    ]
    sets = ", ".join(f"({', '.join([place, *others])})" for place in grouped)
    keyed = ", ".join(f"{sql} AS {name}" for sql, name in named)
    return (
        f"SELECT {', '.join(selected)}\n"
        f"FROM (SELECT {keyed} FROM {relation}) AS keyed\n"
        f"GROUP BY GROUPING SETS ({sets})"
    )


def value_counts_sql(
    stacked: str, kind: str, *, least: int | None, most: int, bands: int, ends: int, examples: int
) -> str:
    """Each place's summary, beside each of its values that is asked for.

    Those are the values that have `least` records, unless there are over `most`; the exact
    quantiles that make so many `bands`, and the fine ones, each between its neighbours; so many
    of the lowest and the highest as `ends`; and the commonest `examples`.
    """
    is_number, window = kind in ("integer", "real"), "OVER (PARTITION BY place ORDER BY"
    seen, ordered = "v IS NOT NULL AND n > 0", "v" if kind not in ("text", "boolean") else "0"
    alike = (
        f"COUNT(DISTINCT CASE WHEN n > 0 THEN {folded('v')} END)" if kind == "text" else "COUNT(*)"
    )
    listed = f"n_all <= {FEW_VALUES}" if least is None else f"n >= {least} AND n_values <= {most}"
    rank = f"ROW_NUMBER() {window} n_rows DESC, v NULLS FIRST)" if examples else "1"
    below = above = upto = "0"
    is_quantile = is_fine = "FALSE"
    if bands:
        below, above, upto = (
            f"{x} {window} v NULLS FIRST)" for x in ("LAG(v)", "LEAD(v)", "SUM(n)")
        )
        is_quantile = (
            f"(upto * {bands} // everyone > (upto - n) * {bands} // everyone "
            f"AND (upto - n) * {bands} < everyone * {bands - 1})"
        )
        is_fine = (
            f"(n_values <= {FINE_VALUES} OR {_percentile('upto')} > {_percentile('upto - n')})"
        )
    if ends:
        rank = f"ROW_NUMBER() {window} v NULLS FIRST)"
        listed += f" OR nth <= {ends} OR nth > n_values - {ends}"
    is_listed = f"(({listed}) OR {is_quantile} OR nth <= {examples})"
    return f"""\
WITH tally AS MATERIALIZED (
{stacked}
), summary AS (
  SELECT place, COUNT(v) AS n_all, {quoting.total(None, seen)} AS n_values,
    {quoting.total("n_rows", seen)} AS known_rows,
    {quoting.total("n_rows", "v IS NULL")} AS unknown_rows,
    {quoting.total("n", "v IS NULL")} AS n_unknown, {quoting.total("n", seen)} AS everyone,
    {alike} AS n_unlike, {quoting.total(None, "v <> FLOOR(v)") if is_number else 0} AS fractions,
    MIN({ordered}) AS low, MAX({ordered}) AS high
  FROM tally GROUP BY place
), running AS (
  SELECT place AS own, v, n, {rank} AS nth, {below} AS below, {above} AS above, {upto} AS upto
  FROM tally WHERE {seen if bands else "v IS NOT NULL"}
)
SELECT place, n_all, n_values, known_rows, unknown_rows, n_unknown, everyone AS n_known,
  n_unlike, fractions,
  CAST(low AS VARCHAR) AS low, CAST(high AS VARCHAR) AS high, CAST(v AS VARCHAR) AS v, n, nth,
  CAST(below AS VARCHAR) AS below, CAST(above AS VARCHAR) AS above, {is_quantile} AS is_quantile,
  {is_fine} AS is_fine, {is_listed} AS is_listed
FROM summary LEFT JOIN running ON place = own AND ({is_listed} OR {is_fine})"""


def _percentile(records: str) -> str:
    """The last fine one that so many records reach: 1 to 10, then by fives, and 90 to 99."""
    whole = f"(({records}) * 100 // everyone)"
    return f"CASE WHEN {whole} BETWEEN 10 AND 89 THEN {whole} // 5 * 5 ELSE LEAST({whole}, 99) END"
