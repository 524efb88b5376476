"""The terms that a regression adds, against statsmodels on the design that the result prints."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import design_of, in_full, slow
from polars.testing import assert_frame_equal
from scipy.special import expit

import faircube
from faircube.engine import limits

PAY = {"outcome": "pay", "worse": "lower", "protected": "g=1"}
DENIED = {"adverse": "denied=1", "protected": "g=1"}
OUTCOMES = pytest.mark.parametrize("roles", [PAY, slow(DENIED)], ids=["amount", "decision"])


def ladders(seed=0, rows=2400, gap=-2):
    """Each job has a slope of its own, and the group has fewer years in the steepest."""
    rng = np.random.default_rng(seed)
    g, job = (rng.random(rows) < 0.4).astype(int), rng.integers(0, 3, rows)
    years = np.round(rng.uniform(0, 20, rows) + 5 * g * (1 - job), 1)
    merit = job * (years - 10) + gap * g
    return pl.DataFrame(
        {
            **{"g": g, "job": np.array(list("abc"))[job], "years": years},
            "site": rng.choice(["north", "south"], rows),
            "pay": 60 + merit + rng.normal(0, 2, rows),
            "denied": (rng.random(rows) < expit(-merit / 5)).astype(int),
        }
    )


def first(result):
    return result.findings.row(0, named=True)


def added(result, row=0):
    terms = result.tables["terms"].filter("added", id=result.findings["id"][row])
    return [f"{control} {form}" for control, form in terms["control", "form"].rows()]


def assert_refits(result, frame, at=0):
    """Every coefficient, and the group's robust error, are statsmodels' for the printed terms."""
    row = result.findings.row(at, named=True)
    frame = frame.filter(pl.sql_expr(row["context"]))
    terms, x = design_of(result, frame, row["id"])
    if "mean1" in row:
        fit = sm.OLS(frame["pay"].to_numpy(), x).fit(cov_type="HC3")
    else:
        fit = sm.Logit(frame["denied"].to_numpy(), x).fit(disp=0, cov_type="HC0", tol=1e-12)
    assert terms["estimate"].to_list() == pytest.approx(fit.params, rel=1e-4, abs=1e-6)
    assert terms["robust_error"][0] == pytest.approx(fit.bse[0], rel=1e-4)
    assert row["records_compared"] == frame.height


@OUTCOMES
def test_the_fit_is_that_of_the_printed_terms(roles):
    frame = ladders()
    result = faircube.measure(frame, **roles, control="job,years")
    assert_refits(result, frame)
    assert result.tables["terms"]["control", "form", "added"].rows() == [
        ("job", "as 3 levels", False),
        ("years", "as a line", False),
        ("years", "with a slope for each job", True),
    ]
    assert "years with a slope for each job" in in_full(result)
    linear = faircube.measure(frame, **roles, control="job,years", control_method="linear")
    assert_refits(linear, frame)
    assert not added(linear) and first(linear)["plain_gap"] is None
    assert first(result)["plain_gap"] == pytest.approx(first(linear)["controlled_gap"], rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "said"),
    [
        (lambda x, z: 4 * np.sin(x / 2), "bands"),
        (lambda x, z: 6 * (x > 13), "a step"),
        (lambda x, z: 6 * (x > 13) * (z < 8), " and "),
        (lambda x, z: (x - 10) * (z - 10) / 10, "each band of"),
    ],
    ids=["curve", "step", "corner", "product"],
)
@pytest.mark.parametrize("roles", [PAY, DENIED], ids=["amount", "decision"])
def test_each_kind_of_term_is_printed_as_it_was_fitted(roles, shape, said):
    rng = np.random.default_rng(1)
    g, (x, z) = rng.integers(0, 2, 4000), rng.integers(0, 400, (2, 4000)) / 20
    frame = pl.DataFrame({"g": g, "x": x, "z": z}).with_columns(
        pay=pl.Series(50 + shape(x, z) + rng.normal(0, 2, 4000)),
        denied=pl.Series(rng.random(4000) < expit(shape(x, z) / 3 - 0.5)).cast(int),
    )
    result = faircube.measure(frame, **roles, control="x,z")
    assert any(said in term for term in added(result))
    assert_refits(result, frame)


@pytest.mark.parametrize("most", [slow(limits.CHOSEN_ON), 600], ids=["whole", "sampled"])
@pytest.mark.parametrize("roles", [PAY, slow(DENIED)], ids=["amount", "decision"])
def test_row_order_and_threads_choose_nothing(roles, most, monkeypatch):
    monkeypatch.setattr(limits, "CHOSEN_ON", most)
    frame = ladders(2).with_columns(pl.col("pay") + 3 * (pl.col("years") > 12))
    one = faircube.measure(frame, **roles, control="job,years", threads=1)
    other = faircube.measure(frame.sort("pay"), **roles, control="job,years", threads=4)
    assert added(one) and added(one) == added(other)
    assert_frame_equal(one.findings, other.findings, rel_tol=1e-6)
    assert_refits(one, frame)


@pytest.mark.slow
@pytest.mark.parametrize("related", [{"cluster": "person"}, {"weight": "w"}], ids=str)
def test_like_records_of_many_clusters_are_sampled_evenly(related, monkeypatch):
    monkeypatch.setattr(limits, "CHOSEN_ON", 3000)
    rng, n = np.random.default_rng(0), 9000
    job, years = rng.integers(0, 4, n), rng.integers(0, 12, n)
    frame = ladders(0, n).with_columns(
        job=pl.Series(job).cast(str) + "th",
        years=years,
        person=np.arange(n) // 2,
        w=rng.uniform(1, 2, n),
        denied=pl.Series(rng.random(n) < expit(0.2 * job - 0.05 * years - 1)).cast(int),
    )
    asked = {**DENIED, "control": "job,years", "control_method": "regression", **related}
    assert added(faircube.measure(frame, **asked)) == []


@pytest.mark.slow
def test_a_table_long_enough_to_be_sampled_and_split_among_threads(tmp_path):
    frame, results = ladders(3, 3 * limits.CHOSEN_ON), []
    frame = frame.with_columns(pl.col("pay") + 0.2 * (pl.col("years") / 2).sin())
    for threads, rows in ((1, frame), (4, frame.sort("pay"))):
        rows.write_parquet(file := tmp_path / f"{threads}.parquet", row_group_size=10_000)
        results.append(faircube.measure(file, **PAY, control="job,years", threads=threads))
    assert len(added(results[0])) > 1 and added(results[0]) == added(results[1])
    assert_frame_equal(results[0].findings, results[1].findings, rel_tol=1e-6)
    assert_refits(results[0], frame)


@pytest.mark.slow
def test_each_stratum_has_the_terms_that_it_prints():
    frame = ladders(4, 4000).with_columns(
        pl.col("pay") + 5 * (pl.col("years") > 12) * (pl.col("site") == "north")
    )
    result = faircube.measure(frame, **PAY, control="job,years", by="site")
    for at in range(3):
        assert "years with a slope for each job" in added(result, at)
        assert_refits(result, frame, at)


@pytest.mark.slow
def test_a_person_who_is_repeated_asks_for_no_more_terms():
    once = ladders(5, 600).with_row_index("person")
    asked = {**PAY, "control": "job,years", "cluster": "person"}
    alone, repeated = (faircube.measure(pl.concat([once] * n), **asked) for n in (1, 8))
    assert added(repeated) == added(alone) == ["years with a slope for each job"]
    terms, x = design_of(repeated, once, first(repeated)["id"])
    fit = sm.OLS(once["pay"].to_numpy(), x).fit(cov_type="HC3")
    assert terms["estimate"][0] == pytest.approx(fit.params[0])
    assert terms["robust_error"][0] == pytest.approx(fit.bse[0], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("roles", [PAY, DENIED], ids=["amount", "decision"])
def test_probabilities_of_0_and_1_get_the_terms_and_the_gap_of_a_known_group(roles):
    frame = ladders(6).with_columns(chance=pl.col("g") * 1.0)
    known = faircube.measure(frame, **roles, control="job,years")
    roles = {**roles, "protected": None, "probability": "G=chance"}
    likely = faircube.measure(frame, **roles, control="job,years")
    assert "years with a slope for each job" in added(likely)
    assert first(likely)["controlled_gap"] == pytest.approx(first(known)["controlled_gap"], rel=0.1)
    assert "years with a slope for each job" in in_full(likely)


@pytest.mark.slow
def test_unknown_numbers_stay_in_beside_an_added_term():
    frame = ladders(7).with_columns(pl.when(pl.int_range(pl.len()) % 8 > 0).then("years"))
    result = faircube.measure(frame, **PAY, control="job,years")
    assert added(result) and "years is unknown" in result.tables["coefficients"]["term"]
    assert_refits(result, frame)
    linear = faircube.measure(frame, **PAY, control="job,years", control_method="linear")
    assert_refits(linear, frame.drop_nulls())
    assert "leaves out 300 records (12.5%)" in in_full(linear)


def lender(seed=0, rows=3000):
    """It denies by the score alone, and the group's scores are lower."""
    rng = np.random.default_rng(seed)
    g = (rng.random(rows) < 0.35).astype(int)
    score = rng.normal(710 - 50 * g, 50).round()
    denied = (rng.random(rows) < expit((650 - score) / 20)).astype(int)
    return pl.DataFrame({"g": g, "score": score, "denied": denied})


