"""Puts a frame's columns into types that the database can hold."""

from typing import Any

import numpy as np
import polars as pl


def index_columns(frame: Any) -> list[Any]:
    """The named levels of a pandas frame's index, which are read as columns."""
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        return []
    taken = {str(name).lower() for name in frame.columns}
    return [n for n in frame.index.names if n is not None and str(n).lower() not in taken]


def plain_pandas(frame: Any) -> Any:
    # A shallow copy, so that the caller's frame stays as it is.
    plain = frame.copy(deep=False)
    for name in dict.fromkeys(index_columns(frame)):
        plain[name] = frame.index.get_level_values(frame.index.names.index(name))
    plain = plain.reset_index(drop=True)
    for place, kind in enumerate(plain.dtypes):
        inner = str(kind.categories.dtype if kind == "category" else kind).lower()
        if inner.startswith(("interval", "period")):
            column = plain.iloc[:, place].astype(object)
            plain.isetitem(place, column.map(str).astype(object).where(column.notna(), None))
        elif inner.startswith("sparse"):
            plain.isetitem(place, plain.iloc[:, place].sparse.to_dense())
        elif inner.startswith(("float16", "halffloat")):
            plain.isetitem(place, _widened(plain.iloc[:, place].to_numpy(na_value=np.nan)))
    return plain


def plain_polars(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_plain(column) for column in frame]) if frame.width else frame


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Null:
        return column.cast(pl.String)
    if str(column.dtype) == "Float16":
        return pl.Series(column.name, _widened(column.to_numpy()))
    return column


def _widened(halves: Any) -> Any:
    """By way of their shortest decimals, so that 0.7 stays 0.7."""
    return np.asarray(halves, dtype=np.float16).astype(str).astype(float)
