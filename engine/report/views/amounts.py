"""The view of `measure` and `discover` under --outcome."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from faircube.engine.report import like_for_like
from faircube.engine.report.blocks import Block, Bullets, Card, Charts, Line, Section, View
from faircube.engine.report.charts import Intervals
from faircube.engine.report.closing import audit_view
from faircube.engine.report.views import amount_charts
from faircube.engine.report.views.amount_cards import AmountNarrator
from faircube.engine.report.views.amount_charts import CHARTED
from faircube.engine.report.views.baseline import baseline_section
from faircube.engine.report.views.first_page import FirstPage
from faircube.engine.report.views.search import LIMIT, SearchView
from faircube.engine.report.views.strata import FEW, StrataView
from faircube.engine.report.wording import Row
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest


def view(data: ResultData, full: bool) -> View:
    manifest, named = data.manifest, full or data.will_be_saved
    every, is_planned = (
        data.with_parts(data.detailed.collect()),
        pl.col("context").is_in(manifest.about.planned),
    )
    is_inherited = pl.col("id").is_in(manifest.about.baseline)
    rows, searched, groups = (
        every.filter(is_planned),
        every.filter(~is_planned, ~is_inherited),
        every["protected"].n_unique(),
    )
    amounts, search = AmountNarrator(manifest, groups > 1), None
    headlines = searched.filter("headline" if manifest.about.search else False)
    if manifest.about.search:
        search = SearchView(
            amounts,
            manifest.about.search,
            full,
            lambda row, number: amounts.card(row, full=full, named=named, number=number),
            lambda others: amounts.table(others, full) if others.height else [],
            data,
        )
    overall, strata = rows.filter(context="TRUE"), rows.filter(pl.col("context") != "TRUE")
    opening, lead = like_for_like.warnings(manifest), None
    if (
        overall.height == 1
        and not (search or full)
        and (lead := amounts.lead(amounts.read(overall.row(0, named=True))))
    ):
        opening.append(Line(lead, "strong"))
    opening += [amounts.asked(), Bullets(amounts.terms())] if full else amounts.terms()
    sections = [Section("Overall", amounts.family(overall, full, named, leads=not lead))]
    told = partial(amounts.card, full=full, named=named)
    by = _Strata(amounts, full, told)
    if strata["context"].n_unique() > FEW:
        sections += [amounts.categories(strata, full), by.section(overall, strata)]
        rows = overall
    elif strata.height:
        blocks = [*by.tests(overall), *amounts.family(strata, full, named)]
        sections += [amounts.categories(strata, full), Section(by.title, blocks)]
    inherited = every.filter(is_inherited)
    sections.append(
        baseline_section(amounts, inherited, full, told, lambda x: amounts.table(x, full))
    )
    if search:
        sections += [*search.contexts(searched.lazy(), headlines), search.extent(groups)]
    if full:
        charted = [
            rows.drop_nulls("gap").head(CHARTED - min(headlines.height, CHARTED // 2)),
            headlines.drop_nulls("gap"),
        ]
        drawn = [
            *amount_charts.gaps(amounts, pl.concat(charted)),
            *amount_charts.distribution(amounts, data),
        ]
        page, planned = (
            FirstPage(amounts, "mean", amounts.figures),
            every.filter(is_planned | is_inherited),
        )
        listed = pl.concat([rows, inherited]).unique("id", maintain_order=True)
        front = [page.planned(listed, amounts.summary(planned), planned.height - listed.height)]
        front += [page.headlines(search, headlines)] if search else []
        sections = [
            *front,
            Section("The gaps in pictures", [Charts(drawn)] if drawn else []),
            *sections,
        ]
    method, title = (
        [*amounts.method(), *(search.method() if search else ())],
        f"Audit of {amounts.name}",
    )
    return audit_view(manifest, full, title, opening, sections, method, [LIMIT] if search else [])


def card(manifest: Manifest, row: Row) -> Card:
    return AmountNarrator(manifest).card(row, full=True, named=True)


@dataclass(frozen=True)
class _Strata(StrataView):
    narrator: AmountNarrator

    def table(self, rows: pl.DataFrame, has_many_groups: bool) -> list[Block]:
        return self.narrator.table(rows, full=False)

    def harm(self) -> pl.Expr:
        prefix = "controlled_gap_" if self.narrator.about.controls else ""
        is_higher = self.narrator.roles.worse == "higher"
        return pl.col(f"{prefix}lower") if is_higher else -pl.col(f"{prefix}upper")

    def chart(self, rows: pl.DataFrame, title: str, labels: list[str]) -> Intervals:
        return amount_charts.intervals(self.narrator, rows, title, labels)
