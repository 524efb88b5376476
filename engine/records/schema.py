"""The source's columns, derived ones included, as users name them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from faircube.engine.backends.duckdb import DuckDB, QueryError
from faircube.engine.errors import InputError, listed
from faircube.engine.sources.names import find_name, matching_names, no_such_column
from faircube.engine.sources.table import Table
from faircube.engine.sources.typed import typed_table
from faircube.engine.study.parsers import split_row
from faircube.sql import profile
from faircube.sql.columns import Column
from faircube.sql.records import view_sql, with_column

if TYPE_CHECKING:
    from faircube.sql.reading import Expression

# The source before any row is set aside.
ALL_ROWS = "all_rows"


class Schema:
    """Resolves names and users' SQL, and keeps the view ALL_ROWS in step with --define."""

    def __init__(self, db: DuckDB, table: Table, notes: list[str]) -> None:
        self.db, self.notes = db, notes
        self.scan, self.recipe = table.scan, table.recipe
        self.columns = {column.name: column for column in table.columns}
        self._repeated = table.repeated
        self._made_from: dict[str, frozenset[str]] = {}
        db.run(view_sql(ALL_ROWS, self.scan))

    def find(self, name: str, option: str) -> Column | None:
        if name.lower() in self._repeated:
            raise InputError(f"{option}: two columns are named {name!r}. Rename one of them.")
        found = find_name(name, list(self.columns))
        return self.columns[found] if found else None

    def column(self, name: str, option: str) -> Column:
        column = self.find(name, option)
        if column is None:
            raise no_such_column(name, list(self.columns), option)
        return column

    def matching(self, pattern: str, option: str, entry: str) -> list[Column]:
        self.find(pattern, option)
        return [self.columns[n] for n in matching_names(pattern, list(self.columns), option, entry)]

    def several(self, lists: Iterable[str], option: str) -> list[Column]:
        found = (
            column
            for entry in lists
            for name in ([entry] if entry in self.columns else split_row(entry))
            if name.strip()
            for column in self.matching(
                name if name in self.columns else name.strip(), option, entry
            )
        )
        return list(dict.fromkeys(found))

    def lineage(self, columns: Iterable[Column]) -> frozenset[str]:
        """The names of these columns and of all that they are derived from."""
        return frozenset().union(*({c.name} | self._made_from.get(c.name, set()) for c in columns))

    def define(self, definition: str) -> None:
        name, _, source = (part.strip() for part in definition.partition("="))
        if self.find(name, "--define"):
            raise InputError(f"--define: there is already a column {name!r}. Choose another name.")
        expression, _ = self.expression(source, "--define")
        alone = f"SELECT {expression.sql} AS derived FROM {ALL_ROWS}"
        column = Column(name, typed_table(self.db, alone, (), portable=False).columns[0].kind)
        cleaned = expression.sql
        if column.kind in ("text", "real"):
            kind, unknown = ("VARCHAR", "''") if column.is_text else ("DOUBLE", "'NaN'")
            cleaned = f"NULLIF(CAST({cleaned} AS {kind}), {unknown})"
        self.scan = with_column(self.scan, name, cleaned)
        self.recipe = self.recipe and with_column(self.recipe, name, cleaned)
        self.columns[name] = column
        self._made_from[name] = self.lineage(expression.columns)
        self.db.run(view_sql(ALL_ROWS, self.scan))

    def expression(self, source: str, option: str) -> tuple[Expression, str]:
        """A user's SQL, checked against the columns, and its type."""
        from faircube.sql.reading import UnreadableSQLError, read_expression

        try:
            expression = read_expression(source, lambda name: self.column(name, option))
            [(_, kind)] = self.db.types(f"SELECT {expression.sql} FROM {ALL_ROWS}")
        except UnreadableSQLError as error:
            raise InputError(f"{option}: cannot read {source!r} as SQL: {error}.") from error
        except QueryError as error:
            raise InputError(f"{option}: cannot run {source!r}: {error.reason}") from error
        for column in expression.read_as_numbers:
            words = [word for (word,) in self.db.rows(profile.words_sql(ALL_ROWS, column, 6))]
            self.notes.append(
                f"{option} reads {column.name} as a number, so it takes {listed(words, 5)} "
                "as unknown."
            )
        return expression, kind
