"""The checksums by which a case knows its inputs."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digests(files: Iterable[Path], piped: str | None) -> dict[str, str]:
    """By path, with - for a stream, whose checksum is `piped`."""
    return ({"-": piped} if piped else {}) | {str(file): digest(file) for file in files}
