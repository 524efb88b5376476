"""A like-for-like result says no more than its numbers show."""

import warnings

import numpy as np
import polars as pl
import pytest
from helpers import in_full, squeezed

import faircube

PAY = {"outcome": "pay", "worse": "lower", "protected": "g=1"}


@pytest.fixture
def staff():
    rng = np.random.default_rng(0)
    g, x = rng.integers(0, 2, 400), rng.normal(0, 1, 400)
    pay = 50_000 + 4000 * x + 3000 * g + rng.normal(0, 2000, 400)
    return pl.DataFrame({"g": g, "x": x, "z": rng.normal(0, 1, 400), "pay": pay})


@pytest.fixture
def bonus():
    """Pay jumps at a score that the group seldom reaches, which a straight line misjudges."""
    rng = np.random.default_rng(0)
    g = rng.integers(0, 2, 4000)
    x = np.round(rng.normal(0, np.where(g, 0.5, 1.5)) * 4).clip(-8, 8) / 4
    return pl.DataFrame({"g": g, "x": x, "pay": 100 + 30 * (x > 1) + rng.normal(0, 1, 4000)})


def test_a_step_that_a_straight_line_misjudges_is_no_gap(bonus):
    result = faircube.measure(bonus, **PAY, control="x", level=0, threshold=2)
    gap, plain, verdict = result.findings["controlled_gap", "plain_gap", "verdict"].row(0)
    assert (abs(gap) < 0.1, plain < -2, verdict) == (True, True, "within")
    assert f"{plain:+.3f}" in in_full(result)


@pytest.mark.parametrize("value", [None, 1.5])
def test_a_control_that_never_varies_is_named(staff, value):
    frame = staff.with_columns(idle=pl.lit(value, pl.Float64))
    said = in_full(faircube.measure(frame, **PAY, control="x,idle"))
    assert "Nothing is held constant by idle:" in said
    assert "-0%" not in said


def test_the_last_control_is_not_blamed_for_an_exact_fit(staff):
    frame = staff.with_columns(pay=100 + 3 * pl.col("x"))
    assert "decide every case, so" in squeezed(faircube.measure(frame, **PAY, control="x,z"))


def test_a_large_gap_in_the_groups_favour_raises_no_warning(staff):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = faircube.measure(staff, **PAY, control="x,z")
    assert "Each share is from the fit with every control" in in_full(result)


def test_a_gap_that_a_straight_line_hides_is_found():
    rng = np.random.default_rng(0)
    g = rng.integers(0, 2, 6000)
    x = rng.normal(0, np.where(g, 1.4, 0.7))
    pay = 100 + 4 * x * x - 5.9 * g + rng.normal(0, 1, 6000)
    frame = pl.DataFrame({"g": g, "x": x, "pay": pay})
    result = faircube.measure(frame, **PAY, control="x", threshold="2%")
    assert result.findings["verdict", "caution"].row(0) == ("flagged", None)
    assert result.findings["controlled_gap"][0] == pytest.approx(-5.9, abs=0.2)


def test_a_raw_odds_ratio_is_called_raw_beside_a_controlled_verdict(staff):
    options = {"adverse": "pay < 50000", "protected": "g=0", "measure": "olift", "threshold": 1.2}
    assert "Raw: " in in_full(faircube.measure(staff, **options, control="x"))
