"""What a comparison's counts say about each threshold, before allowing for other comparisons."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from faircube.engine.measures import MEASURES, Measure
from faircube.engine.stats import fisher
from faircube.engine.stats.intervals import interval
from faircube.engine.stats.measures import excess, value
from faircube.engine.stats.tables import Bools, Columnar, ContingencyTables, Floats, Ints, divide
from faircube.engine.stats.threshold_tests import p_value


class _Turnable(Protocol):
    def favourable(self) -> Self: ...

    def swapped(self) -> Self: ...


Turnable = TypeVar("Turnable", bound=_Turnable)


@dataclass(frozen=True)
class Criterion:
    """A measure and its threshold, restated so that larger always means worse for the group."""

    measure: str
    threshold: float

    @property
    def kind(self) -> Measure:
        return MEASURES[self.measure]

    @property
    def bar(self) -> Fraction:
        threshold = Fraction(str(self.threshold))
        return 1 / threshold if self.kind.lower_is_worse else threshold

    def sides(self, tables: Turnable) -> list[Turnable]:
        """The tables whose largest base measure is this measure (its inverse, for impact)."""
        if self.kind.lower_is_worse:
            return [tables.favourable().swapped()]
        return [tables, tables.favourable()] if self.kind.is_max else [tables]


@dataclass(frozen=True)
class CandidateReferences(Columnar):
    """The references that a comparison could have had.

    For each comparison, the group's table against each of `sizes` references: one, except for clift
    and `best`. Its tests allow for so many `choices`, which are more if `auto` picked that one.
    """

    tables: ContingencyTables
    sizes: Ints
    choices: Ints

    @classmethod
    def among(cls, tables: ContingencyTables, sizes: Ints) -> CandidateReferences:
        return cls(tables, sizes, sizes)

    @classmethod
    def single(cls, tables: ContingencyTables, choices: int | Ints = 1) -> CandidateReferences:
        sizes = np.ones(len(tables), dtype=np.int64)
        return cls(tables, sizes, sizes * choices)

    def __getitem__(self, rows: Bools) -> CandidateReferences:
        tables = self.tables[np.repeat(rows, self.sizes)]
        return CandidateReferences(tables, self.sizes[rows], self.choices[rows])

    def take(self, rows: Ints) -> CandidateReferences:
        sizes = self.sizes[rows]
        offsets = np.repeat(self._starts[rows] - (np.cumsum(sizes) - sizes), sizes)
        tables = self.tables[np.arange(len(offsets)) + offsets]
        return CandidateReferences(tables, sizes, self.choices[rows])

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def reduce(self, how: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        return values if len(values) == len(self) else how.reduceat(values, self._starts)

    def least_p(self, p: Floats) -> Floats:
        """Bonferroni's allowance for having picked the most telling candidate."""
        least: Floats = self.choices * self.reduce(np.minimum, p)
        return np.minimum(least, 1)


@dataclass(frozen=True, kw_only=True)
class Evidence(Columnar):
    """One entry for each comparison. `value` and the limits are on the measure's own scale."""

    criterion: Ints
    value: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    value_past: Bools
    past: Bools
    safe: Bools
    defined: Bools


@dataclass(frozen=True, kw_only=True)
class ThresholdTest:
    """The evidence on one criterion, on the scale where larger is worse."""

    value: Floats
    lower: Floats
    upper: Floats
    p: Floats
    value_past: Bools
    past: Bools
    safe: Bools
    defined: Bools


def value_past(criterion: Criterion, candidates: CandidateReferences) -> Bools:
    """Is the point value past the threshold? If not, the row can be neither flag nor lead."""
    sign = np.fmax.reduce(
        [
            excess(criterion.kind.base, side, criterion.bar)
            for side in criterion.sides(candidates.tables)
        ]
    )
    # A lift is discriminatory at its threshold; an impact ratio only below it.
    return candidates.reduce(
        np.logical_or, sign > 0 if criterion.kind.lower_is_worse else sign >= 0
    )


def is_past(
    criterion: Criterion, candidates: CandidateReferences, level: float, method: str
) -> Bools:
    """Is the whole interval past the threshold? That is the 2009 paper's "discriminatory"."""
    past = value_past(criterion, candidates)
    if level and past.any():
        lower, _ = _interval(criterion, candidates[past], level, method)
        past[past] = lower >= float(criterion.bar)
    return past


