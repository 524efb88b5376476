"""Reads a case. It may come from someone else, so nothing in it is trusted."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.case.folders import MANIFEST, TABLES
from faircube.engine.errors import InputError
from faircube.engine.settings.urls import is_url

FORMAT = 1
KIND = "faircube case"


@dataclass(frozen=True)
class Case:
    folder: Path
    manifest: Mapping[str, Any]

    @classmethod
    def open(cls, place: object) -> Case:
        if not is_case(place):
            raise InputError(f"{place} is not a case. Make one with --save, and name its folder.")
        folder = Path(str(place)).expanduser()
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{folder / MANIFEST} cannot be read: {error}.") from error
        if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
            raise InputError(f"{folder / MANIFEST} is not the manifest of a faircube case.")
        if manifest.get("format") != FORMAT:
            raise InputError(
                f"{folder} is a case of format {manifest.get('format')!r}, and this faircube reads "
                f"format {FORMAT}. Upgrade faircube."
            )
        return cls(folder, manifest)

    @property
    def command(self) -> str:
        return str(self.manifest["command"])

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.manifest["settings"])

    @property
    def about(self) -> dict[str, Any]:
        return dict(self.manifest["about"])

    @property
    def figures(self) -> dict[str, Any]:
        return dict(self.manifest["figures"])

    @property
    def is_partial(self) -> bool:
        """Did --show or --top leave findings out?"""
        limited = (
            self.settings.get("show") in ("headlines", "flagged")
            or self.settings.get("top") is not None
        )
        return limited and self.command in ("discover", "indirect")

    @property
    def table_names(self) -> list[str]:
        return [name for name in TABLES if f"{name}.parquet" in self.manifest["files"]]

    @property
    def files(self) -> list[Path]:
        return [file for file in self.folder.iterdir() if file.is_file()]

    def scan(self, name: str = "findings") -> pl.LazyFrame:
        file = self.folder / f"{name}.parquet"
        if file.is_symlink() or not file.is_file():
            raise InputError(f"The case lacks {file.name}. Get a whole copy of {self.folder}.")
        return pl.scan_parquet(file, glob=False, hive_partitioning=False)

    def table(self, name: str = "findings") -> pl.DataFrame:
        return self.scan(name).collect()

    def located(self, path: str) -> str:
        """Where an input is now: in its old place beside the case, if they were moved together."""
        moved = os.path.normpath(
            self.folder.resolve() / os.path.relpath(path, self.manifest["folder"])
        )
        # A script has its function's name after it.
        file = re.sub(r"(?<=\.py):[\w.]+$", "", moved)
        shared = os.path.commonpath([file, self.folder.resolve()])
        pattern = glob.escape(shared) + file.removeprefix(shared)
        is_there = Path(file).exists() or any(glob.iglob(pattern, recursive=True))  # noqa: PTH207
        return moved if is_there else path

    def guarded(self, source: object = None) -> list[Path]:
        """The files that no output may replace: the case's own, and its inputs."""
        inputs = [x["path"] for x in self.manifest["inputs"] if "path" in x]
        given = [source] if isinstance(source, str) and not is_url(source) else []
        return [*self.files, *map(Path, [*inputs, *map(self.located, inputs), *given])]

    def changes(self, hashes: Mapping[str, str]) -> list[tuple[str, str | None, str | None]]:
        """The inputs that differ from those saved, each with its hash then and now.

        They are matched by content, so one that has only moved is no difference. A .toml file is
        not read again, as its settings are in the manifest.
        """
        saved = {
            each.get("path", "-"): each["sha256"]
            for each in self.manifest["inputs"]
            if "sha256" in each and not each.get("path", "").lower().endswith(".toml")
        }
        gone = [path for path, sha256 in saved.items() if sha256 not in hashes.values()]
        new = [path for path, sha256 in hashes.items() if sha256 not in saved.values()]
        new = new if self.has_checksum else new[: len(gone)]
        return [
            (now or then, saved.get(then), hashes.get(now)) for then, now in zip_longest(gone, new)
        ]

    @property
    def has_checksum(self) -> bool:
        """A frame has none, and nor does a database."""
        return self.settings["source"] is not None and not is_url(self.settings["source"])

    @cached_property
    def _phrases(self) -> dict[str, str]:
        return {"TRUE": "everyone", **self.about["phrases"]}

    @cached_property
    def _items(self) -> frozenset[str]:
        return frozenset(self.about.get("items", self._phrases))

    def items(self, predicate: str) -> list[str]:
        """A predicate as the known items that it joins. An item can itself hold an AND."""
        pieces, items = [] if predicate == "TRUE" else predicate.split(" AND "), []
        while pieces:
            joined = (" AND ".join(pieces[:n]) for n in range(len(pieces), 0, -1))
            items.append(next((x for x in joined if x in self._items), " AND ".join(pieces)))
            del pieces[: items[-1].count(" AND ") + 1]
        return items

    def words(self, predicate: str) -> str:
        known = self._phrases
        return known.get(predicate) or " and ".join(known.get(x, x) for x in self.items(predicate))


def is_case(place: object) -> bool:
    return isinstance(place, (str, os.PathLike)) and (Path(place).expanduser() / MANIFEST).is_file()


@contextmanager
def opened(place: object) -> Iterator[Case]:
    case = Case.open(place)
    try:
        yield case
    except (LookupError, TypeError, ValueError, AttributeError, pl.exceptions.PolarsError) as error:
        reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        raise InputError(
            f"The case {case.folder} is damaged ({reason}). Get a new copy."
        ) from error
