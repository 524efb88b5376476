"""Amounts that hold codes, mix bases or are missing; and codes in --by."""

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, one_in, one_row_in, squeezed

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


@pytest.mark.parametrize(("code", "times"), one_row_in(4, CODES))
def test_a_code_for_unknown_is_named_with_its_fix(code, times):
    coded = pl.when(pl.int_range(pl.len()) < times).then(code).otherwise("pay")
    frame = staff().with_columns(pay=coded)
    with pytest.raises(InputError, match=f'{times} of 400 records.*`missing="pay={code}"`'):
        faircube.measure(frame, **PAY)
    means = staff()[times:].group_by("sex").agg(pl.col("pay").mean()).sort("sex")["pay"]
    row = first(faircube.measure(frame, missing=f"pay={code}", **PAY))
    assert [row["mean1"], row["mean2"]] == pytest.approx(means.to_list())
    assert faircube.measure(frame, bins="pay=linear", **PAY).records["used"] == 400


def holding(name, amounts, code, times):
    """The first records have the code. The others draw from a list, or from a range."""
    rng = np.random.default_rng(1)
    drawn = rng.choice(amounts, 400) if isinstance(amounts, list) else rng.uniform(*amounts, 400)
    values = np.where(np.arange(400) < times, code, drawn.round(2))
    return staff().select("sex", pl.Series(name, values))


@pytest.mark.parametrize(
    ("name", "amounts", "code", "times", "is_code"),
    one_row_in(
        4,
        [
            ("hourly_wage", (12, 42), 99.99, 27, True),
            ("hourly_wage", [15, 22, 42], 99.99, 27, True),
            ("pay", (3e4, 9e4), 0, 23, True),
            ("Starting Salary", (3e4, 9e4), 0, 2, True),
            ("base_pay_usd", (3e4, 9e4), 0, 2, True),
            ("wage", (7, 40), -9, 1, True),
            ("premium", (300, 900), -1, 1, True),
            ("rate_spread", (-0.3, 0.9), -9, 30, True),
            ("fee", [0, 25, 35, 49], 999, 30, True),
            ("bonus", (3e3, 9e3), 0, 90, False),
            ("overtime_pay", (300, 9e3), 0, 90, False),
            ("salary_increase", (300, 9e3), 0, 90, False),
            ("rate_spread", (-0.3, 0.9), -1, 1, False),
            ("raise_pct", (1.1, 5), -2, 1, False),
            ("fee", [0, 25, 29, 35, 49], 99, 80, False),
            ("fee", [1595, 1995, 2500], 999, 100, False),
            ("price", [19.99, 49.99], 99.99, 100, False),
        ],
    ),
)
def test_codes_are_told_from_amounts(name, amounts, code, times, is_code):
    frame, asked = holding(name, amounts, code, times), PAY | {"outcome": name}
    if is_code:
        with pytest.raises(InputError, match=f"a code.* {code} in {times} of 400"):
            faircube.measure(frame, **asked)
        asked["missing"] = f"{name}={code}"
    assert faircube.measure(frame, **asked).records["used"] == 400 - times * is_code


def test_a_code_is_seen_in_a_part_of_the_outcome_and_in_a_score():
    frame = staff().with_columns(extra=pl.when(pl.col("luck") < 0.05).then(9999).otherwise(600.5))
    for run in (
        lambda: faircube.measure(frame, define="total=pay+extra", **PAY | {"outcome": "total"}),
        lambda: faircube.scorecard(frame, score="extra", worse="lower", protected="sex"),
        lambda: faircube.ll144(frame, score="extra", sex="sex", race="team"),
    ):
        with pytest.raises(InputError, match=r"extra looks to hold a code.* 9999 in"):
            run()


BASES = [
    ("pay_type", ("Hourly", "Salary"), 1 / 2080),
    ("period", ("per month", "per annum"), 1 / 12),
    ("Währung", ("GBP", "EUR"), 0.85),
    ("x7", (1, 2), 1 / 12),
    ("frequency", ("Bi-weekly", "Annual"), 1 / 26),
    ("country", ("Japan", "Germany"), 160),
]


@pytest.mark.parametrize("basis", one_in(6, BASES), ids=lambda basis: basis[0])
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


