"""What the readers of Delta Lake and Iceberg share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.sources.lakes.narrowing import leaving
from faircube.engine.sources.table import Part
from faircube.engine.storage.folders import Folder


def spilled_part(
    db: DuckDB, batches: Iterable[object], names: Sequence[str], left: Sequence[str]
) -> Part:
    """From Arrow batches of all but the columns that were left."""
    scan = db.spilled(map(pl.DataFrame, batches))  # type: ignore[arg-type]
    if scan is None:
        raise InputError("There is nothing to audit: the source has no records.")
    # DuckDB renames a column that differs from another only in letter case.
    read = iter(name for name, _ in db.types(scan))
    spelled = tuple(name if name in left else next(read) for name in names)
    return leaving(Part(scan=scan, names=spelled, header=tuple(names)), left)


@contextmanager
def reading(folder: Folder, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # The libraries raise plain exceptions, as for a log or a data file that is damaged.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].replace(str(folder.path), folder.shown)
        raise InputError(
            f"Cannot read the {kind} table {folder.shown}: {reason[:400].rstrip('.')}."
        ) from error
