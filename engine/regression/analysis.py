"""The regressions of a batch of comparisons: the fit itself, a flexible one, and its steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, logit

from faircube.engine.regression.design import Design
from faircube.engine.regression.effects import Effects, effects_of, expected_total
from faircube.engine.regression.fit import ROUGH, Fit, fit
from faircube.engine.regression.overlap import Overlap, outside, overlap_of
from faircube.engine.regression.terms import BANDS, Control
from faircube.engine.stats.tables import Bools, Columnar, Floats, Ints, divide
from faircube.engine.stats.verdicts import Caution
from faircube.sql.regression import INTERCEPT, Factor

# A term needs so many of the rarer decision, or of records. A side needs to expect so many.
_EVENTS_FOR_A_TERM, _RECORDS_FOR_A_TERM, _EVENTS_FOR_A_SIDE = 5, 2, 5
_EVENTS_FOR_A_BAND = 10
_BANDS_IN_ALL = 200
# With less information than this on the group, its log odds have run off to infinity.
_INFORMATION = 1e-3
_DIGITS = 8


@dataclass(frozen=True, kw_only=True)
class FitResult(Columnar):
    """What one regression finds, for each comparison. `effects` are NaN where none can be had.

    Under separation there is only `p_separated`, by the likelihood ratio, and `direction`.
    `p_likelihood` is that test for any fit of log odds, if it was asked for.
    """

    effects: Effects
    n: Floats
    n1: Floats
    shared1: Floats
    raw_gap: Floats
    direction: Floats
    p_separated: Floats
    p_likelihood: Floats
    log_likelihood: Floats
    caution: Ints


@dataclass(frozen=True)
class Analysis:
    """One design, fitted."""

    controls: Sequence[Control]
    overlap: Overlap
    fit: Fit
    finding: FitResult
    by_cluster: bool
    by_likelihood: bool

    @classmethod
    def of(
        cls,
        rows: Design,
        controls: Sequence[Control],
        *,
        by_cluster: bool,
        by_likelihood: bool = False,
    ) -> Analysis:
        overlap = overlap_of(rows.of(*terms_of(controls)))
        found = fit(overlap.design, _flat_start(overlap.design, overlap))
        finding = _finding(found, overlap, effects_of(found, by_cluster=by_cluster), by_likelihood)
        return cls(controls, overlap, found, finding, by_cluster, by_likelihood)

    @property
    def is_fitted(self) -> Bools:
        return ~np.isnan(self.finding.effects.b)

    def predictor(self) -> str:
        """From the working columns, a record's log odds or amount as if of the reference."""
        design, own = self.fit.design, self.fit.coefficients * self.is_fitted[:, None]
        own[:, -1] = 0
        # Rounded, so that the order in which rows were added up makes no difference.
        step = 10 ** (np.ceil(np.log10(np.abs(own).max() or 1)) - _DIGITS)
        linear = design.linear(np.rint(own / step) * step)
        return f"CASE WHEN {outside(design, self.overlap.set_aside)} THEN {linear} END"

    def flexible(self) -> Analysis | None:
        """With bands beside each number's line, as many as the records can bear."""
        numbers = [at for at, control in enumerate(self.controls) if control.edges]
        if not numbers:
            return None
        design = self.fit.design
        affordable = _events(self.overlap) / _EVENTS_FOR_A_BAND
        wanted = np.minimum(affordable, _BANDS_IN_ALL) / len(numbers)
        merged = np.ceil(BANDS / np.clip(wanted, 2, BANDS))
        width = f"CAST({design.lookup(merged)} AS INTEGER)"
        bands = [Factor(f"b{at} // {width}", -(-BANDS // int(merged.min()))) for at in numbers]
        overlap = overlap_of(design.of([*design.factors, *bands], design.numbers[1:-1]))
        start = self.fit.carried_to(overlap.design)
        start = np.where(self.is_fitted[:, None], start, _flat_start(overlap.design, overlap))
        found = fit(overlap.design, start, ROUGH)
        effects = effects_of(found, by_cluster=self.by_cluster, exact_leverage=False)
        finding = _finding(found, overlap, effects, self.by_likelihood)
        return replace(self, overlap=overlap, fit=found, finding=finding)

    def steps(self) -> tuple[Floats, Floats]:
        """[fit, step]: the gap and the group's coefficient, from no control to all of them."""
        overlap, effects = self.overlap, self.finding.effects
        designs = [
            overlap.design.of(*terms_of(self.controls[:n])) for n in range(len(self.controls))
        ]
        totals, coefficients, last = [], [], None
        for design in designs:
            start = _flat_start(design, overlap)
            if last:
                start = np.where(_is_wild(last)[:, None], start, last.carried_to(design))
            last = fit(design, start, ROUGH)
            unknown = np.where(_is_wild(last), np.nan, 0)
            totals.append(expected_total(last) + unknown)
            coefficients.append(last.coefficients[:, -1] + unknown)
        expected = np.column_stack([*totals, effects.expected])
        gaps = divide(overlap.total1[:, None] - expected, overlap.n1[:, None])
        return gaps, np.column_stack([*coefficients, effects.b])

    def explained(self) -> Floats:
        """[fit, control]: each one's part of a raw gap in means (Oaxaca-Blinder, pooled)."""
        found, overlap = self.fit, self.overlap
        of_group = divide(found.of_group, overlap.n1[:, None])
        of_reference = divide(found.mass - found.of_group, (overlap.n - overlap.n1)[:, None])
        parts, places = (of_group - of_reference) * found.coefficients, found.design.places
        each = [
            sum(parts[:, places[term]].sum(axis=1) for term in own_terms(at, control))
            for at, control in enumerate(self.controls)
        ]
        return np.asarray(np.column_stack(each) + self.finding.effects.b[:, None] * 0)


def own_terms(at: int, control: Control) -> list[Factor | str]:
    terms: list[Factor | str] = [f"z{at}"] if control.number else []
    return [*terms, Factor(f"l{at}", len(control.levels.items))] if control.levels else terms


def terms_of(controls: Sequence[Control]) -> tuple[list[Factor], list[str]]:
    terms = [term for at, control in enumerate(controls) for term in own_terms(at, control)]
    return [x for x in terms if isinstance(x, Factor)], [x for x in terms if isinstance(x, str)]


def _linked(design: Design, total: Floats, n: Floats) -> Floats:
    mean = total / np.maximum(n, 1)
    return np.asarray(logit(np.clip(mean, 1e-6, 1 - 1e-6))) if design.is_logistic else mean


def _flat_start(design: Design, overlap: Overlap) -> Floats:
    start = np.zeros((design.fits, design.width))
    start[:, design.places[INTERCEPT].start] = _linked(design, overlap.total, overlap.n)
    return start


def _events(overlap: Overlap) -> Floats:
    if overlap.design.is_logistic:
        return np.minimum(overlap.total, overlap.n - overlap.total)
    return overlap.n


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


def _of_log_odds(found: Fit, overlap: Overlap, is_lost: Bools, by_likelihood: bool) -> _Troubles:
    design, events, n, n1 = found.design, _events(overlap), overlap.n, overlap.n1
    is_wild = is_lost | _is_wild(found)
    is_decided, statistic = is_wild & False, np.full(design.fits, np.nan)
    if by_likelihood or is_wild.any():
        blind = replace(design, numbers=design.numbers[:-1])
        start = np.where(is_wild[:, None], _flat_start(blind, overlap), found.carried_to(blind))
        without = fit(blind, start, ROUGH)
        statistic = np.maximum(2 * (found.log_likelihood - without.log_likelihood), 0)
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


def _of_least_squares(found: Fit, overlap: Overlap, is_lost: Bools, effects: Effects) -> _Troubles:
    n, rank = overlap.n, found.equations.rank
    # Anything this small beside the outcome itself is rounding.
    noise = 1e-11 * np.abs(found.coefficients).max(axis=1)
    is_decided = (effects.squares <= n * noise**2) & (np.abs(effects.b) <= noise)
    effects.covariance[:, 0, 0] = np.maximum(effects.covariance[:, 0, 0], noise**2)
    return _Troubles(
        is_lost=is_lost,
        is_decided=is_decided,
        is_wild=is_lost | is_decided | (n <= rank),
        is_crowded=n < _RECORDS_FOR_A_TERM * rank,
        is_sparse=is_lost & False,
        statistic=np.full(len(n), np.nan),
    )


def _finding(found: Fit, overlap: Overlap, effects: Effects, by_likelihood: bool) -> FitResult:
    n, n1 = overlap.n, overlap.n1
    is_lost = ~found.equations.kept[:, -1] | (np.minimum(n1, n - n1) == 0)
    if found.design.is_logistic:
        wrong = _of_log_odds(found, overlap, is_lost, by_likelihood)
    else:
        wrong = _of_least_squares(found, overlap, is_lost, effects)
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
    return FitResult(
        effects=replace(
            effects, **{x: getattr(effects, x) + unknown for x in ("b", "expected", "marginal")}
        ),
        n=n,
        n1=n1,
        shared1=overlap.shared1,
        raw_gap=divide(overlap.total1, n1) - divide(overlap.total - overlap.total1, n - n1),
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
    return ~found.equations.kept[:, -1] | (is_endless & found.design.is_logistic)
