"""Bounds on a hidden group's rates, from what is known of a proxy for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from faircube.engine.measures import MEASURES
from faircube.engine.stats.tables import Bools, Columnar, ContingencyTables, Floats, Ints, divide

# Betas that were counted in the same records meet their limits only to within rounding.
_SLACK = 1e-9


@dataclass(frozen=True, kw_only=True)
class Bounds(Columnar):
    """Limits on two rates.

    The group's rate is within [l1, u1], and the rest's within [l2, u2]. Sizes are fractional.
    """

    l1: Floats
    u1: Floats
    l2: Floats
    u2: Floats
    n1: Floats
    n2: Floats
    rate: Floats

    def favourable(self) -> Bounds:
        return Bounds(
            l1=1 - self.u1, u1=1 - self.l1, l2=1 - self.u2, u2=1 - self.l2,
            n1=self.n1, n2=self.n2, rate=1 - self.rate,
        )  # fmt: skip

    def swapped(self) -> Bounds:
        return Bounds(
            l1=self.l2, u1=self.u2, l2=self.l1, u2=self.u1, n1=self.n2, n2=self.n1, rate=self.rate
        )

    def measure(self, name: str) -> tuple[Floats, Floats]:
        """The least and greatest value. 0 / 0 could be anything, and so is taken as the extreme."""

        def at(p1: Floats, p2: Floats) -> Floats:
            base = self.rate if MEASURES[name].against_everyone else p2
            if MEASURES[name].is_difference:
                return p1 - base
            return divide(p1 * (1 - p2), p2 * (1 - p1)) if name == "olift" else divide(p1, base)

        lower, upper = at(self.l1, self.u2), at(self.u1, self.l2)
        return np.where(np.isnan(lower), 0, lower), np.where(np.isnan(upper), np.inf, upper)

    def variance(self, name: str) -> Floats:
        """The Wald variance, with each factor at its worst within the bounds."""
        n1, n2 = self.n1, self.n2
        sides = ((self.l1, self.u1, n1), (self.l2, self.u2, n2))
        with np.errstate(divide="ignore", invalid="ignore"):
            if name == "slift":
                return (1 / self.l1 - 1) / n1 + (1 / self.l2 - 1) / n2
            if name == "olift":
                first, second = (
                    1 / (n * np.minimum(a * (1 - a), b * (1 - b))) for a, b, n in sides
                )
                return first + second
            v1, v2 = (_rate_variance(*side) for side in sides)
            if name == "slift_d":
                return v1 + v2
            others: Floats = n2 / (n1 + n2)
            gap = np.maximum(self.u1 - self.l2, self.u2 - self.l1)
            share_noise: Floats = gap**2 * (1 - others) * others / (n1 + n2)
            if name == "elift_d":
                return others**2 * (v1 + v2) + share_noise
            return (others**2 * (v1 * (self.u2 / self.l1) ** 2 + v2) + share_noise) / self.rate**2


def _rate_variance(low: Floats, high: Floats, n: Floats) -> Floats:
    rate = np.clip(0.5, low, high)
    return divide(rate * (1 - rate), n)


def summed(
    records: Floats,
    adverse: Floats,
    members: Floats,
    least: Floats,
    most: Floats,
    owner: Ints,
    size: int,
) -> Bounds:
    """Sharp bounds from disjoint areas, each with `members` of the group among its records.

    Row owner[i] sums area i. If the members could be anything from `least` to `most`, the bounds
    are widened to hold every such case, and are then no longer sharp.
    """

    def total(values: Floats) -> Floats:
        return np.bincount(owner, values, size).astype(float)

    def rates(fewest: Floats, largest: Floats) -> tuple[Floats, Floats]:
        low = divide(total(np.maximum(0, fewest - records + adverse)), total(largest))
        high = divide(total(np.minimum(largest, adverse)), total(fewest))
        return np.nan_to_num(low), np.minimum(np.nan_to_num(high, nan=1), 1)

    (l1, u1), (l2, u2) = rates(least, most), rates(records - most, records - least)
    n, n1 = total(records), total(members)
    return Bounds(l1=l1, u1=u1, l2=l2, u2=u2, n1=n1, n2=n - n1, rate=divide(total(adverse), n))


def is_possible(rule: ContingencyTables, beta1: Floats, beta2: Floats) -> Bools:
    """Can these betas hold in the records? `rule` is the proxy's table, b1/m1 against b2/m2."""
    inside = beta2 * rule.n1
    n1, n = divide(inside, beta1), rule.n1 + rule.n2
    return (n1 > 0) & (n1 - inside <= rule.n2 + _SLACK * n) & (n - n1 > _SLACK * n)


def sharp(rule: ContingencyTables, beta1: Floats, beta2: Floats, error: float = 0) -> Bounds:
    """beta1 is the share of the group that has the proxy; beta2 that of the proxy in the group."""

    def members(first: Floats, second: Floats) -> Floats:
        inside = second * rule.n1
        return np.concatenate([inside, np.minimum(inside / first - inside, rule.n2)])

    bounds = summed(
        np.concatenate([rule.n1, rule.n2]),
        np.concatenate([rule.a1, rule.a2]),
        members(beta1, beta2),
        members(_moved(beta1, error), _moved(beta2, -error)),
        members(_moved(beta1, -error), _moved(beta2, error)),
        np.tile(np.arange(len(rule)), 2),
        len(rule),
    )
    if not error:
        return bounds
    # Both kinds hold for every beta within the error, and neither is always the tighter.
    other = paper(rule, beta1, beta2, error)
    return replace(
        bounds,
        l1=np.maximum(bounds.l1, other.l1),
        u1=np.minimum(bounds.u1, other.u1),
        l2=np.maximum(bounds.l2, other.l2),
        u2=np.minimum(bounds.u2, other.u2),
    )


def paper(rule: ContingencyTables, beta1: Floats, beta2: Floats, error: float = 0) -> Bounds:
    """The bounds of the 2009 paper, clipped to [0, 1]. They are valid, but looser."""
    b1, m1, b2, m2 = rule.counts
    corners = []
    for first, second in product({-error, error}, repeat=2):
        one, two = _moved(beta1, first), _moved(beta2, second)
        n1 = two * m1 / one
        outside = 1 - divide((1 - two) * m1, m1 + m2 - n1), 1 - divide((1 - one) * n1, m2)
        corners.append([*_paper_rates(b1 / m1, one, two), *_paper_rates(divide(b2, m2), *outside)])
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    n, n1 = m1 + m2, beta2 * m1 / beta1
    return Bounds(
        l1=low[0], u1=high[1], l2=low[2], u2=high[3], n1=n1, n2=n - n1, rate=(b1 + b2) / n
    )


def _paper_rates(rate: Floats, beta1: Floats, beta2: Floats) -> tuple[Floats, Floats]:
    telling = (beta2 > _SLACK) & (beta1 >= 0) & (beta1 <= 1 + _SLACK)
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = beta1 / beta2 * (beta2 + rate - 1), 1 - beta1 + rate * beta1 / beta2
    return np.where(telling, np.clip(low, 0, 1), 0), np.where(telling, np.clip(high, 0, 1), 1)


def _moved(beta: Floats, by: float) -> Floats:
    return np.clip(beta + by, 1e-12, 1)
