"""A case gives the amount or the score of no fewer than five people, and tells if it was edited."""

import json
import re

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import one_in, slow, squeezed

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
    one_in(
        3,
        [
            lambda *x, **y: faircube.measure(*x, **y, **PAY),
            lambda *x, **y: faircube.discover(*x, **y, context="floor", **PAY),
            lambda *x, **y: faircube.measure(
                *x, **y, **PAY | {"protected": None}, probability="F=chance"
            ),
        ],
    ),
    ids=["measure", "discover", "probability"],
)
@pytest.mark.slow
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


@pytest.mark.slow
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
    is_large = ~is_top & (pl.col("depth") == 1)
    assert saved.filter(is_large).equals(found.findings.filter(is_large))
    assert largest(case) < 100_000 and f"{HERS:,}" not in written(case)
    assert faircube.verify(case).findings.is_empty()
    assert faircube.compare(case, case).findings.filter(is_top)["gap_new"][0] is None


def test_under_cluster_people_are_counted_and_not_their_records(payroll, tmp_path):
    months = pl.read_parquet(payroll).join(pl.DataFrame({"month": range(12)}), how="cross")
    case = tmp_path / "case"
    faircube.measure(months, by="floor", control="job", cluster="person", save=case, **PAY)
    assert largest(case) < 100_000


def staff(hers):
    """Her job, her sex in `gender`, and each other column after `pay`, mark her out."""
    rng, n = np.random.default_rng(3), 241
    is_her, years = np.arange(n) == 0, rng.integers(0, 30, n)
    sex, job = np.array(["F", "M"])[np.arange(n) % 2], np.arange(n) // 2 % 2
    pay = (44_000 + 500 * years - 2500 * (sex == "F") + rng.normal(0, 3000, n)).round()
    return pl.DataFrame(
        {
            "sex": sex,
            "years": years,
            "pay": np.where(is_her, hers, pay),
            "job": np.where(is_her, "chief", np.array(["clerk", "sales"])[job]),
            "gender": np.where(is_her, "X", sex),
            "options": is_her * 5000.5,
            "board": np.arange(n) < 9,
            "deputy": (np.arange(n) < 9) & ~is_her,
            "rating": pl.Series(rng.random(n)).scatter(0, None),
        }
    )


def less_the_strata(rows, steps):
    return rows.select((pl.col("n1") * pl.col("mean1") * (1 - 2 * pl.col("depth"))).sum()).item()


def less_the_men(rows, steps):
    women, men = (rows.filter(protected_words=f"gender is {x}").row(0, named=True) for x in "FM")
    return women["n2"] * women["mean2"] - men["n1"] * men["mean1"]


def by_the_steps(rows, steps):
    row = rows.row(0, named=True)
    return row["n1"] * steps["explained"][1] + row["mean2"] + row["controlled_gap"]


def by_the_two_gaps(rows, steps):
    row = rows.row(0, named=True)
    return row["n1"] * (row["gap"] - row["controlled_gap"]) + row["mean2"] + row["controlled_gap"]


def by_the_percentage(rows, steps):
    row = rows.row(0, named=True)
    others = row["mean2"] + row["controlled_gap"]
    mean = row["controlled_gap"] * (1 + 100 / row["controlled_gap_percent"])
    return row["n1"] * (mean - others) + others


def by_those_compared(rows, steps):
    row = rows.row(0, named=True)
    return row["n1"] * row["mean1"] - (row["n1"] - 1) * (row["mean2"] + steps["gap"][0])


def less_a_context(rows, steps):
    whole, part = (rows.filter(context_words=x) for x in ("board is true", "deputy is true"))
    return (whole["n1"] * whole["mean1"] - part["n1"] * part["mean1"]).item()


