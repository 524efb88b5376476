"""Divides the records into those to learn from and those to test on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Source
from faircube.engine.settings.settings import Settings
from faircube.sql import probe, quoting


@dataclass(frozen=True)
class Share:
    """Some of the records, as distinct rows whose weight is in the column `weight`."""

    population: Records
    scan: str
    weight: str

    def opened(self, settings: Settings) -> tuple[Schema, Settings]:
        """Its schema, and the settings as it applies to rows that are already filtered."""
        whole = self.population.schema
        schema = whole.over(self.scan, self.weight)
        roles = replace(settings.roles, weight=self.weight)
        old = (self.population.weight.column.name,) if self.population.weight else ()
        search = replace(settings.search, ignore=(*settings.search.ignore, *old))
        return schema, replace(settings, source=Source(), roles=roles, search=search)


@dataclass(frozen=True)
class Division:
    """`split` tells this division from any other: the columns that it rests on, and a checksum."""

    learning: Share
    testing: Share
    split: dict[str, Any]


def divided(records: Records, held_out: float, seed: int, by: Sequence[str] = ()) -> Division:
    """The same records and seed give the same shares, whatever the order of the rows.

    Columns beyond `by`, such as newly derived ones, play no part.
    """
    every, used = list(records.schema.columns), records.ledger.used
    first = list(by) if by and set(by) <= set(every) else every
    names = [*first, *(name for name in every if name not in first)]
    tested = round(held_out * used)
    if not 0 < tested < used:
        raise InputError(f"--holdout {held_out:g} of {used:,} records leaves one side empty.")
    query = probe.stepped_sql(names, records.weight_sql, tested, used, seed, len(first))
    records.db.store("divided", query, shown=False)
    weight = records.schema.unused_name("times")
    columns = ", ".join(f"u{names.index(name)} AS {quoting.name(name)}" for name in every)
    [(checksum,)] = records.db.rows(probe.split_print_sql(len(first)))

    def share(count: str) -> Share:
        scan = f"SELECT {columns}, {count} AS {quoting.name(weight)} FROM divided WHERE {count} > 0"
        return Share(records, scan, weight)

    return Division(share("n - times"), share("times"), {"columns": first, "checksum": checksum})
