"""What a view is made of. Renderers know these, and nothing of audits. All text is plain."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from faircube.engine.report.charts import Chart

WIDTH = 80


@dataclass(frozen=True)
class Line:
    """A paragraph that stands out (`strong`, `warning`) or stands back (`aside`)."""

    text: str
    style: str


@dataclass(frozen=True)
class Table:
    """Rows under a header. The `left` first columns hold text, and the others numbers.

    The column `bold`, if there is one, has the figure to quote.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    caption: str = ""
    bold: int | None = None


@dataclass(frozen=True)
class Facts:
    """Pairs of a label and its value."""

    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Bullets:
    """A list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Charts:
    """Pictures, which only a page shows."""

    charts: Sequence[Chart]


@dataclass(frozen=True)
class Beside:
    """A picture, with facts at its side. Without room for both, they follow each other."""

    chart: Chart
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Code:
    """SQL or settings, folded away under its title. A terminal mostly leaves it out."""

    title: str
    sql: str
    is_on_screen: bool = False


@dataclass(frozen=True)
class Link:
    """A way to another page in the same folder, which only a page shows."""

    text: str
    path: str


@dataclass(frozen=True, kw_only=True)
class Card:
    """One finding. Its `label` is its verdict as the reader sees it."""

    subject: str
    blocks: Sequence[Block]
    verdict: str = ""
    label: str = ""
    number: int | None = None
    id: str | None = None


Block = str | Line | Table | Facts | Bullets | Charts | Beside | Code | Link | Card


@dataclass(frozen=True)
class Section:
    """Blocks under a title. The opening section has none, and an empty section is left out.

    Those that are `in_front` make a first page, which can be read alone. Those `in_appendix` are
    folded away on a page, and left off a screen unless all is asked for.
    """

    title: str
    blocks: Sequence[Block]
    in_front: bool = False
    in_appendix: bool = False


def appendix(sections: Iterable[Section]) -> list[Section]:
    return [replace(each, in_appendix=True) for each in sections]


@dataclass(frozen=True)
class View:
    """All that is said of a result. A terminal shows only its sections."""

    title: str
    sections: Sequence[Section]
    byline: str = ""
    legend: str = ""


def marked_table(header: list[str], lines: list[list[str]]) -> Table:
    """Make a table whose last column is a verdict, with a key to any star on one."""
    marks = "* The gap itself is statistically significant. The verdict is about its size."
    return Table(header, lines, caption=marks if any(line[-1][-1] == "*" for line in lines) else "")
