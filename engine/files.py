"""Output is written whole or not at all, never over an input, and with no live control code."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from faircube.engine.errors import InputError

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def scratch_file(folder: Path, suffix: str = "") -> Path:
    return Path(tempfile.mkdtemp(dir=folder)) / f"data{suffix}"


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"Cannot write {path}: it is the input. Choose another name.")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if all goes well."""
    # A device or a pipe cannot be replaced, and must not be.
    special = path.exists() and not path.is_file()
    final = path.resolve()
    draft = path if special else final.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        yield draft
        if not special:
            draft.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if not special:
            draft.unlink(missing_ok=True)
