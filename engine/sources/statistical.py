"""Stata, SPSS and SAS files, with their value labels in place of the codes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.sources.archives import File
from faircube.engine.sources.frames import read_frame
from faircube.engine.sources.table import Part
from faircube.sql.value_labels import ValueLabels, told_apart

_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(db: DuckDB, file: File, options: Source) -> Part:
    read = getattr(pyreadstat, _READERS[Path(file.name).suffix.lower()])
    encoding = {"encoding": options.encoding} if options.encoding else {}
    try:
        frame, about = read(str(file.path), output_format="polars", **encoding)
        labels = about.variable_value_labels or _catalogued(file, about.original_variable_types)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {file.name}: {error}. Export it again, or set --encoding."
        ) from error
    # Some formats simply end early when they are cut short.
    if about.number_rows not in (None, frame.height):
        raise InputError(
            f"{file.name} is cut short: it has {frame.height:,} of its {about.number_rows:,} rows."
        )
    columns, coded, mixed = [], {}, set()
    for stored in frame:
        column = _numbers(stored, about.readstat_variable_types.get(stored.name))
        if texts := _texts(column, labels.get(column.name, {})):
            is_number, bare = column.dtype.is_numeric(), column.cast(pl.String)
            pairs = tuple((_spelled(code), text) for code, text in texts.items())
            coded[column.name] = ValueLabels(pairs, is_number)
            if is_number:
                bare = bare.str.strip_suffix(".0")
            column = column.replace_strict(texts, default=bare, return_dtype=pl.String)
            if is_number and column.cast(pl.Float64, strict=False).count():
                mixed.add(column.name)
        columns.append(column)
    return replace(read_frame(db, pl.DataFrame(columns), mixed=frozenset(mixed)), labels=coded)


def _catalogued(file: File, formats: Mapping[str, str | None]) -> dict[str, Any]:
    """SAS keeps value labels in a catalogue beside the data."""
    beside = (file.path.with_suffix(".sas7bcat"), file.path.with_name("formats.sas7bcat"))
    catalogue = next((path for path in beside if path.is_file()), None)
    if catalogue is None or Path(file.name).suffix.lower() not in (".sas7bdat", ".xpt"):
        return {}
    sets = pyreadstat.read_sas7bcat(str(catalogue), output_format="polars")[1].value_labels
    named = {_format_name(form): labels for form, labels in sets.items()}
    return {name: named.get(_format_name(form), {}) for name, form in formats.items() if form}


def _format_name(form: str) -> str:
    """Without the width and the point, which the data and the catalogue need not agree on."""
    return form.rstrip("0123456789.").upper()


def _numbers(column: pl.Series, stored_as: str | None) -> pl.Series:
    if not column.dtype.is_float():
        return column
    column = column.fill_nan(None)
    if stored_as == "float":
        # The reader widens 0.7 to 0.699999988, which a cut-off at 0.7 would take as below it.
        column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    # These formats store most whole numbers as floats.
    is_whole = (column == column.cast(pl.Int64, strict=False).fill_null(0)).all()
    return column.cast(pl.Int64) if is_whole else column


def _texts(column: pl.Series, labels: Mapping[Any, str]) -> dict[Any, str]:
    """The text for each labelled code that occurs. No two codes get the same one."""
    present = column.drop_nulls().unique().sort().to_list() if labels else []
    used = {code: labels[code] for code in present if labels.get(code, "").strip()}
    shared = Counter(used.get(code, _spelled(code)) for code in present)
    return {
        code: told_apart(label, _spelled(code)) if shared[label] > 1 else label
        for code, label in used.items()
    }


def _spelled(code: object) -> str:
    return str(code).removesuffix(".0") if isinstance(code, float) else str(code)
