"""The planned comparisons: each group overall, in each stratum, and in a baseline's headlines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.audit import columns
from faircube.engine.audit.adverse_impact import adverse_impact, warn_of_unknown_groups
from faircube.engine.audit.baseline import inherited_comparisons
from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.estimates import Assessment
from faircube.engine.audit.heterogeneity import heterogeneity
from faircube.engine.audit.judge import Allowance
from faircube.engine.audit.question import Question, assess
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.counting.contexts import Counts, Tally
from faircube.engine.counting.strata import stratum_sql
from faircube.engine.records.amount import Amount
from faircube.engine.regression.added import Added
from faircube.engine.regression.samples import strata_of
from faircube.engine.stats.verdicts import Caution, Verdict
from faircube.sql.amounts import totals_sql


@dataclass(frozen=True)
class Planned:
    """The planned findings, with what a search needs of them.

    Attributes:
        overall: The comparisons in all the records that were large enough to test.
        flagged: The groups that have a flag.
    """

    rows: pl.DataFrame
    overall: Assessment | None
    flagged: set[int]

    @property
    def added(self) -> Sequence[Added]:
        """The terms that the regression of all the records added."""
        return self.overall.predictor.added if self.overall and self.overall.predictor else ()


def planned_findings(question: Question, *, in_full: bool) -> Planned:
    """Judge each of the three families. `in_full` adds a decision's adverse-impact figures."""
    records, flagged = question.records, set[int]()
    amount, counts = records.amount, question.controls.counts
    counts = _with_totals(question, amount) if amount and question.is_best else counts
    groups = question.groups(counts)

    def judged(
        every: Comparisons, whole: Assessment | None = None
    ) -> tuple[pl.DataFrame, Assessment | None]:
        every = whole.lent_to(every) if whole else every
        is_mixed = question.mixes_bases and every.is_overall
        is_large = reach(every.rows.tables, question.judging.min_group) & (not is_mixed)
        caution = Caution.MIXED_BASES if is_mixed else Caution.NONE
        frame, assessed = columns.untested(every.rows[~is_large], records, caution), None
        if is_large.any():
            question.progress(f"Testing comparisons: {is_large.sum():,} in all")
            size = int(is_large.sum()) * (question.step.steps if question.step else 1)
            assessed = assess(
                every.among(is_large), question.controls.method, Allowance(question.judging, size)
            )
            tested = columns.findings_of(assessed)
            if in_full and not amount:
                tested = tested.with_columns(columns.of_impact(adverse_impact(assessed)))
            frame = pl.concat([tested, frame], how="diagonal_relaxed")
            is_flagged = assessed.final.judged.verdicts == Verdict.FLAGGED
            flagged.update(assessed.comparisons.rows.group[is_flagged].tolist())
        return columns.named_planned(frame, every), assessed

    def within(contexts: range) -> Comparisons:
        places, by_clift = np.array(contexts), question.by_clift
        each = [Rows.of(at, group, places, by_clift=by_clift) for at, group in enumerate(groups)]
        by = question.by if contexts.start else ()
        return question.comparisons(counts, groups, Rows.joined(each), by=by)

    frame, overall = judged(within(range(1)))
    if overall and not amount:
        warn_of_unknown_groups(overall)
    if question.by:
        strata, assessed = judged(every := within(range(1, len(counts.contexts))), overall)
        frame = columns.with_heterogeneity(frame, heterogeneity(question, every, assessed))
        frame = pl.concat([frame, strata], how="diagonal_relaxed")
    if inherited := inherited_comparisons(question, set(frame["id"])):
        rows = columns.as_inherited(
            judged(inherited, overall)[0], records.population.inherited.headlines
        )
        frame = pl.concat([frame, rows], how="diagonal_relaxed")
    return Planned(columns.completed(frame, question), overall, flagged)


def _with_totals(question: Question, amount: Amount) -> Counts:
    """Count the sum of the harm in place of adverse decisions, so the best mean is the least."""
    records, contexts = question.records, question.controls.counts.contexts
    keys = stratum_sql(question.by), records.encoding.cell
    rows = records.db.frame(
        totals_sql(records.relation, *keys, amount.compared, records.weight_sql)
    )
    places = pl.DataFrame({"stratum": strata_of(contexts)}).with_row_index("row")[1:]
    within = rows.cast({"stratum": pl.Int64}).join(places, on="stratum")
    rows = pl.concat([rows.with_columns(row=0), within], how="diagonal_relaxed")
    tally = Tally(
        size=len(contexts),
        row=rows["row"].to_numpy().astype(np.int64),
        cell=np.searchsorted(records.cells.numbers, rows["cell"].to_numpy()),
        n=rows["n"].to_numpy(),
        adverse=amount.harm * rows["total"].to_numpy(),
    )
    return Counts(contexts, tally)
