"""Tells whether a SELECT can give other rows each time that it is run."""

from dataclasses import dataclass

from sqlglot import exp

from faircube.sql.user_sql import UnreadableSQLError, parse_one

_RANDOM = {"rand", "randn", "random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval"}
_CLOCK = {
    *("now", "today", "current_date", "current_time", "current_timestamp", "current_datetime"),
    *("localtime", "localtimestamp", "current_localtime", "current_localtimestamp"),
    *("get_current_time", "get_current_timestamp", "transaction_timestamp", "clock_timestamp"),
}
_BY_POSITION = {
    *("row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"),
    *("first", "last", "any_value", "arbitrary", "array_agg", "list", "group_concat"),
}


@dataclass(frozen=True)
class Chance:
    """What a query does that may not repeat, and how to mend it."""

    does: str
    fix: str
    is_random: bool = False


def chance_in(query: str, dialect: str) -> Chance | None:
    try:
        nodes = list(parse_one(query, dialect).walk())
    except UnreadableSQLError:
        return None
    found = [chance for node in nodes if (chance := _chance_of(node))]
    return max(found, key=lambda chance: chance.is_random, default=None)


def _chance_of(node: exp.Expr) -> Chance | None:
    called = ""
    if isinstance(node, exp.Func):
        called = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
    if isinstance(node, exp.TableSample) or called in _RANDOM:
        fix = "Choose them by a key, as in WHERE hash(id) % 10 = 0"
        return Chance("draws at random", fix, is_random=not node.args.get("seed"))
    if called in _CLOCK:
        return Chance("reads the clock", "Write the date out")
    if _is_unordered(node, called):
        return Chance("picks rows in no set order", "Add an ORDER BY that leaves no ties")
    return None


def _is_unordered(node: exp.Expr, called: str) -> bool:
    if called in _BY_POSITION:
        window = node.find_ancestor(exp.Window)
        return not (window or node).find(exp.Order) and not (window and window.args.get("alias"))
    parts = node.args
    distinct = parts.get("distinct")
    is_one_of_each = isinstance(distinct, exp.Distinct) and distinct.args.get("on")
    picks = parts.get("limit") or parts.get("offset") or is_one_of_each
    return isinstance(node, exp.Query) and bool(picks) and not parts.get("order")
