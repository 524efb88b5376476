"""A search under --control, --outcome and --cluster: only what is tested in full is flagged."""

import duckdb
import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import as_keywords, in_full, slow, squeezed
from polars.testing import assert_frame_equal
from scenarios import NO_BIAS, POCKETS
from scipy.stats import chi2

import faircube
from faircube.engine import limits


def searched(name, rows=10_000, source=None, **more):
    scenario = (POCKETS | NO_BIAS)[name]
    records = scenario.records(0, rows)
    if source:
        records.write_parquet(source)
    options = scenario.roles | scenario.options | {"context": "product,channel,ltv"} | more
    return records, faircube.discover(source or records, **options)


def headline(result):
    [row] = result.findings.filter("headline").to_dicts()
    return row


@pytest.fixture(scope="module")
def masked():
    return searched("masked")


def test_a_pocket_that_raw_rates_hide_is_fitted_on_its_own_records(masked):
    records, result = masked
    row = headline(result)
    assert row["context"] == "\"product\" = 'product 1'"
    assert row["raw_verdict"] not in ("flagged", "lead")
    own = records.filter("pocket").select("score", y=pl.col("denied") * 1, g=pl.col("grp") == "A")
    fit, blind = (
        smf.logit(formula, own.to_pandas()).fit(disp=0, cov_type="HC0")
        for formula in ("y ~ g + score", "y ~ score")
    )
    assert row["controlled_olift"] == pytest.approx(np.exp(fit.params["g[T.True]"]))
    assert row["controlled_p"] == pytest.approx(fit.pvalues["g[T.True]"], rel=1e-4)
    assert row["p_value"] >= chi2.sf(2 * (fit.llf - blind.llf), 1)
    assert "The controls reveal a gap that the raw counts hide." in in_full(result)
    assert "than like records of the reference would have" in in_full(result)


def test_only_the_contexts_that_were_tested_in_full_have_a_verdict(masked):
    _, result = masked
    rows = result.findings.filter(pl.col("depth") > 0)
    is_tested = rows["controlled_method"].is_not_null()
    assert 0 < is_tested.sum() < rows.height
    for column in ("verdict", "p_value", "p_adjusted"):
        assert rows[column].is_not_null().equals(is_tested)
    assert rows["raw_verdict"].null_count() == 0
    assert (rows.filter(verdict="flagged")["p_adjusted"] <= 0.05).all()
    assert f"Tested in full: {is_tested.sum()}. Only those have a verdict." in in_full(result)


def test_what_the_limit_leaves_untested_is_said(monkeypatch):
    monkeypatch.setattr(limits, "CONFIRMED", 1)
    _, result = searched("masked")
    assert headline(result)["context"] == "\"product\" = 'product 1'"
    assert result.findings[1:].filter(verdict="flagged").height == 1
    assert "more contexts passed the screen, but went untested" in squeezed(result)


def test_a_lender_with_a_pure_cut_off_is_not_accused():
    _, result = searched("cutoff")
    assert result.findings.filter(verdict="flagged").is_empty()
    raw = result.findings[1:].filter(raw_verdict="flagged").height
    said = f"The raw counts would flag {raw} contexts: {raw} only screened, and so with no verdict."
    assert f"No context is flagged like for like. {said}" in squeezed(result)
    assert "No leads either" not in squeezed(result)


