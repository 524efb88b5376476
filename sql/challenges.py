"""The working rows and the sums by which other columns are tried as controls."""

from collections.abc import Mapping, Sequence

from faircube.sql import quoting
from faircube.sql.regression import double

DRAW = "_draw"


def sided_sql(
    relation: str, fit: int, sides: tuple[str, str], kept: Sequence[str], columns: Mapping[str, str]
) -> str:
    """One fit's rows of a working table, from its group's and its reference's predicates."""
    named = {"fit": str(fit), "g": quoting.indicator(sides[0]), **columns}
    selected = quoting.lines(f"{sql} AS {name}" for name, sql in named.items())
    where = quoting.all_of([f"({sides[0]} OR {sides[1]})", *kept])
    return f"SELECT{selected}\nFROM {relation} WHERE {where}"


def drawn_sql(relation: str, names: Sequence[str], rates: Mapping[str, float]) -> str:
    """The rows that are drawn at the rate of any predicate that they meet, by their own values."""
    listed = quoting.names(names)
    hashed = f"SELECT {listed}, HASH({listed}) / {double(2**64)} AS {DRAW} FROM {relation}"
    # The draw is named once, since the database writes its hash out wherever it stands.
    ordered = sorted(rates.items(), key=lambda each: -each[1])
    rate = " ".join(f"WHEN {x} THEN {double(rate)}" for x, rate in ordered)
    return f"SELECT * FROM ({hashed}) AS hashed WHERE {DRAW} < CASE {rate} END"


def omitted_sql(stacked: str) -> str:
    """For each fit and column: how far its levels would move the group's coefficient.

    Each level has its sums of the residuals `e`, their variances `s`, and the influences `qv`.
    """
    return f"""\
SELECT t0 AS fit, place, COUNT(*) AS levels, CAST(SUM(qv * e / s) AS DOUBLE) AS moved,
  CAST(SUM(qv * qv / s) AS DOUBLE) AS of_group, CAST(SUM(e * e / s) AS DOUBLE) AS of_outcome
FROM ({stacked}) AS stacked WHERE s > 1e-9 GROUP BY t0, place"""
