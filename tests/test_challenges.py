"""A finding's cross-examination, against statsmodels, PySensemakr and simulation."""

import json
import math
import re

import challenges
import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import as_keywords, decisions, in_full, squeezed
from polars.testing import assert_frame_equal
from scipy import stats
from test_consent import listener  # noqa: F401

import faircube
from faircube.engine import limits
from faircube.engine.errors import InputError

DENIED = {"adverse": "denied", "protected": "sex=F"}
PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}
LINEAR = {"control": "years", "control_method": "linear"}
SENSITIVITY = ["robustness_value", "e_value", "e_value_limit"]
NOT_JUSTIFIED = "Explained is not justified"


def staff(*dropped, seed=0, n=1200, own=1.0):
    """Women have lower jobs, which make part of each gap. The rest is in the north."""
    rng = np.random.default_rng(seed)
    woman, north, years = rng.random(n) < 0.5, rng.random(n) < 0.4, rng.normal(10, 3, n).round(1)
    job = rng.binomial(3, np.where(woman, 0.35, 0.6))
    harm = 1.5 - job - 0.1 * (years - 10) + 2 * own * (woman & north)
    columns = {
        "sex": np.where(woman, "F", "M"),
        "years": years - woman,
        "job": np.array(["aide", "clerk", "lead", "chief"])[job],
        "site": np.where(north, "north", "south"),
        "noise": rng.normal(size=n).round(2),
        "w": rng.integers(1, 4, n),
        "denied": harm + rng.logistic(size=n) > 1,
        "pay": (50 - 4 * harm + rng.normal(0, 5, n)).round(2),
    }
    return pl.DataFrame(columns).drop(dropped)


def fitted(formula, frame, model=smf.ols, **options):
    frame = frame.with_columns(woman=pl.col("sex") == "F").cast({pl.Boolean: int})
    return model(formula, frame.to_pandas()).fit(**options)


def tried(result, *columns):
    rows = result.tables["challenges"]
    return rows.select(columns) if columns else rows


def assert_same_challenges(one, other):
    assert tried(one).height
    assert_frame_equal(tried(one), tried(other), rel_tol=1e-6)


def test_an_amounts_refits_are_those_of_statsmodels():
    frame = staff()
    found = faircube.measure(frame, **PAY, **LINEAR, challenge="noise,job")
    before = found.findings["controlled_gap"].item()
    assert tried(found)["column"].to_list() == ["job", "noise"]
    for row in tried(found).iter_rows(named=True):
        fit = fitted(f"pay ~ woman + years + {row['column']}", frame, cov_type="HC3")
        gap = fit.params["woman"]
        assert (row["gap"], row["explained"]) == pytest.approx((gap, 1 - gap / before))
        assert [row["lower"], row["upper"]] == pytest.approx([*fit.conf_int().loc["woman"]], 2e-3)
        assert row["survives"]
    gap, explained = tried(found, "gap", "explained").row(0)
    said = rf"job leaves {gap:.2f} \(.*\), {explained:.0%} less\."
    assert re.search(said, squeezed(found)) and squeezed(found).count(NOT_JUSTIFIED) == 1


@pytest.mark.slow
def test_a_decisions_refit_is_that_of_statsmodels_and_changes_no_finding():
    frame = staff("pay", own=0)
    found = faircube.measure(frame, **DENIED, **LINEAR, challenge="job")
    fit = fitted("denied ~ woman + years + job", frame, smf.logit, disp=0)
    women = frame.filter(sex="F")
    gap = women["denied"].mean() - fit.predict(women.with_columns(woman=0).to_pandas()).mean()
    assert tried(found, "gap", "survives").row(0) == (pytest.approx(gap, abs=1e-6), False)
    assert fit.pvalues["woman"] > 0.05 and "no longer significant" in squeezed(found)
    assert found.findings["verdict"].item() == "flagged"
    assert_frame_equal(found.findings, faircube.measure(frame, **DENIED, **LINEAR).findings)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:::sensemakr")
