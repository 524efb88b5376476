"""The current rows of an Iceberg table, read from its folder with no catalog."""

import re
from collections import Counter

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.sources.lakes.kept_rows import ICEBERG_FOLDERS, iceberg_metadata
from faircube.engine.sources.lakes.lake_tables import reading, spilled_part
from faircube.engine.sources.lakes.narrowing import Needed, unneeded
from faircube.engine.sources.table import Part
from faircube.engine.storage.folders import Folder

_HINT = "version-hint.text"
_NUMBERED = re.compile(r".*/v?(\d+)(?:-[^/]*|\.gz)?\.metadata\.json(?:\.gz)?")


def read_iceberg(db: DuckDB, folder: Folder, named: str | None, needed: Needed) -> Part:
    """`named` is a metadata file. Without one, the newest is read."""
    optional("pyiceberg.io.pyarrow", "iceberg")
    from faircube.engine.sources.lakes.iceberg_files import Snapshot

    with reading(folder, "Iceberg"):
        name = named or _newest(db, folder)
        snapshot = Snapshot(folder, name)
        left = unneeded(snapshot.columns, needed)
        return spilled_part(db, snapshot.batches(left), snapshot.columns, left)


def _newest(db: DuckDB, folder: Folder) -> str:
    names = [x for inner in ICEBERG_FOLDERS for x in folder.listed(inner) if iceberg_metadata(x)]
    places = {name.rpartition("/")[0] for name in names}
    numbers = {name: int(found[1]) for name in names if (found := _NUMBERED.fullmatch(name))}
    # A number is used twice after a commit that failed, or if the table was made anew.
    if len(places) != 1 or len(numbers) < len(names) or max(Counter(numbers.values()).values()) > 1:
        raise InputError(
            f"The folder {folder.shown} does not tell which version of its Iceberg table is "
            "current. Name the .metadata.json file that its catalog gives."
        )
    newest = max(numbers, key=numbers.__getitem__)
    # A table with no catalog commits by writing the next numbered file.
    if not folder.has(f"{places.pop()}/{_HINT}"):
        db.log.notes.append(
            f"The Iceberg table was read at its newest metadata file, {newest}. Only its catalog "
            "knows that this was committed: to be sure, name the file that the catalog gives."
        )
    return newest
