"""A warehouse's columns, as DuckDB's types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from faircube.sql.dialects import Dialect
from faircube.sql.user_sql import UnreadableSQLError

NESTED, _UNKNOWN = "nested", "unknown"
_TYPES = (
    (r"(array|map|struct|row|record|jsonb?|variant|object|(var)?binary|bytes)\b.*", NESTED),
    (r"bool(ean)?", "BOOLEAN"),
    (r"(tiny|small|big|u)?int(eger|\d+)?|long|short|byte", "BIGINT"),
    (r"real", "FLOAT"),
    (r"double.*|float(64)?", "DOUBLE"),
    (r"date", "DATE"),
    (r"timestamptz|timestamp.* with time zone", "TIMESTAMPTZ"),
    (r"timestamp.*|datetime", "TIMESTAMP"),
    (r"(big)?(decimal|numeric).*", "DECIMAL"),
    (r"((var)?char|string|text|uuid|ipaddress|time|interval|void|null|unknown)\b.*", "VARCHAR"),
    (r".*", _UNKNOWN),
)
# Arrow's names, where an engine's differ or mean something else.
_ARROW = (
    (r"extension<arrow\.opaque\[.*type_name=([^,]*),.*", r"\1"),
    (r"extension<arrow\.(json|uuid)>", r"\1"),
    (r"dictionary<values=(.*), indices=.*", r"\1"),
    (r"(large_|fixed_size_)?(string|binary)(_view|\[\d+\])?", r"\2"),
    (r"(large_|fixed_size_)?list.*", "array"),
    (r"(half)?float", "real"),
    (r"date(32|64).*", "date"),
    (r"time(32|64).*|duration.*|\w+_interval", "time"),
    (r"timestamp\[\w+\]", "timestamp_ntz"),
    (r"timestamp\[.*tz=.*", "timestamptz"),
)


@dataclass(frozen=True)
class WarehouseColumn:
    """A warehouse's column.

    `sql` reads the column, in the warehouse's own dialect, as a value of DuckDB's `type`. If
    there is no such SQL, `unreadable` describes the column's own type.
    """

    name: str
    type: str
    sql: str
    is_nested: bool
    unreadable: str | None = None


def warehouse_column(described: Sequence[Any], dialect: Dialect) -> WarehouseColumn:
    """From one entry of a DB-API cursor's description."""
    name, code, _, _, precision, scale = (described[index] for index in range(6))
    named = _type_name(code, dialect)
    kind = dialect.types.get(named) or next(
        k for form, k in _TYPES if re.fullmatch(form, named, re.S)
    )
    column = exp.to_identifier(name, quoted=True).sql(dialect.name)
    if kind == _UNKNOWN:
        return unreadable_column(name, f"the type {named[:60]}", dialect)
    if kind == "DECIMAL":
        if sized := re.search(r"\((\d+), ?(\d+)\)", named):
            precision, scale = map(int, sized.groups())
        column = dialect.form("decimal", column) or column
        if scale == 0 and not dialect.has_integers:
            return WarehouseColumn(name, "BIGINT", column, False)
        if precision and scale is not None and 0 <= scale <= precision <= 38:
            return WarehouseColumn(name, f"DECIMAL({precision},{scale})", column, False)
        kind = "DOUBLE"
    if kind == "TIMESTAMPTZ":
        return WarehouseColumn(name, "TIMESTAMP", dialect.form("utc", column) or column, False)
    if kind in ("TIMESTAMP", "FLOAT"):
        column = dialect.form("narrow" if kind == "FLOAT" else "timestamp", column) or column
    if re.fullmatch(r"char(\(\d+\))?", named):
        # The engine takes no notice of the padding, until the value is cast to text.
        column = str(dialect.form("unpadded", str(dialect.form("text", column))))
        return WarehouseColumn(name, kind, column, False)
    if kind in ("VARCHAR", NESTED):
        job = "binary" if named == "varbinary" else "nested"
        as_text = (kind == NESTED and dialect.form(job, column)) or dialect.form("text", column)
        return WarehouseColumn(name, "VARCHAR", str(as_text), kind == NESTED)
    if kind in ("BIGINT", "DOUBLE"):
        # A narrower integer would overflow in a user's arithmetic.
        column = exp.cast(exp.Var(this=column), kind).sql(dialect.name)
    return WarehouseColumn(name, kind, column, False)


def unreadable_column(name: str, described: str, dialect: Dialect) -> WarehouseColumn:
    """A column of which only this is read: whether it has a value."""
    column = exp.to_identifier(name, quoted=True).sql(dialect.name)
    marked = dialect.form("text", f"CASE WHEN {column} IS NOT NULL THEN '(not read)' END")
    return WarehouseColumn(name, "VARCHAR", str(marked), True, described)


def _type_name(code: object, dialect: Dialect) -> str:
    """A driver gives a name, one of the engine's numbers, or with ADBC one of Arrow's types."""
    if isinstance(code, str):
        return code.lower().removesuffix("_type")
    if isinstance(code, int) and dialect.type_names:
        return dialect.type_names.get(code, "text" if dialect.has_text_for_all else str(code))
    if not type(code).__module__.startswith("pyarrow"):
        raise UnreadableSQLError(f"it describes a column's type as {code!r}")
    named = str(code).lower()
    for form, plain in _ARROW:
        named = re.sub(f"^(?:{form})$", plain, named, flags=re.S)
    return named
