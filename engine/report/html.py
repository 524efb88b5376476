"""A view as one page. Only a chart's SVG is markup: all other text is escaped."""

from pathlib import Path

import jinja2

from faircube.engine.files import escape_controls
from faircube.engine.report.blocks import View
from faircube.engine.report.svg import svg_of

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
}


def page_of(view: View) -> str:
    return _PAGES.get_template("page.html").render(view=view)
