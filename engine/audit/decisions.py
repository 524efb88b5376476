"""A few comparisons of a decision, tested in full: raw, by cluster, and like for like."""

import polars as pl

from faircube.engine.audit.estimator import Family
from faircube.engine.audit.mantel_haenszel import MantelHaenszel
from faircube.engine.audit.question import Question
from faircube.engine.audit.raw_rates import RawRates


def decision_rows(question: Question, family: Family) -> pl.DataFrame:
    """A row for each. Where there are controls, its `rank` is the like-for-like one."""
    criteria, judging = question.criteria, question.judging
    frame = RawRates().test(family, criteria, judging)
    if family.stratified:
        frame = frame.with_columns(MantelHaenszel().test(family, criteria, judging))
    if not (len(family.rows) and question.controlled):
        return frame
    if family.controls:
        frame = frame.with_columns(question.controlled.test(family, criteria, judging))
    return frame.with_columns(rank="controlled_rank")
