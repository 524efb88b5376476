"""Each data format, written once for every kind of result."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import polars as pl

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.files import check_destination, written_whole
from faircube.engine.full_disks import sink_parquet

_BATCH = 50_000
_EXTENSIONS = {
    **{f".{name}": name for name in ("csv", "json", "parquet", "xlsx", "toml", "duckdb")},
    ".md": "markdown",
    ".txt": "table",
}
_FORMULA = r"^([=+\-@\t\r])"
DATA_FORMATS = ("csv", "json", "parquet", "xlsx")


@dataclass(frozen=True)
class Document:
    """What a data file holds. CSV and Parquet have its first table; JSON and xlsx have all."""

    tables: Mapping[str, pl.LazyFrame]
    figures: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    records: Mapping[str, Any] = field(default_factory=dict)

    @property
    def first(self) -> pl.LazyFrame:
        return self.tables["summary" if "summary" in self.tables else "findings"]


def format_for(path: Path | None, given: str | None, offered: Sequence[str]) -> str:
    chosen = given or (_EXTENSIONS.get(path.suffix.lower()) if path else "table")
    if (chosen, given) == ("json", None) and "rules" in offered:
        return "rules"
    if chosen is None or chosen not in offered:
        endings = (ending for ending, name in _EXTENSIONS.items() if name in offered)
        raise InputError(
            f"This result has no {given} format. Choose from {', '.join(offered)}."
            if given
            else f"Cannot tell which format to write {path} in. End its name in "
            f"{', '.join(endings)}, or give --format."
        )
    return chosen


def write_document(document: Document, stream: IO[bytes], chosen: str) -> None:
    {"csv": _csv, "json": _json, "parquet": _parquet, "xlsx": _xlsx}[chosen](document, stream)


def write_table(table: pl.LazyFrame, path: Path, guarded: Iterable[Path] = ()) -> None:
    """One table, in the format of the path's extension."""
    chosen = format_for(path, None, DATA_FORMATS)
    check_destination(path, guarded)
    with written_whole(path) as draft, draft.open("wb") as stream:
        write_document(Document({"findings": table}), stream, chosen)


def _batches(table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return table.collect_batches(chunk_size=_BATCH, maintain_order=True)


def _csv(document: Document, stream: IO[bytes]) -> None:
    # A British pay return is filed as a CSV of its own.
    is_filed = document.tables.keys() == {"findings", "filing"}
    table = document.tables["filing"] if is_filed else document.first
    # A spreadsheet would run text that starts like a formula.
    table = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
    table = table.rename(lambda name: re.sub(_FORMULA, r"'\1", name))
    stream.write(table.clear().collect().write_csv().encode())
    for batch in _batches(table):
        stream.write(batch.write_csv(include_header=False).encode())


def _parquet(document: Document, stream: IO[bytes]) -> None:
    sink_parquet(document.first, stream, compression="snappy", statistics=False)


def _json(document: Document, stream: IO[bytes]) -> None:
    head = {"format": 1, "settings": document.settings, "records": document.records}
    stream.write(json.dumps(head, ensure_ascii=False).removesuffix("}").encode())
    for name, table in document.tables.items():
        members = [_json_member(*column) for column in table.collect_schema().items()]
        objects = table.select(pl.format("\n{{{}}}", pl.concat_str(members, separator=",")))
        stream.write(f', "{name}": ['.encode())
        joint = ""
        for batch in _batches(objects):
            if batch.height:
                stream.write((joint + batch.to_series().str.join(",").item()).encode())
                joint = ","
        stream.write(b"\n]")
    figures = json.dumps(document.figures, ensure_ascii=False)[1:]
    stream.write(f"{', ' if document.figures else ''}{figures}\n".encode())


def _json_member(name: str, kind: pl.DataType) -> pl.Expr:
    def member(value: pl.Expr) -> pl.Expr:
        encoded = pl.struct(value.alias(name)).struct.json_encode()
        return encoded.str.strip_prefix("{").str.strip_suffix("}")

    value = pl.selectors.by_name(name).as_expr()
    if not kind.is_float():
        return member(value)
    return pl.when(value.is_infinite()).then(member(value.cast(pl.String))).otherwise(member(value))


def _xlsx(document: Document, stream: IO[bytes]) -> None:
    from faircube.engine.result.workbook import Sheet, write_workbook

    for table in document.tables.values():
        if (rows := table.select(pl.len()).collect().item()) > limits.XLSX_ROWS:
            raise InputError(
                f"There are {rows:,} rows, and a sheet holds {limits.XLSX_ROWS:,}. Write Parquet "
                "or CSV, or keep fewer with --show or --top."
            )
    sheets: dict[str, Sheet] = {
        name: (table.collect_schema().names(), _rows(table))
        for name, table in document.tables.items()
    }
    about = {**document.figures, **document.records, **document.settings}
    sheets["about"] = (["setting", "value"], [(key, *_cells(each)) for key, each in about.items()])
    write_workbook(sheets, stream)


def _rows(table: pl.LazyFrame) -> Iterator[tuple[Any, ...]]:
    # Polars casts no duration to text, but Python prints one.
    dates = pl.selectors.temporal() - pl.selectors.duration()
    for batch in _batches(table.with_columns(dates.cast(pl.String))):
        yield from batch.iter_rows()


def _cells(value: object) -> list[object]:
    """A setting that is too long for one cell goes on in the next."""
    if isinstance(value, (int, float)):
        return [value]
    text, most = value if isinstance(value, str) else json.dumps(value), limits.XLSX_CHARACTERS // 2
    return [text[start : start + most] for start in range(0, len(text), most)]
