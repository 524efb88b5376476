"""Turns a command's options into Typer's flags."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from faircube.engine.commands.command import Command
from faircube.engine.settings.catalogue import Option, flag_of

Function = TypeVar("Function", bound=Callable[..., Any])

SourceArgument = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="A file, a glob, a folder, a database URL, - for standard input, or an audit.toml.",
        show_default=False,
    ),
]


def with_flags_of(command: Command) -> Callable[[Function], Function]:
    """Give a function the command's help, and its flags as **options. One not given is None."""

    def declare(function: Function) -> Function:
        signature = inspect.signature(function, eval_str=True)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        flags = [
            _parameter(option)
            for name, option in command.options.items()
            if name not in signature.parameters and not option.declared.python_only
        ]
        function.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        function.__doc__ = (
            f"{command.summary}\n\nExample: faircube {command.name} {command.example}"
        )
        return function

    return declare


def _parameter(option: Option) -> inspect.Parameter:
    declared, default = option.declared, option.default
    kind: Any = str
    if isinstance(default, tuple):
        kind, default = list[str], ", ".join(default)
    elif isinstance(default, bool):
        kind = bool
    elif isinstance(default, float):
        default = f"{default:.3g}"
    flag = typer.Option(
        *(flag_of(name) for name in (option.name, declared.alias) if name),
        help=declared.help + (f" Default: {default}." if default else ""),
        metavar=declared.metavar or None,
        show_default=False,
        rich_help_panel=option.section.title,
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, flag],
    )
