"""Stata, SPSS and SAS files, with their value labels in place of the codes."""

from collections.abc import Mapping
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
    columns = [_labelled(column, labels.get(column.name, {})) for column in frame]
    mixed = (
        new.name
        for old, new in zip(frame, columns, strict=True)
        if old.dtype.is_numeric()
        and new.dtype == pl.String
        and new.cast(pl.Float64, strict=False).count()
    )
    return read_frame(db, pl.DataFrame(columns), mixed=frozenset(mixed))


def _catalogued(file: File, formats: Mapping[str, str | None]) -> dict[str, Any]:
    """SAS keeps value labels in a catalogue beside the data."""
    beside = (file.path.with_suffix(".sas7bcat"), file.path.with_name("formats.sas7bcat"))
    catalogue = next((path for path in beside if path.is_file()), None)
    if catalogue is None:
        return {}
    sets = pyreadstat.read_sas7bcat(str(catalogue), output_format="polars")[1].value_labels
    return {
        name: sets.get((form or "").rstrip("0123456789."), {}) for name, form in formats.items()
    }


def _labelled(column: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    # These formats store most whole numbers as floats.
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if (column == column.cast(pl.Int64, strict=False).fill_null(0)).all():
            column = column.cast(pl.Int64)
    present = set(column.drop_nulls().unique()) if labels else set()
    used = {value: labels[value] for value in present if value in labels}
    if not used:
        return column
    return column.replace_strict(used, default=column.cast(pl.String), return_dtype=pl.String)
