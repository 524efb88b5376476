"""Delimited text that DuckDB's strict reader refuses: finds the line at fault, or mends the file.

Mixed line ends and lines of spaces are harmless. A row with another number of cells is not. This
is the slow road, and no regular file takes it.
"""

import csv
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.files import scratch_file
from faircube.engine.settings.options import Source
from faircube.engine.sources.text_files import Text, not_text

# With the end-of-file mark of DOS.
_BLANK = " \t\x1a"
_LISTED = 10


@dataclass(frozen=True)
class Regular:
    """A delimited file, rewritten so that a strict reader takes it."""

    path: Path
    ragged: int
    notes: tuple[str, ...]


def regularised(
    source: Text, delimiter: str, skip: int, width: int, options: Source, folder: Path
) -> Regular:
    path, name = scratch_file(folder), source.file.name
    ragged, lines, line = 0, [], 1
    with (
        source.path.open(encoding="utf-8-sig", newline="") as stream,
        path.open("w", encoding="utf-8", newline="") as copy,
    ):
        # Titles need not be valid CSV, so they are passed over leniently.
        above = csv.reader(stream, delimiter=delimiter)
        reader = csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=True)
        writer = csv.writer(copy, delimiter=delimiter, quoting=csv.QUOTE_ALL, lineterminator="\n")
        try:
            list(islice(above, skip))
            line = above.line_num + 1
            for row in reader:
                content = "".join(row)
                if len(content.encode()) + 3 * width > limits.ROW_BYTES:
                    raise csv.Error("limit")
                if len(row) >= width and not "".join(row[width:]).strip(_BLANK):
                    writer.writerow(row[:width])
                elif content.strip(_BLANK):
                    if not options.skip_ragged:
                        raise _ragged(name, line, row, width)
                    ragged += 1
                    lines += [line] if ragged <= _LISTED else []
                line = above.line_num + reader.line_num + 1
        except UnicodeError as error:
            raise not_text(source.file, source.encoding) from error
        except csv.Error as error:
            raise _unreadable(name, line, error) from error
    more = " and more" if ragged > _LISTED else ""
    note = f"Skipped the ragged rows of {name}, at lines {', '.join(map(str, lines))}{more}."
    return Regular(path, ragged, (note,) if ragged else ())


def _ragged(name: str, line: int, row: list[str], width: int) -> InputError:
    return InputError(
        f"Line {line} of {name} has {len(row)} cells where the header has {width}: "
        f"{listed(row, 3)}. Mend it, or add --skip-ragged to set such rows aside. If the file was "
        "misread, set --delimiter or --header-row."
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
