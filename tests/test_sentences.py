"""A sentence or a figure says what the numbers show, and no more."""

import itertools

import numpy as np
import polars as pl
import pytest
from helpers import in_full, squeezed
from scipy.stats import fisher_exact, hypergeom

import faircube

PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}
DENIED = {"adverse": "denied=1", "protected": "sex=F", "weight": "n"}


def paid(women, men, spread, rows=200):
    noise = np.random.default_rng(0).normal(0, spread, rows)
    noise -= noise.mean()
    sexes = ["F"] * rows + ["M"] * rows
    return pl.DataFrame({"sex": sexes, "pay": np.r_[women + noise, men + noise]})


def in_strata(tables):
    """Each table is a1, n1, a2 and n2."""
    rows = [
        (f"s{at}", sex, denied, a if denied else n - a)
        for at, (a1, n1, a2, n2) in enumerate(tables)
        for sex, a, n in (("F", a1, n1), ("M", a2, n2))
        for denied in (0, 1)
    ]
    return pl.DataFrame(rows, ["job", "sex", "denied", "n"], orient="row")


@pytest.mark.parametrize(
    ("more", "is_past"),
    [
        ({"threshold": "5%"}, True),
        ({"threshold": 5, "log": True}, True),
        ({"threshold": 5000, "level": 0}, True),
        ({"threshold": "15%"}, False),
        ({"threshold": 6000}, False),
    ],
)
def test_pay_past_the_threshold_against_the_reference(more, is_past):
    said = squeezed(faircube.measure(paid(55_500, 50_000, 900), **PAY, **more))
    assert ("past the threshold, against the reference (sex is M)" in said) == is_past
    assert ("Any gap against the group is within" in said) != is_past
    assert "size is within" not in said


@pytest.mark.parametrize(
    "more", [{}, {"control": "job"}, {"measure": "slift_d", "threshold": 0.05}]
)
def test_decisions_past_the_threshold_against_the_reference(more):
    said = squeezed(faircube.measure(in_strata([(100, 1000, 200, 1000)] * 2), **DENIED, **more))
    assert "past the threshold in the group's favour: sex is F" in said
    assert "against the reference (sex is M)" in said and "within" not in said


def test_one_sparse_stratum_has_fishers_p_alone():
    result = faircube.measure(in_strata([(65, 65, 6, 7)]), **DENIED, control="job")
    expected = fisher_exact([[65, 0], [6, 1]]).pvalue
    assert result.findings["controlled_p"][0] == pytest.approx(expected)
    assert "do not show a gap (p = 0.0972)" in squeezed(result) and "0.00231" not in str(result)


@pytest.mark.parametrize(
    "tables",
    [
        [(3, 5, 0, 40), (2, 4, 1, 30), (0, 3, 0, 9), (1, 2, 1, 20)],
        [(9, 9, 2, 5), (20, 20, 3, 4), (6, 7, 1, 3)],
        [(0, 30, 2, 6), (1, 40, 2, 5)],
    ],
)
def test_sparse_strata_agree_with_counting_every_outcome(tables):
    laws = [hypergeom(n1 + n2, a1 + a2, n1).pmf(range(n1 + 1)) for a1, n1, a2, n2 in tables]
    law = np.zeros(sum(map(len, laws)))
    for outcome in itertools.product(*map(enumerate, laws)):
        counts, chances = zip(*outcome, strict=True)
        law[sum(counts)] += np.prod(chances)
    seen = sum(table[0] for table in tables)
    expected = law[law <= law[seen] * (1 + 1e-7)].sum()
    asked = {"control": "job", "control_method": "strata"}
    row = faircube.measure(in_strata(tables), **DENIED, **asked).findings.row(0, named=True)
    assert row["controlled_p"] == pytest.approx(expected) and expected < 0.05
    assert row["significant"] == (seen > law @ range(len(law)))


def test_a_gap_that_is_not_shown_is_not_turned_round():
    frame = in_strata([(235, 400, 60, 100), (10, 100, 42, 400)])
    result = faircube.measure(frame, **DENIED, control="job")
    row = result.findings.row(0, named=True)
    assert row["controlled_gap"] < 0 < row["slift_d"] and row["controlled_p"] > 0.5
    assert "the controls may explain all of it;" in squeezed(result)
    assert "round" not in str(result) and "reverse" not in str(result)


def test_no_sentence_holds_none_or_infinity():
    frame = in_strata([(30, 30, 30, 30), (25, 25, 15, 25)]).with_columns(k=pl.lit("p"))
    asked = {"measure": "olift", "threshold": 1.25, "by": "job", "control": "k"}
    for method in ("strata", "regression"):
        said = in_full(faircube.measure(frame, **DENIED, **asked, control_method=method))
        assert "None" not in said and "inf times" not in said and "-0.0 " not in said
        assert "At least 2.10 times the adverse odds" in said


def test_constant_pay_has_no_interval():
    assert "raw gap +0;" in in_full(faircube.measure(paid(50_000.1, 50_000.1, 0), **PAY))


def test_digits_follow_the_gap():
    said = in_full(faircube.measure(paid(0.0654, 0.065, 0.001), **PAY))
    assert "0.06540 against 0.06500" in said and "raw gap +0.00040 (+0.000" in said
    rare = in_strata([(30, 1_000_000, 10, 1_000_000)])
    said = in_full(faircube.measure(rare, **DENIED))
    assert "(0.003%)" in said and "+0.002 points" in said


@pytest.mark.parametrize("rows", [200, 20_000])
def test_a_base_near_zero_has_no_percentage(rows):
    result = faircube.measure(paid(0.11, 0.02, 0.3, rows), **PAY)
    assert "0.110 against 0.020 (+0.090)" in in_full(result)
    assert result.findings["gap_percent", "mean_gap_percent"].row(0) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["strata", "regression"])
def test_explain_splits_the_gap_that_was_judged(tmp_path, method):
    rng, rows = np.random.default_rng(0), 12_000
    female, x, y = rng.random((3, rows)) < 0.5
    hard = rng.random(rows) < np.where(female, 0.7, 0.3)
    denied = rng.random(rows) < 0.1 + 0.3 * hard + 0.3 * (female & x & y)
    columns = {"female": female, "x": x, "y": y, "hard": hard, "denied": denied}
    frame = pl.DataFrame(columns).cast(pl.Int8)
    frame.write_csv(source := tmp_path / "loans.csv")
    roles = {"adverse": "denied=1", "protected": "female=1", "control": "hard"}
    found = faircube.discover(source, **roles, control_method=method, save=tmp_path / "case")
    [finding] = found.findings.filter(context='"x" = 1 AND "y" = 1')["id"]

    def gap(**held):
        part = frame.filter(**held) if held else frame
        return faircube.measure(part, **roles, control_method=method).findings["controlled_gap"][0]

    none, of_x, of_y, both = gap(), gap(x=1), gap(y=1), gap(x=1, y=1)
    result = faircube.explain(tmp_path / "case", finding)
    expected = [(of_x - none + both - of_y) / 2, (of_y - none + both - of_x) / 2]
    assert result.tables["items"]["contribution"].to_list() == pytest.approx(expected)
    assert f"the like-for-like gap of {100 * both:+.1f} points" in squeezed(result)
    source.unlink()
    assert "like-for-like gap" in squeezed(faircube.explain(tmp_path / "case", finding))
