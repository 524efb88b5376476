"""The commands that work on saved cases: `explain`, `query`, `verify`, `compare` and `report`."""

from typing import Annotated

import typer

from faircube.cli.endings import GateMet
from faircube.cli.flags import keywords_of, with_flags, with_flags_of
from faircube.cli.present import present, tell
from faircube.engine.commands.on_cases import EXPLAIN, QUERY, REVIEW, VERIFY
from faircube.engine.commands.on_pairs import COMPARE
from faircube.engine.commands.on_sources import HEADING
from faircube.engine.files import escape_controls
from faircube.engine.settings.catalogue import OPTIONS

CaseArgument = Annotated[
    str, typer.Argument(metavar="CASE", help="A folder that --save wrote.", show_default=False)
]


@with_flags_of(REVIEW)
def review(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An audit.toml with a table for each audit.")
    ],
    **options: object,
) -> None:
    present(REVIEW, file, options)


@with_flags_of(EXPLAIN)
def explain(
    case: CaseArgument,
    id: Annotated[str, typer.Argument(metavar="ID", help="A finding's id, or its start.")],
    **options: object,
) -> None:
    present(EXPLAIN, case, {**options, "id": id})


@with_flags_of(QUERY)
def query(
    case: Annotated[str, typer.Argument(metavar="CASE", help="A case, or any source.")],
    sql: Annotated[str, typer.Argument(metavar="SQL", help="A SELECT over findings and records.")],
    **options: object,
) -> None:
    present(QUERY, case, {**options, "sql": sql})


@with_flags_of(VERIFY)
def verify(case: CaseArgument, **options: object) -> None:
    if not present(VERIFY, case, options).manifest.figures["verified"]:
        raise GateMet


@with_flags_of(COMPARE)
def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier case.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later case.")],
    **options: object,
) -> None:
    present(COMPARE, (old, new), options)


@with_flags([OPTIONS[name] for name in HEADING], HEADING)
def report(
    case: CaseArgument,
    output: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Default: report.html in the case.")
    ] = None,
    **heading: object,
) -> None:
    """Draw a case's report again, and print its path.

    Save a case.
    $ faircube demo pay --save case

    Draw a copy of its report, with your own heading.
    $ faircube report case --output draft.html --title "Pay review" --legend Draft
    """
    from faircube.engine.commands.output import redraw

    path, notes = redraw(case, **keywords_of({"output": output, **heading}))
    print(escape_controls(str(path)))
    for note in notes:
        tell(f"Note: {note}")
