"""Sources that carry their own types. They are taken as they are, unknown values aside."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.cells.header import check_width
from faircube.engine.sources.names import doubts_of_repeats, missing_markers
from faircube.engine.sources.table import Original, Part, Table
from faircube.sql import quoting
from faircube.sql.columns import Column, Kind
from faircube.sql.records import with_columns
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
    columns, changed, empty = [], [], {}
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
        if column.is_text and "" not in unknown:
            empty[name] = value
        if (cleaned := cleaned_sql(value, declared, unknown)) != column.sql:
            changed.append(f"{cleaned} AS {column.sql}")

    def cleaning(rows: str) -> str:
        return f"SELECT * REPLACE ({quoting.lines(changed)}\n) FROM ({rows})" if changed else rows

    def with_originals() -> Table:
        originals, added = empty_strings(empty)
        return replace(table, scan=cleaning(with_columns(select, added)), originals=originals)

    scan = cleaning(select)
    table = Table(
        scan=scan,
        recipe=scan if portable else None,
        columns=tuple(columns),
        with_originals=with_originals,
    )
    return table


def empty_strings(
    texts: Mapping[str, str], stem: str = "faircube_empty"
) -> tuple[dict[str, Original], dict[str, str]]:
    """The originals of some typed columns of text, given their SQL; and the SQL of each."""
    originals = {name: Original(f"{stem}_{at}") for at, name in enumerate(texts)}
    return originals, {
        originals[name].name: f"CASE WHEN CAST({sql} AS VARCHAR) = '' THEN '' END"
        for name, sql in texts.items()
    }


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


def queried(db: DuckDB, table: Table, query: str, joined: Mapping[str, Table]) -> Table:
    """The result of --query, in which the table is named `source`."""
    scans = {name: each.scan for name, each in joined.items()}
    recipes = {name: each.recipe or "" for name, each in joined.items()}
    plain = _over(table.scan, query, scans)
    result = typed_table(db, plain, (), portable=True)

    def with_originals() -> Table:
        assert result.with_originals and table.with_originals
        own = result.with_originals()
        select, passed = _passed_on(db, table.with_originals(), query, result.columns, scans)
        scan = own.scan.replace(plain, select or plain)
        return replace(own, scan=scan, originals={**own.originals, **passed})

    columns = (column for each in (*joined.values(), table) for column in each.columns)
    mixed = {column.name: column for column in columns if column.kind == "mixed" or column.labels}
    recipe = table.recipe if all(recipes.values()) else None
    return replace(
        table,
        scan=result.scan,
        recipe=recipe and result.scan.replace(plain, _over(recipe, query, recipes)),
        with_originals=with_originals,
        columns=tuple(mixed.get(c.name, c) if c.is_text else c for c in result.columns),
    )


def _over(select: str, query: str, joined: Mapping[str, str], selected: str = "*") -> str:
    others = "".join(f", {quoting.name(name)} AS (\n{each}\n)" for name, each in joined.items())
    return f"WITH source AS (\n{select}\n){others} SELECT {selected} FROM ({query})"


def _passed_on(
    db: DuckDB, source: Table, query: str, columns: Sequence[Column], joined: Mapping[str, str]
) -> tuple[str | None, dict[str, Original]]:
    """The originals of the columns that a query leaves unchanged, and its rows with them."""
    from faircube.sql.passed_columns import carrying

    found = carrying(query, {name: each.name for name, each in source.originals.items()})
    passed = {
        c.name: found.passed[c.name.lower()] for c in columns if c.name.lower() in found.passed
    }
    kept = {
        name: replace(source.originals[origin], name=f"faircube_queried_{at}")
        for at, (name, (origin, _)) in enumerate(passed.items())
    }
    selected = [c.sql for c in columns] + [f"{passed[x][1]} AS {kept[x].name}" for x in kept]
    if found.query:
        with suppress(QueryError):
            db.types(select := _over(source.scan, found.query, joined, ", ".join(selected)))
            return select, kept
    before = {column.name: column for column in source.columns}
    return None, {
        name: replace(source.originals[origin], left_in=(source.scan, before[origin]))
        for name, (origin, _) in passed.items()
    }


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
