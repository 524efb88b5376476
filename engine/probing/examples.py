"""A record whose decision flips, and the smallest change that flips it."""

import re
from collections.abc import Callable
from math import prod

import polars as pl

from faircube.engine.probing.profiles import Profiles
from faircube.engine.probing.sample import Draw

_NOT_JSON = re.compile(r"\b(BLOB|BIT|BIGNUM|MAP|UNION|VARIANT|GEOMETRY)\b")
SCHEMA = {
    **dict.fromkeys(["record", "prediction", "change"], pl.String),
    "changed_columns": pl.Int64,
    "new_prediction": pl.String,
}


def most_calls(draw: Draw, profiles: Profiles) -> int:
    """A record's own value may not be a probed one, so each column has one more to try."""
    sizes = [len(each.values) for each in profiles.columns if each.column.name in draw.read]
    return prod(size + 1 for size in sizes) - prod(sizes) - 1 if len(sizes) > 1 else 0


def smallest_changes(
    rows: pl.DataFrame, known: pl.DataFrame, draw: Draw, ask: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """`rows` each have a base of their own, and `known` has the answers that those were given."""
    if rows.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    keys = ["base", *draw.keys]
    tried = rows.select("base")
    for key in draw.keys:
        probed = rows.select("base").join(
            draw.grid.select(key), how="cross", maintain_order="left_right"
        )
        values = pl.concat([rows.select("base", key), probed]).unique(maintain_order=True)
        tried = tried.join(values, on="base", maintain_order="left_right")
    known = known.select(*keys, "prediction", "favourable")
    new = tried.join(known, on=keys, how="anti", nulls_equal=True, maintain_order="left")
    if new.height:
        answers = ask(new.join(rows.drop(draw.keys), on="base", maintain_order="left"))
        new = new.hstack(answers).select(known.columns)
        known = pl.concat([known, new], how="vertical_relaxed")
    tried = tried.join(known, on=keys, nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(record=_as_json(rows, draw))
    each = zip(rows.iter_slices(1), tried.partition_by("base"), strict=True)
    return pl.DataFrame([_smallest(row, changes, draw) for row, changes in each], SCHEMA)


def _as_json(rows: pl.DataFrame, draw: Draw) -> pl.Series:
    """What JSON has no form for is given as the database's text."""
    types, places = dict(draw.db.types("FROM drawn")), [draw.asked[name] for name in draw.free]
    odd = {x: f"CAST({x} AS VARCHAR)" for x in places if _NOT_JSON.search(types[x])}
    if odd:
        rows = rows.with_columns(draw.db.computed(rows.select(list(odd)), odd))
    shown = pl.struct(pl.col(draw.asked[name]).alias(name) for name in draw.free)
    return rows.select(shown.struct.json_encode()).to_series()


def _smallest(row: pl.DataFrame, tried: pl.DataFrame, draw: Draw) -> dict[str, object]:
    """The fewest columns; and among those, the least move in numbers."""
    keys = draw.keys
    own = row.row(0, named=True)
    differs = [pl.col(key).ne_missing(row[key]) for key in keys]
    moves = [
        (pl.col(key).cast(pl.Float64) - float(own[key])).abs().rank()
        for key in keys
        if row[key].dtype.is_numeric() and own[key] is not None
    ]
    best = (
        tried.filter(pl.col("favourable") != own["favourable"])
        .sort(
            pl.sum_horizontal(differs),
            pl.sum_horizontal([pl.col("favourable") * 0, *moves]),
            maintain_order=True,
        )
        .row(0, named=True)
    )
    changes = [
        f"{name} from {'unknown' if own[key] is None else own[key]} to {best[key]}"
        for name, key in zip(draw.read, keys, strict=True)
        if best[key] != own[key]
    ]
    return {
        "record": own["record"],
        "prediction": str(own["prediction"]),
        "change": " and ".join(changes),
        "changed_columns": len(changes),
        "new_prediction": str(best["prediction"]),
    }
