"""The commands that work on a saved case: `explain`, `query`, `verify` and `report`."""

from __future__ import annotations

from typing import Annotated

import typer

from faircube.cli.flags import with_flags_of
from faircube.cli.presenting import present
from faircube.engine.output.wording import escape_controls
from faircube.engine.settings.commands import EXPLAIN, QUERY, VERIFY

CaseArgument = Annotated[
    str, typer.Argument(metavar="CASE", help="A folder that --save wrote.", show_default=False)
]


@with_flags_of(EXPLAIN)
def explain(
    case: CaseArgument,
    id: Annotated[str, typer.Argument(metavar="ID", help="A finding's id, or its start.")],
    **options: object,
) -> None:
    """Tell one finding in full, or give its SQL, its records or its comparators.

    Example: faircube explain case f3b1c --show-sql
    """
    present(EXPLAIN, case, {**options, "id": id})


@with_flags_of(QUERY)
def query(
    case: Annotated[str, typer.Argument(metavar="CASE", help="A case, or any source.")],
    sql: Annotated[str, typer.Argument(metavar="SQL", help="A SELECT over findings and records.")],
    **options: object,
) -> None:
    """Run SQL over a case's findings and records, with the measures as macros.

    Example: faircube query case "SELECT context, slift(a1, n1, a2, n2) FROM findings LIMIT 5"
    """
    present(QUERY, case, {**options, "sql": sql})


@with_flags_of(VERIFY)
def verify(case: CaseArgument, **options: object) -> None:
    """Count a case again from its source. Exit 1 if anything differs.

    Example: faircube verify case --source moved/loans.csv
    """
    if not present(VERIFY, case, options).figures["verified"]:
        raise typer.Exit(1)


def report(
    case: CaseArgument,
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Default: report.html in the case.")
    ] = None,
) -> None:
    """Draw a case's report again, and print its path."""
    from faircube.engine.report.page import redraw

    print(escape_controls(str(redraw(case, output))))
