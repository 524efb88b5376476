"""Sources that carry their own types. They are taken as they are, unknown values aside."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.header import check_width
from faircube.engine.sources.names import doubts_of_repeats, missing_markers
from faircube.engine.sources.table import Part, Table
from faircube.sql import quoting
from faircube.sql.columns import Column, Kind
from faircube.sql.value_labels import ValueLabels

_SAMPLE = 10_000
_KINDS: tuple[tuple[str, Kind], ...] = (
    (r".*\]|(STRUCT|MAP|UNION)\(.*|BLOB|VARIANT|GEOMETRY.*", "nested"),
    (r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DECIMAL\(\d+, ?0\)", "integer"),
    (r"FLOAT|DOUBLE|DECIMAL.*", "real"),
    (r"BOOLEAN", "boolean"),
    (r"DATE", "date"),
    (r"TIMESTAMP.*", "timestamp"),
    (r".*", "text"),
)


def typed(db: DuckDB, part: Part, missing: Sequence[str]) -> Table:
    table = typed_table(db, part.scan, missing, portable=False, labels=part.labels)
    return replace(
        table,
        recipe=part.recipe and table.scan.replace(part.scan, part.recipe),
        columns=tuple(
            replace(c, kind="mixed") if c.name in part.mixed else c for c in table.columns
        ),
        doubts={**part.doubts, **doubts_of_repeats(part.header)},
        remarks=part.remarks,
        notes=part.notes,
    )


def typed_table(
    db: DuckDB,
    select: str,
    missing: Sequence[str],
    *,
    portable: bool,
    labels: Mapping[str, ValueLabels] | None = None,
) -> Table:
    types = db.types(f"SELECT * FROM ({select})")
    check_width(len(types))
    markers = missing_markers(missing, [name for name, _ in types])
    texts = _texts_among(db, select, [name for name, declared in types if declared == "BLOB"])
    columns, changed = [], []
    for name, declared in types:
        value, unknown = quoting.name(name), markers[name]
        if name in texts:
            value, declared = as_text_sql(value), "VARCHAR"
        column = Column(
            name, kind_of(declared), (labels or {}).get(name), is_narrow=declared == "FLOAT"
        )
        if column.labels:
            unknown = [held for marker in unknown for held in column.labels.spellings(marker)]
        columns.append(column)
        if (cleaned := cleaned_sql(value, declared, unknown)) != column.sql:
            changed.append(f"{cleaned} AS {column.sql}")
    if changed:
        select = f"SELECT * REPLACE ({quoting.lines(changed)}\n) FROM ({select})"
    return Table(scan=select, recipe=select if portable else None, columns=tuple(columns))


def _texts_among(db: DuckDB, select: str, binary: Sequence[str]) -> set[str]:
    """The columns of bytes that are mostly text. Some writers store all their text that way."""
    if not binary:
        return set()
    tests = (f"2 * COUNT(TRY(DECODE({x}))) >= COUNT({x})" for x in map(quoting.name, binary))
    with db.keeping_order():
        [found] = db.rows(f"SELECT {', '.join(tests)} FROM (FROM ({select}) LIMIT {_SAMPLE})")
    return {name for name, is_text in zip(binary, found, strict=True) if is_text}


def as_text_sql(binary: str) -> str:
    """Bytes that are not UTF-8 are shown escaped, and so stay a value of their own."""
    return f"COALESCE(TRY(DECODE({binary})), CAST({binary} AS VARCHAR))"


def queried(db: DuckDB, table: Table, query: str) -> Table:
    """The result of --query, in which the table is named `source`."""

    def over(select: str) -> str:
        return f"WITH source AS (\n{select}\n) SELECT * FROM ({query})"

    result = typed_table(db, over(table.scan), (), portable=True)
    mixed = {
        column.name: column for column in table.columns if column.kind == "mixed" or column.labels
    }
    return replace(
        table,
        scan=result.scan,
        recipe=table.recipe and result.scan.replace(over(table.scan), over(table.recipe)),
        columns=tuple(mixed.get(c.name, c) if c.is_text else c for c in result.columns),
    )


def kind_of(declared: str) -> Kind:
    return next(kind for form, kind in _KINDS if re.fullmatch(form, declared, re.S))


def cleaned_sql(value: str, declared: str, markers: Sequence[str] = ()) -> str:
    """An expression of this type, with its unknown values as NULL."""
    column = Column("", kind_of(declared))
    unknown = [literal for marker in markers if (literal := column.literal(marker))]
    if column.kind == "nested":
        return value
    if column.kind == "text":
        value = value if declared == "VARCHAR" else f"CAST({value} AS VARCHAR)"
        unknown.append("''")
    elif declared in ("FLOAT", "DOUBLE"):
        if declared == "FLOAT":
            # Widened as it is, the float 0.7 would be 0.699999988, and so below 0.7.
            value = f"CAST(CAST({value} AS VARCHAR) AS DOUBLE)"
        # SQL holds NaN to be above every number, which would put it in the top band.
        unknown.append("'NaN'")
    elif declared == "TIMESTAMP WITH TIME ZONE":
        # Otherwise a record's month would depend on where the audit is run.
        value = f"TIMEZONE('UTC', {value})"
    if len(unknown) > 1:
        return f"CASE WHEN {value} NOT IN ({', '.join(unknown)}) THEN {value} END"
    return f"NULLIF({value}, {unknown[0]})" if unknown else value
