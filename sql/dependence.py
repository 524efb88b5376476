"""How well one column predicts another."""

from collections.abc import Sequence

from faircube.sql import quoting


def misses_sql(
    relation: str, key: str, targets: Sequence[str], weight: str | None, few: int
) -> str:
    """For each target, the records that are missed by guessing its commonest value.

    `blind` guesses once for everyone, and `missed` once for each value of `key`. `rare` counts the
    records whose value has fewer than `few`, and `missed_common` leaves them out.
    """
    return "\nUNION ALL\n".join(
        f"""\
SELECT * FROM (
  WITH pairs AS MATERIALIZED (
    SELECT * FROM (SELECT {key}, {target}, {quoting.total(weight)} FROM {relation} GROUP BY 1, 2)
      AS t(v, y, n) WHERE y IS NOT NULL
  ), by_value AS (SELECT SUM(n) AS n, SUM(n) - MAX(n) AS wrong FROM pairs GROUP BY v),
  by_target AS (SELECT SUM(n) AS n FROM pairs GROUP BY y)
  SELECT {index} AS target, {quoting.total("n")} AS records,
    (SELECT CAST(COALESCE(SUM(n) - MAX(n), 0) AS BIGINT) FROM by_target) AS blind,
    {quoting.total("wrong")} AS missed, {quoting.total("wrong", f"n >= {few}")} AS missed_common,
    {quoting.total("n", f"n < {few}")} AS rare
  FROM by_value
) AS misses"""
        for index, target in enumerate(targets)
    )
