"""Counts within strata: the combinations of the columns that are held constant."""

from collections.abc import Sequence

from faircube.sql import quoting


def stratified_sql(
    relation: str,
    columns: Sequence[int],
    weight: str | None,
    wanted: Sequence[Sequence[int]] | None = None,
) -> str:
    """Encoded records by their codes in `columns` (any, or those wanted), stratum and outcome."""
    codes = [f"c{column}" for column in columns]
    keys = ", ".join([*codes, "stratum", "outcome"])
    counted = f"SELECT {keys}, {quoting.total(weight)} AS n FROM {relation} GROUP BY {keys}"
    if wanted is None:
        return counted
    rows = ", ".join(f"({', '.join(map(str, row))})" for row in wanted)
    listed = ", ".join(codes)
    join = f"JOIN (VALUES {rows}) AS wanted({listed}) USING ({listed})"
    return f"SELECT * FROM ({counted}) AS counted\n{join}"
