"""Delimited text that DuckDB's strict reader refuses: finds the line at fault, or mends the file.

Mixed line ends and lines of spaces are harmless. A row with another number of cells is not. This
is the slow road, and no regular file takes it.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.files import scratch_file
from faircube.engine.settings.options import Source
from faircube.engine.sources.text.text_files import Text, not_text
from faircube.sql.cleaning import LABEL_COLUMNS, TOTALS

# With the end-of-file mark of DOS.
_BLANK = " \t\x1a"
_LISTED = 10
_SENTENCE = re.compile(r".*[^\W\d].*[ :].*|[#*].*", re.DOTALL)
# Such a line is a footnote even if a delimiter falls inside it.
_FOOTNOTE = re.compile(r"[#*]\D.*|[^\W\d][^:]*: .*|(\S+ ){4}.*", re.DOTALL)


@dataclass(frozen=True)
class Regular:
    """A delimited file, rewritten so that a strict reader takes it."""

    path: Path
    ragged: int
    summaries: int
    notes: tuple[str, ...]


def regularised(
    source: Text,
    delimiter: str,
    skip: int,
    width: int,
    options: Source,
    folder: Path,
    *,
    is_unquoted: bool,
) -> Regular:
    path, name = scratch_file(folder), source.file.name
    ragged, summaries, lines, line = 0, 0, [], 1
    with (
        source.path.open(encoding="utf-8-sig", newline="") as stream,
        path.open("w", encoding="utf-8", newline="") as copy,
    ):
        # Titles need not be valid CSV, so they are passed over leniently.
        above = csv.reader(stream, delimiter=delimiter)
        writer = csv.writer(copy, delimiter=delimiter, quoting=csv.QUOTE_ALL, lineterminator="\n")
        try:
            list(islice(above, skip))
            line = above.line_num + 1
            plain = ((x.rstrip("\r\n").split(delimiter), 1) for x in stream)
            for row, lines_read in plain if is_unquoted else _rows(stream, delimiter, width):
                content = "".join(row)
                if len(content.encode()) + 3 * width > limits.ROW_BYTES:
                    raise csv.Error("limit")
                if len(row) >= width and not "".join(row[width:]).strip(_BLANK):
                    writer.writerow(row[:width])
                elif not content.strip(_BLANK):
                    pass
                elif options.summary_rows == "drop" and _is_summary(row):
                    summaries += 1
                elif options.skip_ragged:
                    ragged += 1
                    lines += [line] if ragged <= _LISTED else []
                else:
                    # A loan's id is among its first cells.
                    raise _ragged(name, line, row, width, is_secret=options.layout == "hmda")
                line += lines_read
        except UnicodeError as error:
            raise not_text(source.file, source.encoding) from error
        except csv.Error as error:
            raise _unreadable(name, line, error) from error
    more = " and more" if ragged > _LISTED else ""
    note = f"Skipped the ragged rows of {name}, at lines {', '.join(map(str, lines))}{more}."
    return Regular(path, ragged, summaries, (note,) if ragged else ())


def _rows(stream: Iterable[str], delimiter: str, width: int) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of lines that it takes."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in stream:
            taken.append(line)
            yield line

    reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        taken.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # Over several lines, a stray quote may have swallowed records.
            row = _loosely_split(taken[0], delimiter) if len(taken) == 1 else []
            if len(row) != width:
                raise
        yield row, len(taken)


def _loosely_split(line: str, delimiter: str) -> list[str]:
    """A line whose writer did not double its quotes. Empty unless each cell's quotes pair up."""
    end = re.escape(delimiter)
    cell = rf' *"((?:[^"]|"")*)" *{end}|([^{end}]*){end}'
    found = re.findall(cell, line.rstrip("\r\n") + delimiter)
    if any(bare.count('"') % 2 for _, bare in found):
        return []
    return [
        quoted.replace('""', '"') or re.sub(r'^"(.*)"$', r"\1", bare.strip())
        for quoted, bare in found
    ]


def _is_summary(row: list[str]) -> bool:
    first, *others = (cell.strip() for cell in row)
    is_total = any(re.fullmatch(TOTALS, cell.strip().lower()) for cell in row[:LABEL_COLUMNS])
    return is_total or bool((_FOOTNOTE if any(others) else _SENTENCE).fullmatch(first))


def _ragged(name: str, line: int, row: list[str], width: int, *, is_secret: bool) -> InputError:
    footnote = "If it is a total or a footnote, add --summary-rows drop. " * _is_summary(row)
    cells = "" if is_secret else f": {listed(row, 3)}"
    return InputError(
        f"Line {line} of {name} has {len(row)} cells where the header has {width}{cells}. "
        f"{footnote}Mend it, or add --skip-ragged to set such rows aside. "
        "If the file was misread, set --delimiter or --header-row."
    )


def _unreadable(name: str, line: int, error: csv.Error) -> InputError:
    if "limit" in str(error):
        return InputError(
            f"The row at line {line} of {name} is longer than the limit, {limits.ROW_BYTES:,} "
            "bytes. Look there for a quote that is not closed."
        )
    return InputError(
        f"The row at line {line} of {name} has a quote that is not closed, or text after a closing "
        'quote. Mend it: a quote inside a quoted cell is written twice ("").'
    )
