"""The pieces that screens are made of. Users' text enters a screen only through `line`."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from faircube.engine.records.totals import Ledger

Screen = list["RenderableType"]

WIDTH = 80
CLOSING = "A disparity is not a legal finding, and no finding is not a clearance."
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_VERDICT_STYLES = {"flagged": "bold red", "lead": "bold yellow"}


def escape_controls(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def line(text: str, style: str = "") -> Text:
    from rich.text import Text

    return Text(escape_controls(text), style=style)


def heading(text: str) -> Screen:
    return [line(""), line(text, "bold")]


def indented(text: str | Text, by: int = 2) -> RenderableType:
    from rich.padding import Padding

    return Padding(line(text) if isinstance(text, str) else text, (0, 0, 0, by), expand=False)


def verdict_label(verdict: str) -> Text:
    return line(verdict, _VERDICT_STYLES.get(verdict, ""))


def grid(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], left: int = 1
) -> RenderableType:
    """A table whose `left` first columns wrap, and whose others are aligned right and never cut."""
    from rich.padding import Padding
    from rich.table import Table

    table = Table(box=None, pad_edge=False, padding=(0, 1), header_style="dim")
    for title in header[:left]:
        table.add_column(line(title), overflow="fold")
    for title in header[left:]:
        table.add_column(line(title), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(line(cell) if isinstance(cell, str) else cell for cell in row))
    return Padding(table, (0, 0, 0, 2), expand=False)


def labelled(entries: Iterable[tuple[str, str]]) -> RenderableType:
    from rich.padding import Padding
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, style="dim")
    for label, figures in entries:
        table.add_row(line(label), line(figures))
    return Padding(table, (0, 0, 0, 4), expand=False)


def rendered(screen: Screen, *, colour: bool = False, width: int = WIDTH) -> str:
    from rich.console import Console

    buffer = io.StringIO()
    console = Console(
        file=buffer, width=width, force_terminal=colour, force_jupyter=False, highlight=False
    )
    for part in screen:
        console.print(part)
    return re.sub(r" +$", "", buffer.getvalue(), flags=re.MULTILINE)


def ledger_lines(ledger: Ledger, *, unknowns: bool = True) -> Screen:
    lines = [*heading("Records"), indented(f"{ledger.in_words()}.")]
    unknown = [f"{name} for {n:,}" for name, n in ledger.unknown_groups.items() if n]
    if unknown and unknowns:
        lines.append(indented(f"Unknown, and so on neither side: {'; '.join(unknown)}."))
    return lines


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def enumerated(names: Iterable[str]) -> str:
    *first, last = [*names] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def percent(rate: float | None) -> str:
    if rate is None:
        return "-"
    return f"{rate:.2%}" if 0 < min(rate, 1 - rate) < 0.001 else f"{rate:.1%}"


def ratio(value: float | None) -> str:
    if value is None:
        return "undefined"
    return "inf" if math.isinf(value) else f"{value:,.2f}" if value < 100 else f"{value:,.0f}"


def p_phrase(p: float) -> str:
    return "p < 1e-15" if p < 1e-15 else f"p = {p:.3g}"
