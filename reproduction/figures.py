"""The five figures. Each has a column of panels for each coding of foreign worker."""

from collections.abc import Iterator
from contextlib import contextmanager

import design
import numpy as np
import polars as pl
from experiment import corrected_at
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from spread import defined, recorded, spread, supported, with_base_rate

# Okabe and Ito's colours, each with a dash of its own for print.
_STYLES = [("#0072B2", "-"), ("#D55E00", "--"), ("#009E73", "-."), ("#CC79A7", (0, (5, 1, 1, 1)))]
# Long gaps, as it mostly lies on the plus-4 curve of the same level.
_PAPERS = ("#000000", (0, (3, 4)))
_SHUFFLED = ("#444444", ":")
_THRESHOLDS = np.geomspace(1, 1000, 1200)


def draw(whole: pl.DataFrame, splits: pl.DataFrame) -> None:
    design.FIGURES.mkdir(exist_ok=True)
    _by_support(recorded(whole))
    usual = supported(whole, design.FULL_SUPPORT)
    _three_lifts(recorded(usual))
    _by_base_rate(recorded(usual))
    _by_level(usual)
    _classifiers(splits)


def _by_support(rules: pl.DataFrame) -> None:
    with _figure("support", ["slift", "olift"]) as panels:
        for row, measure in enumerate(("slift", "olift")):
            for coding, axes in panels[row].items():
                for style, support in zip(_STYLES, design.SUPPORTS, strict=True):
                    kept = supported(rules.filter(coding=coding), support)
                    _curve(axes, kept, measure, f"support ≥ {support}", style)


def _three_lifts(rules: pl.DataFrame) -> None:
    with _figure("lifts", ["the measure"]) as [panels]:
        for coding, axes in panels.items():
            for style, measure in zip(_STYLES, ("elift", "slift", "olift"), strict=False):
                _curve(axes, rules.filter(coding=coding), measure, measure, style)


def _by_base_rate(rules: pl.DataFrame) -> None:
    with _figure("base_rate", ["slift"]) as [panels]:
        for coding, axes in panels.items():
            for style, rate in zip(_STYLES, design.BASE_RATES, strict=True):
                kept = with_base_rate(rules.filter(coding=coding), rate)
                _curve(axes, kept, "slift", f"base rate ≥ {rate:.0%}", style)


def _by_level(whole: pl.DataFrame) -> None:
    with _figure("levels", ["slift's lower limit"]) as [panels]:
        for coding, axes in panels.items():
            rules = whole.filter(coding=coding)
            _curve(axes, recorded(rules), "slift", "level 0", _STYLES[0])
            for style, level in zip(_STYLES[1:], design.LEVELS, strict=True):
                kept = rules.filter(interval="plus4", level=level)
                _curve(axes, kept, "lower", f"{level:.0%}, plus-4", style)
            label = f"{design.LEVEL:.0%}, paper's"
            _curve(axes, recorded(rules), "lower", label, _PAPERS)
            _curve(axes, rules.filter(stage="shuffled"), "lower", f"{label}, shuffled", _SHUFFLED)


def _classifiers(splits: pl.DataFrame) -> None:
    counted = ["slift", f"slift's {design.LEVEL:.0%} lower limit"]
    with _figure("classifiers", counted) as panels:
        for row, (column, level) in enumerate([("slift", 0.0), ("lower", design.LEVEL)]):
            stages = {"recorded": "test set", "cpar": "CPAR", corrected_at(level): "corrected CPAR"}
            for coding, axes in panels[row].items():
                rules = splits.filter(coding=coding)
                for style, (stage, label) in zip(_STYLES, stages.items(), strict=False):
                    _curve(axes, rules.filter(stage=stage), column, label, style)
                _curve(
                    axes, rules.filter(stage="shuffled"), column, "test set, shuffled", _SHUFFLED
                )


def _curve(
    axes: Axes, rules: pl.DataFrame, column: str, label: str, style: tuple[str, object]
) -> None:
    """One spread; or, of several seeds, the median within a band from the least to the most."""
    colour, dash = style
    seeds = rules.partition_by("seed") or [rules]
    # End just past the greatest value, so that the axis ends there too.
    greatest = defined(rules, column).to_numpy().max(initial=1)
    thresholds = _THRESHOLDS[: np.searchsorted(_THRESHOLDS, greatest, side="right") + 1]
    counts = np.array([spread(seed, column, thresholds) for seed in seeds])
    axes.plot(thresholds, np.median(counts, axis=0), color=colour, linestyle=dash, label=label)
    if len(seeds) > 1:
        least, most = counts.min(axis=0), counts.max(axis=0)
        axes.fill_between(thresholds, least, most, color=colour, alpha=0.09, linewidth=0)


@contextmanager
def _figure(name: str, counted: list[str]) -> Iterator[list[dict[str, Axes]]]:
    """Yields each row's panels by coding, and then labels and saves them."""
    figure = Figure(figsize=(9, 0.6 + 3 * len(counted)), layout="constrained")
    grid = figure.subplots(len(counted), 2, sharex="row", sharey="row", squeeze=False)
    for axes in grid.flat:
        axes.set_xscale("log")
        # Linear below 1, so that a count of 0 has a place.
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    panels = [dict(zip(design.CODINGS, row, strict=True)) for row in grid]
    yield panels
    for what, row in zip(counted, panels, strict=True):
        for coding, axes in row.items():
            _label(axes, f"foreign_worker={coding} protected", what)
        row[design.CODINGS[0]].set_ylabel("rules")
    handles, labels = grid[0, 0].get_legend_handles_labels()
    columns = len(labels) if len(labels) <= 4 else 3
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    figure.savefig(design.FIGURES / f"{name}.png", dpi=100)


def _label(axes: Axes, title: str, counted: str) -> None:
    end = axes.get_xlim()[1]
    ticks = [1, 1.5, 2, 3, 5, 10, 20, 50] if end < 60 else [1, 2, 5, 10, 20, 50, 100, 200, 500]
    axes.set_xticks([tick for tick in ticks if tick <= end])
    axes.set(title=title, xlabel=f"a, where {counted} ≥ a", xlim=(1, end))
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
