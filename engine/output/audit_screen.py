"""The screen of `measure` and `discover`."""

from __future__ import annotations

from typing import Any

import polars as pl

from faircube.engine.discovery.summary import SearchSummary, Summary
from faircube.engine.output import sentences
from faircube.engine.output.wording import (
    Screen,
    counted,
    grid,
    heading,
    indented,
    ledger_lines,
    line,
    percent,
    verdict_label,
)

_HEADLINES = 5
_TOLD_IN_FULL = 2
_ALLOWANCES = {
    "holm": "allow for all of them (Holm)",
    "by": "allow for all of them (Benjamini-Yekutieli)",
    "bh": "allow for all of them (Benjamini-Hochberg)",
    "none": "make no allowance for the search, so some flags will be chance",
}


def audit_screen(summary: Summary) -> Screen:
    used = summary.ledger.used
    screen: Screen = [
        line(
            f"Adverse decision: {summary.adverse} ({summary.adverse_records:,} of {used:,} "
            f"records, {percent(summary.adverse_records / used)})"
        ),
        line(f"Threshold: {sentences.thresholds(summary.criteria)}"),
        *_overall(summary),
    ]
    if summary.search:
        screen += _contexts(summary, summary.search) + _search(summary, summary.search)
    closing = "A disparity is not a legal finding, and no finding is not a clearance."
    return [*screen, *ledger_lines(summary.ledger), line(""), line(closing, "dim")]


def _overall(summary: Summary) -> Screen:
    whole = summary.worded(summary.rows.filter(pl.col("context_row") == 0))
    tested = whole.filter(pl.col("measure").is_not_null())
    screen = heading("Overall")
    few = tested.height <= _TOLD_IN_FULL
    told = tested if few else tested.filter(pl.col("verdict").is_in(["flagged", "lead"])).head(1)
    if not few:
        screen += _table(tested, summary, "group")
    for index, row in enumerate(told.iter_rows(named=True)):
        screen += [line("")] * (index > 0 or not few) + _told(row, summary, "")
    if small := whole.filter(pl.col("measure").is_null()).rows(named=True):
        sizes = [f"{row['protected_words']} ({row['n1']:,} against {row['n2']:,})" for row in small]
        least = summary.study.judging.min_group
        screen += [line("")] * (tested.height > 0)
        screen.append(indented(f"Too small to judge (under {least} records on a side):"))
        screen += [indented(size, 4) for size in sizes]
    return screen


def _told(row: dict[str, Any], summary: Summary, number: str) -> Screen:
    """One finding, in full sentences."""
    title = line(number) + verdict_label(row["verdict"] or "no verdict")
    where = f"where {row['context_words']}" if row["context_row"] else sentences.who(row)
    title += line(f": {where}", "bold")
    body = sentences.finding(row, summary.study.judging.level)
    return [indented(title), *(indented(sentence, 2 + max(len(number), 2)) for sentence in body)]


def _table(rows: pl.DataFrame, summary: Summary, subject: str) -> Screen:
    """Many findings, a line each."""
    references = rows["reference_words"].unique()
    rest = set(summary.study.roles.reference) == {"rest"}
    many_groups = rows["protected_words"].n_unique() > 1

    def label(row: dict[str, Any]) -> str:
        who = row["protected_words"] if rest or len(references) == 1 else sentences.who(row)
        if subject == "group":
            return str(who)
        return f"{row['context_words']}" + (f" [{who}]" if many_groups else "")

    cells = (
        (
            label(row),
            f"{row['n1']:,}",
            f"{percent(row['p1'])} v {percent(row['p2'])}",
            sentences.brief_measure(row),
            verdict_label(row["verdict"] or "none"),
        )
        for row in rows.iter_rows(named=True)
    )
    against = "the rest" if rest else references[0] if len(references) == 1 else None
    header = [subject + (f" (against {against})" if against else ""), "size", "adverse"]
    return [grid([*header, "measure", "verdict"], cells)]


def _contexts(summary: Summary, search: SearchSummary) -> Screen:
    output = summary.study.output
    rows = summary.rows.filter(pl.col("context_row") > 0)
    told = summary.worded(rows.filter("headline").head(output.top or _HEADLINES))
    screen = heading("Headline contexts")
    for index, row in enumerate(told.iter_rows(named=True)):
        screen += [line("")] * (index > 0) + _told(row, summary, f"{index + 1}. ")
    screen += [line("")] * (told.height > 0)
    screen += [indented(text) for text in sentences.other_contexts(search, told.height)]
    if output.show in ("flagged", "all") and (others := rows.slice(told.height)).height:
        screen += heading("Other contexts") + _table(summary.worded(others), summary, "context")
    return screen


def _search(summary: Summary, search: SearchSummary) -> Screen:
    extent, judging = search.extent, summary.study.judging
    if not extent.possible:
        return [*heading("Search"), indented("No column was left to make contexts from.")]
    groups = summary.rows.filter(pl.col("context_row") == 0).height
    searched = counted(extent.possible, "context") + (
        f" ({groups} groups' together)" * (groups > 1)
    )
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
