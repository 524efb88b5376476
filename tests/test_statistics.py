"""The lemmas of the measures, and the tests against SciPy and statsmodels."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import given_in_tiers
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from faircube.engine.stats import exact, fisher
from faircube.engine.stats.evidence import CandidateReferences, Criterion, weigh
from faircube.engine.stats.intervals import interval
from faircube.engine.stats.measures import excess, value
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import ContingencyTables
from faircube.engine.stats.threshold_tests import p_value


@st.composite
def tables(draw, most=200, interior=False):
    n1, n2 = (draw(st.integers(1 + interior, most)) for _ in range(2))
    a1, a2 = (draw(st.integers(int(interior), n - interior)) for n in (n1, n2))
    return ContingencyTables.of(a1=a1, n1=n1, a2=a2, n2=n2)


def random_tables(seed, size, most):
    rng = np.random.default_rng(seed)
    n1, n2 = np.exp(rng.uniform(0, np.log(most), (2, size))).astype(int)
    n2[::5] = n1[::5]
    rate = rng.random(size)
    other = np.clip(rate + rng.normal(0, 2 / np.sqrt(np.minimum(n1, n2))), 0, 1)
    return ContingencyTables.of(a1=rng.binomial(n1, rate), n1=n1, a2=rng.binomial(n2, other), n2=n2)


def f(measure, table):
    return weigh(
        [Criterion(measure, 0.5 if "_d" in measure else 1.5)],
        CandidateReferences.single(table),
        0,
        "auto",
    ).value[0]


@given_in_tiers(50, 300, table=tables(interior=True))
def test_the_lifts_are_ordered(table):
    lifts = [f("olift", table), f("slift", table), f("elift", table), 1]
    differences = [f("slift_d", table), f("elift_d", table), 0]
    worse = bool(table.a1[0] * table.n2[0] >= table.a2[0] * table.n1[0])
    assert lifts == sorted(lifts, reverse=worse)
    assert differences == sorted(differences, reverse=worse)
    assert f("olift_max", table) >= f("slift_max", table) >= f("elift_max", table) >= 1


@given_in_tiers(50, 300, table=tables(interior=True))
def test_the_identities_between_measures(table):
    n = (table.n1 + table.n2)[0]
    w, p, slift = table.n1[0] / n, (table.a1 + table.a2)[0] / n, f("slift", table)
    other = table.favourable()
    assert f("elift", table) == pytest.approx(slift / (w * slift + 1 - w))
    assert f("elift", table) <= min(1 / w, 1 / p) + 1e-12
    assert f("elift_d", table) == pytest.approx((1 - w) * f("slift_d", table))
    assert f("olift", table) == pytest.approx(slift / f("slift", other))
    assert f("olift", other) == pytest.approx(1 / f("olift", table))
    assert f("slift_d", other) == -f("slift_d", table)
    assert f("elift_d", other) == -f("elift_d", table)
    assert f("impact", table) == pytest.approx(f("slift", other))


@given(st.lists(tables(interior=True), min_size=1, max_size=4))
def test_clift_is_at_least_slift_and_equal_with_one_other_value(others):
    a2, n2 = ContingencyTables.joined(others).counts[2:]
    each = ContingencyTables.of(a1=np.full(len(a2), 7), n1=np.full(len(a2), 20), a2=a2, n2=n2)
    clift = weigh(
        [Criterion("clift", 2)], CandidateReferences.among(each, np.array([len(a2)])), 0, "auto"
    ).value[0]
    slift = f("slift", ContingencyTables.of(a1=7, n1=20, a2=a2.sum(), n2=n2.sum()))
    assert clift == slift if len(others) == 1 else clift >= slift


@given(tables(), st.sampled_from(["elift", "slift", "olift", "elift_d", "slift_d"]))
def test_plus4_holds_the_observed_value(table, measure):
    assume(not np.isnan(value(measure, table)[0]))
    lower, upper = interval(measure, table, 0.05, "plus4")
    assert lower <= value(measure, table) <= upper


def test_a_tie_with_the_threshold_is_judged_in_integers():
    n = 4 * 10**14
    near = ContingencyTables.of(
        a1=[n // 4 * 3] * 2, n1=[n, n], a2=[3 * n // 5, 3 * n // 5 - 2], n2=[n, n - 3]
    )
    assert excess("slift", near, Fraction(5, 4)).tolist() == [0, 1]


@pytest.mark.parametrize("most", [12, 300, 200_000])
def test_fisher_equals_scipy(most):
    batch = random_tables(most, 300, most)
    cells = [[[a1, n1 - a1], [a2, n2 - a2]] for a1, n1, a2, n2 in np.array(batch.counts, int).T]
    for ours, alternative in ((fisher.one_sided, "greater"), (fisher.two_sided, "two-sided")):
        expected = [stats.fisher_exact(each, alternative).pvalue for each in cells]
        np.testing.assert_allclose(ours(batch), expected, rtol=1e-6, atol=1e-290)


def test_the_olift_test_equals_scipy():
    batch = random_tables(1, 200, 400)
    a1, n1, a2, n2 = np.array(batch.counts, int)
    some = (a1 + a2 > 0) & (a1 + a2 < n1 + n2)
    expected = stats.nchypergeom_fisher.sf(a1 - 1, n1 + n2, a1 + a2, n1, 1.7)
    np.testing.assert_allclose(p_value("olift", batch, 1.7)[some], expected[some], 1e-6, 1e-12)


@pytest.mark.parametrize(("measure", "slope", "shift"), [("slift", 1.25, 0), ("slift_d", 1, 0.05)])
def test_the_threshold_test_equals_a_dense_grid(measure, slope, shift):
    batch, threshold = random_tables(2, 300, 500), shift or slope
    batch = batch[value(measure, batch) > threshold]
    rate = np.linspace(0, (1 - shift) / slope, 8001)[:, None]
    first = stats.binom.sf(batch.a1 - 1, batch.n1, np.minimum(slope * rate + shift, 1))
    t = (first * stats.binom.cdf(batch.a2, batch.n2, rate)).max(axis=0)
    np.testing.assert_allclose(p_value(measure, batch, threshold), t * (1 - np.log(t)), rtol=1e-3)


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("bh", "fdr_bh"), ("by", "fdr_by")])
def test_adjustment_equals_statsmodels(ours, theirs):
    p = np.random.default_rng(3).random(200).round(2) ** 6
    expected = multipletests(np.r_[p, np.ones(50)], method=theirs)[1][:200]
    np.testing.assert_allclose(adjusted(p, ours, 250), expected)


def test_the_exact_interval_covers():
    a1, a2 = (grid.ravel() for grid in np.mgrid[:7, :10])
    outcomes = ContingencyTables.of(a1=a1, n1=np.full(70, 6), a2=a2, n2=np.full(70, 9))
    for first, second in [(0.1, 0.1), (0.6, 0.2), (0.95, 0.5), (0.3, 0.8)]:
        lower, upper = interval("slift", outcomes, 0.05, "exact")
        chance = stats.binom.pmf(a1, 6, first) * stats.binom.pmf(a2, 9, second)
        assert chance[(lower <= first / second) & (first / second <= upper)].sum() >= 0.95


@pytest.mark.parametrize(("n1", "n2", "alpha"), [(3, 4, 0.05), (2, 2, 0.5), (1, 6, 1e-5)])
def test_the_exact_interval_equals_a_scan_of_every_pair_of_rates(n1, n2, alpha):
    grid = exact._GRID
    first, second = (stats.binom.pmf(np.arange(n + 1), n, grid[:, None]) for n in (n1, n2))
    chance = np.einsum("ix,jy->ijxy", first, second)
    for a1, a2 in np.ndindex(n1 + 1, n2 + 1):
        is_rarer = chance <= chance[:, :, [[a1]], [[a2]]] * (1 + 1e-9)
        i, j = np.nonzero((chance * is_rarer).sum(axis=(2, 3)) > alpha)
        lows, highs = (
            grid.take(i + x, mode="clip") - grid.take(j - x, mode="clip") for x in (-1, 1)
        )
        table = ContingencyTables.of(a1=a1, n1=n1, a2=a2, n2=n2)
        found = np.ravel(interval("slift_d", table, alpha, "exact"))
        np.testing.assert_allclose(found, [lows.min(), highs.max()])
