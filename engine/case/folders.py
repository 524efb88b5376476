"""A case's folder is written whole or not at all, and nothing else is ever lost to it."""

import ctypes
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from faircube.engine.errors import InputError, listed
from faircube.engine.files import check_parents, copy_access, parents_made
from faircube.engine.full_disks import not_written
from faircube.engine.result.case import MANIFEST, TABLES, is_case
from faircube.engine.result.data import PRIVATE
from faircube.engine.result.review import INDEX, SUMMARY, Review, is_review

_LITTER = r"\.DS_Store|Thumbs\.db|desktop\.ini"
_OWN = re.compile(
    rf"{MANIFEST}|findings\.csv|audit\.sql|report\.html|({'|'.join(TABLES + PRIVATE)})\.parquet"
    rf"|{_LITTER}"
)
_AT_WORKING_FOLDER, _EXCHANGE = -100, 2


def check_folder(folder: Path, force: bool) -> None:
    check_parents(folder, "save to")
    if not folder.exists():
        return
    if not folder.is_dir() or folder.samefile(Path.cwd()):
        raise InputError(f"Cannot save to {folder}: a case needs a folder of its own.")
    names = sorted(file.name for file in folder.iterdir())
    if others := _foreign(folder):
        raise InputError(
            f"Cannot save to {folder}: it holds {listed(others, 4)}, which would be lost. "
            "Choose a new folder."
        )
    if names and not force:
        held = "review" if is_review(folder) else "case"
        raise InputError(f"{folder} already holds a {held}. To replace it, add --force.")


def _foreign(folder: Path) -> list[str]:
    """List what a folder holds beside the files of a case, or of a review and its cases."""
    names = sorted(file.name for file in folder.iterdir())
    # A review.json that cannot be read may be the user's own.
    with suppress(InputError):
        audits = [x for x in Review(folder).names if is_case(folder / x)]
        own = {INDEX, SUMMARY, "report.html", *audits}
        others = [name for name in names if name not in own and not re.fullmatch(_LITTER, name)]
        return others + [f"{name}/{x}" for name in audits for x in _foreign(folder / name)]
    return [name for name in names if not _OWN.fullmatch(name) or MANIFEST not in names]


@contextmanager
def written_as_one(folder: Path, force: bool, called: Path | None = None) -> Iterator[Path]:
    """Gives a folder to fill, which takes the place of `folder` only if all goes well."""
    check_folder(folder, force)
    final = folder.resolve()
    draft = final.with_name(f".{final.name[:64]}.{os.urandom(4).hex()}.partial")
    parents = ExitStack()
    try:
        parents.enter_context(parents_made(draft))
        draft.mkdir(0o700 if final.exists() else 0o777)
        yield draft
        for file in filter(Path.is_file, draft.iterdir()):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        check_folder(folder, force)
        _put_in_place(draft, final)
    except OSError as error:
        raise not_written(f"save to {called or folder}", error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        parents.close()


def _put_in_place(draft: Path, final: Path) -> None:
    if not final.exists():
        draft.rename(final)
        return
    for file in filter(Path.is_file, draft.iterdir()):
        # A file that the earlier case lacked is as private as its manifest.
        olds = (old for old in (final / file.name, final / MANIFEST) if old.is_file())
        if old := next(olds, None):
            copy_access(old, file)
    copy_access(final, draft)
    # Linux swaps two folders in one step. Elsewhere the earlier case is, for an instant, beside it.
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    here = _AT_WORKING_FOLDER
    if swap and swap(here, os.fsencode(draft), here, os.fsencode(final), _EXCHANGE) == 0:
        return
    earlier = final.rename(draft.with_suffix(".earlier"))
    try:
        draft.rename(final)
    except BaseException:
        earlier.rename(final)
        raise
    shutil.rmtree(earlier, ignore_errors=True)
