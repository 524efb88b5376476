"""What a result keeps, beside its tables, so that it can be saved after the database has closed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faircube.engine.records.records import Records
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.settings_file import is_path_setting


@dataclass(frozen=True, kw_only=True)
class Dossier:
    """`stamps` has each input's size and time of change. `paths` has settings made absolute."""

    stamps: Mapping[Path, tuple[int, int]]
    origin: Mapping[str, Any] | None
    paths: Mapping[str, str]
    lenient: Mapping[str, list[str]]
    recount: Mapping[str, Any]
    about: Callable[[], Mapping[str, Any]]


def dossier_of(
    settings: Settings, records: Records, about: Callable[[], Mapping[str, Any]] | None
) -> Dossier:
    stored, decision = settings.as_dict, records.decision
    phrases = {
        item.sql: item.words for attribute in records.attributes for item in attribute.coding.items
    }
    common = {
        "adverse": decision and decision.adverse.words,
        "counted": decision and decision.counted.words,
        "truth": decision and decision.truth and decision.truth.base.words,
        "adverse_records": int(records.cells.adverse.sum()),
        "axes": {
            attribute.label: [item.sql for item in attribute.coding.items]
            for attribute in records.attributes
        },
    }

    def described() -> Mapping[str, Any]:
        own = about() if about else {}
        return {**common, **own, "phrases": phrases | own.get("phrases", {})}

    return Dossier(
        stamps={file.absolute(): stamp(file) for file in records.files},
        origin=records.schema.origin,
        paths={
            name: str(Path(value).expanduser().absolute())
            for name, value in stored.items()
            if isinstance(value, str) and value[0] not in "<-" and is_path_setting(name, value)
        },
        lenient={
            name: entries
            for name, value in stored.items()
            if isinstance(value, list) and (entries := _lenient(value))
        },
        recount={
            "setup": list(records.schema.setup),
            "records": records.select,
            "reads": records.saved,
            "kept": list(records.kept),
            "adverse": records.adverse_sql,
            "weight": records.weight_sql,
            **records.db.portable(),
        },
        about=described,
    )


def _lenient(entries: Sequence[object]) -> list[str]:
    return [entry for entry in entries if isinstance(entry, Lenient)]


def stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
