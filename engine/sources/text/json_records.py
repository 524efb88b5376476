"""JSON: a list of objects, or one object to a line. Values are read as text, like a CSV's."""

from pathlib import Path

from faircube.engine import limits
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.cells.header import column_names, tidied
from faircube.engine.sources.table import Part
from faircube.engine.sources.text.delimited import kept_on_disk
from faircube.engine.sources.text.text_files import as_utf8
from faircube.sql import quoting
from faircube.sql.files import paths_sql


def read_json(db: DuckDB, file: File, options: Source) -> Part:
    source = as_utf8(file, options.encoding, db.folder, keep_mark=False)
    with source.path.open("rb") as stream:
        form = "array" if stream.read(4096).lstrip().startswith(b"[") else "unstructured"

    def objects(path: Path, packing: str = "uncompressed") -> str:
        return (
            f"read_json_objects({paths_sql([path])}, format = '{form}', "
            f"compression = '{packing}', hive_partitioning = false)"
        )

    keys = _keys(db, objects(source.path), file)
    # Keys that differ only in case or spaces, from one object to the next, are one column.
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(tidied(key).lower(), []).append(key)
    header = tuple(tidied(alike[0]) for alike in spellings.values())
    names = column_names(header)
    pointers = quoting.strings("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
    picked = [[f"cells[{keys.index(key) + 1}]" for key in alike] for alike in spellings.values()]
    selected = [
        f"COALESCE({', '.join(alike)}) AS {quoting.name(name)}"
        for alike, name in zip(picked, names, strict=True)
    ]

    def extracted(source: str) -> str:
        return f"(SELECT JSON_EXTRACT_STRING(json, [{pointers}]) AS cells FROM {source})"

    clashes = {
        folded: f"BOOL_OR(LEAST({', '.join(cells)}) <> GREATEST({', '.join(cells)}))"
        for folded, cells in zip(spellings, picked, strict=True)
        if len(cells) > 1
    }
    doubts = {}
    if clashes:
        [row] = db.rows(
            f"SELECT {', '.join(clashes.values())} FROM {extracted(objects(source.path))}"
        )
        doubts = {
            folded: f"An object in {file.name} has keys {listed(spellings[folded])}. Rename one."
            for folded, clash in zip(clashes, row, strict=True)
            if clash
        }
    select = f"SELECT{quoting.lines(selected)}\nFROM "
    recipe = None
    if file.origin and source.path == file.path:
        packing = "uncompressed" if file.origin == file.path else "gzip"
        recipe = select + extracted(objects(file.origin, packing))
    return Part(
        scan=kept_on_disk(db, select + extracted(objects(source.path))),
        recipe=recipe,
        names=names,
        header=header,
        doubts=doubts,
        machine_written=frozenset(names),
        notes=() if options.encoding else source.notes,
    )


def _keys(db: DuckDB, objects: str, file: File) -> list[str]:
    """Every key of every object, in the order in which the objects have them."""
    [(total, others, nested)] = db.rows(
        "SELECT COUNT(*), COUNT(*) FILTER (JSON_TYPE(json) <> 'OBJECT'), "
        "COUNT(*) FILTER (LIST_HAS_ANY(JSON_TYPE(json, '$.*'), ['ARRAY', 'OBJECT'])) "
        f"FROM {objects}"
    )
    if others or total == nested == 1:
        raise InputError(
            f"{file.name} is not a list of objects, nor one object to a line. Save just the "
            "records, each as an object."
        )
    found = db.rows(
        "SELECT key FROM (SELECT UNNEST(keys) AS key, GENERATE_SUBSCRIPTS(keys, 1) AS place "
        f"FROM (SELECT DISTINCT JSON_KEYS(json) AS keys FROM {objects})) "
        f"GROUP BY key ORDER BY MAX(place), key LIMIT {limits.COLUMNS + 1}"
    )
    if not found:
        raise InputError(f"There is nothing to audit: {file.name} has no records.")
    return [key for (key,) in found]
