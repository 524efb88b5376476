"""--log of an amount that can be 0, against statsmodels' Poisson fit."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import design_of, in_full, slow, squeezed

import faircube

BONUS = {"outcome": "bonus", "worse": "lower", "protected": "g=1", "log": True}


def bonuses(rows=900):
    """The group gets as much when it gets anything, but does so less often."""
    rng = np.random.default_rng(0)
    g, job, years = rng.integers(0, 2, rows), rng.integers(0, 3, rows), rng.uniform(0, 20, rows)
    size = np.exp(7 + 0.3 * job + 0.04 * years + rng.normal(0, 0.3, rows)).round()
    return pl.DataFrame(
        {
            **{"g": g, "job": np.array(list("abc"))[job], "years": years},
            "bonus": size * (rng.random(rows) < 0.8 - 0.35 * g),
        }
    )


def first(result):
    return result.findings.row(0, named=True)


def test_the_gap_is_the_ratio_of_plain_means_and_says_who_received_anything():
    frame = bonuses()
    result = faircube.measure(frame, **BONUS)
    row, (own, others) = first(result), (frame.filter(g=g)["bonus"] for g in (1, 0))
    assert row["gap"] == pytest.approx(np.log(own.mean() / others.mean()))
    error = np.sqrt(sum(x.var() / x.mean() ** 2 / len(x) for x in (own, others)))
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 * error, rel=0.01)
    assert (row["received1"], row["received2"]) == ((own > 0).sum(), (others > 0).sum())
    assert (row["verdict"], result.records["used"]) == ("flagged", 900)
    shares = (own > 0).mean(), (others > 0).mean()
    assert "received any {:.1%} against {:.1%}".format(*shares) in in_full(result)


@pytest.mark.parametrize("peak", [1, slow(4)], ids=["plain", "added"])
def test_like_for_like_it_is_poissons_fit_with_hc3_errors(peak):
    is_peak = pl.col("years").is_between(8, 12)
    frame = bonuses().with_columns(pl.col("bonus") * pl.when(is_peak).then(peak).otherwise(1))
    result = faircube.measure(frame, **BONUS, control="job,years")
    assert result.tables["terms"]["added"].any() == (peak > 1)
    terms, x = design_of(result, frame, first(result)["id"])
    fit = sm.GLM(frame["bonus"].to_numpy(), x, sm.families.Poisson()).fit(tol=1e-12)
    assert terms["estimate"].to_list() == pytest.approx(fit.params, rel=1e-5)
    residuals = fit.resid_response / (1 - fit.get_hat_matrix_diag())
    error = np.linalg.norm(x @ fit.cov_params()[0] * residuals)
    assert terms["robust_error"][0] == pytest.approx(error, rel=1e-5)
    percent = 100 * np.expm1(fit.params[0])
    assert first(result)["controlled_gap_percent"] == pytest.approx(percent)


@pytest.mark.slow
@pytest.mark.parametrize("control", [None, "job"])
def test_a_group_that_received_nothing_is_flagged(control):
    frame = bonuses().with_columns(pl.col("bonus") * (1 - pl.col("g")))
    result = faircube.measure(frame, **BONUS, control=control)
    assert (first(result)["verdict"], first(result)["received1"]) == ("flagged", 0)
    assert not {"nan", "inf", "-inf"} & set(squeezed(result).split())


def test_the_table_of_plain_means_keeps_its_zeros():
    paid = {("a", 0): [1000] * 10, ("a", 1): [1000] * 6 + [0] * 4}
    paid |= {("b", g): [480, 500, 520] * 2 for g in (0, 1)}
    rows = [(*who, x) for who, amounts in paid.items() for x in amounts]
    frame = pl.DataFrame(rows, ["job", "g", "bonus"], orient="row")
    said = in_full(faircube.measure(frame, **BONUS, by="job", threshold="5%"))
    assert "-40.0%" in said and "1 of 2, either way" in said


@pytest.mark.slow
@pytest.mark.parametrize("control", [None, "years"])
def test_a_case_withholds_a_mean_that_gives_what_one_person_received(control, tmp_path):
    frame, case = bonuses().with_row_index("row"), tmp_path / "case"
    is_few = (pl.col("job") == "a") & (pl.col("g") == 1)
    hers = (pl.col("row") == frame.filter(is_few)["row"][0]) * 1234
    frame = frame.with_columns(bonus=pl.when(is_few).then(hers).otherwise("bonus")).drop("row")
    frame.write_parquet(file := tmp_path / "bonus.parquet")
    result = faircube.measure(file, **BONUS, by="job", control=control, save=case)
    is_hers = pl.col("context") == "\"job\" = 'a'"
    live = result.findings.row(by_predicate=is_hers, named=True)
    assert live["mean1"] * live["n1"] == pytest.approx(1234)
    saved = pl.read_parquet(case / "findings.parquet")
    assert saved.filter(is_hers)["received1", "mean1", "gap"].row(0) == (1, None, None)
    # Nor does the whole, less the other jobs.
    totals = saved.select(pl.col("mean1") * pl.col("n1") * (1 - 2 * pl.col("depth"))).sum()
    assert totals.item() != pytest.approx(1234, abs=1)
    assert faircube.verify(case).findings.is_empty()
    assert faircube.explain(case, live["id"]).findings["mean1"][0] == pytest.approx(live["mean1"])
