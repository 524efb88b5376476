"""Tests of whether one gap differs among strata."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import chdtrc, ndtri, stdtr, xlogy

from faircube.engine.stats.count_laws import CountLaw, cells_of, expected_a1, range_of
from faircube.engine.stats.tables import ContingencyTables, Floats

_LEAST_EXPECTED = 5
# Each small count adds a little to the likelihood ratio. This is the most that they may add in
# all, in standard deviations of its chi-square.
_MOST_BIAS = 0.1
# Of the conditional variance outside the largest stratum. With less, the statistic is too lumpy.
_LEAST_INFORMATION = 2
_WIDEST_LOG_ODDS = 40


@dataclass(frozen=True)
class Heterogeneity:
    """A test among `strata` strata; or, if `withheld` says why, none."""

    strata: int
    method: str | None = None
    statistic: float | None = None
    df: float | None = None
    p: float | None = None
    withheld: str | None = None
    is_rescaled: bool = False


def of_counts(tables: ContingencyTables) -> Heterogeneity:
    """Of one common odds ratio. A stratum informs if it has both sides and both decisions."""
    a1, n1, a2, n2 = tables.counts
    tables = tables[(n1 > 0) & (n2 > 0) & (a1 + a2 > 0) & (a1 + a2 < n1 + n2)]
    if (strata := len(tables)) < 2:
        return Heterogeneity(strata, withheld="too_few_strata")
    least, most = range_of(tables)
    if (tables.a1 == least).all() or (tables.a1 == most).all():
        return Heterogeneity(strata, withheld="separation")
    log_odds = scipy.optimize.brentq(
        lambda x: (expected_a1(tables, x) - tables.a1).sum(),
        -_WIDEST_LOG_ODDS,
        _WIDEST_LOG_ODDS,
        xtol=1e-14,
    )
    seen, expected = (cells_of(tables, a) for a in (tables.a1, expected_a1(tables, log_odds)))
    bias = (1 / np.maximum(expected, 1e-9)).sum() / 6 / np.sqrt(2 * (strata - 1))
    if expected.min() < _LEAST_EXPECTED or bias > _MOST_BIAS:
        return _conditional(tables)
    ratio = max(2 * float(xlogy(seen, seen / expected).sum()), 0)
    p = float(chdtrc(strata - 1, ratio))
    return Heterogeneity(strata, "likelihood_ratio", ratio, strata - 1, p)


def of_estimates(centre: Floats, error: Floats, cautious: Floats, freedom: Floats) -> Heterogeneity:
    """Cochran's Q. It takes errors as known, so a test that does not must agree.

    That one has the `cautious` errors, and reads each stratum's departure as Student's t.
    """
    if (strata := len(centre)) < 2:
        return Heterogeneity(strata, withheld="too_few_strata")

    def departures(errors: Floats) -> Floats:
        return np.asarray((centre - np.average(centre, weights=errors**-2)) / errors)

    q = float((departures(error) ** 2).sum())
    z = ndtri(stdtr(freedom, -np.abs(departures(cautious))))
    p = float(chdtrc(strata - 1, min(q, (z**2).sum())))
    return Heterogeneity(strata, "cochran_q", q, strata - 1, p)


def _conditional(tables: ContingencyTables) -> Heterogeneity:
    """A score statistic, against the chi-square that has its first three moments."""
    (a1, n1, a2, n2), strata = tables.counts, len(tables)
    cross = [(x / (n1 + n2)).sum() for x in (a1 * (n2 - a2), a2 * (n1 - a1))]
    law = CountLaw.hypergeometric(tables, start := float(np.log(cross[0] / cross[1])))

    def excess(log_odds: float) -> float:
        return float((law.total(law.mass(log_odds) * law.values) - tables.a1).sum())

    ends = start - _WIDEST_LOG_ODDS, start + _WIDEST_LOG_ODDS
    mass = law.mass(scipy.optimize.brentq(excess, *ends, xtol=1e-14))
    mean = law.total(mass * law.values)
    apart = law.values - mean[law.owner]
    variance = law.total(mass * apart**2)
    if variance.sum() - variance.max() < _LEAST_INFORMATION:
        return Heterogeneity(strata, withheld="too_few_records")
    # By 1 / variance alone, one record in a tiny stratum could decide the test.
    weight, share = 1 / (variance + 1), variance / variance.sum()
    score, u = (weight * (tables.a1 - mean) ** 2).sum(), weight * variance
    # The moments of normal strata, less what fitting the common odds ratio takes away.
    s1, s2, s3 = ((u**power * share).sum() for power in (1, 2, 3))
    second = 2 * ((u**2).sum() - 2 * s2 + s1**2)
    third = 8 * ((u**3).sum() - 3 * s3 + 3 * s1 * s2 - s1**3)
    # Then what each stratum's exact law adds.
    slope = (weight * law.total(mass * apart**3)).sum() / variance.sum()
    term = weight[law.owner] * apart**2 - u[law.owner] - slope * apart
    spread = law.total(mass * term**2)
    second += ((spread - 2 * u**2) * (1 - share) ** 4).sum()
    third += ((law.total(mass * term**3) - 8 * u**3) * (1 - share) ** 6).sum()
    if min(second, spread.sum()) < 0.05 * (u**2 * (1 - share) ** 2).sum():
        # As for matched pairs, whose score is fixed by the common odds ratio.
        return Heterogeneity(strata, withheld="too_few_records")
    # No chi-square is less skewed than that of normal strata of one size.
    df = min(8 * second**3 / max(third, 1e-9) ** 2, strata - 1)
    statistic = max(df + (score - u.sum() + s1) * np.sqrt(2 * df / second), 0)
    p = float(chdtrc(df, statistic))
    return Heterogeneity(strata, "conditional_score", float(statistic), float(df), p)
