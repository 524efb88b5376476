"""How well each of many columns predicts some others."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from faircube.sql import quoting


def misses_sql(stacked: str, targets: int, few: int) -> str:
    """For each place and target, the records that are missed by guessing its commonest value.

    `blind` guesses once for everyone, and `missed` once for each value `v`. `rare` counts the
    records whose value has fewer than `few`, and `missed_common` leaves them out.
    """
    each = (
        f"""\
SELECT place, {target} AS target, records, blind, missed, missed_common, rare
FROM (
  SELECT place, {quoting.total("n")} AS records, {quoting.total("wrong")} AS missed,
    {quoting.total("wrong", f"n >= {few}")} AS missed_common,
    {quoting.total("n", f"n < {few}")} AS rare
  FROM (
    SELECT place, SUM(n) AS n, SUM(n) - MAX(n) AS wrong
    FROM ({_known(target, "v, ")}) AS pairs GROUP BY place, v
  ) AS by_value GROUP BY place
) AS informed JOIN (
  SELECT place, CAST(SUM(n) - MAX(n) AS BIGINT) AS blind
  FROM ({_known(target, "")}) AS by_target GROUP BY place
) AS uninformed USING (place)"""
        for target in range(targets)
    )
    return f"WITH tally AS MATERIALIZED (\n{stacked}\n)\n" + "\nUNION ALL\n".join(each)


def _known(target: int, key: str) -> str:
    return (
        f"SELECT place, {key}SUM(n) AS n FROM tally WHERE t{target} IS NOT NULL "
        f"GROUP BY place, {key}t{target}"
    )


def ties_sql(relation: str, amount: str, numbers: Sequence[str]) -> str:
    """One row that sets each number beside an amount, with the sums that give their correlation.

    `over` and `under` count the records in which it is above the amount, and below it.
    """
    selected = []
    for at, x in enumerate(numbers):
        sums = {"x": x, "xx": f"{x} * {x}", "xy": f"{x} * {amount}"}
        sums |= {"y": f"{amount} + 0 * {x}", "yy": f"{amount} * {amount} + 0 * {x}"}
        selected += [f"AVG({each}) AS {name}_{at}" for name, each in sums.items()]
        selected += [
            f"COUNT({x}) AS known_{at}",
            f"{quoting.total(None, f'{x} > {amount}')} AS over_{at}",
            f"{quoting.total(None, f'{x} < {amount}')} AS under_{at}",
        ]
    return f"SELECT{quoting.lines(selected)}\nFROM {relation}"


def products_sql(relation: str, numbers: Sequence[str]) -> str:
    """The records in which all these numbers are known, and the sum of each pair's product."""
    named = [f"{x} AS x{at}" for at, x in enumerate(numbers)]
    pairs = combinations_with_replacement(range(len(numbers)), 2)
    sums = [f"SUM(x{i} * x{j}) AS s{i}_{j}" for i, j in pairs]
    known = quoting.all_of(f"x{at} IS NOT NULL" for at in range(len(numbers)))
    return (
        f"SELECT{quoting.lines(['COUNT(*) AS n', *sums])}\n"
        f"FROM (SELECT{quoting.lines(named)}\nFROM {relation}) AS numbers WHERE {known}"
    )
