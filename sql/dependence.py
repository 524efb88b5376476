"""How well each of many columns predicts some others."""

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
