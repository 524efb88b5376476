"""What every command returns."""

from __future__ import annotations

import html
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from faircube.engine.case.dossier import Dossier, dossier_of
from faircube.engine.output.formats import Document, Text, write_file
from faircube.engine.output.wording import Screen, escape_controls, rendered
from faircube.engine.settings.commands import SAVING
from faircube.sql.records import recount_sql

if TYPE_CHECKING:
    from faircube.engine.records.records import Records
    from faircube.engine.rules.classifier import Classifier
    from faircube.engine.settings.settings import Settings

_MOST_RECOUNTED = 50


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """The outcome of a command. `print(result)` gives the screen that the terminal shows.

    Attributes:
        notes: What faircube decided or noticed on the way, such as the bands that it chose.
        sql: A script for plain DuckDB, or for the warehouse. It counts as faircube did, and
            recounts the leading findings.
        model: The classifier that `rules.train` or `rules.correct` made.
    """

    notes: tuple[str, ...]
    sql: str
    model: Classifier | None = None
    _document: Document
    _screen: Callable[[], Screen]
    _worst: str | None = field(default=None)
    _dossier: Dossier | None = None

    @cached_property
    def findings(self) -> pl.DataFrame:
        """One row for each comparison. docs/results.md describes the columns."""
        return self._document.tables["findings"].collect()

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table of the result by name, `findings` first."""
        others = {n: t.collect() for n, t in self._document.tables.items() if n != "findings"}
        return {"findings": self.findings, **others}

    @property
    def figures(self) -> dict[str, Any]:
        """The numbers that belong to no one row, such as a probe's `fairness`."""
        return dict(self._document.figures)

    @property
    def settings(self) -> dict[str, Any]:
        """The options, with their defaults filled in, and the bands that were used."""
        return dict(self._document.settings)

    @property
    def records(self) -> dict[str, Any]:
        """The ledger: `read` equals `used` plus everything in `set_aside`."""
        return dict(self._document.records)

    def write(self, path: str | os.PathLike[str], *, format: str | None = None) -> None:
        """Write the findings in the format of the path's extension, unless one is given."""
        write_file(self._document, Path(path), format)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a case, whole or not at all. One that is there is replaced only by `force`."""
        from faircube.engine.case.save import save_case

        save_case(self, Path(folder).expanduser(), force)

    def __str__(self) -> str:
        return rendered(self._screen())

    def __repr__(self) -> str:
        return "".join([str(self), *(f"Note: {escape_controls(note)}\n" for note in self.notes)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def finish(
    settings: Settings,
    records: Records,
    findings: pl.LazyFrame,
    screen: Callable[[], Screen],
    *,
    recount: Sequence[tuple[str, str, str]] = (),
    tables: Mapping[str, pl.DataFrame] | None = None,
    extra: Mapping[str, Any] | None = None,
    about: Callable[[], Mapping[str, Any]] | None = None,
    note_bands: bool = True,
    **more: Any,
) -> Result:
    """The last step of every command. `recount` lists (protected, reference, context).

    `about` gives what a case needs, beside the tables, to put its findings into words.
    """
    bands = records.binner.chosen
    notes = list(records.notes)
    cuts = [
        f"{name} by {edges}" if isinstance(edges, str) else f"{name} at {', '.join(edges)}"
        for name, edges in bands.items()
        if edges
    ]
    if cuts and note_bands:
        notes.append(f"Bands (set them with --bins): {'; '.join(cuts)}.")
    statements = [*records.definition, *records.db.script]
    if recount:
        leading = recount_sql(recount[:_MOST_RECOUNTED], records.adverse_sql, records.weight_sql)
        statements.append(records.db.printed(leading))
    listed = {name: list(cut) if isinstance(cut, tuple) else cut for name, cut in bands.items()}
    return packaged(
        settings,
        records.ledger.as_dict,
        records.files,
        {"findings": findings, **{name: table.lazy() for name, table in (tables or {}).items()}},
        screen,
        ";\n\n".join(statements) + ";\n",
        notes=notes,
        extra={"bands": listed, **(extra or {})},
        dossier=dossier_of(settings, records, about) if settings.command in SAVING else None,
        **more,
    )


def packaged(
    settings: Settings,
    ledger: Mapping[str, Any],
    files: Sequence[Path],
    tables: Mapping[str, pl.LazyFrame],
    screen: Callable[[], Screen],
    sql: str,
    *,
    notes: Sequence[str] = (),
    figures: Mapping[str, Any] | None = None,
    texts: Mapping[str, Text] | None = None,
    worst: str | None = None,
    extra: Mapping[str, Any] | None = None,
    model: Classifier | None = None,
    dossier: Dossier | None = None,
) -> Result:
    """Make the result, and write it where the settings asks."""
    result = Result(
        notes=tuple(dict.fromkeys(notes)),
        sql=sql,
        model=model,
        _document=Document(
            tables=tables,
            figures=figures or {},
            texts={"table": lambda _: rendered(screen()), **(texts or {})},
            settings={**settings.as_dict, **(extra or {})},
            records=ledger,
            inputs=tuple(files),
        ),
        _screen=screen,
        _worst=worst,
        _dossier=dossier,
    )
    if settings.output.output:
        result.write(settings.output.output, format=settings.output.format)
    return result
