"""Survey weights, against a linearised variance written by hand."""

import duckdb
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import COUNTS, design_of, in_full, one_row_in, squeezed
from scipy.special import expit
from scipy.stats import norm

import faircube

DENIED = {"adverse": "denied=1", "protected": "g=1"}
PAY = {"outcome": "pay", "worse": "lower", "protected": "g=1"}
SURVEY = {"weight": "w", "weight_kind": "survey"}
ROWS, Z = 1500, norm.ppf(0.975)


def survey(seed=0, b=0.8, rows=ROWS):
    rng = np.random.default_rng(seed)
    g, x = rng.integers(0, 2, rows), rng.normal(0, 1, rows)
    denied = (rng.random(rows) < expit(x + b * g - 1.2)).astype(int)
    return pl.DataFrame(
        {
            **{"g": g, "x": x, "denied": denied, "w": np.ceil(rng.lognormal(4.5, 0.7, rows))},
            "pay": 50 + 3 * x - 2 * b * g + rng.normal(0, 5, rows),
            "area": rng.choice(["north", "south"], rows),
            "stage": (1 - denied) * rng.integers(1, 3, rows),
            "chance": 0.1 + 0.8 * g,
        }
    )


def first(result):
    return result.findings.row(0, named=True)


def mean_and_variance(frame, column):
    y, w = frame[column].to_numpy(), frame["w"].to_numpy()
    mean = np.average(y, weights=w)
    return mean, np.sum((w * (y - mean)) ** 2) / w.sum() ** 2


def sides(frame, column):
    return [mean_and_variance(frame.filter(g=g), column) for g in (1, 0)]


def test_a_ratio_of_rates_has_the_linearised_error():
    frame = survey()
    result = faircube.measure(frame, **DENIED, **SURVEY, measure="slift", threshold=1.25)
    row, ((p1, v1), (p2, v2)) = first(result), sides(frame, "denied")
    assert (row["p1"], row["p2"]) == pytest.approx((p1, p2))
    error = np.log(row["upper"] / row["lower"]) / (2 * Z)
    assert error == pytest.approx(np.sqrt(v1 / p1**2 + v2 / p2**2), rel=0.015)
    assert norm.isf(row["p_gap"] / 2) == pytest.approx((p1 - p2) / np.sqrt(v1 + v2), rel=0.04)
    assert "w was taken as a survey's weight" in in_full(result)
    assert "sample 1,500 rows" in in_full(result)


