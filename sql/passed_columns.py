"""Follows the columns that a --query passes on unchanged, and takes a companion along with each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, build_scope

from faircube.sql.user_sql import parse_one

# By a column's name in lower case: the column of `source` that it is, and its companion's name.
Passed = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Carrying:
    """The query with companions among its columns. It is None if they could change its rows."""

    query: str | None
    passed: Passed


def carrying(query: str, companions: Mapping[str, str]) -> Carrying:
    """`companions` has a further column of `source` for each of some others."""
    tree = parse_one(query)
    walk = _Walk({name.lower(): (name, other) for name, other in companions.items()})
    root = build_scope(tree)
    passed = walk.offered(root) if root else {}
    # These read a column by its place, or by a pattern.
    is_blind = tree.find(exp.PositionalColumn, exp.Columns, exp.Pivot) is not None
    return Carrying(None if is_blind or walk.merges else tree.sql(dialect="duckdb"), passed)


class _Walk:
    """Goes from the outermost SELECT to those that it reads from."""

    def __init__(self, source: Passed) -> None:
        self.merges = False
        self._source, self._numbers = source, count()
        self._seen: dict[Scope, Passed] = {}

    def offered(self, read: Scope | exp.Expr) -> Passed:
        if not isinstance(read, Scope):
            return self._source if read.name.lower() == "source" else {}
        if read not in self._seen:
            self._seen[read] = {}
            self._seen[read] = self._of_scope(read)
        return self._seen[read]

    def _of_scope(self, scope: Scope) -> Passed:
        select = scope.expression
        if isinstance(select, exp.Subquery):
            inner = [*scope.subquery_scopes, *scope.derived_table_scopes]
            return self.offered(inner[0]) if inner else {}
        if isinstance(select, exp.SetOperation):
            left, right = map(self.offered, scope.set_operation_scopes)
            # Companions line up only if both sides pass the same columns.
            is_alike = [(x, y[0]) for x, y in left.items()] == [(x, y[0]) for x, y in right.items()]
            is_plain = isinstance(select, exp.Union) and not select.args.get("by_name")
            self.merges |= not (is_alike and is_plain) or _merges_rows(select)
            return right | left
        if not isinstance(select, exp.Select):
            return {}
        sources = {x.lower(): self.offered(read) for x, (_, read) in scope.selected_sources.items()}
        passed: Passed = {}
        for each in list(select.selects):
            passed |= {x: y for x, y in self._of_item(each, select, sources) if x not in passed}
        self.merges |= bool(passed) and (_merges_rows(select) or bool(scope.outer_columns))
        return passed

    def _of_item(
        self, item: exp.Expr, select: exp.Select, sources: Mapping[str, Passed]
    ) -> Iterator[tuple[str, tuple[str, str]]]:
        plain = item.unalias().unnest()
        table = plain.table if isinstance(plain, exp.Column) else ""
        within = [sources.get(table.lower(), {})] if table else list(sources.values())
        offered = {name: each for passed in reversed(within) for name, each in passed.items()}
        if isinstance(star := plain.this if table else plain, exp.Star):
            changed = [*(star.args.get("except_") or ()), *(star.args.get("replace") or ())]
            gone = {each.alias_or_name.lower() for each in changed}
            renamed = {x.this.name.lower(): x.alias.lower() for x in star.args.get("rename") or ()}
            yield from ((renamed.get(x, x), each) for x, each in offered.items() if x not in gone)
        elif isinstance(plain, exp.Column) and plain.name.lower() in offered:
            origin, companion = offered[plain.name.lower()]
            alias = f"faircube_passed_{next(self._numbers)}"
            select.select(exp.column(companion, plain.args.get("table")).as_(alias), copy=False)
            yield item.alias_or_name.lower(), (origin, alias)


def _merges_rows(query: exp.Query) -> bool:
    """Could a further column change which rows this gives?"""
    distinct, order = query.args.get("distinct"), query.args.get("order")
    is_on = isinstance(distinct, exp.Distinct) and distinct.args.get("on")
    is_by_place = order and query.is_star and any(x.this.is_number for x in order.expressions)
    is_natural = any(join.method == "NATURAL" for join in query.args.get("joins") or ())
    return bool((distinct and not is_on) or query.args.get("group") or is_by_place or is_natural)
