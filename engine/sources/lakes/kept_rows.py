"""Tells when files belong to something that keeps old rows beside the current ones.

Only its log or its catalog knows which rows count, so its files are never read as plain ones.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from faircube.engine.errors import InputError

# For each of these folders, names of its files: some, if it is there. The first FEW are enough.
Look = Callable[[list[str]], Iterable[Collection[str]]]
FEW = 1000

DELTA, ICEBERG = "Delta Lake", "Iceberg"
ICEBERG_FOLDERS = ("_iceberg/metadata", "metadata")
_METADATA = r"[^/]*\.metadata\.json(?:\.gz)?"
_UUID = r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"
_EXPORT = "Audit an export of its current rows, or read it as a table of a Spark session."
_OWN_READER = "without --spark; or read it as a table of a Spark session."


@dataclass(frozen=True)
class Marker:
    """A table is known by a file like `log` in one of its `folders`, or by a data file's `path`."""

    name: str
    folders: tuple[str, ...] = ()
    log: str = ".*"
    path: str | None = None
    fix: str = _EXPORT


# The first that fits is taken. One table may keep another format's log too, which can lag.
MARKERS = (
    Marker(DELTA, ("_delta_log",), fix=f"Name the table's own folder, {_OWN_READER}"),
    Marker(
        ICEBERG,
        ICEBERG_FOLDERS,
        log=rf"(v?\d+[.-]|{_UUID})[^/]*metadata\.json(\.gz)?|{_UUID}-m\d+\.avro",
        path=rf"\d{{5}}-\d+-{_UUID}(-\d+)*(-deletes)?\.parquet",
        fix=f"Name the table's own folder or its metadata file, {_OWN_READER}",
    ),
    Marker("Hudi", (".hoodie",), path=rf"{_UUID}-\d+_\d+-\d+-\d+_\d{{14,17}}\.parquet"),
    Marker("Paimon", ("snapshot",), r"snapshot-\d+", rf"bucket-\d+/data-{_UUID}-\d+\.parquet"),
    Marker(
        "DuckLake",
        path=rf"ducklake-{_UUID}(-delete)?\.parquet",
        fix="Audit an export of its current rows.",
    ),
    # Hive pads its numbers to seven digits, which no date has. Impala gives one number twice.
    Marker(
        "Hive ACID", path=r"(base_\d{7}|(delete_)?delta_(\d{7}_\d{7}|(\d{1,3})_\4))(_v?\d+)*/.+"
    ),
    Marker("Spark streaming", ("_spark_metadata",)),
)
_UNFINISHED = re.compile(r"/(_temporary/\d+|_(task_)?tmp\.-ext-\d+|__magic[^/]*)/")


def readable_table(folder: str, look: Look) -> str | None:
    """The format of the table whose own folder this is, if it has a reader here."""
    return next((x.name for _, x in _tables([folder], look) if x.name in (DELTA, ICEBERG)), None)


def iceberg_metadata(file: str) -> str | None:
    """Of an Iceberg metadata file, its name within its table's folder."""
    found = re.search(rf"(?:^|/)((?:{'|'.join(ICEBERG_FOLDERS)})/{_METADATA})$", file)
    return found and found[1]


def check_plain(files: Collection[str], look: Look) -> None:
    """`files` are full paths or URLs, with / between their parts."""
    parents = {file[: file.rfind("/") + 1] for file in files}
    above = {x[: cut.start()] for x in parents for cut in re.finditer(r"(?<![/:])/", x)}
    for folder, marker in _tables(sorted(above), look):
        raise _not_plain(f"{folder or '/'} is a table of {marker.name}", marker)
    for marker in MARKERS:
        pattern = marker.path and re.compile(f"/{marker.path}$")
        if pattern and (file := next(filter(pattern.search, files), None)):
            raise _not_plain(f"By its name, {file} is part of a table of {marker.name}", marker)
    if file := next(filter(_UNFINISHED.search, files), None) or _uncommitted(files, look):
        raise InputError(
            f"{file} is from a write that failed or has not ended, so its rows may be repeats. "
            "Name only the finished files, or remove those that such a write left."
        )


def among(files: Collection[str]) -> Look:
    """For when every file is known."""
    inside: dict[str, list[str]] = {}
    for file in files:
        for cut in re.finditer("/", file):
            inside.setdefault(file[: cut.start()], []).append(file[cut.end() :])
    return lambda folders: (inside.get(folder, ()) for folder in folders)


def _tables(folders: list[str], look: Look) -> Iterator[tuple[str, Marker]]:
    asked = [
        (x, marker, f"{x}/{log}") for x in folders for marker in MARKERS for log in marker.folders
    ]
    for (folder, marker, _), names in zip(asked, look([x for *_, x in asked]), strict=True):
        if any(re.fullmatch(marker.log, name) for name in names):
            yield folder, marker


def _uncommitted(files: Collection[str], look: Look) -> str | None:
    """Databricks numbers each write of plain files, and marks its start and its commit."""
    found = filter(None, (re.fullmatch(r"(.*)/part-\d+-tid-(\d+)-[^/]*", file) for file in files))
    writes = {(each[1], each[2]): each[0] for each in found}
    folders = sorted({folder for folder, _ in writes})
    marks = dict(zip(folders, look(folders), strict=True))
    for (folder, number), file in writes.items():
        if f"_started_{number}" in marks[folder] and f"_committed_{number}" not in marks[folder]:
            return file
    return None


def _not_plain(found: str, marker: Marker) -> InputError:
    return InputError(f"{found}, whose files may still hold deleted rows or repeats. {marker.fix}")
