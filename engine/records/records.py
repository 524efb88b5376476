"""A source's usable rows, with its roles and its ledger."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from faircube.engine.backends.database import Database
from faircube.engine.errors import InputError
from faircube.engine.files import check_destination, scratch_file, written_whole
from faircube.engine.records.amount import Amount, amount_of
from faircube.engine.records.applications import not_purchased
from faircube.engine.records.attributes import Grouping, ProtectedAttribute, draft_attributes
from faircube.engine.records.binning import Binner, Bins, read_bins
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.decision import Decision, decision_of
from faircube.engine.records.exposure import settled
from faircube.engine.records.groups import Partition, partitions
from faircube.engine.records.inherited import Inherited
from faircube.engine.records.ledger import Ledger
from faircube.engine.records.periods import Periods
from faircube.engine.records.references import Choosing, Ranking, rankings_of
from faircube.engine.records.schema import Schema
from faircube.engine.records.totals import Cells, count_totals
from faircube.engine.records.value_counts import ValueCounter
from faircube.engine.records.weights import Weight, of_its_kind, read_weight
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.spec import AuditSpec
from faircube.engine.stats.tables import Floats
from faircube.sql import quoting
from faircube.sql.amounts import totals_sql
from faircube.sql.encoded import Encoding, mixed_radix_sql
from faircube.sql.records import filtered


@dataclass(frozen=True)
class Population:
    """Who is audited: the rows of a schema that meet `where`, with their weight and bins.

    `ignored` names columns that are spoken for, and so are not searched. With no `choosing`,
    a group that is given no reference is compared with the rest.
    """

    schema: Schema
    where: tuple[Condition, ...] = ()
    weight: Weight | None = None
    bins: Mapping[str, Bins] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    inherited: Inherited = field(default_factory=Inherited)
    choosing: Choosing | None = None

    @classmethod
    def of(cls, schema: Schema, settings: Settings) -> Population:
        own = cls.read(schema, settings.source.where, settings.roles.weight, settings.roles.bins)
        own = replace(own, weight=own.weight and of_its_kind(own.weight, schema, settings))
        if AuditSpec(settings).chooses_reference:
            kept = settings.chosen.reference if settings.chosen else None
            own = replace(own, choosing=Choosing(settings.judging.min_group, kept))
        return replace(own, where=(*own.where, *not_purchased(schema, settings, own.where)))

    @classmethod
    def read(
        cls,
        schema: Schema,
        filters: Sequence[str],
        weighted_by: str | None,
        bins: Sequence[str] = (),
    ) -> Population:
        where = tuple(read_condition(each, "--where", schema) for each in filters)
        weight = read_weight(weighted_by, schema) if weighted_by else None
        if schema.subtotals:
            if weight:
                raise InputError(schema.subtotals)
            schema.notes.append(schema.subtotals)
        return cls(schema, where, weight, read_bins(bins, schema))

    def ignoring(self, names: Iterable[str]) -> Population:
        return replace(self, ignored=(*self.ignored, *sorted(names)))


@dataclass(frozen=True, kw_only=True)
class Records:
    """A population's usable rows, as a view of their own, with their roles and their ledger.

    Attributes:
        relation: The name of the view.
        rankings: Of the values of each column whose reference was chosen.
        kept: The predicates by which rows were set aside.
        recipe: The same rows in SQL that needs no faircube, if there can be any.
    """

    relation: str
    population: Population
    binner: Binner
    decision: Decision | None
    amount: Amount | None
    attributes: list[ProtectedAttribute]
    cells: Cells
    partitions: list[Partition]
    rankings: Mapping[str, Ranking]
    ledger: Ledger
    periods: Periods
    kept: tuple[str, ...]
    recipe: str | None

    @property
    def schema(self) -> Schema:
        return self.population.schema

    @property
    def weight(self) -> Weight | None:
        return self.population.weight

    @property
    def db(self) -> Database:
        return self.schema.db

    @property
    def notes(self) -> list[str]:
        return self.schema.notes

    @property
    def adverse_sql(self) -> str:
        return self.decision.adverse.sql if self.decision else "FALSE"

    @property
    def counted_sql(self) -> str:
        """What the published a1 and a2 count."""
        return self.decision.counted.sql if self.decision else "FALSE"

    @property
    def outcome_sql(self) -> str:
        """What a regression is of."""
        return self.amount.compared if self.amount else quoting.indicator(self.adverse_sql)

    @property
    def steps(self) -> float:
        """How many counted units make one record: 1, unless the weights are fractions."""
        return self.weight.steps if self.weight else 1

    @property
    def is_survey(self) -> bool:
        return bool(self.weight and self.weight.kind != "counts")

    @property
    def printed_weight(self) -> str | None:
        return self.weight_sql if self.steps == 1 else f"({self.weight_sql} / {self.steps:.6e})"

    @property
    def weight_sql(self) -> str | None:
        return self.weight.sql if self.weight else None

    @property
    def encoding(self) -> Encoding:
        return Encoding(
            relation=self.relation,
            cell=mixed_radix_sql([attribute.coding for attribute in self.attributes], "INTEGER"),
            adverse=self.adverse_sql,
            weight=self.weight_sql,
            outcomes=2 * (int(self.cells.numbers[-1]) + 1),
        )

    @property
    def in_roles(self) -> frozenset[str]:
        """The columns that the decision, the groups and the weight are made from."""
        own = [*(self.decision.columns if self.decision else ())]
        own += [each.column for each in (self.weight, self.amount) if each]
        return self.schema.lineage(own).union(*(attribute.lineage for attribute in self.attributes))


def prepare(
    population: Population,
    decision: Decision | None = None,
    grouping: Grouping | None = None,
    *,
    amount: Amount | None = None,
    further: Mapping[str, str] | None = None,
    name: str = "records",
    apart: bool = True,
    keep_unknown: bool = False,
    binned_as: Binner | None = None,
    ranked_as: Records | None = None,
    ranked_by: str | None = None,
) -> Records:
    """Count a population's totals, and define the view of its usable rows.

    `apart` counts each value outside a protected condition on its own, as clift needs.
    `keep_unknown` keeps the records whose groups are all unknown. Bands that `binned_as` chose
    are kept, and so are the references of `ranked_as`. `ranked_by` is the SQL of a record's harm,
    if there is no decision or amount. `further` has more that a record must meet, by its reason in
    the ledger.
    """
    schema, where, weight = population.schema, population.where, population.weight
    db, grouping = schema.db, grouping or Grouping()
    bins = dict(binned_as.bins if binned_as else population.bins)
    chosen = dict(binned_as.chosen) if binned_as else {}

    kept = [condition.holds.sql for condition in where] + (decision.kept if decision else [])
    further = {**(amount.kept if amount else {}), **(further or {})}
    kept += further.values()
    decided = db.new_view("decided", filtered(schema.scan, kept))
    counts = ValueCounter(db, decided, weight.unchecked if weight else None, 0)
    binner = Binner(schema, counts, bins, chosen, population.inherited.bands)
    apart = apart or grouping.is_best
    drafts = draft_attributes(grouping, schema, binner, apart=apart or bool(population.choosing))
    drafts = [replace(draft, keeps_one_apart=apart) for draft in drafts]
    totals = count_totals(
        schema, where, decision, drafts, weight, keep_unknown=keep_unknown, further=further
    )

    if drafts and not keep_unknown:
        kept.append(quoting.any_of(draft.known for draft in drafts))
    # A filter that removes nothing would still be paid for in every pass.
    needed = weight is not None or totals.ledger.used < totals.ledger.read
    relation = db.new_view(name, filtered(schema.scan, kept if needed else []))
    counts = ValueCounter(db, relation, weight.sql if weight else None, totals.ledger.used)
    if amount and amount.is_logged:
        zeros = quoting.total(weight.sql if weight else None, f"{amount.sql} = 0")
        amount = replace(amount, has_zeros=db.rows(f"SELECT {zeros} FROM {relation}")[0][0] > 0)
    if amount and amount.exposure:
        exposure = settled(amount.exposure, amount.column, amount.harm, schema, relation)
        amount = replace(amount, exposure=exposure)
    records = Records(
        relation=relation,
        population=population,
        binner=Binner(schema, counts, bins, chosen, population.inherited.bands),
        decision=decision,
        amount=amount,
        attributes=totals.attributes,
        cells=totals.cells,
        partitions=[],
        rankings={},
        ledger=totals.ledger,
        periods=totals.periods,
        kept=tuple(kept),
        recipe=schema.recipe and db.printed(filtered(schema.recipe, kept)),
    )
    rankings = ranked_as.rankings if ranked_as else {}
    if population.choosing and not ranked_as:
        harm = cache(lambda: _harm(records, ranked_by))
        rankings = rankings_of(totals.attributes, totals.cells, harm, population.choosing)
    return replace(records, rankings=rankings, partitions=partitions(totals, grouping, rankings))


def _harm(records: Records, harm: str | None) -> Floats:
    """Sum each cell's adverse decisions, or its amounts with the sign that makes more worse."""
    cells, amount = records.cells, records.amount
    harm = f"{amount.harm} * {amount.compared}" if amount else harm
    if harm is None:
        return np.asarray(cells.adverse, dtype=float)
    cell, weight = records.encoding.cell, records.weight_sql
    rows = records.db.frame(totals_sql(records.relation, "0", cell, harm, weight))
    places = np.searchsorted(cells.numbers, rows["cell"].to_numpy())
    return np.bincount(places, rows["total"].cast(float).to_numpy(), len(cells.n)).astype(float)


def records_of(
    schema: Schema, settings: Settings, *, apart: bool = True, population: Population | None = None
) -> Records:
    """With the population, the decision and the groups that the settings name."""
    population, roles = population or Population.of(schema, settings), settings.roles
    decision, amount = decision_of(roles, schema), amount_of(settings, schema)
    return prepare(population, decision, Grouping.of(roles), amount=amount, apart=apart)


def save_records(db: Database, relation: str, path: str) -> None:
    check_destination(Path(path), db.log.files)
    # A confined database can write only in its own folder.
    copy, rows = scratch_file(db.local.folder, ".parquet"), db.fetched(f"SELECT * FROM {relation}")
    db.local.run(f"COPY ({rows}) TO {quoting.string(str(copy))} (FORMAT parquet)")
    with written_whole(Path(path)) as draft, copy.open("rb") as source, draft.open("wb") as target:
        shutil.copyfileobj(source, target)
    copy.unlink()
