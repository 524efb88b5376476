"""--control by regression, against statsmodels and published figures."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import in_full, squeezed
from scipy.special import expit
from scipy.stats import norm

import faircube
from faircube.engine import limits

ROLES = {"adverse": "y=1", "protected": "g=1"}
BOSTON = {"adverse": "deny=yes", "protected": "afam=yes", "control_method": "linear"}
Z = norm.ppf(0.975)


def lender(seed, rows=1500, b=0.7):
    rng = np.random.default_rng(seed)
    g = rng.random(rows) < 0.35
    score, ratio = rng.normal(700, 50, rows) - 25 * g, rng.lognormal(-1, 0.4, rows)
    product, region = rng.integers(0, 4, rows), rng.integers(0, 3, rows)
    log_odds = -1.2 - (score - 700) / 60 + ratio + 0.3 * product - 0.4 * region + b * g
    return pl.DataFrame(
        {
            "g": g.astype(int),
            "y": (rng.random(rows) < expit(log_odds - 0.5)).astype(int),
            "score": score.round(),
            "ratio": ratio,
            "product": np.char.add("p", product.astype(str)),
            "region": region,
            "n": rng.integers(0, 4, rows),
        }
    )


def pandas_of(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


def oracle(frame, terms):
    """The findings' like-for-like columns, by statsmodels and a numerical delta method."""
    table = pandas_of(frame)
    fit = smf.logit(f"y ~ g + {terms}", table).fit(disp=0, cov_type="HC0", tol=1e-12)
    x, at = fit.model.exog, fit.model.exog_names.index("g")
    own = x[x[:, at] == 1]
    other = own.copy()
    other[:, at] = 0

    def measures(b):
        p1, p0 = expit(own @ b).mean(), expit(other @ b).mean()
        return np.array([np.log(p1 / p0), np.log((1 - p1) / (1 - p0)), b[at], p1 - p0])

    b, step = fit.params.to_numpy(), 1e-6 / np.abs(x).max(axis=0)
    slope = np.array([measures(b + h) - measures(b - h) for h in np.diag(step)]) / (
        2 * step[:, None]
    )
    errors = np.sqrt(np.diag(slope.T @ fit.cov_params().to_numpy() @ slope))
    expected = {}
    for name, centre, error in zip(
        ("slift", "impact", "olift", "gap"), measures(b), errors, strict=True
    ):
        for end, z in (("", 0), ("_lower", -Z), ("_upper", Z)):
            value = centre + z * error
            expected[f"controlled_{name}{end}"] = value if name == "gap" else np.exp(value)
    effects = fit.get_margeff(dummy=True)
    return expected | {
        "controlled_p": fit.pvalues["g"],
        "controlled_shortfall": expected["controlled_gap"] * len(own),
        "marginal_effect": effects.summary_frame().loc["g"].iloc[0],
        "records_compared": len(x),
    }


