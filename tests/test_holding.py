"""A searched set or range must show its gap within its own values, and on both scales."""

import duckdb
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import COUNTS, slow, squeezed
from statsmodels.stats.contingency_tables import StratifiedTable

import faircube

DENIED = {"adverse": "denied=1", "protected": "g=1", "context": "job"}
PAY = {"outcome": "pay", "worse": "lower", "protected": "g=1", "context": "job"}
POCKET = "\"job\" IN ('j0', 'j1', 'j2', 'j3')"
KINDS = {
    "decision": DENIED,
    "amount": PAY,
    "clusters": {**DENIED, "cluster": "team"},
    "strata": {**DENIED, "control": "site"},
    "regression": {**DENIED, "control": "x"},
    "amount with controls": {**PAY, "control": "x"},
}
EACH_KIND = pytest.mark.parametrize("kind", [x if x == "decision" else slow(x) for x in KINDS])


def staff(gap, mix, rows=8000):
    """Jobs 0 to 3 have this `gap`. There, by `mix`, the group has more of the harsh 2 and 3."""
    rng = np.random.default_rng(1)
    g, x = rng.integers(0, 2, rows), rng.normal(0, 1, rows)
    is_harsh = np.where(rng.random(rows) < mix, g, rng.integers(0, 2, rows))
    inside = rng.random(rows) < 0.35
    job = np.where(inside, 2 * is_harsh + rng.integers(0, 2, rows), rng.integers(4, 10, rows))
    harm = inside * (0.3 * is_harsh + gap * g) + 0.02 * x
    return pl.DataFrame(
        {
            **{"g": g, "job": np.char.add("j", job.astype(str)), "x": x},
            **{"site": rng.choice(["north", "south"], rows), "team": rng.integers(0, 900, rows)},
            "denied": (rng.random(rows) < 0.15 + harm).astype(int),
            "pay": 100 - 30 * harm + rng.normal(0, 10, rows),
        }
    )


@EACH_KIND
def test_a_set_that_only_pools_unlike_jobs_is_not_flagged(kind):
    result = faircube.discover(staff(gap=0, mix=0.85), **KINDS[kind], show="all")
    searched = result.findings.filter(pl.col("depth") > 0)
    assert searched.filter(held="job", raw_verdict="flagged").height
    assert "flagged" not in searched["verdict"] and not searched["headline"].any()
    assert "would be flagged, but for pooling" in squeezed(result)


@EACH_KIND
def test_a_headline_has_the_figure_within_its_own_values(kind):
    frame, control = staff(gap=0.3, mix=0.3), KINDS[kind].get("control")
    result = faircube.discover(frame, **KINDS[kind])
    row = result.findings.row(by_predicate=pl.col("headline"), named=True)
    assert (row["context"], row["held"], row["verdict"]) == (POCKET, "job", "flagged")
    assert "within the values or bands of job" in squeezed(result)
    own = frame.filter(pl.sql_expr(POCKET))
    x = own.select("g", "job", *["x"] * (control == "x")).to_dummies("job").to_numpy()
    if "amount" in kind:
        fit = sm.OLS(own["pay"].to_numpy(), x).fit(cov_type="HC3", use_t=True)
        ours = [row[f"controlled_gap{end}"] for end in ("", "_lower", "_upper")]
        assert ours == pytest.approx([fit.params[0], *fit.conf_int()[0]])
        assert row["gap"] < row["controlled_gap"] - 1
    elif kind in ("clusters", "regression"):
        fit = sm.Logit(own["denied"].to_numpy(), x).fit(disp=0)
        assert row["controlled_olift"] == pytest.approx(np.exp(fit.params[0]))
    else:
        strata = own.partition_by("job", *[control] * bool(control))
        tables = [np.histogram2d(each["g"], each["denied"], 2)[0] for each in strata]
        assert row["controlled_olift"] == pytest.approx(StratifiedTable(tables).oddsratio_pooled)
        ratio = StratifiedTable([each[::-1, ::-1] for each in tables]).riskratio_pooled
        assert row["controlled_slift"] == pytest.approx(ratio)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["decision", "amount", "strata"])
