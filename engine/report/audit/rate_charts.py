"""The charts of an audit of decisions."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from faircube.engine.measures import one_way
from faircube.engine.report.audit.narrator import Narrator, series
from faircube.engine.report.audit.rate_facts import both
from faircube.engine.report.charts import (
    BLUE,
    GREY,
    ORANGE,
    Bars,
    Chart,
    HeatMap,
    Intervals,
    Spread,
)
from faircube.engine.report.wording import counted, scale_of
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import AuditFindings, Findings

_CHARTED = 12


def charts(narrator: Narrator, found: AuditFindings, planned: Findings) -> list[Chart]:
    """Draw the pictures of an appendix."""
    tested, half, thresholds = planned.tested, _CHARTED // 2, narrator.manifest.thresholds
    leading = tested[: half if found.headlines else _CHARTED] + found.headlines[:half]
    read, drawn = narrator.read(leading), list[Chart]()
    title = "Before and after controls" if narrator.about.controls else "Against the threshold"
    drawn += [narrator.chart(read, title, [*map(narrator.who_and_where, read)])] if read else []
    drawn += _rates(narrator, tested.overall)
    drawn += list(_intersections(narrator, planned.overall))[:3]
    if narrator.about.search and not narrator.manifest.is_partial:
        drawn += _spread(
            narrator, found, str(tested.first.measure if tested else next(iter(thresholds)))
        )
    return drawn


def intervals(
    narrator: Narrator,
    rows: Sequence[Finding],
    measure: str,
    title: str,
    labels: list[str],
    caption: str,
) -> Intervals:
    raw, like = zip(*(both(row, measure) for row in rows), strict=True)
    drawn = [series("raw" if narrator.about.controls else "estimate", ORANGE, raw)]
    drawn += [series("like for like", BLUE, like)] if any(like) else []
    scale = scale_of(measure, narrator.manifest.thresholds[measure])
    return Intervals(title, labels, drawn, *scale, caption)


def bars(title: str, labels: list[str], rates: Sequence[Sequence[float]], axis: str) -> Bars:
    """Draw a pair of rates for each label: the group's, and its reference's."""
    own, other = ([[pair[side]] for pair in rates] for side in range(2))
    drawn = [series("the group", ORANGE, own), series("its reference", GREY, other)]
    return Bars(title, labels, drawn, axis)


def _rates(narrator: Narrator, rows: Findings) -> Iterator[Chart]:
    single = rows.of_groups(*(item for items in narrator.about.axes.values() for item in items))
    if shown := sorted(single, key=lambda row: -row.sides[0].rate)[:_CHARTED]:
        labels = [narrator.about.words(row.protected) for row in shown]
        rates = [narrator.rates(row) for row in shown]
        yield bars("Rates by group", labels, rates, f"{narrator.shown} rate")


def _intersections(narrator: Narrator, rows: Findings) -> Iterator[Chart]:
    about, named = narrator.about, narrator.labels.column
    rates = rows.rates(narrator.judging.min_group)
    for (name, ones), (other, twos) in combinations(about.axes.items(), 2):
        cells = [[rates.get(f"{x} AND {y}", np.nan) for y in twos[:99]] for x in ones[:99]]
        grid = np.array(cells, dtype=float)
        grid = 1 - grid if narrator.is_favourable else grid
        down, across = (np.flatnonzero(~np.isnan(grid).all(axis))[:_CHARTED] for axis in (1, 0))
        if down.size * across.size < 2:
            continue
        left, top = (
            [narrator.labels.bare(about.words(items[i]), label) for i in kept]
            for label, items, kept in ((name, ones, down), (other, twos, across))
        )
        grid = grid[np.ix_(down, across)]
        if len(left) < len(top):
            left, top, grid = top, left, grid.T
        caption = f"The {narrator.shown} rate of each intersection. Darker is higher."
        yield HeatMap(f"By {named(name)} and {named(other)}", left, top, grid, caption)


def _spread(narrator: Narrator, found: AuditFindings, judged_by: str) -> Iterator[Chart]:
    values, flagged = found.spread(one_way(judged_by))
    if len(values):
        caption = (
            f"{counted(len(values), 'context')}; the end bars hold all beyond them. Small contexts "
            "stray far by chance, so being past the threshold is not enough."
        )
        if narrator.about.controls and narrator.reader.is_confirmed:
            caption += " These are raw figures, and the flags are like for like."
        scale = scale_of(one_way(judged_by), narrator.manifest.thresholds[judged_by])
        yield Spread("Across all contexts", values, flagged, *scale, caption)