@pytest.mark.slow
def test_a_gap_in_means_has_the_linearised_error():
    frame = survey()
    row = first(faircube.measure(frame, **PAY, **SURVEY))
    (m1, v1), (m2, v2) = sides(frame, "pay")
    assert row["gap"] == pytest.approx(m1 - m2)
    assert (row["upper"] - row["lower"]) / (2 * Z) == pytest.approx(np.sqrt(v1 + v2), rel=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("roles", [DENIED, PAY], ids=["decision", "amount"])
@pytest.mark.parametrize("cluster", [None, "unit"])
def test_a_regression_has_the_linearised_error(roles, cluster):
    frame = survey().sort("g", "pay").with_columns(unit=pl.int_range(ROWS) // 3)
    result = faircube.measure(frame, **roles, **SURVEY, control="x,area", cluster=cluster or "none")
    terms, x = design_of(result, frame, first(result)["id"])
    y, w = frame["pay" if roles is PAY else "denied"].to_numpy(), frame["w"].to_numpy()
    family = sm.families.Gaussian() if roles is PAY else sm.families.Binomial()
    fit = sm.GLM(y, x, family, var_weights=w).fit()
    information = x.T * (w * family.variance(fit.mu)) @ x
    influence = np.linalg.solve(information, x.T * (w * (y - fit.mu)))[0]
    error = np.linalg.norm(influence.reshape(-1, 3 if cluster else 1).sum(axis=1))
    assert terms["estimate"].to_list() == pytest.approx(fit.params, rel=1e-5)
    assert terms["robust_error"][0] == pytest.approx(error, rel=0.02)


@pytest.mark.parametrize(
    ("total", "options"),
    one_row_in(
        9,
        [
            (total, options)
            for options in (DENIED, {**DENIED, "control": "x"}, {**PAY, "control": "x"})
            for total in (ROWS, 1, 3.3e8)
        ],
    ),
    ids=str,
)
def test_the_scale_of_the_weights_changes_only_the_counts(total, options, tmp_path):
    whole = survey()
    frame = whole.with_columns(pl.col("w") * total / pl.col("w").sum())
    frame.write_parquet(file := tmp_path / "survey.parquet")
    found, expected = (faircube.measure(x, **options, **SURVEY) for x in (file, whole))
    row, other = first(found), first(expected)
    figures = pl.selectors.matches("^(controlled_)?(p[12]|mean[12]|gap|slift|lower|upper)")
    for name in found.findings.select(figures).columns:
        assert row[name] == pytest.approx(other[name], rel=1e-3), name
    assert np.log(row["p_gap"]) == pytest.approx(np.log(other["p_gap"]), rel=1e-3)
    assert (row["verdict"], row["caution"]) == (other["verdict"], None)
    # Shares of a whole are counted as records of mean weight 1.
    records = ROWS if total == 1 else total
    assert found.records["used"] == pytest.approx(records, rel=1e-5)
    for name in row.keys() & {*COUNTS, "records_compared", "group_compared", "cost_to_close"}:
        share = other[name] / whole["w"].sum()
        assert row[name] == pytest.approx(share * records, rel=1e-4, abs=0.51), name
    again = duckdb.sql(found.sql).pl().row(0, named=True)
    for name in again.keys() & row.keys():
        is_count = name in COUNTS
        assert again[name] == (pytest.approx(row[name], abs=0.51 if is_count else 1e-6))
    assert {"n1", "n2"} < again.keys()


def kind_of(frame, weight):
    said = squeezed(faircube.measure(frame, **DENIED, weight=weight))
    words = {
        "survey": "was taken as a survey",
        "counts": "was taken as a count",
        "either": "may hold",
    }
    return next(kind for kind, x in words.items() if f"{weight} {x}" in said)


@pytest.mark.parametrize(
    ("name", "times", "kind"),
    one_row_in(
        4,
        [
            ("PWGTP", 1, "survey"),
            ("sample_weight", 1, "survey"),
            ("n", 0.37, "survey"),
            ("n", 1, "counts"),
            ("loanCount", 1, "counts"),
            ("weight", 1, "either"),
        ],
    ),
)
def test_the_kind_is_told_by_fractions_or_by_name(name, times, kind):
    frame = survey(rows=200).select("g", "denied", "x", (pl.col("w") * times).alias(name))
    assert kind_of(frame, name) == kind


@pytest.mark.slow
def test_rows_that_are_the_cells_of_a_table_are_counts():
    frame = survey().select("g", "denied", "area", "w")
    assert kind_of(frame.group_by("g", "denied", "area").sum(), "w") == "counts"
    assert kind_of(frame, "w") == "either"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "b"), [(DENIED, 0.55), ({**DENIED, "control": "x"}, 0.8), (PAY, 0.8)], ids=str
)
def test_there_is_no_verdict_where_the_kind_would_change_it(more, b):
    def verdict(frame, kind):
        return first(faircube.measure(frame, **more, weight="w", weight_kind=kind))["verdict"]

    frame = survey(b=b, rows=300)
    assert verdict(frame, "counts") == "flagged" != verdict(frame, "survey")
    result = faircube.measure(frame, **more, weight="w", fail_on="unjudged")
    assert (first(result)["verdict"], first(result)["caution"]) == (None, "weight_kind")
    assert "There is no verdict, as it depends on what the weights are" in squeezed(result)
    assert result.gate.failed and "depends on" in result.gate.unjudged[0]
    assert verdict(survey(b=2), None) == "flagged"


@pytest.mark.slow
def test_a_search_of_a_survey_with_no_gap_finds_none():
    frame = survey(b=0, rows=3000).select("g", "denied", "x", "area", "w")
    assert (
        faircube.discover(frame, **DENIED, weight="w", weight_kind="counts")
        .findings["headline"]
        .any()
    )
    for more in (SURVEY, {"weight": "w"}):
        assert "flagged" not in faircube.discover(frame, **DENIED, **more).findings["verdict"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{**DENIED, "by": "area"}, {**PAY, "control": "x"}], ids=str)