def test_a_held_finding_verifies_and_is_explained(kind, tmp_path):
    frame, case, file = staff(gap=0.3, mix=0.3), tmp_path / "case", tmp_path / "staff.parquet"
    frame.write_parquet(file)
    found = faircube.discover(file, **KINDS[kind], save=case)
    row = found.findings.row(by_predicate=pl.col("headline"), named=True)
    assert faircube.verify(case).findings.is_empty()
    explained = faircube.explain(case, row["id"], records=tmp_path / "behind.parquet")
    names = ["n1", "n2"] if "amount" in kind else COUNTS
    assert duckdb.sql(explained.sql).fetchall()[0][: len(names)] == tuple(row[x] for x in names)
    assert "within the values or bands of job" in squeezed(explained)
    if "items" in explained.tables:
        overall = found.findings.select(pl.coalesce("controlled_gap", "slift_d"))[0, 0]
        added = explained.tables["items"]["contribution"].item()
        assert overall + added == pytest.approx(row["controlled_gap"])
    behind = pl.read_parquet(tmp_path / "behind.parquet")
    assert behind.height == row["n1"] + row["n2"]
    if "residual" in behind:
        judged = row["controlled_gap"]
        assert behind.filter(side="group")["residual"].mean() == pytest.approx(judged, rel=1e-4)


@pytest.mark.slow
def test_a_saved_search_with_no_controls_withholds_a_rare_value_of_a_held_range(tmp_path):
    rng, case = np.random.default_rng(0), tmp_path / "case"
    g, grade = rng.integers(0, 2, 6000), rng.integers(0, 20, 6000)
    grade[grade == 16], grade[0] = 17, 16
    pay = 50_000 - 3000 * g * (grade > 12) + rng.normal(0, 3000, 6000)
    pay[0] = 31_234
    pl.DataFrame({"g": g, "age": 30 + grade, "pay": pay}).write_parquet(tmp_path / "pay.parquet")
    found = faircube.discover(tmp_path / "pay.parquet", **PAY | {"context": "age"}, save=case)
    assert found.findings.filter("headline")["held"].to_list() == ["age"]
    assert found.tables["coefficients"].filter(records=1)["estimate"].item() < -10_000
    saved = pl.read_parquet(case / "coefficients.parquet").filter(pl.col("records") < 5)
    assert set(saved["role"]) == {"withheld"} and saved["estimate"].is_null().all()
    assert faircube.verify(case).findings.is_empty()


def one_gap_everywhere(is_ratio):
    rng = np.random.default_rng(0)
    g, job = rng.integers(0, 2, 6000), rng.integers(0, 6, 6000)
    usual = (30_000 + 20_000 * job) * np.exp(rng.normal(0, 0.08, 6000))
    pay = usual * (1 - 0.1 * g) if is_ratio else usual - 5000 * g
    return pl.DataFrame({"g": g, "job": np.char.add("j", job.astype(str)), "pay": pay})


@pytest.mark.parametrize("log", [False, slow(True)])
def test_a_gap_that_is_even_on_the_other_scale_is_not_said_to_differ(log):
    frame, asked = one_gap_everywhere(is_ratio=not log), {**PAY, "log": log}
    del asked["context"]
    result = faircube.measure(frame, **asked, by="job")
    gaps = result.findings.filter(depth=1)["gap"]
    assert gaps.min() / gaps.max() > 2.5
    assert "is not shown to differ" in squeezed(result)
    uneven = frame.with_columns(pl.col("pay") - 4000 * pl.col("g") * (pl.col("job") == "j2"))
    assert "gap differs" in squeezed(faircube.measure(uneven, **asked, by="job"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log", "control"), [(False, None), (False, "job"), (True, None), (True, "job")]
)
def test_a_gap_that_is_even_on_the_other_scale_has_no_headline(log, control):
    result = faircube.discover(one_gap_everywhere(not log), **PAY, log=log, control=control)
    assert result.findings["verdict"][0] == "flagged"
    assert not result.findings["headline"].any()
