"""Numeric outcomes, against statsmodels, SciPy and published figures."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import as_keywords, in_full, squeezed
from scipy import stats

import faircube
from faircube import InputError

PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}
PROFESSORS = {"outcome": "salary", "worse": "lower", "protected": "sex=Female"}
PROFESSORS["control"] = "rank,discipline,yrs.since.phd,yrs.service"
PROFESSORS["control_method"] = "linear"


def employer(seed, rows=900, gap=-0.07):
    rng = np.random.default_rng(seed)
    female = rng.random(rows) < 0.45
    grade, tenure = rng.binomial(4, 0.55 - 0.2 * female), rng.uniform(0, 30, rows).round(1)
    department = rng.integers(0, 3, rows)
    log_pay = 10.5 + 0.15 * grade + 0.01 * tenure + 0.05 * department + gap * female
    return pl.DataFrame(
        {
            "sex": np.where(female, "F", "M"),
            "grade": grade,
            "tenure": tenure,
            "department": np.array(["sales", "works", "office"])[department],
            "pay": np.exp(log_pay + rng.normal(0, 0.1, rows)).round(-2),
            "n": rng.integers(0, 4, rows),
        }
    )


def fitted(frame, formula, **how):
    table = pd.DataFrame(
        frame.with_columns(g=(pl.col("sex") == "F").cast(int)).to_dict(as_series=False)
    )
    return smf.ols(formula, table).fit(**how)


def first(result):
    return result.findings.row(0, named=True)


def group_term(result):
    row = result.tables["coefficients"].row(0, named=True)
    return row["estimate"], row["error"], row["robust_error"]


def test_professors(data):
    source = data / "professor_salaries.csv"
    plain, logged = (faircube.measure(source, **PROFESSORS, log=log) for log in (False, True))
    assert group_term(plain) == pytest.approx((-4783.4928, 3858.668, 2456.576), abs=1e-3)
    assert group_term(logged) == pytest.approx((-0.045583, 0.030941, 0.022957), abs=1e-6)
    row = first(logged)
    figures = [row[x] for x in ("mean1", "mean2", "median1", "median2", "cost_to_close")]
    assert figures == pytest.approx(
        [101_002.41, 115_090.42, 103_750, 108_043, 183_709.66], abs=0.01
    )
    assert row["gap"] == pytest.approx(-0.128956, abs=1e-6)
    explained = logged.tables["steps"]["explained"][1:].to_list()
    assert explained == pytest.approx([-0.087680, -0.000822, -0.021159, 0.026287], abs=1e-6)
    assert "like for like -4,783 (-9,613 to +46)" in squeezed(plain)
    assert "Raw gap -12.1%; like for like -4.5%" in squeezed(logged)


@pytest.mark.slow
def test_wages_of_1985(data):
    result = faircube.measure(
        data / "cps_1985.csv",
        **{"outcome": "wage", "worse": "lower", "log": True, "protected": "gender=female"},
        define="square=experience * experience",
        control="education,experience,square",
        control_method="linear",
    )
    assert group_term(result) == pytest.approx((-0.257035, 0.038707, 0.039037), abs=1e-6)
    assert first(result)["verdict"] == "flagged"


@pytest.mark.slow
def test_mortgage_prices(data):
    result = faircube.measure(
        data / "hmda_2024.csv",
        preset="hmda",
        **{"outcome": "rate_spread", "worse": "higher", "protected": "race_ethnicity=Hispanic"},
        where="action_taken = 1 AND business_or_commercial_purpose = 2",
        define=[
            "size=LN(loan_amount)",
            "purpose=CAST(loan_purpose AS VARCHAR)",
            "ltv=TRY_CAST(loan_to_value_ratio AS DOUBLE)",
            "term=TRY_CAST(loan_term AS DOUBLE)",
        ],
        control="lien_status,open-end_line_of_credit,purpose,ltv,term,size",
        control_method="linear",
    )
    assert first(result)["records_compared"] == 294
    assert group_term(result) == pytest.approx((0.098271, 0.071389, 0.071231), abs=1e-6)


@pytest.mark.parametrize("weight", [None, "n"])
def test_raw_figures_agree_with_scipy(weight):
    frame = employer(0, 301)
    row = first(faircube.measure(frame, **PAY, weight=weight))
    frame = frame[np.repeat(np.arange(301), frame["n"])] if weight else frame
    women, men = (frame.filter(sex=x)["pay"].to_numpy() for x in "FM")
    test = stats.ttest_ind(women, men, equal_var=False)
    pooled = stats.ttest_ind(women, men).statistic * np.sqrt(1 / len(women) + 1 / len(men))
    # Four of each record make whole quarters, and each takes the mean share of its amount.
    tied = frame.select("pay", share=(pl.col("sex") == "F").mean().over("pay")).sort("pay")
    quarters = np.repeat(tied["share"].to_numpy(), 4).reshape(4, -1).mean(axis=1)
    expected = {
        **{"mean1": women.mean(), "median1": np.median(women), "median2": np.median(men)},
        **dict(zip(("lower", "upper"), test.confidence_interval(), strict=True)),
        **{"p_gap": test.pvalue, "standardised": pooled},
        "gap_percent": 100 * (women.mean() / men.mean() - 1),
        **{f"quarter{at + 1}": share for at, share in enumerate(quarters)},
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-7, abs=0)


def test_each_stratum_agrees_with_statsmodels():
    frame = employer(1).with_columns(site=(pl.int_range(900) % 7).cast(str))
    result = faircube.measure(
        frame,
        **{**PAY, "log": True, "by": "department", "weight": "n"},
        control="grade,tenure,site",
        control_method="linear",
    )
    frame = frame[np.repeat(np.arange(900), frame["n"])]
    assert result.findings.height == 4
    for row in result.findings.iter_rows(named=True):
        own = frame.filter(pl.sql_expr(row["context"]))
        fit = fitted(own, "np.log(pay) ~ g + grade + tenure + C(site)", cov_type="HC3", use_t=True)
        ours = [row[f"controlled_{x}"] for x in ("gap", "gap_lower", "gap_upper", "p")]
        assert ours == pytest.approx(
            [fit.params["g"], *fit.conf_int().loc["g"], fit.pvalues["g"]], rel=1e-6, abs=0
        )


def test_what_the_controls_explain_adds_up():
    result = faircube.measure(employer(2), **PAY, control="tenure,grade,department")
    row, steps = first(result), result.tables["steps"]
    assert steps["control"].to_list() == [None, "tenure", "grade", "department"]
    assert steps["explained"].sum() == pytest.approx(row["gap"] - row["controlled_gap"])
    assert row["cost_to_close"] == pytest.approx(-row["n1"] * row["controlled_gap"])


@pytest.mark.slow
def test_the_threshold_is_an_amount_or_a_percentage():
    frame = employer(3, 4000)

    def verdict(**options):
        return first(faircube.measure(frame, **PAY | options, control="grade,tenure,department"))[
            "verdict"
        ]

    assert [verdict(log=True, threshold=x) for x in (None, 5, "9%")] == [
        "flagged",
        "flagged",
        "within",
    ]
    assert [verdict(threshold=x) for x in (2000, 6000, "5%", "9%")] == ["flagged", "within"] * 2
    assert verdict(worse="higher") == "within"


def test_categories_whose_mean_gap_is_five_percent():
    pay = {"a": (95, 100), "b": (96, 100), "c": (110, 100)}
    rows = [
        (job, sex, mean + d)
        for job, means in pay.items()
        for sex, mean in zip("FM", means, strict=True)
        for d in range(-3, 4)
    ]
    frame = pl.DataFrame([*rows, ("d", "F", 1), ("d", "M", 9)], ["job", "sex", "pay"], orient="row")
    result = faircube.measure(frame, **PAY, by="job", threshold="5%")
    listed = result.findings.filter("past_threshold", depth=1)["context"].sort().to_list()
    assert listed == ["\"job\" = 'a'", "\"job\" = 'c'"]
    screen = in_full(result)
    assert "Categories whose mean gap is 5% or more" in screen
    assert "job is a 7 7 95.00 100.00 -5.0% job is c 7 7 110.00 100.00 +10.0%" in screen
    assert "2 of 3, either way" in screen
    assert "1 more is under --min-group" in screen


def test_the_best_reference_has_the_best_mean():
    frame = employer(4).with_columns(pay=pl.col("pay") * pl.col("department").str.len_chars())
    for worse, best in (("lower", "office"), ("higher", "sales")):
        result = faircube.measure(
            frame, outcome="pay", worse=worse, protected="department", reference="best", by="sex"
        )
        others = result.findings.filter(~pl.col("protected").str.contains(best), depth=0)
        assert others["reference"].to_list() == [f"\"department\" = '{best}'"] * 2


def test_unusable_amounts_are_set_aside_in_the_ledger():
    odd = pl.Series([None, -1, -5, float("inf")], dtype=pl.Float64)
    frame = employer(5, 100)
    result = faircube.measure(frame.with_columns(pay=odd.append(frame["pay"][4:])), **PAY, log=True)
    assert {k: n for k, n in result.records["set_aside"].items() if n} == {
        "unknown_outcome": 2,
        "not_positive": 2,
    }
    lost, others = ["left_out1", "left_out2"], faircube.measure(frame[4:], **PAY, log=True).findings
    assert result.findings.drop(lost).equals(others.drop(lost))
    assert sum(result.findings[lost].row(0)) == 4


@pytest.mark.parametrize(
    ("pay", "control", "verdict", "caution"),
    [
        (
            1000.1 * pl.col("grade") + 0.3 * pl.col("tenure"),
            "grade,tenure",
            "inconclusive",
            "controls_decide",
        ),
        (1000.1 * pl.col("grade") - 7 * (pl.col("sex") == "F"), "grade", "flagged", None),
        (pl.lit(0.1), None, "inconclusive", None),
        (pl.col("pay"), "sex", "inconclusive", "group_given_away"),
        (pl.col("pay"), "n,name", "inconclusive", "group_given_away"),
    ],
    ids=["decided", "exact gap", "constant", "the group", "a name"],
)
@pytest.mark.one_quick_case
def test_degenerate_amounts(pay, control, verdict, caution):
    frame = employer(6, 200).with_columns(pay=pay, name=pl.int_range(200).cast(str))
    result = faircube.measure(frame, **PAY, control=control)
    assert (first(result)["verdict"], first(result)["caution"]) == (verdict, caution)
    assert "nan" not in str(result) and not any(x != x for x in first(result).values())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"outcome": "department"}, "holds no numbers: it is text"),
        ({"worse": None}, "needs --worse"),
        ({"adverse": "grade=1"}, "--adverse is about a decision"),
        ({"outcome": None, "adverse": "grade=1"}, "Name it with --outcome"),
        ({"log": True, "threshold": 2000}, "is a percentage here"),
        ({"control": "grade", "control_method": "strata"}, "needs a regression"),
    ],
)
def test_refusals(options, said):
    with pytest.raises(InputError, match=as_keywords(said)):
        faircube.measure(employer(7, 50), **PAY | options)


@pytest.mark.slow
def test_a_case_verifies_explains_and_draws(tmp_path):
    employer(8).write_csv(tmp_path / "pay.csv")
    result = faircube.measure(
        tmp_path / "pay.csv", **PAY, log=True, control="grade,tenure", by="department", threshold=5
    )
    result.save(case := tmp_path / "case")
    assert faircube.verify(case).findings.is_empty()
    page, row = (case / "report.html").read_text(), first(result)
    assert f"<b>{row['controlled_gap_percent']:+.1f}%</b>" in page and page.count("<svg") == 3
    assert "threshold -5<" in page
    explained = faircube.explain(case, row["id"], records=tmp_path / "behind.csv")
    names = ["n1", "n2", "mean1", "mean2", "gap"]
    assert duckdb.sql(explained.sql).fetchall()[0][:5] == pytest.approx([row[x] for x in names])
    assert duckdb.sql(result.sql).fetchall()[0][:2] == result.findings["n1", "n2"].row(-1)
    behind = pl.read_csv(tmp_path / "behind.csv")
    assert behind.filter(side="group")["log_residual"].mean() == pytest.approx(
        row["controlled_gap"]
    )
    assert (behind["expected"] + behind["residual"]).to_list() == pytest.approx(
        behind["pay"].to_list()
    )
    faircube.explain(case, row["id"], comparators=tmp_path / "pairs.csv")
    assert (pl.read_csv(tmp_path / "pairs.csv")["difference"] > 0).all()
