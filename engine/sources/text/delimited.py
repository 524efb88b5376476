"""Delimited text. The dialect is always explicit, and every cell is read as text."""

import csv
import io
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from faircube.engine import limits
from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file
from faircube.engine.settings.options import Source
from faircube.engine.sources import hmda_register
from faircube.engine.sources.archives import File
from faircube.engine.sources.cells.header import SAMPLE_ROWS, column_names, find_header, usual_width
from faircube.engine.sources.hmda_values import read_for_zeros
from faircube.engine.sources.lakes.narrowing import Needed
from faircube.engine.sources.table import Part
from faircube.engine.sources.text.csv_repair import regularised
from faircube.engine.sources.text.text_files import Text, as_utf8, not_text
from faircube.sql import quoting
from faircube.sql.cleaning import LABEL_COLUMNS, emptied, fingerprint_sql
from faircube.sql.files import paths_sql, plain_parquet_sql

# On a tie the first wins. A comma also divides decimals, and so comes last.
_DELIMITERS = ("\t", ";", "|", ",")
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_DUCKDB_ENCODINGS = {
    "utf-8": "utf-8",
    "utf-16": "utf-16",
    "cp1252": "latin-1",
    "iso8859-1": "latin-1",
}


def read_delimited(db: DuckDB, file: File, options: Source, used: Needed = set) -> Part:
    """Every row is checked, but only the columns that are `used` need be kept."""
    source = as_utf8(file, options.encoding, db.folder)
    start = _start_of(source)
    delimiter = _delimiter(start, options)
    is_filed = delimiter == "|" and hmda_register.has_records(start)
    header = find_header(_rows(start, delimiter, is_quoted=not is_filed), options, file.name)
    names = column_names(header.cells)
    # A register is filed with no quoting, so a stray mark in an address must not join two records.
    is_unquoted = names == hmda_register.FIELDS and delimiter == "|" and '\n"2"' not in start

    def reader(path: Path, more: str = "", skip: int = header.rows) -> str:
        columns = ", ".join(f"{_key(name)}: 'VARCHAR'" for name in names)
        quote = "" if is_unquoted and path in (source.path, file.origin) else '"'
        return (
            f"SELECT * FROM read_csv({paths_sql([path])}, auto_detect = false, header = false, "
            f"skip = {skip},\n  delim = {quoting.string(delimiter)}, quote = '{quote}', "
            f"escape = '{quote}', max_line_size = {limits.ROW_BYTES}, "
            f"hive_partitioning = false{more},\n"
            f"  columns = {{{columns}}})"
        )

    unused = _unused(source, names, header.cells, used)
    # The first columns show whether any row may be a total, a footnote or the header again.
    kept = {*names[:LABEL_COLUMNS], *(name for name in names if name not in unused)}
    kept |= read_for_zeros(names, kept)

    def parsed(select: str) -> str:
        if not unused:
            return kept_on_disk(db, select)
        own = kept_on_disk(db, f"SELECT {quoting.names(sorted(kept))} FROM ({select})")
        return emptied(own, names, set(names) - kept)

    ragged, summaries, is_regular = 0, 0, True
    notes: tuple[str, ...] = ()
    try:
        scan = parsed(reader(source.path))
    except QueryError:
        # DuckDB says only that something is wrong. Find what, and mend it if it is harmless.
        regular = regularised(
            source, delimiter, header.rows, len(names), options, db.folder, is_unquoted=is_unquoted
        )
        ragged, summaries = regular.ragged, regular.summaries
        notes, is_regular = regular.notes, False
        scan = parsed(reader(regular.path, skip=0))

    recipe, origin = None, None if unused else file.origin
    if origin == source.path and is_regular:
        recipe = reader(source.path)
    elif origin and (encoding := _DUCKDB_ENCODINGS.get(source.encoding)):
        packing = "none" if origin == file.path else "gzip"
        way = f", encoding = '{encoding}', compression = '{packing}'"
        lenient = ("", ", strict_mode = false", ", ignore_errors = true")
        recipe = _same_rows(db, scan, [reader(origin, way + more) for more in lenient])
    return Part(
        scan=scan,
        recipe=recipe,
        names=names,
        header=header.cells,
        is_sheet=True,
        delimiter=delimiter,
        unused=unused,
        ragged=ragged,
        summaries=summaries,
        doubts=header.doubts,
        notes=(*(() if options.encoding else source.notes), *header.notes, *notes),
    )


