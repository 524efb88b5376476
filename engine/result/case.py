"""Reads a case. It may come from someone else, so nothing in it is trusted."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.measures import MEASURES
from faircube.engine.result import format_1, format_2
from faircube.engine.result.data import PARTS, PRIVATE, ResultData
from faircube.engine.result.manifest import (
    FORMAT,
    KIND,
    WORDED,
    Manifest,
    Recount,
    manifest_checksum,
    wording_checksum,
)
from faircube.engine.result.sub_audits import sub_audit
from faircube.engine.settings.catalogue import SECTIONS
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.checksums import digest
from faircube.engine.version import METHODS

MANIFEST = "manifest.json"
TABLES = (
    *("findings", "partial", "classes", "contexts", "groups", "influence", "proxies", "audit"),
    *("sweep", "calibration", "parity", "candidates"),
    *("shares", "drivers", "filing", "peers", *PARTS),
)
# The settings that no option's parser checks.
_DERIVED: dict[str, Any] = {
    "source": str | None,
    "thresholds": dict[Literal[tuple(MEASURES)], float] | None,  # type: ignore[misc]
    "assumptions": list[str] | None,
}


class DamagedCase(InputError):
    """A case that cannot be what faircube wrote. `place` is the key of the manifest at fault."""

    def __init__(self, folder: Path, place: str, problem: str) -> None:
        super().__init__(f"The case {folder} is damaged ({place}: {problem}). Get a new copy.")
        self.place, self.problem = place, problem


@dataclass(frozen=True)
class Case:
    """A saved result in its folder. `stored` is its manifest as JSON, in today's layout."""

    folder: Path
    data: ResultData
    stored: dict[str, Any]

    @classmethod
    def open(cls, place: object) -> Case:
        if not is_case(place):
            raise InputError(f"{place} is not a case. Make one with --save, and name its folder.")
        folder = Path(str(place)).expanduser()
        stored = _stored(folder)
        manifest, script = _validated(stored, folder), folder / "audit.sql"
        listed = manifest.files.keys() | {"findings.parquet"}
        names = [name for name in (*TABLES, *PRIVATE) if f"{name}.parquet" in listed]
        data = ResultData(
            manifest=manifest,
            tables={name: _scan(folder / f"{name}.parquet") for name in names},
            sql=script.read_text("utf-8", "replace") if script.is_file() else "",
        )
        try:
            data = format_1.completed(data) if manifest.format == 1 else data
            return cls(folder, format_2.completed(data) if manifest.format < 3 else data, stored)
        except pl.exceptions.PolarsError as error:
            raise DamagedCase(folder, "findings.parquet", str(error).splitlines()[0]) from error

    @property
    def manifest(self) -> Manifest:
        return self.data.manifest

    @property
    def is_comparison(self) -> bool:
        """Is it of two other cases? It then has no records of its own."""
        return self.manifest.command == "compare"

    @property
    def has_todays_methods(self) -> bool:
        return self.manifest.methods == METHODS

    def of_finding(self, finding: pl.DataFrame) -> Case:
        """Narrow the case to the step or the kind of error that a finding is of, if it has any."""
        if not self.manifest.audits:
            return self
        return replace(self, data=sub_audit(self.data, finding[self.manifest.audit_column][0]))

    @property
    def recount(self) -> Recount:
        assert self.manifest.recount
        return self.manifest.recount

    @property
    def files(self) -> list[Path]:
        return [file for file in self.folder.iterdir() if file.is_file()]

    def located(self, path: str) -> str:
        """Where an input is now: in its old place beside the case, if they were moved together."""
        relative = os.path.relpath(path, self.manifest.folder)
        moved = os.path.normpath(self.folder.resolve() / relative)
        # A script has its function's name after it.
        file = re.sub(r"(?<=\.py):[\w.]+$", "", moved)
        shared = os.path.commonpath([file, self.folder.resolve()])
        pattern = glob.escape(shared) + file.removeprefix(shared)
        is_there = Path(file).exists() or any(glob.iglob(pattern, recursive=True))  # noqa: PTH207
        return moved if is_there else path

    def guarded(self, source: object = None) -> list[Path]:
        """The files that no output may replace: the case's own, and its inputs."""
        inputs = [each.path for each in self.manifest.inputs if each.path]
        given = [source] if isinstance(source, str) and not is_url(source) else []
        return [*self.files, *map(Path, [*inputs, *map(self.located, inputs), *given])]

    def changes(self, hashes: Mapping[str, str]) -> list[tuple[str, str | None, str | None]]:
        """The inputs that differ from those saved, each with its hash or ETag then and now.

        They are matched by content, so one that has only moved is no difference. A .toml file is
        not read again, as its settings are in the manifest.
        """
        saved = {
            each.path or each.url or "-": each.sha256 or each.etag
            for each in self.manifest.inputs
            if (each.sha256 or each.etag) and not (each.path or "").lower().endswith(".toml")
        }
        gone = [path for path, sha256 in saved.items() if sha256 not in hashes.values()]
        new = [path for path, sha256 in hashes.items() if sha256 not in saved.values()]
        new = new if self.manifest.has_checksum or self.is_comparison else new[: len(gone)]
        return [
            (now or then, saved.get(then), hashes.get(now)) for then, now in zip_longest(gone, new)
        ]

    def edits(self) -> Iterator[tuple[str, str | None, str | None]]:
        """The case's own files that do not match their hashes, each with its hash then and now."""
        present = {file.name: file for file in self.files}
        expected = dict.fromkeys(["findings.parquet", "findings.csv", "audit.sql"])
        for name, sha256 in (expected | self.manifest.files).items():
            now = digest(present[name]) if name in present else None
            if now != sha256 or now is None:
                yield name, sha256, now
        has_checksum = self.manifest.checksum or self.manifest.faircube != "0.1.0"
        now = wording_checksum(self.stored) if self.manifest.format > 1 else None
        if now and now != self.manifest.wording:
            yield f"the words of {MANIFEST}", self.manifest.wording, now
        elif has_checksum and (now := manifest_checksum(self.stored)) != self.manifest.checksum:
            yield MANIFEST, self.manifest.checksum, now

    def warnings(self) -> list[str]:
        """Say that the case was edited, if it was."""
        edited = [name for name, _, _ in self.edits()]
        said = (
            f"This case was changed after it was saved ({', '.join(edited)}), so its figures may "
            "not be the audit's. To see how, run: faircube verify"
        )
        return [said] if edited else []


