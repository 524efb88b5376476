"""Shows a command's options as the keywords of its Python function, for help() and editors."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from faircube.engine.commands.command import Command
from faircube.engine.errors import InputError
from faircube.engine.settings.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_options_of(command: Command) -> Callable[[Function], Function]:
    options = [each for each in command.options.values() if not each.declared.terminal_only]

    def document(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        keywords = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for each in options
            if each.name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=own + keywords)  # type: ignore[attr-defined]
        listing = "\n".join(f"{each.name}: {each.declared.help}" for each in options)
        summary = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = f"{summary}\n\nOptions:\n{textwrap.indent(listing, '    ')}\n"
        return function

    return document


def python_settings(command: Command, source: object, keywords: Mapping[str, object]) -> Settings:
    for name, option in command.options.items():
        if name in keywords and option.declared.terminal_only:
            raise InputError(f"{name} is for the command line. Use the result's .sql or .findings.")
    return command.settings(source, keywords, is_kept=True)
