"""Exact tests of a group's count against a benchmark: a known share, or a sample of peers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import betainc, betaincc, betaincinv, expit, logit

from faircube.engine.stats import fisher
from faircube.engine.stats.count_laws import CountLaw, expected_a1, range_of
from faircube.engine.stats.tables import Columnar, ContingencyTables, Floats, divide

_WIDEST_TILT = 60
# The sum's law is worked out over this many deviations on each side.
_REACH = 10
# A wave that is damped by more than exp(-_DAMPED) adds nothing.
_DAMPED = 40


@dataclass(frozen=True, kw_only=True)
class Benchmarked(Columnar):
    """`observed` of `n` records are of the group, against `share` of so many `peers`.

    A share that is known has infinitely many peers. Either all are known, or none is.
    """

    observed: Floats
    n: Floats
    share: Floats
    peers: Floats

    @property
    def is_sample(self) -> bool:
        return bool(np.isfinite(self.peers).any())

    @property
    def tables(self) -> ContingencyTables:
        theirs = np.rint(self.share * self.peers)
        return ContingencyTables(a1=self.observed, n1=self.n, a2=theirs, n2=self.peers)

    def score(self) -> tuple[Floats, Floats]:
        """The count less its mean, and its variance. A sample is pooled with the records."""
        own = self.n / (self.n + self.peers)
        pooled = own * self.observed / self.n + (1 - own) * self.share
        return self.observed - self.n * pooled, self.n * (1 - own) * pooled * (1 - pooled)

    def tails(self) -> tuple[Floats, Floats]:
        """For each, the chance of at most and of at least the observed count."""
        k, n, p = self.observed, self.n, self.share
        if self.is_sample:
            return fisher.one_sided(self.tables.favourable()), fisher.one_sided(self.tables)
        return (
            np.where(k < n, betaincc(k + 1, np.maximum(n - k, 1), p), 1),
            np.where(k > 0, betainc(np.maximum(k, 1), n - k + 1, p), 1),
        )

    def tails_of_sum(self) -> tuple[float, float]:
        """The same for the sum of all the counts, each with its own benchmark."""
        least, most = self._range()
        observed, varied = self.observed.sum() - least[least == most].sum(), self[least < most]
        least, most = least[least < most].sum(), most[least < most].sum()
        if least == most or not least <= observed <= most:
            return float(observed >= least), float(observed <= most)
        # Tilted so that the observed sum is its mean, the law keeps its digits far out in a tail.
        target = np.clip(observed, least + 0.25, most - 0.25)
        tilt = scipy.optimize.brentq(
            lambda x: varied._mean(x).sum() - target, -_WIDEST_TILT, _WIDEST_TILT
        )
        law = varied._law(tilt)
        scale = (law.log_total(tilt) - varied._law(0).log_total(0)).sum() - tilt * observed
        chances = _law_of_sum(law, tilt, observed)
        away = np.arange(len(chances) // 2)
        terms = chances[away if tilt > 0 else -away] * np.exp(scale - abs(tilt) * away)
        far = min(float(terms.sum()), 1)
        near = min(1 - far + float(terms[0]), 1)
        return (near, far) if tilt > 0 else (far, near)

    def _range(self) -> tuple[Floats, Floats]:
        if self.is_sample:
            return range_of(self.tables)
        return self.n * (self.share == 1), self.n * (self.share > 0)

    def _mean(self, tilt: float) -> Floats:
        if self.is_sample:
            return expected_a1(self.tables, tilt)
        return np.asarray(self.n * expit(logit(self.share) + tilt))

    def _law(self, tilt: float) -> CountLaw:
        if self.is_sample:
            return CountLaw.hypergeometric(self.tables, tilt)
        return CountLaw.binomial(self.n, self.share, tilt)


def _law_of_sum(law: CountLaw, tilt: float, origin: float) -> Floats:
    """Entry j is the chance that the sum is origin + j, for j of either sign."""
    mass = law.mass(tilt)
    mean = law.total(mass * law.values)
    apart = law.values - mean[law.owner]
    variance = float((mass * apart**2).sum())
    size = 2 * int(_REACH * (np.sqrt(variance) + 2) + abs(mean.sum() - origin))
    angles = 2 * np.pi * np.arange(size // 2 + 1) / size
    # By Fourier's method. Both laws are sums of coin tosses, which bounds each wave.
    angles = angles[variance * (1 - np.cos(angles)) <= _DAMPED]
    wave, turn, waves = mass.astype(complex), np.exp(-2j * np.pi * apart / size), []
    for _ in angles:
        waves.append(np.add.reduceat(wave, law.first).prod())
        wave *= turn
    shifted = np.array(waves) * np.exp(-1j * angles * (mean.sum() - origin))
    return np.maximum(np.fft.irfft(shifted, size), 0)


def share_interval(observed: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's."""
    if not level:
        return divide(observed, n), divide(observed, n)
    tail, others = (1 - level) / 2, n - observed
    return (
        np.where(observed > 0, betaincinv(np.maximum(observed, 1), others + 1, tail), 0),
        np.where(others > 0, 1 - betaincinv(np.maximum(others, 1), observed + 1, tail), 1),
    )
