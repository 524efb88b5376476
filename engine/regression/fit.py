"""Finds coefficients: by least squares in one pass, or else by Newton's method."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
from scipy.special import logit

from faircube.engine.regression.design import Design
from faircube.engine.stats.normal_equations import NormalEquations
from faircube.engine.stats.tables import Bools, Floats
from faircube.sql import regression as sql

_PASSES, _LEVEL_STEP, _FURTHEST = 60, 4, 30
# A likelihood over a half puts every case on its right side, so a finite best fit cannot exist.
_SEPARATED = -log(2)
# A Newton step of this size leaves an error of about its square.
EXACT, ROUGH = 1e-7, 3e-3


@dataclass(frozen=True, kw_only=True)
class Fit:
    """The fitted regressions of a design.

    Attributes:
        mass, of_group: Each term's sum under the last pass's weights, for all and for the group.
        gain: Twice what one more step would add to the log-likelihood.
        is_settled: Newton's method came to rest.
    """

    design: Design
    coefficients: Floats
    equations: NormalEquations
    log_likelihood: Floats
    mass: Floats
    of_group: Floats
    gain: Floats
    is_settled: Bools

    @property
    def is_separated(self) -> Bools:
        return (self.log_likelihood > _SEPARATED) & self.design.is_logistic

    def carried_to(self, design: Design) -> Floats:
        """These coefficients, as the start of a fit with other terms."""
        start = np.zeros((design.fits, design.width))
        for term in design.places.keys() & self.design.places.keys():
            start[:, design.places[term]] = self.coefficients[:, self.design.places[term]]
        return start


def predicted(design: Design, coefficients: Floats) -> Design:
    """With each row's prediction `p`, its residual `e`, and its variance `v` under the model."""
    linear = design.linear(coefficients)
    mean, variance = {
        "identity": (linear, sql.double(1)),
        "logit": (sql.chance(linear), "p * (1 - p)"),
        "log": (sql.mean_of(linear), "p"),
    }[design.link]
    return design.with_columns(p=mean).with_columns(e=f"{design.padded} - p", v=variance)


def flat_start(design: Design, total: Floats, n: Floats) -> Floats:
    """Give every record the mean outcome."""
    start, mean = np.zeros((design.fits, design.width)), total / np.where(n > 0, n, 1)
    if design.link != "identity":
        mean = logit(mean.clip(1e-6, 1 - 1e-6)) if design.is_logistic else np.log(mean.clip(1e-100))
    start[:, design.places[sql.INTERCEPT].start] = mean
    return start


def fit(design: Design, start: Floats, precision: float = EXACT) -> Fit:
    best, step = _newton_pass(design := design.surveyed(), start, is_first=True)
    if design.link == "identity":
        return replace(best, coefficients=best.coefficients + step)
    scale = np.ones(design.fits)
    for _ in range(_PASSES):
        # Where only decided cases still move a coefficient, it moves for ever and gains nothing.
        # A long fit can leave more, once the group's own has come to rest.
        length = np.where(np.abs(step[:, -1]) < precision, -best.log_likelihood / 100, 1)
        is_spent = best.gain < precision / 100 * length.clip(1, 1000 * design.is_logistic or 1)
        is_settled = (np.abs(step).max(axis=1) < precision) | is_spent
        is_done = is_settled | best.is_separated
        if is_done.all():
            break
        tried = best.coefficients + np.where(is_done, 0, scale)[:, None] * step
        after, further = _newton_pass(design, tried)
        slack = 1e-10 * (np.abs(best.log_likelihood) + 1)
        is_worse = after.log_likelihood < best.log_likelihood - slack
        # On the way to decided cases each step gains 1/e of the last, and a longer one is safe.
        is_running = (after.gain < 1) & (np.abs(after.gain * np.e - best.gain) < best.gain / 5)
        scale = np.where(is_worse, scale / 4, np.where(is_running, _LEVEL_STEP, 1))
        best, step = _either(is_worse, best, after), np.where(is_worse[:, None], step, further)
    last = best.coefficients + step * is_settled[:, None]
    return replace(best, coefficients=last, is_settled=is_settled)


