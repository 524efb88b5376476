"""Draws charts with Matplotlib, never telling things apart by colour alone."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from faircube.engine.files import escape_controls
from faircube.engine.report.charts import (
    GREY,
    INK,
    LINES,
    ORANGE,
    Bars,
    Boxes,
    Chart,
    HeatMap,
    Intervals,
    Lines,
    Profile,
    Spread,
)
from faircube.engine.stats.tables import Floats

_WIDTH = 5.0
_HATCH = "////"
_SMALL: dict[str, Any] = {"va": "center", "size": 9}
_BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85}
_ROW_LABEL: dict[str, Any] = {"va": "bottom", "size": 9.5, "bbox": _BACKING, "zorder": 5}
_LEGEND: dict[str, Any] = {"fontsize": 8.5, "handlelength": 1.4, "columnspacing": 1}


def draw(chart: Chart, figure: Figure) -> None:
    plot, height = _plan(chart)
    figure.set_size_inches(_WIDTH, height)
    figure.set_layout_engine("constrained")
    plot(axes := figure.subplots(), chart)
    if len(named := axes.get_legend_handles_labels()[1]) > 1:
        across = 1 if isinstance(chart, Lines) else len(named)
        figure.legend(loc="outside lower left", ncols=across, **_LEGEND)


def _plan(chart: Chart) -> tuple[Callable[[Axes, Any], None], float]:
    """What draws it, and its height in inches."""
    match chart:
        case Intervals():
            return _intervals, _height(chart)
        case Bars():
            return _bars, _height(chart)
        case HeatMap():
            return _heat_map, 0.7 + 0.42 * len(chart.rows)
        case Lines():
            return _lines, 3.8 + 0.2 * len(chart.curves)
        case Spread():
            return _spread, 3.0
        case Profile():
            return _profile, 1.0 + 0.3 * len(chart.labels)
        case Boxes():
            return _boxes, 0.7 + 0.55 * len(chart.labels)


def _intervals(axes: Axes, chart: Intervals) -> None:
    """A limit past the edge of the chart ends in an arrow."""
    arrays = [x for s in chart.series for x in (s.values, s.lower, s.upper) if x is not None]
    drawn = np.append(_on_scale(np.concatenate(arrays), chart.log), _landmarks(chart))
    low, high = drawn.min(), drawn.max()
    if chart.log:
        low, high = max(low, 0.01) / 1.15, min(high, 100) * 1.15
    else:
        margin = 0.1 * (high - low) or 0.1
        low, high = low - margin, high + margin
    low, high = min(low, chart.threshold * 0.9), max(high, chart.threshold * 1.1)
    for one, marker, y in zip(
        chart.series, "oD", _row_places(axes, chart.labels, len(chart.series)), strict=False
    ):
        assert one.lower is not None and one.upper is not None
        axes.hlines(y, one.lower.clip(low, high), one.upper.clip(low, high), one.colour, lw=2.5)
        inside = np.where((one.values >= low) & (one.values <= high), one.values, np.nan)
        axes.plot(inside, y, marker, color=one.colour, label=one.name, ms=6)
        for edge, past, arrow in ((low, one.lower < low, "<"), (high, one.upper > high, ">")):
            ends = np.full(past.sum(), edge)
            axes.plot(ends, y[past], arrow, color=one.colour, clip_on=False, in_layout=False)
    _scale(axes, chart, low, high)


def _bars(axes: Axes, chart: Bars) -> None:
    series, share = chart.series, chart.share
    hatches = ("", _HATCH, "....")
    for one, y, hatch in zip(
        series, _row_places(axes, chart.labels, len(chart.series)), hatches, strict=False
    ):
        look: dict[str, Any] = {"color": one.colour, "hatch": hatch, "ec": "white", "lw": 0}
        axes.barh(y, np.nan_to_num(one.values), 0.8, label=one.name, **look)
        ends = one.values if one.upper is None else one.upper
        if one.lower is not None:
            axes.hlines(y, one.lower, ends, INK, lw=1)
        for value, end, place in zip(one.values, ends, y, strict=True):
            if not np.isnan(value):
                written = f"{value:.1%}" if share else f"{value:,.0f}"
                axes.annotate(written, (end, place), (4, 0), textcoords="offset points", **_SMALL)
    widest = (s.values if s.upper is None else s.upper for s in series)
    largest = np.nanmax(np.concatenate([[0], *widest]))
    axes.set_xlim(0, 1.16 * largest or 1)
    ticks = MaxNLocator(5, integer=not share, steps=[1, 2, 5, 10]).tick_values(0, largest or 1)
    axes.set_xticks([x for x in ticks if x <= min(1.16 * largest, 1 if share else np.inf)])
    axes.xaxis.set_major_formatter(lambda x, _: f"{x * 100:g}%" if share else f"{x:,.0f}")
    axes.set_xlabel(chart.axis)


def _heat_map(axes: Axes, chart: HeatMap) -> None:
    rows, columns, rates = chart.rows, chart.columns, chart.rates
    axes.pcolormesh(np.ma.masked_invalid(rates), cmap="cividis_r", edgecolors="white", lw=2)
    for (y, x), rate in np.ndenumerate(rates):
        dark = rate > (np.nanmin(rates) + np.nanmax(rates)) / 2
        written = "too few" if np.isnan(rate) else f"{rate:.0%}"
        axes.text(x + 0.5, y + 0.5, written, ha="center", color="white" if dark else INK, **_SMALL)
    headings = [_fitted(each, max(36 // len(columns), 6), 3) for each in columns]
    axes.set_xticks(np.arange(len(columns)) + 0.5, headings, size=9)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [_fitted(each, 20, 2) for each in rows], size=9)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def _spread(axes: Axes, chart: Spread) -> None:
    """The end bars also hold whatever is beyond them."""
    usual = _on_scale(chart.values, chart.log)
    ends = np.append(np.quantile(usual, [0.005, 0.995]) if usual.size else [], _landmarks(chart))
    low, high = ends.min(), ends.max()
    low, high = (low / 1.1, high * 1.1) if chart.log else (low - 0.01, high + 0.01)
    edges = np.geomspace(low, high, 37) if chart.log else np.linspace(low, high, 37)
    layers = (chart.values, GREY, "", "not flagged"), (chart.flagged, ORANGE, _HATCH, "flagged")
    for each, colour, hatch, name in layers:
        counts = np.histogram(np.clip(each, edges[0], edges[-1]), edges)[0]
        axes.stairs(counts, edges, fill=True, fc=colour, ec=INK, lw=0, hatch=hatch, label=name)
    _scale(axes, chart, low, high)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel("contexts")


def _lines(axes: Axes, chart: Lines) -> None:
    if guide := chart.guide:
        axes.plot(guide.x, guide.y, color=GREY, lw=1.2, ls=(0, (3, 2)), label=guide.name)
    for curve, colour, marker in zip(chart.curves, LINES, "oDs^vP", strict=False):
        if not len(curve.x):
            continue
        marks: dict[str, Any] = {
            "marker": marker,
            "ms": 4.5,
            "markevery": max(len(curve.x) // 10, 1),
        }
        # Matplotlib hides a label that starts with an underscore.
        axes.plot(curve.x, curve.y, color=colour, label=f" {_fitted(curve.name, 60, 1)}", **marks)
    axes.set(xlabel=_fitted(chart.x_axis), ylabel=_fitted(chart.y_axis, 40))
    axes.grid()


def _profile(axes: Axes, chart: Profile) -> None:
    y, marked = np.arange(len(chart.labels)), np.array(chart.marked)
    across = axes.get_yaxis_transform()
    axes.barh(y[marked], 1, 1, color="#E4E7EB", transform=across, zorder=0, label="the headline")
    for one, marker in zip(chart.series, "oD", strict=False):
        axes.plot(one.values, y, marker, color=one.colour, label=one.name, ms=5.5)
    for place in y[np.isnan(chart.series[0].values)]:
        axes.text(0.98, place, "too few", transform=across, ha="right", style="italic", **_SMALL)
    axes.axvline(0, color=INK, lw=0.8)
    drawn = np.append(_on_scale(np.concatenate([x.values for x in chart.series]), False), 0)
    margin = 0.1 * np.ptp(drawn) or 1
    axes.set(xlim=(drawn.min() - margin, drawn.max() + margin), ylim=(len(y) - 0.5, -0.5))
    axes.set_yticks(y, [_fitted(x, 26, 2) for x in chart.labels], size=9, linespacing=0.9)
    for label, is_marked in zip(axes.get_yticklabels(), marked, strict=True):
        label.set_fontweight("bold" if is_marked else "normal")
    axes.set_xlabel(_fitted(chart.axis, 40))
    _plain_numbers(axes)
    axes.grid(axis="x")


def _boxes(axes: Axes, chart: Boxes) -> None:
    y = _row_places(axes, chart.labels, 1)[0]
    low, lower, median, upper, high = chart.percentiles.T
    axes.hlines(y, low, high, INK, lw=1, zorder=1)
    axes.barh(y, upper - lower, 0.8, left=lower, color=GREY, ec=INK, lw=0.8, zorder=2)
    axes.vlines(median, y - 0.4, y + 0.4, INK, lw=2.5, zorder=3)
    margin = 0.05 * (high.max() - low.min()) or 1
    axes.set(xlim=(low.min() - margin, high.max() + margin), xlabel=_fitted(chart.axis))
    _plain_numbers(axes)


def _plain_numbers(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda x, _: f"{round(x, 12) + 0:,.10g}")


def _height(chart: Intervals | Bars) -> float:
    return 1.0 + 0.18 * sum(_fitted(x).count("\n") + len(chart.series) + 1.7 for x in chart.labels)


def _row_places(axes: Axes, labels: Sequence[str], series: int) -> list[Floats]:
    """Each label sits above its marks, where it has the chart's whole width."""
    firsts, y, across = [], 0.0, axes.get_yaxis_transform()
    for label in map(_fitted, labels):
        y += label.count("\n") + 1
        axes.text(0.005, y + 0.2, label, transform=across, in_layout=False, **_ROW_LABEL)
        firsts.append(y + 0.8)
        y += series + 0.7
    axes.set(ylim=(y, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return [np.array(firsts) + index for index in range(series)]


def _on_scale(values: Floats, log: bool) -> Floats:
    return values[np.isfinite(values) & ((values > 0) | (not log))]


def _landmarks(chart: Intervals | Spread) -> tuple[float, float]:
    return 1.0 if chart.log else 0.0, chart.threshold


def _scale(axes: Axes, chart: Intervals | Spread, low: float, high: float) -> None:
    axes.set(xscale="log" if chart.log else "linear", xlim=(low, high), xlabel=chart.axis)
    if chart.log:
        steps = (1, 2, 5) if high / low < 300 else (1,)
        narrow = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10])
        axes.xaxis.set_major_locator(narrow if high / low < 5 else LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}")
    else:
        _plain_numbers(axes)
    axes.set_xticks([tick for tick in axes.get_xticks() if low <= tick <= high])
    parity, threshold = _landmarks(chart)
    axes.axvline(parity, color=INK, lw=0.8, label="no gap")
    if threshold != parity:
        label = f"threshold {threshold:g}"
        axes.axvline(threshold, color=INK, lw=1.3, ls=(0, (3, 2)), label=label)


def _fitted(label: str, width: int = 62, lines: int = 2) -> str:
    return textwrap.fill(escape_controls(label), width, max_lines=lines, placeholder="…")