@pytest.mark.parametrize(
    ("code", "every"), [(8888, 10), slow(0, 10), slow(9_999_999_999, 3000)], ids=str
)
def test_a_value_far_from_the_rest_is_named_and_bends_no_line(code, every):
    is_coded = pl.int_range(pl.len()) % every == 0
    frame = lender().with_columns(score=pl.when(is_coded).then(code).otherwise("score"))
    result = faircube.measure(frame, **DENIED, control="score")
    said = "a few over 1000000000" if every == 3000 else code
    assert f"score with {said} apart, far from the rest: likely a code" in in_full(result)
    own = frame.with_columns(coded=is_coded, score=pl.col("score") * ~is_coded, one=1)
    # One record alone is fitted exactly.
    own = own.filter(coded=False).drop("coded") if every == 3000 else own
    x = own.drop("denied").to_numpy().astype(float)
    fit = sm.Logit(own["denied"].to_numpy(), x).fit(disp=0)
    assert first(result)["controlled_olift"] == pytest.approx(np.exp(fit.params[0]), rel=1e-5)
    assert first(result)["plain_gap"] > 0.15 > 3 * abs(first(result)["controlled_gap"])


@pytest.mark.slow
def test_the_bands_of_a_draft_leave_a_control_a_number(cli, tmp_path):
    frame = lender(1, 6000).select(
        "denied", fico="score", race=pl.when(g=1).then(pl.lit("Black")).otherwise(pl.lit("White"))
    )
    frame.write_csv(tmp_path / "loans.csv")
    cli("inspect", "loans.csv")
    assert "fico=" in (tmp_path / "audit.toml").read_text()
    drafted = faircube.measure(tmp_path / "audit.toml", control="fico")
    plain = faircube.measure(frame, adverse="denied=1", protected="race=Black", control="fico")
    row = drafted.findings.filter(protected=first(plain)["protected"]).row(0, named=True)
    assert (row["verdict"], row["raw_verdict"]) == ("within", "flagged")
    assert row["controlled_gap"] == pytest.approx(first(plain)["controlled_gap"])


