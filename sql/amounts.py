"""The raw figures of a numeric outcome."""

from faircube.sql import quoting

QUARTERS = 4
# The percentiles of each side, by the names of their columns.
PERCENTILES = {
    "tenth": 10,
    "lower_quartile": 25,
    "median": 50,
    "upper_quartile": 75,
    "ninetieth": 90,
}
# Each side's largest amount, whatever its sign. It sets how a case rounds, and is never shown.
LARGEST = ("largest1", "largest2")


def ranks_sql(relation: str, weight: str) -> str:
    """For each fit, each side's PERCENTILES and LARGEST x, and the group's share of each quarter.

    Records with the same amount are shared between quarters in proportion.
    """

    def percentile(name: str, side: str) -> str:
        reached = f"all{side} * {PERCENTILES[name]}"
        lower, upper = (
            f"MIN(CASE WHEN upto{side} * 100 {sign} {reached} THEN x END)" for sign in (">=", ">")
        )
        return f"({lower} + {upper}) * 5e-1 AS {name}{side}"

    def quarter(at: int) -> str:
        start, end = (f"(all1 + all2) * {edge / QUARTERS:e}" for edge in (at - 1, at))
        within = f"LEAST(upto1 + upto2, {end}) - GREATEST(upto1 + upto2 - n1 - n2, {start})"
        share = f"GREATEST({within}, 0) * n1 / ((n1 + n2) * (all1 + all2))"
        return f"SUM({share}) * {QUARTERS} AS quarter{at}"

    # No amount is NULL, but BigQuery has only this order in a running sum.
    running = (
        f"SUM(n{side}) OVER (PARTITION BY fit ORDER BY x NULLS FIRST) AS upto{side}, "
        f"SUM(n{side}) OVER (PARTITION BY fit) AS all{side}"
        for side in "12"
    )
    figures = [percentile(name, side) for name in PERCENTILES for side in "12"]
    figures += (f"MAX(ABS(x) * SIGN(n{x[-1]})) AS {x}" for x in LARGEST)
    figures += map(quarter, range(1, QUARTERS + 1))
    return f"""\
SELECT fit,{quoting.lines(figures)}
FROM (
  SELECT *, {", ".join(running)} FROM (
    SELECT fit, x, CAST(SUM({weight} * g) AS DOUBLE) AS n1,
      CAST(SUM({weight} * (1 - g)) AS DOUBLE) AS n2
    FROM {relation} GROUP BY fit, x
  ) AS amounts
) AS ranked GROUP BY fit"""


def totals_sql(relation: str, stratum: str, cell: str, amount: str, weight: str | None) -> str:
    """The records of each stratum and cell, and the sum of their amounts."""
    return f"""\
SELECT stratum, cell, CAST(SUM(w) AS DOUBLE) AS n, SUM(w * y) AS total
FROM (
  SELECT {stratum} AS stratum, {cell} AS cell, {amount} AS y, {weight or 1} AS w FROM {relation}
) AS keyed WHERE w > 0 GROUP BY stratum, cell"""


def recount_sql(
    sides: tuple[str, str],
    context: str,
    amount: str,
    weight: str | None,
    *,
    is_logged: bool,
    has_zeros: bool,
) -> str:
    """n1, n2, mean1, mean2 and gap, from `records`."""

    def mean(value: str, who: str) -> str:
        weighted = f"{weight} * {value}" if weight else value
        # A survey's weights add up to a fraction, which a count would round.
        n = f"SUM(CASE WHEN {who} THEN {weight} END)" if weight else quoting.total(None, who)
        return f"SUM(CASE WHEN {who} THEN {weighted} END) / {n}"

    numbered = list(enumerate(sides, start=1))
    gap = " - ".join(mean(f"LN({amount})" if is_logged else amount, who) for who in sides)
    if has_zeros:
        gap = " - ".join(f"LN(NULLIF({mean(amount, who)}, 0))" for who in sides)
    selected = [
        *(f"{quoting.total(weight, who)} AS n{side}" for side, who in numbered),
        *(f"{mean(amount, who)} AS mean{side}" for side, who in numbered),
        f"{gap} AS gap",
    ]
    return f"SELECT{quoting.lines(selected)}\nFROM records WHERE {context}"