def _interval(
    criterion: Criterion, candidates: CandidateReferences, level: float, method: str
) -> tuple[Floats, Floats]:
    sides = criterion.sides(candidates.tables)
    limits = [_limits(criterion.kind.base, side, candidates, 1 - level, method) for side in sides]
    lower, upper = np.max(limits, axis=0)
    if criterion.kind.is_max:
        lower = np.maximum(lower, criterion.kind.parity)
    return lower, upper


def point_value(criterion: Criterion, candidates: CandidateReferences) -> Floats:
    """The measure, on its own scale."""
    point = _point(criterion, candidates)
    return divide(np.ones_like(point), point) if criterion.kind.lower_is_worse else point


def _point(criterion: Criterion, candidates: CandidateReferences) -> Floats:
    sides = criterion.sides(candidates.tables)
    point: Floats = np.fmax.reduce(
        [_largest(candidates, value(criterion.kind.base, side)) for side in sides]
    )
    return point


def gap_p(criteria: list[Criterion], candidates: CandidateReferences) -> Floats:
    """Fisher's test of no gap, in the direction or directions that are judged."""
    p = fisher.one_sided(candidates.tables)
    if any(criterion.kind.is_max for criterion in criteria):
        p = 2 * np.minimum(p, fisher.one_sided(candidates.tables.favourable()))
    return candidates.least_p(p)


def weigh(
    criteria: list[Criterion], candidates: CandidateReferences, level: float, method: str
) -> Evidence:
    return combine(criteria, [weigh_one(each, candidates, level, method) for each in criteria])


def combine(criteria: list[Criterion], each: list[ThresholdTest]) -> Evidence:
    """Judge by every criterion, and report the one with more evidence."""
    stacked = {name: np.array([vars(one)[name] for one in each]) for name in vars(each[0])}
    bars = np.array([[float(criterion.bar) or 1] for criterion in criteria])
    # Ties go to the limit that decides the verdict, so that the interval shown explains it.
    reach = np.where(stacked["past"], stacked["lower"], stacked["upper"]) / bars
    keys = (-reach, ~stacked["defined"], stacked["p"], ~stacked["value_past"], ~stacked["past"])
    chosen = np.lexsort(keys, axis=0)[0]
    point, lower, upper = (
        stacked[name][chosen, np.arange(len(chosen))] for name in ("value", "lower", "upper")
    )
    inverse = np.array([criterion.kind.lower_is_worse for criterion in criteria])[chosen]
    one = np.ones(len(chosen))
    return Evidence(
        criterion=chosen,
        value=np.where(inverse, divide(one, point), point),
        lower=np.where(inverse, divide(one, upper), lower),
        upper=np.where(inverse, divide(one, lower), upper),
        p_value=np.minimum(len(criteria) * stacked["p"].min(axis=0), 1),
        value_past=np.logical_or.reduce(stacked["value_past"]),
        past=np.logical_or.reduce(stacked["past"]),
        safe=np.logical_and.reduce(stacked["safe"]),
        defined=np.logical_or.reduce(stacked["defined"]),
    )


def weigh_one(
    criterion: Criterion, candidates: CandidateReferences, level: float, method: str
) -> ThresholdTest:
    sides, bar = criterion.sides(candidates.tables), float(criterion.bar)
    point = _point(criterion, candidates)
    beyond = value_past(criterion, candidates)
    if level == 0:
        lower, upper, past, safe = point, point, beyond, ~beyond
    else:
        lower, upper = _interval(criterion, candidates, level, method)
        past, safe = beyond & (lower >= bar), upper < bar
    p = len(sides) * np.min([p_value(criterion.kind.base, side, bar) for side in sides], axis=0)
    return ThresholdTest(
        value=point,
        lower=lower,
        upper=upper,
        p=candidates.least_p(p),
        value_past=beyond,
        past=past,
        safe=safe,
        defined=~np.isnan(point),
    )


def _largest(candidates: CandidateReferences, values: Floats) -> Floats:
    """One undefined value leaves the largest undefined, unless another is infinite."""
    infinite = candidates.reduce(np.logical_or, values == np.inf)
    return np.where(infinite, np.inf, candidates.reduce(np.maximum, values))


def _limits(
    measure: str,
    tables: ContingencyTables,
    candidates: CandidateReferences,
    alpha: float,
    method: str,
) -> tuple[Floats, Floats]:
    is_picked = (candidates.choices > 1).any()
    choices = np.repeat(candidates.choices, candidates.sizes) if is_picked else None
    lower, upper = interval(measure, tables, alpha, method, choices)
    return candidates.reduce(np.maximum, lower), candidates.reduce(np.maximum, upper)
