"""--labelled: betas mined from other records that do name the group.

A frequent context of d items gives d rules: each item in turn is the proxy, and the others are the
context. So one search of each table has every count.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.counting.columns import context_columns
from faircube.engine.counting.comparisons import groups_of
from faircube.engine.counting.contexts import NO_PARENT, Contexts, number_contexts
from faircube.engine.counting.search import count_columns
from faircube.engine.errors import InputError, listed
from faircube.engine.indirect.proxy_bounds import ProxyBounds, bounded
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Source
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.connection import open_source
from faircube.engine.sources.names import find_name
from faircube.engine.stats.bounds import is_possible
from faircube.engine.stats.tables import ContingencyTables, Ints


def from_labelled(records: Records, settings: Settings, progress: Progress) -> ProxyBounds:
    path, search = settings.knowledge.labelled, settings.search
    files = () if settings.is_confined else None
    with open_source(path, Source(), settings.running, progress, confined_to=files) as (db, table):
        population, caveats = _alike(Schema(db, table), records, settings.source.where)
        labelled = prepare(population, None, Grouping.of(settings.roles), apart=False)
        records.db.log.has_read(db.log.stamps)
        shared = _shared(context_columns(records, search, progress), labelled)
        counts = count_columns(records, shared, search, progress, further_items=1).counts
        # The items are those of the audited records, so their supports say nothing of these.
        items = [replace(column, supports=None, is_complete=False) for column in shared]
        known = count_columns(labelled, items, search, progress, further_items=1).counts
    contexts, twin = counts.contexts, _twins(counts.contexts, known.contexts)
    unmatched = np.flatnonzero((contexts.depth == 1) & (twin < 0))
    if unmatched.size:
        records.notes.append(
            "Not tried, as they are rare or spelled otherwise in the labelled records: "
            f"{listed(contexts.words(unmatched), 6)}."
        )
    premise, position = np.nonzero(contexts.parents != NO_PARENT)
    context = contexts.parents[premise, position]
    n = counts.support.astype(float)
    adverse = np.bincount(counts.tally.row, counts.tally.adverse, len(contexts)).astype(float)
    tables = ContingencyTables(
        a1=adverse[premise],
        n1=n[premise],
        a2=adverse[context] - adverse[premise],
        n2=n[context] - n[premise],
    )
    # A context with the same records as one of its parents would be tested twice.
    repeats = np.zeros(len(contexts), dtype=bool)
    repeats[premise[tables.n2 == 0]] = True
    least = settings.judging.min_group
    usable = np.flatnonzero(
        (twin[premise] >= 0) & ~repeats[context] & (np.minimum(tables.n1, tables.n2) >= least)
    )

    parts, impossible = [], 0
    for group in groups_of(known, labelled.partitions, None):
        members, placed = group.split.n[group.part], group.split.known
        inside, around = twin[premise[usable]], twin[context[usable]]
        # Only an item that is commoner in the group than outside it stands in for the group.
        leans = members[inside] * placed[around] > members[around] * placed[inside]
        rows, inside, around = usable[leans], inside[leans], around[leans]
        beta1, beta2 = members[inside] / members[around], members[inside] / placed[inside]
        possible = is_possible(tables[rows], beta1, beta2)
        impossible += int((~possible).sum())
        parts.append(
            (
                np.full(possible.sum(), group.predicate.words),
                rows[possible],
                beta1[possible],
                beta2[possible],
            )
        )
    if not any(len(part[1]) for part in parts):
        raise InputError("--labelled: no shared item stands in for the group. Lower --min-support.")
    if impossible:
        records.notes.append(
            f"Left out {impossible:,} rules whose mined betas are impossible in these records."
        )
    names, rows, beta1, beta2 = map(np.concatenate, zip(*parts, strict=True))
    item = contexts.items[premise[rows], position[rows]]
    labels = {
        "group": names,
        "proxy": pl.Series([predicate.sql for predicate in contexts.item_predicates]).gather(item),
        "context": contexts.predicates(context[rows]),
    }
    return ProxyBounds(
        labels=pl.DataFrame(labels).with_columns(basis=pl.lit("labelled")),
        predicates=contexts.item_predicates,
        tables=tables[rows],
        beta1=beta1,
        beta2=beta2,
        bounds=bounded(tables[rows], beta1, beta2, settings.knowledge),
        assumptions=[
            f"The betas mined from {labelled.ledger.used:,} labelled records hold exactly among "
            "the people in these records.",
            *caveats,
        ],
    )


def _alike(
    schema: Schema, records: Records, sources: Sequence[str]
) -> tuple[Population, list[str]]:
    """Filter and weigh the labelled records as the audited ones are, where their columns allow."""
    where, caveats, names = [], [], list(schema.columns)
    # The user's own conditions come first.
    for source, condition in zip(sources, records.population.where, strict=False):
        if all(find_name(column.name, names) for column in condition.columns):
            where.append(source)
        else:
            caveats.append(
                f"They hold where {source}, though the labelled records cannot be so filtered."
            )
    weight = find_name(records.weight.column.name, names) if records.weight else None
    return Population.read(schema, where, weight), caveats


def _shared(columns: list[BinnedColumn], labelled: Records) -> list[BinnedColumn]:
    shared, numeric = [], {"integer", "real"}
    for each in columns:
        twin = labelled.schema.find(each.column.name, "--labelled")
        if twin is None or twin.name in labelled.in_roles:
            continue
        alike = twin.kind == each.column.kind or {twin.kind, each.column.kind} <= numeric
        if twin.name.lower() != each.column.name.lower() or not (
            alike or (twin.is_text and each.column.is_text)
        ):
            raise InputError(
                f"--labelled: {twin.name} ({twin.kind}) does not match the records' "
                f"{each.column.name} ({each.column.kind}). Make them alike, or --ignore it."
            )
        shared.append(each)
    if not shared:
        raise InputError("--labelled: the two tables share no column that could be a proxy.")
    return shared


def _twins(contexts: Contexts, others: Contexts) -> Ints:
    """Each context's row among the others, or -1."""
    width = max(contexts.items.shape[1], others.items.shape[1])
    both = [
        np.pad(each.items, ((0, 0), (0, width - each.items.shape[1])))
        for each in (contexts, others)
    ]
    distinct, place = number_contexts(np.concatenate(both))
    row = np.full(len(distinct), -1)
    row[place[len(contexts) :]] = np.arange(len(others))
    return row[place[: len(contexts)]]
