"""The contexts where flips concentrate."""

import numpy as np
import polars as pl
from scipy.special import xlogy

from faircube.engine.counting.contexts import NO_PARENT
from faircube.engine.counting.overlaps import Overlaps
from faircube.engine.counting.search import count_columns
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.settings.settings import Settings
from faircube.engine.stats import fisher
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints

_CANDIDATES = 50
SCHEMA = {
    **{"context": pl.String, "words": pl.String, "records": pl.Int64, "flipped": pl.Int64},
    **dict.fromkeys(["rate", "other_rate", "p_adjusted"], pl.Float64),
}


def flip_contexts(
    records: Records, columns: list[BinnedColumn], settings: Settings, progress: Progress
) -> pl.DataFrame:
    """`records` counts a flip as its adverse decision.

    A context stands out if it flips more than the remainder of each of its parents, by Fisher's
    test with Bonferroni's allowance for the search.
    """
    searched = count_columns(records, columns, settings.search, progress)
    counts = searched.counts
    contexts, n = counts.contexts, counts.support.astype(float)
    flipped = np.bincount(counts.tally.row, counts.tally.adverse, len(contexts)).astype(float)

    def against(rows: Ints, wider: Ints) -> ContingencyTables:
        a1, n1 = flipped[rows], n[rows]
        return ContingencyTables(a1=a1, n1=n1, a2=flipped[wider] - a1, n2=n[wider] - n1)

    rows = np.arange(1, len(contexts))
    rows = rows[~contexts.repeats(rows, n)]
    critical = (1 - settings.judging.level) / max(len(rows), 1)
    p = np.zeros(len(rows))
    for parents in contexts.parents[rows].T:
        real = parents != NO_PARENT
        p[real] = np.maximum(p[real], fisher.one_sided(against(rows[real], parents[real])))
    adjusted, rows = p[p <= critical] * len(rows), rows[p <= critical]
    tables = against(rows, np.zeros_like(rows))
    ranked = np.argsort(-_fit(tables), kind="stable")[:_CANDIDATES]
    if not (ranked.size and searched.layout):
        return pl.DataFrame(schema=SCHEMA)
    overlaps = Overlaps(records.db, searched.layout, contexts, rows[ranked])
    kept = ranked[_distinct(overlaps, critical)]
    a1, n1, a2, n2 = tables[kept].counts
    found = (contexts.predicates(rows[kept]), contexts.words(rows[kept]), n1, a1, a1 / n1, a2 / n2)
    return pl.DataFrame(dict(zip(SCHEMA, (*found, adjusted[kept]), strict=True))).cast(
        pl.Schema(SCHEMA)
    )


def _fit(tables: ContingencyTables) -> Floats:
    """The log-likelihood of one rate inside the context and another outside it."""
    a1, n1, a2, n2 = tables.counts
    inside, outside = (xlogy(a, a / n) + xlogy(n - a, 1 - a / n) for a, n in ((a1, n1), (a2, n2)))
    fit: Floats = inside + outside
    return fit


def _distinct(overlaps: Overlaps, critical: float) -> list[int]:
    """Best first, those that still stand out without the records of the ones kept before."""
    inside = np.array([overlaps.holding(items) for items in overlaps.items])
    n, flipped = overlaps.n.astype(float), overlaps.adverse.astype(float)
    kept, left = [], np.arange(len(inside))
    while left.size:
        kept.append(int(left[0]))
        outside, left = ~inside[left[0]], left[1:]
        n, flipped = n * outside, flipped * outside
        a1, n1 = inside[left] @ flipped, inside[left] @ n
        tables = ContingencyTables(a1=a1, n1=n1, a2=flipped.sum() - a1, n2=n.sum() - n1)
        left = left[fisher.one_sided(tables) <= critical]
    return kept