def assert_agrees(row, expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def first(result):
    return result.findings.row(0, named=True)


def term(result, name):
    return result.tables["coefficients"].filter(term=name).row(0, named=True)


TERMS = "score + ratio + C(product) + C(region)"
CONTROLS = "score,ratio,product,region"


@pytest.mark.parametrize(
    ("options", "b", "errors", "likelihood", "marginal", "shortfall", "slift"),
    [
        (
            {"control": "pirat"},
            1.272782,
            (0.146198, 0.146068),
            -795.6952,
            0.166402,
            60.626,
            2.713841,
        ),
        (
            {
                "control": "pirat,hirat,med,high,chist,mhist,phist,insurance,selfemp",
                "define": ["med=lvrat BETWEEN 0.8 AND 0.95", "high=lvrat > 0.95"],
            },
            *(0.688423, (0.177392, 0.182085), -635.6367, 0.060169, 28.395, 1.420007),
        ),
        (
            {
                "control": "pirat,hirat,lvrat,credit,mortgage,phist,insurance,selfemp",
                "define": ["credit='c' || chist", "mortgage='m' || mhist"],
            },
            *(0.684203, (0.176676, 0.175931), -636.6411, 0.060108, 28.707, 1.426590),
        ),
    ],
    ids=["one", "Stock and Watson", "categories"],
)
@pytest.mark.one_quick_case
def test_boston(data, options, b, errors, likelihood, marginal, shortfall, slift):
    result = faircube.measure(data / "boston_mortgages.csv", **BOSTON, **options)
    row, own = first(result), term(result, "the group")
    assert (own["estimate"], own["error"], own["robust_error"]) == pytest.approx(
        (b, *errors), abs=1e-6
    )
    assert (row["marginal_effect"], row["controlled_slift"]) == pytest.approx(
        (marginal, slift), abs=1e-6
    )
    assert row["controlled_shortfall"] == pytest.approx(shortfall, abs=1e-3)
    assert row["log_likelihood"] == pytest.approx(likelihood, abs=1e-4)
    assert (row["significant"], row["records_compared"]) == (True, 2380)


def test_every_column_and_coefficient_agrees_with_statsmodels():
    frame = lender(0)
    result = faircube.measure(frame, **ROLES, control=CONTROLS)
    assert_agrees(first(result), oracle(frame, TERMS))
    table = result.tables["coefficients"]
    bases = [x.split(" is ")[1] for x in table.filter(role="base")["term"]]
    terms = (
        f"score + ratio + C(product, Treatment('{bases[0]}')) + C(region, Treatment({bases[1]}))"
    )
    fit = smf.logit(f"y ~ g + {terms}", pandas_of(frame)).fit(disp=0)
    ours = table.drop_nulls("estimate").sort("estimate")["estimate", "error"].to_numpy()
    assert ours == pytest.approx(np.array(sorted(zip(fit.params, fit.bse, strict=True))), rel=1e-6)
    steps = [oracle(frame, x)["controlled_gap"] for x in ("1", "score", "score + ratio")]
    assert result.tables["steps"]["gap"][:3].to_list() == pytest.approx(steps, rel=1e-4)


def test_weights_count_as_repeated_rows():
    frame = lender(1, 600)
    result = faircube.measure(frame, **ROLES, control=CONTROLS, weight="n", control_method="linear")
    repeated = frame[np.repeat(np.arange(600), frame["n"])]
    assert_agrees(first(result), oracle(repeated, "score + ratio + C(product) + region"))


def test_each_comparison_is_fitted_on_its_own_two_sides():
    frame = lender(2, 4000).with_columns(race=pl.Series(np.arange(4000) % 2) + 2 * pl.col("g"))
    findings = faircube.measure(
        frame,
        adverse="y=1",
        protected="race",
        reference="race=0",
        by="region",
        control="score,product",
    ).findings
    assert findings.height == 12
    for row in findings.gather_every(3).iter_rows(named=True):
        sides = f"({row['protected']} OR {row['reference']}) AND {row['context']}"
        own = frame.filter(pl.sql_expr(sides)).with_columns(
            g=pl.sql_expr(row["protected"]).cast(int)
        )
        assert_agrees(row, oracle(own, "score + C(product)"))


def test_error_rates_are_fitted_among_those_who_could_have_the_error():
    frame = lender(3, 2500)
    result = faircube.measure(frame, **ROLES, truth="region=2", control="score")
    assert_agrees(first(result), oracle(frame.filter(pl.col("region") != 2), "score"))


@pytest.mark.slow
def test_the_best_reference_is_taken_from_the_raw_rates_and_allowed_for():
    frame = lender(4, 3000).with_columns(race=pl.when(g=1).then(9).otherwise("region"))
    options = {"adverse": "y=1", "protected": "race", "reference": "best"}
    for control, method in (("score", "regression"), ("product", "strata")):
        best = faircube.measure(frame, **options, control=control).findings
        fixed = faircube.measure(
            frame, **options | {"reference": "race=2"}, control=control
        ).findings
        best, fixed = (x.filter(protected='"race" = 9').row(0, named=True) for x in (best, fixed))
        assert (best["reference"], best["controlled_method"]) == ('"race" = 2', method)
        assert best["controlled_olift"] == pytest.approx(fixed["controlled_olift"])
        assert best["controlled_p"] == pytest.approx(3 * fixed["controlled_p"], rel=1e-6, abs=0)


def test_words_are_levels_and_only_the_linear_fit_leaves_unknown_numbers_out(tmp_path):
    frame, place = lender(5), pl.int_range(pl.len())
    text = (
        pl.when(place % 9 == 0)
        .then(pl.lit("Exempt"))
        .when(place % 9 > 1)
        .then(pl.col("ratio").cast(str))
    )
    blank = pl.when(place % 7 > 0).then("product")
    frame.with_columns(ratio=text, product=blank).write_csv(tmp_path / "loans.csv")
    asked = {**ROLES, "control": "ratio,product"}
    coded = frame.with_columns(
        exempt=place % 9 == 0,
        unknown=place % 9 == 1,
        ratio=pl.col("ratio") * (place % 9 > 1),
        product=blank.fill_null("none"),
    )
    result = faircube.measure(tmp_path / "loans.csv", **asked)
    assert_agrees(first(result), oracle(coded, "ratio + exempt + unknown + C(product)"))
    assert "all 1,500 records compared" in in_full(result)
    result = faircube.measure(tmp_path / "loans.csv", **asked, control_method="linear")
    kept = coded.filter(unknown=False)
    assert_agrees(first(result), oracle(kept, "ratio + exempt + C(product)"))
    assert "leaves out 167 records (11.1%), as a control's number is unknown" in in_full(result)


@pytest.mark.slow
def test_many_levels_and_many_factors():
    rng = np.random.default_rng(6)
    frame = lender(6, 6000).with_columns(
        branch=pl.Series(rng.integers(0, 90, 6000)).cast(str),
        officer=pl.Series(rng.integers(0, 30, 6000)).cast(str),
    )
    result = faircube.measure(frame, **ROLES, control=f"{CONTROLS},branch,officer")
    assert_agrees(first(result), oracle(frame, f"{TERMS} + C(branch) + C(officer)"))


def test_a_level_that_decides_every_case_is_set_aside_and_named():
    frame = lender(7).with_columns(y=pl.when(product="p3").then(1).otherwise("y"))
    result = faircube.measure(frame, **ROLES, control="score,product")
    assert_agrees(
        first(result), oracle(frame.filter(pl.col("product") != "p3"), "score + C(product)")
    )
    assert "every case had the same decision where product is p3" in in_full(result)


def test_collinear_terms_are_dropped_and_named():
    frame = lender(8).with_columns(twice=2 * pl.col("score") + 1, line=pl.col("product") > "p1")
    result = faircube.measure(frame, **ROLES, control="score,twice,product,line")
    assert_agrees(first(result), oracle(frame, "score + C(product)"))
    assert "already hold them: twice and line is" in in_full(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "control", "verdict", "caution", "said"),
    [
        (
            {"y": pl.col("score") < 680},
            "ratio,score",
            "inconclusive",
            "controls_decide",
            "every case once score is added",
        ),
        (
            {"copy": pl.col("y")},
            "score,copy",
            "inconclusive",
            "controls_decide",
            "decide every case",
        ),
        (
            {"twin": pl.col("g") * 0.5},
            "score,twin",
            "inconclusive",
            "group_given_away",
            "away once twin is added",
        ),
        (
            {"y": pl.col("score") < 640 + 60 * pl.col("g")},
            "score",
            "lead",
            "separation",
            "likelihood-ratio test of a gap against",
        ),
        ({"y": pl.col("y") | pl.col("g")}, "score", "lead", "separation", "(separation)"),
        (
            {"x": (pl.int_range(1500) % 200).cast(str)},
            "score,x",
            "lead",
            "too_many_terms",
            "more terms than",
        ),
        (
            {"x": pl.when(pl.col("region") + 1 - pl.col("g") > 1).then("ratio")},
            "x",
            "inconclusive",
            "too_few_comparable",
            "Too few comparable",
        ),
    ],
    ids=lambda x: x if isinstance(x, str) and "_" in x else "",
)
def test_bad_controls_cap_the_verdict_and_name_the_cause(change, control, verdict, caution, said):
    frame = lender(9, b=1.2).with_columns(**change).with_columns(pl.col("y").cast(int))
    # Only the linear fit leaves out the records whose number is unknown.
    method = "linear" if caution == "too_few_comparable" else "auto"
    result = faircube.measure(frame, **ROLES, control=control, control_method=method)
    row = first(result)
    assert (row["verdict"], row["caution"], row["significant"]) == (verdict, caution, False)
    assert not any(isinstance(x, float) and np.isnan(x) for x in row.values())
    assert said in squeezed(result) and "nan" not in squeezed(result).split()