@pytest.mark.parametrize("codes", [13, slow(120)])
def test_whole_numbers_that_name_things_become_levels(codes):
    rng = np.random.default_rng(codes)
    worth, place = rng.normal(11, 0.3, codes), rng.integers(0, codes, 900)
    g = (rng.random(900) < expit(4 * (11 - worth[place]))).astype(int)
    pay = np.exp(worth[place] + rng.normal(0, 0.05, 900))
    frame = pl.DataFrame({"g": g, "x": 1000 + 70 * place, "pay": pay})
    result = faircube.measure(frame, **PAY, log=True, control="x")
    fit = sm.OLS(np.log(pay), np.c_[g, np.eye(codes)[place]]).fit()
    assert first(result)["controlled_gap"] == pytest.approx(fit.params[0])
    assert first(result)["plain_gap"] < -0.1 and not first(result)["significant"]
    assert f"x as {len(set(place))} codes" in in_full(result)


def test_jobs_that_hold_one_side_are_named_and_not_counted_as_compared():
    jobs = {("aide", 1): 45, ("driver", 0): 45, ("clerk", 1): 55, ("clerk", 0): 55}
    rows = [(*job, 900 - 50 * job[1] + at % 7) for job, n in jobs.items() for at in range(n)]
    frame = pl.DataFrame(rows, ["job", "g", "pay"], orient="row")
    result = faircube.measure(frame, **PAY, control="job")
    row, said = first(result), in_full(result)
    assert (row["records_compared"], row["group_compared"]) == (110, 55)
    assert row["cost_to_close"] == pytest.approx(55 * 50)
    assert "110 of 200" in said and "55 of" in said and "aide" in said and "driver" in said


@pytest.mark.slow
def test_the_shares_of_joined_controls_do_not_depend_on_a_base_level():
    frame, shares = ladders(), []
    for names in ("abc", "cba"):
        named = frame.with_columns(pl.col("job").replace(list("abc"), list(names)))
        result = faircube.measure(named, **PAY, control="job,years")
        assert any("slope" in term for term in added(result))
        shares.append(result.tables["steps"]["explained"].drop_nulls().to_numpy())
    assert shares[0] == pytest.approx(shares[1])
    assert shares[0].sum() == pytest.approx(first(result)["gap"] - first(result)["controlled_gap"])


@pytest.mark.slow
def test_a_lone_value_is_not_called_none_of_those():
    frame = ladders().with_row_index()
    is_odd = (pl.col("index") < 8) & (pl.col("g") == 0)
    frame = frame.with_columns(years=pl.when(is_odd).then(900).otherwise("years"))
    frame = frame.with_columns(pay=pl.col("pay") + (pl.col("years").clip(0, 30) - 10) ** 2 / 5)
    said = in_full(faircube.measure(frame, **PAY, control="job,years"))
    assert "Only one side is found where years is 900" in said and "none of those" not in said


