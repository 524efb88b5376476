"""The charts of an audit of an amount."""

import polars as pl

from faircube.engine.audit.criteria import amount_threshold
from faircube.engine.report import charts
from faircube.engine.report.charts import Boxes, Chart, Intervals
from faircube.engine.report.views.amount_cards import AmountNarrator
from faircube.engine.result.data import ResultData
from faircube.sql.amounts import PERCENTILES, QUARTERS

CHARTED = 12
GAPS = pl.col("^((controlled_)?gap|controlled_gap_(lower|upper)|lower|upper)$")


def intervals(
    narrator: AmountNarrator, rows: pl.DataFrame, title: str, labels: list[str]
) -> Intervals:
    series = charts.gap_series(
        rows.with_columns(GAPS.exp() * 100 - 100) if narrator.roles.log else rows
    )
    unit = ", %" if narrator.roles.log else ""
    axis = f"gap in {narrator.name}{unit}; {narrator.roles.worse} is worse"
    size, is_percentage = amount_threshold(narrator.judging, is_logged=narrator.roles.log)
    # A percentage of each row's own mean is no one place on an axis of amounts.
    bar = (
        (size if narrator.roles.worse == "higher" else -size)
        if is_percentage == narrator.roles.log
        else 0
    )
    return Intervals(title, labels, series, axis, bar, False, "A line is an interval.")


def gaps(narrator: AmountNarrator, judged: pl.DataFrame) -> list[Chart]:
    if (rows := judged.head(CHARTED)).is_empty():
        return []
    labels = list(map(narrator.who_and_where, rows.iter_rows(named=True)))
    first = rows.row(0, named=True)
    shares = pl.DataFrame({"share": [first[f"quarter{at + 1}"] for at in range(QUARTERS)]})
    quarters = charts.Bars(
        f"Each quarter of {narrator.name}",
        ["lowest", "second", "third", "highest"],
        [charts.series_of("the group", charts.ORANGE, shares, "share")],
        f"share where {narrator.who_and_where(first)}",
    )
    title = "Before and after controls" if narrator.about.controls else "The gaps"
    return [intervals(narrator, rows, title, labels), quarters]


def distribution(narrator: AmountNarrator, data: ResultData) -> list[Chart]:
    if "distributions" not in data.tables or not (rows := data.table("distributions")).height:
        return []
    # Under the rest, every group has a reference of its own, and those would crowd it.
    groups = rows.filter(
        pl.col("who").is_in([x for xs in narrator.about.axes.values() for x in xs])
    )
    rows = (groups if groups.height > 1 else rows).sort("n", descending=True, maintain_order=True)
    rows = rows.head(CHARTED).sort("who")
    labels = [f"{narrator.about.words(who)} ({n:,})" for who, n in rows["who", "n"].rows()]
    caption = (
        "With no controls. A box holds the middle half, and its bar is the median. The line "
        "runs from the 10th percentile to the 90th."
    )
    values = rows.select(list(PERCENTILES)).to_numpy()
    return [Boxes(f"The distribution of {narrator.name}", labels, values, narrator.name, caption)]
