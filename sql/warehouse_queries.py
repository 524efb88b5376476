"""--table and --query, which are in a warehouse's own dialect."""

import re
from contextlib import suppress

from sqlglot import exp

from faircube.sql.dialects import Dialect
from faircube.sql.user_sql import UnreadableSQLError, parse_one

# Known to sqlglot, and yet able to run code or read a file.
_REACHING = re.compile(r"reflect|javamethod|^read|^next|^current", re.IGNORECASE)
# Clauses that a dialect's parser may not know.
_CLAUSE = re.compile(
    r"\s(AT|BEFORE|CHANGES)\s*\(.*=>|\s(SYSTEM_TIME|TIMESTAMP|VERSION)\s+AS\s+OF\s|\sTABLESAMPLE\b",
    re.IGNORECASE,
)


def table_sql(table: str, dialect: Dialect) -> str:
    """A name as SQL has it, such as schema.loans. Other text with no clause is one exact name."""
    named: exp.Expr = exp.table_(table, quoted=True)
    has_clause = bool(_CLAUSE.search(table))
    with suppress(UnreadableSQLError):
        select = parse_one(f"SELECT * FROM {table}", dialect.name)
        given = select.args["from_"].this if isinstance(select, exp.Select) else select
        is_plain = (
            isinstance(given, exp.Table)
            and _parts_of(select) == {"expressions", "from_"}
            and _parts_of(given) <= {"this", "db", "catalog", "alias"}
            # Delta's loans@v3 is parsed as a name and a parameter.
            and not given.find(exp.Parameter)
        )
        has_clause = not is_plain or (has_clause and bool(given.alias))
        is_name = all(isinstance(part, exp.Identifier) for part in getattr(given, "parts", ()))
        is_whole = _bare(given.sql(dialect.name, comments=False)) == _bare(table)
        if is_name and is_whole and not given.alias:
            named = given
    if has_clause:
        raise UnreadableSQLError(
            "it takes only a name. Write any clause in --query, as in SELECT * FROM loans ..., or "
            "put a name that looks like one in the database's quotes"
        )
    return f"SELECT * FROM {named.sql(dialect.name)}"


def _bare(name: str) -> str:
    return re.sub(r'[\s"`\[\];]', "", name).lower()


def _parts_of(node: exp.Expr) -> set[str]:
    return {key for key, value in node.args.items() if value}


def checked_query(query: str, dialect: Dialect, *, confined: bool) -> str:
    """One SELECT, as it was written. A confined one calls only common functions, on tables."""
    tree = parse_one(query, dialect.name)
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.Into, exp.Lock):
        raise UnreadableSQLError("it is not a single SELECT")
    if confined:
        # Our own forms use functions that sqlglot does not know.
        ours = set(re.findall(r"(\w+)\(", " ".join(dialect.forms.values())))
        for call in tree.find_all(exp.Func):
            unknown = isinstance(call, (exp.Anonymous, exp.AnonymousAggFunc))
            name = call.name if unknown else type(call).__name__
            if name.upper() not in ours and (unknown or _REACHING.search(name)):
                raise UnreadableSQLError(f"with an audit.toml or a case it cannot call {name}")
        for table in tree.find_all(exp.Table):
            if re.search(r"[/\\:]", table.name) or table.db.lower() in (
                "csv",
                "json",
                "parquet",
                "orc",
                "text",
                "binaryfile",
                "delta",
                "avro",
                "xml",
            ):
                raise UnreadableSQLError("with an audit.toml or a case it cannot read a file")
        if tree.find(exp.QueryTransform):
            raise UnreadableSQLError("with an audit.toml or a case it cannot run a script")
    return query.strip().rstrip(";") + "\n"
