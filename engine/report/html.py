"""A view as a page, or for a notebook. Only a chart's SVG is markup: other text is escaped."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from faircube.engine.files import escape_controls
from faircube.engine.report.blocks import View
from faircube.engine.report.figures import svg_of

_PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {
    "kind": lambda block: type(block).__name__,
    "text": escape_controls,
    "lines": lambda sql: "\n".join(map(escape_controls, sql.splitlines())),
    "svg": svg_of,
    # Inside a string of CSS, any character can be spelled by its number.
    "css": lambda text: "".join(x if x.isalnum() else f"\\{ord(x):x} " for x in text),
}
_PAGES.tests["interval"] = re.compile(r"(raw )?\S+( points)? \(\S+ (to|of) \S+\)").fullmatch


def page_of(view: View) -> str:
    return _PAGES.get_template("page.html").render(view=view)


def fragment_of(view: View, notes: Sequence[str]) -> str:
    return _PAGES.get_template("notebook.html").render(view=view, notes=notes)
