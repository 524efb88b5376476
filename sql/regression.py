"""The sums from which regressions are fitted. Many fits share each pass.

They read a working table with a row's `fit`, its side `g` (1 for the group), its outcome `y`, its
weight `w` if it has one, and its terms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from faircube.sql import quoting

Link = Literal["identity", "logit", "log"]

INTERCEPT, GROUP = "1", "g"
MONTH = 31
# Past these log odds a case is as good as decided, and EXP could overflow.
_LOG_ODDS, _LOGARITHM = 30, 250


@dataclass(frozen=True)
class Factor:
    """A term with a coefficient for each level. `sql` is a row's level, from 0.

    The coefficient multiplies `times`, so with a number there it is a slope for each level.
    """

    sql: str
    levels: int
    times: str = INTERCEPT

    @property
    def is_slope(self) -> bool:
        return self.times != INTERCEPT


def double(value: float) -> str:
    return f"{value:.17e}"


def literal(value: float) -> str:
    """The same double in its fewest digits, for people to read."""
    short = repr(float(value))
    return short.removesuffix(".0") if float(value).is_integer() or "e" in short else f"{short}e0"


def lookup(values: Sequence[float], index: str) -> str:
    """The value at a row's index, counted from 0."""
    if len(values) == 1:
        return double(values[0])
    # As one string, a long list is quick to parse and to translate.
    listed = ",".join(map(repr, map(float, values)))
    return f"LIST_EXTRACT(CAST('[{listed}]' AS DOUBLE[]), {index} + 1)"


def index_sql(fits: int, *factors: Factor) -> str:
    """A row's place in a flattened array of [fit, level, level...]."""
    index = "CAST(fit AS INTEGER)" if fits > 1 else ""
    for factor in factors:
        level = f"CAST({factor.sql} AS INTEGER)"
        index = f"({index} * {factor.levels} + {level})" if index else level
    return index


def product(*terms: str) -> str:
    return " * ".join(term for term in terms if term != INTERCEPT) or "1"


def added(terms: Sequence[str]) -> str:
    """In halves, since a long chain of sums is too deep for a parser."""
    if len(terms) < 2:
        return terms[0] if terms else "0"
    return f"({added(terms[: len(terms) // 2])} + {added(terms[len(terms) // 2 :])})"


def extended(relation: str, columns: Mapping[str, str], fence: str) -> str:
    selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    return f"(SELECT *, {selected} FROM {relation}{fence}) AS extended"


def chance(log_odds: str) -> str:
    return f"1 / (1 + EXP(-LEAST(GREATEST({log_odds}, -{_LOG_ODDS}), {_LOG_ODDS})))"


def mean_of(logarithm: str) -> str:
    return f"EXP(LEAST(GREATEST({logarithm}, -{_LOGARITHM}), {_LOGARITHM}))"


def sums_sql(
    relation: str, keys: Mapping[str, str], sets: Sequence[Sequence[str]], sums: Sequence[str]
) -> str:
    """The sums s0, s1 and so on, for each set of keys. A key that a set lacks is NULL."""
    used = [key for key in keys if any(key in each for each in sets)]
    if named := {key: keys[key] for key in used if keys[key] != key}:
        relation = extended(relation, named, "")
    selected = [*used, *(f"CAST(SUM({x}) AS DOUBLE) AS s{at}" for at, x in enumerate(sums))]
    grouping = ", ".join(used)
    if len(sets) > 1:
        grouping = f"GROUPING SETS ({', '.join('(' + ', '.join(each) + ')' for each in sets)})"
    return f"SELECT {', '.join(selected)} FROM {relation}" + (
        (used and f" GROUP BY {grouping}") or ""
    )


