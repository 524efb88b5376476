"""Reads the SQL that users write, and writes it out again as one self-contained expression."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import sqlglot
from sqlglot import exp

from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.value_labels import ValueLabels

# The parser itself runs out of stack not far past this.
DEPTH = 30
_TOO_DEEP = f"it is nested too deeply: the limit is {DEPTH} levels. Name its parts with --define"

_BRACKETS = re.compile(r"""'[^']*'|"[^"]*"|--.*|[()]""")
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
    # The name of a column for each time that it is read.
    reads: tuple[str, ...] = ()


def read_expression(
    source: str, resolve: Callable[[str], Column], respell: Callable[[Column, str], str]
) -> Expression:
    """Parse one expression over the columns that `resolve` knows.

    Text that a column is tested for is written as `respell` gives it.
    """
    tree = exp.paren(_parse_within_limit(source).unnest(), copy=False)
    if not isinstance(tree.this, _EXPRESSIONS):
        raise UnreadableSQLError("it is not a single expression")
    if tree.find(exp.Rand, exp.Uuid):
        raise UnreadableSQLError("it would give other values each time that it is counted")
    columns, as_numbers, reads = {}, {}, []
    for node in list(tree.find_all(exp.Column)):
        if node.table or node.find_ancestor(exp.Select, exp.Lambda):
            continue
        column = resolve(node.name)
        columns[column.name] = column
        reads.append(column.name)
        named = node.replace(exp.column(column.name, quoted=True))
        if column.labels:
            if _read_by_code(named, column, column.labels):
                as_numbers[column.name] = column
            continue
        for literal in _tested_for(named):
            literal.replace(exp.Literal.string(respell(column, literal.name)))
        # Compared as text, 9 would be above 80.
        if column.kind == "mixed" and _wants_number(named):
            as_numbers[column.name] = column
            named.replace(exp.TryCast(this=named.copy(), to=exp.DataType.build("DOUBLE")))
    sql = tree.sql(dialect="duckdb", comments=False)
    across = tree.find(exp.Window, exp.Select) is not None
    return Expression(
        sql, tuple(columns.values()), tuple(as_numbers.values()), across, tuple(reads)
    )


def bounds_on(source: str, name: str) -> list[float]:
    """The numbers that an expression tests this column for being above or below."""
    bounds = []
    for test in parse_one(source).find_all(*_ORDERING):
        sides = [side.unnest() for side in test.iter_expressions()]
        sides = [side.this.unnest() if isinstance(side, exp.Cast) else side for side in sides]
        if any(isinstance(s, exp.Column) and s.name.lower() == name.lower() for s in sides):
            literals = (side.name for side in sides if isinstance(side, exp.Literal))
            bounds += [float(text) for text in literals if _is_numeric(text)]
    return bounds


@lru_cache(maxsize=4096)
def texts_by_column(predicate: str) -> Mapping[str, set[str]]:
    """Each column of a predicate, and the texts that it is tested for being, or for not being."""
    try:
        tree = parse_one(predicate)
    except UnreadableSQLError:
        return {}
    texts: dict[str, set[str]] = {column.name: set() for column in tree.find_all(exp.Column)}
    for test in tree.find_all(*_EQUALITY):
        if isinstance(test.this, exp.Column):
            texts[test.this.name] |= {x.name for x in test.iter_expressions() if x.is_string}
    return texts


def compared_values(source: str) -> dict[str, set[str]]:
    """The columns of an expression or a query's filters, and the values each is compared with."""
    found: dict[str, set[str]] = {}
    for column in _parse_within_limit(source).find_all(exp.Column):
        if isinstance(column.find_ancestor(exp.Where, exp.Select), exp.Select):
            continue
        node: exp.Expr = column
        while isinstance(node.parent, (exp.Paren, exp.Cast)):
            node = node.parent
        literals = (x.name for x in _compared_with(node) if isinstance(x, exp.Literal))
        found.setdefault(column.name, set()).update(literals)
    return found


def read_query(source: str, catalog: str | None) -> str:
    """Parse one SELECT. Its tables are taken from `catalog`, if one is given."""
    tree = _parse_within_limit(source)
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
    tree = _parse_within_limit(source)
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
        raise UnreadableSQLError(_TOO_DEEP) from error
    if len(statements) != 1:
        raise UnreadableSQLError("it is not a single expression or query")
    return statements[0]


def _parse_within_limit(source: str) -> exp.Expr:
    # Brackets are counted first, since the parser takes too many for a syntax error.
    steps = ((mark == "(") - (mark == ")") for mark in _BRACKETS.findall(source))
    if max(accumulate(steps), default=0) > DEPTH:
        raise UnreadableSQLError(_TOO_DEEP)
    tree = parse_one(source)
    if _depth(tree) > DEPTH:
        raise UnreadableSQLError(_TOO_DEEP)
    return tree


def _depth(tree: exp.Expr) -> int:
    """How far brackets, calls and queries lie within each other. A run of ORs is one level."""
    deepest, pending = 0, [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        is_level = isinstance(node, (exp.Func, exp.Unary, exp.Select))
        depth += is_level and not isinstance(node, (exp.Connector, exp.If))
        # DuckDB writes the first argument of NULLIF out twice, so its cost doubles at each level.
        depth += 2 * isinstance(node, exp.Nullif)
        deepest = max(deepest, depth)
        pending += [(child, depth) for child in node.iter_expressions()]
    return deepest


def _read_by_code(node: exp.Expr, column: Column, labels: ValueLabels) -> bool:
    """Let a labelled column be tested by code or by label. True if it is now read as numbers."""
    while isinstance(node.parent, exp.Paren) and node.parent.parent:
        node = node.parent
    parent, others = node.parent, _compared_with(node)
    literals = [other for other in others if isinstance(_unsigned(other), exp.Literal)]
    is_ordered = isinstance(parent, _ORDERING)
    is_cast = type(parent) is exp.Cast and parent.to.is_type(*exp.DataType.NUMERIC_TYPES)
    if not labels.are_numbers or not (
        is_ordered or is_cast or _wants_number(node) or any(each.is_number for each in literals)
    ):
        shared: dict[str, str] = {}
        for literal in (each for each in literals if each.is_string):
            first, *rest = labels.spellings(literal.name)
            shared |= dict.fromkeys(rest, first)
            literal.replace(exp.Literal.string(first))
        if shared:
            cases = (
                f"WHEN {quoting.string(a)} THEN {quoting.string(b)}" for a, b in shared.items()
            )
            node.replace(parse_one(f"CASE {column.sql} {' '.join(cases)} ELSE {column.sql} END"))
        return False
    if labels.clash:
        raise UnreadableSQLError(
            f"a number could mean a code or a label of {column.name}, which has the label "
            f"{labels.clash!r}. List its labels in quotes, as in IN ('a', 'b')"
        )
    for literal in (each for each in literals if each.is_string):
        if (code := labels.code(literal.name)) is None:
            raise UnreadableSQLError(
                f"{literal.name!r} is not the label of one code of {column.name}. Write the code"
            )
        literal.replace(parse_one(code))
    node.replace(parse_one(labels.codes_sql(column.sql)))
    return True


def _compared_with(node: exp.Expr) -> list[exp.Expr]:
    parent = node.parent
    if isinstance(parent, (*_EQUALITY, *_ORDERING, exp.Nullif)):
        return [other.unnest() for other in parent.iter_expressions() if other is not node]
    if isinstance(parent, exp.Case) and parent.this is node:
        return [branch.this.unnest() for branch in parent.args["ifs"]]
    return []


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
