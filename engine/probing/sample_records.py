"""The drawn records on the usual road, so that they can be counted as any others are."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from faircube.engine.counting.columns import context_columns
from faircube.engine.counting.search import least_records
from faircube.engine.probing.profiles import Profiles
from faircube.engine.probing.sample import Draw
from faircube.engine.progress import silent
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Output, Roles, Source
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.typed import typed_table
from faircube.sql import quoting


class Drawn:
    """Each method defines the view `records` anew."""

    def __init__(
        self, population: Records, draw: Draw, profiles: Profiles, settings: Settings
    ) -> None:
        self._population, self._draw, self._study = population, draw, settings
        self._protected = tuple(each.column.name for each in profiles.columns)
        self._name = population.schema.unused_name

    @cached_property
    def columns(self) -> list[BinnedColumn]:
        """Those to search for flips. They can be chosen before the model has answered."""
        records = self._records("drawn", ["times"], Roles(), Output())
        search = replace(self._study.search, ignore=tuple(map(Lenient, self._study.search.ignore)))
        columns = context_columns(records, search, least_records(search, records), silent)
        return [c for c in columns if c.column.name not in self._protected and c.values > 1]

    def by_flip(self) -> Records:
        return self._answered(Roles(adverse=f"({quoting.name(self._name('flips'))})"), Output())

    def by_group(self) -> Records:
        roles = Roles(
            adverse=f"NOT {quoting.name(self._name('favourable'))}",
            protected=self._protected,
            protected_depth=self._study.roles.protected_depth,
        )
        return self._answered(roles, self._study.output)

    def _answered(self, roles: Roles, output: Output) -> Records:
        added = ["favourable", "flips", "times"]
        return self._records("drawn JOIN outcomes USING (row)", added, roles, output)

    def _records(self, relation: str, added: list[str], roles: Roles, output: Output) -> Records:
        population, db = self._population, self._draw.db
        places = self._draw.places | {self._name(each): each for each in added}
        selected = ", ".join(f"{place} AS {quoting.name(name)}" for name, place in places.items())
        table = typed_table(db, f"SELECT {selected} FROM {relation}", (), portable=False)
        table = replace(
            table,
            columns=tuple(population.schema.columns.get(c.name, c) for c in table.columns),
            files=tuple(population.files),
            origin=population.schema.origin,
        )
        schema = Schema(db, table)
        schema.notes = population.notes
        roles = replace(roles, weight=self._name("times"))
        settings = replace(self._study, source=Source(), roles=roles, output=output)
        return prepare(schema, settings, keep_unknown=True, binned_as=population.binner)
