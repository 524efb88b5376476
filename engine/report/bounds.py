"""The report of `indirect`."""

from __future__ import annotations

import numpy as np
import polars as pl

from faircube.engine.case.opening import Case
from faircube.engine.case.recount import counting_sql
from faircube.engine.case.telling import Teller
from faircube.engine.indirect.screens import told
from faircube.engine.output.sentences import Row, thresholds
from faircube.engine.output.wording import counted
from faircube.engine.report import charts
from faircube.engine.report.blocks import Body, Bullets, Card, Chart, Charts, Section
from faircube.engine.report.charts import BLUE, ORANGE, Series
from faircube.engine.report.gaps import AXES, numbers

_CARDS = 8


def bounds_body(case: Case) -> Body:
    teller, rows = Teller(case), case.scan().head(_CARDS).collect()
    flagged = case.about["flagged"]
    cards = [_card(teller, row) for row in rows.iter_rows(named=True)]
    comparisons = case.manifest["comparisons"]
    return Body(
        title="Audit of a group that the records do not name",
        summary=[
            f"The records do not say who is in the group, so the gap in the adverse decision "
            f"({case.about['adverse']}) can only be bounded. Of "
            f"{counted(comparisons, 'comparison')}"
            f", {flagged or 'none'} {'are' if flagged > 1 else 'is'} flagged.",
            *(f"{card.sentence} {card.label}" for card in cards[:1]),
        ],
        tiles=[
            (f"{case.manifest['records']['used']:,}", "records audited"),
            (f"{flagged:,} of {comparisons:,}", "comparisons flagged"),
        ],
        sections=[
            Section("What this assumes", [Bullets(case.settings["assumptions"])]),
            Section("Findings", cards),
            Section("The bounds in pictures", [Charts(_charts(teller, rows))]),
        ],
        method=[
            f"{thresholds(teller.criteria)}.",
            "The bounds are the least and the greatest gap that the counts and the outside "
            "knowledge allow. A comparison is flagged only if even the least is past the "
            "threshold.",
        ],
        limits=["The bounds are only as good as the outside knowledge, which is taken as given."],
    )


def _label(teller: Teller, row: Row) -> str:
    where = "" if row["context"] == "TRUE" else f", where {teller.case.words(row['context'])}"
    return f"{row['group']}{where} (through {teller.case.words(row['proxy'])})"


def _card(teller: Teller, row: Row) -> Card:
    proxy, rates, *more = told(
        {**row, "proxy_words": teller.case.words(row["proxy"])}, teller.level
    )
    return Card(
        verdict=row["verdict"] or "none",
        label=teller.meaning(row),
        id=row["id"],
        sentence=f"{teller.where(row)}, for {row['group']}: {rates[0].lower()}{rates[1:]}",
        blocks=[Bullets([proxy, *more])],
        sql=counting_sql(teller.case, row),
    )


def _charts(teller: Teller, rows: pl.DataFrame) -> list[Chart]:
    pictures = []
    for criterion in teller.criteria:
        if (own := rows.filter(measure=criterion.measure)).is_empty():
            continue
        series = [
            Series(
                "bounds",
                ORANGE,
                numbers(own, "estimate"),
                numbers(own, "bound_lower"),
                numbers(own, "bound_upper"),
            ),
            Series(
                "with chance",
                BLUE,
                np.full(own.height, np.nan),
                numbers(own, "lower"),
                numbers(own, "upper"),
            ),
        ]
        labels = [_label(teller, row) for row in own.iter_rows(named=True)]
        axis, log = (
            AXES.get(criterion.measure, criterion.measure),
            not criterion.kind.is_difference,
        )
        svg = charts.intervals(labels, series, axis, criterion.threshold, log=log)
        caption = "The upper line is what the counts allow; the lower also allows for chance."
        pictures.append(Chart("Bounds against the threshold", svg, caption))
    return pictures
