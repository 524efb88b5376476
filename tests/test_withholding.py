"""A case gives the amount or the score of no fewer than five people, and tells if it was edited."""

import json

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import squeezed

import faircube

PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}
HERS, HIS = 412_345, 298_765


@pytest.fixture
def payroll(tmp_path):
    rng = np.random.default_rng(1)
    staff = {
        "sex": [*rng.choice(["F", "M"], 200), "F", "M"],
        "job": [*rng.choice(["clerk", "sales"], 200), "chief", "deputy"],
        "floor": [*rng.choice(["first", "second"], 200), "top", "top"],
        "pay": [*rng.normal(50_000, 3000, 200).round(), HERS, HIS],
    }
    frame = pl.DataFrame(staff, strict=False).with_row_index("person")
    frame.with_columns(chance=pl.col("sex").eq("F") * 1.0).write_parquet(tmp_path / "pay.parquet")
    return tmp_path / "pay.parquet"


def largest(case):
    """The largest estimate or mean in a case. Only the two at the top put one past 100,000."""
    figures = pl.selectors.matches("estimate|mean|median|gap|lower|upper") & pl.selectors.float()
    tables = (pl.read_parquet(file).select(figures) for file in case.glob("*.parquet"))
    return max(column.abs().max() or 0 for table in tables for column in table)


def written(case):
    return "".join((case / x).read_text() for x in ("audit.sql", "report.html", "findings.csv"))


@pytest.mark.parametrize(
    "run",
    [
        lambda *x, **y: faircube.measure(*x, **y, **PAY),
        lambda *x, **y: faircube.discover(*x, **y, context="floor", **PAY),
        lambda *x, **y: faircube.measure(
            *x, **y, **PAY | {"protected": None}, probability="F=chance"
        ),
    ],
    ids=["measure", "discover", "probability"],
)
def test_the_coefficient_of_a_rare_level_is_withheld_and_explain_refits_it(run, payroll, tmp_path):
    found = run(payroll, control="job", save=(case := tmp_path / "case"))
    terms = found.tables["coefficients"].filter(id=found.findings["id"][0])
    own = terms.filter(term="job is chief")["estimate"][0]
    assert own > 350_000 and largest(case) < 100_000
    digits = str(int(own))
    spellings = (digits, f"{round(own):,}", f"{digits[0]}.{digits[1:5]}")
    assert not [each for each in spellings if each in written(case)]
    saved = pl.read_parquet(case / "coefficients.parquet")
    assert set(saved.filter(role="withheld")["term"]) == {
        "intercept",
        "job is chief",
        "job is deputy",
    }
    duckdb.connect().execute((case / "audit.sql").read_text())
    assert faircube.verify(case).findings.is_empty()
    explained = faircube.explain(case, found.findings["id"][0]).tables["coefficients"]
    assert explained["estimate"].to_list() == pytest.approx(terms["estimate"].to_list())


def test_records_need_the_refit_and_the_finding_does_not(payroll, tmp_path):
    case, people = tmp_path / "case", tmp_path / "people.csv"
    row = faircube.measure(payroll, control="job", save=case, **PAY).findings.row(0, named=True)
    faircube.explain(case, row["id"], records=people)
    assert pl.read_csv(people).filter(job="deputy")["expected"][0] == pytest.approx(HIS)
    payroll.unlink()
    told = faircube.explain(case, row["id"])
    assert "job is chief withheld" in squeezed(told) and "no longer at" in told.notes[0]


def test_a_small_category_keeps_its_counts_and_loses_its_amounts(payroll, tmp_path):
    case = tmp_path / "case"
    found = faircube.measure(payroll, by="floor", threshold="5%", min_group=1, save=case, **PAY)
    is_top = pl.col("context").str.contains("top")
    assert found.findings.filter(is_top)["mean1"][0] == HERS
    saved = pl.read_parquet(case / "findings.parquet")
    assert saved.filter(is_top)["n1", "past_threshold", "mean1"].row(0) == (1, True, None)
    assert saved.filter(~is_top).equals(found.findings.filter(~is_top))
    assert largest(case) < 100_000 and f"{HERS:,}" not in written(case)
    assert faircube.verify(case).findings.is_empty()
    assert faircube.compare(case, case).findings.filter(is_top)["gap_new"][0] is None


def test_under_cluster_people_are_counted_and_not_their_records(payroll, tmp_path):
    months = pl.read_parquet(payroll).join(pl.DataFrame({"month": range(12)}), how="cross")
    case = tmp_path / "case"
    faircube.measure(months, by="floor", control="job", cluster="person", save=case, **PAY)
    assert largest(case) < 100_000


def test_a_scorecard_holds_no_score_of_a_few(tmp_path):
    rng, case = np.random.default_rng(0), tmp_path / "case"
    risk, groups = rng.random(303), ["a", "b"] * 145 + ["c"] * 12 + ["d"]
    frame = pl.DataFrame({"group": groups, "risk": risk, "bad": rng.random(303) < risk})
    frame.write_parquet(source := tmp_path / "scored.parquet")
    roles = {"score": "risk", "worse": "higher", "truth": "bad", "protected": "group"}
    live = faircube.scorecard(source, cutoff=0.5, save=case, **roles).tables
    saved = {name: pl.read_parquet(case / f"{name}.parquet") for name in live}
    assert live["calibration"]["n"].min() == 1 and saved["calibration"]["n"].min() >= 5
    assert saved["findings"].filter(n=1)["brier"].to_list() == [None]
    assert (
        risk.max() not in saved["calibration"]["high"]
        and risk.min() not in saved["sweep"]["cutoff"]
    )
    for (group,), rows in saved["sweep"].group_by("group"):
        own = frame.filter(group=group[-1])["risk"].to_numpy()
        assert np.bincount(np.digitize(own, rows["cutoff"]), minlength=rows.height + 1).min() >= 5
    assert faircube.verify(case).findings.is_empty()


@pytest.mark.parametrize("edited", ["findings.parquet", "manifest.json"])
def test_an_edited_case_says_so_wherever_it_is_read(edited, payroll, cli, tmp_path):
    case = tmp_path / "case"
    found = faircube.measure(payroll, save=case, **PAY).findings
    assert "changed after" not in cli("report", case).stderr
    if edited == "manifest.json":
        manifest = json.loads((case / edited).read_text())
        manifest["settings"]["worse"] = "higher"
        (case / edited).write_text(json.dumps(manifest))
    else:
        found.with_columns(verdict=pl.lit("within")).write_parquet(case / edited)
    warning = f"This case was changed after it was saved ({edited})"
    for command in (("report",), ("explain", found["id"][0]), ("query", "FROM findings")):
        assert warning in squeezed(cli(command[0], case, *command[1:]).stderr)
    assert warning in (case / "report.html").read_text()