@pytest.mark.parametrize(
    ("name", "column", "values", "times", "told"),
    one_row_in(
        4,
        [
            ("fte_salary", "currency", ("GBP", "USD"), 0.8, "currency tells"),
            ("salary_12_months", "currency", ("JOD", "USD"), 0.7, "currency tells"),
            ("global_base_salary", "ccy", ("gel", "try"), 1, "ccy tells"),
            ("top_pay", "currency", ("GTQ", "TND"), 2, "currency tells"),
            ("brutto", "currency", ("zł", "€"), 4, "currency tells"),
            ("pay", "pay_periods_per_year", (52, 12), 12 / 52, "per_year tells"),
            ("annual_salary", "period", ("Weekly", "Monthly"), 12 / 52, "period tells"),
            ("price", "country", ("Japan", "Germany"), 160, "country tells"),
            ("pay", None, None, 1 / 12, "No column tells them apart.*--define"),
            ("amount", None, None, 1 / 2080, "No column"),
            ("rate", None, None, 1 / 100, "No column"),
            ("salary_php", "currency", ("PHP", "USD"), 1, None),
            ("pay", "type", ("FT", "TL"), 1, None),
            ("annual_salary", "pay_frequency", ("Weekly", "Biweekly"), 0.5, None),
            ("salary", "pay_frequency", ("Biweekly", "Semi-monthly"), 0.5, None),
            ("salary", "pay_periods_per_year", (52, 12), 0.7, None),
            ("loan_amount", "loan_type", ("personal", "mortgage"), 1 / 120, None),
            ("loan_amount", None, None, 1 / 120, None),
        ],
    ),
)
def test_bases_are_told_from_clumps(name, column, values, times, told):
    frame = mixed(column or "kind", values or "aa", times).rename({"pay": name})
    if told:
        with pytest.raises(InputError, match=as_keywords(f"different bases.*{told}")):
            faircube.measure(frame, **PAY | {"outcome": name})
    else:
        assert first(faircube.measure(frame, **PAY | {"outcome": name}))["verdict"]


def test_flat_payments_and_days_off_are_on_one_basis():
    frame = staff().with_columns(
        bonus=pl.when("part").then(250).otherwise("pay"),
        gross_pay=pl.when("part").then(3000).otherwise("pay"),
        sick_leave=pl.col("luck") * 300,
        absence=pl.col("luck") * 20,
        part=None,
    )
    abroad = frame.with_columns(currency=pl.Series(["USD", "GBP"] * 200))
    for rows, names in ((frame, ("bonus", "gross_pay")), (abroad, ("sick_leave", "absence"))):
        for name in names:
            assert first(faircube.measure(rows, **PAY | {"outcome": name}))["verdict"]


def test_countries_far_apart_are_noted_unless_they_are_held_constant():
    frame = mixed("country", ("Poland", "Germany"), 4.3)
    for control, is_noted in (("team", True), ("country", False)):
        notes = faircube.measure(frame, control=control, **PAY).notes
        assert any("its own currency" in note for note in notes) == is_noted


def test_one_doubt_does_not_hide_the_other():
    frame = mixed("currency", ("GBP", "USD"), 0.8)
    frame[0, "pay"] = 999999
    with pytest.raises(InputError, match=r"999999 in 1 of.*which currency tells apart"):
        faircube.measure(frame, **PAY)
    notes = " ".join(faircube.measure(frame, bins="pay=linear", **PAY).notes)
    assert "a code" in notes and "which currency tells apart" in notes
    # Notes are saved, and this would be one person's pay.
    assert "999" not in notes


def test_amounts_on_one_basis_are_not_refused():
    paid = mixed("pay_frequency", ("Weekly", "Monthly"), 0.6)
    dollars = mixed("currency", ("GBP", "JPY"), 1.0).rename({"pay": "pay_usd"})
    board = staff().with_columns(job=pl.when(pl.col("luck") < 0.03).then(pl.lit("board")))
    board = board.with_columns(pay=pl.col("pay") * pl.when(job="board").then(12).otherwise(1))
    days = staff().with_columns(days=(pl.col("luck") * 101).floor() - 1)
    for frame, outcome in ((paid, "pay"), (dollars, "pay_usd"), (board, "pay"), (days, "days")):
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
    assert "Left out: {:.1%} against {:.1%}".format(*shares) in squeezed(result)


def test_a_lopsided_share_is_a_caution():
    frame = without(0.4, 0.05).with_columns(chance=pl.col("sex").eq("F") * 0.9 + 0.05)
    for result in (
        faircube.measure(frame, **PAY),
        faircube.measure(frame.fill_null(-1), log=True, control="team", **PAY),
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


@pytest.mark.parametrize(
    ("name", "values", "strata"),
    [
        ("cat", 40, 40),
        ("pay_scale", 20, 20),
        ("cost_center", 40, 40),
        ("salary_band", 50, 50),
        ("age", 40, 4),
        ("years_in_grade", 40, 4),
        ("cat", 200, 4),
    ],
)
@pytest.mark.one_quick_case
def test_whole_numbers_are_strata_unless_they_are_a_many_valued_quantity(name, values, strata):
    frame = staff().with_columns((pl.int_range(pl.len()) % values * 10).alias(name))
    assert faircube.measure(frame, by=name, **PAY).findings.height == 1 + strata
