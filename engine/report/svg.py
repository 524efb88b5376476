"""Draws charts as inline SVG, never telling things apart by colour alone."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from faircube.engine.files import escape_controls
from faircube.engine.report.charts import (
    GREY,
    INK,
    ORANGE,
    Bars,
    Chart,
    HeatMap,
    Intervals,
    Series,
    Spread,
)
from faircube.engine.stats.tables import Floats

_WIDTH = 5.0
_SMALL: dict[str, Any] = {"va": "center", "size": 9}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "faircube",
    "text.parse_math": False,
    "font.size": 10,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#E8EBEE",
}


def svg_of(chart: Chart) -> str:
    match chart:
        case Intervals():
            return _intervals(chart.labels, chart.series, chart.axis, chart.threshold, chart.log)
        case Bars():
            return _bars(chart.labels, chart.series, chart.axis, chart.share)
        case HeatMap():
            return _heat_map(chart.rows, chart.columns, chart.rates)
        case Spread():
            return _spread(chart.values, chart.flagged, chart.axis, chart.threshold, chart.log)


def _intervals(
    labels: Sequence[str], series: Sequence[Series], axis: str, threshold: float, log: bool
) -> str:
    """A limit past the edge of the chart ends in an arrow."""
    parity = 1.0 if log else 0.0
    drawn = np.concatenate(
        [x for s in series for x in (s.values, s.lower, s.upper) if x is not None]
    )
    drawn = np.append(drawn[np.isfinite(drawn) & ((drawn > 0) | (not log))], [parity, threshold])
    low, high = drawn.min(), drawn.max()
    margin = 0.1 * (high - low) or 0.1
    low, high = (
        (max(low, 0.01) / 1.15, min(high, 100) * 1.15) if log else (low - margin, high + margin)
    )
    low, high = min(low, threshold * 0.9), max(high, threshold * 1.1)

    def draw(axes: Axes) -> None:
        places = _row_places(axes, labels, len(series))
        for one, marker, y in zip(series, "oD", places, strict=False):
            assert one.lower is not None and one.upper is not None
            axes.hlines(y, one.lower.clip(low, high), one.upper.clip(low, high), one.colour, lw=2.5)
            inside = np.where((one.values >= low) & (one.values <= high), one.values, np.nan)
            axes.plot(inside, y, marker, color=one.colour, label=one.name, ms=6)
            for edge, past, arrow in ((low, one.lower < low, "<"), (high, one.upper > high, ">")):
                ends = np.full(past.sum(), edge)
                axes.plot(ends, y[past], arrow, color=one.colour, clip_on=False, in_layout=False)
        _scale(axes, low, high, log)
        _reference_lines(axes, parity, threshold)
        axes.set_xlabel(axis)

    return _svg(draw, _height(labels, len(series)))


def _bars(labels: Sequence[str], series: Sequence[Series], axis: str, share: bool) -> str:
    def draw(axes: Axes) -> None:
        for one, y in zip(series, _row_places(axes, labels, len(series)), strict=True):
            axes.barh(y, np.nan_to_num(one.values), 0.8, color=one.colour, label=one.name)
            ends = one.values if one.upper is None else one.upper
            if one.lower is not None:
                axes.hlines(y, one.lower, ends, INK, lw=1)
            for value, end, place in zip(one.values, ends, y, strict=True):
                if not np.isnan(value):
                    written = f"{value:.1%}" if share else f"{value:,.0f}"
                    axes.annotate(
                        written, (end, place), (4, 0), textcoords="offset points", **_SMALL
                    )
        widest = (s.values if s.upper is None else s.upper for s in series)
        largest = np.nanmax(np.concatenate([[0], *widest]))
        axes.set_xlim(0, 1.16 * largest or 1)
        ticks = MaxNLocator(5, integer=not share, steps=[1, 2, 5, 10]).tick_values(0, largest or 1)
        axes.set_xticks([x for x in ticks if x <= min(1.16 * largest, 1 if share else np.inf)])
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _: f"{x * 100:g}%" if share else f"{x:,.0f}")
        )
        axes.set_xlabel(axis)

    return _svg(draw, _height(labels, len(series)))


def _heat_map(rows: Sequence[str], columns: Sequence[str], rates: Floats) -> str:
    def draw(axes: Axes) -> None:
        axes.pcolormesh(np.ma.masked_invalid(rates), cmap="cividis_r", edgecolors="white", lw=2)
        for (y, x), rate in np.ndenumerate(rates):
            dark = rate > (np.nanmin(rates) + np.nanmax(rates)) / 2
            written = "too few" if np.isnan(rate) else f"{rate:.0%}"
            axes.text(
                x + 0.5, y + 0.5, written, ha="center", color="white" if dark else INK, **_SMALL
            )
        width = max(36 // len(columns), 6)
        axes.set_xticks(
            np.arange(len(columns)) + 0.5, [_fitted(each, width, 3) for each in columns], size=9
        )
        axes.set_yticks(np.arange(len(rows)) + 0.5, [_fitted(each, 20, 2) for each in rows], size=9)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)

    return _svg(draw, 0.7 + 0.42 * len(rows))


def _spread(values: Floats, flagged: Floats, axis: str, threshold: float, log: bool) -> str:
    """The end bars also hold whatever is beyond them."""
    parity = 1.0 if log else 0.0
    usual = values[np.isfinite(values) & ((values > 0) | (not log))]
    ends = np.append(np.quantile(usual, [0.005, 0.995]) if usual.size else [], [parity, threshold])
    low, high = (
        (ends.min() / 1.1, ends.max() * 1.1) if log else (ends.min() - 0.01, ends.max() + 0.01)
    )
    edges = np.geomspace(low, high, 37) if log else np.linspace(low, high, 37)

    def draw(axes: Axes) -> None:
        for each, colour, name in ((values, GREY, "not flagged"), (flagged, ORANGE, "flagged")):
            counts = np.histogram(np.clip(each, edges[0], edges[-1]), edges)[0]
            axes.stairs(counts, edges, fill=True, color=colour, label=name)
        _scale(axes, low, high, log)
        _reference_lines(axes, parity, threshold)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel=axis, ylabel="contexts")

    return _svg(draw, 3.0)


def _height(labels: Sequence[str], series: int) -> float:
    return 1.0 + 0.18 * sum(_fitted(x).count("\n") + series + 1.7 for x in labels)


def _row_places(axes: Axes, labels: Sequence[str], series: int) -> list[Floats]:
    """Each label sits above its marks, where it has the chart's whole width."""
    firsts, y = [], 0.0
    for label in map(_fitted, labels):
        y += label.count("\n") + 1
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85}
        axes.text(
            0.005,
            y + 0.2,
            label,
            transform=axes.get_yaxis_transform(),
            size=9.5,
            va="bottom",
            bbox=box,
            in_layout=False,
            zorder=5,
        )
        firsts.append(y + 0.8)
        y += series + 0.7
    axes.set(ylim=(y, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return [np.array(firsts) + index for index in range(series)]


def _scale(axes: Axes, low: float, high: float, log: bool) -> None:
    axes.set(xscale="log" if log else "linear", xlim=(low, high))
    if log:
        steps = (1, 2, 5) if high / low < 300 else (1,)
        narrow = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10])
        axes.xaxis.set_major_locator(narrow if high / low < 5 else LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    axes.set_xticks([tick for tick in axes.get_xticks() if low <= tick <= high])


def _reference_lines(axes: Axes, parity: float, threshold: float) -> None:
    axes.axvline(parity, color=INK, lw=0.8, label="no gap")
    axes.axvline(threshold, color=INK, lw=1.3, ls=(0, (3, 2)), label=f"threshold {threshold:g}")


def _fitted(label: str, width: int = 62, lines: int = 2) -> str:
    return textwrap.fill(escape_controls(label), width, max_lines=lines, placeholder="…")


def _svg(draw: Callable[[Axes], None], height: float) -> str:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The reader's browser draws the text, so glyphs that the measuring font lacks are no loss.
        warnings.simplefilter("ignore", UserWarning)
        figure = Figure((_WIDTH, height), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        if len(named := axes.get_legend_handles_labels()[1]) > 1:
            figure.legend(
                loc="outside upper left",
                ncols=len(named),
                fontsize=8.5,
                handlelength=1.4,
                columnspacing=1,
            )
        written = io.StringIO()
        figure.savefig(
            written, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
        )
    svg = written.getvalue()
    # Inline, its style sheet would apply to the whole page, and its group ids would repeat.
    return re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.S)
