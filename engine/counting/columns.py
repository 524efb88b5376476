"""Chooses the columns that a search runs over."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from faircube.engine.errors import InputError
from faircube.engine.progress import Progress, Step
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.leakage import find_leakage
from faircube.engine.records.records import Population, Records
from faircube.engine.settings.options import Search
from faircube.engine.sources.names import is_row_label


@dataclass(frozen=True)
class Selection:
    """The names of the columns that --context picks, and of those that are left out."""

    named: frozenset[str]
    ignored: frozenset[str]

    @classmethod
    def of(cls, population: Population, search: Search) -> Selection:
        def names(lists: Iterable[str], option: str) -> frozenset[str]:
            return frozenset(column.name for column in population.schema.several(lists, option))

        named = names(search.context, "--context")
        ignored = names(search.ignore, "--ignore").union(population.ignored)
        ignored = ignored.union(filter(is_row_label, population.schema.columns))
        # A column that --context names outright stays, whatever a file or a preset ignores.
        return cls(named, ignored - names((e for e in search.context if "*" not in e), "--context"))


def least_records(search: Search, records: Records) -> int:
    if isinstance(search.min_support, int):
        return math.ceil(search.min_support * records.steps)
    return math.ceil(Fraction(search.min_support[:-1]) * records.ledger.used / 100)


def context_columns(
    records: Records,
    search: Search,
    progress: Progress,
    *,
    least: int | None = None,
    selection: Selection | None = None,
) -> list[BinnedColumn]:
    """The columns in the source's order, so that a context's predicate is always the same."""
    schema, least = records.schema, least or least_records(search, records)
    selection = selection or Selection.of(records.population, search)
    named, ignored = selection.named, selection.ignored
    in_roles = records.in_roles
    wanted = [
        column
        for name, column in schema.columns.items()
        if name not in ignored and (name in named if named else name not in in_roles)
    ]
    for column in wanted:
        if named and column.kind == "nested":
            raise InputError(
                f"--context: {column.name} holds nested values. Use --define to pick one out."
            )
        if column.kind != "nested" and (doubt := schema.doubt(column)):
            raise InputError(doubt)
    progress(Step.BANDING.at(0))
    records.binner.count((column for column in wanted if column.kind != "nested"), least)
    chosen, left_out = [], []
    for done, column in enumerate(wanted):
        # Counting the values was a third of the work, and the check for leakage may be another.
        progress(Step.BANDING.at(len(wanted) + done, 3 * len(wanted)))
        if column.kind == "nested":
            left_out.append(f"{column.name} (nested values)")
        elif not named and records.binner.is_identifier(column, least):
            left_out.append(f"{column.name} (an identifier)")
        else:
            chosen.append(records.binner.items_of(schema.use(column), least))
    if left_out:
        records.notes.append(f"Not searched: {', '.join(left_out)}.")
    return chosen


def without_leakage(
    records: Records,
    search: Search,
    columns: Sequence[BinnedColumn],
    controls: Sequence[BinnedColumn],
) -> list[BinnedColumn]:
    """The columns in which a comparison is possible. One that the user named always stays."""
    columns = [column for column in columns if column.values > 1]
    if search.context:
        return columns
    named = [control.column for control in controls]
    leaks = find_leakage(records, [c for c in columns if c.coding.items and c.column not in named])
    certain = [each for each in leaks.values() if each.is_certain]
    if certain:
        listing = ", ".join(f"{each.column} ({each.words})" for each in certain)
        records.notes.append(f"Not searched: {listing}. To search one, name it in --context.")
    for each in leaks.values():
        if not each.is_certain:
            records.notes.append(
                f"{each.column} {each.words}. If it follows from that, leave it out with --ignore."
            )
    left_out = {each.column for each in certain}
    return [column for column in columns if column.column.name not in left_out]
