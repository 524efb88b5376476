"""A study: one command's source and settings, parsed and checked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from faircube.engine.errors import InputError, nearest
from faircube.engine.study.commands import Command, Option, flag_of
from faircube.engine.study.options import Judging, Output, Roles, Running, Search, Source

Section = TypeVar("Section")


@dataclass(frozen=True, kw_only=True)
class Study:
    command: Command
    data: object = field(repr=False)
    source: Source
    roles: Roles
    search: Search
    judging: Judging
    output: Output
    running: Running

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that can change a finding, with defaults filled in."""
        origin = self.data
        settings: dict[str, Any] = {
            "command": self.command.name,
            "source": os.fspath(origin) if isinstance(origin, (str, os.PathLike)) else None,
        }
        for name, option in self.command.options.items():
            if option.section not in (Output, Running) or name in ("show", "top", "seed"):
                value = getattr(getattr(self, option.section.__name__.lower()), name)
                settings[name] = list(value) if isinstance(value, tuple) else value
        return settings


def make_study(command: Command, data: object, given: Mapping[str, object]) -> Study:
    """Parse the options that were given. None means not given."""
    values = dict(command.defaults)
    for keyword, value in given.items():
        option = _option(command, keyword)
        if value is not None:
            values[option.name] = _parse(option, value)

    def section(kind: type[Section]) -> Section:
        return kind(**{k: v for k, v in values.items() if command.options[k].section is kind})

    return Study(
        command=command,
        data=data,
        source=section(Source),
        roles=section(Roles),
        search=section(Search),
        judging=section(Judging),
        output=section(Output),
        running=section(Running),
    )


def _option(command: Command, keyword: str) -> Option:
    for option in command.options.values():
        if keyword in (option.name, option.declared.alias):
            return option
    guess = nearest(keyword, command.options)
    raise InputError(
        f"{command.name} has no option {keyword!r}."
        + (f" Did you mean {guess!r}?" if guess else "")
    )


def _parse(option: Option, value: object) -> object:
    try:
        return option.declared.parse(value)
    except ValueError as error:
        shown = value[0] if isinstance(value, list) and len(value) == 1 else value
        raise InputError(f"{flag_of(option.name)} must be {error}, not {shown!r}.") from None
