"""Mantel-Haenszel statistics: many comparisons at once, each combined over its own strata."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, softmax

from faircube.engine.stats.measures import shortfall
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, Ints, divide
from faircube.engine.stats.wald import Estimate

# A count that is expected to be under 5 reaches this with a chance below 1e-40.
_REACH = 64


@dataclass(frozen=True)
class Strata:
    """The strata of many comparisons.

    Table i is a stratum of comparison owner[i]. Each has records on both sides.
    """

    tables: ContingencyTables
    owner: Ints
    lost: Floats

    @classmethod
    def of(cls, tables: ContingencyTables, owner: Ints, comparisons: int) -> Strata:
        """A stratum with only one side compares nothing, and its records are counted as lost."""
        usable = (tables.n1 > 0) & (tables.n2 > 0)
        lost = np.bincount(owner[~usable], (tables.n1 + tables.n2)[~usable], comparisons)
        return cls(tables[usable], owner[usable], lost.astype(float))

    def sum(self, values: Floats) -> Floats:
        return np.bincount(self.owner, values, len(self.lost)).astype(float)

    @cached_property
    def shortfall(self) -> Floats:
        return self.sum(shortfall(self.tables))

    @cached_property
    def gap(self) -> Estimate:
        """The shortfall as a share of the group."""
        a1, n1, a2, n2 = self.tables.counts
        n, adverse = n1 + n2, a1 + a2
        # A side of one record shows no spread, so the variance with no gap is a floor.
        apart = self.sum(a1 * (n1 - a1) / n1 + n1**2 * a2 * (n2 - a2) / n2**3)
        pooled = self.sum(n1 * adverse * (n - adverse) / (n2 * (n - 1)))
        group = self.sum(n1)
        error = divide(np.sqrt(np.maximum(apart, pooled)), group)
        return Estimate.of_difference(divide(self.shortfall, group), error, np.inf)

    @cached_property
    def marginal_effect(self) -> Floats:
        a1, n1, a2, n2 = self.tables.counts
        return divide(self.sum((n1 + n2) * (a1 / n1 - a2 / n2)), self.sum(n1 + n2))

    @cached_property
    def cmh_z(self) -> Floats:
        """The Cochran-Mantel-Haenszel statistic's signed root, with no continuity correction."""
        a1, n1, a2, n2 = self.tables.counts
        n, adverse = n1 + n2, a1 + a2
        variance = self.sum(n1 * n2 * adverse * (n - adverse) / (n * n * (n - 1)))
        excess = self.sum((a1 * n2 - a2 * n1) / n)
        return np.where(variance > 0, divide(excess, np.sqrt(variance)), 0)

    @cached_property
    def is_informative(self) -> Bools:
        """Does any stratum hold both decisions? If none does, the strata fix the decision."""
        adverse = self.tables.a1 + self.tables.a2
        return self.sum(adverse * (self.tables.n1 + self.tables.n2 - adverse)) > 0

    @cached_property
    def is_large(self) -> Bools:
        """Mantel and Fleiss (1980): the normal approximation needs room for 5 either way."""
        a1, n1, a2, n2 = self.tables.counts
        adverse = a1 + a2
        expected = n1 * adverse / (n1 + n2)
        below, above = expected - np.maximum(0, adverse - n2), np.minimum(n1, adverse) - expected
        return np.minimum(self.sum(below), self.sum(above)) >= 5

    @cached_property
    def gap_p(self) -> tuple[Floats, Floats]:
        """The p-values of no gap, against the group and two-sided. They are exact if sparse."""
        against, two_sided = ndtr(-self.cmh_z), 2 * ndtr(-np.abs(self.cmh_z))
        a1, n1, a2, n2 = self.tables.counts
        is_sparse = ~self.is_large[self.owner] & (a1 + a2 > 0) & (a1 + a2 < n1 + n2)
        places = np.flatnonzero(is_sparse)[np.argsort(self.owner[is_sparse], kind="stable")]
        owners, starts = np.unique(self.owner[places], return_index=True)
        for owner, own in zip(owners, np.split(places, starts)[1:], strict=True):
            against[owner], two_sided[owner] = _exact_p(a1[own], n1[own], a2[own], n2[own])
        return against, two_sided

    def ratio(self, measure: str, tables: ContingencyTables, level: float) -> Estimate:
        """slift or olift of these strata's tables, or of the same turned round."""
        terms = self._risk_terms if measure == "slift" else self._odds_terms
        value, variance = terms(tables)
        centre = value
        # With a zero total the variance says nothing. Pad as plus-4 does, shared over the strata.
        degenerate = ~(np.isfinite(variance) & (variance > 0))
        if degenerate.any():
            size = tables.n1 + tables.n2
            padding = ndtri((1 - (level or 0.95)) / 2) ** 2 / 4 * size / self.sum(size)[self.owner]
            centre, variance = terms(tables.padded(padding * degenerate[self.owner]))
        return Estimate(value=value, centre=np.log(centre), error=np.sqrt(variance))

    def breslow_day(self) -> tuple[Floats, Floats]:
        """The test that all strata share one odds ratio. NaN unless two have both decisions."""
        a1, n1, a2, n2 = self.tables.counts
        adverse = a1 + a2
        odds = self._odds_terms(self.tables)[0][self.owner]
        informative = (adverse > 0) & (adverse < n1 + n2)
        with np.errstate(divide="ignore", invalid="ignore"):
            b = odds * (n1 + adverse) + n2 - adverse
            c = odds * n1 * adverse
            fitted = 2 * c / (b + np.sqrt(b * b - 4 * (odds - 1) * c))
            cells = (fitted, n1 - fitted, adverse - fitted, n2 - adverse + fitted)
            terms = (a1 - fitted) ** 2 * sum(1 / cell for cell in cells)
        # An odds ratio of 0 or infinity fits every stratum exactly.
        statistic = self.sum(np.where(informative & (odds > 0) & (odds < np.inf), terms, 0))
        freedom = self.sum(informative.astype(float)) - 1
        statistic = np.where(freedom > 0, statistic, np.nan)
        return statistic, chdtrc(np.maximum(freedom, 1), statistic)

    def _risk_terms(self, tables: ContingencyTables) -> tuple[Floats, Floats]:
        """With the variance of Greenland and Robins (1985)."""
        a1, n1, a2, n2 = tables.counts
        n = n1 + n2
        top, bottom = self.sum(a1 * n2 / n), self.sum(a2 * n1 / n)
        spread = self.sum((a1 * n1 * (n2 - a2) + a2 * n2 * (n1 - a1)) / (n * n))
        return divide(top, bottom), divide(spread, top * bottom)

    def _odds_terms(self, tables: ContingencyTables) -> tuple[Floats, Floats]:
        """With the variance of Robins, Breslow and Greenland (1986)."""
        a1, n1, a2, n2 = tables.counts
        n = n1 + n2
        r, s = a1 * (n2 - a2) / n, a2 * (n1 - a1) / n
        p = (a1 + n2 - a2) / n
        top, bottom = self.sum(r), self.sum(s)
        variance = (
            divide(self.sum(p * r), top * top)
            + divide(self.sum(p * s + (1 - p) * r), top * bottom)
            + divide(self.sum((1 - p) * s), bottom * bottom)
        )
        return divide(top, bottom), variance / 2