@pytest.mark.parametrize("controls", [[], ["years"], ["years", "job", "noise"]], ids=len)
def test_the_robustness_value_and_its_benchmark_are_those_of_sensemakr(controls):
    import sensemakr

    frame, options = staff(), {"control": controls, "control_method": "linear"}
    found = faircube.measure(frame, **PAY, **options if controls else {})
    fit = fitted(" + ".join(["pay ~ woman", *controls]), frame)
    expected = np.ravel(sensemakr.robustness_value(fit, "woman"))[0]
    assert found.findings.select(SENSITIVITY).row(0) == (pytest.approx(expected), None, None)
    if controls:
        [step] = found.tables["steps"].drop_nulls("of_outcome").iter_rows(named=True)
        assert step["control"] == ("job" if "job" in controls else "years")
        terms = [name for name in fit.params.index if name.startswith(step["control"])]
        of_group = fitted(" + ".join(["woman ~ 1", *controls]), frame)
        for name, model in (("of_outcome", fit), ("of_group", of_group)):
            left = 1 - np.ravel(sensemakr.group_partial_r2(model, terms))[0]
            # Each term after the first is allowed what it would explain by chance.
            assert step[name] == pytest.approx(1 - left * (1 + (len(terms) - 1) / fit.df_resid))
        assert f"the strongest control, {step['control']}, explains" in in_full(found)


def test_the_robustness_value_is_told_as_removing_the_gap():
    found, fit = faircube.measure(staff(), **PAY), fitted("pay ~ woman", staff())
    f2 = fit.tvalues["woman"] ** 2 / fit.df_resid
    value = (math.sqrt(f2**2 + 4 * f2) - f2) / 2
    assert found.findings["robustness_value"].item() == pytest.approx(value)
    assert f"To remove the gap, something unrecorded would have to explain {value:.1%}" in in_full(
        found
    )


def e_value(ratio):
    ratio = max(ratio, 1 / ratio)
    return ratio + math.sqrt(ratio * (ratio - 1))


@pytest.mark.parametrize(("a1", "nearer"), [(60, "slift_lower"), (10, "slift_upper"), (33, None)])
def test_e_values(a1, nearer):
    found = faircube.measure(
        decisions(a=(a1, 200), b=(30, 200)), adverse="denied=yes", protected="group=a"
    )
    row = found.findings.row(0, named=True)
    expected = (None, e_value(a1 / 30), e_value(row[nearer]) if nearer else 1)
    assert found.findings.select(SENSITIVITY).row(0) == pytest.approx(expected)
    assert (f"would have to be {e_value(a1 / 30):.2f} times as common" in in_full(found)) == bool(
        nearer
    )
    assert ("four times in five" in in_full(found)) == (not nearer)


@pytest.mark.slow
def test_a_controlled_e_value_is_of_the_controlled_ratio():
    row = faircube.measure(staff(), **DENIED, control="job").findings.row(0, named=True)
    expected = map(e_value, (row["controlled_slift"], row["controlled_slift_lower"]))
    assert [row["e_value"], row["e_value_limit"]] == pytest.approx([*expected])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"protected": "sex=F", "benchmark": 0.7},
        {"adverse": "denied", "probability": "F=chance"},
        {**PAY, "outcome": "bonus", "log": True},
    ],
    ids=["benchmark", "probability", "poisson"],
)
def test_no_sensitivity_where_its_formula_does_not_hold(options):
    chance = pl.when(sex="F").then(0.8).otherwise(0.2)
    frame = staff().with_columns(chance=chance, bonus=(pl.col("pay") - 45).clip(0))
    found = faircube.measure(frame, **options)
    assert found.findings.select(SENSITIVITY).row(0) == (None, None, None)
    assert "unrecorded" not in str(found)


def test_columns_that_leak_are_listed_and_not_tried():
    frame = staff("pay").with_columns(
        title=pl.col("sex").replace({"F": "Ms", "M": "Mr"}),
        letter=pl.when("denied").then(pl.lit("sorry")).otherwise(pl.lit("welcome")),
        badge=pl.int_range(pl.len()),
    )
    found = faircube.measure(frame, **DENIED, challenge="all", ignore="site")
    [note] = (each for each in found.notes if each.startswith("Not tried"))
    assert "title (determines" in note and "letter (determines the decision)" in note
    assert "badge (an identifier)" in note
    assert tried(found)["column"][0] == "job"
    assert not {"title", "letter", "badge", "site"} & {*tried(found)["column"]}


