"""Amounts that hold codes, mix bases or are missing; and codes in --by."""

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, one_in, squeezed

import faircube
from faircube import InputError

PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}


def staff(rows=400, seed=0):
    """No gap in `pay`. Women are more often `part`, which the tests put on another basis."""
    rng = np.random.default_rng(seed)
    female = rng.random(rows) < 0.5
    return pl.DataFrame(
        {
            "sex": np.where(female, "F", "M"),
            "part": rng.random(rows) < np.where(female, 0.5, 0.15),
            "team": rng.choice(["north", "south", "west"], rows),
            "pay": np.exp(rng.normal(10.8, 0.25, rows)).round(),
            "luck": rng.random(rows),
        }
    )


def either(part, others):
    return pl.when("part").then(pl.lit(part)).otherwise(pl.lit(others))


def mixed(column, values, times):
    return staff().with_columns(
        either(*values).alias(column), pay=pl.col("pay") * either(times, 1.0), part=None
    )


def first(result):
    return result.findings.row(0, named=True)


CODES = [(999999, 1), (99999, 8), (-9, 30), (9999999.99, 2), (-1, 4), (9999, 12), (888888, 3)]


@pytest.mark.parametrize(("code", "times"), CODES)
def test_a_code_for_unknown_is_named_with_its_fix(code, times):
    coded = pl.when(pl.int_range(pl.len()) < times).then(code).otherwise("pay")
    frame = staff().with_columns(pay=coded)
    with pytest.raises(InputError, match=f'{times} of 400 records.*`missing="pay={code}"`'):
        faircube.measure(frame, **PAY)
    means = staff()[times:].group_by("sex").agg(pl.col("pay").mean()).sort("sex")["pay"]
    row = first(faircube.measure(frame, missing=f"pay={code}", **PAY))
    assert [row["mean1"], row["mean2"]] == pytest.approx(means.to_list())
    assert faircube.measure(frame, bins="pay=linear", **PAY).records["used"] == 400


def test_a_code_is_seen_in_a_part_of_the_outcome_and_in_a_score():
    frame = staff().with_columns(extra=pl.when(pl.col("luck") < 0.05).then(9999).otherwise(600.5))
    for run in (
        lambda: faircube.measure(frame, define="total=pay+extra", **PAY | {"outcome": "total"}),
        lambda: faircube.scorecard(frame, score="extra", worse="lower", protected="sex"),
        lambda: faircube.ll144(frame, score="extra", sex="sex", race="team"),
    ):
        with pytest.raises(InputError, match="extra is 9999 in"):
            run()


BASES = [
    ("pay_type", ("Hourly", "Salary"), 1 / 2080),
    ("period", ("per month", "per annum"), 1 / 12),
    ("Währung", ("GBP", "EUR"), 0.85),
    ("x7", (1, 2), 1 / 12),
    ("frequency", ("Bi-weekly", "Annual"), 1 / 26),
    ("country", ("Japan", "Germany"), 160),
]


@pytest.mark.parametrize("basis", one_in(2, BASES), ids=lambda basis: basis[0])
def test_mixed_bases_get_no_verdict_until_they_are_settled(basis):
    frame, (column, (value, _), times) = mixed(*basis), basis
    for command in (faircube.measure, faircube.discover):
        with pytest.raises(InputError, match=f"different bases, which {column} tells apart"):
            command(frame, log=True, **PAY)
    whole = first(faircube.measure(staff(), log=True, control="part", **PAY))
    like = first(faircube.measure(frame, log=True, control=column, **PAY))
    assert like["controlled_gap"] == pytest.approx(whole["controlled_gap"])
    overall, *strata = faircube.measure(frame, by=column, **PAY).findings.to_dicts()
    assert (overall["verdict"], overall["gap"], overall["caution"]) == (None, None, "mixed_bases")
    assert [row["verdict"] for row in strata] == ["inconclusive"] * 2
    converted = f"""one=pay / CASE WHEN "{column}"::TEXT = '{value}' THEN {times!r} ELSE 1 END"""
    row = first(faircube.measure(frame, define=converted, **PAY | {"outcome": "one"}))
    assert row["gap"] == pytest.approx(first(faircube.measure(staff(), **PAY))["gap"])


