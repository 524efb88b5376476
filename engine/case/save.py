"""Writes a result as a case. docs/cases.md describes the format."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import faircube
from faircube.engine.case.dossier import Dossier, stamp
from faircube.engine.case.folders import MANIFEST, TABLES, written_as_one
from faircube.engine.case.opening import FORMAT, KIND, Case
from faircube.engine.errors import InputError
from faircube.engine.output.formats import write_stream
from faircube.engine.report.page import report_html
from faircube.engine.result import Result
from faircube.engine.sources.checksums import digest


def save_case(result: Result, folder: Path, force: bool) -> None:
    document = result._document
    with written_as_one(folder, force) as draft:
        manifest = manifest_of(result)
        for name in document.tables.keys() & TABLES:
            with (draft / f"{name}.parquet").open("wb") as stream:
                write_stream(document.of(name), stream, "parquet")
        with (draft / "findings.csv").open("wb") as stream:
            write_stream(document, stream, "csv")
        (draft / "audit.sql").write_text(result.sql, encoding="utf-8")
        manifest |= {
            "saved": datetime.now(UTC).isoformat(timespec="seconds"),
            "folder": str(folder.resolve()),
            "files": {file.name: digest(file) for file in sorted(draft.iterdir())},
        }
        written = json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
        (draft / MANIFEST).write_text(written, encoding="utf-8")
        (draft / "report.html").write_text(report_html(Case.open(draft)), encoding="utf-8")


def manifest_of(result: Result, *, hashed: bool = True) -> dict[str, Any]:
    dossier, settings = result._dossier, result.settings
    if dossier is None:
        raise InputError(f"Only an audit is saved as a case. For {settings['command']}, use write.")
    manifest = {
        "format": FORMAT,
        "kind": KIND,
        "faircube": faircube.__version__,
        "command": settings["command"],
        "settings": settings | dict(dossier.paths),
        "lenient": dossier.lenient,
        "bands": settings["bands"],
        "seed": settings["seed"],
        "records": result.records,
        "comparisons": settings.get("comparisons", result.figures.get("comparisons")),
        "inputs": [
            *([{**dossier.origin, "rows": result.records["read"]}] if dossier.origin else []),
            *(_inputs(dossier) if hashed else []),
        ],
        "figures": result.figures,
        "notes": result.notes,
        "recount": dossier.recount,
        "about": dossier.about(),
    }
    if manifest["comparisons"] is None:
        manifest["comparisons"] = result.findings.height
    # As it will be read back.
    return dict(json.loads(json.dumps(manifest)))


def _inputs(dossier: Dossier) -> list[dict[str, Any]]:
    inputs = []
    for file, then in dossier.stamps.items():
        sha256 = digest(file) if file.is_file() else None
        if sha256 is None or stamp(file) != then:
            raise InputError(f"{file} has changed since it was audited. Audit it again.")
        inputs.append({"path": str(file), "bytes": then[0], "sha256": sha256})
    return inputs
