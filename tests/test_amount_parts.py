"""A search leaves out the parts and copies of an amount, and keeps its causes."""

import numpy as np
import polars as pl
import pytest
from helpers import one_in, squeezed

import faircube

PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}
PAID = pl.col("pay")


def staff(rows=600):
    rng = np.random.default_rng(0)
    grade, years = rng.integers(1, 9, rows), rng.integers(0, 30, rows)
    return pl.DataFrame(
        {
            "sex": rng.choice(["F", "M"], rows),
            "grade": grade,
            "years": years,
            "hours": rng.integers(20, 41, rows),
            "rating": rng.normal(3, 1, rows).round(1),
            "pay": (20_000 * grade + 100 * years + rng.normal(0, 300, rows)).round(2),
        }
    )


def left_out(frame):
    rows = faircube.inspect(frame, **PAY).findings
    return set(rows.filter(role="left out")["column"])


EXTRA = pl.Series(np.random.default_rng(1).exponential(9000, 600).round(2))
SOME = pl.when(pl.col("years") > 20).then(EXTRA)


@pytest.mark.parametrize(
    "added",
    one_in(
        7,
        [
            {"a": PAID - EXTRA, "b": EXTRA},
            {"a": PAID - SOME.fill_null(0), "b": SOME},
            {"whole": PAID + EXTRA, "b": EXTRA},
            {"a": (PAID / 12).round(), "b": PAID.log().round(3)},
            {"overtime": EXTRA / 10},
            {"hourly_rate": (PAID / 52 / pl.col("hours")).round(2)},
            {"prior_salary": PAID - EXTRA},
        ],
    ),
)
def test_parts_and_copies_are_left_out_and_causes_are_not(added):
    assert left_out(staff().with_columns(**added)) == added.keys() - {"prior_salary"}


@pytest.mark.slow
def test_a_part_makes_no_headline():
    """Women's pay is more spread, so they are paid less among the lowest paid, and not overall."""
    frame = staff(1500).select("sex", "rating")
    spread = np.where(frame["sex"] == "F", 15_000, 4000)
    rng = np.random.default_rng(2)
    frame = frame.with_columns(a=rng.normal(70_000, spread), b=rng.exponential(4000, 1500))
    result = faircube.discover(frame.with_columns(pay=pl.col("a") + pl.col("b")), **PAY)
    assert not result.findings["context"].str.contains('"[ab]"').any()
    assert "No context is flagged" in squeezed(result)
    assert "a (is tied by a sum to pay)" in " ".join(result.notes)