def test_bases_that_no_column_tells_apart_are_refused_too():
    frame = mixed("kind", ("a", "b"), 1 / 2080).drop("kind")
    with pytest.raises(InputError, match=as_keywords("No column tells them apart.*--define")):
        faircube.measure(frame, **PAY)


def test_amounts_on_one_basis_are_not_refused():
    paid = mixed("pay_frequency", ("Weekly", "Monthly"), 0.6)
    dollars = mixed("currency", ("GBP", "JPY"), 1.0).rename({"pay": "pay_usd"})
    board = staff().with_columns(job=pl.when(pl.col("luck") < 0.03).then(pl.lit("board")))
    board = board.with_columns(pay=pl.col("pay") * pl.when(job="board").then(12).otherwise(1))
    days = staff().with_columns(pay=(pl.col("luck") * 101).floor() - 1)
    for frame, outcome in ((paid, "pay"), (dollars, "pay_usd"), (board, "pay"), (days, "pay")):
        assert first(faircube.measure(frame, **PAY | {"outcome": outcome}))["verdict"]


def without(women, men):
    chance = pl.when(sex="F").then(women).otherwise(men)
    lower = pl.col("pay") * pl.when(sex="F").then(0.8).otherwise(1)
    return staff(1200).with_columns(pay=pl.when(pl.col("luck") > chance).then(lower))


def test_the_share_left_out_stands_beside_the_figure():
    frame = without(0.2, 0.2)
    result = faircube.measure(frame, by="team", where="NOT part", **PAY)
    lost = frame.filter(~pl.col("part"), pl.col("pay").is_null())
    for row in result.findings.iter_rows(named=True):
        own = lost if row["context"] == "TRUE" else lost.filter(team=row["context"].split("'")[1])
        assert (row["left_out1"], row["left_out2"]) == tuple(own["sex"].eq(x).sum() for x in "FM")
    row = first(result)
    assert (row["verdict"], row["caution"]) == ("flagged", None)
    shares = (row[f"left_out{x}"] / (row[f"left_out{x}"] + row[f"n{x}"]) for x in "12")
    assert "left out {:.1%} against {:.1%}".format(*shares) in squeezed(result)


def test_a_lopsided_share_is_a_caution():
    frame = without(0.4, 0.05).with_columns(chance=pl.col("sex").eq("F") * 0.9 + 0.05)
    for result in (
        faircube.measure(frame, **PAY),
        faircube.measure(frame.fill_null(0), log=True, control="team", **PAY),
        faircube.measure(frame, outcome="pay", worse="lower", probability="women=chance"),
    ):
        row = first(result)
        assert (row["verdict"], row["caution"], row["significant"]) == ("lead", "lopsided", True)
        assert "holds only for the records that have an amount" in squeezed(result)
    known = faircube.measure(frame, where="pay IS NOT NULL", **PAY)
    assert first(known)["verdict"] == "flagged"


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float64])
def test_markets_with_numbers_for_names_are_not_cut_into_bands(kind):
    """The bank has its peers' share in every market, and does most business where that is low."""
    rows = [
        (lender, 100 * market, tract, size * (share if tract == "minority" else 10 - share))
        for market, share in enumerate([1, 6] * 10, start=1)
        for lender, size in (("bank", 20 if share == 1 else 2), ("peers", 50))
        for tract in ("minority", "other")
    ]
    frame = pl.DataFrame(rows, ["lender", "size", "tract", "n"], orient="row").cast({"size": kind})
    asked = {
        "weight": "n",
        "protected": "tract=minority",
        "benchmark": "lender=peers",
        "by": "size",
    }
    findings = faircube.measure(frame, **asked).findings
    assert (findings.height, findings["shortfall"][0]) == (21, pytest.approx(0, abs=1e-9))
    assert faircube.measure(frame, bins="size=4", **asked).findings.height == 5


def test_shared_whole_numbers_are_strata_unless_they_are_named_as_amounts():
    frame = staff().with_columns(cat=pl.int_range(pl.len()) % 20 * 10).with_columns(age="cat")
    assert [faircube.measure(frame, by=x, **PAY).findings.height for x in ("cat", "age")] == [21, 5]
