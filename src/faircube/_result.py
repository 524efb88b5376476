"""What every command returns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from faircube._classifier import Classifier
from faircube._messages import in_keywords, naming_keywords
from faircube.engine.commands import output
from faircube.engine.commands.gate import Gate, gate_of, told
from faircube.engine.commands.on_cases import COMMANDS
from faircube.engine.files import escape_controls
from faircube.engine.result.data import ResultData
from faircube.engine.result.summary import summary_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The outcome of a command. `print(result)` gives the screen that the terminal shows.

    It is plain data, and can be pickled. To keep one across releases, save it as a case.
    """

    _data: ResultData
    # A frame or a connection that was audited, so that `explain` and `query` can read it again.
    _source: object = None

    @cached_property
    def findings(self) -> pl.DataFrame:
        """The main table. docs/reference/columns.md describes the columns of every table."""
        return self._data.table()

    @cached_property
    def summary(self) -> pl.DataFrame:
        """What was judged of each planned comparison and headline, alike for every audit."""
        return summary_of(self._data)

    @cached_property
    def audits(self) -> dict[str, Result]:
        """A review's results, by their names."""
        return {
            k: Result(x, None if x.manifest.settings["source"] else self._source)
            for k, x in (self._data.audits or {}).items()
        }

    @property
    def failed(self) -> dict[str, str]:
        """The error of each audit of a review that has no result."""
        return dict(self._data.failed)

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table of the result by name, `findings` first."""
        tables = self._data.document.tables.items()
        return {name: self.findings if name == "findings" else x.collect() for name, x in tables}

    @property
    def figures(self) -> dict[str, Any]:
        """The numbers that belong to no one row, such as a probe's `fairness`."""
        return dict(self._data.manifest.figures)

    @property
    def settings(self) -> dict[str, Any]:
        """The options, with their defaults filled in, and the bands that were used."""
        return dict(self._data.manifest.settings)

    @property
    def records(self) -> dict[str, Any]:
        """The ledger: `read` equals `used` plus everything in `set_aside`."""
        return dict(self._data.document.records)

    @property
    def notes(self) -> tuple[str, ...]:
        """What faircube decided or noticed on the way, such as the bands that it chose."""
        return tuple(output.notes_of(self._data))

    @property
    def gate(self) -> Gate | None:
        """What `fail_on` found, or None without it. `gate.failed` is the command's exit 1."""
        return gate_of(self._data.manifest)

    @property
    def sql(self) -> str:
        """A script for plain DuckDB, or for the warehouse, that recounts the leading findings."""
        return self._data.sql

    @cached_property
    def model(self) -> Classifier | None:
        """The classifier that `rules.train` or `rules.correct` made."""
        ruleset, is_made = (
            self._data.ruleset,
            "rules" in COMMANDS[self._data.manifest.command].own_formats,
        )
        return Classifier._of(ruleset) if ruleset and is_made else None

    def write(self, path: str | os.PathLike[str], *, format: str | None = None) -> None:
        """Write the findings in the format of the path's extension, unless one is given."""
        with naming_keywords():
            output.write_file(self._data, Path(path), format)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a case, whole or not at all. One that is there is replaced only by `force`."""
        with naming_keywords():
            output.save(self._data, Path(folder), force)

    def plot(self) -> list[Figure]:
        """The report's charts, in its order. A result that has none gives an empty list."""
        return output.figures(self._data)

    def __str__(self) -> str:
        return output.screen(self._data)

    def __repr__(self) -> str:
        return "".join([str(self), *(f"{escape_controls(line)}\n" for line in self._afterwords())])

    def _repr_html_(self) -> str:
        return output.fragment(self._data, self._afterwords())

    def _afterwords(self) -> list[str]:
        said = [*(f"Note: {note}" for note in self.notes), *(told(self.gate) if self.gate else ())]
        return list(map(in_keywords, said))