def test_a_case_of_fractions_verifies_explains_and_compares(options, tmp_path):
    rows = []
    for seed, b in enumerate((0, 1.5)):
        frame = survey(seed, b).with_columns(pl.col("w") / 117)
        frame.write_csv(file := tmp_path / f"{seed}.csv")
        rows.append(
            first(faircube.measure(file, **options, weight="w", save=tmp_path / f"c{seed}"))
        )
    case, row = tmp_path / "c1", rows[1]
    assert faircube.verify(case).findings.is_empty()
    explained = faircube.explain(case, row["id"], records=tmp_path / "behind.csv")
    again = duckdb.sql(explained.sql).pl().row(0, named=True)
    assert (again["n1"], again["n2"]) == pytest.approx((row["n1"], row["n2"]), abs=0.51)
    assert pl.read_csv(tmp_path / "behind.csv").height == ROWS
    change = first(faircube.compare(tmp_path / "c0", case))
    if "by" in options:
        both = (survey(0, 0), survey(1, 1.5))
        error = np.sqrt(sum(v for each in both for _, v in sides(each, "denied")))
        ours = (change["change_upper"] - change["change_lower"]) / (2 * Z)
        assert ours == pytest.approx(error, rel=0.05)
    assert change["n1_new"] == row["n1"] and change["result"] == "widened"


VARIANTS = {
    "funnel": (faircube.measure, {"stages": "stage=0,1,2", "protected": "g=1"}),
    "errors": (faircube.measure, {**DENIED, "truth": "x > 0", "errors": "both"}),
    "benchmark": (faircube.measure, {"benchmark": "0.6", "protected": "g=1"}),
    "peers": (faircube.measure, {"benchmark": "area=south", "protected": "g=1"}),
    "probabilities": (faircube.measure, {"adverse": "denied=1", "probability": "G=chance"}),
    "search": (faircube.discover, {**DENIED, "context": "area,x"}),
    "scorecard": (
        faircube.scorecard,
        {"score": "pay", "worse": "lower", "cutoff": 48, "truth": "denied=1", "protected": "g=1"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_goes_by_the_sample_and_counts_in_records(name, tmp_path):
    """Weights of 2.5 each say no more than none, and no figure is left in working units."""
    command, options = VARIANTS[name]
    survey().with_columns(w=2.5).write_parquet(file := tmp_path / "survey.parquet")
    found = command(file, **options, weight="w", save=tmp_path / "case")
    plain = command(file, **options)
    assert found.records["used"] == pytest.approx(2.5 * plain.records["used"], abs=1)
    for table, rows in found.tables.items():
        figures = rows.select(pl.selectors.numeric().cast(pl.Float64).abs())
        large = [x.name for x in figures if x.is_between(4 * ROWS, np.inf, "none").any()]
        assert not large, table
    ours, theirs = first(found), first(plain)
    of = "selection_rate_gap_" * (name == "scorecard")
    widths = [x[f"{of}upper"] - x[f"{of}lower"] for x in (ours, theirs)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)
    assert faircube.verify(tmp_path / "case").findings.is_empty()


@pytest.mark.slow
def test_a_file_of_counts_is_worth_the_same_beside_fractional_weights(tmp_path):
    (outside := tmp_path / "outside.csv").write_text("g,count\n1,240\n0,160\n")
    near_one = np.random.default_rng(0).uniform(0.97, 1.03, ROWS)
    seen = []
    for kind, weight in (("plain", None), ("survey", "w")):
        cases = [tmp_path / f"{kind}{seed}" for seed in (0, 1)]
        for seed, case in enumerate(cases):
            frame = survey(seed).select("g", w=near_one)
            row = first(
                faircube.measure(
                    frame, protected="g=1", benchmark=outside, weight=weight, save=case
                )
            )
        change = first(faircube.compare(*cases))
        seen.append([row["z"], row["peers"], change["change_upper"] - change["change_lower"]])
    assert seen[1] == pytest.approx(seen[0], rel=0.03)


def test_indirect_does_not_test_a_surveys_weights_as_counts():
    rows = survey().rename({"w": "PWGTP"}).select("denied", "chance", "PWGTP")
    asked = {"adverse": "denied=1", "probability": "A=chance", "weight": "PWGTP"}
    with pytest.raises(faircube.InputError, match="looks like a survey's weight"):
        faircube.indirect(rows, **asked)
    assert faircube.indirect(rows, **asked, level=0).findings.height


def test_weights_that_average_one_are_rounded_alike_whatever_their_last_digits():
    frame = survey().with_columns(w=pl.col("w") / pl.col("w").mean())
    nudged = (frame.with_columns(pl.col("w") * (1 + x)) for x in (-1e-14, 1e-14))
    one, other = (first(faircube.measure(x, **DENIED, **SURVEY)) for x in nudged)
    assert one["slift"] == other["slift"]