def _unused(
    source: Text, names: tuple[str, ...], header: tuple[str, ...], used: Needed
) -> frozenset[str]:
    # The cells decide what becomes of a column whose name is blank or repeated.
    if names != header or names == hmda_register.FIELDS:
        return frozenset()
    unused = frozenset(names).difference(used(list(names)))
    # A few are not worth the chance of a second reading. DuckDB checks only the bytes it keeps.
    return unused if len(unused) >= len(names) / 2 and source.is_valid() else frozenset()


def kept_on_disk(db: DuckDB, select: str) -> str:
    """Parse once: every later pass reads only the columns that it needs, in bounded memory."""
    path = scratch_file(db.folder, ".parquet")
    how = "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false"
    # Each thread holds a row group, which cannot spill to disk.
    how += ", ROW_GROUP_SIZE 30720"
    db.run(f"COPY ({select}) TO {quoting.string(str(path))} ({how})")
    return plain_parquet_sql([path])


def _key(name: str) -> str:
    """A string with a line break is an expression, and a struct's key cannot be one."""
    return quoting.string(name) if name.isprintable() else quoting.name(name)


def _same_rows(db: DuckDB, scan: str, recipes: list[str]) -> str | None:
    """The first recipe that is shown to give the rows that were read."""
    expected = db.rows(fingerprint_sql(scan))
    for recipe in recipes:
        with suppress(QueryError):
            if db.rows(fingerprint_sql(recipe)) == expected:
                return recipe
    return None


def _start_of(source: Text) -> str:
    try:
        with source.path.open(encoding="utf-8-sig", newline="") as stream:
            start = stream.read(limits.ROW_BYTES)
    except UnicodeError as error:
        raise not_text(source.file, source.encoding) from error
    if start[:1000].count("\0") > 2:
        raise InputError(
            f"{source.file.name} is not text, nor any format that faircube reads. If it is UTF-16 "
            "with no byte-order mark, add --encoding utf-16-le."
        )
    if len(start) < limits.ROW_BYTES:
        return start
    whole_lines = start[: max(start.rfind("\n"), start.rfind("\r")) + 1]
    if not whole_lines:
        raise InputError(
            f"Line 1 of {source.file.name} is longer than the limit, {limits.ROW_BYTES:,} bytes."
        )
    return whole_lines


def _rows(start: str, delimiter: str, *, is_quoted: bool = True) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
    lines = io.StringIO(start, newline="")
    marks: Final = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", quoting=marks)
    return list(islice(rows, SAMPLE_ROWS))


def _delimiter(start: str, options: Source) -> str:
    if options.delimiter:
        delimiter = _NAMED.get(options.delimiter, options.delimiter)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise InputError("--delimiter must be one character, or tab, or space.")
        return delimiter
    # Excel's own way to say it.
    if start[:4].lower() == "sep=" and start[5:6] in ("\r", "\n"):
        return start[4]
    if hmda_register.has_records(start):
        return "|"

    def fit(delimiter: str) -> tuple[bool, int, int]:
        width, rows = usual_width(_rows(start, delimiter))
        return width > 1, rows, width

    best = max(_DELIMITERS, key=fit)
    if fit(best)[0]:
        return best
    # One column, unless names were given for more: then only spaces can divide them.
    return " " if "," in ",".join(options.header_names) else ","
