"""A search's findings, from its screen."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import polars as pl

from faircube.engine.audit import columns
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.parts import Pocket
from faircube.engine.progress import Progress, Step
from faircube.engine.records.records import Records
from faircube.engine.search.family import family_of
from faircube.engine.search.profiles import profiles
from faircube.engine.search.screened import Screened
from faircube.engine.search.search_verdicts import SearchJudge
from faircube.engine.search.summary import SearchSummary
from faircube.engine.stats.verdicts import Verdict
from faircube.sql.records import excess_sql


@dataclass(frozen=True)
class SearchResult:
    """A search's findings. `headlines` has them all, even if --top left some out of `rows`.

    `usual_share` is that of alpha, as a logarithm, of a context of two items.
    """

    rows: pl.DataFrame
    headlines: pl.DataFrame
    contexts: Contexts
    summary: SearchSummary
    surroundings: pl.DataFrame
    usual_share: float

    @property
    def ranks(self) -> list[Verdict]:
        """List the adverse verdicts that occur, whether or not their rows are shown."""
        counts = {Verdict.FLAGGED: self.summary.flagged, Verdict.LEAD: self.summary.leads}
        return [verdict for verdict, n in counts.items() if n]


def judge_contexts(
    screened: Screened,
    progress: Progress,
    *,
    also: Collection[Pocket] = (),
    wanted: pl.DataFrame | None = None,
    prune: bool = True,
    show: str | None = None,
    top: int | None = None,
) -> SearchResult:
    """Judge a screened search. With `prune`, its minimums apply.

    `also` has the pockets of another search of the same contexts, and `wanted` those of its rows
    that must have a verdict here too.
    """
    question, search = screened.question, screened.search
    progress(Step.JUDGING.at(0))
    family = family_of(screened, screened.pockets.union(also))
    if prune:
        a1, n1, a2, n2 = family.rows.tables.counts
        is_common = (a1 + a2) / (n1 + n2) >= search.min_base_rate
        family = family.keeping((a1 >= search.min_adverse * question.records.steps) & is_common)
    judge = SearchJudge(screened, family, wanted, is_brief=show in ("headlines", "flagged"))
    frame, summary = judge.findings(progress)
    progress(Step.JUDGING.at(0.8))
    contexts, db = family.searched.counts.contexts, question.records.db
    named = partial(columns.add_predicates, groups=family.groups, contexts=contexts, db=db)
    rows_shown, headlines = named(shown(frame, show, top)), named(frame.filter("headline"))
    drawn = profiles(screened, contexts, headlines if top is None else headlines.head(top))
    depths = contexts.depth[family.rows.context]
    usual = family.shares[depths == min(depths.max(initial=0), 2)].max(initial=-700)
    return SearchResult(rows_shown, headlines, contexts, summary, drawn, usual)


def shown(frame: pl.DataFrame, show: str | None, top: int | None) -> pl.DataFrame:
    if show in ("headlines", "flagged"):
        is_flagged = pl.col("rank") == Verdict.FLAGGED
        frame = frame.filter("headline" if show == "headlines" else is_flagged)
    return frame if top is None else frame.head(top)


def shortfall_once(records: Records, headlines: pl.DataFrame) -> float:
    """Sum the headlines' shortfalls. A person in several is counted in the first."""
    rows = headlines.filter(pl.col("shortfall") > 0)
    if rows.height < 2:
        return float(rows["shortfall"].sum())
    places = rows["protected", "context"].rows()
    query = excess_sql(records.relation, places, records.adverse_sql, records.weight_sql)
    counts = records.db.frame(query, shown=True).drop_nulls().sort("place", "adverse")
    excess = counts["adverse"].cast(int) - rows["p2"].gather(counts["place"])
    return float((counts["n"] * excess).sum())
