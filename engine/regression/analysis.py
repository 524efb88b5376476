"""The regressions of a batch of comparisons: the fit itself, the plain one, and its steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from faircube.engine.regression.added import (
    Added,
    Round,
    design_of,
    own_terms,
    plain_design,
    slot_columns,
    slots,
)
from faircube.engine.regression.choice import choose
from faircube.engine.regression.design import Design
from faircube.engine.regression.effects import Effects, effects_of, gap_of
from faircube.engine.regression.fit import ROUGH, Fit, fit, flat_start
from faircube.engine.regression.overlap import Overlap, outside, overlap_of
from faircube.engine.regression.terms import Control
from faircube.engine.stats.tables import Bools, Columnar, Floats, Ints, divide
from faircube.engine.stats.verdicts import Caution
from faircube.sql import quoting
from faircube.sql.regression import GROUP

# A term needs so many of the rarer decision, or of records. A side needs to expect so many.
_EVENTS_FOR_A_TERM, _RECORDS_FOR_A_TERM, _EVENTS_FOR_A_SIDE = 5, 2, 5
# With less information than this on the group, its log odds have run off to infinity.
_INFORMATION = 1e-3
_DIGITS = 8


@dataclass(frozen=True, kw_only=True)
class FitResult(Columnar):
    """What one regression finds, for each comparison. `effects` are NaN where none can be had.

    Under separation there is only `p_separated`, by the likelihood ratio, and `direction`.
    `p_likelihood` is that test for any fit of log odds, if it was asked for.

    Attributes:
        n, n1, raw_gap: The records that were used, the group's among them, and their gap.
        compared, compared1: Those in levels that hold both sides.
        exposure1, amount1: Sums over the group's compared records, as in `Sides`.
    """

    effects: Effects
    n: Floats
    n1: Floats
    raw_gap: Floats
    compared: Floats
    compared1: Floats
    exposure1: Floats
    amount1: Floats
    direction: Floats
    p_separated: Floats
    p_likelihood: Floats
    log_likelihood: Floats
    caution: Ints


@dataclass(frozen=True)
class Predictor:
    """A record's log odds, amount or logarithm as if of the reference, in one fit of `records`.

    `layers` make the columns that its SQL needs beside the working ones.
    """

    records: float
    layers: list[dict[str, str]]
    sql: str
    added: list[Added]


@dataclass(frozen=True)
class Analysis:
    """Some rows, fitted with the controls' own terms and the added `rounds`."""

    rows: Design
    controls: Sequence[Control]
    rounds: Sequence[Round]
    overlap: Overlap
    fit: Fit
    finding: FitResult
    by_cluster: bool

    @classmethod
    def of(
        cls,
        rows: Design,
        controls: Sequence[Control],
        *,
        by_cluster: bool,
        by_likelihood: bool = False,
        inherited: Sequence[Added] = (),
        held: Round | None = None,
    ) -> Analysis:
        chosen = choose(rows, controls, by_cluster=by_cluster, inherited=inherited, held=held)
        overlap = _overlap(design_of(rows, controls, chosen.rounds), controls)
        design, is_empty = _padded(overlap)
        found = fit(design, _start(design, overlap, chosen.fit))
        effects = effects_of(found, _member(overlap), by_cluster=by_cluster)
        # Half a receipt has this variance in logarithms.
        effects.covariance[:, 0, 0] += 2 * is_empty
        finding = _finding(found, overlap, effects, by_likelihood)
        return cls(rows, controls, chosen.rounds, overlap, found, finding, by_cluster)

    @property
    def is_fitted(self) -> Bools:
        return ~np.isnan(self.finding.effects.b)

    def predictor(self) -> Predictor | None:
        """Give that of the largest fit, if any worked."""
        largest = int(np.argmax(self.finding.n * self.is_fitted))
        if not self.is_fitted[largest]:
            return None
        design, own = self.fit.design, self.fit.coefficients * self.is_fitted[:, None]
        own[:, -1] = 0
        # Rounded, so that the order in which rows were added up makes no difference.
        step = 10 ** (np.ceil(np.log10(np.abs(own).max() or 1)) - _DIGITS)
        linear = design.linear(np.rint(own / step) * step)
        return Predictor(
            self.finding.n[largest],
            list(filter(None, [{"fit": str(largest)}, slot_columns(self.rounds)])),
            f"CASE WHEN {outside(design, self.overlap.set_aside)} THEN {linear} END",
            [term for each in self.rounds for term, fits in each.items() if fits[largest]],
        )

    @property
    def has_added(self) -> Bools:
        own = [fits for each in self.rounds for x, fits in each.items() if x.places]
        return np.asarray(np.any([np.zeros(self.rows.fits, dtype=bool), *own], axis=0))

    def plain_gap(self) -> Floats:
        """Give the gap with no added term, where any was added."""
        unknown = np.full(self.rows.fits, np.nan)
        if not self.has_added.any():
            return unknown
        overlap = _overlap(plain_design(self.rows, self.controls), self.controls)
        design = _padded(overlap)[0]
        found = fit(design, _start(design, overlap), ROUGH)
        gap = gap_of(found, _member(overlap), overlap.compared.n1)
        return np.where(self.has_added & ~_is_wild(found), gap, unknown)

    def steps(self) -> tuple[Floats, Floats]:
        """[fit, step]: the gap and the group's coefficient, from no control to all of them."""
        overlap, effects, whole = self.overlap, self.finding.effects, self.fit.design
        own = {term for control in self.controls for term in own_terms(control)}
        used = outside(whole, {x: y for x, y in overlap.set_aside.items() if x in own})
        rows = replace(self.rows.where(used), padded=whole.padded)
        gaps, coefficients, last = [], [], None
        for n in range(len(self.controls)):
            design = design_of(rows, self.controls[:n], self.rounds)
            if self.rounds and design.link != "identity":
                design = overlap_of(design, ()).design
            last = fit(design, _start(design, overlap, last), ROUGH)
            unknown = np.where(_is_wild(last), np.nan, 0)
            gaps.append(gap_of(last, GROUP, overlap.used.n1) + unknown)
            coefficients.append(last.coefficients[:, -1] + unknown)
        excess = divide(effects.observed - effects.expected, overlap.compared.n1)
        gaps.append(excess if whole.is_logistic else effects.b)
        return np.column_stack(gaps), np.column_stack([*coefficients, effects.b])

    def benchmark(self, explained: Floats) -> Floats:
        """[of outcome or of group, fit, control]: the partial R squared of each fit's strongest."""
        shares, found = np.full((2, *explained.shape), np.nan), self.fit
        strongest = np.where(
            np.isnan(explained[:, 0]), -1, np.abs(explained).round(9).argmax(axis=1)
        )
        for at in np.unique(strongest[strongest >= 0]):
            design = design_of(self.rows, [x for x in self.controls if x.at != at], self.rounds)
            without, own = fit(design, _start(design, self.overlap)), strongest == at
            # One pass sums the squares at its start, and its step takes away the gain.
            outcome = divide(self.finding.effects.squares, without.log_likelihood - without.gain)
            group = divide(*(x.equations.inverse[:, -1, -1] for x in (without, found)))
            # Hundreds of levels explain some by chance, so all but one term are allowed for.
            free = [self.overlap.fitted.n - x.equations.rank for x in (without, found)]
            left = np.array([outcome, group]) * np.fmax(divide(free[0] - 1, free[1]), 1)
            shares[:, own, at] = (1 - left[:, own]).clip(0, 1)
        return shares

    def explained(self) -> Floats:
        """[fit, control]: each one's part of a raw gap in means (Oaxaca-Blinder, pooled).

        How a term of two controls splits between them depends on their base levels. So the parts
        are from a fit with no such term, and what those terms add is shared among their controls.
        """
        found, used = self.fit, self.overlap.used
        each, joined = np.zeros((2, self.rows.fits, len(self.controls)))
        if found.design.link != "identity":
            return each * np.nan
        for term, fits in (x for terms in self.rounds for x in terms.items()):
            joined[np.ix_(fits, np.array(term.places, int))] += len(term.places) > 1
        rounds = [{x: y for x, y in terms.items() if len(x.places) < 2} for terms in self.rounds]
        if joined.any():
            design = design_of(self.rows, self.controls, rounds)
            found = fit(design, _start(design, self.overlap))
            added = found.coefficients[:, -1] - self.fit.coefficients[:, -1]
            each += joined * (added / joined.sum(axis=1).clip(1))[:, None]
        of_group = divide(found.of_group, used.n1[:, None])
        of_reference = divide(found.mass - found.of_group, (used.n - used.n1)[:, None])
        parts, places = (of_group - of_reference) * found.coefficients, found.design.places
        for control in self.controls:
            each[:, control.at] += sum(parts[:, places[x]].sum(axis=1) for x in own_terms(control))
        for factor, terms in slots(rounds):
            part = parts[:, places[factor]].sum(axis=1, keepdims=True)
            for term, fits in terms.items():
                each[np.ix_(fits, np.array(term.places, int))] += part[fits]
        return np.where(self.is_fitted[:, None], each, np.nan)


