"""The source's columns, derived ones included, as users name them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import count
from typing import TYPE_CHECKING

from faircube.engine import limits
from faircube.engine.backends.database import Database, QueryError
from faircube.engine.errors import InputError, listed
from faircube.engine.settings import model_specs
from faircube.engine.sources import hmda, names
from faircube.engine.sources.cells.header import tidied
from faircube.engine.sources.table import Original, Table
from faircube.engine.sources.typed import cleaned_sql, kind_of
from faircube.sql import profile, quoting
from faircube.sql.cleaning import NIL
from faircube.sql.columns import Column
from faircube.sql.quoting import string
from faircube.sql.records import with_column, with_columns
from faircube.sql.value_labels import ValueLabels

if TYPE_CHECKING:
    from faircube.sql.user_sql import Expression

_WORDS = 1_000
_MISMATCH = (
    " Put text and dates in single quotes. A column with a value such as 05 is read as codes; to "
    "compare it as a number, write TRY_CAST(column AS DOUBLE)."
)


class Schema:
    """A source's columns, derived ones included. It resolves users' names and SQL.

    `relation` is its view of all the rows, before any is set aside. `whole` selects them too, with
    the hidden columns that only a model is given.
    """

    def __init__(self, db: Database, table: Table) -> None:
        self.db, self.notes, self.skipped = db, db.log.notes, table.skipped
        self.notes.extend(table.notes)
        self.columns = {column.name: column for column in table.columns}
        self.whole, self.originals, self._hidden = table.scan, dict(table.originals), count()
        self.scan = self.visible(table.scan) if table.originals else table.scan
        self.recipe = table.recipe
        self._doubts, self._case_sensitive = table.doubts, table.case_sensitive
        self._remarks, self.percentages = table.remarks, table.percentages
        self._made_from: dict[str, frozenset[str]] = {}
        # The SQL of each derived column, and the columns that it reads.
        self.derived: dict[str, tuple[str, tuple[Column, ...]]] = {}
        self._terms: dict[str, int] = {}
        self.origin, self.is_collapsed = table.origin, False
        self.setup, self.subtotals = table.setup, table.subtotals
        self.relation = db.new_view("all_rows", self.scan)

    def find(self, name: str, option: str) -> Column | None:
        found = names.find_name(name, list(self.columns))
        if doubt := self._doubts.get((found or name).lower()):
            raise InputError(f"{option}: {doubt}")
        return self.use(self.columns[found]) if found else None

    def use(self, column: Column) -> Column:
        """Only a column that the audit uses has its notes told."""
        for remark in self._remarks.get(column.name, ()):
            self.db.log.remarks.setdefault(remark, {})[column.name] = None
        return column

    def doubt(self, column: Column) -> str | None:
        """Why the column's values cannot be trusted. A repeated name casts no doubt on them."""
        doubt = self._doubts.get(column.name.lower())
        return None if doubt is None or doubt.startswith(names.REPEATED) else doubt

    def is_exact(self, column: Column) -> bool:
        """Are this column's values taken as they are, letter case and spaces included?"""
        return self._case_sensitive is None or column.name in self._case_sensitive

    def spelled(self, column: Column, value: str) -> str:
        """A value that the user typed, as the cleaned column spells it."""
        if column.labels:
            return column.labels.spellings(value)[0]
        if self.is_exact(column) or not column.is_text:
            return value
        if self.db.rows(
            f"SELECT 1 FROM {self.relation} WHERE {column.sql} = {string(value)} LIMIT 1"
        ):
            return value
        found = self.db.rows(profile.spellings_sql(self.relation, column, tidied(value)))
        return str(found[0][0]) if found else value

    def warn_of_spellings(self, column: Column) -> None:
        if self._case_sensitive is None:
            self.notes.append(
                f"{column.name} has values that differ only in letter case or spaces, and they are "
                f"counted apart. To merge them, --define a column as lower(trim({column.sql}))."
            )

    def column(self, name: str, option: str) -> Column:
        column = self.find(name, option)
        if column is None:
            raise names.no_such_column(name, list(self.columns), option)
        return column

    def matching(self, pattern: str, option: str, entry: str) -> list[Column]:
        """Naming a column in an option such as --bins is not yet a use of it."""
        found = names.matching_names(pattern, list(self.columns), option, entry)
        return [self.columns[name] for name in found]

    def several(self, lists: Iterable[str], option: str) -> list[Column]:
        found = names.listed_names(lists, list(self.columns), option)
        # Leaving a column out is the one use that a doubt does not touch.
        return [self.columns[n] if option == "--ignore" else self.column(n, option) for n in found]

    def lineage(self, columns: Iterable[Column]) -> frozenset[str]:
        """The names of these columns and of all that they are derived from."""
        return frozenset().union(*({c.name} | self._made_from.get(c.name, set()) for c in columns))

    def unused_name(self, wanted: str) -> str:
        while wanted.lower() in map(str.lower, self.columns):
            wanted += "_"
        return wanted

    def visible(self, select: str) -> str:
        """Some rows of `whole`, without its hidden columns."""
        return f"SELECT {quoting.names(self.columns)} FROM ({select})"

    def hidden(self, expressions: Mapping[str, str]) -> dict[str, str]:
        """Add columns to `whole` alone, and give the name of each."""
        named = {key: f"faircube_own_{next(self._hidden)}" for key in expressions}
        self.whole = with_columns(self.whole, {named[key]: x for key, x in expressions.items()})
        return named

    def over(self, scan: str, weight: str) -> Schema:
        """The same columns and a weight, in a working table."""
        other = copy(self)
        other.is_collapsed = True
        other.columns = {**self.columns, weight: Column(weight, "integer")}
        other.scan, other.recipe, other.skipped, other.subtotals = scan, None, {}, None
        other.whole, other.originals = scan, {}
        other.relation = self.db.new_view("all_rows", scan)
        return other

    def rebase(self, scan: str, added: str, sql: str | None) -> None:
        """Read from a working table with one more column, which plain SQL gives as `sql`."""
        self.recipe = self.recipe and sql and with_column(self.recipe, added, sql)
        self.columns[added] = Column(added, kind_of(dict(self.db.types(scan))[added]))
        self.whole, self.scan, self.originals = scan, self.visible(scan), {}
        self.db.view(self.relation, self.scan)

    def define(self, name: str, source: str, option: str, *, inherits: bool = True) -> None:
        """Unless it `inherits`, a role for this column leaves those that it reads free."""
        if self.find(name, option):
            raise InputError(f"{option}: there is already a column {name!r}. Choose another name.")
        expression, declared = self.expression(source, option)
        column, cleaned = Column(name, kind_of(declared)), cleaned_sql(expression.sql, declared)
        # Text made from a column that mixes numbers and words may well do so too.
        if column.is_text and any(each.kind == "mixed" for each in expression.columns):
            column = Column(name, "mixed")
        for each in expression.columns:
            if column.is_text and each.labels and expression.sql == f"({each.sql})":
                column = Column(name, each.kind, each.labels)
        # The database writes a definition out in full wherever another one uses it.
        self._terms[name] = sum(self._terms.get(read, 1) for read in expression.reads)
        if self._terms[name] > limits.DEFINITION_TERMS:
            raise InputError(
                f"{option}: written out in full, {name} reads columns over "
                f"{limits.DEFINITION_TERMS:,} times, which is the limit. Work it out in the source."
            )
        copied = (each.name for each in expression.columns if expression.sql == f"({each.sql})")
        if original := self.originals.get(next(copied, "")):
            self.originals[name] = original
        elif self.originals and column.is_text:
            own = self.hidden({name: f"CAST({expression.sql} AS VARCHAR)"})
            self.originals[name] = Original(own[name])
        self.scan, self.whole = (with_column(x, name, cleaned) for x in (self.scan, self.whole))
        self.recipe = self.recipe and with_column(self.recipe, name, cleaned)
        self.columns[name] = column
        self._made_from[name] = self.lineage(expression.columns if inherits else ())
        self.derived[name] = cleaned, expression.columns
        self.db.view(self.relation, self.scan)

    def expression(self, source: str, option: str) -> tuple[Expression, str]:
        """A user's SQL, checked against the columns, and its type."""
        from faircube.sql.user_sql import UnreadableSQLError, read_expression

        try:
            expression = read_expression(
                source, lambda name: self.column(name, option), self.spelled
            )
            self.db.check(select := f"SELECT {expression.sql} FROM {self.relation}")
            (_, kind), *others = self.db.types(select)
            if others:
                raise UnreadableSQLError("it gives several columns")
        except UnreadableSQLError as error:
            shown = source if len(source) <= 200 else f"{source[:200]}..."
            raise InputError(f"{option}: cannot read {shown!r} as SQL: {error}.") from error
        except QueryError as error:
            hint = _MISMATCH if error.reason.startswith("Cannot compare") else ""
            raise InputError(f"{option}: cannot run {source!r}: {error.reason}{hint}") from error
        for column in expression.read_as_numbers:
            self.note_words(column, option)
        return expression, kind

    def note_words(self, column: Column, option: str) -> None:
        """Say what becomes of a column's words where it is read as a number."""
        if column.labels:
            self._note_codes(column, column.labels, option)
            return
        words = [word for (word,) in self.db.rows(profile.words_sql(self.relation, column, _WORDS))]
        dashes = [word for word in words if re.fullmatch(NIL, word)]
        if dashes and not self.is_exact(column):
            where = "" if column.name in self.derived else f"{column.name}="
            unknown = shlex.quote(where + ",".join(f'"{x}"' if "," in x else x for x in dashes))
            raise InputError(
                f"{option}: {column.name} has {listed(dashes)}, which may mean zero or unknown. "
                f"Say which: --dash-is-zero, or --missing {unknown} for unknown."
            )
        if words:
            self.notes.append(
                f"{option} reads {column.name} as a number, so it takes {listed(words, 5)} "
                "as unknown."
            )

    def _note_codes(self, column: Column, labels: ValueLabels, option: str) -> None:
        """A code such as 99 for "Refused" is no amount, and only the user can tell."""
        pairs = [f"{code} for {text!r}" for code, text in labels.pairs]
        shown = pairs if len(pairs) <= 7 else [*pairs[:3], "...", *pairs[-3:]]
        note = (
            f"{option} reads {column.name} by its codes: {', '.join(shown)}. If one stands for an "
            f"unknown value, add --missing {column.name}=CODE."
        )
        if note not in self.notes:
            self.notes.append(note)


def derive(
    schema: Schema,
    definitions: Sequence[str],
    predict: Callable[[Schema], None] | None = None,
    prediction: str = "",
) -> Schema:
    """Add the columns of --define. `predict` adds `prediction` before the first that uses it."""
    if len(definitions) > limits.DEFINITIONS:
        raise InputError(
            f"There are {len(definitions):,} uses of --define, and the limit is "
            f"{limits.DEFINITIONS}. Make the columns in one --query, or in the source."
        )
    outputs = (prediction, model_specs.probability_column(prediction))
    for definition in hmda.applicable(definitions, schema.columns):
        name, _, source = (part.strip() for part in definition.partition("="))
        if predict and any(model_specs.mentions(source, output) for output in outputs):
            predict(schema)
            predict = None
        schema.define(name, source, "--define")
    if predict:
        predict(schema)
    return schema
