"""`verify`: run a case's audit again, and name whatever differs."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import polars as pl

from faircube.engine.case import differences as compare
from faircube.engine.case.opening import Case, opened
from faircube.engine.case.rerun import settings_of
from faircube.engine.errors import InputError
from faircube.engine.output.wording import Screen, counted, heading, indented, line
from faircube.engine.progress import Progress
from faircube.engine.result import Result, packaged
from faircube.engine.running import run
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.checksums import digest

_TITLES = {
    "data": "The data changed",
    "case": "The case's files were edited",
    "finding": "Findings that differ",
    "summary": "Totals that differ",
}
_SHOWN = 20


def verify(asked: Settings, progress: Progress) -> Result:
    with opened(asked.data) as case:
        settings, edits = settings_of(case, asked), list(compare.of_edits(case))
        stored = {name: case.table(name) for name in case.table_names}
    again = None
    try:
        again = run(settings, progress)
    except InputError as error:
        # Data that can no longer be audited is a difference, if it is known to have changed.
        if not (
            settings.path
            and Path(settings.path).is_file()
            and _is_changed(case, Path(settings.path))
        ):
            raise
        rows = [*edits, ("data", settings.path, "audit", None, str(error))]
        frames = []
    with opened(asked.data) as case:
        if again and again._dossier:
            inputs = list(compare.of_inputs(case, again._dossier))
            rows = [
                *inputs,
                *edits,
                *compare.of_summaries(case, again),
            ]
            rows += compare.of_definition(case, again._dossier, asked, inputs_differ=bool(inputs))
            rows += compare.of_csv(case, again, stored["findings"])
            names = [name for name in again.tables if name != "examples"]
            frames = [
                compare.of_tables(n, stored.get(n, again.tables[n].clear()), again.tables[n])
                for n in names
            ]
        differences = pl.concat([pl.DataFrame(rows, compare.SCHEMA, orient="row"), *frames])
        screen = partial(_screen, case, differences, stored["findings"].height, asked.output.top)
        return packaged(
            asked,
            case.manifest["records"],
            case.guarded(asked.reopening.source),
            {"findings": differences.lazy()},
            screen,
            again.sql if again else "",
            notes=list(compare.unchecked(case, again, stored)) if again else (),
            figures={"verified": differences.is_empty()},
        )


def _is_changed(case: Case, file: Path) -> bool:
    known = [each["sha256"] for each in case.manifest["inputs"] if "sha256" in each]
    return bool(known) and digest(file) not in known


def _screen(case: Case, differences: pl.DataFrame, findings: int, top: int | None) -> Screen:
    unsummed = [indented("This source has no checksum, so a change in it shows only in counts.")]
    if differences.is_empty():
        same = f"Counting again from the source gives the same {counted(findings, 'finding')}."
        return [
            line(f"Verified: {case.folder}", "bold"),
            indented(same),
            *unsummed * (not case.has_checksum),
        ]
    screen: Screen = [line(f"Not verified: {case.folder}", "bold red")]
    kinds, most = set(differences["kind"]), _SHOWN if top is None else top
    if "data" not in kinds:
        screen += [indented("No input file changed.")] if case.has_checksum else unsummed
    elif not kinds & {"finding", "summary"} and "audit" not in differences["column"]:
        screen.append(indented("The findings are the same, but the data is not."))
    for kind, title in _TITLES.items():
        rows = differences.filter(kind=kind)
        if rows.is_empty():
            continue
        things = rows.group_by("what", maintain_order=True).agg(pl.struct("column", "saved", "now"))
        screen += heading(f"{title} ({things.height:,})")
        for what, cells in things.head(most).iter_rows():
            more = f"; and {len(cells) - 3} more" * (len(cells) > 3)
            screen.append(indented(f"{what}: {'; '.join(map(_told, cells[:3]))}{more}"))
        if things.height > most:
            screen.append(indented(f"And {things.height - most:,} more: add --output FILE."))
    return screen


def _told(cell: Mapping[str, str | None]) -> str:
    column, saved, now = cell["column"], cell["saved"], cell["now"]
    if column == "row":
        return "in the case, but not found again" if saved else "found now, but not in the case"
    if column == "audit":
        return f"it can no longer be audited. {now}"
    saved, now = (x[:12] if x and column == "sha256" else x or "nothing" for x in (saved, now))
    return f"{column or 'it'} is {saved} in the case, and {now} now"
