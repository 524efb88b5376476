"""What a reader hands on: a source as typed, cleaned columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from faircube.engine.errors import InputError, listed, nearest
from faircube.engine.study.parsers import split_row
from faircube.sql.columns import Column


@dataclass(frozen=True, kw_only=True)
class Table:
    """`scan` is the SELECT that this run reads.

    `recipe` gives the same rows in plain DuckDB, after the statements in `setup`; it is None
    when plain SQL cannot reach the source.
    """

    scan: str
    recipe: str | None
    columns: tuple[Column, ...]
    setup: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    repeated: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()


def repeated_names(names: Iterable[object]) -> frozenset[str]:
    """The names that two columns share, in lower case, since SQL ignores letter case."""
    counts = Counter(str(name).lower() for name in names)
    return frozenset(name for name, count in counts.items() if count > 1)


def no_such_column(name: str, names: Sequence[str], option: str) -> InputError:
    guess = nearest(name, names)
    hint = f"Did you mean {guess!r}?" if guess else f"The columns are {listed(names, 30)}."
    return InputError(f"{option}: there is no column {name!r}. {hint}")


def missing_markers(given: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """For each column, the markers of an unknown value that --missing adds."""
    markers: dict[str, list[str]] = {name: [] for name in names}
    by_lower = {name.lower(): name for name in names}
    for entry in given:
        left, equals, right = entry.partition("=")
        if equals and left.lower() not in by_lower:
            raise no_such_column(left, names, "--missing")
        for name in [by_lower[left.lower()]] if equals else names:
            markers[name] += split_row(right if equals else entry)
    return markers
