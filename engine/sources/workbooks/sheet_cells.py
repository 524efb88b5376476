"""A sheet's cells. A workbook stores times of day and durations as dates, and they are not."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import fastexcel
import polars as pl

Load = Callable[..., fastexcel.ExcelSheet]

# Day 0, in each of Excel's two calendars.
_DAY_ZERO = r"^(1899-12-3[01]|1904-01-01) "
# OpenDocument writes a time of day as a duration. The reader gives any other duration as blank.
_NO_TIME_OF_DAY = re.compile(rb'time-value="(?!PT([01]?\d|2[0-3])H\d\d?M[\d.]+S")')
# Any longer span, counted from day 0, is a date.
_LONGEST = timedelta(days=3650)


@dataclass(frozen=True)
class Cells:
    """A sheet's columns, and the positions of those with durations: in hours, or unreadable."""

    body: pl.DataFrame
    in_hours: set[int]
    unreadable: set[int]


def read_cells(load: Load, path: Path) -> Cells:
    try:
        body, mixed = pl.DataFrame(load()), []
    except fastexcel.UnsupportedColumnTypeCombinationError:
        spans = pl.DataFrame(load(dtypes="duration"))
        dated = (column.name for column in spans if column.count())
        mixed = [name for name in dated if not _is_readable(load, name)]
        body = pl.DataFrame(load(dtypes=dict.fromkeys(mixed, "string")))
    columns = [_with_times_of_day(column) for column in body]
    lasting = {n for n, each in enumerate(body) if each.dtype == pl.Duration or each.name in mixed}
    if not lasting:
        return Cells(pl.DataFrame(columns), set(), set())
    spans, texts = (pl.DataFrame(load(dtypes=kind)) for kind in ("duration", "string"))
    content, in_hours = _open_document(path), set()
    for index in lasting:
        span = spans[:, index].set(spans[:, index].abs() > _LONGEST, None)
        if content:
            shown = (span.dt.total_nanoseconds()).cast(pl.Time).dt.to_string("%T")
        else:
            shown = (span.dt.total_milliseconds() / 3_600_000).round(9).cast(pl.String)
            in_hours |= {index} if shown.count() else set()
        columns[index] = shown.fill_null(texts[:, index])
    unreadable = lasting if _NO_TIME_OF_DAY.search(content) else set()
    return Cells(pl.DataFrame(columns), in_hours, unreadable)


def _open_document(path: Path) -> bytes:
    """The cells' XML, if this is an ods file."""
    if not is_zipfile(path):
        return b""
    with ZipFile(path) as archive:
        return archive.read("content.xml") if "content.xml" in archive.namelist() else b""


def _is_readable(load: Load, name: str) -> bool:
    try:
        load(use_columns=lambda column: column.name == name)
    except fastexcel.UnsupportedColumnTypeCombinationError:
        return False
    return True


def _with_times_of_day(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Datetime):
        return column
    text = column.cast(pl.String)
    is_time = text.str.contains(_DAY_ZERO + r"\d\d:\d\d:\d\d(\.\d+)?$")
    # Among real dates, day 0 is one too.
    if not is_time.any() or (text.str.contains(r"^(19[1-9]|2\d\d)\d-\d\d-\d\d ")).any():
        return column
    clock = text.str.replace(_DAY_ZERO, "").str.replace(r"\.0+$", "")
    return clock.zip_with(is_time.fill_null(False), text)
