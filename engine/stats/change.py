"""The change in a gap between two samples: by MOVER (Zou and Donner, 2008), or paired."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, logit, ndtr, ndtri, stdtrit

from faircube.engine.stats.tables import Floats

# With fewer of the rarer decision, Wilson's limits are too bold far out in the tail.
_FEW = 10
# A p-value of 1.5e-23. The quantiles of beta and of t are reliable that far.
_LARGEST_Z = 10.0


@dataclass(frozen=True)
class Quantity:
    """Estimates, with how far their limits reach below and above them at any z."""

    value: Floats
    reach: Callable[[Floats], tuple[Floats, Floats]]

    def __sub__(self, other: Quantity) -> Quantity:
        """The two must be independent."""

        def reach(z: Floats) -> tuple[Floats, Floats]:
            (down, up), (other_down, other_up) = self.reach(z), other.reach(z)
            return np.hypot(down, other_up), np.hypot(up, other_down)

        return Quantity(self.value - other.value, reach)

    def logged(self) -> Quantity:
        """NaN where the value is 0."""
        value = np.where(self.value > 0, self.value, np.nan)

        def reach(z: Floats) -> tuple[Floats, Floats]:
            down, up = self.reach(z)
            return -np.log1p(-down / value), np.log1p(up / value)

        return Quantity(np.log(value), reach)

    def log_odds(self) -> Quantity:
        """Of a rate. NaN where it is 0 or 1."""
        p = np.where((self.value > 0) & (self.value < 1), self.value, np.nan)

        def reach(z: Floats) -> tuple[Floats, Floats]:
            down, up = self.reach(z)
            return logit(p) - logit(p - down), logit(p + up) - logit(p)

        return Quantity(logit(p), reach)

    def complement(self) -> Quantity:
        return Quantity(1 - self.value, lambda z: self.reach(z)[::-1])

    def with_error(self, error: Floats, freedom: Floats) -> Quantity:
        """Take Student's limits in the place of its own, wherever `error` is not NaN."""

        def reach(z: Floats) -> tuple[Floats, Floats]:
            half = error * _as_t(z, freedom)
            down, up = (np.where(np.isnan(error), own, half) for own in self.reach(z))
            return down, up

        return Quantity(self.value, reach)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        down, up = self.reach(np.full(len(self.value), -ndtri((1 - level) / 2)))
        return self.value - down, self.value + up

    def two_sided(self) -> Floats:
        """The p-value of 0: the least alpha at which the interval leaves 0 out."""
        low, high = np.zeros_like(self.value), np.full(len(self.value), _LARGEST_Z)
        for _ in range(44):
            z = (low + high) / 2
            is_out = np.where(self.value > 0, *self.reach(z)) < np.abs(self.value)
            low, high = np.where(is_out, z, low), np.where(is_out, high, z)
        return np.where(np.isnan(self.value), np.nan, 2 * ndtr(-low))


def rate(a: Floats, n: Floats, freedom: Floats | None = None) -> Quantity:
    """With Wilson's limits, or Clopper and Pearson's for a small count. NaN where n is NaN."""
    p, is_few = a / n, np.minimum(a, n - a) < _FEW
    hits, misses = a[is_few], (n - a)[is_few]

    def reach(z: Floats) -> tuple[Floats, Floats]:
        z = _as_t(z, freedom)
        centre = (a + z * z / 2) / (n + z * z)
        half = z * np.sqrt(n * p * (1 - p) + z * z / 4) / (n + z * z)
        lower, upper, tail = centre - half, centre + half, ndtr(-z[is_few])
        # Each is NaN at a count of 0, whose limit is the end of the scale.
        lower[is_few] = np.nan_to_num(betaincinv(hits, misses + 1, tail)) * (hits > 0)
        upper[is_few] = 1 - np.nan_to_num(betaincinv(misses, hits + 1, tail)) * (misses > 0)
        return np.maximum(p - lower, 0), np.maximum(upper - p, 0)

    return Quantity(p, reach)


def known(value: Floats) -> Quantity:
    """With no error."""
    return Quantity(value, lambda z: (0 * z, 0 * z))


def harm_of(worse: str | None, errors: str | None, scale: str) -> int:
    """Give the sign of a gap that is against the group."""
    more_is_better = worse == "lower" or errors == "false-favourable"
    return -1 if more_is_better != (scale == "log_impact") else 1


def from_interval(limits: Sequence[Floats], level: float, freedom: Floats | None) -> Quantity:
    """From a value and its two limits. Too low a `freedom` errs on the safe side past `level`."""
    value, lower, upper = limits
    stored = _as_t(np.full(len(value), -ndtri((1 - level) / 2)), freedom)

    def reach(z: Floats) -> tuple[Floats, Floats]:
        stretch = _as_t(z, freedom) / stored
        return (value - lower) * stretch, (upper - value) * stretch

    return Quantity(value, reach)


def influences(y: Floats, group: Floats, held: Floats) -> tuple[float, Floats, Floats]:
    """Fit a gap by least squares. Give it, each record's part in its error, and in its weight."""
    held = held / np.maximum(np.abs(held).max(axis=0), 1e-300)
    basis, sizes, _ = np.linalg.svd(held, full_matrices=False)
    basis = basis[:, sizes > 1e-10 * sizes[0]]
    y, group = (x - basis @ (basis.T @ x) for x in (y, group))
    pull = group / (group @ group)
    gap, free = float(pull @ y), np.maximum(1 - (basis**2).sum(axis=1), 1e-9)
    return gap, pull * (y - gap * group) / np.sqrt(free), pull * group


def error_of(parts: Floats) -> tuple[float, float]:
    """The standard error of a sum of independent parts, and about how many of them it rests on."""
    squares = parts**2
    return float(np.sqrt(squares.sum())), float(squares.sum() ** 2 / (squares**2).sum())


def _as_t(z: Floats, freedom: Floats | None) -> Floats:
    return z if freedom is None else np.asarray(-stdtrit(freedom, ndtr(-z)))
