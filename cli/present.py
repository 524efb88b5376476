"""Runs a command and prints its result: data on stdout, and everything else on stderr."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from faircube.cli.endings import GateMet
from faircube.cli.flags import keywords_of
from faircube.cli.progress import progress_line
from faircube.engine.commands.command import Command
from faircube.engine.errors import InputError
from faircube.engine.files import escape_controls
from faircube.engine.report.blocks import WIDTH
from faircube.engine.settings.options import Output

if TYPE_CHECKING:
    from faircube.engine.result.data import ResultData


def present(command: Command, source: object, options: Mapping[str, object]) -> ResultData:
    from faircube.engine.commands.gate import gate_of, told
    from faircube.engine.commands.output import notes_of, run

    settings = command.settings(source, keywords_of(options))
    output = settings.output
    on_screen = output.output is None and output.format in (None, "table")
    if on_screen and command.name in ("discover", "indirect") and not output.save:
        settings = settings.with_defaults({"show": "headlines"})
    if output.format in ("parquet", "xlsx") and not output.output and sys.stdout.isatty():
        raise InputError(f"{output.format} cannot be shown in a terminal. Add --output FILE.")
    with progress_line() as progress:
        data = run(settings, progress)
    gate = gate_of(data.manifest)
    _print(data, command, output)
    _tell_notes(notes_of(data), has_report="save" in command.options and output.show != "all")
    _tell_of_files(data, output)
    for line in told(gate) if gate else ():
        tell(line)
    if command.name == "review" and data.failed:
        raise InputError(f"Not every audit ran. These failed: {', '.join(data.failed)}.")
    if gate and gate.failed:
        raise GateMet
    return data


def tell(message: str) -> None:
    wrapped = textwrap.fill(
        escape_controls(message),
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    print(wrapped, file=sys.stderr)


def _tell_notes(notes: list[str], *, has_report: bool) -> None:
    """Give each on one line. Routine ones are left to the report, where there can be one."""
    from faircube.engine.report.notes import is_routine

    shown = [note for note in notes if not (has_report and is_routine(note))]
    if n := len(notes) - len(shown):
        shown.append(f"The report's appendix has {n} more, on how the records were read.")
    for note in shown:
        print(escape_controls(f"Note: {note}"), file=sys.stderr)


def _tell_of_files(data: ResultData, output: Output) -> None:
    if output.output:
        tell(f"Wrote {output.output}.")
    if output.save:
        from faircube.engine.case.save import has_brief_csv

        saved = "case" if data.audits is None else "review"
        tell(f"Saved the {saved}. Its report: {Path(output.save) / 'report.html'}")
        if data.audits is None and has_brief_csv(data):
            tell("It is large, so findings.csv has only flags and leads. findings.parquet has all.")


def _print(data: ResultData, command: Command, output: Output) -> None:
    from faircube.engine.commands.output import screen, write_stream

    if output.show_sql:
        sys.stdout.buffer.write(data.sql.encode())
    elif output.output and not command.shows_screen:
        return
    elif output.output or output.format in (None, "table"):
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        width = max(shutil.get_terminal_size().columns, 72) if sys.stdout.isatty() else WIDTH
        sys.stdout.write(screen(data, colour=colour, width=min(width, 100)))
    else:
        write_stream(data, sys.stdout.buffer, str(output.format))
    sys.stdout.flush()
