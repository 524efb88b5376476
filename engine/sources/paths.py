"""From a path, a glob or a folder to the files that it names."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from faircube.engine.errors import InputError, nearest
from faircube.engine.settings.bundled import BUNDLED, PREFIX, bundled_file, is_bundled
from faircube.engine.settings.urls import masked
from faircube.engine.sources.lakes import kept_rows
from faircube.engine.sources.lakes.partitions import Folders, folders_below
from faircube.engine.storage.listing import is_hidden


def find_files(source: str) -> tuple[Path, ...]:
    if is_bundled(source):
        return (bundled_file(source),)
    path = Path(source).expanduser().absolute()
    if path.is_dir():
        found = [x for x in path.rglob("*") if not any(map(is_hidden, x.relative_to(path).parts))]
    elif path.exists():
        # A table holds no other format, so a list that was put beside its files can be read.
        if path.is_file() and _is_parquet(path):
            _check_plain([path])
        return (path,)
    else:
        pattern = str(Path(source).expanduser())
        found = [Path(name).absolute() for name in glob.glob(pattern, recursive=True)]  # noqa: PTH207
    files = tuple(sorted(file for file in found if file.is_file()))
    if not files:
        raise _nothing_at(source, path)
    _check_plain(files)
    return files


def partition_folders(source: str, files: Sequence[Path]) -> Folders:
    """Those below the named folder, or below the part of a glob that has no wildcard."""
    path = Path(source).expanduser()
    if not path.exists():
        path = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
    return folders_below(path.absolute().parts, (file.parts for file in files))


def _nothing_at(source: str, path: Path) -> InputError:
    if source.lower().startswith(PREFIX):
        return InputError(f"There is no bundled table {source}. Give one of {', '.join(BUNDLED)}.")
    if path.is_dir():
        return InputError(f"The folder {source} holds no files.")
    if (shown := masked(source)) != source:
        return InputError(
            f"There is no file {shown}. Check the path, or write a URL as "
            "scheme://user@host/database."
        )
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    guess = nearest(path.name, beside, cutoff=0.8)
    hint = f"Did you mean {Path(source).with_name(guess)}?" if guess else "Check the path."
    return InputError(f"There is no file {source}. {hint}")


def _is_parquet(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(4) == b"PAR1"
    return False


def _check_plain(files: Sequence[Path]) -> None:
    # A link may lead into a table, and a table's own folder may be a link.
    places = {
        Path(spell(x)).as_posix() for x in files for spell in (os.path.normpath, os.path.realpath)
    }
    kept_rows.check_plain(sorted(places), _look)


def _look(folders: list[str]) -> Iterator[list[str]]:
    for folder in folders:
        found = next(os.walk(folder), None)
        yield ["", *found[2]] if found else []


def table_format(source: str) -> str | None:
    """Of a table's folder or an Iceberg table's metadata file, if faircube can read it."""
    path = Path(source).expanduser().absolute()
    if path.is_file():
        return kept_rows.ICEBERG if kept_rows.iceberg_metadata(path.as_posix()) else None
    return kept_rows.readable_table(path.as_posix(), _look)
