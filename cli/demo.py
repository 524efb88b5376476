"""`faircube demo`."""

import sys
import tempfile
from typing import Annotated

import typer

from faircube.cli.flags import keywords_of
from faircube.cli.present import present, tell
from faircube.engine.commands.on_cases import COMMANDS
from faircube.engine.demos import DEMOS, find_demo
from faircube.engine.files import escape_controls, local_path


def demo(
    dataset: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="adult (the default), german, pay, pocket or review.",
            autocompletion=lambda: list(DEMOS),
        ),
    ] = "adult",
    save: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIR", help="Where to save the case. Default: a new temporary folder."
        ),
    ] = None,
) -> None:
    """See what faircube does, on bundled data.

    It prints the command that it runs, then the result, and saves a report.

    Find unequal treatment that the raw rates of loans hide.
    $ faircube demo pocket

    Audit pay, and keep the report in the folder `pay`.
    $ faircube demo pay --save pay
    """
    chosen, given = find_demo(dataset), keywords_of({"save": save})
    print(f"$ {chosen.command_line}\n")
    sys.stdout.flush()
    tell(chosen.about)
    folder = local_path(given["save"] or tempfile.mkdtemp(prefix="faircube-demo-"))
    present(COMMANDS[chosen.command], chosen.source, {**chosen.options, "save": folder})
    print(f"\nThe report: {escape_controls(str(folder / 'report.html'))}")
