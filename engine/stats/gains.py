"""Algorithm 1 of Duguépéroux, Gambs and Tapp (2016) and its extensions, as running sums.

An answer matrix has a row for each regular profile and a column for each protected one.
"""

import math

import numpy as np
from scipy.special import betaincinv, rel_entr

from faircube.engine.stats.tables import Bools, Floats, Ints


class Gains:
    """The sums over the k profiles that fairness and stability need. `shape` is of the values."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.size = shape, math.prod(shape)
        self.k = 0.0
        self.favourable = np.zeros(self.size)
        # Entry [s, t]: the records that are favoured as s and not as t.
        self._discordant = np.zeros((self.size, self.size))
        self._minority = self._trusted_minority = self._dissent = 0.0
        self._trusted = np.zeros(self.size)
        self.flipped = 0.0
        # For each protected column, the records whose decision it alone can change.
        self.flipped_by = np.zeros(len(shape))
        self.by_class = np.zeros((0, self.size))

    def add(self, y: Bools, times: Floats) -> Bools:
        """Count these rows, each so many times, and say which of them flip."""
        held = y.sum(axis=1)
        flips = np.asarray((held > 0) & (held < self.size))
        self.k += times.sum()
        self.favourable += times @ y
        self._minority += times @ np.minimum(held, self.size - held)
        y, times = y[flips], times[flips]
        self.flipped += times.sum()
        self._discordant += (y.T * times) @ ~y
        cube = y.reshape(-1, *self.shape)
        for axis in range(len(self.shape)):
            varies = cube.any(axis=axis + 1) != cube.all(axis=axis + 1)
            self.flipped_by[axis] += times @ varies.any(axis=tuple(range(1, varies.ndim)))
        return flips

    def add_confidence(self, y: Bools, trust: Floats, times: Floats) -> None:
        self._trusted += times @ (0.5 + trust * (y - 0.5))
        sides = (trust * y).sum(axis=1), (trust * ~y).sum(axis=1)
        self._trusted_minority += float(times @ np.minimum(*sides))

    def add_classes(self, codes: Ints, classes: int, times: Floats) -> None:
        self.by_class = np.pad(self.by_class, ((0, classes - len(self.by_class)), (0, 0)))
        commonest = np.zeros(len(codes), dtype=np.int64)
        for code in range(classes):
            given = codes == code
            self.by_class[code] += times @ given
            commonest = np.maximum(commonest, given.sum(axis=1))
        self._dissent += float(times @ (self.size - commonest))

    @property
    def gains(self) -> Floats:
        return self.favourable / self.k

    @property
    def fairness(self) -> float:
        return float(np.ptp(self.favourable) / self.k)

    @property
    def stability(self) -> float:
        return float(2 * self._minority / (self.size * self.k))

    @property
    def confidence_gains(self) -> Floats:
        return self._trusted / self.k

    @property
    def confidence_stability(self) -> float:
        return float(2 * self._trusted_minority / (self.size * self.k))

    def class_stability(self, classes: int) -> float:
        return float(self._dissent * classes / (self.size * self.k * max(classes - 1, 1)))

    def partial_gains(self, axes: tuple[int, ...]) -> Floats:
        """The gains of the values of some columns, averaged over the other columns."""
        others = tuple(axis for axis in range(len(self.shape)) if axis not in axes)
        summed: Floats = self.favourable.reshape(self.shape).sum(axis=others).ravel()
        return summed / (self.k * self.size / len(summed))

    def fairness_interval(self, alpha: float) -> tuple[float, float]:
        """A difference of gains is one of two discordant shares, whose limits hold together."""
        counts, where = np.unique(self._discordant, return_inverse=True)
        limits = binomial_interval(counts, self.k, alpha / (self.size * (self.size - 1)))
        lower, upper = (limit[where].reshape(self._discordant.shape) for limit in limits)
        apart = ~np.eye(self.size, dtype=bool)
        return max(float((lower - upper.T).max()), 0), float((upper - lower.T)[apart].max())

    def margin(self, alpha: float) -> float:
        """Hoeffding's bound on the error of any gap between gains, weighed by confidence or not."""
        return 2 * math.sqrt(math.log(2 * self.size / alpha) / (2 * self.k))


def binomial_interval(hits: Floats, n: float, alpha: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's."""
    lower = betaincinv(np.maximum(hits, 1), n - hits + 1, alpha / 2)
    upper = betaincinv(hits + 1, np.maximum(n - hits, 1), 1 - alpha / 2)
    return np.where(hits > 0, lower, 0), np.where(hits < n, upper, 1)


def mean_interval(mean: float, n: float, alpha: float) -> tuple[float, float]:
    """For the mean of any n values from 0 to 1, by Hoeffding's bound in relative entropy."""
    inner, outer = np.full(2, mean), np.array([0.0, 1.0])
    for _ in range(50):
        middle = (inner + outer) / 2
        likely = n * (rel_entr(mean, middle) + rel_entr(1 - mean, 1 - middle)) < np.log(2 / alpha)
        inner, outer = np.where(likely, middle, inner), np.where(likely, outer, middle)
    return float(outer[0]), float(outer[1])
