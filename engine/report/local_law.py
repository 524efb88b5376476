"""The report of `ll144`."""

from __future__ import annotations

import numpy as np
import polars as pl

from faircube.engine.case.opening import Case
from faircube.engine.ll144.publishing import Tables
from faircube.engine.records.totals import Ledger
from faircube.engine.report import charts
from faircube.engine.report.blocks import Block, Body, Chart, Charts, Section, Table
from faircube.engine.report.charts import BLUE, Series
from faircube.engine.report.gaps import numbers
from faircube.engine.settings.options import LocalLaw

_TABLES = 60


def local_law_body(case: Case) -> Body:
    settings, about, findings = case.settings, case.about, case.table()
    rows = findings.with_columns(
        set=pl.col("context").rle_id(),
        context_words=pl.Series(list(map(case.words, findings["context"]))),
    )
    tables = Tables(
        rows=rows,
        selected=about["favourable"],
        median=tuple(about["median"]) if about["median"] else None,
        law=LocalLaw(**{name: settings[name] for name in ("score", "ties", "exclude_small")}),
        ledger=Ledger(**case.manifest["records"]),
    )
    header, each = [name.capitalize() for name in tables.header], list(tables.each())
    sections = [
        Section(title, [Table([header, *cells], caption=unknown)])
        for title, cells, unknown in each[:_TABLES]
    ]
    if len(each) > _TABLES:
        sections.append(Section("Further tables", [f"findings.csv has all {len(each):,}."]))
    everyone = rows.filter(set=0)
    summary: list[Block] = [
        f"These are the tables of a bias audit under New York City's Local Law 144, by "
        f"{settings['sex']} and by {settings['race']}. The law sets no threshold for them."
    ]
    for low in (
        everyone.drop_nulls("impact_ratio").sort("impact_ratio").head(1).iter_rows(named=True)
    ):
        who = ", ".join(filter(None, (low["sex"], low["race"])))
        summary.append(
            f"The lowest impact ratio is {low['impact_ratio']:.3f}, for {who} ({low['selected']:,} "
            f"of {low['applicants']:,})."
        )
    return Body(
        title=tables.title,
        summary=summary,
        tiles=[(f"{tables.ledger.used:,}", "applicants")],
        sections=[
            *sections,
            Section("The rates in pictures", [Charts(_charts(everyone, tables.header[3]))]),
        ],
        method=tables.choices(),
        limits=[
            "The ratios have no interval, so those of small categories can be chance.",
            "Every category is listed, as the law asks, so a tiny one shows its members' "
            "decisions.",
        ],
    )


def _charts(rows: pl.DataFrame, rate: str) -> list[Chart]:
    single = rows.filter(pl.col("table") != "intersectional").head(16)
    labels = single.select(pl.coalesce("sex", "race")).to_series().to_list()
    pictures = [
        Chart(
            "Rates by category",
            charts.bars(labels, [Series(rate, BLUE, numbers(single, "rate"))], rate),
        )
    ]
    rates = {
        (race, sex): p
        for race, sex, p in rows.filter(table="intersectional")["race", "sex", "rate"].rows()
    }
    if rates:
        races, sexes = (sorted(set(side))[:12] for side in zip(*rates, strict=True))
        grid = np.array([[rates.get((race, sex), np.nan) for sex in sexes] for race in races])
        pictures.append(
            Chart(
                "Intersections",
                charts.heat_map(races, sexes, grid),
                f"The {rate}. Darker is higher.",
            )
        )
    return pictures