def test_a_gap_that_only_the_straight_line_shows_is_not_found():
    rng = np.random.default_rng(0)
    g = rng.random(20_000) < 0.3
    x = rng.normal(0, np.where(g, 1.6, 1))
    frame = pl.DataFrame(
        {"g": g, "x": x, "y": rng.random(20_000) < np.where(abs(x) > 1.5, 0.6, 0.1)}
    )
    result = faircube.measure(frame, adverse="y", protected="g=true", control="x")
    row = first(result)
    assert row["plain_gap"] > 0.05 and abs(row["controlled_gap"]) < 0.01
    assert (row["verdict"], row["caution"], row["significant"]) == ("within", None, False)


@pytest.mark.slow
def test_the_method_follows_the_data_and_says_why():
    frame = lender(10).with_columns(fine=(pl.int_range(1500) % 700).cast(str))
    for options, method, why in (
        (
            {"control": "product,region"},
            "strata",
            "controls are categories, and strata that hold both sides cover 100%",
        ),
        ({"control": "score", "bins": "score=4"}, "regression", "as score is a number"),
        ({"control": "product,score"}, "regression", "as score is a number"),
        ({"control": "fine"}, "regression", "hold both sides cover only"),
        ({"control": "region", "bins": "region=linear"}, "regression", "as region is a number"),
        (
            {"control": "score", "control_method": "strata"},
            "strata",
            "In bands, within which records still differ: score",
        ),
    ):
        result = faircube.measure(frame, **ROLES, **options)
        assert first(result)["controlled_method"] == method and why in in_full(result)


