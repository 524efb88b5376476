"""Rows of a sheet that are not records: blank ones, the header again, totals and footnotes."""

from dataclasses import dataclass, field

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.sources.table import NeedsEveryColumn, Part
from faircube.sql import cleaning, quoting
from faircube.sql.cleaning import LABEL_COLUMNS

_CHOICE = "Set such rows aside with --summary-rows drop, or count them with --summary-rows keep."


@dataclass(frozen=True)
class OddRows:
    """The rows of a sheet that are not records.

    `kept` holds for the records. `summaries` counts the totals and footnotes left out.
    """

    kept: list[str] = field(default_factory=list)
    summaries: int = 0
    notes: list[str] = field(default_factory=list)
    subtotals: str | None = None


def find_odd_rows(db: DuckDB, part: Part, summary_rows: str | None) -> OddRows:
    # A row that is odd in all its cells is odd in those that were read, too.
    read = [at for at, x in enumerate(part.names) if at < LABEL_COLUMNS or x not in part.unused]
    cells, header = [quoting.name(part.names[at]) for at in read], [part.header[at] for at in read]
    relation = f"({part.scan})"
    if not part.is_sheet or not db.rows(cleaning.any_odd_row_sql(relation, cells, header)):
        return OddRows()
    tests = cleaning.row_tests(cells, header)
    kept, summaries, notes, subtotals = [], 0, [], None
    for kind, rows, full, example in sorted(db.rows(cleaning.odd_rows_sql(relation, cells, tests))):
        if part.unused:
            raise NeedsEveryColumn
        if kind in ("total", "footnote"):
            # A label that heads many complete rows may be just a value.
            if summary_rows is None and rows > 1 and full > rows / 2:
                subtotals = f"{rows:,} rows may be totals, such as {listed([example])}. {_CHOICE}"
                continue
            if summary_rows == "keep":
                continue
            if summary_rows is None:
                problem = f"A row looks like a {kind} and not a record: {listed([example])}."
                raise InputError(f"{problem} {_CHOICE}")
            summaries += rows
        elif kind == "header":
            notes.append(f"The header comes again in {rows:,} of the rows, which are not read.")
        kept.append(f"NOT ({tests[kind]})")
    return OddRows(kept, summaries, notes, subtotals)
