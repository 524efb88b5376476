"""The view of `explain`."""

from collections.abc import Callable

import polars as pl

from faircube.engine.report import wording
from faircube.engine.report.audit import firmness
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.audit.page import narrator_of
from faircube.engine.report.blocks import Block, Card, Facts, Line, Section, Table, View
from faircube.engine.report.closing import CLOSING
from faircube.engine.report.views import remedy
from faircube.engine.report.wording import Row, versus
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding, judged_gap
from faircube.engine.result.manifest import Manifest

_CHILDREN = 8


def view(data: ResultData, card: Callable[[Manifest, Row], Card]) -> View:
    """`card` is that of the case's own command."""
    assert data.subject
    about, row = data.subject.about, data.detailed.collect().row(0, named=True)
    if "outliers" in data.tables:
        return View("A remedy", [*remedy.sections(data, row), Section("", [CLOSING])])
    sections = [Section("", [card(data.subject, row)])]
    if "items" in data.tables:
        narrator = narrator_of(data.subject)
        if (items := data.table("items")).height:
            sections.append(_items(narrator, items, row))
            parents = _contexts(narrator, data.table("parents"), [])
            sections.append(Section("Wider contexts", [parents]))
        children, top = data.table("children"), data.manifest.settings["top"]
        shown = children.head(_CHILDREN if top is None else top)
        blocks = [_contexts(narrator, shown, about.items_of(row["context"]))]
        if children.height > shown.height:
            blocks.append(f"{children.height - shown.height:,} more: raise --top.")
        sections.append(Section("Narrower contexts", blocks))
    if row.get("challenges"):
        sections.append(Section("", [Line(firmness.LIMIT, "aside")]))
    return View("One finding", [*sections, Section("", [CLOSING])])


def plain_card(manifest: Manifest, row: Row) -> Card:
    """A finding as its columns, for a command that has no card of its own."""
    # A probe's private `values` only repeats its profile.
    shown = {k: v for k, v in row.items() if v is not None and k != "values"}
    cells = [(k, f"{v:.4g}" if isinstance(v, float) else str(v)) for k, v in shown.items()]
    return Card(subject=f"A finding of {manifest.command}", blocks=[Facts(cells)])


def _items(narrator: Narrator, items: pl.DataFrame, row: Row) -> Section:
    about, sign = narrator.about, -1 if narrator.is_favourable else 1

    def points(value: float | None) -> str:
        return "-" if value is None else wording.points(sign * value)

    cells = [(about.words(x), points(without), points(own)) for x, _, without, own in items.rows()]
    caption = "With the overall gap, the contributions (Shapley values) add up to this one."
    if items["contribution"].has_nulls():
        caption = "Contributions need every wider context, and the case does not hold them all."
    table = Table(["item", "gap without it", "contribution"], cells, caption=caption)
    gap = judged_gap(row)
    kind = "raw" if gap == "slift_d" else "like-for-like"
    return Section(f"What each item adds to the {kind} gap of {points(row[gap])} points", [table])


def _contexts(narrator: Narrator, rows: pl.DataFrame, shared: list[str]) -> Block:
    about = narrator.about

    def label(context: str) -> str:
        own = " and ".join(about.words(x) for x in about.items_of(context) if x not in shared)
        return f"and {own}" if shared else own or "everyone"

    cells = [
        (label(x.context), versus(*narrator.rates(x)), x.verdict or "no verdict", x.id)
        for x in (Finding.of(row, about) for row in rows.iter_rows(named=True))
    ]
    header = ["context", narrator.shown, "verdict", "id"]
    return Table(header, cells) if cells else "The case holds none."
