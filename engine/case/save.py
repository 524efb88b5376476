"""Writes a result as a case. docs/cases.md describes the format."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from faircube.engine import limits
from faircube.engine.case.folders import written_as_one
from faircube.engine.case.withholding import withheld
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress, Step, silent
from faircube.engine.result.case import MANIFEST, TABLES, csv_rows, is_case
from faircube.engine.result.data import PRIVATE, ResultData
from faircube.engine.result.formats import Document, write_document
from faircube.engine.result.manifest import Input, manifest_checksum, wording_checksum
from faircube.engine.result.review import INDEX, SUMMARY, gathered, index_of
from faircube.engine.sources.checksums import digest
from faircube.engine.stamps import check_unchanged

Page = Callable[[ResultData], str]
UNSAVED = (
    "A saved comparison needs the folders of both results. Save them first, and compare those."
)
_SAFE, _NO_REASON = re.compile(r"[^\d/\\']*"), "Run it again to see why."


def save_review(
    data: ResultData, folder: Path, force: bool, page: Page | None, progress: Progress
) -> None:
    """Write a case for each audit, and beside them the summary and the report."""
    _check_apart(data, folder)
    with written_as_one(folder, force) as draft:
        cases, known = {}, dict[Path, str]()
        for name, each in (data.audits or {}).items():
            progress(f"Saving {name}")
            cases[name] = save_case(each, draft / name, False, page, silent, folder / name, known)
        # An error can quote someone's amount, or a folder, and such a one is not kept.
        failed = {k: x if _SAFE.fullmatch(x) else _NO_REASON for k, x in data.failed.items()}
        saved = gathered(replace(data.manifest, saved=_now()), cases, failed)
        with (draft / SUMMARY).open("wb") as stream:
            write_document(saved.document, stream, "parquet")
        checksums = {name: case.manifest.checksum for name, case in cases.items()}
        _write_json(index_of(saved, checksums, draft / SUMMARY), draft / INDEX)
        if page:
            drawn = page(replace(saved, guarded=data.guarded))
            (draft / "report.html").write_text(drawn, encoding="utf-8")


def _check_apart(data: ResultData, folder: Path) -> None:
    if data.folder:
        raise InputError(f"This result is saved already. Copy its folder, {data.folder}.")
    if held := [x for x in data.guarded if x.resolve().is_relative_to(folder.resolve())]:
        raise InputError(
            f"Cannot save to {folder}: it holds the input {held[0].name}. Choose a new folder."
        )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _write_json(stored: object, file: Path) -> None:
    file.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def save_case(
    data: ResultData,
    folder: Path,
    force: bool,
    page: Page | None,
    progress: Progress,
    home: Path | None = None,
    digests: dict[Path, str] | None = None,
) -> ResultData:
    """Write a case, and give it as it was saved. `home` is where it will end up, if not here.

    With no `page` to draw its report it is a scratch copy, from which nothing is withheld.
    """
    data, manifest = withheld(data) if page else data, data.manifest
    if manifest.recount is None and manifest.command != "compare":
        raise InputError(f"Only an audit is saved as a case. For {manifest.command}, use write.")
    if manifest.command == "compare" and not all(
        is_case(manifest.settings[x]) for x in ("old", "new")
    ):
        raise InputError(UNSAVED)
    _check_apart(data, folder)
    tables = {name: table for name, table in data.tables.items() if name in TABLES + PRIVATE}
    with written_as_one(folder, force, home) as draft:
        inputs = [*manifest.inputs, *_files(data, {} if digests is None else digests)]
        files = {f"{name}.parquet": table for name, table in tables.items()}
        is_brief = has_brief_csv(data)
        files["findings.csv"] = csv_rows(tables["findings"], is_brief=is_brief)
        for done, (name, table) in enumerate(files.items()):
            progress(Step.SAVING.at(done, len(files) + 1))
            with (draft / name).open("wb") as stream:
                write_document(Document({"findings": table}), stream, name.rpartition(".")[2])
        progress(Step.SAVING.at(len(files), len(files) + 1))
        (draft / "audit.sql").write_text(data.sql, encoding="utf-8")
        manifest = replace(
            manifest,
            settings={**manifest.settings, **data.paths},
            inputs=inputs,
            saved=_now(),
            folder=str((home or folder).resolve()),
            files={file.name: digest(file) for file in sorted(draft.iterdir())},
            brief_csv=is_brief,
            wording=wording_checksum(manifest.as_json()),
        )
        manifest = replace(manifest, checksum=manifest_checksum(manifest.as_json()))
        _write_json(manifest.as_json(), draft / MANIFEST)
        saved = ResultData(manifest=manifest, tables=tables, sql=data.sql)
        if page:
            (draft / "report.html").write_text(page(saved), encoding="utf-8")
    return saved


def has_brief_csv(data: ResultData) -> bool:
    findings = data.tables["findings"]
    is_large = findings.select(pl.len()).collect().item() > limits.CASE_CSV_ROWS
    return is_large and "verdict" in findings.collect_schema()


def _files(data: ResultData, known: dict[Path, str]) -> Iterator[Input]:
    for file, then in data.stamps.items():
        sha256 = known.get(file) or (digest(file) if file.is_file() else None)
        check_unchanged({file: then}, "since it was audited")
        if sha256 is None:
            raise InputError(f"A case needs the checksum of {file}, so it must be a plain file.")
        known[file] = sha256
        yield Input(path=str(file), bytes=then[0], sha256=sha256)
