"""How the names that users type are matched to a source's columns."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from faircube.engine.errors import InputError, listed, nearest
from faircube.engine.study.parsers import Lenient, split_row


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The exact name, or else the only one that differs just in case, accents' form, or - and _."""
    if name in names:
        return name
    alike = [other for other in names if _loose(other) == _loose(name)]
    return alike[0] if len(alike) == 1 else None


def matching_names(pattern: str, names: Sequence[str], option: str, entry: str) -> list[str]:
    """The columns that a name, or a pattern with *, stands for in this entry of an option."""
    if found := find_name(pattern, names):
        return [found]
    form = ".*".join(map(re.escape, _loose(pattern).split("*")))
    matches = [name for name in names if "*" in pattern and re.fullmatch(form, _loose(name), re.S)]
    if not matches and not isinstance(entry, Lenient):
        raise no_such_column(pattern, names, option)
    return matches


def no_such_column(name: str, names: Sequence[str], option: str) -> InputError:
    guess = nearest(name, names)
    hint = f"Did you mean {guess!r}?" if guess else f"The columns are {listed(names, 30)}."
    return InputError(f"{option}: there is no column {name!r}. {hint}")


def repeated_names(names: Iterable[object]) -> frozenset[str]:
    """The names that two columns share, in lower case, since SQL ignores letter case."""
    counts = Counter(str(name).lower() for name in names)
    return frozenset(name for name, count in counts.items() if count > 1)


def missing_markers(given: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """For each column, the markers of an unknown value that --missing adds."""
    markers: dict[str, list[str]] = {name: [] for name in names}
    for entry in given:
        left, equals, right = entry.partition("=")
        for name in matching_names(left, names, "--missing", entry) if equals else names:
            markers[name] += split_row(right if equals else entry)
    return markers


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().replace("-", "_")
