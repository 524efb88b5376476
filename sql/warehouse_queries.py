"""--table and --query, which are in a warehouse's own dialect."""

import re

import sqlglot
from sqlglot import exp

from faircube.sql.dialects import Dialect
from faircube.sql.user_sql import UnreadableSQLError, parse_one

# Known to sqlglot, and yet able to run code or read a file.
_REACHING = re.compile(r"reflect|javamethod|^read|^next|^current", re.IGNORECASE)


def table_sql(table: str, dialect: Dialect) -> str:
    """A name as SQL has it, such as schema.loans. Any other text is taken as one exact name."""
    try:
        parsed = sqlglot.parse_one(table, dialect=dialect.name, into=exp.Table)
        if parsed.alias or not all(isinstance(part, exp.Identifier) for part in parsed.parts):
            raise sqlglot.ParseError(table)
        named = exp.Table(**{key: parsed.args.get(key) for key in ("this", "db", "catalog")})
    except (sqlglot.ParseError, sqlglot.TokenError):
        named = exp.table_(table, quoted=True)
    return f"SELECT * FROM {named.sql(dialect.name)}"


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