def test_one_persons_far_value_of_a_control_is_not_saved(tmp_path):
    rng = np.random.default_rng(0)
    before = np.append(rng.normal(60_000, 8_000, 599).round(), 2_517_311)
    pay = before.clip(0, 90_000) + rng.normal(0, 2_000, 600)
    frame = pl.DataFrame({"before": before, "pay": pay, "g": np.arange(600) % 2})
    result = faircube.measure(
        frame, outcome="pay", worse="lower", protected="g=1", control="before"
    )
    assert "before with a few over 1000000 apart" in in_full(result)
    result.save(tmp_path / "case")
    for file in (tmp_path / "case").iterdir():
        held = pl.read_parquet(file).write_json() if file.suffix == ".parquet" else file.read_text()
        assert "517311" not in held.replace(",", "").replace(".", "")


@pytest.mark.slow
def test_a_cut_off_within_a_year_of_dates_is_no_gap(tmp_path):
    """Those hired after June are denied, and the group was hired later in the year."""
    rng = np.random.default_rng(0)
    g = rng.integers(0, 2, 4000)
    day = np.where(rng.random(4000) < 0.4, rng.uniform(-11, 0, 4000), rng.beta(2 + g, 3 - g)) * 365
    columns = {
        "g": g,
        "hired": np.datetime64("2023-01-01") + day.astype(int),
        "denied": (rng.random(4000) < np.where(day > 181, 0.8, 0.2)).astype(int),
    }
    pl.DataFrame(columns).write_parquet(source := tmp_path / "staff.parquet")
    result = faircube.measure(source, **DENIED, control="hired", save=tmp_path / "case")
    assert abs(first(result)["controlled_gap"]) < 0.03 and first(result)["verdict"] != "flagged"
    assert any("2023-0" in term for term in result.tables["coefficients"]["term"])
    assert_refits(result, pl.DataFrame(columns))
    by_year = faircube.measure(source, **DENIED, control="hired", bins="hired=year")
    assert first(by_year)["controlled_gap"] > 0.1


@pytest.mark.slow
def test_a_date_enters_as_months_if_they_differ():
    rng = np.random.default_rng(3)
    day = np.datetime64("2023-01-01") + rng.integers(0, 365, 6000)
    harsh = rng.normal(size=12)[day.astype("datetime64[M]").astype(int) % 12]
    g = (rng.random(6000) < expit(harsh)).astype(int)
    frame = pl.DataFrame({"g": g, "day": day, "pay": rng.normal(60 - harsh, 2)})
    result = faircube.measure(frame, **PAY, control="day")
    assert added(result) == ["day as 12 months"]
    assert_refits(result, frame)


@pytest.mark.parametrize("days", [9, slow(400)])
def test_a_timestamp_holds_the_time_of_day(days):
    rng, n = np.random.default_rng(0), 4000
    g = rng.random(n) < 0.4
    is_night = rng.random(n) < np.where(g, 0.6, 0.2)
    hour = np.where(is_night, rng.integers(20, 30, n) % 24, rng.integers(6, 20, n))
    at = np.datetime64("2025-03-01", "ms") + (rng.integers(0, days, n) * 24 + hour) * 3_600_000
    y = rng.random(n) < np.where(is_night, 0.45, 0.15)
    frame = pl.DataFrame({"g": g.astype(int), "at": at, "y": y.astype(int)})
    result = faircube.measure(frame, adverse="y=1", protected="g=1", control="at")
    row = result.findings.row(0, named=True)
    assert row["controlled_gap_lower"] < 0 < row["controlled_gap_upper"] < row["plain_gap"]
    assert "by the hour of the day" in result.tables["terms"]["form"]


@pytest.mark.parametrize("jobs", [90, slow(400)])
def test_pay_set_for_each_job_in_each_office_is_no_gap(jobs):
    rng, n = np.random.default_rng(0), 6000
    job, office = rng.integers(0, jobs, 900), rng.integers(0, 40, 900)
    own, post = rng.normal(size=(jobs, 40))[job, office], rng.integers(0, 900, n)
    frame = pl.DataFrame(
        {
            "job": np.char.add("j", job[post].astype(str)),
            "office": np.char.add("o", office[post].astype(str)),
            "g": (rng.random(n) < expit(-own[post])).astype(int),
            "pay": 50 + 3 * own[post] + rng.normal(size=n),
        }
    )
    asked = {"outcome": "pay", "worse": "lower", "protected": "g=1", "control": "job,office"}
    row = faircube.measure(frame, **asked).findings.row(0, named=True)
    assert row["plain_gap"] < -0.5 < row["controlled_gap_lower"] < 0 < row["controlled_gap_upper"]
