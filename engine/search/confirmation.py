"""The last step of a search: the costly tests, on the contexts that the screen thinks best."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtri

from faircube.engine.audit.amounts import amount_rows
from faircube.engine.audit.decisions import decision_rows
from faircube.engine.audit.findings import VERDICTS
from faircube.engine.audit.question import Question
from faircube.engine.counting.strata import count_within_strata
from faircube.engine.search.family import SearchFamily
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import Bools, Floats, Ints
from faircube.engine.stats.verdicts import Verdict

_LEAST_APART = 0.1


def confirm(question: Question, family: SearchFamily, picked: Ints) -> pl.DataFrame:
    """A row for each. `p_value` and `p_adjusted` are those of the test behind its verdict."""
    counts, layout, judging = family.searched.counts, family.searched.layout, question.judging
    assert layout
    rows, stratified = family.rows[np.isin(np.arange(len(family.rows)), picked)], None
    if question.controls:
        wanted = np.unique(rows.context)
        stratified = count_within_strata(question.records, layout, counts.contexts, wanted)
    alone = replace(question, judging=replace(judging, multiplicity="holm"))
    tested = alone.family(counts, family.groups, rows, stratified, layout)
    frame = (amount_rows if question.records.amount else decision_rows)(alone, tested)
    if stratified and tested.controls and not question.cluster:
        frame = _separated_by_strata(frame)
    shares = family.shares[picked] if question.refined_depth else None

    def allowed(rank: pl.Series, p: pl.Series, is_doubted: Bools) -> tuple[pl.Series, Floats]:
        """From verdicts taken alone. A lead is past the threshold alone, or has a caution."""
        ranks = rank.to_numpy()
        allowing = adjusted(
            p.fill_null(1).fill_nan(1).to_numpy(), judging.multiplicity, family.size, shares
        )
        falls = (ranks == Verdict.FLAGGED) & (allowing > 1 - judging.level)
        is_weak = (ranks == Verdict.LEAD) & ~is_doubted
        return pl.Series(ranks + (falls | is_weak), dtype=pl.Int8), allowing

    is_doubted = frame["caution"].is_not_null().to_numpy()
    rank, p_adjusted = allowed(frame["rank"], frame["verdict_p"], is_doubted)
    raw_rank = rank
    if question.controlled:
        raw_rank, _ = allowed(frame["raw_rank"], frame["p_value"], is_doubted & False)
    columns = {"controlled_verdict": VERDICTS.gather(rank), "controlled_rank": rank}
    if stratified:
        own, _ = allowed(frame["mh_rank"], frame["mh_p"], is_doubted & False)
        columns["mh_verdict"] = VERDICTS.gather(own if tested.controls else rank)
    return frame.with_columns(
        **columns,
        rank=rank,
        raw_rank=raw_rank,
        p_value="verdict_p",
        value_past="verdict_value_past",
        p_adjusted=p_adjusted,
        significant=pl.lit(None, pl.Boolean),
    )


def _separated_by_strata(frame: pl.DataFrame) -> pl.DataFrame:
    """Where the whole group is denied, the worst of pockets has no estimate by regression.

    The likelihood ratio still tests for a gap like for like, and strata test its size.
    """
    is_shown = (pl.col("rank") == Verdict.LEAD) & (pl.col("mh_rank") == Verdict.FLAGGED)
    is_shown &= (pl.col("caution") == "separation") & pl.col("likelihood_p").is_not_null()
    return frame.with_columns(
        rank=pl.when(is_shown).then(pl.col("mh_rank")).otherwise("rank"),
        verdict_p=pl.when(is_shown)
        .then(pl.max_horizontal("likelihood_p", "mh_p"))
        .otherwise("verdict_p"),
        verdict_value_past=pl.when(is_shown).then(True).otherwise("verdict_value_past"),
    )


def against_overall(question: Question, tested: pl.DataFrame, planned: pl.DataFrame) -> Floats:
    """The z-score of each like-for-like gap against that of all the records, which hold its own.

    The screen rests on one fit to all the records, and may see a pocket where that fit is poor.
    """
    if not (question.controlled and question.judging.level):
        return np.full(tested.height, np.nan)
    amount, width = question.records.amount, -2 * ndtri((1 - question.judging.level) / 2)
    centre, lower, upper = (
        pl.col(f"controlled_gap{end}") * amount.harm
        if amount
        else pl.col(f"controlled_olift{end}").log()
        for end in ("", "_lower", "_upper")
    )
    estimates = {"centre": centre, "variance": ((upper - lower) / width) ** 2}
    overall = planned.filter(depth=0).select("group", **estimates)
    both = tested.select("group", **estimates).join(
        overall, on="group", how="left", maintain_order="left"
    )
    own = pl.col("variance")
    apart = pl.max_horizontal(own - pl.col("variance_right"), own * _LEAST_APART).sqrt()
    z = (pl.col("centre") - pl.col("centre_right")) / apart
    return both.select(z).to_series().to_numpy()
