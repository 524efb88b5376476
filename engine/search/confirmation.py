"""The last step of a search: the costly tests, on the contexts that the screen thinks best."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from faircube.engine.audit.estimates import Assessment
from faircube.engine.audit.judge import Allowance
from faircube.engine.audit.question import Question, assess
from faircube.engine.counting.strata import count_within_strata
from faircube.engine.search.family import SearchFamily
from faircube.engine.stats.tables import Floats, Ints

_LEAST_APART = 0.1


def confirm(
    question: Question, family: SearchFamily, picked: Ints, overall: Assessment | None
) -> Assessment:
    """Test the contexts that were `picked` as planned ones are, and then allow for the search."""
    counts, layout = family.searched.counts, family.searched.layout
    assert layout
    rows, stratified = family.rows[np.isin(np.arange(len(family.rows)), picked)], None
    if question.controls.strata:
        wanted = np.unique(rows.context)
        stratified = count_within_strata(question.records, layout, counts.contexts, wanted)
    comparisons = question.comparisons(counts, family.groups, rows)
    comparisons = overall.lent_to(comparisons) if overall else comparisons
    shares = family.shares[picked] if question.refined_depth else None
    return assess(
        replace(comparisons, stratified=stratified, layout=layout),
        question.controls.method,
        Allowance(question.judging, family.size, "shortlist", shares),
    )


def against_overall(tested: Assessment, overall: Assessment | None) -> Floats:
    """Give the z-score of each estimated gap against that of all the records, itself included.

    The screen rests on one fit to all the records, and may see a pocket where that fit is poor. An
    amount's is the lesser of two, as a difference and as a ratio.
    """
    comparisons = tested.comparisons
    if not (tested.final.estimates.gap and overall and comparisons.judging.level):
        return np.full(len(comparisons.rows), np.nan)
    whole = np.full((2, 2, len(comparisons.groups)), np.nan)
    whole[..., overall.comparisons.rows.group] = _harm(overall)
    (centre, error), (theirs, their_error) = _harm(tested), whole[..., comparisons.rows.group]
    everyone = np.full(len(comparisons.groups), np.nan)
    everyone[overall.comparisons.rows.group] = overall.comparisons.sizes.sum(axis=0)
    part = comparisons.sizes.sum(axis=0) / everyone[comparisons.rows.group]
    # The overall gap can be the less precise, where it pools unlike amounts.
    pooled = error**2 * (1 - 2 * part) + their_error**2
    apart = np.sqrt(np.fmax(np.fmax(error**2 - their_error**2, pooled), error**2 * _LEAST_APART))
    return np.asarray(np.fmin(*((centre - theirs) / apart)))


def _harm(assessed: Assessment) -> Floats:
    """Give [gap or error, scale, comparison]. A gap is turned so that more is worse."""
    amount, estimates = assessed.comparisons.records.amount, assessed.final.estimates
    figures = amount.harm * np.array(estimates.gap) if amount else np.log(estimates.ratios["olift"])
    error = np.abs((figures[2] - figures[1]) / (2 * ndtri(assessed.allowance.alpha / 2)))
    own = np.array([figures[0], error])
    return np.stack([own, own * estimates.rescaling], axis=1)
