"""How an option is declared: once, as a field of a dataclass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from faircube.engine.settings import parsers


@dataclass(frozen=True)
class Declaration:
    """How an option is parsed, shown and allowed."""

    parse: Callable[[Any], Any]
    metavar: str
    help: str
    alias: str | None
    terminal_only: bool
    python_only: bool
    # A file may come from someone else, so it cannot give the user's consent.
    is_consent: bool
    # The page under docs/ that says more, if that is not its section's guide.
    see: str | None
    # What a shell offers for its value.
    choices: tuple[str, ...]


@dataclass_transform(kw_only_default=True, frozen_default=True)
def section(title: str, guide: str | None = None) -> Callable[[Any], Any]:
    """Makes a dataclass of options, which --help-all lists under `title`.

    Its docstring, and its `guide` under docs/, go on the options page.
    """

    def titled(kind: Any) -> Any:
        kind.listed_under, kind.guide = title, guide
        return dataclass(kind, frozen=True, kw_only=True)

    return titled


def option(
    default: object,
    parse: Callable[[Any], Any],
    metavar: str,
    help: str,
    *,
    alias: str | None = None,
    terminal_only: bool = False,
    python_only: bool = False,
    is_consent: bool = False,
    see: str | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """A field that is an option. One whose default is a tuple can be repeated."""
    declaration = Declaration(
        parse, metavar, help, alias, terminal_only, python_only, is_consent, see, choices
    )
    return field(default=default, metadata={"option": declaration})


def one_of(default: str | None, choices: tuple[str, ...], help: str, **more: Any) -> Any:
    listing = f"{', '.join(choices[:-1])} or {choices[-1]}"
    return option(
        default, parsers.choice(*choices), "NAME", help.format(listing), choices=choices, **more
    )
