"""Writes xlsx. A value that a sheet would change is written as text, or else refused."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import IO, Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.files import scratch_folder

Sheet = tuple[Sequence[str], Iterable[Sequence[object]]]

# A spreadsheet keeps this many digits of a number.
_DIGITS = 15


def write_workbook(sheets: Mapping[str, Sheet], stream: IO[bytes]) -> None:
    """Each sheet is a header and its rows."""
    buffer = io.BytesIO()
    # The library keeps the rows in temporary files, which it leaves behind if it fails.
    with scratch_folder() as folder:
        options = {"constant_memory": True, "tmpdir": str(folder), "use_zip64": True}
        book = xlsxwriter.Workbook(buffer, options)
        try:
            for name, (header, rows) in sheets.items():
                _fill(book.add_worksheet(name), header, rows, book.add_format({"bold": True}))
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
    stream.write(buffer.getvalue())


def _fill(sheet: Any, header: Sequence[str], rows: Iterable[Sequence[object]], bold: Any) -> None:
    if len(header) > limits.XLSX_COLUMNS:
        raise _too_big(f"There are {len(header):,} columns", "a sheet", limits.XLSX_COLUMNS)
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(header):
        _write_text(sheet, 0, column, name, name, bold)
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif _fits_as_number(value):
                sheet.write_number(row, column, value)
            elif value is not None:
                _write_text(sheet, row, column, str(value), header[min(column, len(header) - 1)])


def _fits_as_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return bool(abs(value) < 10**_DIGITS)
    return isinstance(value, Decimal) and Decimal(f"{value:.{_DIGITS}g}") == value


def _write_text(sheet: Any, row: int, column: int, text: str, name: str, *style: Any) -> None:
    # A sheet counts an emoji as two characters.
    if (size := len(text.encode("utf-16-le", "replace")) // 2) > limits.XLSX_CHARACTERS:
        found = f"A value of {listed([name])} has {size:,} characters"
        raise _too_big(found, "a cell of a sheet", limits.XLSX_CHARACTERS)
    if text.startswith("<r>") and text.endswith("</r>"):
        # The library would take this for its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _too_big(found: str, holder: str, limit: int) -> InputError:
    return InputError(f"{found}, and {holder} holds {limit:,}. Write Parquet or CSV.")
