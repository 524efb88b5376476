"""The charts of `measure` and `discover`."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import polars as pl

from faircube.engine.case.telling import Teller
from faircube.engine.measures import MEASURES
from faircube.engine.output.sentences import Row
from faircube.engine.output.wording import counted
from faircube.engine.report import charts
from faircube.engine.report.blocks import Chart
from faircube.engine.report.charts import BLUE, GREY, ORANGE, Series
from faircube.engine.stats.tables import Floats

CHARTED = 12
AXES = {
    "slift": "adverse ratio (slift); higher is worse",
    "impact": "impact ratio; lower is worse",
}


def labelled(teller: Teller, row: Row) -> str:
    who = teller.case.words(row["protected"])
    return who if row["context"] == "TRUE" else f"{who}, where {teller.case.words(row['context'])}"


def numbers(rows: pl.DataFrame, column: str) -> Floats:
    return rows[column].cast(pl.Float64).to_numpy()


def interval_charts(teller: Teller, rows: pl.DataFrame) -> list[Chart]:
    pictures = []
    for criterion in teller.criteria:
        measure, own = criterion.measure, rows.filter(measure=criterion.measure)
        if own.is_empty():
            continue
        point = np.full(own.height, np.nan) if criterion.kind.is_max else numbers(own, measure)
        series = [
            Series(
                "raw" if teller.case.about["controls"] else "estimate",
                ORANGE,
                point,
                numbers(own, "lower"),
                numbers(own, "upper"),
            )
        ]
        if f"mh_{measure}" in own.columns:
            series.append(
                Series(
                    "like for like",
                    BLUE,
                    *(numbers(own, f"mh_{measure}{x}") for x in ("", "_lower", "_upper")),
                )
            )
        labels = [labelled(teller, row) for row in own.iter_rows(named=True)]
        svg = charts.intervals(
            labels,
            series,
            AXES.get(measure, measure),
            criterion.threshold,
            log=not MEASURES[measure].is_difference,
        )
        caption = "A line is an interval. To be flagged, all of it must be past the threshold."
        pictures.append(Chart("Against the threshold", svg, caption))
    return pictures


def rates_charts(teller: Teller, rows: pl.DataFrame) -> list[Chart]:
    single = {item for items in teller.case.about["axes"].values() for item in items}
    rows = rows.filter(pl.col("protected").is_in(single)).sort("p1", descending=True).head(CHARTED)
    if rows.is_empty():
        return []
    series = [
        Series("the group", ORANGE, numbers(rows, "p1")),
        Series("its reference", GREY, numbers(rows, "p2")),
    ]
    labels = list(map(teller.case.words, rows["protected"]))
    return [
        Chart("Rates by group", charts.bars(labels, series, f"{teller.outcomes[0].lower()} rate"))
    ]


def intersections_charts(teller: Teller, rows: pl.DataFrame) -> list[Chart]:
    case, least = teller.case, teller.case.settings["min_group"]
    # An intersection that is the reference has no row of its own.
    rates = {
        who: p
        for side, n, rate in (("reference", "n2", "p2"), ("protected", "n1", "p1"))
        for who, p in rows.filter(pl.col(n) >= least)[side, rate].rows()
    }
    pictures = []
    for (name, ones), (other, twos) in combinations(case.about["axes"].items(), 2):
        grid = np.array(
            [[rates.get(f"{x} AND {y}", np.nan) for y in twos[:99]] for x in ones[:99]], dtype=float
        )
        down, across = (np.flatnonzero(~np.isnan(grid).all(axis=axis))[:CHARTED] for axis in (1, 0))
        if down.size * across.size < 2:
            continue
        left, top = (
            [case.words(items[i]).removeprefix(f"{label} is ") for i in kept]
            for label, items, kept in ((name, ones, down), (other, twos, across))
        )
        grid = grid[np.ix_(down, across)]
        if len(left) < len(top):
            left, top, grid = top, left, grid.T
        svg = charts.heat_map(left, top, grid)
        pictures.append(
            Chart(
                f"By {name} and {other}",
                svg,
                f"The {teller.outcomes[0].lower()} rate of each intersection. Darker is higher.",
            )
        )
    return pictures[:3]


def spread_charts(teller: Teller, searched: pl.LazyFrame, told: pl.DataFrame) -> list[Chart]:
    criterion = next(
        (c for c in teller.criteria if c.measure in told["measure"].head(1)), teller.criteria[0]
    )
    measure = criterion.measure.removesuffix("_max")
    rows = searched.select(measure, "verdict").drop_nulls(measure).collect()
    if rows.is_empty() or teller.case.is_partial:
        return []
    values = numbers(rows, measure), numbers(rows.filter(verdict="flagged"), measure)
    svg = charts.spread(
        *values,
        AXES.get(measure, measure),
        criterion.threshold,
        log=not MEASURES[measure].is_difference,
    )
    caption = (
        f"{counted(rows.height, 'context')}; the end bars hold all beyond them. Small contexts "
        "stray far by chance, so being past the threshold is not enough."
    )
    return [Chart("Across all contexts", svg, caption)]
