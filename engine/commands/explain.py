"""`explain`: one finding of a case, in full."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.audit.planned import planned_findings
from faircube.engine.audit.question import Question
from faircube.engine.backends.duckdb import connect
from faircube.engine.case.attribution import relatives
from faircube.engine.case.comparators import FindingRecords
from faircube.engine.case.differences import miscounted, of_tables
from faircube.engine.case.pairs import comparators
from faircube.engine.case.recount import moved_files, stand_alone_sql
from faircube.engine.case.withholding import is_withheld, withheld
from faircube.engine.challenging.challenges import Challenger
from faircube.engine.challenging.firmness import targets_of
from faircube.engine.commands.cases import open_case
from faircube.engine.commands.command import Command, Implementation
from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.commands.rerun import reopened, settings_of
from faircube.engine.commands.results import packaged
from faircube.engine.errors import InputError, listed
from faircube.engine.pay.remedy import Gap, Remedy, remedy
from faircube.engine.progress import Progress
from faircube.engine.records.exposure import Exposure
from faircube.engine.records.inherited import Headline, Inherited
from faircube.engine.records.records import Population, records_of, save_records
from faircube.engine.records.repeats import cluster_for
from faircube.engine.report.blocks import View
from faircube.engine.report.views import explain
from faircube.engine.report.wording import counted
from faircube.engine.result.case import Case
from faircube.engine.result.data import PARTS, ResultData
from faircube.engine.result.formats import write_table
from faircube.engine.settings.settings import Settings
from faircube.sql.quoting import Predicate, all_of


def run(asked: Settings, progress: Progress) -> ResultData:
    with open_case(asked.data) as (whole, command):
        finding, notes = _finding(whole, asked.reopening.id or ""), []
        case = whole.of_finding(finding)
        finding = case.data.with_parts(finding)
        planned = (
            _remedied(case, command, finding, asked, progress) if asked.reopening.remedy else None
        )
        if is_withheld(finding.row(0, named=True)) and not planned:
            try:
                finding = _refitted(case, command, finding["id"][0], asked, progress)
            except InputError as error:
                if asked.reopening.records:
                    raise
                notes.append(f"What the case withholds could not be worked out again. {error}")
        if not planned:
            finding = _challenged(whole, case, command, finding, asked, progress, notes)
        row, recount = finding.row(0, named=True), command.load().recount
        counting = recount and recount(case.manifest, row)
        columns = case.data.tables["findings"].collect_schema().names()
        tables = {"findings": finding.select(columns)}
        if "reference" in row or "details" in case.data.tables:
            tables |= {"details": finding.drop(columns)}
            if "slift_d" in row:
                fitted = partial(_fitted, case, command, row, asked, progress, notes)
                tables |= relatives(case, row, fitted)
            tables |= {
                x: finding["id", x].drop_nulls().explode(x).unnest(x) for x in PARTS if x in row
            }
        wanted = (asked.reopening.records, asked.reopening.comparators, asked.output.save_records)
        if counting is None and (any(wanted) or asked.output.show_sql):
            raise InputError(
                "This finding is not a plain count of records, so it has no SQL or records of its "
                "own. To check it, run: faircube verify"
            )
        if counting and any(wanted):
            notes += _write_records(case, command, row, counting, asked, progress)
        sql = _sql(case, counting, asked, notes) if counting else ""
        notes += whole.warnings()
        guarded = case.guarded(asked.reopening.source)
        if planned:
            write_table(planned.plan.lazy(), Path(asked.reopening.remedy or ""), guarded)
            tables["outliers"] = planned.outliers
            notes.append(
                f"Wrote {counted(planned.plan.height, 'row')} to {asked.reopening.remedy}."
            )
        figures: dict[str, object] = {}
        if planned:
            figures |= {k: x for k, x in planned.figures.items() if not isnan(x)}
            figures["unmatched_levels"] = planned.alone
        data = packaged(
            asked, tables, sql, guarded=guarded, notes=notes, figures=figures, subject=case.manifest
        )
        # While the case is open, so that a table that cannot be told is put down to it.
        _view(data, False)
        return data


def _view(data: ResultData, full: bool) -> View:
    assert data.subject
    return explain.view(data, ON_SOURCES[data.subject.command].load().card or explain.plain_card)


def _finding(case: Case, wanted: str) -> pl.DataFrame:
    rows = case.data.detailed.filter(pl.col("id").str.starts_with(wanted.lower())).head(6).collect()
    if rows.height != 1:
        first = case.data.detailed.head(3).collect()["id"]
        raise InputError(
            f"Several findings start so: {listed(rows['id'], 5)}. Give more of the id."
            if rows.height
            else f"The case has no finding {wanted!r}. The ids are in findings.csv and the "
            f"report; the first are {listed(first)}."
        )
    return rows


def _refitted(
    case: Case, command: Command, wanted: str, asked: Settings, progress: Progress
) -> pl.DataFrame:
    """Get a finding from the source again, with the figures that its case withholds."""
    again = command.run(settings_of(case, command, asked), progress)
    saved, now = (x.table().filter(id=wanted) for x in (case.data, withheld(again)))
    is_changed = any(now for _, _, now in case.changes(again.checksums()))
    if is_changed or of_tables("findings", saved, now, of_sums=True).height:
        raise _changed(case)
    return again.with_parts(again.detailed.filter(id=wanted).collect())


def _remedied(
    case: Case, command: Command, finding: pl.DataFrame, asked: Settings, progress: Progress
) -> Remedy:
    manifest, row, about = case.manifest, finding.row(0, named=True), case.manifest.about
    if not (case.recount.amount and "reference" in row and row["verdict"]) or manifest.variant:
        raise InputError(
            "--remedy is for a judged gap in an amount. Save one with: faircube measure --outcome"
        )
    recount = command.load().recount
    with reopened(case, command, asked, progress) as (schema, is_changed):
        counts = {name: row[name] for name in ("id", "n1", "n2")}
        exact = counts if is_withheld(row) else row
        counting = recount and recount(manifest, {**row, "coefficients": None})
        if is_changed or any(miscounted(exact, counting or "", schema.db)):
            raise _changed(case)
        column = about.exposure and schema.column(about.exposure, "--exposure")
        gap = Gap(
            sides=(row["protected"], row["reference"]),
            context=row["context"],
            amount=case.recount.amount,
            weight=case.recount.weight,
            exposure=Exposure(column, about.rate_unit).sql if column else None,
            terms=row.get("coefficients") or (),
            harm=1 if manifest.settings["worse"] == "higher" else -1,
            is_geometric=bool(manifest.settings["log"]) and not about.has_zeros,
            link=about.link,
        )
        return remedy(gap, schema, asked.reopening.budget)


def _challenged(
    whole: Case,
    case: Case,
    command: Command,
    finding: pl.DataFrame,
    asked: Settings,
    progress: Progress,
    notes: list[str],
) -> pl.DataFrame:
    """Try other columns as controls, unless the case already has, or it is no such finding."""
    manifest, row = whole.manifest, finding.row(0, named=True)
    is_plain = manifest.command in ("measure", "discover") and not (
        manifest.variant or manifest.audits
    )
    if not is_plain or row.get("challenges") or not row["verdict"]:
        return finding
    try:
        with reopened(case, command, asked, progress) as (schema, is_changed):
            if is_changed:
                raise _changed(case)
            predicates = (row[name] for name in ("protected", "reference", "context"))
            schema.db.check(f"SELECT 1 FROM records WHERE {all_of(predicates)}")
            settings = settings_of(case, command, asked)
            records = records_of(schema, settings)
            question = Question.of(records, settings, cluster=cluster_for(records, settings))
            is_part = question.controls.terms and row["context"] != "TRUE"
            added = planned_findings(question, in_full=False).added if is_part else ()
            held = [x for x in schema.columns if f" and {x} and " in f" and {row.get('held')} and "]
            schema.db.log.notes.clear()
            challenger = Challenger(question, settings, added, held)
            found = challenger.table(targets_of(finding, settings.judging.level), is_asked=True)
            notes += schema.db.log.notes
    except InputError as error:
        notes.append(f"No other column was tried as a control. {error}")
        return finding
    listed = found.group_by("id").agg(challenges=pl.struct(pl.exclude("id")))
    return finding.drop("challenges", strict=False).join(listed, "id", "left")


def _fitted(
    case: Case,
    command: Command,
    row: Mapping[str, Any],
    asked: Settings,
    progress: Progress,
    notes: list[str],
    contexts: list[str],
) -> dict[str, float]:
    """Get a group's like-for-like gap in these contexts, as if they were a baseline's headlines."""
    sides = {side: row[side] for side in ("protected", "reference")}
    wanted = [Headline(id=x, context=Predicate(x, x), items=(), words=x, **sides) for x in contexts]
    try:
        with reopened(case, command, asked, progress) as (schema, is_changed):
            if is_changed:
                raise _changed(case)
            for context in contexts:
                schema.db.check(f"SELECT 1 FROM records WHERE {context}")
            settings = settings_of(case, command, asked)
            population = Population.of(schema, settings)
            population = replace(population, inherited=Inherited(headlines=tuple(wanted)))
            records = records_of(schema, settings, population=population)
            question = Question.of(records, settings, cluster=cluster_for(records, settings))
            rows = planned_findings(question, in_full=False).rows.filter(**sides)
    except InputError as error:
        notes.append(f"The wider contexts could not be fitted. {error}")
        return {}
    return dict(
        rows.filter(pl.col("context").is_in(contexts))["context", "controlled_gap"]
        .drop_nulls()
        .rows()
    )


def _changed(case: Case) -> InputError:
    return InputError(
        "The source has changed since the case was saved, so its records are not those behind "
        f"it. To see what changed, run: faircube verify {case.folder}"
    )


def _sql(case: Case, counting: str, asked: Settings, notes: list[str]) -> str:
    reads, moved = case.recount.reads, moved_files(case, asked.reopening.source)
    if reads and asked.output.save_records:
        moved[reads] = str(Path(asked.output.save_records).absolute())
    elif reads and asked.output.show_sql and not Path(case.located(reads)).is_file():
        notes.append(
            "Plain SQL cannot read this source. Add --save-records FILE, and it will read that."
        )
    try:
        with connect() as db:
            return stand_alone_sql(case, counting, db, moved)
    except InputError as error:
        if asked.output.show_sql:
            raise
        notes.append(f"This finding's SQL is withheld. {error}")
        return ""


def _write_records(
    case: Case,
    command: Command,
    row: Mapping[str, Any],
    counting: str,
    asked: Settings,
    progress: Progress,
) -> list[str]:
    options, notes = asked.reopening, []
    if options.comparators and case.manifest.command not in ("measure", "discover"):
        raise InputError("--comparators is for the findings of measure and discover.")
    if (options.records or options.comparators) and case.manifest.variant not in (None, "stages"):
        raise InputError(
            "In this kind of audit a finding has no two sides of records to write. To "
            "see the records, use --save-records, or: faircube query"
        )
    with reopened(case, command, asked, progress) as (schema, is_changed):
        is_survey = case.manifest.chosen.weight_kind == "survey"
        if is_changed or any(miscounted(row, counting, schema.db, is_rounded=is_survey)):
            raise _changed(case)
        schema.db.log.files.extend(case.guarded())
        behind, guarded = FindingRecords(case, row, schema), schema.db.log.files
        if asked.output.save_records:
            save_records(schema.db, "records", asked.output.save_records)
        if options.records:
            write_table((rows := behind.records()).lazy(), Path(options.records), guarded)
            notes.append(f"Wrote {counted(rows.height, 'row')} to {options.records}.")
        if options.comparators:
            pairs, said = comparators(case, row, schema, asked)
            write_table(pairs.lazy(), Path(options.comparators), guarded)
            notes += said
    return notes


IMPLEMENTATION = Implementation(run, _view)
