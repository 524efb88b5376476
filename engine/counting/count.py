"""`count`: the supports and 2x2 tables of every frequent context, with no statistics."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from faircube.engine.counting.comparisons import NOBODY, Group, groups_of
from faircube.engine.counting.search import count_contexts
from faircube.engine.output.count_screen import count_screen
from faircube.engine.progress import Progress
from faircube.engine.records.opening import open_records
from faircube.engine.records.records import require_roles
from faircube.engine.result import Result, finish
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.tables import Ints

_COLUMNS = ("protected", "reference", "context", "depth", "support", "a1", "n1", "a2", "n2")


def count(settings: Settings, progress: Progress) -> Result:
    roles = settings.roles
    if roles.adverse or roles.favourable or roles.protected:
        require_roles(settings)
    with open_records(settings, progress, apart=False) as records:
        counts = count_contexts(records, settings.search, progress).counts
        contexts = counts.contexts
        kept = slice(None if settings.output.top is None else settings.output.top + 1)
        rows = np.arange(len(contexts))[kept]
        table = pl.LazyFrame(
            {
                "context": contexts.predicates(kept),
                "depth": contexts.depth[kept].astype(np.int64),
                "support": counts.support[kept],
            }
        )
        best = 1 if "best" in roles.reference else None
        groups = list(groups_of(counts, records.partitions, best))
        if groups:
            table = pl.concat([_with_tables(table, group, rows) for group in groups])
        return finish(
            settings,
            records,
            table,
            partial(count_screen, counts, groups, records.ledger, settings.output.top),
            recount=[
                (
                    group.predicate.sql,
                    group.reference_predicate(group.references(rows[:1])[0]).sql,
                    "TRUE",
                )
                for group in groups
            ],
        )


def _with_tables(contexts: pl.LazyFrame, group: Group, rows: Ints) -> pl.LazyFrame:
    references = group.references(rows)
    reference: pl.Expr | pl.Series
    if group.fixed_reference is None:
        parts = range(NOBODY, len(group.split.partition.parts))
        phrases = pl.Series([group.reference_predicate(part).sql for part in parts])
        reference = phrases.gather(references - NOBODY)
    else:
        reference = pl.lit(group.reference_predicate(group.fixed_reference).sql)
    a1, n1, a2, n2 = (pl.Series(c.astype(np.int64)) for c in group.tables(rows, references).counts)
    return contexts.with_columns(
        protected=pl.lit(group.predicate.sql), reference=reference, a1=a1, n1=n1, a2=a2, n2=n2
    ).select(_COLUMNS)
