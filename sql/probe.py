"""Draws the records that a probe asks about, and lists its questions.

In these tables the source's columns are named u0, u1..., so that none clashes with ours.
"""

from collections.abc import Sequence

from faircube.sql import quoting

OUTCOMES_SQL = (
    "CREATE OR REPLACE TABLE outcomes "
    "(row BIGINT, favourable BOOLEAN, flips BOOLEAN, confidence DOUBLE)"
)


def draw_sql(
    relation: str, names: Sequence[str], weight: str | None, k: int, records: int, seed: int
) -> str:
    """k of the records, as distinct rows that were each drawn `times` times."""
    stepped = stepped_sql(relation, names, weight, k, records, seed)
    return f"SELECT * FROM ({stepped}) AS stepped WHERE times > 0"


def stepped_sql(
    relation: str,
    names: Sequence[str],
    weight: str | None,
    k: int,
    records: int,
    seed: int,
    hashed: int | None = None,
) -> str:
    """Each distinct row, with its n records and how many `times` it is among k that are drawn.

    The rows are put in the order of a seeded hash, and every (records / k)-th record is taken. So
    the draw follows the weights, and does not depend on the order of the source. The hash is of the
    first `hashed` columns. Unless all are drawn, `draws` counts those up to and with each row.
    """
    places = [f"u{index}" for index in range(len(names))]
    listed = ", ".join(places)
    renamed = ", ".join(f"{quoting.name(n)} AS {u}" for n, u in zip(names, places, strict=True))
    alike = (
        f"SELECT {listed}, {quoting.total('w')} AS n "
        f"FROM (SELECT {renamed}, {weight or 1} AS w FROM {relation}) AS renamed "
        f"WHERE w > 0 GROUP BY {listed}"
    )
    if k == records:
        return f"SELECT *, n AS times FROM ({alike}) AS alike"
    first = hashed or len(places)
    order = ", ".join([shuffled(places[:first], seed), *places[first:]])
    start = (seed * 2654435761 + 40503) % records
    draws = f"(upto * {k} + {start}) // {records}"
    return f"""\
SELECT {listed}, n,
  CAST({draws} - ((upto - n) * {k} + {start}) // {records} AS BIGINT) AS times,
  CAST({draws} AS BIGINT) AS draws
FROM (
  SELECT *, SUM(n) OVER (
    ORDER BY {order} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
  ) AS upto
  FROM ({alike}) AS alike
) AS running"""


def split_print_sql(columns: int) -> str:
    """A number that changes if the rows of `divided`, or which of them were drawn, do."""
    texts = _as_texts([f"u{index}" for index in range(columns)])
    hashed = f"MD5_NUMBER_LOWER(CONCAT_WS('|', {texts})) % 1000003"
    return f"SELECT CAST(SUM({hashed} * CAST(n + 7 * times AS HUGEINT)) AS VARCHAR) FROM divided"


def numbered_sql(select: str, columns: int, *, all_drawn: bool) -> str:
    """A drawn row is known by `row`, the number of its last draw."""
    listed = ", ".join(f"u{index}" for index in range(columns))
    # By ROWS, since rows that differ in a warehouse could be equal once they are fetched.
    upto = f"SUM(times) OVER (ORDER BY {listed} ROWS UNBOUNDED PRECEDING)"
    row = f"CAST({upto} AS BIGINT)" if all_drawn else "draws"
    return f"SELECT {listed}, times, {row} AS row FROM ({select})"


def questions_sql(
    regular: Sequence[str], probed: Sequence[str], swaps: Sequence[Sequence[str]], seed: int
) -> str:
    """The drawn rows (variant -1); then, for each swap, `pairs` with those columns from the donor.

    Rows with the same regular inputs share a `base`, from 1.
    """
    columns = [*regular, *probed]
    mixed = []
    for column in columns:
        variants = ", ".join(str(index) for index, swap in enumerate(swaps) if column in swap)
        mixed.append(f"IF(variant IN ({variants or -1}), donor.{column}, own.{column})")
    parts = [
        f"SELECT {', '.join(columns)}, row, times, -1 AS variant FROM drawn",
        f"SELECT {', '.join(mixed)}, position, 0, variant FROM pairs "
        "JOIN drawn AS own ON own.row = pairs.row JOIN drawn AS donor ON donor.row = pairs.donor "
        f"CROSS JOIN range({len(swaps)}) AS swaps(variant)",
    ]
    base = f"DENSE_RANK() OVER (ORDER BY {shuffled(regular, seed)})" if regular else "1"
    return f"SELECT *, {base} AS base FROM ({' UNION ALL '.join(parts)}) ORDER BY base"


def calls_sql(read: Sequence[str]) -> str:
    """The bases, those that were drawn, and the other questions that no profile of theirs repeats.

    `read` is the probed columns that the model reads, and `grid` has their distinct profiles.
    """
    matched = quoting.all_of(f"grid.{column} = q.{column}" for column in read)
    return f"""\
WITH q AS (
  SELECT *, BOOL_OR(variant < 0) OVER (PARTITION BY base) AS is_drawn
  FROM (SELECT {", ".join(["base", "variant", *read])} FROM questions)
)
SELECT MAX(base), COUNT(DISTINCT base) FILTER (is_drawn),
  COUNT(DISTINCT ROW({", ".join(["base", *read])}))
    FILTER (NOT (is_drawn AND EXISTS (FROM grid WHERE {matched})))
FROM q"""


def shuffled(columns: Sequence[str], seed: int) -> str:
    keys = [f"MD5(CONCAT_WS('|', '{seed}', {_as_texts(columns)}))", *columns]
    # BigQuery has no other order within a window.
    return ", ".join(f"{key} NULLS FIRST" for key in keys)


def _as_texts(columns: Sequence[str]) -> str:
    return ", ".join(f"COALESCE(CAST({column} AS VARCHAR), '')" for column in columns)
