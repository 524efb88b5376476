"""`verify`: run a case's audit again, and name whatever differs.

If the methods have changed since it was saved, only its hashes, counts and sums must agree.
"""

from pathlib import Path

import polars as pl

from faircube.engine.case import differences as compare
from faircube.engine.case.withholding import withheld
from faircube.engine.commands.cases import open_case
from faircube.engine.commands.command import Command, Implementation
from faircube.engine.commands.rerun import reopened, settings_of
from faircube.engine.commands.results import packaged
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.report.views import verify
from faircube.engine.result.case import MANIFEST, TABLES, Case, DamagedCase, counted_files
from faircube.engine.result.data import PRIVATE, ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.checksums import digest, digests

# The parts of a manifest that are results, and not the means of getting them again.
_TOTALS = ("records", "figures", "about")


def run(asked: Settings, progress: Progress) -> ResultData:
    try:
        with open_case(asked.data, or_comparison=True) as (case, command):
            stored = {name: case.data.table(name) for name in case.data.tables}
            settings = settings_of(case, command, asked)
    except DamagedCase as damage:
        if damage.place.partition(".")[0] not in _TOTALS:
            raise
        tables = {"findings": _table([("case", MANIFEST, damage.place, "unusable", None)])}
        guarded = list(Path(str(asked.data)).expanduser().iterdir())
        return packaged(asked, tables, "", guarded=guarded, figures={"verified": False})
    edits, again = _table([("case", name, "sha256", a, b) for name, a, b in case.edits()]), None
    try:
        again = command.run(settings, progress)
    except InputError as error:
        # Data that can no longer be audited is a difference, if it is known to have changed.
        changed = _changed_input(case, settings)
        if not changed and (case.has_todays_methods or not command.load().recount):
            raise
        refusal = ("data" if changed else "method", changed or "it", "audit", None, str(error))
        found = pl.concat([edits, _table([refusal])])
    else:
        found = _differences(case, stored, edits, again, asked.reopening.source)
    if not case.has_todays_methods:
        found = compare.allowing_for_methods(case, found)
        if "data" not in found["kind"]:
            found = pl.concat([found, _recounted(case, command, again, asked, progress)])
    return packaged(
        asked,
        {"findings": found},
        again.sql if again else "",
        guarded=case.guarded(asked.reopening.source),
        notes=list(compare.unchecked(case, again)) if again else (),
        about=About(total=stored["findings"].height),
        figures={"verified": bool((found["kind"] == "method").all())},
        subject=case.manifest,
    )


def _differences(
    case: Case,
    stored: dict[str, pl.DataFrame],
    edits: pl.DataFrame,
    again: ResultData,
    source: object,
) -> pl.DataFrame:
    inputs = list(compare.of_inputs(case, again))
    others = [
        *compare.of_summaries(case, again),
        *compare.of_definition(case, again, source, inputs_differ=bool(inputs)),
        *compare.of_csv(case, stored["findings"]),
    ]
    saved = {*TABLES, *PRIVATE} if case.has_todays_methods else stored.keys() - set(PRIVATE)
    again = withheld(again) if case.manifest.format > 2 else again
    now = {name: again.table(name) for name in again.tables if name in saved}
    about = again.manifest.about
    estimators = {about.estimator, *(x.about.estimator for x in again.manifest.audits.values())}
    of_sums = bool(about.outcome or estimators - {"strata", None} or "clusters" in now["findings"])
    of_sums |= "challenges" in now
    tables = (
        compare.of_tables(name, stored.get(name, rows.clear()), rows, of_sums=of_sums)
        for name, rows in now.items()
    )
    return pl.concat([_table(inputs), edits, _table(others), *tables])


def _recounted(
    case: Case, command: Command, again: ResultData | None, asked: Settings, progress: Progress
) -> pl.DataFrame:
    """Count by its own predicates each finding that today's methods do not give."""
    recount, rows, found = command.load().recount, case.data.detailed, list[compare.Difference]()
    if recount and again:
        rows = rows.join(again.tables["findings"].select("id"), on="id", how="anti")
    if recount and (lost := rows.collect()).height:
        with reopened(case, command, asked, progress) as (schema, _):
            for finding in lost.iter_slices(1):
                row = finding.row(0, named=True)
                if counting := recount(case.of_finding(finding).manifest, row):
                    found += compare.miscounted(row, counting, schema.db)
    return _table(found)


def _table(rows: list[compare.Difference]) -> pl.DataFrame:
    return pl.DataFrame(rows, compare.SCHEMA, orient="row")


def _changed_input(case: Case, settings: Settings) -> str | None:
    if isinstance(settings.data, tuple) and case.is_comparison:
        files = (file for folder in settings.data for file in counted_files(Path(folder)))
        return next((path for path, _, _ in case.changes(digests(files, None))), None)
    known, file = [x.sha256 for x in case.manifest.inputs if x.sha256], Path(settings.path or "")
    return settings.path if known and file.is_file() and digest(file) not in known else None


IMPLEMENTATION = Implementation(run, verify.view)