def test_only_strata_give_the_mantel_haenszel_columns():
    rows = [
        first(faircube.measure(lender(11), **ROLES, control="score", control_method=x))
        for x in ("auto", "strata")
    ]
    assert not [name for name in rows[0] if name.startswith("mh_")]
    assert [rows[0][x] for x in ("cmh_p", "breslow_day_p", "records_lost")] == [None] * 3
    assert rows[1]["controlled_olift"] == rows[1]["mh_olift"] != rows[0]["controlled_olift"]


def test_strata_give_the_gap_and_its_steps():
    frame = lender(12)
    result = faircube.measure(frame, **ROLES, control="region,product")

    def gap(*by):
        rates = frame.group_by(*by, one=pl.lit(1)).agg(
            n=pl.col("g").sum(), gap=pl.col("y").filter(g=1).mean() - pl.col("y").filter(g=0).mean()
        )
        return np.average(rates["gap"], weights=rates["n"])

    steps = [gap(), gap("region"), gap("region", "product")]
    assert result.tables["steps"]["gap"].to_list() == pytest.approx(steps)
    assert first(result)["controlled_gap"] == pytest.approx(steps[-1])


def test_strata_that_compare_under_half_of_the_group_are_inconclusive():
    frame = lender(13, b=2).with_columns(
        x=pl.when(pl.col("region") > 0).then(pl.col("g") + 1).otherwise(0)
    )
    result = faircube.measure(frame, **ROLES, control="x", control_method="strata")
    assert first(result)["mh_slift_lower"] > 1.25
    assert (first(result)["verdict"], first(result)["significant"]) == ("inconclusive", False)
    assert "Too few comparable records" in squeezed(result)


def test_the_screen_leads_with_the_result():
    frame = lender(14)
    result = faircube.measure(frame, **ROLES, control=CONTROLS)
    row, expected = first(result), oracle(frame, TERMS)
    gaps = [f"{expected[f'controlled_gap{x}'] * 100:+.1f}" for x in ("", "_lower", "_upper")]
    share = 1 - expected["controlled_gap"] / row["slift_d"]
    assert (
        squeezed(result)
        .partition("how large ")[2]
        .startswith(
            f"Raw gap {row['slift_d'] * 100:+.1f} points; "
            f"like for like {gaps[0]} ({gaps[1]} to {gaps[2]}); "
            f"the controls explain about {share:.0%} of it; all 1,500 records compared."
        )
    )


