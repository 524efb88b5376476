"""The `faircube` command."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from inspect import Signature
from typing import Annotated

import typer

from faircube.cli.cases import compare, explain, query, report, review, verify
from faircube.cli.demo import demo
from faircube.cli.endings import Commands, run_to_the_end
from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.inspect import inspect
from faircube.cli.present import present
from faircube.cli.rules import rules
from faircube.engine.commands.command import Command
from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.version import VERSION


def _plain(command: Command) -> Callable[..., None]:
    """For a command that takes a source, and does nothing but show its result."""

    @with_flags_of(command)
    def function(source: SourceArgument, **options: object) -> None:
        present(command, source, options)

    function.__name__ = command.name
    return function


app = typer.Typer(
    cls=Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)
app.command()(demo)
app.command()(review)
for _name, _command in ON_SOURCES.items():
    if not _name.startswith("rules "):
        app.command()(inspect if _name == "inspect" else _plain(_command))
for _function in (explain, query, verify, compare, report):
    app.command(rich_help_panel="On a saved case")(_function)
app.add_typer(rules, name="rules")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"faircube {VERSION}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Audit past decisions for discrimination, in every context. Start with: faircube demo"""


def _drop_unused_flags() -> None:
    """Typer builds every command's flags before it runs one, which would slow the start."""
    for each in (*app.registered_commands, *rules.registered_commands):
        if each.callback and each.callback.__name__ not in sys.argv:
            each.callback.__signature__ = Signature()  # type: ignore[attr-defined]


def run() -> None:
    _drop_unused_flags()
    # Start-up makes many objects and no garbage; collecting it takes a tenth of a short run.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    # Idle BLAS threads would otherwise spin on the cores that DuckDB needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    run_to_the_end(lambda: app(prog_name="faircube"))
