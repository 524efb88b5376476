"""Output is written whole or not at all, never over an input, and with no live control code."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from faircube.engine.errors import InputError

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Within `written_together`: each finished draft, and the file that it will become.
_WAITING: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)


def escape_controls(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def local_path(path: str | os.PathLike[str]) -> Path:
    return Path(expanded(os.fspath(path)))


def expanded(path: str) -> str:
    """With ~ as a shell reads it. What is given back never starts with one."""
    if "\0" in path:
        raise InputError(f"{path!r} cannot be a path, since it holds a NUL. Check it.")
    if not path.startswith("~"):
        return path
    with suppress(RuntimeError):
        return str(Path(path).expanduser())
    first, *rest = Path(path).parts
    if rest and not Path(first).is_dir():
        raise InputError(f"Cannot find {path}: there is no user {first[1:]!r}. Give the full path.")
    return str(Path(path).absolute())


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for copies of records, which is removed however the work ends."""
    folder = Path(tempfile.mkdtemp(prefix="faircube-"))
    try:
        yield folder
    finally:
        try:
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            # A signal may have come during the first try.
            shutil.rmtree(folder, ignore_errors=True)


def scratch_file(folder: Path, suffix: str = "") -> Path:
    return Path(tempfile.mkdtemp(dir=folder)) / f"data{suffix}"


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"Cannot write {path}: it is the input. Choose another name.")


def copy_access(old: Path, new: Path) -> None:
    """What replaces a file is open to the same people."""
    status = old.stat()
    mode = status.st_mode & 0o7777
    if new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except OSError:
            mode &= ~0o070
    # Some shared drives have no modes.
    with suppress(OSError):
        new.chmod(mode)


@contextmanager
def written_together() -> Iterator[None]:
    """Files written within take their places at the end, and none does if anything fails."""
    waiting: dict[Path, Path] = {}
    token = _WAITING.set(waiting)
    try:
        yield
        for draft, path in waiting.items():
            with _writing(path):
                if path.exists():
                    copy_access(path, draft)
                draft.replace(path.resolve())
    finally:
        _WAITING.reset(token)
        for draft in waiting:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if all goes well."""
    waiting = _WAITING.get()
    if waiting is None:
        with written_together(), written_whole(path) as draft:
            yield draft
        return
    with _writing(path):
        # A device or a pipe cannot be replaced, and must not be.
        if path.exists() and not path.is_file():
            yield path
            return
        draft = path.resolve().with_name(f".{os.urandom(6).hex()}.partial")
        waiting[draft] = path
        draft.touch(0o600 if path.exists() else 0o666)
        yield draft


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
