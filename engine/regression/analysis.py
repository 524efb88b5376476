"""The regressions of a batch of comparisons: the fit itself, a flexible one, and its steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, logit

from faircube.engine.regression.design import Design
from faircube.engine.regression.effects import Effects, effects_of, expected_total
from faircube.engine.regression.fit import EXACT, ROUGH, Fit, fit
from faircube.engine.regression.overlap import Overlap, overlap_of
from faircube.engine.regression.terms import BANDS, Control
from faircube.engine.stats.cautions import Caution
from faircube.engine.stats.tables import Bools, Columnar, Floats, Ints, divide
from faircube.sql.regression import INTERCEPT, Factor

# A term needs so many of the rarer decision, or of records. A side needs to expect so many.
_EVENTS_FOR_A_TERM, _RECORDS_FOR_A_TERM, _EVENTS_FOR_A_SIDE = 5, 2, 5
_EVENTS_FOR_A_BAND = 10
_BANDS_IN_ALL = 200
# With less information than this on the group, its log odds have run off to infinity.
_INFORMATION = 1e-3


@dataclass(frozen=True, kw_only=True)
class Finding(Columnar):
    """What one regression finds, for each comparison. `effects` are NaN where none can be had.

    Under separation there is only `p_separated`, by the likelihood ratio, and `direction`.
    """

    effects: Effects
    n: Floats
    n1: Floats
    shared1: Floats
    raw_gap: Floats
    direction: Floats
    p_separated: Floats
    log_likelihood: Floats
    caution: Ints


@dataclass(frozen=True)
class Analysis:
    """One design, fitted."""

    controls: Sequence[Control]
    overlap: Overlap
    fit: Fit
    finding: Finding
    by_cluster: bool

    @classmethod
    def of(cls, rows: Design, controls: Sequence[Control], *, by_cluster: bool) -> Analysis:
        overlap = overlap_of(rows.of(*terms_of(controls)))
        found = fit(overlap.design, _flat_start(overlap.design, overlap))
        return cls(
            controls, overlap, found, _finding(found, overlap, by_cluster, EXACT), by_cluster
        )

    def flexible(self) -> Finding | None:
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
        is_sound = ~np.isnan(self.finding.effects.b)[:, None]
        start = self.fit.carried_to(overlap.design)
        start = np.where(is_sound, start, _flat_start(overlap.design, overlap))
        return _finding(fit(overlap.design, start, ROUGH), overlap, self.by_cluster, ROUGH)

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
    return [*terms, Factor(f"c{at}", len(control.levels.items))] if control.levels else terms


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


def _finding(found: Fit, overlap: Overlap, by_cluster: bool, precision: float) -> Finding:
    design, equations, n, n1 = found.design, found.equations, overlap.n, overlap.n1
    effects = effects_of(found, by_cluster=by_cluster, exact_leverage=precision == EXACT)
    events, p_separated = _events(overlap), np.full(design.fits, np.nan)
    is_lost = ~equations.kept[:, -1] | (np.minimum(n1, n - n1) == 0)
    if design.is_logistic:
        is_wild = is_lost | _is_wild(found)
        is_decided = is_wild & False
        if is_wild.any():
            blind = replace(design, numbers=design.numbers[:-1])
            without = fit(blind, _flat_start(blind, overlap), ROUGH)
            statistic = np.maximum(2 * (found.log_likelihood - without.log_likelihood), 0)
            is_decided = is_wild & (without.is_separated | (~is_lost & (statistic < 1e-3)))
            is_lost &= statistic < 1e-3
            p_separated = np.where(is_wild & ~is_decided & ~is_lost, chdtrc(1, statistic), np.nan)
        is_crowded = events < _EVENTS_FOR_A_TERM * equations.rank
        is_sparse = divide(events * np.minimum(n1, n - n1), n) < _EVENTS_FOR_A_SIDE
    else:
        # Anything this small beside the outcome itself is rounding.
        noise = 1e-11 * np.abs(found.coefficients).max(axis=1)
        is_decided = (effects.squares <= n * noise**2) & (np.abs(effects.b) <= noise)
        is_wild, is_sparse = is_lost | is_decided | (n <= equations.rank), is_lost & False
        is_crowded = events < _RECORDS_FOR_A_TERM * equations.rank
        effects.covariance[:, 0, 0] = np.maximum(effects.covariance[:, 0, 0], noise**2)
    reasons = {
        Caution.TOO_FEW_COMPARABLE: (n == 0)
        & (sum(x.sum(axis=1) for x in overlap.set_aside.values()) == 0),
        Caution.CONTROLS_DECIDE: (n == 0) | (is_decided & ~is_crowded),
        Caution.GROUP_GIVEN_AWAY: is_lost,
        Caution.TOO_MANY_TERMS: is_crowded,
        Caution.SEPARATION: is_wild,
        Caution.FEW_CLUSTERS: effects.has_few_clusters,
        Caution.FEW_EVENTS: is_sparse,
    }
    unknown = np.where(is_wild, np.nan, 0)
    return Finding(
        effects=replace(
            effects, **{x: getattr(effects, x) + unknown for x in ("b", "expected", "marginal")}
        ),
        n=n,
        n1=n1,
        shared1=overlap.shared1,
        raw_gap=divide(overlap.total1, n1) - divide(overlap.total - overlap.total1, n - n1),
        direction=np.sign(effects.b),
        p_separated=p_separated,
        log_likelihood=found.log_likelihood + unknown,
        caution=np.select(list(reasons.values()), list(reasons), Caution.NONE),
    )


def _is_wild(found: Fit) -> Bools:
    """Has the group's coefficient no finite estimate?"""
    variance = found.equations.inverse[:, -1, -1]
    is_endless = found.is_separated | ~found.is_settled | (variance * _INFORMATION > 1)
    return ~found.equations.kept[:, -1] | (is_endless & found.design.is_logistic)
