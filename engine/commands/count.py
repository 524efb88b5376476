"""`count`: the supports and 2x2 tables of every frequent context, with no statistics."""

from itertools import chain

import numpy as np
import polars as pl

from faircube.engine.commands.command import Implementation
from faircube.engine.commands.let_off import as_errors
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.counting.comparisons import NOBODY, Group, groups_of
from faircube.engine.counting.search import count_columns, search_columns
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.records import records_of
from faircube.engine.report.views import count
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.tables import Ints

_COLUMNS = ("protected", "reference", "context", "depth", "support", "a1", "n1", "a2", "n2")


def run(settings: Settings, progress: Progress) -> ResultData:
    roles, top = settings.roles, settings.output.top
    with open_schema(settings, progress, narrow=True) as schema:
        records = records_of(schema, settings, apart=False)
        columns = search_columns(records, settings.search, progress)
        counts = count_columns(records, columns, settings.search, progress).counts
        contexts, kept = counts.contexts, slice(None if top is None else top + 1)
        rows = np.arange(len(contexts))[kept]
        table = pl.LazyFrame(
            {
                "context": contexts.predicates(kept),
                "depth": contexts.depth[kept].astype(np.int64),
                "support": counts.support[kept],
            }
        )
        groups = list(
            groups_of(counts, records.partitions, 1 if Grouping.of(roles).is_best else None)
        )
        if groups:
            table = pl.concat([_with_tables(table, group, rows) for group in groups])
            table = as_errors(table, records)
        sides = [(g.predicate, g.reference_predicate(g.references(rows[:1])[0])) for g in groups]
        about = About(
            phrases={p.sql: p.words for p in chain(contexts.item_predicates, *sides)},
            items=[item.sql for item in contexts.item_predicates],
            total=len(contexts),
        )
        recount = [(group.sql, reference.sql, "TRUE") for group, reference in sides]
        return finish(settings, records, {"findings": table}, about, recount=recount)


def _with_tables(contexts: pl.LazyFrame, group: Group, rows: Ints) -> pl.LazyFrame:
    references = group.references(rows)
    reference: pl.Expr | pl.Series
    if group.fixed_reference is None:
        parts = range(NOBODY, len(group.split.partition.parts))
        phrases = pl.Series([group.reference_predicate(part).sql for part in parts])
        reference = phrases.gather(references - NOBODY)
    else:
        reference = pl.lit(group.reference_predicate(group.fixed_reference).sql)
    counts = pl.DataFrame(group.tables(rows, references).as_columns())
    sides = {"protected": pl.lit(group.predicate.sql), "reference": reference}
    return contexts.with_columns(*counts, **sides).select(_COLUMNS)


IMPLEMENTATION = Implementation(run, count.view)
