"""Keeps what is in view short, by moving the rest to the appendix and saying how much."""

from collections.abc import Iterator
from dataclasses import replace

from faircube.engine.report.blocks import (
    Beside,
    Block,
    Bullets,
    Card,
    Charts,
    Facts,
    Line,
    Section,
    Table,
    View,
    appendix,
)
from faircube.engine.report.wording import counted, some

# A report is held to 2,500. The rest is for its heading, and the lines that say what was moved.
_WORDS = 2000
# The most rows of a table, and the fewer that are tried next.
_ROWS = (24, 16, 8)
# As words, the room that these take on paper.
_IN_A_CHART, _IN_A_ROW = 120, 15


def fitted(view: View) -> View:
    """Cut long tables and lists, and then move the last sections, until the rest is short."""
    whole = [x for x in view.sections if x.blocks and not x.in_appendix]
    for rows in _ROWS:
        shown = dict(enumerate(_cut(x, rows) for x in whole))
        if _size([*shown.values()]) <= _WORDS:
            break
    movable = [at for at, x in shown.items() if at and not x.in_front and x.title != "Limits"]
    moved = list[Section]()
    while movable and _size([*shown.values()]) > _WORDS:
        moved.insert(0, shown.pop(movable.pop()))
    said = f"The appendix has {counted(len(moved), 'more section')}: "
    said += f"{some([x.title for x in moved if x.title])}."
    pointer = [Section("", [Line(said, "warning")])] if moved else []
    folded = appendix(
        replace(x, in_front=False) for at, x in enumerate(whole) if shown.get(at) is not x
    )
    folded += [x for x in view.sections if x.in_appendix]
    return replace(view, sections=[*shown.values(), *pointer, *folded])


def _cut(section: Section, most: int) -> Section:
    blocks = [part for block in section.blocks for part in _shortened(block, most)]
    return section if len(blocks) == len(section.blocks) else replace(section, blocks=blocks)


def _shortened(block: Block, most: int) -> Iterator[Block]:
    if isinstance(block, Table) and (rest := block.rows[most:]):
        yield replace(block, rows=block.rows[:most])
        flagged = sum(row[-1].startswith("flagged") for row in rest)
        of_them = f", {flagged or 'none'} flagged" * (block.header[-1] == "verdict")
        yield f"The appendix has {counted(len(rest), 'more row')}{of_them}."
    elif isinstance(block, Bullets) and (more := len(block.items[most:])):
        yield from (Bullets(block.items[:most]), f"The appendix has {more:,} more.")
    elif isinstance(block, Facts) and (more := len(block.entries[most:])):
        yield from (Facts(block.entries[:most]), f"The appendix has {more:,} more.")
    else:
        yield block


def _size(part: object) -> int:
    """Count the words of some sections or blocks."""
    match part:
        case str():
            return len(part.split())
        case list() | tuple():
            return sum(map(_size, part))
        case Charts():
            return _IN_A_CHART * len(part.charts)
        case Beside():
            return _IN_A_CHART + _size(part.blocks)
        case Table():
            rows = (max(_size(row), _IN_A_ROW) for row in (part.header, *part.rows))
            return sum(rows) + _size(part.caption)
        case Section() | Card() | Facts() | Bullets() | Line():
            return _size(list(vars(part).values()))
    return 0
