"""Output is written whole or not at all, never over an input, and with no live control code."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.full_disks import DiskFull, lack_of_room, not_written

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Within `written_together`: each draft with the file that it will become, and what tidies up.
_WAITING: ContextVar[tuple[dict[Path, Path], ExitStack] | None] = ContextVar("waits", default=None)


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
    # Left to choose, Python passes over a full TMPDIR, and puts the records somewhere else.
    named = os.environ.get("TMPDIR", "")
    is_usable = os.access(named, os.W_OK) and Path(named).is_dir()
    parent, folder = Path(named if is_usable else tempfile.gettempdir()).absolute(), None
    try:
        folder = Path(tempfile.mkdtemp(prefix="faircube-", dir=parent))
        yield folder
    except Exception as error:
        # An output that finds no room has said so already.
        if problem := lack_of_room(error):
            raise DiskFull(
                f"Cannot write temporary files in {parent}: {problem}. Free some space there, or "
                "set TMPDIR to a folder with more room."
            ) from None
        raise
    finally:
        if folder:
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
    check_parents(path, "write")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"Cannot write {path}: it is the input. Choose another name.")


def check_parents(path: Path, verb: str) -> None:
    nearest = next((folder for folder in path.parents if os.path.lexists(folder)), None)
    if nearest and not nearest.is_dir():
        raise InputError(f"Cannot {verb} {path}: {nearest} is not a folder. Choose another place.")


@contextmanager
def parents_made(path: Path) -> Iterator[None]:
    """Makes the folders that are missing above a path, and removes any that is left empty."""
    missing = list(takewhile(lambda folder: not folder.exists(), path.parents))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()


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
    token = _WAITING.set((waiting, folders := ExitStack()))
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
        folders.close()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if all goes well."""
    if (together := _WAITING.get()) is None:
        with written_together(), written_whole(path) as draft:
            yield draft
        return
    with _writing(path):
        # A device or a pipe cannot be replaced, and must not be.
        if path.exists() and not path.is_file():
            yield path
            return
        draft = path.resolve().with_name(f".{os.urandom(6).hex()}.partial")
        waiting, folders = together
        folders.enter_context(parents_made(draft))
        waiting[draft] = path
        draft.touch(0o600 if path.exists() else 0o666)
        yield draft


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise not_written(f"write {path}", error) from error
