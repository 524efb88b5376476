"""Large-sample intervals and tests, from an estimate and its standard error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from faircube.engine.measures import MEASURES
from faircube.engine.stats.evidence import Criterion, Evidence, ThresholdTest, combine
from faircube.engine.stats.tables import Bools, Columnar, Floats, Ints, divide


class Figures(NamedTuple):
    """A value for each comparison, with the limits of its interval."""

    value: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A value for each comparison, NaN where there is none.

    `centre` and `error` are logarithms if it `is_ratio`. `freedom` is that of Student's t.
    """

    value: Floats
    centre: Floats
    error: Floats
    freedom: Floats | float = np.inf
    is_ratio: bool = True

    @classmethod
    def of_difference(cls, value: Floats, error: Floats, freedom: Floats | float) -> Estimate:
        return cls(value=value, centre=value, error=error, freedom=freedom, is_ratio=False)

    def negated(self) -> Estimate:
        """The same for the other side."""
        value = divide(np.ones_like(self.value), self.value) if self.is_ratio else -self.value
        return replace(self, value=value, centre=-self.centre)

    def interval(self, alpha: Floats | float) -> tuple[Floats, Floats]:
        margin = -stdtrit(self.freedom, alpha / 2) * self.error
        lower, upper = self.centre - margin, self.centre + margin
        if self.is_ratio:
            with np.errstate(over="ignore"):
                lower, upper = np.exp(lower), np.exp(upper)
        undefined = np.isnan(self.value)
        return (
            np.where(undefined, 0 if self.is_ratio else -np.inf, np.minimum(lower, self.value)),
            np.where(undefined, np.inf, np.maximum(upper, self.value)),
        )

    def figures(self, level: float) -> Figures:
        limits = self.interval(1 - level) if level else (self.value, self.value)
        return Figures(self.value, *(np.where(np.isnan(self.value), np.nan, x) for x in limits))

    def p_value(self, bar: Floats | float) -> Floats:
        """One-sided, of the hypothesis that the value is at most the bar."""
        with np.errstate(divide="ignore"):
            t = divide((np.log(bar) if self.is_ratio else bar) - self.centre, self.error)
        return np.where(self.value > bar, stdtr(self.freedom, t), 1)

    @property
    def two_sided(self) -> Floats:
        """The p-value of no gap."""
        return np.asarray(2 * stdtr(self.freedom, -np.abs(divide(self.centre, self.error))))

    def gap_p(self, *, either_way: bool = False) -> Floats:
        """The same in the direction that is judged, and 1 where there is no estimate."""
        p = self.two_sided if either_way else self.p_value(float(self.is_ratio))
        return np.nan_to_num(p, nan=1)

    def unskewed(self, skewness: Floats) -> Estimate:
        """Hall's (1992) correction of t, for an estimate of this skewness."""
        t = divide(self.centre, self.error)
        corrected = t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / 6
        return replace(self, error=np.abs(divide(self.centre, np.minimum(t, corrected).clip(1e-9))))


@dataclass(frozen=True, kw_only=True)
class RatePair(Columnar):
    """Two rates with their variances and covariance. Any measure follows by the delta method.

    `share` is the group's share of the records.
    """

    p1: Floats
    p2: Floats
    v1: Floats
    v2: Floats
    covariance: Floats
    share: Floats
    freedom: Floats

    def favourable(self) -> RatePair:
        return replace(self, p1=1 - self.p1, p2=1 - self.p2)

    def swapped(self) -> RatePair:
        return replace(self, p1=self.p2, p2=self.p1, v1=self.v2, v2=self.v1, share=1 - self.share)

    def ratios(self, level: float) -> dict[str, Figures]:
        """Give the ratio of the adverse rates, and that of the favourable ones."""
        sides = {"slift": self, "impact": self.favourable()}
        return {name: side.estimate("slift").figures(level) for name, side in sides.items()}

    def estimate(self, name: str) -> Estimate:
        measure, step = MEASURES[name], 1e-30

        def scaled(p1: NDArray[Any], p2: NDArray[Any]) -> Floats:
            n1, n2 = self.share, 1 - self.share
            value = divide(*measure.quotient(n1 * p1, n1, n2 * p2, n2))
            with np.errstate(divide="ignore", invalid="ignore"):
                return value if measure.is_difference else np.log(value)

        # An imaginary step gives a derivative with no rounding error.
        d1 = scaled(self.p1 + step * 1j, self.p2).imag / step
        d2 = scaled(self.p1, self.p2 + step * 1j).imag / step
        with np.errstate(invalid="ignore", over="ignore"):
            variance = d1 * d1 * self.v1 + 2 * d1 * d2 * self.covariance + d2 * d2 * self.v2
        centre = scaled(self.p1, self.p2)
        return Estimate(
            value=centre if measure.is_difference else np.exp(centre),
            centre=centre,
            error=np.sqrt(np.maximum(variance, 0)),
            freedom=self.freedom,
            is_ratio=not measure.is_difference,
        )


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How far each comparison can be judged.

    Unless `comparable` nothing is decided, and unless `trusted` nothing is flagged. Its reference
    was picked from so many `choices`, which Bonferroni's method allows for.
    """

    comparable: Bools
    trusted: Bools
    choices: Ints

    @classmethod
    def where(cls, is_known: Bools, choices: Ints) -> Standing:
        return cls(comparable=is_known, trusted=is_known, choices=choices)

    def allowed(self, p: Floats) -> Floats:
        return np.where(self.trusted, np.minimum(self.choices * p, 1), 1)


def threshold_test(
    sides: Sequence[Estimate],
    bar: Floats | float,
    level: float,
    standing: Standing,
    *,
    is_tie_past: bool,
) -> ThresholdTest:
    """Test whether the largest estimate passes the threshold."""
    value = np.fmax.reduce([side.value for side in sides])
    # These are sums of fractions, so a tie with the threshold is judged to within rounding.
    tied = np.abs(value - bar) <= 1e-12 * np.abs(bar)
    beyond = standing.comparable & np.where(tied, is_tie_past, value > bar)
    lower = upper = value
    if level:
        lower = np.max([x.interval((1 - level) / standing.choices)[0] for x in sides], axis=0)
        upper = np.max([x.interval(1 - level)[1] for x in sides], axis=0)
    return ThresholdTest(
        value=value,
        lower=lower,
        upper=upper,
        p=standing.allowed(len(sides) * np.min([side.p_value(bar) for side in sides], axis=0)),
        value_past=beyond,
        past=beyond & (lower >= bar) if level else beyond,
        safe=standing.comparable & (upper < bar if level else ~beyond & ~np.isnan(value)),
        # With nothing to compare, the question stays open.
        defined=np.ones(len(value), dtype=bool),
    )


def criterion_test(
    criterion: Criterion, sides: Sequence[Estimate], level: float, standing: Standing
) -> ThresholdTest:
    is_tie_past = not criterion.kind.lower_is_worse
    return threshold_test(sides, float(criterion.bar), level, standing, is_tie_past=is_tie_past)


def weigh_estimates(
    criteria: list[Criterion],
    sides_of: Callable[[Criterion], Sequence[Estimate]],
    level: float,
    standing: Standing,
) -> Evidence:
    return combine(criteria, [criterion_test(c, sides_of(c), level, standing) for c in criteria])
