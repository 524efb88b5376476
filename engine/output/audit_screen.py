"""The screen of `measure` and `discover`."""

from __future__ import annotations

import polars as pl

from faircube.engine.discovery.findings import add_labels
from faircube.engine.discovery.summary import Search, Summary
from faircube.engine.output import sentences
from faircube.engine.output.comparison_screen import comparison_screen
from faircube.engine.output.impact_table import impact_table
from faircube.engine.output.sentences import Narrator, Row
from faircube.engine.output.wording import (
    CLOSING,
    Screen,
    counted,
    grid,
    heading,
    indented,
    labelled,
    ledger_lines,
    line,
    percent,
    verdict_label,
)

_HEADLINES = 5
_WITHOUT_TABLE = 2
_ALLOWANCES = {
    "holm": "allow for all of them (Holm)",
    "by": "allow for all of them (Benjamini-Yekutieli)",
    "bh": "allow for all of them (Benjamini-Hochberg)",
    "none": "make no allowance for the search, so some flags will be chance",
}


def audit_screen(summary: Summary) -> Screen:
    narrator = Narrator(summary)
    screen: Screen = [
        line(narrator.question()),
        line(sentences.thresholds(summary.criteria, of_errors=narrator.of_errors)),
    ]
    if summary.controls:
        screen.append(line(f"Held constant: {', '.join(summary.controls)}"))
    if not summary.search and narrator.level:
        screen.append(line(f"In brackets: {narrator.level * 100:g}% intervals"))
    for rows in summary.planned.partition_by("context_row", maintain_order=True):
        where = f"Where {rows['context_words'][0]}" if rows["context_row"][0] else "Overall"
        screen += heading(where) + _planned(rows, narrator)
    screen += _contexts(summary.search, narrator) if summary.search else []
    screen += comparison_screen(summary.comparison) if summary.comparison else []
    screen += _extent(summary.search, summary) if summary.search else []
    return [*screen, *ledger_lines(summary.ledger), line(""), line(CLOSING, "dim")]


def _planned(rows: pl.DataFrame, narrator: Narrator) -> Screen:
    tested = told = rows.filter(pl.col("measure").is_not_null())
    blocks = []
    if tested.height > _WITHOUT_TABLE:
        blocks.append(_table(tested, narrator, "group"))
        if narrator.summary.search:
            told = tested.filter(pl.col("verdict").is_in(["flagged", "lead"])).head(1)
    blocks += [_told(row, narrator, "") for row in told.iter_rows(named=True)]
    if small := rows.filter(pl.col("measure").is_null()).rows(named=True):
        least = narrator.summary.settings.judging.min_group
        sizes = (f"{row['protected_words']} ({row['n1']:,} against {row['n2']:,})" for row in small)
        title = indented(f"Too small to judge (under {least} records on a side):")
        blocks.append([title, *(indented(size, 4) for size in sizes)])
    return _spaced(blocks)


def _spaced(blocks: list[Screen]) -> Screen:
    return [part for block in blocks for part in (line(""), *block)][1:]


def _told(row: Row, narrator: Narrator, number: str) -> Screen:
    """One finding, in full."""
    subject = sentences.who(row) if row["planned"] else f"where {row['context_words']}"
    title = (
        line(number) + verdict_label(row["verdict"] or "no verdict") + line(f": {subject}", "bold")
    )
    before = [None if row["planned"] else f"{sentences.who(row)}.", narrator.counts(row)]
    table: Screen = []
    if narrator.summary.search:
        after = [narrator.size(row), narrator.people(row), narrator.like_for_like(row)]
    else:
        table = [labelled(impact_table(row, narrator))]
        in_table = row["measure"] in ("slift", "impact") and row["value"] is not None
        after = [None if in_table else narrator.size(row), narrator.direction(row)]
    after += [narrator.effect_of_controls(row), narrator.caveat(row)]
    after.append(f"id {row['id']}" if narrator.summary.settings.output.save else None)
    depth = 2 + max(len(number), 2)
    return [
        indented(title),
        *(indented(text, depth) for text in before if text),
        *table,
        *(indented(text, depth) for text in after if text),
    ]


def _table(rows: pl.DataFrame, narrator: Narrator, subject: str) -> Screen:
    """Many findings, a line each."""
    references = rows["reference_words"].unique()
    rest = set(narrator.summary.settings.roles.reference) == {"rest"}
    many_groups = narrator.summary.planned["group"].n_unique() > 1
    # A fixed reference is named where its finding is told, and would crowd out the group here.
    chosen = "best" in narrator.summary.settings.roles.reference

    def label(row: Row) -> str:
        who = sentences.who(row) if chosen else str(row["protected_words"])
        if subject == "group":
            return who
        return f"{row['context_words']}" + (f" [{who}]" if many_groups or chosen else "")

    def measured(row: Row) -> str:
        measure, value = row["measure"], row["value"]
        if row["planned"] and narrator.summary.controls:
            measure = f"mh_{measure.removesuffix('_max')}"
            value = row[measure]
        return f"{measure} {sentences.amount(measure, value)}"

    cells = (
        (
            label(row),
            f"{row['n1']:,}",
            f"{percent(row['p1'])} v {percent(row['p2'])}",
            measured(row),
            verdict_label(row["verdict"] or "none"),
        )
        for row in rows.iter_rows(named=True)
    )
    against = "the rest" if rest else references[0] if len(references) == 1 else "its reference"
    return [
        grid([f"{subject} (against {against})", "size", narrator.bad, "measure", "verdict"], cells)
    ]


def _contexts(search: Search, narrator: Narrator) -> Screen:
    output = narrator.summary.settings.output
    told = add_labels(
        search.rows.filter("headline").head(output.top or _HEADLINES), search.contexts
    )
    blocks = [
        _told(row, narrator, f"{number}. ")
        for number, row in enumerate(told.iter_rows(named=True), start=1)
    ]
    blocks.append(
        [indented(text) for text in sentences.other_contexts(search.summary, told.height)]
    )
    if search.summary.headlines > 1 and (once := round(narrator.summary.shortfall or 0)) > 0:
        together = f"Together: a shortfall of about {once:,}, counting each person once."
        blocks[-1].insert(0, indented(together))
    screen = heading("Headline contexts") + _spaced([block for block in blocks if block])
    if output.show in ("flagged", "all") and (others := search.rows.slice(told.height)).height:
        screen += heading("Other contexts")
        screen += _table(add_labels(others, search.contexts), narrator, "context")
    return screen


def _extent(search: Search, summary: Summary) -> Screen:
    extent, judging = search.summary.extent, summary.settings.judging
    if not extent.possible:
        return [*heading("Search"), indented("No column was left to make contexts from.")]
    groups = summary.planned["group"].n_unique()
    searched = counted(extent.possible, "context") + f" (over {groups} groups)" * (groups > 1)
    allowance = _ALLOWANCES["none" if judging.level == 0 else judging.multiplicity]
    return [
        *heading("Search"),
        indented(
            f"{searched} of up to {counted(extent.depth, 'item')}, from "
            f"{counted(extent.columns, 'column')}: {extent.tested:,} tested, "
            f"{extent.too_small:,} too small, {extent.repeats:,} the same as a wider one. "
            f"Verdicts {allowance}."
        ),
    ]
