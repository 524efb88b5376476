"""A view as Markdown, less its charts."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from faircube.engine.files import escape_controls
from faircube.engine.report import blocks


def markdown_of(view: blocks.View) -> str:
    parts = [view.legend and f"**{_escaped(view.legend)}**"]
    parts += [f"# {_escaped(view.title)}", _escaped(view.byline)]
    folded = [x for x in view.sections if x.in_appendix and x.blocks]
    parts += _sections([x for x in view.sections if not x.in_appendix])
    parts += ["# Appendix", *_sections(folded)] if folded else []
    return "\n\n".join(filter(None, parts)) + "\n"


def _sections(sections: Sequence[blocks.Section]) -> Iterator[str]:
    for section in sections:
        if body := [part for block in section.blocks for part in _parts(block)]:
            yield from (f"## {_escaped(section.title)}" if section.title else "", *body)


def _parts(block: blocks.Block) -> Iterator[str]:
    match block:
        case str():
            yield _escaped(block)
        case blocks.Line():
            yield _escaped(block.text) if block.style == "aside" else f"**{_escaped(block.text)}**"
        case blocks.Bullets():
            yield "\n".join(f"- {_escaped(item)}" for item in block.items)
        case blocks.Facts():
            yield "\n".join(f"- **{_escaped(a)}** {_escaped(b)}" for a, b in block.entries)
        case blocks.Table():
            rule = ["---" if at < block.left else "---:" for at in range(len(block.header))]
            header = _row([title[:1].upper() + title[1:] for title in block.header])
            yield "\n".join([header, f"|{'|'.join(rule)}|", *map(_row, block.rows)])
            yield _escaped(block.caption)
        case blocks.Code():
            yield f"{_escaped(block.title)}:"
            yield textwrap.indent("\n".join(map(escape_controls, block.sql.splitlines())), "    ")
        case blocks.Beside():
            yield from (part for inner in block.blocks for part in _parts(inner))
        case blocks.Card():
            yield f"### {_escaped(': '.join(filter(None, (block.label, block.subject))))}"
            yield from (part for inner in block.blocks for part in _parts(inner))
            yield _escaped(f"id {block.id}") if block.id else ""


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", escape_controls(text))
