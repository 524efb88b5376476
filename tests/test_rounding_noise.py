"""Rounding noise is never a figure or a choice, whatever the order in which rows are added up."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

import faircube

DENIED = {"adverse": "denied=1", "protected": "g=1"}
PAY = {"outcome": "pay", "worse": "lower", "protected": "g=1"}


def staff(rows):
    """Pay is flat in job 0, and the group decides every case in job 1."""
    rng = np.random.default_rng(0)
    g, job, x = rng.integers(0, 2, rows), rng.integers(0, 4, rows), rng.normal(0, 1, rows)
    return pl.DataFrame(
        {
            **{"g": g, "job": job, "x": x, "n": rng.integers(1, 10**9, rows)},
            "pay": np.where(job == 0, 31_200.1, 40_000 + 900 * x + rng.normal(0, 2000, rows)),
            "denied": np.where(job == 1, g, rng.random(rows) < expit(x)).astype(int),
        }
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (300_000, PAY),
        (20_000, {**PAY, "control": "x", "log": True}),
        (20_000, {**DENIED, "control": "x"}),
        (4000, {**PAY, "control": "x", "weight": "n"}),
        (4000, {**DENIED, "control": "x", "weight": "n"}),
    ],
    ids=["flat", "flat, controlled", "decided", "heavy amounts", "heavy decisions"],
)
def test_a_case_with_a_degenerate_stratum_verifies_under_other_threads(rows, options, tmp_path):
    staff(rows).write_parquet(file := tmp_path / "staff.parquet", row_group_size=rows // 16)
    found = faircube.measure(file, **options, by="job", threads=4, save=tmp_path / "case")
    assert faircube.verify(tmp_path / "case", threads=1).findings.is_empty()
    staff(rows).reverse().write_parquet(file)
    again = faircube.measure(file, **options, by="job", threads=3)
    assert_frame_equal(found.findings, again.findings, rel_tol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_control_that_gives_the_group_away_has_one_caution_in_any_order(seed):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["F", "M", "X"], 150)
    frame = pl.DataFrame({"sex": sex, "x": 1.5 * (sex == "F"), "person": rng.integers(0, 3, 150)})
    frame = frame.with_columns(denied=(pl.Series(rng.random(150)) < 0.5 + pl.col("x")).cast(int))
    asked = {"adverse": "denied=1", "protected": "sex", "control": "x", "cluster": "person"}
    one, *others = (
        faircube.measure(frame.sample(fraction=1, shuffle=True, seed=order), **asked).findings
        for order in range(3)
    )
    assert one["caution"].is_not_null().all()
    for other in others:
        assert_frame_equal(one, other, rel_tol=1e-6)
