"""Runs a command, and writes its result wherever and however it is wanted."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import combinations
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import polars as pl

from faircube.engine.commands.on_cases import COMMANDS, REVIEW, VERIFY
from faircube.engine.commands.on_pairs import COMPARE
from faircube.engine.errors import InputError, listed
from faircube.engine.files import (
    check_destination,
    escape_controls,
    local_path,
    scratch_folder,
    written_together,
    written_whole,
)
from faircube.engine.progress import Progress, Step, numbered, silent
from faircube.engine.report import labels
from faircube.engine.report.blocks import WIDTH, Beside, Charts, Line, Section, Table, View
from faircube.engine.report.fitting import fitted
from faircube.engine.report.markdown import markdown_of
from faircube.engine.report.provenance import by_names
from faircube.engine.result.data import ResultData
from faircube.engine.result.formats import DATA_FORMATS, format_for, write_document
from faircube.engine.settings.options import Heading
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.settings_file import audits_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# NaN and infinity stand for undefined and unbounded throughout, so making one is no news.
_quietly = np.errstate(all="ignore")


@_quietly
def run(settings: Settings, progress: Progress = silent) -> ResultData:
    output = settings.output
    chosen = _format(
        settings.command, Path(output.output) if output.output else None, output.format
    )
    _check_apart(settings)
    if output.save:
        from faircube.engine.case.folders import check_folder

        check_folder(Path(output.save), output.force)
    command = COMMANDS[settings.command]
    if command.steps:
        progress = numbered(progress, [*command.steps, *([Step.SAVING] if output.save else [])])
    with written_together():
        if command in (VERIFY, COMPARE):
            from faircube.engine.commands import on_reviews

            data = on_reviews.run(command, settings, progress)
        else:
            data = command.run(settings, progress)
        data = _headed(data, data.manifest.heading)
        if settings.file and command is not REVIEW and audits_in(settings.file):
            said = f"This ran the top of {settings.file.name}. For its audits: faircube review"
            data = replace(data, idle=[*data.idle, said])
        if output.show_sql:
            _check_printable(data.sql)
        if output.output and chosen != "duckdb":
            write_file(data, Path(output.output), output.format)
        if output.save:
            save(data, Path(output.save), output.force, progress)
    # A transaction cannot be taken back, so it comes last.
    if output.output and chosen == "duckdb":
        write_file(data, Path(output.output), output.format)
    return data


def _headed(data: ResultData, heading: Heading) -> ResultData:
    heading = labels.kept_heading(replace(data.manifest, heading=heading))
    return replace(data, manifest=replace(data.manifest, heading=heading))


def _check_apart(settings: Settings) -> None:
    """No output may take the place of another."""
    output, reopening = settings.output, settings.reopening
    named = {
        "--save": output.save,
        "--output": output.output,
        "--save-records": output.save_records,
        "--records": reopening.records,
        "--comparators": reopening.comparators,
        "--remedy": reopening.remedy,
    }
    places = {flag: Path(os.path.realpath(path)) for flag, path in named.items() if path}
    for (first, one), (second, other) in combinations(places.items(), 2):
        if one == other and not one.is_char_device():
            raise InputError(f"{first} and {second} both name {named[first]}. Give each its own.")
        if first == "--save" and other.is_relative_to(one):
            raise InputError(
                f"A case needs a folder of its own. Put {second} outside {output.save}."
            )
        if one != other and (one.is_relative_to(other) or other.is_relative_to(one)):
            raise InputError(f"One of {first} and {second} is inside the other. Give each its own.")


def _check_printable(sql: str) -> None:
    """SQL has no way to spell out a character of a name, and a terminal would act on it."""
    for word in re.split(r"\r?\n|[\t ,(]", sql):
        if escape_controls(word) != word:
            raise InputError(
                f"--show-sql cannot print {listed([word])}: a terminal would act on its control "
                "characters. Change that name in the source; or use --save, and read audit.sql."
            )


def view_of(data: ResultData, *, full: bool) -> View:
    """A screen keeps to the columns' own names, which the next command will need."""
    view, manifest = COMMANDS[data.manifest.command].load().view, data.manifest
    if data.audits is not None and manifest.command != REVIEW.name:
        from faircube.engine.report.views import of_reviews

        both = of_reviews.view(data, lambda each: view_of(each, full=full))
        return fitted(both) if full else both
    if not full:
        return view(replace(data, manifest=replace(manifest, heading=Heading())), False)
    drawn: View = by_names(view(labels.labelled(data), True), data)
    words = labels.key(manifest)
    key = [Table(["words", "what they stand for"], words, left=2)] if words else []
    drawn = fitted(drawn)
    return replace(
        drawn,
        title=manifest.heading.title or drawn.title,
        legend=manifest.heading.legend or "",
        sections=[*drawn.sections, Section("Words used", key, in_appendix=True)],
    )


def notes_of(data: ResultData) -> list[str]:
    each: dict[str, list[str]] = {}
    for name, audit in (data.audits or {}).items():
        for note in notes_of(audit):
            each.setdefault(note, []).append(name)
    told = (
        x if len(y) == len(data.audits or ()) else f"In {', '.join(y)}: {x}"
        for x, y in each.items()
    )
    failed = (f"{name} has no result: {why}" for name, why in data.failed.items())
    return [*data.idle, *failed, *data.manifest.notes, *labels.unused(data.manifest), *told]


@_quietly
def screen(data: ResultData, *, colour: bool = False, width: int = WIDTH) -> str:
    from faircube.engine.report.terminal import screen_of

    whole = data.manifest.shows_detail
    return screen_of(view_of(data, full=False), colour=colour, width=width, whole=whole)


