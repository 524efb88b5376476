"""The column by which records are related: as it was named, or as the records show."""

from collections.abc import Sequence
from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.records.people import repeated_person
from faircube.engine.records.records import Records
from faircube.engine.settings.chosen import NO_CLUSTER
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.support import refuses_clusters
from faircube.engine.sources.lakes.narrowing import NOT_FETCHED
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.repeats import design_effect_sql


@dataclass(frozen=True, kw_only=True)
class Cluster(Column):
    """A column of related records. As `sql`, each record that lacks a value has one of its own.

    Under survey weights alone it `is_rows`: the weight's column, with each row as a cluster.
    """

    is_named: bool
    has_blanks: bool
    is_rows: bool = False

    @property
    def sql(self) -> str:
        own = quoting.name(self.name)
        if self.is_rows:
            return self.blank_number
        if not self.has_blanks:
            return own
        return f"COALESCE('v' || CAST({own} AS VARCHAR), CAST({self.blank_number} AS VARCHAR))"

    @property
    def blank_number(self) -> str:
        own = quoting.name(self.name)
        number = f"ROW_NUMBER() OVER (ORDER BY {own})"
        return number if self.is_rows else f"CASE WHEN {own} IS NULL THEN {number} END"


def name_of(cluster: Column | None) -> str:
    is_rows = isinstance(cluster, Cluster) and cluster.is_rows
    return cluster.name if cluster and not is_rows else NO_CLUSTER


def cluster_for(records: Records, settings: Settings, groups: Sequence[str] = ()) -> Cluster | None:
    """Take the column of --cluster, or else a repeated person's. `groups` stands in for theirs."""
    schema, name = records.schema, settings.roles.cluster
    column = None
    if name != NO_CLUSTER:
        column = schema.column(name, "--cluster") if name else _unnamed(records, settings, groups)
    if column is None and records.weight and records.is_survey:
        own = records.weight.column
        return Cluster(own.name, own.kind, is_named=False, has_blanks=True, is_rows=True)
    if column is None:
        return None
    if column.kind == "nested":
        raise InputError(f"--cluster: {column.name} holds nested values.")
    blank = quoting.total(records.weight_sql, f"{column.sql} IS NULL")
    blanks = records.db.rows(f"SELECT {blank} FROM {records.relation}")[0][0]
    if blanks:
        records.notes.append(
            f"{column.name} is unknown for {blanks / records.steps:,.0f} of the records. Each is "
            "taken to be unrelated to any other."
        )
    return Cluster(column.name, column.kind, is_named=bool(name), has_blanks=bool(blanks))


def _unnamed(records: Records, settings: Settings, groups: Sequence[str]) -> Column | None:
    schema, chosen = records.schema, settings.chosen
    if not settings.judging.level:
        return None
    if chosen and chosen.cluster in schema.columns:
        return schema.columns[chosen.cluster]
    # An audit that cannot cluster has chosen none, whether or not its people repeat.
    looks_again = refuses_clusters(settings) and not settings.roles.baseline
    if chosen and chosen.cluster == NO_CLUSTER and not looks_again:
        return None
    if NOT_FETCHED in map(schema.doubt, schema.columns.values()):
        records.notes.append(
            "Only the columns that the options use were fetched, so no other was checked for "
            "repeated people. If a person can have several records, add --cluster."
        )
    # The surname and area of --bisg fix the probabilities, and so would pass for a person.
    made_from = [schema.column(x.partition("=")[2], "--bisg").name for x in settings.knowledge.bisg]
    return repeated_person(records, groups or [x.coding.sql for x in records.attributes], made_from)


def tell_of(cluster: Cluster | None, records: Records, instead: str | None = None) -> None:
    """Say what was made of a column that was not named. `instead` is how the audit could use it."""
    if cluster is None or cluster.is_named or cluster.is_rows:
        return
    said = f"{cluster.name} looks like a person who has several records"
    if instead:
        said += (
            ". This audit cannot cluster by it, so it withholds any verdict that the repeats would "
            f"change. {instead} If it is no person, add --cluster none."
        )
    else:
        said += ", so the tests are clustered by it. To turn that off, add --cluster none."
    records.notes.append(said)


def design_effect(records: Records, cluster: Cluster, *, of_shares: bool = False) -> float:
    """Measure how far the repeats raise the variance of a rate, or of a group's share."""
    keys = cluster.sql, records.encoding.cell, records.adverse_sql
    sums = records.db.frame(design_effect_sql(records.relation, *keys, records.weight_sql))
    n, a, nn, an, aa = sums.to_numpy().T
    rate = a / n
    related, apart = (nn, n) if of_shares else (aa - 2 * rate * an + rate**2 * nn, a * (1 - rate))
    return max(float(related.sum() / apart.sum()), 1) if apart.sum() else 1
