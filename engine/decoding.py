"""Bytes to text."""

from __future__ import annotations

import logging
from pathlib import Path

from bs4.dammit import UnicodeDammit

# It would otherwise warn on stderr of bytes that the reader goes on to refuse.
logging.getLogger("bs4").addHandler(logging.NullHandler())

_SAMPLE = 16 * 2**20
_NAMES = {"utf-8": "utf-8", "utf-16le": "utf-16", "utf-16be": "utf-16", "windows-1252": "cp1252"}


def encoding_of(file: Path) -> str:
    """By its byte-order mark, else UTF-8 if its start is valid as that, else Windows-1252.

    A statistical detector is not used, since it can take valid UTF-8 for something else.
    """
    with file.open("rb") as stream:
        sample = stream.read(_SAMPLE)
    # A long file's sample must not end inside a character, in UTF-8 or in UTF-16.
    while len(sample) > _SAMPLE - 1024 and sample[-1] >= 0x80:
        sample = sample[:-2]
    found = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding
    return _NAMES.get(found or "", "utf-8")
