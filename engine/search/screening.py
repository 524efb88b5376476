"""Chooses a search's screen, and what the encoded records must carry for it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from faircube.engine.audit.criteria import amount_bar
from faircube.engine.audit.estimates import Assessment
from faircube.engine.audit.question import Question
from faircube.engine.counting.contexts import Tally
from faircube.engine.records.amount import Amount
from faircube.engine.regression.samples import working_columns
from faircube.engine.stats.screens import AmountScreen, ControlledScreen, RateScreen, Screen, turned
from faircube.engine.stats.tables import Bools, Floats
from faircube.sql import screen as sql
from faircube.sql.encoded import NOTHING_CARRIED, Carried
from faircube.sql.regression import double

_LEAST_VARIANCE = 1e-5


@dataclass(frozen=True, kw_only=True)
class Screening:
    """A screen, and the sums that the encoded records must carry for it.

    Attributes:
        either_way: A group that is treated better is flagged too.
        design_effects: Each group's in all its records, under --cluster.
        step: One step of the first sum, in the outcome's own terms.
    """

    screen: Screen
    carried: Carried = NOTHING_CARRIED
    either_way: bool = False
    step: float = 1 / sql.STEPS
    design_effects: dict[int, float] = field(default_factory=dict)

    def deflated(
        self, group: int, inside: Floats, outside: Floats, own: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Count related records as fewer. `own` is the design effect inside, if it is known."""
        if (overall := self.design_effects.get(group)) is None:
            return inside, outside
        return inside / (
            overall if own is None else np.nan_to_num(own, nan=overall)
        ), outside / overall

    def is_turned(self, sums: Floats) -> Bools:
        """Mark the flagged contexts that are read backwards, as their group is better treated."""
        return self.screen.is_turned(sums) & (self.either_way or not self.carried.sums)

    def past(self, sums: Floats) -> Floats:
        return self.screen.past(turned(sums, self.screen.is_turned(sums) & self.either_way))

    def counted(self, tally: Tally) -> Screening:
        """Complete the screen with what the counts of everyone tell."""
        if not (isinstance(self.screen, AmountScreen) and tally.sums.size):
            return self
        everyone = tally.row == 0
        mean, square = tally.sums[:, everyone].sum(axis=1) / tally.n[everyone].sum() / sql.STEPS
        return replace(
            self, screen=replace(self.screen, usual=max(square - mean**2, _LEAST_VARIANCE))
        )


def screening_of(question: Question, overall: Assessment | None) -> Screening:
    """Choose the screen. Residuals come from the largest overall regression, with no new fit."""
    records, terms = question.records, question.controls.terms
    carried, effects, predictor = NOTHING_CARRIED, {}, None
    if terms or records.amount or question.cluster:
        carried = working_columns(records, terms, question.cluster)
    if overall and question.cluster and (fit := overall.final.estimates.fit):
        effects = dict(zip(overall.comparisons.rows.group, fit.design_effect, strict=True))
    if overall and overall.predictor:
        predictor = overall.predictor.sql
        carried = replace(carried, layers=[*carried.layers, *overall.predictor.layers])
    scale = 1.0
    if records.amount:
        screen, layers, scale = _of_amounts(question, records.amount, overall, predictor)
    else:
        screen, layers = _of_decisions(question, predictor)
    return Screening(
        screen=screen,
        carried=replace(
            carried, layers=[*carried.layers, *layers], sums=sql.SUMS if layers else ()
        ),
        either_way=any(criterion.kind.is_max for criterion in question.criteria),
        design_effects=effects,
        step=1 / (scale * sql.STEPS),
    )


def _of_decisions(question: Question, predictor: str | None) -> tuple[Screen, list[dict[str, str]]]:
    first = question.criteria[0]
    ratio = float(first.bar) if first.kind.base == "slift" else 1
    if predictor:
        return ControlledScreen(ratio, sql.STEPS), sql.expected_sums(predictor)
    if question.controls.method == "strata":
        weight = question.records.encoding.weight_column or "1"
        return ControlledScreen(ratio, sql.STEPS), sql.stratum_sums(weight)
    return RateScreen(ratio), []


def _of_amounts(
    question: Question, amount: Amount, overall: Assessment | None, predictor: str | None
) -> tuple[Screen, list[dict[str, str]], float]:
    """Give an amount's screen, its layers, and the number by which residuals are multiplied."""
    centre, deviation = 0.0, 1.0
    if overall:
        amounts, sizes = overall.comparisons.amounts, overall.comparisons.sizes.sum(axis=0)
        largest = sizes.argmax()
        spread = np.sqrt(amounts.squares[:, largest].sum() / sizes[largest])
        centre = amounts.centres[1, largest]
        if amount.has_zeros:
            centre, spread = np.log(centre or 1), spread / (centre or 1)
        # Rounded, so that the order in which rows were added up makes no difference.
        centre = float(f"{centre:.9g}")
        deviation = float(f"{np.fmax(spread, abs(amounts.gap.value[largest])):.3g}") or 1
    # A percentage of each context's own mean is left to the full test.
    bar = float(amount_bar(question.judging, amount, 0))
    scale = amount.harm / deviation
    layers = sql.residual_sums(predictor or double(centre), scale, is_relative=amount.has_zeros)
    return AmountScreen(sql.STEPS, bar / deviation), layers, scale
