"""Picks the reader for a source, and makes one table of its files."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from faircube.engine.backends.confinement import CATALOG
from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.settings.bundled import bundled_file, is_bundled
from faircube.engine.settings.catalogue import flag_of
from faircube.engine.settings.options import Source
from faircube.engine.settings.urls import is_stored
from faircube.engine.sources.archives import STANDARD_INPUT, File, spooled, unpacked
from faircube.engine.sources.checksums import digest
from faircube.engine.sources.databases.database import read_database
from faircube.engine.sources.frames import read_arrow, read_frame
from faircube.engine.sources.hmda import with_derived_groups
from faircube.engine.sources.hmda_register import as_public, with_id_as_text
from faircube.engine.sources.hmda_values import with_zeros
from faircube.engine.sources.lakes.kept_rows import ICEBERG, iceberg_metadata
from faircube.engine.sources.lakes.narrowing import Needed
from faircube.engine.sources.lakes.parquet import read_parquet
from faircube.engine.sources.lakes.partitions import Folders
from faircube.engine.sources.names import check_same_columns
from faircube.engine.sources.parts import of_one_type
from faircube.engine.sources.paths import find_files, partition_folders, table_format
from faircube.engine.sources.shared import once
from faircube.engine.sources.table import NeedsEveryColumn, Part, Table
from faircube.engine.sources.typed import queried, typed
from faircube.engine.storage.folders import Folder, LocalFolder
from faircube.sql import quoting

_Reader = Callable[[DuckDB, File, Source], Part]

_UNTYPED = ("text", "workbook", "JSON")
_SIGNATURES = {
    b"PAR1": "Parquet",
    b"ARROW1": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"SQLite format 3\0": "SQLite",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_EXTENSIONS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON"),
    **dict.fromkeys([".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt"], "statistical"),
    **dict.fromkeys([".arrow", ".feather"], "Arrow"),
    ".parquet": "Parquet",
    ".xlsx": "workbook",
}
# An option that would be passed over in silence is refused.
_APPLIES_TO = {
    "table": ("DuckDB", "SQLite", "database"),
    "pull": ("DuckDB", "SQLite", "database", "Spark"),
    "sheet": ("workbook",),
    **dict.fromkeys(["delimiter", "skip_ragged"], ("text",)),
    **dict.fromkeys(["header_names", "header_row"], ("text", "workbook")),
}


def read_source(db: DuckDB, data: object, options: Source, used: Needed = set) -> Table:
    """Of a delimited file, only the columns that are `used` need be read."""
    if options.table and options.query:
        raise InputError("Give --table or --query, not both.")
    source = os.fspath(data) if isinstance(data, (str, os.PathLike)) else None
    if source and is_bundled(source):
        return read_source(db, bundled_file(source), options)
    try:
        if source is None:
            check_options("frame", options)
            return as_table(db, read_frame(db, data), options)
        if source == STANDARD_INPUT or Path(source).is_fifo() or Path(source).is_char_device():
            piped = spooled(source, db.folder)
            origin = {"bytes": piped.path.stat().st_size, "sha256": digest(piped.path)}
            return replace(_read_files(db, [piped], options, (), used), origin=origin)
        if kind := table_format(source):
            check_options(kind, options)
            path = Path(source).expanduser().absolute()
            metadata = iceberg_metadata(path.as_posix()) if path.is_file() else None
            folder = LocalFolder(path.parents[metadata.count("/")] if metadata else path, db.log)
            return as_table(db, read_lake_table(db, folder, kind, metadata, set), options)
        paths = find_files(source)
        db.log.will_read(paths)
        files = [File(path, path.name, path) for path in paths]
        table = _read_files(db, files, options, partition_folders(source, paths), used)
        return replace(table, files=paths)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error
    except QueryError as error:
        raise InputError(f"Cannot read {source or 'the frame'}: {error.reason}") from error


def declared_files(sources: Iterable[object]) -> list[Path]:
    paths = (os.fspath(each) for each in sources if isinstance(each, (str, os.PathLike)))
    plain = (x for x in paths if x != STANDARD_INPUT and not (is_stored(x) or table_format(x)))
    return [file for path in plain for file in find_files(path)]


def _read_files(
    db: DuckDB, packed: Sequence[File], options: Source, folders: Folders, used: Needed
) -> Table:
    files = [file for each in packed for file in unpacked(each, db.folder)]
    formats = {_format(file): file.name for file in files}
    kind = next(iter(formats))
    if len(formats) > 1 or (kind == "DuckDB" and len(files) > 1):
        examples = formats.values() if len(formats) > 1 else [file.name for file in files[:2]]
        raise InputError(
            f"Files such as {listed(examples)} cannot be one table. Name just those to read, with "
            "a glob such as 'folder/*.parquet'."
        )
    check_options(kind, options)
    db.log.formats.add(kind)
    if kind == "DuckDB":
        return read_database(db, files[0], options, _query(db, options, CATALOG))
    if kind in _UNTYPED:
        from faircube.engine.sources.cells.cleaning import clean
        from faircube.engine.sources.text.delimited import read_delimited

        def cleaned(read: _Reader) -> Table:
            parts = [as_public(read(db, file, options)) for file in files]
            part = with_zeros(db, _joined(parts, files), options)
            return clean(db, part, with_id_as_text(options, part))

        def table() -> Table:
            if kind == "text" and len(files) == 1:
                with suppress(NeedsEveryColumn):
                    return cleaned(partial(read_delimited, used=used))
            return cleaned(_reader(kind))

        reading = replace(options, preset=None, query=None, where=(), define=(), connect=False)
        key = tuple(each.path for each in packed), tuple(db.log.stamps.get(x.path) for x in packed)
        return with_query(db, once(db, (key, reading), table), options)
    if kind == "Parquet":
        read = read_parquet(db, files, folders)
        files, parts = list(read), list(read.values())
    else:
        parts = [_reader(kind)(db, file, options) for file in files]
    part = as_one_part(db, parts, files)
    return _typed(db, part, options) if kind == "SQLite" else as_table(db, part, options)


def as_one_part(db: DuckDB, parts: Sequence[Part], files: Sequence[File]) -> Part:
    """Of files that carry their own types."""
    if len(parts) > 1:
        check_same_columns({file.name: part.names for file, part in zip(files, parts, strict=True)})
        parts = of_one_type(db, parts, [file.name for file in files])
    return _joined(parts, files)


def as_table(db: DuckDB, part: Part, options: Source) -> Table:
    return with_query(db, _typed(db, part, options), options)


def _typed(db: DuckDB, part: Part, options: Source) -> Table:
    return typed(db, with_zeros(db, part, options), options.missing)


def read_lake_table(
    db: DuckDB, folder: Folder, kind: str, metadata: str | None, needed: Needed
) -> Part:
    """`metadata` is the file by which an Iceberg table was named, if it was."""
    if kind == ICEBERG:
        from faircube.engine.sources.lakes.iceberg import read_iceberg

        return read_iceberg(db, folder, metadata, needed)
    from faircube.engine.sources.lakes.delta import read_delta

    return read_delta(db, folder, needed)


def _reader(kind: str) -> _Reader:
    """Each is imported only when its format is met, since some libraries are slow to load."""
    read: _Reader
    if kind == "text":
        from faircube.engine.sources.text.delimited import read_delimited as read
    elif kind == "workbook":
        from faircube.engine.sources.workbooks.workbook import read_workbook as read
    elif kind == "JSON":
        from faircube.engine.sources.text.json_records import read_json as read
    elif kind == "SQLite":
        from faircube.engine.sources.databases.sqlite import read_sqlite as read
    elif kind == "statistical":
        from faircube.engine.sources.statistical import read_statistical as read
    else:
        read = read_arrow
    return read


def _format(file: File) -> str:
    with file.path.open("rb") as stream:
        start = stream.read(64)
    if file.is_workbook:
        return "workbook"
    if start[8:12] == b"DUCK":
        return "DuckDB"
    signed = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
    is_json = b"".join(start.split()).startswith((b'{"', b'[{"'))
    return signed or _EXTENSIONS.get(Path(file.name).suffix.lower(), "JSON" if is_json else "text")


def check_options(kind: str, options: Source) -> None:
    for name, kinds in _APPLIES_TO.items():
        if getattr(options, name) and kind not in kinds:
            raise InputError(
                f"{flag_of(name)} is for a {' or '.join(kinds)} source, and this is not one."
            )


def _joined(parts: Sequence[Part], files: Sequence[File]) -> Part:
    """Files of one layout, matched by their columns' names."""
    first = parts[0]
    if len(parts) == 1:
        return first
    check_same_columns({file.name: part.names for file, part in zip(files, parts, strict=True)})
    columns = ", ".join(f"{quoting.name(name)} AS {quoting.name(name)}" for name in first.names)

    def union(selects: Sequence[str]) -> str:
        return "\nUNION ALL\n".join(f"SELECT {columns} FROM ({select})" for select in selects)

    recipes = [part.recipe for part in parts if part.recipe]
    return replace(
        first,
        scan=union([part.scan for part in parts]),
        recipe=union(recipes) if len(recipes) == len(parts) else None,
        is_one_dialect=len({part.delimiter for part in parts}) == 1,
        machine_written=frozenset.intersection(*(part.machine_written for part in parts)),
        mixed=frozenset().union(*(part.mixed for part in parts)),
        ragged=sum(part.ragged for part in parts),
        summaries=sum(part.summaries for part in parts),
        doubts={name: doubt for part in parts for name, doubt in part.doubts.items()},
        remarks={n: [r for part in parts for r in part.remarks.get(n, ())] for n in first.names},
        notes=tuple(note for part in parts for note in part.notes),
    )


def with_query(
    db: DuckDB, table: Table, options: Source, joined: Mapping[str, Table] | None = None
) -> Table:
    query = _query(db, options, None)
    table = queried(db, table, query, joined or {}) if query else table
    derived, originals = (
        partial(with_derived_groups, definitions=options.define),
        table.with_originals,
    )
    return replace(derived(table), with_originals=originals and (lambda: derived(originals())))


def _query(db: DuckDB, options: Source, catalog: str | None) -> str | None:
    if options.query is None:
        return None
    from faircube.sql.user_sql import UnreadableSQLError, read_query

    try:
        query = read_query(options.query, catalog)
    except UnreadableSQLError as error:
        raise InputError(f"--query cannot be read: {error}.") from error
    db.check(query)
    return query
