"""A text file of any encoding, as UTF-8."""

import codecs
import shutil
from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file
from faircube.engine.sources.archives import File
from faircube.engine.text_encoding import encoding_of


@dataclass(frozen=True)
class Text:
    """A text file. `path` is in UTF-8. `encoding` is that of the file itself."""

    file: File
    path: Path
    encoding: str

    @property
    def notes(self) -> tuple[str, ...]:
        # UTF-8 and UTF-16 prove themselves; almost any bytes pass for Windows-1252.
        guessed = self.encoding == "cp1252"
        return ("Read as Windows-1252. If accents look wrong, set --encoding.",) if guessed else ()

    def is_valid(self) -> bool:
        """Is it UTF-8 throughout?"""
        with self.path.open("rb") as stream:
            try:
                deque(codecs.iterdecode(iter(partial(stream.read, 2**18), b""), "utf-8"), 0)
            except UnicodeError:
                return False
        return True


def as_utf8(file: File, given: str | None, folder: Path, *, keep_mark: bool = True) -> Text:
    """Without `keep_mark`, a byte-order mark is removed too."""
    try:
        encoding = codecs.lookup(given or encoding_of(file.path)).name
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"--encoding: there is no encoding {given!r}. Try cp1252 or utf-16."
        ) from None
    encoding = encoding.removesuffix("-sig")
    with file.path.open("rb") as stream:
        marked = stream.read(3) == codecs.BOM_UTF8
    if encoding == "utf-8" and (keep_mark or not marked):
        return Text(file, file.path, encoding)
    path = scratch_file(folder)
    try:
        with (
            file.path.open(
                encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline=""
            ) as source,
            path.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(source, copy, 2**20)
    except UnicodeError as error:
        raise not_text(file, encoding) from error
    return Text(file, path, encoding)


def not_text(file: File, encoding: str) -> InputError:
    return InputError(
        f"{file.name} is not {encoding} text throughout. If it is text, name its encoding, as in "
        "--encoding cp1252 or --encoding latin-1."
    )
