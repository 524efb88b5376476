"""Two controls with many levels each, against statsmodels with a dummy for every level."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

import faircube
from faircube.engine import limits

CONTROLS = {"protected": "g=1", "control": "x,lender,county,kind", "control_method": "linear"}
AMOUNT = {"outcome": "amount", "worse": "higher"}
TERMS = "g + x + C(lender) + C(county) + C(kind)"


def market(seed, shape, rows=1500, lenders=24, counties=18, gap=0.5):
    rng = np.random.default_rng(seed)
    lender, county = rng.integers(0, lenders, rows), rng.integers(0, counties, rows)
    county = {
        "crossed": county,
        "islands": county // 3 * 3 + lender % 3,
        "chain": (lender * counties // lenders + county % 2) % counties,
        "nested": lender // 2,
    }[shape]
    own = rng.normal(0, 0.5, lenders)[lender] + rng.normal(0, 0.5, counties)[county]
    g, x, kind = rng.random(rows) < expit(own), rng.normal(size=rows), rng.integers(0, 3, rows)
    risk = own + x / 2 + kind / 4 + gap * g
    named = {"lender": lender, "county": county, "kind": kind}
    return pl.DataFrame(
        {
            **{name: np.char.add("v", each.astype(str)) for name, each in named.items()},
            **{"g": g.astype(int), "x": x, "y": (rng.random(rows) < expit(risk - 0.5)).astype(int)},
            "amount": 20 + risk + rng.normal(size=rows) * (1 + g),
        }
    )


@pytest.fixture
def linked(monkeypatch):
    monkeypatch.setattr(limits, "DENSE_LEVELS", 5)


def independent(formula, frame):
    """The outcome, and the terms less any that the earlier ones hold. The group is last."""
    model = smf.ols(formula, pd.DataFrame(frame.to_dict(as_series=False)))
    x = np.column_stack([np.delete(model.exog, model.exog_names.index("g"), axis=1), frame["g"]])
    ranks = [np.linalg.matrix_rank(x[:, : at + 1]) for at in range(x.shape[1])]
    return model.endog, x[:, np.diff(ranks, prepend=0) > 0]


@pytest.mark.parametrize("shape", ["crossed", "islands", "chain", "nested"])
@pytest.mark.one_quick_case
def test_both_kinds_of_fit_equal_statsmodels(linked, shape):

    frame = market(1, shape)
    fit = sm.Logit(*independent(f"y ~ {TERMS}", frame)).fit(disp=0, cov_type="HC0", tol=1e-12)
    row = faircube.measure(frame, adverse="y=1", **CONTROLS).findings.row(0, named=True)
    found = [row[f"controlled_olift{end}"] for end in ("", "_lower", "_upper")]
    np.testing.assert_allclose(np.log(found), [fit.params[-1], *fit.conf_int()[-1]], rtol=1e-5)

    fit = sm.OLS(*independent(f"amount ~ {TERMS}", frame)).fit(cov_type="HC3", use_t=True)
    row = faircube.measure(frame, **AMOUNT, **CONTROLS).findings.row(0, named=True)
    assert row["controlled_gap"] == pytest.approx(fit.params[-1], rel=1e-8)
    width = row["controlled_gap_upper"] - row["controlled_gap_lower"]
    assert width == pytest.approx(np.ptp(fit.conf_int()[-1]), rel=0.03)


def test_a_group_that_the_two_give_away_together_has_no_estimate(linked):
    last = pl.col("lender", "county").str.slice(1).cast(int)
    frame = market(2, "crossed").with_columns(last.name.suffix("_")).drop("g")
    own, other = pl.col("lender_") < 8, pl.col("county_") < 6
    frame = frame.filter(~(own & other)).with_columns(g=(own | other).cast(int))
    row = faircube.measure(frame, **AMOUNT, **CONTROLS).findings.row(0, named=True)
    assert row["controlled_gap"] is None and row["verdict"] == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["crossed", "chain"])
def test_with_few_records_to_a_level_the_interval_still_covers(linked, shape):
    markets = (market(x, shape, rows=600, lenders=120, counties=90, gap=0) for x in range(30))
    rows = pl.concat(faircube.measure(each, **AMOUNT, **CONTROLS).findings for each in markets)
    assert ((rows["controlled_gap_lower"] > 0) | (rows["controlled_gap_upper"] < 0)).sum() <= 4


@pytest.mark.slow
def test_thousands_of_levels_in_each_at_default_settings():
    frame = market(3, "crossed", rows=120_000, lenders=1500, counties=1200)
    result = faircube.measure(frame, adverse="y=1", protected="g=1", control=CONTROLS["control"])
    row = result.findings.row(0, named=True)
    assert row["controlled_olift_lower"] < np.exp(0.5) < row["controlled_olift_upper"]


@pytest.mark.parametrize("is_linked", [False, True])
def test_an_amount_in_clusters_has_two_factors(is_linked, request):
    if is_linked:
        request.getfixturevalue("linked")
    frame = market(4, "crossed").with_columns(person=pl.int_range(pl.len()) // 3)
    result = faircube.measure(frame, **AMOUNT, **CONTROLS, cluster="person")
    row = result.findings.row(0, named=True)
    assert row["controlled_gap_lower"] < 0.5 < row["controlled_gap_upper"]


def test_a_stratum_with_one_decision_leaves_the_others_their_fits(linked):
    frame = market(5, "crossed").with_columns(late=pl.int_range(pl.len()) >= 1300)
    frame = frame.with_columns(y=pl.col("y") * ~pl.col("late"))
    each = faircube.measure(frame, adverse="y=1", by="late", **CONTROLS).findings
    alone = faircube.measure(frame.head(1300), adverse="y=1", **CONTROLS).findings
    own = each.filter(pl.col("n1") + pl.col("n2") == 1300)["controlled_olift"]
    assert own.item() == pytest.approx(alone["controlled_olift"].item())


def test_a_few_far_records_widen_the_interval_as_they_do_in_statsmodels(linked):
    is_far = pl.int_range(pl.len()) < 3
    frame = market(6, "crossed").with_columns(x=pl.col("g") + pl.col("x") / 100 + 2 * is_far)
    fit = sm.OLS(*independent(f"amount ~ {TERMS}", frame)).fit(cov_type="HC3", use_t=True)
    row = faircube.measure(frame, **AMOUNT, **CONTROLS).findings.row(0, named=True)
    width = row["controlled_gap_upper"] - row["controlled_gap_lower"]
    assert width == pytest.approx(np.ptp(fit.conf_int()[-1]), rel=0.05)
