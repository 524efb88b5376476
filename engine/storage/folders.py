"""The folder of a Delta Lake or Iceberg table. Its library is shown only files on this machine."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.run_log import RunLog
from faircube.engine.storage.copies import Unwanted, copy_columns, copy_footers, copy_whole
from faircube.engine.storage.listing import below, joined
from faircube.engine.storage.store import Store, StoredObject


class Folder(ABC):
    """Files are known by their names within it. Once fetched, they are at those under `path`."""

    path: Path
    shown: str
    can_list = True

    @abstractmethod
    def listed(self, inner: str) -> list[str]:
        """The files at any depth below one of its own folders."""

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def record(self, names: Iterable[str]) -> None:
        """These are the audit's inputs."""

    def fetch(self, names: Iterable[str], unwanted: Unwanted | None = None) -> list[Path]:
        """The names come from the table's log, which someone else may have written."""
        paths = {}
        for name in names:
            if not is_inside(name):
                raise self.leads_out(name)
            if not self.has(name):
                raise InputError(f"Cannot read the table {self.shown}: its file {name} is missing.")
            paths[name] = self.path / name
        return list(paths.values())

    def leads_out(self, place: str) -> InputError:
        return InputError(
            f"The table {self.shown} names {place.partition('?')[0][:200]!r}, which is outside its "
            "folder, and so is not read. Audit a full copy, or read it in a Spark session."
        )


class LocalFolder(Folder):
    def __init__(self, path: Path, log: RunLog) -> None:
        self.path, self.shown, self._log = path, str(path), log
        self._real = os.path.realpath(path)

    def listed(self, inner: str) -> list[str]:
        """All are checked, since a table's library opens parts of its log by itself."""
        self.has(inner)
        names = (file.relative_to(self.path).as_posix() for file in (self.path / inner).rglob("*"))
        return sorted(filter(self.has, names))

    def has(self, name: str) -> bool:
        if not Path(os.path.realpath(self.path / name)).is_relative_to(self._real):
            raise InputError(
                f"In the table {self.shown}, a link takes {name[:200]!r} outside its folder, so "
                "it is not read. If you trust the table, audit a copy that has files for links."
            )
        return (self.path / name).is_file()

    def record(self, names: Iterable[str]) -> None:
        self._log.will_read(self.path / name for name in names)


class StoredFolder(Folder):
    """`known` is a listing of all of it, if the store can give one."""

    def __init__(
        self, store: Store, key: str, known: Iterable[StoredObject], path: Path, log: RunLog
    ) -> None:
        self.path, self.shown, self.can_list = path, store.url(key), store.can_list
        self._store, self._key, self._log = store, key, log
        self._known = {below(key, each.key): each for each in known}
        self._copied: set[Path] = set()

    def listed(self, inner: str) -> list[str]:
        return sorted(name for name in self._known if name.startswith(f"{inner}/"))

    def has(self, name: str) -> bool:
        # A file of the newest commit may have been written after the listing passed its name.
        if name not in self._known and (found := self._store.find(joined(self._key, name))):
            self._known[name] = found
        return name in self._known

    def record(self, names: Iterable[str]) -> None:
        self._store.record(self._log, (self._known[name] for name in names))

    def fetch(self, names: Iterable[str], unwanted: Unwanted | None = None) -> list[Path]:
        names = list(dict.fromkeys(names))
        paths = super().fetch(names)
        every = zip(paths, (self._known[name] for name in names), strict=True)
        copies = {path: stored for path, stored in every if path not in self._copied}
        self._copied.update(copies)
        if unwanted is None:
            copy_whole(self._store, copies)
        else:
            copy_columns(self._store, copies, copy_footers(self._store, copies), unwanted)
        return paths


def is_inside(name: str) -> bool:
    """Can this be joined to a folder, on a disk or in a URL, and not leave it?"""
    parts = name.split("/")
    is_plain = not {"", ".", ".."} & {*parts} and "\0" not in name
    return is_plain and not Path(name).drive and ".." not in Path(name).parts
