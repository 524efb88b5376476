"""The view of `compare` for two pay returns."""

import polars as pl

from faircube.engine.pay.returns import THRESHOLD
from faircube.engine.report.blocks import Block, Line, Section, Table, View
from faircube.engine.report.closing import CLOSING, byline
from faircube.engine.report.views.compare import provenance
from faircube.engine.report.views.paygap import (
    CATEGORIES,
    EMPLOYERS,
    ROUNDED,
    figure_name,
    in_percent,
    more_employers,
)
from faircube.engine.report.wording import Row
from faircube.engine.result.data import ResultData

_OPENING = (
    "A gap above 0 means that women are paid less, and a change is in points. These are plain "
    "figures, with no test: who joined or left can move them, as pay can."
)


def view(data: ResultData, full: bool) -> View:
    manifest, sections = data.manifest, [Section("", [_OPENING], in_front=True)]
    employers = data.table().partition_by("employer", maintain_order=True)
    for own in employers[: EMPLOYERS[full]]:
        whose = f": {own['employer'][0]}" if own["employer"][0] else ""
        cells = [
            cell
            for row in own.filter(pl.col("category").is_null()).iter_rows(named=True)
            for cell in _lines(row, manifest.settings["question"]["rules"])
        ]
        table: list[Block] = [Table(["figure", "old", "new", "change"], cells)] * bool(cells)
        listed = own.filter(pl.col("category").is_not_null(), figure="mean")
        sections += [
            Section(f"The figures{whose}", table, in_front=len(employers) == 1),
            Section(f"Categories{whose}", _categories(listed, full) if listed.height else []),
        ]
    sections += [more_employers(len(employers), full), Section("", [CLOSING])]
    sections += [Section("How to check it", provenance(manifest), in_appendix=True)] * bool(
        full and manifest.saved
    )
    return View("What changed between two pay returns", sections, byline(manifest) * full)


def _figures(old: float | None, new: float | None, is_rounded: bool = False) -> list[str]:
    change = "-" if old is None or new is None else f"{new - old:+z.{int(not is_rounded)}f}"
    return [in_percent(old, is_rounded), in_percent(new, is_rounded), change]


def _lines(row: Row, rules: str) -> list[list[str]]:
    name = figure_name(row, rules)
    if row["figure"].startswith("me"):
        return [[f"gap in {name}", *_figures(row["gap_old"], row["gap_new"])]]
    sexes = ("women", "men") if row["figure"] == "receiving" else ("women",)
    return [[f"{x}'s {name}", *_figures(row[f"{x}_old"], row[f"{x}_new"])] for x in sexes]


def _categories(rows: pl.DataFrame, full: bool) -> list[Block]:
    past = [pl.col(f"past_threshold_{side}") for side in ("old", "new")]
    old, new, newly = (rows.filter(x)["category"].n_unique() for x in [*past, pl.col("worsened")])
    said = f"Categories whose mean pay differs by {THRESHOLD}% or more, either way: {old:,} before "
    said += f"and {new:,} now, of which {newly:,} newly."
    has_hours = rows["basis"].n_unique() > 1
    rows = rows.filter(pl.any_horizontal(past) | full)
    rows = rows.sort("worsened", past[1], descending=True, nulls_last=True, maintain_order=True)
    cells = []
    for row in rows.head(CATEGORIES[full]).iter_rows(named=True):
        figures = _figures(row["gap_old"], row["gap_new"], row["rounded"])
        for at, side in enumerate(("old", "new")):
            is_past = row[f"past_threshold_{side}"]
            is_withheld = is_past is not None and row[f"gap_{side}"] is None
            figures[at] = ("withheld" if is_withheld else figures[at]) + "*" * bool(is_past)
        name = row["category"] + f", {row['basis']}" * has_hours
        cells.append([name, *figures, "yes" * row["worsened"]])
    more = rows.height - len(cells)
    caption = f"* {THRESHOLD}% or more." + f" The findings have {more:,} more." * bool(more)
    caption += f" {ROUNDED}" * bool(rows["rounded"].any())
    table = Table(["category", "old", "new", "change", "newly"], cells, caption=caption)
    return [Line(said, "strong"), *[table] * bool(cells)]
