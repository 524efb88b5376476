"""The view of `query`."""

from faircube.engine.report.blocks import WIDTH, Facts, Line, Section, Table, View
from faircube.engine.report.wording import counted
from faircube.engine.result.data import ResultData

_ROWS = 40


def view(data: ResultData, full: bool) -> View:
    rows, total = data.table(), data.manifest.about.total
    if not full and data.manifest.settings["top"] is None:
        rows = rows.head(_ROWS)
    cells, count = [list(map(_cell, row)) for row in rows.iter_rows()], counted(total, "row")
    if rows.height < total:
        count = f"{rows.height:,} of {count} shown; raise --top, or add --output FILE"
    # Many columns would be squeezed past reading, so each row is then listed on its own.
    columns = zip(rows.columns, *cells, strict=True)
    width = sum(min(max(map(len, column)), 24) + 2 for column in columns)
    sections = [Section("", [Table(rows.columns, cells, rows.width)])]
    if cells and width > WIDTH and not full:
        sections = [Section("", [Facts(list(zip(rows.columns, x, strict=True)))]) for x in cells]
    return View("Query", [*sections, Section("", [Line(f"({count})", "aside")])])


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