@pytest.mark.slow
def test_a_column_that_cannot_be_fitted_is_named_and_stops_nothing():
    row = pl.int_range(pl.len())
    frame = staff().with_columns(
        desk=pl.format("d{}", row.over("sex") + 500 * (pl.col("sex") == "F")),
        firm=pl.lit("ours"),
        tags=pl.concat_list("job"),
    )
    found = faircube.measure(frame, **PAY, control="years", challenge="desk,firm,tags,years,job")
    assert tried(found)["column"].to_list() == ["job"]
    for name in ("desk (", "firm (has one value)", "tags (nested", "years (already in the audit)"):
        assert name in " ".join(found.notes)
    with pytest.raises(InputError, match=as_keywords("--challenge")):
        faircube.measure(frame, **PAY, challenge="jobb")


@pytest.mark.slow
def test_a_gap_that_a_column_hid_or_reverses_is_told_so():
    frame = staff(own=0)
    for lift, said in ((4, "A gap is shown with one more column"), (2.5, ", the other way")):
        raised = frame.with_columns(pl.col("pay") + (lift - 1) * (pl.col("sex") == "F"))
        found = faircube.measure(raised, **PAY, challenge="job")
        assert said in squeezed(found) and not tried(found)["survives"].item()


@pytest.mark.slow
@pytest.mark.parametrize("cells", [limits.SAMPLED_CELLS, 100], ids=["whole", "sampled"])
def test_the_order_of_rows_changes_nothing(cells, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLED_CELLS", cells)
    frame = staff("denied", n=60_000)
    frame = frame.with_columns(pl.col("noise").shuffle(at).alias(f"x{at}") for at in range(6))
    one, other = (faircube.measure(x, **PAY, challenge="all") for x in (frame, frame.sort("pay")))
    assert_same_challenges(one, other)
    assert tried(one)["column"][0] == "job"


@pytest.mark.slow
@pytest.mark.parametrize("roles", [DENIED, PAY], ids=["decision", "amount"])
def test_weights_are_repeated_records(roles):
    frame, options = staff(n=500), {**roles, "challenge": "job", "cluster": "none"}
    repeated = frame[np.repeat(np.arange(frame.height), frame["w"])]
    weighted = faircube.measure(frame, **options, weight="w", weight_kind="counts")
    assert_same_challenges(weighted, faircube.measure(repeated, **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {**PAY, "weight": "share", "weight_kind": "survey"},
        {**DENIED, "weight": "share", "weight_kind": "survey"},
        {**DENIED, "cluster": "team"},
        {**DENIED, "truth": "noise < 0", "errors": "both"},
        {**PAY, "by": "site"},
        {**PAY, "outcome": "bonus", "log": True},
        {**PAY, "protected": ["sex", "site"]},
    ],
    ids=["survey", "survey of decisions", "clusters", "errors", "by", "poisson", "groups"],
)
def test_a_challenge_is_the_audit_with_that_control(options):
    frame = staff().with_columns(
        share=pl.col("w") * 1.37,
        team=pl.int_range(pl.len()) // 6,
        bonus=(pl.col("pay") - 45).clip(0),
    )
    found = faircube.measure(frame, **options, control="years", challenge="job")
    again = faircube.measure(frame, **options, control="years,job").findings.filter(context="TRUE")
    ends = {"gap": "controlled_gap", **{x: f"controlled_gap_{x}" for x in ("lower", "upper")}}
    assert_frame_equal(
        tried(found, "id", *ends), again.select("id", **ends), rel_tol=1e-5, check_row_order=False
    )
    assert "job" in str(found) and NOT_JUSTIFIED in squeezed(found)


@pytest.mark.slow
def test_surviving_allows_for_the_choice_of_a_reference():
    def challenged(a1, reference):
        frame = decisions(a=(a1, 400), b=(80, 400), c=(90, 400), d=(90, 400), e=(90, 400))
        roles = {"adverse": "denied=yes", "protected": "group=a", "reference": reference}
        return faircube.measure(frame.with_columns(x=x), **roles, challenge="x")

    # It is a little commoner among the group's denials, and so takes a little of the gap.
    row = pl.int_range(pl.len())
    x = (row % 2 == 0) & (row % 400 < 200) | (row < 400) & (row % 400).is_between(200, 225)
    x |= row < 20
    chosen, named = challenged(114, "auto"), challenged(114, "group=b")
    assert chosen.findings["significant"].item() and tried(chosen)["lower"].item() > 0
    assert (tried(chosen)["survives"].item(), tried(named)["survives"].item()) == (False, True)
    assert "A gap is shown" not in squeezed(challenged(106, "auto"))


def test_a_search_challenges_its_headlines_unasked():
    frame = staff("pay", "noise", "w", n=2000)
    found = faircube.discover(frame, **DENIED, depth=1, search="complete")
    row = found.findings.filter("headline").row(0, named=True)
    assert row["context_words"] == "site is north"
    first = tried(found).filter(id=row["id"]).row(0, named=True)
    north = frame.filter(site="north")
    fit, women = fitted("denied ~ woman + job", north, smf.logit, disp=0), north.filter(sex="F")
    gap = women["denied"].mean() - fit.predict(women.with_columns(woman=0).to_pandas()).mean()
    assert (first["column"], first["gap"]) == ("job", pytest.approx(gap, abs=1e-6))

    # With no budget, each of the m contexts has alpha / m.
    tested = int(re.search(r"(\d+) tested", in_full(found))[1])
    error = math.sqrt(1 / row["a1"] - 1 / row["n1"] + 1 / row["a2"] - 1 / row["n2"])
    least = row["slift"] * math.exp(stats.norm.ppf(0.05 / tested) * error)
    assert row["at_least"] == pytest.approx(least, rel=0.01)
    assert f"it is at least {row['at_least']:.2f} times the adverse rate" in in_full(found)
    assert found.findings["at_least"].is_not_null().equals(found.findings["headline"])


@pytest.mark.slow
@pytest.mark.parametrize("command", ["measure", "discover"])
def test_a_case_keeps_its_challenges_and_verify_checks_them(command, tmp_path):
    staff("denied").write_parquet(source := tmp_path / "staff.parquet")
    asked = {"challenge": "all"} if command == "measure" else {}
    found = getattr(faircube, command)(source, **PAY, **asked, save=(case := tmp_path / "case"))
    saved = pl.read_parquet(case / "challenges.parquet")
    assert saved["id", "column", "survives"].equals(tried(found, "id", "column", "survives"))
    assert saved.columns == tried(found).columns
    assert "one more control" in (case / "report.html").read_text()
    assert faircube.verify(case).findings.is_empty()
    saved.with_columns(pl.col("gap") / 2).write_parquet(case / "challenges.parquet")
    assert {*faircube.verify(case).findings["kind"]} == {"case", "finding"}


@pytest.mark.slow
def test_a_case_gives_away_nobodys_pay_through_a_challenge(tmp_path):
    row = pl.int_range(pl.len())
    frame = staff().with_columns(
        boss=row == 0, team=pl.when(row < 3).then(pl.lit("few")).otherwise("sex")
    )
    found = faircube.measure(frame, **PAY, challenge="boss,site", save=tmp_path / "one")
    saved = pl.read_parquet(tmp_path / "one/challenges.parquet")
    both = tried(found).join(saved, "column")
    exact = dict(both.select("column", pl.col("gap") == pl.col("gap_right")).rows())
    assert exact == {"boss": False, "site": True}
    assert both.filter(pl.col("lower_right") > pl.col("lower")).is_empty()

    few = {**PAY, "protected": "team=few", "min_group": 2}
    faircube.measure(frame, **few, challenge="years", save=tmp_path / "few")
    for name in ("challenges", "findings"):
        saved = pl.read_parquet(tmp_path / f"few/{name}.parquet")
        assert (
            saved.select(pl.col(pl.Float64))
            .drop("n1", "n2", strict=False)
            .unpivot()["value"]
            .is_null()
            .all()
        )


@pytest.mark.slow
def test_cases_compare_whatever_they_challenged(tmp_path):
    faircube.measure(staff(), **PAY, save=tmp_path / "old")
    faircube.measure(staff(seed=1), **PAY, challenge="all", ignore="w", save=tmp_path / "new")
    assert "ignore" not in str(faircube.compare(tmp_path / "old", tmp_path / "new"))


def test_explain_challenges_if_the_source_is_at_hand(tmp_path, listener):  # noqa: F811
    staff("denied", "noise", "w", "site", "years").write_parquet(
        source := tmp_path / "staff.parquet"
    )
    wanted = faircube.measure(source, **PAY, save=(case := tmp_path / "case")).findings["id"][0]

    def assert_untried(reason):
        found = faircube.explain(case, wanted)
        assert re.search(
            f"No other column was tried as a control. .*{reason}", " ".join(found.notes)
        )
        assert "robustness value" in squeezed(found) and "job" not in str(found)

    found = faircube.explain(case, wanted)
    assert_same_challenges(found, faircube.measure(source, **PAY, challenge="all"))
    assert "job leaves" in squeezed(found) and NOT_JUSTIFIED in squeezed(found)
    moved = source.rename(tmp_path / "moved.parquet")
    assert_untried("--source")
    assert_same_challenges(faircube.explain(case, wanted, source=moved), found)
    staff(seed=1).write_parquet(source)
    assert_untried("has changed")

    (address, callers), manifest = listener, json.loads((case / "manifest.json").read_text())
    manifest["settings"] |= {"source": f"postgresql://ann@{address}/bank", "table": "staff"}
    (case / "manifest.json").write_text(json.dumps(manifest))
    assert_untried("--connect")
    assert not callers


@pytest.mark.slow
def test_explain_shows_what_a_case_holds_without_its_source(tmp_path):
    staff("pay", n=2000).write_parquet(source := tmp_path / "staff.parquet")
    found = faircube.discover(source, **DENIED, save=tmp_path / "case")
    source.unlink()
    wanted = tried(found)["id"][0]
    assert tried(faircube.explain(tmp_path / "case", wanted)).equals(tried(found).filter(id=wanted))


@pytest.mark.slow
@pytest.mark.parametrize("name", challenges.TRIALS)
def test_each_claim_is_true_about_as_often_as_it_says(name):
    seeds = 10 if name.startswith("gap") else 3
    results = [challenges.TRIALS[name][0](seed) for seed in range(seeds)]
    assert True in results and challenges.is_on_target(name, results)


def managed():
    """Each of 300 managers treats the sexes alike, but women have the harsher ones."""
    rng = np.random.default_rng(0)
    manager = rng.integers(0, 300, 4500)
    harsh = rng.normal(size=300)[manager]
    columns = {
        "sex": np.where(harsh + rng.logistic(size=4500) > 1, "F", "M"),
        "denied": harsh + rng.logistic(size=4500) > 1.5,
        "manager": [f"m{x}" for x in manager],
    }
    return pl.DataFrame(columns)


@pytest.mark.slow
def test_a_cause_with_hundreds_of_values_is_tried():
    found = faircube.measure(managed(), **DENIED, challenge="all")
    strata = faircube.measure(managed(), **DENIED, control="manager").findings
    [(column, gap, survives)] = tried(found, "column", "gap", "survives").rows()
    assert (column, survives) == ("manager", False)
    assert gap == pytest.approx(strata["controlled_gap"].item(), abs=0.015)


@pytest.mark.slow
def test_a_search_under_a_flagged_gap_does_not_say_what_it_would_flag():
    frame = managed().with_columns(desk=pl.format("d{}", pl.int_range(pl.len()) % 3))
    said = squeezed(faircube.discover(frame.drop("manager"), **DENIED))
    assert "would be flagged at" not in said and "what explains the overall gap" in said