@_quietly
def page(data: ResultData, warnings: Sequence[str] = (), *, as_markdown: bool = False) -> str:
    from faircube.engine.report.html import page_of

    view, first = view_of(data, full=True), [Line(each, "warning") for each in warnings]
    view = replace(view, sections=[Section("", first, in_front=True), *view.sections])
    return markdown_of(view) if as_markdown else page_of(view)


@_quietly
def fragment(data: ResultData, afterwords: list[str]) -> str:
    """For a notebook."""
    from faircube.engine.report.html import fragment_of

    return fragment_of(view_of(data, full=True), by_names(afterwords, data))


@_quietly
def figures(data: ResultData) -> list[Figure]:
    from faircube.engine.report.figures import figure_of

    blocks = [x for section in view_of(data, full=True).sections for x in section.blocks]
    charts = [x.chart for x in blocks if isinstance(x, Beside)]
    charts += [chart for x in blocks if isinstance(x, Charts) for chart in x.charts]
    return list(map(figure_of, charts))


def save(data: ResultData, folder: Path, force: bool, progress: Progress = silent) -> None:
    from faircube.engine.case.save import save_case, save_review

    (save_case if data.audits is None else save_review)(
        data, local_path(folder), force, page, progress
    )


def load(place: object) -> ResultData:
    """Read a saved case or review. It has a note if it was edited."""
    from faircube.engine.commands.cases import open_case
    from faircube.engine.result.review import Review, is_review

    if is_review(place):
        review = Review(place)
        data = review.opened()
        audits = {k: replace(x, folder=review.folder / k) for k, x in (data.audits or {}).items()}
        return replace(data, audits=audits, folder=review.folder, idle=review.warnings())
    with open_case(place, or_comparison=True) as (case, _):
        guarded = tuple(case.guarded())
        return replace(case.data, guarded=guarded, folder=case.folder, idle=case.warnings())


@contextmanager
def as_folder(data: ResultData, name: str = "case") -> Iterator[Path]:
    """Give a result's folder, or a scratch copy of it, for a command that works on cases."""
    from faircube.engine.case.save import save_case, save_review

    if data.folder:
        yield data.folder
        return
    with scratch_folder() as parent:
        (save_case if data.audits is None else save_review)(
            data, parent / name, False, None, silent
        )
        yield parent / name


def redraw(place: object, output: str | None, **heading: object) -> tuple[Path, list[str]]:
    """Draw a case's report again, with any new heading and more labels. It also gives notes."""
    from faircube.engine.commands.cases import blaming_edits

    given, data = COMPARE.settings(None, heading).given, load(place)
    assert data.folder
    saved, own, warnings = data.manifest.heading, data.folder / "report.html", data.idle
    added = {"label": (*saved.label, *given.get("label", ()))}
    data = _headed(data, replace(saved, **{**given, **added}))
    path = local_path(output) if output else own
    with blaming_edits(own.parent):
        drawn = page(data, warnings, as_markdown=path.suffix.lower() in (".md", ".markdown"))
    check_destination(path, [file for file in data.guarded if file != own])
    # Writing through a link that someone else put in the case could replace any file.
    if not output and path.is_symlink():
        path.unlink()
    with written_whole(path) as draft:
        draft.write_text(drawn, encoding="utf-8")
    return path, [*warnings, *labels.unused(data.manifest)]


def write_file(data: ResultData, path: Path, given: str | None) -> None:
    path = local_path(path)
    chosen = _format(data.manifest.command, path, given)
    check_destination(path, data.guarded)
    if chosen == "duckdb":
        from faircube.engine.result.duckdb_file import add_tables

        add_tables(_stamped(data), path)
        return
    with written_whole(path) as draft, draft.open("wb") as stream:
        write_stream(data, stream, chosen, path.parent)


def _stamped(data: ResultData) -> dict[str, pl.DataFrame]:
    """Give the summary, and the tables with the same `audit` and `run_at` in front."""
    from faircube.engine.result.summary import summary_of

    tables: dict[str, list[pl.DataFrame]] = {"summary": [summary_of(data)]}
    for audit, each in (data.audits or {data.manifest.command: data}).items():
        when = datetime.fromisoformat(each.manifest.run_at or each.manifest.saved)
        for name, table in each.document.tables.items():
            rows = table.with_columns(audit=pl.lit(audit), run_at=when)
            rows = rows.select("audit", "run_at", pl.exclude("audit", "run_at"))
            tables.setdefault(name, []).append(rows.collect())
    return {name: pl.concat(parts, how="diagonal_relaxed") for name, parts in tables.items()}


def write_stream(
    data: ResultData, stream: IO[bytes], chosen: str, folder: Path | None = None
) -> None:
    """`folder` is where the file will be, if it is one."""
    if chosen in DATA_FORMATS:
        write_document(data.document, stream, chosen)
    elif chosen == "toml" and data.audit_file:
        stream.write(data.audit_file.text(folder).encode())
    elif chosen == "rules" and data.ruleset:
        from faircube.engine.models.rules_file import rules_text

        stream.write(rules_text(data.ruleset).encode())
    else:
        text = markdown_of(view_of(data, full=True)) if chosen == "markdown" else screen(data)
        stream.write(text.encode())


def _format(command: str, path: Path | None, given: str | None) -> str:
    offered = ("table", *DATA_FORMATS, "markdown", *COMMANDS[command].own_formats)
    offered += ("duckdb",) if path and "save" in COMMANDS[command].options else ()
    return format_for(path, given, offered)
