"""Runs a settings and prints its result: data on stdout, and everything else on stderr."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from faircube.cli.progress import progress_line
from faircube.engine.errors import InputError
from faircube.engine.output.wording import WIDTH, escape_controls, rendered
from faircube.engine.running import run
from faircube.engine.settings.commands import VERIFY, Command
from faircube.engine.settings.settings import Settings, make_settings

if TYPE_CHECKING:
    from faircube.engine.result import Result

_FAILING = {None: (), "flagged": ("flagged",), "lead": ("flagged", "lead")}


def present(command: Command, source: object, options: Mapping[str, object]) -> Result:
    settings = make_settings(command, source, options)
    output = settings.output
    on_screen = output.output is None and output.format in (None, "table")
    if on_screen and output.show is None and not output.save:
        settings = replace(settings, output=replace(output, show="headlines"))
    if output.format in ("parquet", "xlsx") and not output.output and sys.stdout.isatty():
        raise InputError(f"{output.format} cannot be shown in a terminal. Add --output FILE.")
    with progress_line() as progress:
        result = run(settings, progress)
    for note in result.notes:
        tell(f"Note: {note}")
    try:
        _print(result, settings)
    except BrokenPipeError:
        # Typer would exit 1, which means that a verdict met --fail-on.
        raise OSError("the pipe was closed") from None
    if result._worst in _FAILING[output.fail_on]:
        raise typer.Exit(1)
    return result


def tell(message: str) -> None:
    wrapped = textwrap.fill(
        escape_controls(message),
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    print(wrapped, file=sys.stderr)


def _print(result: Result, settings: Settings) -> None:
    from faircube.engine.output.formats import write_stream

    output = settings.output
    if output.output:
        tell(f"Wrote {output.output}.")
    if output.save:
        tell(f"Saved the case. Its report: {Path(output.save) / 'report.html'}")
    if output.show_sql:
        sys.stdout.buffer.write(result.sql.encode())
    elif output.output and not (settings.command.own_formats or settings.command is VERIFY):
        return
    elif output.output or output.format in (None, "table"):
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        width = max(shutil.get_terminal_size().columns, 72) if sys.stdout.isatty() else WIDTH
        sys.stdout.write(rendered(result._screen(), colour=colour, width=min(width, 100)))
    else:
        write_stream(result._document, sys.stdout.buffer, str(output.format))
    sys.stdout.flush()
