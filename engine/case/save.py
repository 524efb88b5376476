"""Writes a result as a case. docs/cases.md describes the format."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from faircube.engine import limits
from faircube.engine.case.folders import written_as_one
from faircube.engine.case.withholding import withheld
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress, Step
from faircube.engine.result.case import MANIFEST, TABLES, csv_rows
from faircube.engine.result.data import PRIVATE, ResultData
from faircube.engine.result.formats import Document, write_document
from faircube.engine.result.manifest import Input, manifest_checksum, wording_checksum
from faircube.engine.sources.checksums import digest
from faircube.engine.stamps import check_unchanged


def save_case(
    data: ResultData,
    folder: Path,
    force: bool,
    page: Callable[[ResultData], str],
    progress: Progress,
) -> None:
    """`page` draws the report."""
    data, manifest = withheld(data), data.manifest
    if manifest.recount is None and manifest.command != "compare":
        raise InputError(f"Only an audit is saved as a case. For {manifest.command}, use write.")
    if held := [file for file in data.guarded if file.resolve().parent == folder.resolve()]:
        raise InputError(
            f"Cannot save to {folder}: it holds the input {held[0].name}. Choose a new folder."
        )
    tables = {name: table for name, table in data.tables.items() if name in TABLES + PRIVATE}
    with written_as_one(folder, force) as draft:
        inputs = [*manifest.inputs, *_files(data)]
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
            saved=datetime.now(UTC).isoformat(timespec="seconds"),
            folder=str(folder.resolve()),
            files={file.name: digest(file) for file in sorted(draft.iterdir())},
            brief_csv=is_brief,
            wording=wording_checksum(manifest.as_json()),
        )
        manifest = replace(manifest, checksum=manifest_checksum(manifest.as_json()))
        written = json.dumps(manifest.as_json(), indent=1, ensure_ascii=False) + "\n"
        (draft / MANIFEST).write_text(written, encoding="utf-8")
        saved = ResultData(manifest=manifest, tables=tables, sql=data.sql)
        (draft / "report.html").write_text(page(saved), encoding="utf-8")


def has_brief_csv(data: ResultData) -> bool:
    findings = data.tables["findings"]
    is_large = findings.select(pl.len()).collect().item() > limits.CASE_CSV_ROWS
    return is_large and "verdict" in findings.collect_schema()


def _files(data: ResultData) -> Iterator[Input]:
    for file, then in data.stamps.items():
        sha256 = digest(file) if file.is_file() else None
        check_unchanged({file: then}, "since it was audited")
        if sha256 is None:
            raise InputError(f"A case needs the checksum of {file}, so it must be a plain file.")
        yield Input(path=str(file), bytes=then[0], sha256=sha256)
