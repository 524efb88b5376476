"""The charts of `scorecard`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from faircube.engine.report.charts import Chart, Curve, Lines
from faircube.engine.report.labels import Labels
from faircube.engine.result.data import ResultData
from faircube.engine.settings.options import Judging

# Below this approval rate an impact ratio is mostly chance.
_LEAST_APPROVED = 0.02


def _curves(rows: pl.DataFrame, groups: Sequence[str], x: str, y: str) -> list[Curve]:
    """A group with no points keeps its place, and so has one symbol in every chart."""
    each = [rows.filter(protected=group).drop_nulls([x, y]) for group in groups]
    curves = [
        Curve("".join(own["group"][:1]), own[x].to_numpy(), own[y].to_numpy()) for own in each
    ]
    return curves if any(own.height for own in each) else []


def scorecard_charts(data: ResultData, name: str, groups: Sequence[str]) -> Iterator[Chart]:
    sweep, ends = data.table("sweep").filter(score=name), np.array([0.0, 1.0])
    if curves := _curves(sweep, groups, "fpr", "tpr"):
        closed = [
            Curve(c.name, np.append(c.x, 0), np.append(c.y, 0)) if c.name else c for c in curves
        ]
        axes = "false positive rate", "true positive rate"
        yield Lines(
            "ROC by group", closed, *axes, "Each point is a cut-off.", Curve("chance", ends, ends)
        )
    if "calibration" in data.tables:
        bands = data.table("calibration").filter(
            pl.col("n") >= data.manifest.section(Judging).min_group, score=name
        )
        guide, is_higher = None, data.manifest.settings["worse"] == "higher"
        if data.manifest.figures["brier"] is not None:
            guide = Curve("a true probability", ends, ends if is_higher else ends[::-1])
        caption = (
            "Where curves agree, a score means the same for each group. Thin bands are left out."
        )
        named = Labels.of(data.manifest.heading.label).column(name)
        curves = _curves(bands, groups, "mean_score", "observed")
        yield Lines(
            "Calibration by group", curves, named, "share that turned out badly", caption, guide
        )
    sweep = sweep.filter(pl.col("overall_selection_rate") >= _LEAST_APPROVED)
    if curves := _curves(sweep, groups, "overall_selection_rate", "impact"):
        axes, caption = ("approval rate", "impact ratio"), "Each point is one cut-off for everyone."
        guide = Curve("four fifths", ends, np.full(2, 0.8))
        yield Lines("The gap against the approval rate", curves, *axes, caption, guide)
