"""The `faircube` command."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterable
from inspect import Signature
from typing import Annotated

import typer

from faircube.cli.cases import compare, explain, query, report, review, verify
from faircube.cli.demo import demo
from faircube.cli.endings import Commands, run_to_the_end
from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.help import NAMES, HelpfulCommand
from faircube.cli.inspect import inspect
from faircube.cli.present import present
from faircube.cli.rules import rules
from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.version import VERSION


def _plain(name: str) -> Callable[..., None]:
    """For a command that takes a source, and does nothing but show its result."""
    command = ON_SOURCES[name]

    @with_flags_of(command)
    def function(source: SourceArgument, **options: object) -> None:
        present(command, source, options)

    function.__name__ = name
    return function


app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": NAMES},
)
_PANELS: dict[str, Iterable[Callable[..., None]]] = {
    "Start here": (demo, inspect, review),
    "Audit records": map(_plain, ("measure", "discover", "indirect", "proxies", "count")),
    "Give the tables that a law asks for": map(_plain, ("ll144", "paygap")),
    "Work on a case that --save wrote": (explain, query, verify, compare, report),
    "Audit a model": map(_plain, ("probe", "scorecard")),
}
for _panel, _functions in _PANELS.items():
    for _function in _functions:
        app.command(cls=HelpfulCommand, rich_help_panel=_panel)(_function)
app.add_typer(rules, name="rules", rich_help_panel="Audit a model")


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
    """Audit decisions and amounts, such as loans or pay, for discrimination.

    See what it does.
    $ faircube demo

    Are loans denied more often to group B?
    $ faircube measure demo:loans --adverse denied=1 --protected group=B
    """


def _drop_unused_flags(words: list[str]) -> None:
    """Typer builds every command's flags before it runs one, which would slow the start."""
    for each in (*app.registered_commands, *rules.registered_commands):
        if each.callback and each.callback.__name__ not in words:
            each.callback.__signature__ = Signature()  # type: ignore[attr-defined]


def run() -> None:
    if os.environ.get("_FAIRCUBE_COMPLETE"):
        # A shell asks what could come next. This exits, with a status that fish reads.
        typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        _drop_unused_flags(typed.split())
        app(prog_name="faircube")
    _drop_unused_flags(sys.argv)
    # Start-up makes many objects and no garbage; collecting it takes a tenth of a short run.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    # Idle BLAS threads would otherwise spin on the cores that DuckDB needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    run_to_the_end(lambda: app(prog_name="faircube"))
