"""The current rows of a Delta Lake table. Its files also hold those that were deleted."""

from pathlib import Path
from urllib.parse import unquote

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.sources.table import Part


def read_delta(db: DuckDB, folder: Path) -> tuple[Part, tuple[Path, ...]]:
    """Also gives the files that the rows rest on."""
    deltalake = optional("deltalake", "delta")
    try:
        table = deltalake.DeltaTable(str(folder))
        held = [_on_disk(uri) for uri in table.file_uris()]
        # Unlike the Arrow dataset, the query engine honours deletion vectors.
        rows = deltalake.QueryBuilder().register("current", table).execute("SELECT * FROM current")
        scan = db.spilled(map(pl.DataFrame, rows))
    except InputError:
        raise
    # Its query engine raises plain exceptions, as for a data file that is missing.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot read the Delta Lake table {folder}: {reason}.") from error
    if scan is None:
        raise InputError("There is nothing to audit: the source has no records.")
    names = tuple(name for name, _ in db.types(scan))
    log = sorted(file for file in (folder / "_delta_log").glob("*.json"))
    return Part(scan=scan, names=names, header=names), (*sorted(held), *log[-1:])


def _on_disk(uri: str) -> Path:
    """A partition's folder is itself named with escapes, so undo no more of them than it takes."""
    path = uri.removeprefix("file://")
    for spelling in (unquote(path), path) if uri != path else (path, unquote(path)):
        if Path(spelling).is_file():
            return Path(spelling)
    raise InputError(f"Cannot read the Delta Lake table: its data file {path} is missing.")