READERS = {
    "strata": (less_the_strata, {"by": "job", "threshold": "5%"}),
    "logs": (less_the_strata, {"by": "job", "log": True, "min_group": 1, "level": 0}),
    "groups": (less_the_men, {"protected": "gender", "reference": "rest", "control": "years"}),
    "named groups": (less_the_men, {"protected": ["gender=F", "gender=M"], "reference": "rest"}),
    "steps": (by_the_steps, {"control": "job"}),
    "number": (by_the_two_gaps, {"control": "options", "bins": "options=linear"}),
    "percentage": (by_the_percentage, {"control": "options", "bins": "options=linear"}),
    "unknown control": (by_those_compared, {"control": "rating", "control_method": "linear"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("reader", READERS)
def test_a_reader_who_subtracts_does_not_get_her_pay(reader, tmp_path):
    (guess, options), misses = READERS[reader], []
    for hers in (61_234, 77_123, 143_210, HERS, 654_321):
        live = faircube.measure(staff(hers), **PAY | options, save=(case := tmp_path / str(hers)))
        exact = guess(live.findings, live.tables.get("steps"))
        assert exact == pytest.approx(hers, rel=0.02)
        saved = {file.stem: pl.read_parquet(file) for file in case.glob("*.parquet")}
        misses.append(abs(guess(saved["findings"], saved.get("steps")) / hers - 1))
        assert_says_the_same(saved["findings"], live.findings)
    # A guess can be lucky, but the reader cannot tell which.
    assert np.mean(misses) > 0.05
    assert "Some means and gaps are rounded" in written(case) and not re.search(
        r"\bnan\b", written(case)
    )


def assert_says_the_same(saved, live):
    assert saved["verdict", "past_threshold"].equals(live["verdict", "past_threshold"])
    now, then = (x.filter(context="TRUE").row(0, named=True) for x in (saved, live))
    for gap, start in (("gap", ""), ("controlled_gap", "controlled_gap_")):
        lower, upper = start + "lower", start + "upper"
        if then.get(lower) is not None and then[lower] < then[upper]:
            assert now[lower] <= then[lower] < then[upper] <= now[upper]
            assert abs(now[gap] - then[gap]) <= (then[upper] - then[lower]) / 7.8


def test_the_contexts_of_a_search_cannot_be_subtracted(tmp_path):
    rows = staff(HERS).with_row_index()
    rows = rows.with_columns(
        pl.col("pay") - 15_000 * (pl.col("index").is_between(1, 60) & pl.col("sex").eq("F")),
        board=pl.col("index") <= 60,
        deputy=pl.col("index").is_between(1, 60),
    )
    live = faircube.discover(rows, context="board,deputy", depth=1, save=tmp_path / "case", **PAY)
    saved = pl.read_parquet(tmp_path / "case" / "findings.parquet")
    assert less_a_context(live.findings, None) == pytest.approx(HERS)
    assert less_a_context(saved, None) != pytest.approx(HERS, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "secret"),
    [
        ({"control": "years,options", "bins": "options=linear"}, {"options"}),
        slow({"control": "years,board,deputy"}, {"board is true", "deputy is true"}),
    ],
)
def test_terms_that_single_her_out_are_withheld(options, secret, tmp_path):
    case, source = tmp_path / "case", tmp_path / "pay.csv"
    staff(HERS).write_csv(source)
    live = faircube.measure(source, save=case, **PAY, **options)
    terms = pl.read_parquet(case / "coefficients.parquet")
    assert terms.columns == live.tables["coefficients"].columns
    assert set(terms.filter(role="withheld")["term"]) == {"intercept", *secret}
    like = pl.col("^controlled_gap(_lower|_upper)?$")
    assert (
        pl.read_parquet(case / "findings.parquet").select(like).equals(live.findings.select(like))
    )
    explained = faircube.explain(case, live.findings["id"][0]).findings
    assert explained["mean1"][0] == pytest.approx(live.findings["mean1"][0])
    assert faircube.verify(case).findings.is_empty()
    staff(HERS + 1).write_csv(source)
    assert "data" in faircube.verify(case).findings["kind"]


def test_a_case_with_nobody_to_single_out_is_exact(tmp_path):
    options = {
        "protected": "sex",
        "by": "job",
        "control": "years",
        "where": "years >= 0 AND options = 0",
    }
    live = faircube.measure(staff(HERS), **PAY | options, save=(case := tmp_path / "case"))
    for name, table in live.tables.items():
        assert pl.read_parquet(case / f"{name}.parquet").equals(table)
    assert "rounded" not in (case / "report.html").read_text()


def test_a_small_group_does_not_take_its_reference_with_it(tmp_path):
    options = {"protected": "gender", "reference": "gender=M", "min_group": 1}
    faircube.measure(staff(HERS), **PAY | options, save=(case := tmp_path / "case"))
    assert pl.read_parquet(case / "distributions.parquet")["n"].to_list() == [120, 120]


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


def test_a_heavy_row_of_a_survey_is_still_one_person(tmp_path):
    rng, case = np.random.default_rng(0), tmp_path / "case"
    risk, groups = rng.random(301), ["a", "b"] * 150 + ["c"]
    frame = pl.DataFrame({"group": groups, "risk": risk, "bad": rng.random(301) < risk, "w": 40.5})
    roles = {"score": "risk", "worse": "higher", "truth": "bad", "protected": "group"}
    live = faircube.scorecard(frame, cutoff=0.5, weight="w", save=case, **roles).findings
    saved = pl.read_parquet(case / "findings.parquet")
    assert live["brier"].null_count() == 0
    assert saved["brier"].is_null().to_list() == (live["n"] < 50).to_list() != [False] * len(live)
    for name in ("sweep", "calibration"):
        groups = pl.read_parquet(case / f"{name}.parquet")["protected"]
        assert len(groups) and not groups.str.contains("'c'").any()


@pytest.mark.parametrize("edited", ["findings.parquet", slow("manifest.json")])
@pytest.mark.slow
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