def one_branch(rows=6000, **more):
    """Every woman in one branch is denied."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"branch": rng.choice(list("abcdefgh"), rows), "score": rng.random(rows)})
    frame = frame.with_columns(female=rng.random(rows) < 0.5, denied=rng.random(rows) < 0.2)
    denied = pl.col("denied") | (pl.col("female") & (pl.col("branch") == "c"))
    return frame.with_columns(denied=denied, **more)


@pytest.mark.slow
@pytest.mark.parametrize("control", [None, "score"])
def test_a_pocket_where_the_whole_group_is_denied_is_named_and_no_wider(control):
    result = faircube.discover(
        one_branch(), adverse="denied", protected="female=true", control=control
    )
    assert headline(result)["context"] == "\"branch\" = 'c'"
    assert not control or "within bands of the controls it is past" in squeezed(result)


def test_a_gap_that_left_with_the_unknown_controls_is_not_said_to_be_removed():
    frame = one_branch(30_000, score=pl.when(pl.col("branch") != "c").then("score"))
    asked = {"adverse": "denied", "protected": "female=true", "control": "score"}
    assert faircube.measure(frame, **asked).findings["verdict"][0] == "flagged"
    result = faircube.measure(frame, **asked, control_method="linear")
    assert result.findings["verdict"][0] == "within"
    assert "under half of the raw gap to begin with" in squeezed(result)


@pytest.mark.parametrize("command", [faircube.measure, faircube.discover])
def test_an_amount_whose_groups_are_too_small_has_no_verdict(command):
    result = command(one_branch().head(6), outcome="score", worse="lower", protected="female=true")
    assert result.findings["verdict"].to_list() == [None]
    assert "Too small to judge" in str(result)


@pytest.mark.slow
def test_a_pay_pocket_has_the_figures_of_its_own_regression(tmp_path):
    source, case = tmp_path / "pay.parquet", tmp_path / "case"
    records, result = searched("pay_pocket", 20_000, source, save=case)
    row = headline(result)
    assert row["context"] == "\"channel\" = 'channel 0' AND \"product\" = 'product 1'"
    own = records.filter("pocket").with_columns(g=(pl.col("grp") == "A") * 1).to_pandas()
    fit = smf.ols("np.log(pay) ~ g + score", own).fit(cov_type="HC3", use_t=True)
    assert row["controlled_gap"] == pytest.approx(fit.params["g"])
    assert row["controlled_gap_upper"] == pytest.approx(fit.conf_int().loc["g", 1])
    assert row["median1"] == own[own.g == 1].pay.median()
    assert f"like for like {np.expm1(fit.params['g']):+.1%}" in squeezed(result)
    assert faircube.verify(case).findings.is_empty()
    explained = faircube.explain(case, row["id"], records=tmp_path / "people.parquet")
    assert duckdb.sql(explained.sql).fetchall()[0][:2] == (row["n1"], row["n2"])
    people = pl.read_parquet(tmp_path / "people.parquet").filter(side="group")
    assert people["log_residual"].mean() == pytest.approx(row["controlled_gap"])
    assert "where channel is channel 0 and product is product 1" in squeezed(
        (case / "report.html").read_text()
    )


def test_a_clustered_context_is_no_surer_than_when_it_is_planned():
    records, result = searched("repeat_pocket", 20_000)
    row = headline(result)
    options = {"adverse": "denied", "protected": "grp=A", "cluster": "person"}
    alone = faircube.measure(records, where=row["context"], **options).findings.row(0, named=True)
    for column in ("a1", "n2", "clusters", "design_effect", "lower", "upper"):
        assert row[column] == pytest.approx(alone[column])
    assert row["p_value"] >= alone["p_value"] * (1 - 1e-6)
    untested = result.findings.filter(pl.col("clusters").is_null())
    assert untested.height and untested["lower", "p_gap", "verdict"].count().row(0) == (0, 0, 0)


def test_a_search_tells_of_repeated_people_once(cli, tmp_path):
    NO_BIAS["repeat"].records(1, 10_000).write_parquet(tmp_path / "a.parquet")
    flags = ("--adverse", "denied", "--protected", "grp=A", "--context", "branch,term")
    done = cli("discover", "a.parquet", *flags)
    assert squeezed(done.stdout + done.stderr).count("add --cluster none") == 1


@pytest.mark.parametrize("name", [slow("masked"), "pay_pocket", slow("repeat_pocket")])
@pytest.mark.slow
def test_findings_do_not_depend_on_the_order_of_rows_or_on_threads(name):
    records, result = searched(name, 150_000 if name == "masked" else 10_000, threads=2)
    scenario = POCKETS[name]
    options = scenario.roles | scenario.options | {"context": "product,channel,ltv"}
    shuffled = faircube.discover(
        records.sample(fraction=1, shuffle=True, seed=1), threads=1, **options
    )
    assert_frame_equal(shuffled.findings, result.findings, rel_tol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "more",
    [
        {"depth": 4, "context": "product,channel,ltv,term"},
        {"plan": "bitmap"},
        {"show": "headlines"},
        {"search": "complete", "control_method": "regression"},
        {"multiplicity": "bh", "control_method": "regression"},
        {"measure": "slift_max", "threshold": 1.25},
        {"bins": "score=20"},
    ],
    ids=str,
)
def test_other_settings_find_the_same_pocket(more):
    _, result = searched("masked", 20_000, **more)
    assert headline(result)["context"] == "\"product\" = 'product 1'"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"reference": "best", "control": None}, "needs a fixed reference in a search"),
        ({"min_adverse": 5}, "--min-adverse is about a decision"),
    ],
)
def test_options_that_do_not_fit_a_number_are_refused(more, message):
    with pytest.raises(faircube.InputError, match=as_keywords(message)):
        searched("pay_none", 100, **more)
