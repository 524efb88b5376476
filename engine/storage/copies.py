"""Copies objects to this machine, where the readers of local files take over.

A Parquet file's copy has holes in place of the columns that are not wanted. Nothing is decoded, so
it reads exactly as the original does; and a hole is no valid page, so reading one is an error.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from faircube.engine.backends.duckdb import connect
from faircube.engine.errors import InputError
from faircube.engine.storage.patience import Reply
from faircube.engine.storage.store import Store, StoredObject
from faircube.sql.files import paths_sql

Span = tuple[int, int]
Copies = Mapping[Path, StoredObject]
# Is a top-level column not wanted? It is given the name in the file, and any field id.
Unwanted = Callable[[str, int | None], bool]
Task = TypeVar("Task")

_THREADS = 8
_PIECE = 2**22
# Fewer bytes than this cost less than one more request.
_SMALL = 2**16
_MAGIC = b"PAR1"


def copy_whole(store: Store, copies: Copies) -> None:
    _create(store, copies)
    _fill(store, copies, {path: [(0, stored.size)] for path, stored in copies.items()})


def copy_footers(store: Store, copies: Copies) -> dict[Path, int]:
    """Enough of each Parquet file to tell its columns. Gives where each copied part starts."""

    def copy(path: Path) -> int:
        stored = copies[path]
        start = max(stored.size - _SMALL, 0)
        tail = _copy(store, stored, path, (start, stored.size)) if stored.size else b""
        footer = stored.size - 8 - int.from_bytes(tail[-8:-4], "little")
        if not tail.endswith(_MAGIC) or footer < len(_MAGIC):
            raise InputError(
                f"{store.url(stored.key)} is not Parquet, or it is cut short. Name only whole "
                "Parquet files; download a file of any other format first."
            )
        for piece in _pieces([(footer, start)]):
            _copy(store, stored, path, piece)
        return min(footer, start)

    _create(store, copies)
    return dict(zip(copies, in_parallel(copy, copies), strict=True))


def copy_columns(
    store: Store, copies: Copies, ends: Mapping[Path, int], unwanted: Unwanted
) -> None:
    """The rest, after `copy_footers`."""
    holes = _chunks([path for path, end in ends.items() if end], unwanted)
    _fill(store, copies, {path: _around(holes.get(path, []), end) for path, end in ends.items()})


def _chunks(paths: Sequence[Path], unwanted: Unwanted) -> dict[Path, list[Span]]:
    """Where the unwanted columns' pages lie."""
    if not paths:
        return {}
    # A database of its own, so that none remembers the files as they were before they were filled.
    with connect(threads=1) as db:
        schemas = db.rows(
            "SELECT file_name, LIST((name, field_id, num_children) ORDER BY column_id) "
            f"FROM parquet_schema({paths_sql(paths)}) GROUP BY 1"
        )
        # Some writers give a dictionary that is not there the offset 0.
        chunks = db.rows(
            "SELECT file_name, column_id, LEAST(NULLIF(dictionary_page_offset, 0), "
            f"data_page_offset), total_compressed_size FROM parquet_metadata({paths_sql(paths)})"
        )
    skipped = {file: list(_leaves(nodes[1:], unwanted)) for file, nodes in schemas}
    holes: dict[Path, list[Span]] = {}
    for file, leaf, start, size in chunks:
        if skipped[file][leaf] and start:
            holes.setdefault(Path(file), []).append((start, start + size))
    return holes


def _leaves(
    nodes: Iterable[tuple[str, int | None, int | None]], unwanted: Unwanted
) -> Iterator[bool]:
    """For each leaf of a schema that is listed depth first: is its top-level column unwanted?"""
    inside, is_unwanted = 0, False
    for name, field_id, children in nodes:
        is_unwanted = is_unwanted if inside else unwanted(name, field_id)
        inside = max(inside - 1, 0) + (children or 0)
        if not children:
            yield is_unwanted


def _around(holes: Iterable[Span], end: int) -> list[Span]:
    """All but the holes, so that indexes and Bloom filters are copied wherever they lie."""
    spans: list[Span] = []
    at = 0
    for start, stop in [*sorted(holes), (end, end)]:
        if at < min(start, end):
            is_near = bool(spans) and at - spans[-1][1] < _SMALL
            spans.append((spans.pop()[0] if is_near else at, min(start, end)))
        at = max(at, stop)
    return spans


def _create(store: Store, copies: Copies) -> None:
    for path, stored in copies.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Two keys that differ only in letter case must not become one file.
            with path.open("xb") as stream:
                stream.truncate(stored.size)
        except OSError as error:
            raise _no_room(store, stored, error) from error


def _fill(store: Store, copies: Copies, spans: Mapping[Path, Iterable[Span]]) -> None:
    pieces = [(path, piece) for path, own in spans.items() for piece in _pieces(own)]
    in_parallel(lambda task: len(_copy(store, copies[task[0]], *task)), pieces)


def _pieces(spans: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        yield from ((at, min(at + _PIECE, end)) for at in range(start, end, _PIECE))


def _copy(store: Store, stored: StoredObject, path: Path, span: Span) -> bytes:
    content = store.read(stored, *span)
    try:
        with path.open("r+b") as stream:
            stream.seek(span[0])
            stream.write(content)
    except OSError as error:
        raise _no_room(store, stored, error) from error
    return content


def in_parallel(work: Callable[[Task], Reply], tasks: Iterable[Task]) -> list[Reply]:
    pool = ThreadPoolExecutor(_THREADS)
    try:
        return list(pool.map(work, tasks))
    finally:
        # Those under way end when the store is closed.
        pool.shutdown(wait=False, cancel_futures=True)


def _no_room(store: Store, stored: StoredObject, error: OSError) -> InputError:
    return InputError(
        f"Cannot copy {store.url(stored.key)} to the temporary folder: {error.strerror}. "
        "Set TMPDIR to another."
    )