def _exact_p(a1: Floats, n1: Floats, a2: Floats, n2: Floats) -> tuple[float, float]:
    """Test sparse strata given their margins, as Fisher does one table (Birch, 1964)."""
    adverse = a1 + a2
    least, most = np.maximum(adverse - n2, 0), np.minimum(adverse, n1)
    expected = n1 * adverse / (n1 + n2)
    # The count is taken from its nearer end, so that only its first few values matter.
    if is_turned := (most - expected).sum() < (expected - least).sum():
        a1, n1, n2, least, most = a2, n2, n1, adverse - most, adverse - least
    x = least + np.arange(min((most - least).max(), _REACH))[:, None]
    with np.errstate(divide="ignore"):
        odds = (n1 - x) * (adverse - x) / ((x + 1) * (n2 - adverse + x + 1))
        steps = np.log(np.where(x < most, odds, 0))
    laws = softmax(np.vstack([np.zeros(len(a1)), steps.cumsum(axis=0)]), axis=0).T
    law = reduce(lambda one, other: np.convolve(one, other)[: _REACH + 1], laws)
    seen = int(min((a1 - least).sum(), _REACH))
    against = law[: seen + 1] if is_turned else law[seen:]
    return min(against.sum(), 1), min(law[law <= law[seen] * (1 + 1e-7)].sum(), 1)
