"""The kinds of chart, as data. The colours are Okabe and Ito's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from faircube.engine.stats.tables import Floats

ORANGE, BLUE, GREY, INK = "#D55E00", "#0072B2", "#A9B2BC", "#1F2933"
LINES = (ORANGE, BLUE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")


@dataclass(frozen=True)
class Series:
    """A value for each row of a chart, with limits if it has them. NaN is left out."""

    name: str
    colour: str
    values: Floats
    lower: Floats | None = None
    upper: Floats | None = None


def series_of(name: str, colour: str, rows: pl.DataFrame, *columns: str) -> Series:
    """From the column of values, and then those of any limits."""
    return Series(name, colour, *(rows[column].cast(float).to_numpy() for column in columns))


@dataclass(frozen=True)
class Intervals:
    """Estimates and their intervals, against a threshold."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    axis: str
    threshold: float
    log: bool
    caption: str = ""


@dataclass(frozen=True)
class Bars:
    """Shares, or else counts."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    axis: str
    caption: str = ""
    share: bool = True


@dataclass(frozen=True)
class HeatMap:
    """A rate for each row and column."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    rates: Floats
    caption: str = ""


@dataclass(frozen=True)
class Spread:
    """A histogram of many contexts' values, with the flagged ones marked."""

    title: str
    values: Floats
    flagged: Floats
    axis: str
    threshold: float
    log: bool
    caption: str = ""


@dataclass(frozen=True)
class Curve:
    """Points to be joined. NaN is left out."""

    name: str
    x: Floats
    y: Floats


@dataclass(frozen=True)
class Lines:
    """Curves on two axes. `guide` is a line to read them against."""

    title: str
    curves: Sequence[Curve]
    x_axis: str
    y_axis: str
    caption: str = ""
    guide: Curve | None = None


@dataclass(frozen=True)
class Profile:
    """Gaps across the parts of one column. The `marked` rows are a headline's own."""

    title: str
    labels: Sequence[str]
    marked: Sequence[bool]
    series: Sequence[Series]
    axis: str
    caption: str = ""


@dataclass(frozen=True)
class Boxes:
    """For each label, five ascending percentiles of an amount."""

    title: str
    labels: Sequence[str]
    percentiles: Floats
    axis: str
    caption: str = ""


Chart = Lines | Intervals | Bars | HeatMap | Spread | Profile | Boxes
