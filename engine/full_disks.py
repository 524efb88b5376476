"""Tells a full disk from other failures, however a library words it."""

import errno
import os
from typing import IO, TYPE_CHECKING, Any

from faircube.engine.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_PROBLEMS = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "your quota on the disk is full",
    errno.EFBIG: "the disk is full, or allows no file so large",
}


class DiskFull(InputError):
    """A write found no room. The message says where."""


def lack_of_room(error: BaseException | None) -> str | None:
    """In words, if that is what this error comes from."""
    while error and not isinstance(error, DiskFull):
        if isinstance(error, OSError) and error.errno in _PROBLEMS:
            return _PROBLEMS[error.errno]
        error = error.__cause__
    return None


def as_os_error(message: str) -> OSError | None:
    """DuckDB tells of a full disk only in words, and stops spilling just short of one."""
    codes = [code for code in _PROBLEMS if "IO Error" in message and os.strerror(code) in message]
    codes += [errno.ENOSPC] if "max_temp_directory_size" in message else []
    return OSError(codes[0], os.strerror(codes[0])) if codes else None


def not_written(what: str, error: OSError) -> InputError:
    """`what` is such as "write a.csv"."""
    if problem := lack_of_room(error):
        return DiskFull(f"Cannot {what}: {problem}. Free some space there, or write elsewhere.")
    return InputError(f"Cannot {what}: {error.strerror or error}.")


def sink_parquet(table: "pl.LazyFrame", stream: IO[bytes], **options: Any) -> None:
    """Raises the stream's own error, which Polars would report as a fault in the format."""
    watched: Any = _Watched(stream)
    try:
        table.sink_parquet(watched, **options)
    finally:
        if watched.error:
            raise watched.error from None


class _Watched:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def write(self, content: bytes) -> int:
        try:
            return self._stream.write(content)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """Left to the stream's owner."""