def thinned_sql(
    relation: str, numbers: Sequence[str], others: Sequence[str], weight: str, most: int
) -> str:
    """The distinct rows with their weights `w`, thinned to about `most` in each fit.

    Each is rounded up or down by a draw from its own numbers, and so not by its place. Rows that
    differ only in `others` share that draw, so their running total is what is rounded.
    """
    keys = ", ".join(["fit", *numbers, *others])
    mixed = added([f"COALESCE({x}, 0) * {double((at + 2) ** 0.5)}" for at, x in enumerate(numbers)])
    n = so_far = f"SUM({weight})"
    if others:
        frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
        so_far = f"SUM({n}) OVER (PARTITION BY fit ORDER BY {keys} {frame})"
    rate, draw = f"LEAST({double(most)} / distinct_rows, 1)", "(draw - FLOOR(draw))"
    return f"""\
SELECT * FROM (
  SELECT {keys}, FLOOR(so_far * {rate} + {draw}) - FLOOR((so_far - n) * {rate} + {draw}) AS w
  FROM (
    SELECT {keys}, CAST({n} AS DOUBLE) AS n, CAST({so_far} AS DOUBLE) AS so_far,
      SIN({mixed}) * 1e6 AS draw, COUNT(*) OVER (PARTITION BY fit) AS distinct_rows
    FROM {relation} GROUP BY {keys}
  ) AS merged
) AS drawn WHERE w > 0"""


def clusters_sql(relation: str, weight: str, influences: Sequence[str], fence: str) -> str:
    """A row for each fit and cluster, with the jackknife's influences u0, u1 and so on.

    Leaving a cluster out moves an estimate by its influence over the share of its side that is
    left. `reach` is how much it could sway the first estimate, were its records all alike.
    """
    first, sides = influences[0], {"1": "g", "0": "(1 - g)"}
    sums = {"swayed": product(weight, f"SQRT(v) * {first}")}
    for side, on in sides.items():
        sums[f"n{side}"] = product(weight, on)
        sums[f"held{side}"] = product(weight, on, "v", first, first)
        for at, each in enumerate(influences):
            sums[f"u{at}_{side}"] = product(weight, on, "e", each)
    totals = ", ".join(f"CAST(SUM({sql}) AS DOUBLE) AS {name}" for name, sql in sums.items())
    grouped = f"(SELECT fit, unit, {totals} FROM {relation} GROUP BY fit, unit) AS grouped"
    left = {
        f"left{side}": f"GREATEST(1 - held{side} / "
        f"GREATEST(SUM(held{side}) OVER (PARTITION BY fit), 1e-100), 1e-6)"
        for side in sides
    }
    jackknife = {f"u{at}": f"u{at}_1 / left1 + u{at}_0 / left0" for at in range(len(influences))}
    jackknife["reach"] = "swayed * swayed + held1 + held0"
    return extended(extended(grouped, left, fence), jackknife, fence)


def band_sql(x: str, edges: Sequence[float], sign: str = "<") -> str:
    """How many of the edges x is past. It is past one that it equals, unless `sign` is <=."""
    return quoting.first_below([f"{x} {sign} {literal(edge)}" for edge in edges])


def days(date: str) -> str:
    """The days since year 0, as if every month had `MONTH` of them."""
    year, month, day = (f"EXTRACT({x} FROM {date})" for x in ("YEAR", "MONTH", "DAY"))
    return f"{MONTH} * (12 * {year} + {month} - 1) + {day} - 1"


def finite(number: str) -> str:
    """The number as a double. An infinite one is unknown."""
    x = f"CAST({number} AS DOUBLE)"
    return f"CASE WHEN {x} BETWEEN -1e100 AND 1e100 THEN {x} END"


def paired_sql(
    relation: str,
    columns: Mapping[str, str],
    keys: tuple[str, str],
    kept: Sequence[str],
    pairing: Sequence[Sequence[int]],
) -> str:
    """The working table. `pairing` gives each stratum and cell its fits, and its side in each."""
    stratum, cell = keys
    named = {"own_stratum": stratum, "own_cell": cell, **columns}
    selected = quoting.lines(f"{sql} AS {name}" for name, sql in named.items())
    rows = ", ".join(f"({', '.join(map(str, row))})" for row in pairing)
    return f"""\
SELECT fit, g, {", ".join(columns)}
FROM (SELECT{selected}\nFROM {relation} WHERE {quoting.all_of(kept)}) AS own
JOIN (VALUES {rows}) AS pairing(place, cell, fit, g)
  ON own_stratum = place AND own_cell = cell"""
