"""The standard streams, any of which may be closed, full or broken."""

import io
import os
import sys
from typing import Any


class _Unfailing(io.FileIO):
    """A message that cannot be delivered must change neither the result nor the exit status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data) or len(data)
        except OSError:
            return len(data)


def open_streams() -> None:
    # The next file to be opened would take a closed stream's number, and get what is sent to it.
    # Opened for reading, these still refuse every write.
    while (number := os.open(os.devnull, os.O_RDONLY)) <= 2:
        pass
    os.close(number)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)))
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BufferedWriter(io.FileIO(1, "w", closefd=False)))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stderr = io.TextIOWrapper(
        io.BufferedWriter(_Unfailing(2, "w", closefd=False)),
        encoding=sys.stdout.encoding,
        errors="backslashreplace",
        line_buffering=True,
    )


def drop_stdout() -> None:
    """Python would otherwise try again, and fail again, to flush it as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