def _either(which: Bools, one: Any, other: Any) -> Any:
    """Fit by fit."""
    if isinstance(one, np.ndarray):
        return np.where(which.reshape(-1, *[1] * (one.ndim - 1)), one, other)
    if isinstance(one, Design):
        return one
    return replace(one, **{k: _either(which, x, vars(other)[k]) for k, x in vars(one).items()})


def _newton_pass(
    design: Design, coefficients: Floats, *, is_first: bool = False
) -> tuple[Fit, Floats]:
    numbers, count = design.numbers, len(design.numbers)
    v, likelihood = {
        "identity": (sql.INTERCEPT, "e * e"),
        "logit": ("v", "LN(1 - ABS(e))"),
        "log": ("v", "((e + p) * LN(p) - p)"),
    }[design.link]
    upper = np.triu_indices(count)
    products = [sql.product(v, numbers[a], numbers[b]) for a, b in zip(*upper, strict=True)]
    rows = predicted(design, coefficients)
    sums = rows.sums([*design.weighted("e"), likelihood, *products], ["e", *design.weighted(v)], v)
    # The whole of X'WX but the absorbed levels' square.
    absorbed, places = design.absorbed, design.places
    matrix = np.zeros((design.fits, design.width, design.width - absorbed))
    square = matrix[:, absorbed:]
    square[:, upper[0] - count, upper[1] - count] = sums.whole[:, count + 1 :]
    for factor, own in zip(design.factors, sums.by_level, strict=True):
        matrix[:, places[factor], -count:] = own[:, :, 1:-1]
        if places[factor].start >= absorbed:
            levels = np.arange(factor.levels) + places[factor].start - absorbed
            square[:, levels, levels] = own[:, :, -1]
    for (first, second), both in sums.by_pair.items():
        down, across = places[design.factors[first]], places[design.factors[second]]
        matrix[:, down, across.start - absorbed : across.stop - absorbed] = both
    square += np.triu(square, 1).transpose(0, 2, 1)
    # A factor's last level to be taken is collinear with the rest, so its commonest goes last.
    spans = (range(place.start, place.stop)[::-1] for place in places.values())
    order = [term - absorbed for span in spans for term in span if term >= absorbed]
    mass = matrix[:, :, -count].copy()
    equations = NormalEquations.of(
        mass[:, :absorbed], matrix[:, :absorbed], square, order, rows.links(v)
    )
    slope = design.by_term(sums, slice(count))
    step = equations.solve(slope)
    if is_first:
        # A collinear term hands its starting value to the terms that stand for it.
        dropped = coefficients[:, absorbed:] * ~equations.kept
        coefficients = coefficients + equations.solve(np.einsum("fst,ft->fs", matrix, dropped))
        coefficients[:, absorbed:] -= dropped
    found = Fit(
        design=design,
        coefficients=coefficients,
        equations=equations,
        log_likelihood=sums.whole[:, count],
        mass=mass,
        of_group=matrix[:, :, -1].copy(),
        gain=(slope * step).sum(axis=1),
        is_settled=np.ones(design.fits, dtype=bool),
    )
    return found, step if design.link == "identity" else _bounded(design, step, slope, mass)


def _bounded(design: Design, step: Floats, slope: Floats, mass: Floats) -> Floats:
    """Shorten the step of a level that is far off. Thrown past its place, it would never return.

    Only the part that it asks for itself is cut, since the rest makes up for other terms' moves.
    """
    own, count = np.zeros_like(step), sum(x.levels for x in design.factors if not x.is_slope)
    own[:, :count] = slope[:, :count] / np.maximum(mass[:, :count], 1e-100)
    cut = (np.minimum(np.abs(own), step * np.sign(own)) - _LEVEL_STEP).clip(0)
    shorter = np.where(cut > 0, (step - cut * np.sign(own)).clip(-_FURTHEST, _FURTHEST), step)
    return np.where((slope * shorter).sum(axis=1, keepdims=True) > 0, shorter, step)
