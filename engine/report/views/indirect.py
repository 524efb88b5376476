"""The view of `indirect`."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from faircube.engine.report.blocks import Block, Bullets, Card, Charts, Code, Line, Section, View
from faircube.engine.report.charts import BLUE, ORANGE, Chart, Intervals, series_of
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import (
    Row,
    amount,
    counted,
    hint,
    measure_name,
    percent,
    scale_of,
    thresholds,
)
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.options import Judging, Knowledge, Output
from faircube.sql.records import sides_sql

_FIRST, _TOLD, _CARDS = 2, 5, 8
_BY_AREA = ("shares", "probability")
_METHOD = (
    "The bounds are the least and the greatest gap that the counts and the outside knowledge "
    "allow. A comparison is flagged only if even the least is past the threshold."
)
_UNNAMED = "The records do not say who is in the group, so the gap can only be bounded."
_LIMIT = "The bounds are only as good as the outside knowledge, which is taken as given."
_LABELS = {"flagged": "flagged", "lead": "lead", "inconclusive": "cannot tell", "within": "within"}


def view(data: ResultData, full: bool) -> View:
    manifest, rows = data.manifest, data.table()
    tally, output, total = manifest.about.verdicts, manifest.section(Output), manifest.comparisons
    if full or output.show in (None, "headlines"):
        whole = rows.filter(pl.col("basis").is_in(_BY_AREA), context="TRUE").height
        rows = rows.head(whole + (output.top or (_CARDS if full else _TOLD)))
    terms = [f"Adverse decision: {manifest.about.adverse}", thresholds(manifest.thresholds)]
    n = tally.get("flagged", 0)
    said = f"With nothing held constant, {'a' if n else 'no'} gap is flagged in {n or 'any'} of "
    said += f"{counted(total, 'comparison')}."
    if n := tally.get("inconclusive", 0) + tally.get("lead", 0):
        said += f" In {n:,}, one is neither shown nor ruled out."
    cards = [card(manifest, row, full) for row in rows.iter_rows(named=True)]
    first = [replace(x, blocks=[y for y in x.blocks if isinstance(y, str)]) for x in cards[:_FIRST]]
    opening: list[Block] = [Line(said, "strong"), f"{_UNNAMED} {_LIMIT}", *first * full]
    verdicts = ", ".join(f"{tally[v]:,} {label}" for v, label in _LABELS.items() if v in tally)
    more = hint(" For the rest, add --output FILE.", full) if total > rows.height else ""
    assumptions = list(manifest.settings.get("assumptions") or ())
    if error := manifest.section(Knowledge).beta_error:
        assumptions.append(f"Each beta or share may be off by up to {error:g}.")
    sections = [
        Section("Findings", cards, in_appendix=full),
        Section("This assumes", [Bullets(assumptions)] if assumptions else [], in_front=True),
        Section("Search", [f"{counted(total, 'comparison')}: {verdicts}.{more}"]),
    ]
    charts = [*_charts(manifest, rows.head(_TOLD))] if full else []
    sections.append(Section("The bounds in pictures", [Charts(charts)] * full, in_appendix=True))
    title = "Audit of a group that the records do not name"
    return audit_view(manifest, full, title, opening, sections, [_METHOD], terms=terms)


def recount(manifest: Manifest, row: Row) -> str | None:
    """The proxy's own table. Areas have none that plain counts give."""
    if row["basis"] in _BY_AREA or manifest.recount is None:
        return None
    sides = row["proxy"], f"({row['proxy']}) IS NOT TRUE"
    return sides_sql("bm", sides, row["context"], manifest.recount.adverse, manifest.recount.weight)


def card(manifest: Manifest, row: Row, full: bool = True) -> Card:
    measure, level, words = row["measure"], manifest.section(Judging).level, manifest.about.words
    proxy = f"Proxy: {words(row['proxy'])}"
    if row["basis"] in _BY_AREA:
        proxy += ", taking high shares against low"
    if row["beta2"] is not None:
        beta1, beta2 = percent(row["beta1"]), percent(row["beta2"])
        proxy += f". It takes in {beta1} of the group, who are {beta2} of it"

    def span(low: str, high: str) -> str:
        return f"{amount(measure, row[low])} to {amount(measure, row[high])}"

    kind = "favourable" if manifest.is_favourable else "adverse"

    def rate(value: float) -> float:
        return 1 - value if manifest.is_favourable else value

    def rates(side: str) -> str:
        ends = sorted(rate(row[f"{side}_{end}"]) for end in ("lower", "upper"))
        return " to ".join(map(percent, ends))

    limits = f" ({level * 100:g}% interval {span('lower', 'upper')})" if level else ""
    blocks: list[Block] = [
        f"{proxy}.",
        f"The group's {kind} rate is from {rates('p1')}, and the rest's from {rates('p2')}.",
        f"So the {measure_name(measure)} is from {span('bound_lower', 'bound_upper')}{limits}.",
    ]
    if row["p1_estimate"] is not None:
        blocks.append(
            f"Estimate, weighted by probability: {percent(rate(row['p1_estimate']))} against "
            f"{percent(rate(row['p2_estimate']))}; {measure_name(measure)} "
            f"{amount(measure, row['estimate'])}."
        )
    if row["beta_needed"] is not None and row["beta_needed"] > min(row["beta1"], row["beta2"]):
        blocks.append(
            f"To tell, both figures of the proxy must reach {percent(row['beta_needed'])}."
        )
    elif row["verdict"] == "inconclusive":
        blocks.append("To tell would take more records, or firmer knowledge of the group.")
    if full and (sql := recount(manifest, row)):
        blocks.append(Code("SQL that recounts it", sql))
    where = "overall" if row["context"] == "TRUE" else f"where {words(row['context'])}"
    return Card(
        verdict=row["verdict"],
        label=_LABELS[row["verdict"]],
        subject=f"{row['group']}, against the rest, {where}",
        id=row["id"] if full else None,
        blocks=blocks,
    )


def _charts(manifest: Manifest, rows: pl.DataFrame) -> Iterator[Chart]:
    words = manifest.about.words
    for measure, threshold in manifest.thresholds.items():
        if (own := rows.filter(measure=measure).with_columns(no_value=None)).is_empty():
            continue
        series = [
            series_of("bounds", ORANGE, own, "estimate", "bound_lower", "bound_upper"),
            series_of("with chance", BLUE, own, "no_value", "lower", "upper"),
        ]
        labels = [
            f"{group}, for {words(context)} (through {words(proxy)})"
            for group, context, proxy in own["group", "context", "proxy"].rows()
        ]
        caption = "The upper line is what the counts allow; the lower also allows for chance."
        scale = scale_of(measure, threshold)
        yield Intervals("Bounds against the threshold", labels, series, *scale, caption)
