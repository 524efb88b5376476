"""Stamps tell cheaply that an input has changed. Each is taken before the file's first read."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from faircube.engine.errors import InputError

# By absolute path: a file's size, and a number that any change to it alters.
Stamps = Mapping[Path, tuple[int, int]]


def stamped(files: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    return {file.absolute(): _stamp(file) for file in files}


def check_unchanged(stamps: Stamps, when: str) -> None:
    for file, then in stamps.items():
        if _stamp(file) != then:
            raise InputError(f"{file} has changed {when}. Audit it again, or audit a copy.")


def _stamp(file: Path) -> tuple[int, int]:
    try:
        status = file.stat()
    except OSError:
        return 0, 0
    # A copy can be given the old file's time of change, but not its ctime.
    mark = hash((status.st_mtime_ns, status.st_ctime_ns))
    return (status.st_size, mark) if file.is_file() else (0, 0)
