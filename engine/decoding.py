"""Bytes to text."""

from __future__ import annotations

from pathlib import Path

from charset_normalizer import from_bytes

_SAMPLE = 16 * 2**20
_HIGH_BYTES = bytes(range(128, 256))


def encoding_of(file: Path) -> str | None:
    """utf_8, utf_16 or cp1252, judged from the start of the file; None if it is none of them."""
    with file.open("rb") as stream:
        sample = stream.read(_SAMPLE)
    # A long file's sample must not end inside a character, in UTF-8 or in UTF-16.
    while len(sample) > _SAMPLE - 1024 and sample[-1] in _HIGH_BYTES:
        sample = sample[:-2]
    best = from_bytes(
        sample,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    return best.encoding if best is not None else None
