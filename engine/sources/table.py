"""What the readers hand on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faircube.sql.columns import Column
from faircube.sql.value_labels import ValueLabels


class NeedsEveryColumn(Exception):
    """How a row or a column is read may depend on columns that were passed over."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """One file's rows, not yet cleaned.

    `scan` is the SELECT that this run reads. `recipe` gives the same rows in plain DuckDB, and is
    None when plain SQL cannot reach them. `header` has the file's own name for each of `names`.
    """

    scan: str
    recipe: str | None = None
    names: tuple[str, ...]
    header: tuple[str, ...]
    # People lay a sheet out by hand, so it can hold rows that are not records.
    is_sheet: bool = False
    delimiter: str | None = None
    # Files that were saved in different ways need not share a decimal mark.
    is_one_dialect: bool = True
    # Text columns whose numbers a program wrote, and so have a decimal point.
    machine_written: frozenset[str] = frozenset()
    # Text columns of a typed source that also hold numbers.
    mixed: frozenset[str] = frozenset()
    labels: Mapping[str, ValueLabels] = field(default_factory=dict)
    # Columns that the run does not use. They may be empty in `scan`, and there is no recipe.
    unused: frozenset[str] = frozenset()
    ragged: int = 0
    # Totals and footnotes that were set aside for having too few or too many cells.
    summaries: int = 0
    # These two are as in a Table.
    doubts: Mapping[str, str] = field(default_factory=dict)
    remarks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Original:
    """A hidden column with another's values as the source has them, for a model.

    Where it is NULL, the cleaned value stands. It is NULL for a marker that --missing names.
    """

    name: str
    # A blank cell is given as '', though it may as well stand for an unknown value.
    has_blanks: bool = False
    # False for a column of markers alone, which may be one of numbers.
    has_text: bool = True
    # If a --query could not pass it on: the SELECT that has it, and the cleaned column there.
    left_in: tuple[str, Column] | None = None


@dataclass(frozen=True, kw_only=True)
class Table:
    """A source as typed, cleaned columns. `setup` holds statements that `recipe` needs first."""

    scan: str
    recipe: str | None
    columns: tuple[Column, ...]
    setup: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    # For a source that has no file: a `database` and its `query`, or a stream's checksum.
    origin: Mapping[str, Any] | None = None
    # Why a column cannot be used, by its name in lower case. It matters only if it is used.
    doubts: Mapping[str, str] = field(default_factory=dict)
    # Notes on how each column was read, told only if it is used. The first {} is for its name.
    remarks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The columns whose letter case matters. None for all, as in a typed source.
    case_sensitive: frozenset[str] | None = None
    # A warning of rows that may be totals, which a table of counts would count twice.
    subtotals: str | None = None
    percentages: frozenset[str] = frozenset()
    # Rows that were skipped as asked, by their reason in the ledger.
    skipped: Mapping[str, int] = field(default_factory=dict)
    # Gives a table whose `scan` also has `originals`. Only a run with a model calls it.
    with_originals: Callable[[], Table] | None = None
    originals: Mapping[str, Original] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