def csv_rows(findings: pl.LazyFrame, *, is_brief: bool) -> pl.LazyFrame:
    """The rows of findings.csv: all, or the flags and leads by any of the verdicts."""
    if not is_brief:
        return findings
    verdicts = pl.selectors.ends_with("verdict").as_expr().is_in(["flagged", "lead"])
    return findings.filter(pl.any_horizontal(pl.lit(False), verdicts))


def counted_files(folder: Path) -> list[Path]:
    """A case's files, less its report, which can be drawn again."""
    tables = (f"{name}.parquet" for name in (*TABLES, *PRIVATE))
    files = (folder / name for name in (MANIFEST, "findings.csv", "audit.sql", *tables))
    return [file for file in files if file.is_file()]


def is_case(place: object) -> bool:
    return isinstance(place, (str, os.PathLike)) and (Path(place).expanduser() / MANIFEST).is_file()


def _stored(folder: Path) -> dict[str, Any]:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{folder / MANIFEST} cannot be read: {error}.") from error
    if not isinstance(stored, dict) or stored.get("kind") != KIND:
        raise InputError(f"{folder / MANIFEST} is not the manifest of a faircube case.")
    if stored.get("format") not in range(1, FORMAT + 1):
        raise InputError(
            f"{folder} is a case of format {stored.get('format')!r}, and this faircube reads "
            f"formats up to {FORMAT}. Upgrade faircube."
        )
    return format_1.manifest(stored) if stored["format"] == 1 else stored


def _validated(stored: dict[str, Any], folder: Path) -> Manifest:
    from pydantic import TypeAdapter, ValidationError

    def checked(kind: Any, value: object, *place: str) -> Any:
        try:
            return TypeAdapter(kind).validate_json(json.dumps(value), strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (*place, *first["loc"])))
            raise DamagedCase(folder, where, first["msg"]) from None

    manifest: Manifest = checked(Manifest, stored)
    numbers = {k: v for k, v in manifest.figures.items() if k not in WORDED["figures"]}
    checked(dict[str, float | list[float] | None], numbers, "figures")
    for name, kind in _DERIVED.items():
        value = manifest.settings.get(name, False if name == "source" else None)
        checked(kind, value, "settings", name)
    try:
        for section in SECTIONS:
            manifest.section(section)
    except ValueError as error:
        raise DamagedCase(folder, "settings", f"one of them must be {error}") from None
    if manifest.command == "compare":
        for name, kind in (("old", str), ("new", str), ("question", dict[str, Any])):
            checked(kind, manifest.settings.get(name), "settings", name)
    elif not (manifest.records and manifest.recount and manifest.folder):
        raise DamagedCase(folder, MANIFEST, "it lacks `records`, `recount` or `folder`")
    return manifest


def _scan(file: Path) -> pl.LazyFrame:
    if file.is_symlink() or not file.is_file():
        raise InputError(f"The case lacks {file.name}. Get a whole copy of {file.parent}.")
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)
