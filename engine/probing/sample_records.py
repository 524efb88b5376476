"""The drawn records on the usual road, so that they can be counted as any others are."""

from dataclasses import replace
from functools import cached_property

from faircube.engine.counting.columns import Selection, context_columns
from faircube.engine.probing.profiles import Profiles
from faircube.engine.probing.sample import Draw
from faircube.engine.progress import silent
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.decision import read_decision
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Search
from faircube.engine.sources.typed import typed_table
from faircube.sql import quoting


class SampleRecords:
    """A probe's sample as `Records`, with a flip or the model's own answer as the decision."""

    def __init__(self, whole: Records, draw: Draw, profiles: Profiles, search: Search) -> None:
        self._whole, self._draw, self._search = whole, draw, search
        self._protected = tuple(each.column.name for each in profiles.columns)
        self._name = whole.schema.unused_name

    @cached_property
    def columns(self) -> list[BinnedColumn]:
        """Those to search for flips. They can be chosen before the model has answered."""
        population = self._population("drawn", ["times"])
        records = prepare(population, name="sampled", binned_as=self._whole.binner)
        selection = Selection.of(self._whole.population, self._search)
        columns = context_columns(records, self._search, silent, selection=selection)
        return [c for c in columns if c.column.name not in self._protected and c.values > 1]

    def by_flip(self) -> Records:
        return self._answered("flipping", f"({quoting.name(self._name('flips'))})", None)

    def by_group(self, depth: int) -> Records:
        adverse = f"NOT {quoting.name(self._name('favourable'))}"
        return self._answered("records", adverse, Grouping(self._protected, depth))

    def _answered(self, name: str, adverse: str, grouping: Grouping | None) -> Records:
        added, binner = ["favourable", "flips", "times"], self._whole.binner
        population = self._population("drawn JOIN outcomes USING (row)", added)
        decision = read_decision(population.schema, adverse)
        return prepare(
            population, decision, grouping, name=name, keep_unknown=True, binned_as=binner
        )

    def _population(self, relation: str, added: list[str]) -> Population:
        whole, db = self._whole.schema, self._draw.db
        places = self._draw.places | {self._name(each): each for each in added}
        selected = ", ".join(f"{place} AS {quoting.name(name)}" for name, place in places.items())
        table = typed_table(db, f"SELECT {selected} FROM {relation}", (), portable=False)
        columns = tuple(whole.columns.get(column.name, column) for column in table.columns)
        schema = Schema(db, replace(table, columns=columns, origin=whole.origin))
        return Population.read(schema, (), self._name("times"))
