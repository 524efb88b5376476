"""Reads the SQL that users write, and writes it out again as one self-contained expression."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from faircube.sql.columns import Column

_EXPRESSIONS = (exp.Condition, exp.Interval, exp.Filter, exp.AtTimeZone)
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITY = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_ARITHMETIC = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Ln, exp.Log, exp.Sqrt),
    *(exp.Greatest, exp.Least, exp.Avg, exp.Sum, exp.Min, exp.Max, exp.Ordered),
)


class UnreadableSQLError(ValueError):
    """The message says what is wrong with the SQL."""


@dataclass(frozen=True)
class Expression:
    """A user's SQL, read and checked."""

    sql: str
    columns: tuple[Column, ...]
    read_as_numbers: tuple[Column, ...]
    sees_other_rows: bool


def read_expression(
    source: str, resolve: Callable[[str], Column], respell: Callable[[Column, str], str]
) -> Expression:
    """Parse one expression over the columns that `resolve` knows.

    Text that a column is tested for is written as `respell` gives it.
    """
    tree = exp.paren(parse_one(source).unnest(), copy=False)
    if not isinstance(tree.this, _EXPRESSIONS):
        raise UnreadableSQLError("it is not a single expression")
    if tree.find(exp.Rand, exp.Uuid):
        raise UnreadableSQLError("it would give other values each time that it is counted")
    columns, as_numbers = {}, {}
    for node in list(tree.find_all(exp.Column)):
        if node.table or node.find_ancestor(exp.Select, exp.Lambda):
            continue
        column = resolve(node.name)
        columns[column.name] = column
        named = node.replace(exp.column(column.name, quoted=True))
        for literal in _tested_for(named):
            literal.replace(exp.Literal.string(respell(column, literal.name)))
        # Compared as text, 9 would be above 80.
        if column.kind == "mixed" and _wants_number(named):
            as_numbers[column.name] = column
            named.replace(exp.TryCast(this=named.copy(), to=exp.DataType.build("DOUBLE")))
    sql = tree.sql(dialect="duckdb", comments=False)
    across = tree.find(exp.Window, exp.Select) is not None
    return Expression(sql, tuple(columns.values()), tuple(as_numbers.values()), across)


def read_query(source: str, catalog: str | None) -> str:
    """Parse one SELECT. Its tables are taken from `catalog`, if one is given."""
    tree = parse_one(source)
    if not isinstance(tree, exp.Query):
        raise UnreadableSQLError("it is not a single SELECT")
    local = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
    for table in tree.find_all(exp.Table):
        named = isinstance(table.this, exp.Identifier) and not table.catalog
        if catalog and named and (table.db or table.name.casefold() not in local):
            table.set("db", table.args.get("db") or exp.to_identifier("main"))
            table.set("catalog", exp.to_identifier(catalog))
    return tree.sql(dialect="duckdb", comments=False)


def tables_of(source: str) -> set[str]:
    """The names of the tables that one SELECT reads, in lower case."""
    tree = parse_one(source)
    if not isinstance(tree, (exp.Query, exp.Describe, exp.Summarize)):
        raise UnreadableSQLError("it is not a single SELECT")
    return {table.name.lower() for table in tree.find_all(exp.Table)}


def parse_one(source: str, dialect: str = "duckdb") -> exp.Expr:
    try:
        statements = [tree for tree in sqlglot.parse(source, dialect=dialect) if tree is not None]
    except sqlglot.ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else source
        raise UnreadableSQLError(f"there is a syntax error near {near!r}") from error
    except sqlglot.TokenError as error:
        raise UnreadableSQLError("a quote or a comment is not closed") from error
    except RecursionError as error:
        raise UnreadableSQLError("it is nested too deeply") from error
    if len(statements) != 1:
        raise UnreadableSQLError("it is not a single expression or query")
    return statements[0]


def _tested_for(node: exp.Expr) -> list[exp.Expr]:
    """The strings that this node is compared with for equality."""
    parent = node.parent
    others: list[exp.Expr] = []
    if isinstance(parent, _EQUALITY):
        others = list(parent.iter_expressions())
    elif isinstance(parent, exp.Case) and parent.this is node:
        others = [branch.this for branch in parent.args["ifs"]]
    return [other for other in others if other.is_string]


def _wants_number(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    parent = node.parent
    if parent is None:
        return False
    literals = [
        literal
        for other in parent.iter_expressions()
        if other is not node and isinstance(literal := _unsigned(other), exp.Literal)
    ]
    if isinstance(parent, _ORDERING):
        return all(literal.is_number or _is_numeric(literal.name) for literal in literals)
    if isinstance(parent, (*_EQUALITY, exp.Coalesce)):
        return bool(literals) and all(literal.is_number for literal in literals)
    return isinstance(parent, _ARITHMETIC)


def _unsigned(node: exp.Expr) -> exp.Expr:
    unsigned: exp.Expr = node.this if isinstance(node, exp.Neg) else node
    return unsigned


def _is_numeric(text: str) -> bool:
    return Column("", "real").literal(text) is not None