def _overlap(design: Design, controls: Sequence[Control]) -> Overlap:
    return overlap_of(design, {term for control in controls for term in own_terms(control)})


def _member(overlap: Overlap) -> str:
    """Mark the group's records that are compared."""
    shared = outside(overlap.design, overlap.one_sided)
    return GROUP if shared == "TRUE" else f"{GROUP} * {quoting.indicator(shared)}"


def _padded(overlap: Overlap) -> tuple[Design, Bools]:
    """Give half a usual receipt to a side that received nothing, so that a ratio has a size."""
    design, fitted = overlap.design, overlap.fitted
    totals = np.array([fitted.total1, fitted.total - fitted.total1])
    is_empty = (totals <= 1e-12 * fitted.total) & (fitted.total > 0) & (design.link == "log")
    if not is_empty.any():
        return design, is_empty[0]
    usual = divide(design.sums(["y * y"]).whole[:, 0], fitted.total)
    shares = divide(usual / 2, np.array([fitted.n1, fitted.n - fitted.n1]))
    one, other = map(design.lookup, np.where(is_empty & np.isfinite(shares), shares, 0))
    return replace(design, padded=f"y + g * {one} + (1 - g) * {other}"), is_empty[0] | is_empty[1]


def _start(design: Design, overlap: Overlap, near: Fit | None = None) -> Floats:
    start = flat_start(design, overlap.fitted.total, overlap.fitted.n)
    return np.where(_is_wild(near)[:, None], start, near.carried_to(design)) if near else start


