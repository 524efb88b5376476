"""A view on a screen. Users' text enters it only through `_line`."""

import io
import re
from collections.abc import Iterator, Sequence

from rich import table as tables
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from faircube.engine.files import escape_controls
from faircube.engine.report.blocks import (
    WIDTH,
    Block,
    Bullets,
    Card,
    Code,
    Facts,
    Line,
    Table,
    View,
)

_STYLES = {
    **{"strong": "bold", "aside": "dim", "warning": "bold yellow"},
    **{"flagged": "bold red", "lead": "bold yellow"},
}


def screen_of(view: View, *, colour: bool = False, width: int = WIDTH, whole: bool = False) -> str:
    """Only the `whole` has the appendix."""
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=width, force_terminal=colour, force_jupyter=False, highlight=False
    )
    for section in (x for x in view.sections if whole or not x.in_appendix):
        if parts := list(_spaced(section.blocks, 2 if section.title else 0)):
            heading = [_line(section.title, "strong")] if section.title else []
            for part in [_line(""), *heading, *parts]:
                console.print(part)
    return re.sub(r" +$", "", buffer.getvalue(), flags=re.MULTILINE).removeprefix("\n")


def _line(text: str, style: str = "") -> Text:
    return Text(escape_controls(text), style=_STYLES.get(style, ""))


def _spaced(blocks: Sequence[Block], depth: int) -> Iterator[RenderableType]:
    """A card has a blank line on each side."""
    for index, block in enumerate(blocks):
        if index and Card in (type(block), type(blocks[index - 1])):
            yield _line("")
        yield from (Padding(part, (0, 0, 0, depth), expand=False) for part in _parts(block))


def _parts(block: Block) -> Iterator[RenderableType]:
    match block:
        case str():
            yield _line(block)
        case Line():
            yield _line(block.text, block.style)
        case Bullets():
            yield _pairs([("-", item) for item in block.items], 1)
        case Facts():
            yield _pairs(block.entries, 2)
        case Table():
            yield _grid(block)
            if block.caption:
                yield _line(block.caption)
        case Code(is_on_screen=True):
            yield _line(f"{block.title}:", "aside")
            yield from map(_line, block.sql.split("\n"))
        case Card():
            number = f"{block.number}. " if block.number else ""
            subject = _line(f": {block.subject}" if block.label else block.subject, "strong")
            yield _line(number) + _line(block.label, block.verdict) + subject
            named = [f"id {block.id}"] if block.id else []
            yield from _spaced([*block.blocks, *named], max(len(number), 2))


def _pairs(entries: Sequence[tuple[str, str]], gap: int) -> RenderableType:
    grid = tables.Table.grid(padding=(0, gap))
    grid.add_column(no_wrap=True, style="dim")
    grid.add_column(overflow="fold")
    for entry in entries:
        grid.add_row(*map(_line, entry))
    return grid


def _grid(table: Table) -> RenderableType:
    """Its text wraps, and its numbers are never cut."""
    grid = tables.Table(box=None, pad_edge=False, padding=(0, 1), header_style="dim")
    for title in table.header[: table.left]:
        grid.add_column(_line(title), overflow="fold")
    for title in table.header[table.left :]:
        grid.add_column(_line(title), justify="right", no_wrap=True)
    for row in table.rows:
        cells = zip(table.header, row, strict=True)
        grid.add_row(*(_line(cell, cell if title == "verdict" else "") for title, cell in cells))
    return grid
