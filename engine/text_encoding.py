"""Bytes to text."""

from pathlib import Path

import chardet

_SAMPLE = 16 * 2**20
# What chardet may answer, and how to read it. An ASCII start may go on as UTF-8.
_READ_AS = {
    "ascii": "utf-8",
    "utf-8": "utf-8",
    "utf-8-sig": "utf-8",
    "utf-16": "utf-16",
    "cp1252": "cp1252",
}


def encoding_of(file: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252, judged from the file's start."""
    with file.open("rb") as stream:
        # The extra byte tells chardet that the sample may end inside a character.
        sample = stream.read(_SAMPLE + 1)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE, include_encodings=_READ_AS, compat_names=False
    )
    return _READ_AS[found["encoding"] or "utf-8"]
