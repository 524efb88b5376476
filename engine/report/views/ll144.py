"""The view of `ll144`."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from faircube.engine.report.blocks import Block, Bullets, Charts, Facts, Line, Section, Table, View
from faircube.engine.report.charts import BLUE, Bars, Chart, HeatMap, series_of
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import Row, enumerated, hint, percent
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.options import LocalLaw
from faircube.sql.records import counts_sql

_TITLES = {"sex": "Sex", "race": "Race/ethnicity", "intersectional": "Sex and race/ethnicity"}
_DISCLOSURES = {
    "audit_date": "The date of the audit",
    "data_source": "The source and explanation of the data",
    "exclusion_reason": "The reason for any exclusion",
    "first_use": "The date of the tool's first use",
}
_CHANCE = "The ratios have no interval, so those of small categories can be chance."
_LIMITS = (
    "Every category is listed, as the law asks, so a tiny one shows its members' decisions.",
)


def view(data: ResultData, full: bool) -> View:
    manifest, rows, sets = data.manifest, data.table(), data.table("sets")
    about, law = manifest.about, manifest.section(LocalLaw)
    counted, kind = ("above median", "scoring") if about.median else ("selected", "selection")
    title, everyone = f"Local Law 144: {kind} rates and impact ratios", rows.filter(context="TRUE")
    header = ["category", "applicants", counted, f"{kind} rate", "impact ratio"]
    opening: list[Block] = _summary(law, everyone)
    tables, sections = rows.partition_by("context", "table", as_dict=True), []
    for context, table, unknown in sets.rows():
        cells = list(map(_cells, tables.get((context, table), rows.clear()).iter_rows(named=True)))
        where = f": {about.words(context)}" if sets["context"].n_unique() > 1 else ""
        caption = f"Not included, as their category is unknown: {unknown:,}."
        sections.append(Section(_TITLES[table] + where, [Table(header, cells, caption=caption)]))
    sections.append(_disclosures(law, full, has_exclusion=rows["excluded"].any()))
    if full:
        charts = Charts(list(_charts(everyone, header[3])))
        sections.append(Section("The rates in pictures", [charts], in_appendix=True))
    opening.append(Bullets(_choices(manifest, law)))
    return audit_view(manifest, full, title, opening, sections, limits=_LIMITS)


def recount(manifest: Manifest, row: Row) -> str:
    assert manifest.recount
    selected = f"{row['protected']} AND ({manifest.recount.adverse}) IS NOT TRUE"
    counted = {"applicants": row["protected"], "selected": selected}
    return counts_sql(counted, row["context"], manifest.recount.weight)


def _summary(law: LocalLaw, everyone: pl.DataFrame) -> list[Block]:
    lowest = everyone.drop_nulls("impact_ratio").sort("impact_ratio").head(1)
    return [
        *(
            Line(f"The lowest impact ratio is {impact}, for {who} ({selected} of {n}).", "strong")
            for who, n, selected, _, impact in map(_cells, lowest.iter_rows(named=True))
        ),
        "These are the tables of a bias audit under New York City's Local Law 144, by "
        f"{law.sex} and by {law.race}. The law sets no threshold for them. Nothing is held "
        f"constant. {_CHANCE}",
    ]


def _choices(manifest: Manifest, law: LocalLaw) -> list[str]:
    choices = [f"Selected means: {manifest.about.favourable}."]
    if median := manifest.about.median:
        choices = [
            f"The median of {manifest.settings['score']} is {median[0]}. It is that of the whole "
            f"sample: all {median[1]:,} people with a score, in every set, unknown categories "
            "included.",
            f"A score at the median counts as {law.ties} it.",
        ]
    small = (
        "A category with under 2% of its table's applicants keeps its count and rate, but has "
        "no ratio and is not compared with."
        if law.exclude_small
        else "No category is left out of the ratios for being small."
    )
    return [*choices, "An impact ratio is a rate divided by the highest in its table.", small]


def _disclosures(law: LocalLaw, full: bool, *, has_exclusion: bool) -> Section:
    given = {name: text for name, _, text in (x.partition("=") for x in law.disclose)}
    if not has_exclusion:
        given.setdefault("exclusion_reason", "No category was left out.")
    blank = [name for name in _DISCLOSURES if not given.get(name, "").strip()]
    entries = [
        (x, "[to be filled in]" if k in blank else given[k]) for k, x in _DISCLOSURES.items()
    ]
    blocks: list[Block] = [Facts(entries)] if full or law.disclose else []
    if blank:
        said = f"Still blank: {enumerated(_DISCLOSURES[name].lower() for name in blank)}."
        how = f" Fill in {enumerated(blank)} with --disclose NAME=TEXT."
        blocks.append(Line(said + hint(how, full), "warning"))
    return Section("To be published with the tables", blocks, in_front=full)


def _cells(row: Row) -> list[str]:
    impact = "undefined" if row["impact_ratio"] is None else f"{row['impact_ratio']:.3f}"
    return [
        ", ".join(filter(None, (row["sex"], row["race"]))),
        f"{row['applicants']:,}",
        f"{row['selected']:,}",
        percent(row["rate"]),
        "under 2%" if row["excluded"] else impact,
    ]


def _charts(rows: pl.DataFrame, rate: str) -> Iterator[Chart]:
    single = rows.filter(pl.col("table") != "intersectional").head(16)
    labels = single.select(pl.coalesce("sex", "race")).to_series().to_list()
    yield Bars("Rates by category", labels, [series_of(rate, BLUE, single, "rate")], rate)
    crossed = rows.filter(table="intersectional")["race", "sex", "rate"].rows()
    if rates := {(race, sex): p for race, sex, p in crossed}:
        races, sexes = (sorted(set(side))[:12] for side in zip(*rates, strict=True))
        grid = np.array([[rates.get((race, sex), np.nan) for sex in sexes] for race in races])
        yield HeatMap("Intersections", races, sexes, grid, f"The {rate}. Darker is higher.")
