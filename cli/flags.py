"""Turns a command's options into Typer's flags."""

import inspect
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Annotated, Any, TypeVar

import typer

from faircube.engine.commands.command import Command
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.catalogue import OPTIONS, Option, flag_of
from faircube.engine.settings.urls import masked

Function = TypeVar("Function", bound=Callable[..., Any])

SourceArgument = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="The records: a file, a glob, a folder, a URL, - for standard input, an audit.toml, "
        "or bundled data such as demo:loans.",
        show_default=False,
    ),
]


def with_flags_of(command: Command) -> Callable[[Function], Function]:
    """Give a function the command's help, and its flags as **options. One not given is None."""
    rest = [name for name in OPTIONS if name in command.options and name not in command.common]
    options = [command.options[name] for name in (*command.common, *rest)]
    return with_flags(options, command.common, command.help)


def with_flags(
    options: Iterable[Option], common: Container[str], help: str | None = None
) -> Callable[[Function], Function]:
    def declare(function: Function) -> Function:
        signature = inspect.signature(function, eval_str=True)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        flags = [
            _parameter(option, is_common=option.name in common)
            for option in options
            if option.name not in signature.parameters and not option.declared.python_only
        ]
        function.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        function.__doc__ = help or function.__doc__
        return function

    return declare


def keywords_of(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags as Python would give them: only an option that can be repeated is a list."""
    return {
        name: _only_value(OPTIONS[name], value) if isinstance(value, list) else value
        for name, value in flags.items()
    }


def _only_value(option: Option, values: list[str]) -> str | list[str]:
    if isinstance(option.default, tuple):
        return values
    if len(distinct := list(dict.fromkeys(values))) > 1:
        is_condition = option.declared.metavar == "CONDITION"
        fix = "List the values, as in action=1,2, or use OR"
        raise InputError(
            f"{flag_of(option.name)} takes one value, and was given "
            f"{listed(map(masked, distinct))}. "
            f"{fix if is_condition else 'Keep one, or run the command once for each'}."
        )
    return distinct[0]


def _parameter(option: Option, *, is_common: bool) -> inspect.Parameter:
    declared, default = option.declared, option.default
    # As a list, so that a second value is seen, and does not replace the first.
    kind: Any = bool if isinstance(default, bool) else list[str]
    if isinstance(default, tuple):
        default = ", ".join(default)
    elif isinstance(default, float):
        default = f"{default:.3g}"
    flag = typer.Option(
        *(flag_of(name) for name in (option.name, declared.alias) if name),
        help=declared.help + (f" Default: {default}." if default else ""),
        metavar=declared.metavar or None,
        show_default=False,
        rich_help_panel=None if is_common else option.section.listed_under,
        autocompletion=(lambda: declared.choices) if declared.choices else None,
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, flag],
    )
