"""Standard input, pipes and archives, as plain files in the working folder."""

import gzip
import shutil
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file
from faircube.engine.sources.lakes.kept_rows import among, check_plain

STANDARD_INPUT = "-"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CHUNK = 2**22
# Any file may unpack to this much, whatever its ratio.
_SMALL = 2**28


@dataclass(frozen=True)
class File:
    """One input file.

    `path` has the plain bytes. `origin` is what DuckDB could read them from, if anything.
    """

    path: Path
    name: str
    origin: Path | None
    is_workbook: bool = False


def spooled(source: str, folder: Path) -> File:
    """A stream can be read only once, so it is kept for as long as the audit runs."""
    path = folder / "stream"
    if not path.exists():
        if source == STANDARD_INPUT and sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file, or pipe one in.")
        stream = sys.stdin.buffer if source == STANDARD_INPUT else Path(source).open("rb")  # noqa: SIM115
        with stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy, _CHUNK)
    return File(path, "standard input" if source == STANDARD_INPUT else source, None)


def unpacked(file: File, folder: Path) -> list[File]:
    with file.path.open("rb") as stream:
        start = stream.read(4)
    try:
        if start[:2] == b"\x1f\x8b":
            # DuckDB could read it too, but only this checks that it is whole.
            with gzip.open(file.path) as stream:
                return [
                    File(_copied(stream, file, folder), file.name.removesuffix(".gz"), file.origin)
                ]
        if start in (b"PK\x03\x04", b"PK\x05\x06"):
            return _members(file, folder)
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name} is cut short or corrupt ({error}). Get a new copy."
        ) from error
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"Cannot unpack {file.name}: {error}. Unpack it first.") from error
    return [file]


def _members(file: File, folder: Path) -> list[File]:
    with zipfile.ZipFile(file.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if _WORKBOOK_MEMBERS & set(archive.namelist()):
            _check_size(size, file, limits.WORKBOOK_GB)
            return [File(file.path, file.name, None, is_workbook=True)]
        _check_size(size, file, limits.UNPACKED_GB)
        names = [f"{file.name}/{name}" for name in archive.namelist()]
        check_plain(names, among(names))
        members = []
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            parts = PurePosixPath(member.filename).parts
            if not member.is_dir() and not any(
                part.startswith((".", "__MACOSX")) for part in parts
            ):
                with archive.open(member) as stream:
                    members.append(File(_copied(stream, file, folder), member.filename, None))
    if not members:
        raise InputError(f"{file.name} holds no file.")
    # One level only, except that a workbook is itself an archive.
    return [
        unpacked(each, folder)[0] if each.name.lower().endswith(".xlsx") else each
        for each in members
    ]


def _copied(stream: IO[bytes] | gzip.GzipFile, file: File, folder: Path) -> Path:
    path, size = scratch_file(folder), 0
    with path.open("wb") as copy:
        while chunk := stream.read(_CHUNK):
            _check_size(size := size + len(chunk), file, limits.UNPACKED_GB)
            copy.write(chunk)
    return path


def _check_size(size: int, file: File, gigabytes: int) -> None:
    if size > gigabytes * 10**9:
        limit = f"{gigabytes} GB"
    elif size > max(_SMALL, limits.UNPACKED_RATIO * file.path.stat().st_size):
        limit = f"{limits.UNPACKED_RATIO} times its own size"
    else:
        return
    fix = "Save it as CSV" if gigabytes == limits.WORKBOOK_GB else "Unpack it first"
    raise InputError(f"{file.name} unpacks to more than {limit}, which is the limit. {fix}.")
