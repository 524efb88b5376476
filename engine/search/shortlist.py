"""Picks the contexts of a search that get the costly tests.

Which are picked makes no difference to the guarantee, as each has its own share of alpha.
"""

from dataclasses import dataclass

import numpy as np

from faircube.engine import limits
from faircube.engine.audit.question import Question
from faircube.engine.search.family import SearchFamily
from faircube.engine.search.headlines import HeadlineRule, candidates_of
from faircube.engine.stats.contrast import critical_z
from faircube.engine.stats.tables import Bools, Ints

# The screen is rough, so a z-score this far short of its mark still passes.
_SLACK = 1
# A few more are tested while they are cheap, so that a search that finds nothing shows its best.
_FEW, _FEW_RECORDS = 20, 100_000


@dataclass(frozen=True)
class Picked:
    """The positions to test in full; and how many others passed the screen, but are too many."""

    rows: Ints
    left_over: int


def pick(
    question: Question,
    family: SearchFamily,
    rule: HeadlineRule,
    *,
    is_open: Bools,
    raw: Bools,
    is_wanted: Bools,
) -> Picked:
    """Pick among the open contexts: likely headlines and `is_wanted` first.

    `raw` marks the flags of the raw counts.
    """
    rows, is_holm = family.rows, question.judging.multiplicity == "holm"
    margin = np.full(len(rows), -np.inf)
    for index in np.unique(rows.group[is_open]):
        own = np.flatnonzero(is_open & (rows.group == index))
        sums = family.groups[index].sums(rows.context[own], rows.reference[own])
        z = rule.screening.past(sums / rule.screening.design_effects.get(index, 1) ** 0.5)
        margin[own] = z - critical_z(rule.alpha, family.shares[own] * is_holm)
    passes = margin >= -_SLACK
    if not (question.controls.method or question.records.amount):
        # Clusters only take a flag away.
        passes = raw & is_open
    tier = np.select([passes, raw & is_open, is_open], [2, 3, 4], 5)
    place = np.zeros(len(rows))
    for index in np.unique(rows.group[passes]):
        own = np.flatnonzero(passes & (rows.group == index))
        likely = rule.choose(index, candidates_of(family, own))
        place[own[likely.standing]] = np.arange(len(likely.standing))
        tier[own[likely.standing]], tier[own[likely.rows]] = 1, 0
    tier[is_wanted] = 0
    order = np.lexsort((-margin, place, tier))[: limits.CONFIRMED]
    tier, records = tier[order], np.cumsum((rows.tables.n1 + rows.tables.n2)[order])
    if question.records.is_survey:
        records = records * rule.layout.rows / question.records.ledger.used
    is_taken = (tier == 0) | (np.arange(len(order)) == 0) & (tier <= 2)
    is_taken |= (tier <= 2) & (
        records <= max(limits.CONFIRMED_RECORDS, records[tier == 0].max(initial=0))
    )
    is_taken |= (tier <= 4) & (records <= _FEW_RECORDS) & (np.arange(len(order)) < _FEW)
    return Picked(np.sort(order[is_taken]), int(passes.sum() - passes[order[is_taken]].sum()))
