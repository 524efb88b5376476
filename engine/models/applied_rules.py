"""A rule classifier, fitted to the columns of one source."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.models.model import Model, trust_of
from faircube.engine.models.ruleset import RuleSet, chances_of
from faircube.engine.records.schema import Schema
from faircube.engine.stats.tables import Floats
from faircube.sql import quoting
from faircube.sql.user_sql import Expression


@dataclass(frozen=True)
class Applied:
    """A rule classifier, with its items read against one schema."""

    ruleset: RuleSet
    schema: Schema
    items: dict[str, Expression]

    @classmethod
    def to(cls, ruleset: RuleSet, schema: Schema) -> Applied:
        items = {item: schema.expression(item, "A rule") for item in ruleset.items}
        for item, (expression, kind) in items.items():
            if kind != "BOOLEAN" or expression.sees_other_rows:
                raise InputError(f"A rule has {item!r}, which is not a test of a record's values.")
        applied = cls(ruleset, schema, {item: _fitted(read) for item, (read, _) in items.items()})
        if not ruleset.training:
            applied._note_unmatched()
        return applied

    def _note_unmatched(self) -> None:
        """In rules that were written by hand, an item that never holds may be misspelled."""
        if not self.items:
            return
        totals = ", ".join(quoting.total(None, each.sql) for each in self.items.values())
        [counts] = self.schema.db.rows(f"SELECT {totals} FROM {self.schema.relation}")
        if unmatched := [item for item, n in zip(self.items, counts, strict=True) if not n]:
            self.schema.notes.append(f"No record has {listed(unmatched, 6)}, which rules ask for.")

    @property
    def inputs(self) -> tuple[str, ...]:
        read = {column.name for item in self.items.values() for column in item.columns}
        # Even with no rule there must be a column, to have a number of rows.
        return tuple(n for n in self.schema.columns if n in read) or tuple(self.schema.columns)[:1]

    def class_scores(self, frame: pl.DataFrame) -> Floats:
        tests = {f"i{i}": f"{item.sql} IS TRUE" for i, item in enumerate(self.items.values())}
        if not tests:
            return self.ruleset.class_scores(np.zeros((0, frame.height), dtype=bool))
        return self.ruleset.class_scores(self.schema.db.local.computed(frame, tests).to_numpy().T)

    def answer(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        scores, classes = self.class_scores(frame), self.ruleset.classes
        return {
            "prediction": pl.Series(classes).gather(scores.argmax(axis=1)),
            "confidence": trust_of(pl.Series(chances_of(scores).max(axis=1)), len(classes)),
        }

    @property
    def model(self) -> Model:
        return Model(
            answer=self.answer,
            patience=0,
            inputs=self.inputs,
            labels=self.ruleset.classes,
            recipe=self.ruleset.expression({item: e.sql for item, e in self.items.items()}),
        )


def _fitted(item: Expression) -> Expression:
    """A column of codes may hold only numbers in this source, and then no record has a word."""
    word = re.fullmatch(r"""\("(?:[^"]|"")+" = '((?:[^']|'')*)'\)""", item.sql)
    return replace(item, sql="(FALSE)") if word and not item.columns[0].literal(word[1]) else item
