"""Each --protected is an attribute: it divides the records into parts, and some are groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.records.binning import Binner
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.ledger import COUNTED_AS_A_VALUE
from faircube.engine.records.schema import Schema
from faircube.engine.settings import role_hints
from faircube.engine.settings.chosen import REFERENCE_WORDS
from faircube.engine.settings.options import Roles
from faircube.engine.settings.parsers import Lenient
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.items import Coding, coding_of, value_coding, value_item
from faircube.sql.quoting import Predicate

# Past this many, the values outside a protected condition are kept together.
_OTHER_VALUES = 200


@dataclass(frozen=True)
class Grouping:
    """Which groups to form, how many columns to cross, and whom to compare them with."""

    protected: tuple[str, ...] = ()
    depth: int = 2
    reference: tuple[str, ...] = ("rest",)
    # Those who declined to say are then in no group.
    declined_is_unknown: bool = False

    @classmethod
    def of(cls, roles: Roles) -> Grouping:
        return cls(roles.protected, roles.protected_depth, roles.reference)

    @property
    def is_best(self) -> bool:
        return "best" in self.reference


@dataclass(frozen=True, kw_only=True)
class ProtectedAttribute:
    """A division of the records into parts, such as the values of race.

    A record's part is its position in `coding`. `rests` negates each part that is a group.
    `values` has the part of each value that is one by itself, and that no option names.
    """

    label: str
    coding: Coding
    rests: dict[int, Predicate]
    reference: int | None
    values: dict[str, int]
    known: str
    columns: tuple[Column, ...]
    lineage: frozenset[str]
    is_condition: bool
    # Each of its groups is one value of a column.
    is_of_values: bool


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An attribute not yet counted: its named parts, and a column whose other values are parts."""

    label: str
    known: str
    columns: tuple[Column, ...]
    named: tuple[Predicate, ...] = ()
    by_value: Column | None = None
    group: Condition | None = None
    reference: int | None = None
    conditions: tuple[Condition, ...] = ()
    # If not, the values outside a group are kept apart only to choose among them.
    keeps_one_apart: bool = True

    @property
    def position(self) -> str:
        """Which named part a record is in; len(named) for any other, and NULL if unknown."""
        return quoting.first_match([*(part.sql for part in self.named), self.known])

    def finish(self, values: Sequence[str], schema: Schema) -> ProtectedAttribute:
        """The attribute, given the values found outside the named parts."""
        is_needed = self.keeps_one_apart or not self.group or len(values) > 1
        apart = self.by_value is not None and is_needed
        if self.group is None and len(values) > limits.GROUPS:
            raise InputError(
                f"--protected {self.label} has {len(values):,} values, and the limit is "
                f"{limits.GROUPS:,} groups. Name the ones to audit, as in {self.label}={values[0]}."
            )
        if self.group and len(values) > _OTHER_VALUES:
            apart = False
            schema.notes.append(
                f"{self.label} has over {_OTHER_VALUES} other values, so they are taken as one."
            )
        if self.by_value and len({value.strip().lower() for value in values}) < len(values):
            schema.warn_of_spellings(self.by_value)
        if self.by_value and (declined := role_hints.declined(values)):
            schema.notes.append(
                f"{self.label} is {listed(declined, 4)} {COUNTED_AS_A_VALUE}. "
                f"If their group is unknown, add --missing {self.label}=VALUES."
            )
        parts: dict[str, int] = {}
        if self.by_value and apart:
            values = sorted(values, key=None if self.by_value.is_text else _numeric_order)
            others = value_coding(self.by_value, values, complete=True)
            position = quoting.first_match(
                (part.sql for part in self.named), f"{len(self.named)} + {others.sql}"
            )
            coding = Coding((*self.named, *others.items), position)
            parts = {value: len(self.named) + index for index, value in enumerate(values)}
        elif self.group:
            coding = coding_of([*self.named, self._outside(self.named)])
        else:
            coding = coding_of(self.named)
        groups = [0] if self.group else [p for p in range(len(coding.items)) if p != self.reference]
        return ProtectedAttribute(
            label=self.label,
            coding=coding,
            rests={group: self._rest(coding.items, group) for group in groups},
            reference=self.reference,
            values=parts,
            known=self.known,
            columns=self.columns,
            lineage=schema.lineage(self.columns),
            is_of_values=len(self.group.values) == 1 if self.group else self.by_value is not None,
            is_condition=self.group is not None,
        )

    def _outside(self, parts: Sequence[Predicate]) -> Predicate:
        if self.group and len(parts) == 1:
            known = [] if self.group.values else [f"{c.sql} IS NOT NULL" for c in self.columns]
            return Predicate(quoting.all_of([self.group.fails.sql, *known]), self.group.fails.words)
        excluded = (f"({part.sql}) IS NOT TRUE" for part in parts)
        return Predicate(quoting.all_of([*excluded, self.known]), f"any other {self.label}")

    def _rest(self, parts: Sequence[Predicate], group: int) -> Predicate:
        rest = self._outside([parts[group]])
        if self.by_value and not self.group:
            equals = f"{self.by_value.sql} = "
            rest = Predicate(parts[group].sql.replace(equals, equals[:-2] + "<> ", 1), rest.words)
        return Predicate(rest.sql, parts[1 - group].words) if len(parts) == 2 else rest


