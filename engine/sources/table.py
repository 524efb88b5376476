"""What a reader hands on: a source as typed, cleaned columns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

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
