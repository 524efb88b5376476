"""Counting rules. As in the paper, a ratio over 0 is undefined and so is not counted."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray


def defined(rules: pl.DataFrame, column: str) -> pl.Series:
    # An infinite slift can have a finite lower limit, so a limit goes by its measure.
    measure = "slift" if column == "lower" else column
    return rules.filter(pl.col(measure).is_finite())[column]


def spread(rules: pl.DataFrame, column: str, thresholds: ArrayLike) -> NDArray[np.intp]:
    """For each threshold, the number of rules whose `column` is at least that."""
    values = np.sort(defined(rules, column).to_numpy())
    return np.asarray(len(values) - np.searchsorted(values, thresholds, side="left"))


def supported(rules: pl.DataFrame, support: int) -> pl.DataFrame:
    return rules.filter(pl.col("a1") >= support)


def with_base_rate(rules: pl.DataFrame, rate: float) -> pl.DataFrame:
    """What `min_base_rate` keeps, without another search."""
    return rules.filter((pl.col("a1") + pl.col("a2")) / (pl.col("n1") + pl.col("n2")) >= rate)


def recorded(whole: pl.DataFrame) -> pl.DataFrame:
    """The audit of the true decisions with the paper's intervals."""
    return whole.filter(stage="recorded", interval="auto")