def draft_attributes(
    grouping: Grouping, schema: Schema, binner: Binner, *, apart: bool
) -> list[Draft]:
    """`apart` keeps the values outside a protected condition apart, for clift and `best`."""
    references = _references(grouping, schema)
    drafts, lenient = [], isinstance(grouping.reference[0], Lenient)
    columns = {source: schema.find(source, "--protected") for source in grouping.protected}
    binner.count(filter(None, columns.values()), None)
    for source, column in columns.items():
        if column is not None:
            draft = _column_draft(column, binner)
            if grouping.declined_is_unknown and column.is_text:
                draft = _without_declined(draft, binner, schema)
        else:
            draft = _condition_draft(read_condition(source, "--protected", schema), schema, apart)
        reference = references.get(draft.columns[0]) if len(draft.columns) == 1 else None
        # A preset's reference gives way when it is itself the group to audit.
        if reference and not (lenient and draft.group and draft.group.holds == reference.holds):
            draft = _with_reference(draft, reference, schema)
        drafts.append(draft)
    for column in references.keys() - {d.columns[0] for d in drafts if d.reference is not None}:
        if not lenient:
            raise InputError(
                f"--reference names {column.name}, but no --protected group is made from that "
                "column alone."
            )
    return drafts


def _references(grouping: Grouping, schema: Schema) -> dict[Column, Condition]:
    words = set(grouping.reference) & set(REFERENCE_WORDS)
    named = [source for source in grouping.reference if source not in words]
    # One of auto and rest may stand for the columns that are not named.
    is_clear = len(words) < 2 and not (named and grouping.is_best)
    references = {}
    for source in named if is_clear else words:
        condition = None if source.isalpha() else read_condition(source, "--reference", schema)
        if condition is None or len(condition.columns) != 1:
            raise InputError(
                f"--reference must be auto, rest, best, or COLUMN=VALUE once for each column, "
                f"not {' with '.join(map(repr, grouping.reference))}."
            )
        if condition.columns[0] in references:
            raise InputError(
                f"--reference names {condition.columns[0].name} twice. "
                "List its values together, as COLUMN=A,B."
            )
        references[condition.columns[0]] = condition
    return references


def _column_draft(column: Column, binner: Binner) -> Draft:
    if column.kind == "nested":
        raise InputError(
            f"--protected {column.name} holds nested values. Use --define to pick one."
        )
    draft = Draft(label=column.name, known=f"{column.sql} IS NOT NULL", columns=(column,))
    bands = binner.bands(column)
    if bands is None:
        return replace(draft, by_value=column)
    named = tuple(
        b for b in bands if b != value_item(column, None) and not b.sql.startswith("NOT ISFINITE")
    )
    if column.kind in ("date", "timestamp"):
        draft = replace(draft, known=f"ISFINITE({column.sql})")
    return replace(draft, named=named)


def _without_declined(draft: Draft, binner: Binner, schema: Schema) -> Draft:
    [column] = draft.columns
    if not (declined := role_hints.declined(binner.items_of(column, 1, limits.GROUPS).kept)):
        return draft
    schema.notes.append(f"Taken as unknown: {column.name} {listed(declined)}.")
    return replace(draft, known=f"({column.sql} NOT IN ({quoting.strings(declined)})) IS TRUE")


def _condition_draft(group: Condition, schema: Schema, apart: bool) -> Draft:
    if not group.columns:
        raise InputError(f"--protected {group.holds.words!r} names no column.")
    known = group.known
    if not group.values:
        # A record with an unknown group column can be in the group, but never in the reference.
        present = (f"{column.sql} IS NOT NULL" for column in group.columns)
        known = f"({group.holds.sql} OR {quoting.all_of([group.fails.sql, *present])})"
    column = group.columns[0]
    return Draft(
        label=", ".join(column.name for column in group.columns),
        known=known,
        columns=group.columns,
        named=(group.holds,),
        by_value=column if apart and group.values and column.kind != "timestamp" else None,
        group=group,
        conditions=(group,),
    )


def _with_reference(draft: Draft, reference: Condition, schema: Schema) -> Draft:
    part = reference.holds
    if draft.group is None and draft.by_value is None:
        return replace(draft, reference=_band_holding(draft, reference, schema))
    if draft.group:
        listed_apart = draft.group.values and reference.values
        if not listed_apart or _literals(draft.group) & _literals(reference):
            part = Predicate(f"{part.sql} AND ({draft.group.holds.sql}) IS NOT TRUE", part.words)
    if not reference.values:
        part = Predicate(
            quoting.all_of([part.sql, f"{draft.columns[0].sql} IS NOT NULL"]), part.words
        )
    return replace(
        draft,
        # A group's own test can be unknown for a record that is plainly in the reference.
        known=draft.known if draft.by_value else quoting.any_of([draft.known, part.sql]),
        named=(*draft.named, part),
        reference=len(draft.named),
        conditions=(*draft.conditions, reference),
    )


def _literals(condition: Condition) -> set[str | None]:
    return set(map(condition.columns[0].literal, condition.values))


def _band_holding(draft: Draft, reference: Condition, schema: Schema) -> int:
    column = draft.columns[0]
    literal = column.literal(reference.values[0]) if len(reference.values) == 1 else None
    position = quoting.first_match(band.sql for band in draft.named)
    [(band,)] = schema.db.local.rows(
        f"SELECT {position} FROM (SELECT {literal or 'NULL'} AS {column.sql})"
    )
    if band is None:
        raise InputError(
            f"--reference: {column.name} is in bands, so give one value from the reference band."
        )
    return int(band)


def _numeric_order(value: str) -> tuple[float, str]:
    return (float(value) if Column("", "real").literal(value) else 0, value)
