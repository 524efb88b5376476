"""Judged comparisons as a frame, and that frame as the columns that users are promised."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from faircube.engine.audit.rows import Rows
from faircube.engine.backends.database import Database
from faircube.engine.counting.comparisons import NOBODY, REST, Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.measures import MEASURES, PLAIN
from faircube.engine.stats import measures
from faircube.engine.stats.tables import divide
from faircube.engine.stats.verdicts import Verdict
from faircube.sql import quoting

COLUMNS = (
    *("id", "protected", "reference", "context", "depth", "a1", "n1", "a2", "n2", "p1", "p2"),
    *(name for name, each in MEASURES.items() if not each.is_max),
    *("measure", "lower", "upper", "p_gap", "p_value", "p_adjusted", "shortfall", "verdict"),
    "headline",
)
# Beside each predicate, the same in plain words.
LABELS = ("protected_words", "reference_words", "context_words")
VERDICTS = pl.Series([None if each is Verdict.NONE else each.name.lower() for each in Verdict])


def keys_of(rows: Rows) -> pl.DataFrame:
    places = {"group": rows.group, "context_row": rows.context, "reference_part": rows.reference}
    none = np.full(len(rows), Verdict.NONE, dtype=np.int8)
    return pl.DataFrame({**places, **rows.tables.as_columns(), "rank": none})


def add_measures(rows: Rows) -> pl.DataFrame:
    """What the counts say without a threshold. Undefined values are null."""
    tables = rows.tables
    a1, n1, a2, n2 = tables.counts
    values = {name: measures.value(name, tables) for name in PLAIN}
    for name in (name for name in PLAIN if MEASURES[name].against_everyone):
        # Their base rate is that of everyone, which only the rest adds up to.
        values[name] = np.where((rows.reference == REST) & (n2 > 0), values[name], np.nan)
    measured = pl.DataFrame(
        {
            "p1": divide(a1, n1),
            "p2": divide(a2, n2),
            **values,
            "clift": rows.clift,
            "shortfall": measures.shortfall(tables),
        },
        nan_to_null=True,
    )
    return keys_of(rows).hstack(measured)


def add_predicates(
    frame: pl.DataFrame, groups: Sequence[Group], contexts: Contexts, db: Database
) -> pl.DataFrame:
    """Add each row's predicates, the same in words, its id and its verdict's name."""
    width = max(len(group.split.partition.parts) for group in groups) - NOBODY
    group, reference = (frame[name].to_numpy() for name in ("group", "reference_part"))
    pairs, pair = np.unique(group * width + reference - NOBODY, return_inverse=True)
    references = [groups[key // width].reference_predicate(key % width + NOBODY) for key in pairs]
    rows = frame["context_row"].to_numpy()
    frame = frame.with_columns(
        protected=pl.Series([each.predicate.sql for each in groups]).gather(group),
        protected_words=pl.Series([each.predicate.words for each in groups]).gather(group),
        reference=pl.Series([x.sql for x in references], dtype=pl.String).gather(pair),
        reference_words=pl.Series([x.words for x in references], dtype=pl.String).gather(pair),
        context=contexts.predicates(rows),
        context_words=contexts.words(rows),
        depth=pl.Series(contexts.depth[rows], dtype=pl.Int64),
        verdict=VERDICTS.gather(frame["rank"]),
        raw_verdict=VERDICTS.gather(frame["raw_rank"]),
    )
    return frame.with_columns(id=identify(frame.select("protected", "reference", "context"), db))


def named_planned(
    frames: Sequence[pl.DataFrame], groups: Sequence[Group], contexts: Contexts, db: Database
) -> pl.DataFrame:
    frame = add_predicates(pl.concat(frames, how="diagonal_relaxed"), groups, contexts, db)
    return frame.with_columns(headline=False, planned=True)


def worst_of(ranks: Iterable[int]) -> str:
    """The verdict that a gate looks at."""
    return Verdict(min(ranks)).name.lower()


def is_significant(two_sided: pl.Expr, harm: pl.Expr, level: float) -> pl.Expr:
    """The verdict's test of a gap is one-sided, and this word needs the two-sided one too."""
    is_shown = pl.col("gap_shown") & (two_sided <= 1 - level) & (harm > 0)
    return is_shown.fill_null(False) if level else pl.lit(None, pl.Boolean)


def identify(predicates: pl.DataFrame, db: Database) -> pl.Series:
    """A short hash of each row. Its first letter keeps spreadsheets from reading it as a number."""
    joined = ", ".join(map(quoting.name, predicates.columns))
    with db.local.register("predicates", predicates.with_row_index("position")):
        hashed = db.local.frame(
            f"SELECT position, 'f' || LEFT(MD5(CONCAT_WS(CHR(10), {joined})), 12) AS id "
            "FROM predicates"
        )
    return hashed.sort("position")["id"]
