"""The tables of Local Law 144 on a screen, and as Markdown to publish."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from faircube.engine.output.wording import (
    CLOSING,
    Screen,
    escape_controls,
    grid,
    heading,
    indented,
    ledger_lines,
    line,
    percent,
)
from faircube.engine.records.totals import Ledger
from faircube.engine.settings.options import LocalLaw

_TITLES = {"sex": "Sex", "race": "Race/ethnicity", "intersectional": "Sex and race/ethnicity"}


@dataclass(frozen=True, kw_only=True)
class Tables:
    """`median` is the median score, as text, and the number of records that have a score."""

    rows: pl.DataFrame
    selected: str
    median: tuple[str, int] | None
    law: LocalLaw
    ledger: Ledger

    @property
    def title(self) -> str:
        return f"Local Law 144: {'scoring' if self.median else 'selection'} rates and impact ratios"

    @property
    def header(self) -> list[str]:
        counted, rate = ("above median", "scoring") if self.median else ("selected", "selection")
        return ["category", "applicants", counted, f"{rate} rate", "impact ratio"]

    def choices(self) -> list[str]:
        choices = [f"Selected means: {self.selected}."]
        if self.median:
            choices = [
                f"The median of {self.law.score} is {self.median[0]}. It is that of the whole "
                f"sample: all {self.median[1]:,} people with a score, in every set, unknown "
                "categories included.",
                f"A score at the median counts as {self.law.ties} it.",
            ]
        small = (
            "A category with under 2% of its table's applicants keeps its count and rate, but has "
            "no ratio and is not compared with."
            if self.law.exclude_small
            else "No category is left out of the ratios for being small."
        )
        return [*choices, "An impact ratio is a rate divided by the highest in its table.", small]

    def each(self) -> Iterator[tuple[str, list[list[str]], str]]:
        """Each table's title, its cells, and its statement of unknowns."""
        many = self.rows["set"].n_unique() > 1
        for rows in self.rows.partition_by("set", "table", maintain_order=True):
            first = rows.row(0, named=True)
            title = _TITLES[first["table"]] + (f": {first['context_words']}" if many else "")
            cells = [
                [
                    ", ".join(filter(None, (row["sex"], row["race"]))),
                    f"{row['applicants']:,}",
                    f"{row['selected']:,}",
                    percent(row["rate"]),
                    "under 2%" if row["excluded"] else _ratio(row["impact_ratio"]),
                ]
                for row in rows.filter(pl.col("protected").is_not_null()).iter_rows(named=True)
            ]
            yield title, cells, f"Not included, as their category is unknown: {first['unknown']:,}."


def ll144_screen(tables: Tables) -> Screen:
    screen: Screen = [line(tables.title, "bold"), *map(indented, tables.choices())]
    for title, cells, unknown in tables.each():
        screen += [*heading(title), grid(tables.header, cells), indented(unknown)]
    return [*screen, *ledger_lines(tables.ledger, unknowns=False), line(""), line(CLOSING, "dim")]


def ll144_markdown(tables: Tables) -> str:
    blocks = [f"# {tables.title}", "\n".join(f"- {_escaped(text)}" for text in tables.choices())]
    for title, cells, unknown in tables.each():
        header = _row([name.capitalize() for name in tables.header])
        grid_lines = [header, "|---|---:|---:|---:|---:|", *map(_row, cells)]
        blocks += [f"## {_escaped(title)}", "\n".join(grid_lines), unknown]
    blocks += ["## Records", _escaped(f"{tables.ledger.in_words()}.")]
    return "\n\n".join(blocks) + "\n"


def _ratio(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", escape_controls(text))