@dataclass(frozen=True, kw_only=True)
class _Troubles:
    """What went wrong with each fit.

    Attributes:
        is_lost: The controls give the group away.
        is_decided: They leave nothing to explain.
        is_wild: For any reason, the group's coefficient has no estimate.
        is_crowded, is_sparse: There are too few events for the terms, or for a side.
        statistic: The likelihood ratio of the group, where that was needed.
    """

    is_lost: Bools
    is_decided: Bools
    is_wild: Bools
    is_crowded: Bools
    is_sparse: Bools
    statistic: Floats


def _of_log_odds(
    found: Fit, overlap: Overlap, is_lost: Bools, each: Floats, by_likelihood: bool
) -> _Troubles:
    design, n, n1 = found.design, overlap.fitted.n, overlap.fitted.n1
    events = np.minimum(overlap.fitted.total, n - overlap.fitted.total) / each
    is_wild = is_lost | _is_wild(found)
    is_decided, statistic = is_wild & False, np.full(design.fits, np.nan)
    if by_likelihood or is_wild.any():
        blind = replace(design, numbers=design.numbers[:-1])
        start = np.where(is_wild[:, None], _start(blind, overlap), found.carried_to(blind))
        without = fit(blind, start, ROUGH)
        statistic = np.maximum(2 * (found.log_likelihood - without.log_likelihood), 0) / each
        is_decided = is_wild & (without.is_separated | (~is_lost & (statistic < 1e-3)))
        is_lost = is_lost & (statistic < 1e-3)
        statistic = np.where(is_wild | without.is_settled, statistic, 0)
    return _Troubles(
        is_lost=is_lost,
        is_decided=is_decided,
        is_wild=is_wild,
        is_crowded=events < _EVENTS_FOR_A_TERM * found.equations.rank,
        is_sparse=divide(events * np.minimum(n1, n - n1), n) < _EVENTS_FOR_A_SIDE,
        statistic=statistic,
    )


