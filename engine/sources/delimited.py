"""CSV and TSV. Every cell is read as text, and types are then decided on whole columns."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.sources.names import missing_markers, repeated_names
from faircube.engine.sources.paths import paths_sql
from faircube.engine.sources.table import Table
from faircube.engine.study.options import Source
from faircube.sql import text
from faircube.sql.columns import Column, Kind

_MARKERS = ("NA", "N/A", "NULL", "NaN")
# A leading zero marks a code, such as a postcode, and not a number.
_WHOLE = r"[+-]?(0|[1-9]\d{0,17})"
_NUMBER = rf"({_WHOLE}(\.\d*)?|[+-]?\.\d+)([eE][+-]?\d+)?"
_TYPES = {"integer": "BIGINT", "real": "DOUBLE"}


def read_delimited(db: DuckDB, files: Sequence[Path], options: Source) -> Table:
    delimiter = "\t" if files[0].suffix.lower() == ".tsv" else ","
    header = _header(files[0], delimiter, options.encoding)
    for file in files[1:]:
        if _header(file, delimiter, options.encoding) != header:
            raise InputError(f"{file.name} and {files[0].name} have different columns.")
    names = _distinct(header)
    declared = ", ".join(f"{text.string(name)}: 'VARCHAR'" for name in names)
    reader = (
        f"read_csv({paths_sql(files)}, auto_detect = false, header = true, "
        f"delim = {text.string(delimiter)}, quote = '\"', escape = '\"', "
        f"encoding = {text.string(options.encoding)}, hive_partitioning = false,\n"
        f"  columns = {{{declared}}})"
    )
    db.run(f"CREATE OR REPLACE TEMP TABLE cells_as_text AS SELECT * FROM {reader}")
    markers = missing_markers(options.missing, names)
    columns, selected, used = [], [], set()
    for name in names:
        kind, found = _kind(db, text.name(name), [*_MARKERS, *markers[name]])
        value = text.name(name)
        if found:
            value = f"CASE WHEN {value} NOT IN ({text.strings(found)}) THEN {value} END"
        value = f"CAST({value} AS {_TYPES[kind]})" if kind in _TYPES else value
        selected.append(value if value == text.name(name) else f"{value} AS {text.name(name)}")
        columns.append(Column(name, kind))
        used.update(found)
    select = f"SELECT{text.lines(selected)}\nFROM "
    return Table(
        scan=select + "cells_as_text",
        recipe=select + reader,
        columns=tuple(columns),
        repeated=repeated_names(header),
        notes=(f"Read as unknown: {listed(sorted(used))}.",) if used else (),
    )


def _header(file: Path, delimiter: str, encoding: str) -> list[str]:
    try:
        with file.open(encoding=encoding, newline="") as stream:
            header = next(csv.reader(stream, delimiter=delimiter), [])
    except (UnicodeError, LookupError, csv.Error) as error:
        raise InputError(f"{file.name} is not {encoding} text. Set --encoding.") from error
    if not header:
        raise InputError(f"{file.name} is empty.")
    return [name.lstrip("\ufeff") for name in header]


def _distinct(header: Sequence[str]) -> list[str]:
    names: dict[str, str] = {}
    for position, name in enumerate(header, start=1):
        while not name or name.lower() in names:
            name = f"{name or 'column'}_{position}"
        names[name.lower()] = name
    return list(names.values())


def _kind(db: DuckDB, column: str, markers: list[str]) -> tuple[Kind, list[str]]:
    """The column's kind, and the markers that occur in it."""
    [(found, whole, numbers, some_numbers, codes)] = db.rows(f"""
        SELECT LIST(v ORDER BY v) FILTER (marker),
          BOOL_AND(regexp_full_match(v, '{_WHOLE}')) FILTER (NOT marker),
          BOOL_AND(regexp_full_match(v, '{_NUMBER}')) FILTER (NOT marker),
          BOOL_OR(regexp_full_match(v, '{_NUMBER}')) FILTER (NOT marker),
          BOOL_OR(regexp_full_match(v, '0\\d+'))
        FROM (SELECT DISTINCT {column}, {column} IN ({text.strings(markers)}) FROM cells_as_text)
          AS t(v, marker)""")
    if whole or numbers:
        return "integer" if whole else "real", found or []
    return "mixed" if some_numbers and not codes else "text", found or []
