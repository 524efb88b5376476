"""The part of DuckDB's SQL that means the same in every warehouse, once translated.

Engines number weekdays, round halves, read patterns and subtract dates each in their own way, and
would do so without a word. So whatever is not known to agree is refused.
"""

from collections.abc import Mapping
from typing import Any

from sqlglot import exp

from faircube.sql.user_sql import UnreadableSQLError, parse_one

_STRUCTURE = (
    *(exp.Select, exp.From, exp.Where, exp.Table, exp.Star, exp.Alias, exp.Column, exp.Identifier),
    *(exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.DataType, exp.DataTypeParam),
    *(exp.Count, exp.Sum, exp.Chr, exp.Subquery),
)
_TESTS = (
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between, exp.Is),
    *(exp.And, exp.Or, exp.Not),
)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg)
_FUNCTIONS = (
    *(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Abs, exp.Floor, exp.Ceil, exp.Greatest),
    *(exp.Least, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.DPipe, exp.Year, exp.Month),
    *(exp.Day, exp.NullSafeEQ, exp.NullSafeNEQ),
)
_CASTS: tuple[Any, ...] = (
    *exp.DataType.INTEGER_TYPES,
    "double",
    "date",
    "timestampntz",
    "timestamp",
    "text",
    "varchar",
)
_PRINTED_ALIKE = ("VARCHAR", "BIGINT", "INTEGER")


def check_agreement(select: str, types: Mapping[str, str]) -> None:
    """`types` has DuckDB's type for each column."""
    for node in parse_one(select).walk():
        if not _agrees(node, types):
            shown = node.parent if isinstance(node, exp.Column) and node.parent else node
            raise UnreadableSQLError(f"{shown.sql('duckdb')[:80]} may mean something else there")


def _agrees(node: exp.Expr, types: Mapping[str, str]) -> bool:
    def kinds(part: exp.Expr) -> set[str]:
        return {types.get(column.name, "") for column in part.find_all(exp.Column)}

    if isinstance(node, exp.Column):
        # Anywhere but in a comparison, engines widen a 32-bit float at different points.
        is_bare = isinstance(node.parent, (*_TESTS, exp.Alias, exp.Cast))
        return is_bare or types.get(node.name) != "FLOAT"
    if isinstance(node, _ARITHMETIC):
        sides = (side.unnest() for side in node.iter_expressions())
        dated = (
            kinds(x) & {"DATE", "TIMESTAMP"}
            for x in sides
            if not isinstance(x, (exp.Year, exp.Month, exp.Day, *_ARITHMETIC))
        )
        return not any(dated)
    if isinstance(node, (exp.Like, exp.ILike)):
        pattern = node.expression
        return pattern.is_string and "\\" not in pattern.name and pattern.name.isascii()
    if isinstance(node, exp.DPipe) or (
        isinstance(node, exp.Cast) and node.to.is_type("text", "varchar")
    ):
        return kinds(node) <= set(_PRINTED_ALIKE) and not node.find(exp.Div)
    if isinstance(node, exp.TryCast):
        return node.to.is_type("double")
    if isinstance(node, exp.Cast):
        return node.to.is_type(*_CASTS)
    if isinstance(node, exp.Anonymous):
        return node.name.upper() == "ISFINITE" and kinds(node) <= {"DATE", "TIMESTAMP"}
    return isinstance(node, (*_STRUCTURE, *_TESTS, *_FUNCTIONS))