def _of_amounts(
    found: Fit, overlap: Overlap, is_lost: Bools, each: Floats, effects: Effects
) -> _Troubles:
    n, rank = overlap.fitted.n, found.equations.rank
    # Anything this small beside the outcome itself is rounding.
    noise = 1e-11 * np.abs(found.coefficients).max(axis=1)
    is_decided = (effects.squares <= n * noise**2) & (np.abs(effects.b) <= noise)
    effects.covariance[:, 0, 0] = np.maximum(effects.covariance[:, 0, 0], noise**2)
    return _Troubles(
        is_lost=is_lost,
        is_decided=is_decided,
        is_wild=is_lost | is_decided | (n <= rank) | ~found.is_settled,
        is_crowded=n / each < _RECORDS_FOR_A_TERM * rank,
        is_sparse=is_lost & False,
        statistic=np.full(len(n), np.nan),
    )


def _finding(found: Fit, overlap: Overlap, effects: Effects, by_likelihood: bool) -> FitResult:
    used, compared, n, n1 = overlap.used, overlap.compared, overlap.fitted.n, overlap.fitted.n1
    is_lost = ~found.equations.kept[:, -1] | (np.minimum(n1, n - n1) == 0)
    # A survey's answer stands for many people, and is still only one.
    each = np.fmax(divide(n, effects.clusters) * found.design.is_survey, 1)
    if found.design.is_logistic:
        wrong = _of_log_odds(found, overlap, is_lost, each, by_likelihood)
    else:
        wrong = _of_amounts(found, overlap, is_lost, each, effects)
    p = chdtrc(1, wrong.statistic)
    reasons = {
        Caution.TOO_FEW_COMPARABLE: (n == 0)
        & (sum(x.sum(axis=1) for x in overlap.set_aside.values()) == 0),
        Caution.CONTROLS_DECIDE: (n == 0) | (wrong.is_decided & ~wrong.is_crowded),
        Caution.GROUP_GIVEN_AWAY: wrong.is_lost,
        Caution.TOO_MANY_TERMS: wrong.is_crowded,
        Caution.SEPARATION: wrong.is_wild,
        Caution.FEW_CLUSTERS: effects.has_few_clusters,
        Caution.FEW_EVENTS: wrong.is_sparse,
    }
    unknown = np.where(wrong.is_wild, np.nan, 0)
    estimated = ("b", "expected", "marginal", "cohens_f2")
    if found.design.is_logistic:
        # What an added term decides is expected too, and the group makes no difference to it.
        effects = replace(
            effects,
            observed=compared.total1,
            expected=effects.expected + compared.total1 - effects.observed,
            marginal=effects.marginal * divide(n, used.n),
        )
    return FitResult(
        effects=replace(effects, **{x: getattr(effects, x) + unknown for x in estimated}),
        n=used.n,
        n1=used.n1,
        raw_gap=divide(used.total1, used.n1) - divide(used.total - used.total1, used.n - used.n1),
        compared=compared.n,
        compared1=compared.n1,
        exposure1=compared.exposure1,
        amount1=compared.amount1,
        direction=np.sign(effects.b),
        p_separated=np.where(wrong.is_wild & ~wrong.is_decided & ~wrong.is_lost, p, np.nan),
        p_likelihood=np.where(by_likelihood, p, np.nan),
        log_likelihood=found.log_likelihood + unknown,
        caution=np.select(list(reasons.values()), list(reasons), Caution.NONE),
    )


def _is_wild(found: Fit) -> Bools:
    """Has the group's coefficient no finite estimate?"""
    variance = found.equations.inverse[:, -1, -1]
    is_endless = found.is_separated | ~found.is_settled | (variance * _INFORMATION > 1)
    return ~found.equations.kept[:, -1] | (is_endless & (found.design.link != "identity"))
