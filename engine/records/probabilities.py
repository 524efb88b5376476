"""Membership of groups as a probability for each record, such as BISG gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.records import Population
from faircube.engine.records.schema import Schema
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.regression import double

_OPTION = "--probability"
_REST = "everyone else"
# Each probability may have been rounded to this many places, or to fewer if its values show it.
_PLACES = 3
_NOISE = 1e-9


@dataclass(frozen=True)
class Probabilities:
    """Each group's column, by its name. The `reference` is one of them, or all that is left.

    Attributes:
        wholes: What stands for certainty in each group's column: 1, or 100 for percentages.
        unexplained: The most that is left of a row's probability and is put down to rounding.
    """

    columns: dict[str, Column]
    reference: str
    wholes: dict[str, int]
    unexplained: float

    @classmethod
    def read(
        cls, schema: Schema, entries: Sequence[str], reference: Sequence[str]
    ) -> Probabilities:
        named, *others = reference
        if others or named == "best":
            raise InputError(f"With {_OPTION}, --reference is one group's name, such as White.")
        pairs = [x.rpartition("=") for x in (*entries, *([named] if "=" in named else []))]
        named = named.rpartition("=")[0].strip() or named.strip()
        columns: dict[str, Column] = {}
        for group, column in dict.fromkeys(
            (x.strip(), probability_column(schema, y)) for x, _, y in pairs
        ):
            if group.casefold() in map(str.casefold, columns) or column in columns.values():
                raise InputError(f"{_OPTION} gives {group!r} or {column.name} twice. Keep one.")
            columns[group] = column
        if len(columns) > limits.PROBABILITIES:
            raise InputError(f"{_OPTION} takes at most {limits.PROBABILITIES} groups. Merge some.")
        named = next((x for x in columns if x.casefold() == named.casefold()), named)
        if list(columns) == [named]:
            raise InputError(f"{_OPTION} names only the reference. Add a group to compare with it.")
        wholes = {group: whole_of(column, schema) for group, column in columns.items()}
        reference = _REST if named in ("auto", "rest") else named
        return cls(columns, reference, wholes, _rounding([_PLACES] * len(columns)))

    @property
    def groups(self) -> list[str]:
        return [name for name in self.columns if name != self.reference]

    @property
    def known(self) -> str:
        return quoting.all_of(f"{column.sql} IS NOT NULL" for column in self.columns.values())

    @property
    def sql(self) -> dict[str, str]:
        """Each group's, and last that of all the rest, in which rounding counts for nothing."""
        own, left = self._fractions, f"(1 - {self._total})"
        rest = _REST if self.reference in own else self.reference
        return own | {rest: f"CASE WHEN {left} > {double(self.unexplained)} THEN {left} ELSE 0 END"}

    @property
    def _fractions(self) -> dict[str, str]:
        own = {name: f"CAST({column.sql} AS DOUBLE)" for name, column in self.columns.items()}
        return {name: x if self.wholes[name] == 1 else f"({x} / 100)" for name, x in own.items()}

    @property
    def _total(self) -> str:
        return f"({' + '.join(self._fractions.values())})"

    def checked(self, population: Population) -> Probabilities:
        """Learn from the records how they are scaled and rounded, and refuse any that cannot be."""
        fractions, total = self._fractions.values(), self._total
        errors = (
            f"MAX(ABS({x} * {10**places} - ROUND({x} * {10**places})))"
            for x in fractions
            for places in range(1, _PLACES)
        )
        where = quoting.all_of(each.holds.sql for each in population.where)
        [(rows, hundreds, least, *missed)] = population.schema.db.rows(
            f"SELECT COUNT({total}), {quoting.total(None, f'{total} BETWEEN 50 AND 110')}, "
            f"MIN({total}), {', '.join(errors)} FROM {population.schema.relation} WHERE {where}"
        )
        if not rows:
            return self
        # A few such rows would be slips, and one such column could be anything.
        if 2 * hundreds > rows and len(self.columns) > 1 and set(self.wholes.values()) == {1}:
            return replace(self, wholes=dict.fromkeys(self.columns, 100)).checked(population)
        places = [
            next((n for n, error in enumerate(each, 1) if error < 1e-6), _PLACES)
            for each in zip(missed[::2], missed[1::2], strict=True)
        ]
        # Beside finer ones, a column of tenths is as likely to be exact.
        slack = _rounding([max(n, min(max(places), 2)) for n in places])
        self._refuse_faults(population, slack)
        return replace(self, unexplained=slack) if least >= 1 - slack else self

    def _refuse_faults(self, population: Population, slack: float) -> None:
        """Refuse the first row whose probabilities cannot be."""
        schema, db, columns = population.schema, population.schema.db, self.columns.values()
        outside = quoting.any_of(f"{x} NOT BETWEEN 0 AND 1" for x in self._fractions.values())
        faulty = quoting.any_of([outside, f"{self._total} > 1 + {double(slack)}"])
        where = quoting.all_of([*(each.holds.sql for each in population.where), faulty])
        [(count,)] = db.rows(f"SELECT COUNT(*) FROM {schema.relation} WHERE {where}")
        if not count:
            return
        selected, place = quoting.names(x.name for x in columns), "A row"
        if db is db.local:
            number = quoting.name(schema.unused_name("row"))
            numbered = f"(SELECT *, ROW_NUMBER() OVER () AS {number} FROM {schema.relation})"
            [(row, *values)] = db.rows(
                f"SELECT {number}, {selected} FROM {numbered} WHERE {where} ORDER BY 1 LIMIT 1"
            )
            place = f"Row {row:,} of the records"
        else:
            # A warehouse's rows have no order.
            [(*values,)] = db.rows(
                f"SELECT {selected} FROM {schema.relation} WHERE {where} LIMIT 1"
            )
        held = ", ".join(f"{x.name} {value}" for x, value in zip(columns, values, strict=True))
        pairs = zip(values, self.wholes.values(), strict=True)
        is_outside = any(value is not None and not 0 <= value <= whole for value, whole in pairs)
        most = "100%" if 100 in self.wholes.values() else "1"
        rule = (
            f"Each must be from 0 to {most}"
            if is_outside
            else f"They must add up to at most {most}"
        )
        more = f", and {count - 1:,} more are at fault too" if count > 1 else ""
        raise InputError(
            f"{_OPTION}: {place} has {held}{more}. {rule}. Mend them, scale them with --define, or "
            "leave them out with --where."
        )


def _rounding(places: Sequence[int]) -> float:
    """The most by which rounding each to so many places can move their sum."""
    return sum(0.5 / 10.0**each for each in places) + _NOISE


def whole_of(column: Column, schema: Schema) -> int:
    """What stands for certainty in a column: 100 if it is written with %."""
    return 100 if column.name in schema.percentages else 1


def probability_column(schema: Schema, name: str) -> Column:
    column = schema.column(name.strip(), _OPTION)
    if column.kind not in ("integer", "real"):
        raise InputError(f"{_OPTION}: {column.name} does not hold only numbers.")
    return column