@pytest.mark.slow
def test_a_case_verifies_and_its_sql_gives_the_expected_count(tmp_path):
    frame = lender(15).with_columns(y=pl.when(product="p3").then(1).otherwise("y"))
    frame.write_csv(tmp_path / "loans.csv")
    result = faircube.measure(
        tmp_path / "loans.csv", **ROLES, control=CONTROLS, by="region", weight="n"
    )
    result.save(case := tmp_path / "case")
    assert faircube.verify(case).findings.is_empty()
    assert "+ product" in (case / "report.html").read_text()
    for row in result.findings.head(2).iter_rows(named=True):
        explained = faircube.explain(case, row["id"], records=tmp_path / "behind.parquet")
        *counts, expected = duckdb.sql(explained.sql).fetchall()[0]
        assert counts == [row[x] for x in ("a1", "n1", "a2", "n2")]
        behind = pl.read_parquet(tmp_path / "behind.parquet").filter(side="group")
        assert (behind["n"] * behind["expected"]).sum() == pytest.approx(expected)
        assert (behind["n"] * behind["residual"]).sum() == pytest.approx(
            row["controlled_shortfall"]
        )
        said = squeezed(explained)
        assert "intercept" in said and ("AS expected" in said or "Too long to show" in said)


def test_past_a_regressions_limits_the_default_keeps_to_strata(monkeypatch):
    monkeypatch.setattr(limits, "REGRESSION_TERMS", 3)
    result = faircube.measure(lender(16), **ROLES, control=CONTROLS)
    assert first(result)["controlled_method"] == "strata"
    assert "a regression would have too many terms" in in_full(result)
    with pytest.raises(faircube.InputError, match="too many terms for a regression"):
        faircube.measure(lender(16), **ROLES, control=CONTROLS, control_method="regression")


def test_a_small_level_of_far_higher_risk_does_not_throw_the_fit():
    rng, rows = np.random.default_rng(0), 20_000
    g, x, is_odd = rng.integers(0, 2, rows), rng.normal(size=rows), np.arange(rows) < 12
    y = np.where(is_odd, np.arange(rows) % 2, rng.random(rows) < expit(1.5 * x + g / 2 - 6))
    frame = pl.DataFrame({"g": g, "x": x * ~is_odd, "kind": np.where(is_odd, "a", "b"), "y": y})
    fit = smf.logit("y ~ g + x + kind", pandas_of(frame)).fit(
        disp=0, method="bfgs", gtol=1e-10, maxiter=500
    )
    found = faircube.measure(frame, **ROLES, control="x,kind", control_method="linear")
    assert first(found)["controlled_olift"] == pytest.approx(np.exp(fit.params["g"]), rel=1e-4)


def test_a_harsh_word_beside_a_textbook_line_does_not_stall_the_fit(tmp_path):
    rng, rows = np.random.default_rng(0), 6000
    g, number, kind = (
        rng.integers(0, 2, rows),
        rng.integers(36, 50, rows),
        rng.integers(0, 50, rows),
    )
    odds = np.select([kind == 0, kind == 1], [3.5, -2.5], (number - 43) / 3 - 3) + g / 2
    dti = np.select([kind == 0, kind == 1], ["high", "low"], number.astype(str))
    frame = pl.DataFrame({"g": g, "dti": dti, "y": (rng.random(rows) < expit(odds)).astype(int)})
    coded = frame.with_columns(x=number * (kind > 1), word=np.minimum(kind, 2))
    fit = smf.logit("y ~ g + x + C(word)", pandas_of(coded)).fit(disp=0)
    frame.write_csv(file := tmp_path / "loans.csv")
    found = faircube.measure(file, **ROLES, control="dti", control_method="linear")
    assert first(found)["controlled_olift"] == pytest.approx(np.exp(fit.params["g"]), rel=1e-5)
