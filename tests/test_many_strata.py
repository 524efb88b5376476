"""--by with many values: one table, and a test of whether the gap differs among them."""

from datetime import date

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import in_full, slow, squeezed
from scipy.special import expit
from scipy.stats import chi2
from statsmodels.stats.meta_analysis import combine_effects

import faircube
from faircube.engine.settings import role_hints
from faircube.engine.stats.heterogeneity import of_counts
from faircube.engine.stats.tables import ContingencyTables

ROLES = {"adverse": "denied=true", "protected": "group=B"}
PAY = {"outcome": "pay", "worse": "lower", "protected": "group=B"}


def records(seed, strata, each, spread=0.0, skew=0.3):
    rng = np.random.default_rng(seed)
    n, officer = strata * each, np.repeat(np.arange(strata), each)
    is_b, x = rng.random(n) < 0.4, rng.normal(size=n)
    gap = (0.6 + spread * rng.normal(size=strata))[officer] * is_b
    base = rng.normal(0, 0.4, strata)[officer]
    return pl.DataFrame(
        {
            "officer": officer + 1,
            "group": np.where(is_b, "B", "A"),
            "x": x,
            "kind": np.where(x > 0, "p", "q"),
            "person": rng.permutation(n) // 2,
            "denied": rng.random(n) < expit(-1 + base + gap + 0.5 * x),
            "pay": 50 + 5 * (x - gap) + 10 * np.exp(skew * rng.normal(size=n)),
        }
    )


def tables(rng, sizes, share, base, spread=0.0):
    n1 = rng.binomial(sizes, share)
    own = base + rng.normal(0, 0.5, len(sizes))
    a1 = rng.binomial(n1, expit(own + 0.7 + spread * rng.normal(size=len(sizes))))
    return ContingencyTables.of(
        a1=a1, n1=n1, a2=rng.binomial(sizes - n1, expit(own)), n2=sizes - n1
    )


def tested(result):
    return result.tables["heterogeneity"].row(0, named=True)


tested.__test__ = False


def test_toronto_by_year(data):
    result = faircube.measure(
        data / "toronto_arrests.csv", adverse="released=No", protected="colour=Black", by="year"
    )
    test, screen = tested(result), in_full(result)
    assert (round(test["statistic"], 3), test["df"]) == (24.828, 5)
    assert "As an odds ratio, the gap differs among 6 strata (likelihood ratio 24.83" in screen
    places = [screen.partition("By year")[2].index(f"year is {year}") for year in range(1997, 2003)]
    assert places == sorted(places)


@pytest.mark.parametrize("base", [-1.5, 1])
@pytest.mark.parametrize("is_swapped", [False, True])
def test_likelihood_ratio_is_the_deviance_of_statsmodels(base, is_swapped):
    counts = tables(np.random.default_rng(1), np.full(7, 2000), 0.3, base, 0.2)
    counts = counts.swapped() if is_swapped else counts
    adverse, n = np.r_[counts.a1, counts.a2], np.r_[counts.n1, counts.n2]
    design = np.c_[np.tile(np.eye(7), (2, 1)), np.repeat([1, 0], 7)]
    fit = sm.GLM(np.c_[adverse, n - adverse], design, sm.families.Binomial()).fit()
    idle = ContingencyTables.of(a1=[0, 3, 0], n1=[9, 3, 0], a2=[0, 4, 2], n2=[5, 4, 8])
    found = of_counts(ContingencyTables.joined([counts, idle]))
    assert (found.method, found.strata, found.df) == ("likelihood_ratio", 7, fit.df_resid)
    assert (found.statistic, found.p) == pytest.approx((fit.deviance, chi2.sf(fit.deviance, 6)))


@pytest.mark.parametrize(
    ("sizes", "share", "base", "runs"),
    [
        ([20] * 300, 0.3, -1, 100),
        slow([20] * 300, 0.3, -1, 2000),
        slow([20] * 300, 0.1, -3, 2000),
        slow([3] * 500, 0.5, 0, 2000),
        slow([30] * 6, 0.3, -1, 2000),
        slow([150] * 100, 0.3, -1, 2000),
        slow([400] * 6, 0.3, -1, 2000),
        slow([5000] * 2 + [10] * 20, 0.3, -1, 2000),
    ],
)
def test_false_alarms_of_counts(sizes, share, base, runs):
    rng = np.random.default_rng(2)
    found = [of_counts(tables(rng, np.array(sizes), share, base)) for _ in range(runs)]
    alarms = np.mean([each.p is not None and each.p <= 0.05 for each in found])
    assert alarms <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)


def test_power_among_sparse_strata():
    rng = np.random.default_rng(3)
    found = [of_counts(tables(rng, np.full(300, 20), 0.3, -1, 0.8)) for _ in range(30)]
    assert {each.method for each in found} == {"conditional_score"}
    assert np.mean([each.p <= 0.05 for each in found]) >= 0.85


@pytest.mark.parametrize(
    ("counts", "why"),
    [
        (([3, 0], [9, 5], [2, 0], [9, 5]), "too_few_strata"),
        (([3, 4], [9, 9], [0, 0], [9, 9]), "separation"),
        (([2, 1], [3, 3], [1, 2], [3, 3]), "too_few_records"),
        (([1] * 40 + [0] * 20, [1] * 60, [0] * 40 + [1] * 20, [1] * 60), "too_few_records"),
    ],
)
def test_a_test_is_withheld_with_its_reason(counts, why):
    found = of_counts(
        ContingencyTables.of(**dict(zip(("a1", "n1", "a2", "n2"), counts, strict=True)))
    )
    assert (found.p, found.withheld) == (None, why)


@pytest.mark.slow
def test_many_officers_fit_a_screen_and_verify(tmp_path):
    records(4, 300, 20, spread=1).write_parquet(source := tmp_path / "stops.parquet")
    result = faircube.measure(source, **ROLES, by="officer", save=tmp_path / "case")
    screen, judged = str(result), result.findings.filter(depth=1).drop_nulls("verdict")
    assert result.findings.height == 301
    assert screen.count("\n") < 50
    assert f"And {judged.height - 6} more comparisons, none flagged" in squeezed(screen)
    assert f"{300 - judged.height} comparisons." in screen
    assert tested(result)["strata"] + tested(result)["left_out"] == 300
    assert "Worst first: 20 of" in (tmp_path / "case" / "report.html").read_text()
    assert faircube.verify(tmp_path / "case").figures["verified"]
    assert faircube.explain(tmp_path / "case", tested(result)["id"]).tables["heterogeneity"].height


@pytest.mark.parametrize("command", [faircube.measure, slow(faircube.discover)])
def test_dates_keep_their_order(command, tmp_path):
    days = pl.Series([date(2023 + month // 12, month % 12 + 1, 9) for month in range(8, 16)])
    frame = records(5, 8, 150).select(
        "group", "denied", day=pl.lit(days).gather(pl.col("officer") - 1)
    )
    result = command(frame, **ROLES, by="day", bins="day=month", save=tmp_path / "case")
    table = in_full(result).partition("In order of date")[2]
    places = [table.index(f"day is in {day:%Y-%m}") for day in days]
    assert places == sorted(places)
    assert "is not shown to differ" in in_full(result)
    assert "The gap over time" in (tmp_path / "case" / "report.html").read_text()


def test_cochrans_q_of_regressions_agrees_with_statsmodels():
    frame, fits = records(6, 5, 500, spread=0.5), []
    for own in frame.partition_by("officer"):
        design = np.c_[own["group"] == "B", own["x"], np.ones(own.height)].astype(float)
        fits.append(sm.OLS(own["pay"].to_numpy(), design).fit(cov_type="HC3"))
    q = combine_effects(*np.array([(x.params[0], x.bse[0] ** 2) for x in fits]).T).q
    result = faircube.measure(frame, **PAY, by="officer", control="x", control_method="linear")
    assert (tested(result)["statistic"], tested(result)["df"]) == pytest.approx((q, 4))
    assert chi2.sf(q, 4) <= tested(result)["p"] * (1 + 1e-6)
    assert "As a difference in means, the like-for-like gap differs" in in_full(result)
    lowest = result.findings.filter(depth=1).sort("controlled_gap_upper")["context"][0]
    assert str(result).partition("By officer")[2].split("officer is ")[1][0] == lowest[-1]


@pytest.mark.parametrize(
    "more", [{"control": "kind"}, slow({"control": "x"}), {"cluster": "person"}]
)
def test_cochrans_q_of_decisions_is_of_odds_ratios(more):
    result = faircube.measure(records(7, 5, 600, spread=0.7), **ROLES, by="officer", **more)
    rows = result.findings.filter(depth=1)
    if "control" in more:
        odds, upper = (np.log(rows[f"controlled_olift{x}"].to_numpy()) for x in ("", "_upper"))
        variances = ((upper - odds) / 1.959964) ** 2
    else:
        a1, n1, a2, n2 = rows["a1", "n1", "a2", "n2"].to_numpy().T
        odds, variances = (
            np.log(rows["olift"].to_numpy()),
            1 / a1 + 1 / (n1 - a1) + 1 / a2 + 1 / (n2 - a2),
        )
    assert (tested(result)["method"], tested(result)["scale"]) == ("cochran_q", "odds_ratio")
    assert tested(result)["statistic"] == pytest.approx(
        combine_effects(odds, variances).q, rel=0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize("roles", [PAY, {**ROLES, "control": "kind"}])
def test_false_alarms_of_estimates(roles):
    frames = (records(seed, 60, 70, skew=1) for seed in range(60))
    p = [tested(faircube.measure(frame, **roles, by="officer"))["p"] for frame in frames]
    assert np.mean(np.array(p) <= 0.05) <= 0.12


def test_a_reference_that_varies_is_not_tested():
    result = faircube.measure(
        records(8, 5, 60), adverse="denied=true", protected="group", reference="best", by="officer"
    )
    assert result.tables["heterogeneity"]["p"].null_count() == 2
    assert "is not tested, as under --reference best" in squeezed(result)


def test_ids_keep_their_values_and_amounts_their_bands():
    frame = records(9, 30, 20).with_columns(age=pl.col("officer") + 20, k=7000 + pl.col("officer"))

    def strata(**options):
        return faircube.measure(frame, **ROLES, **options).findings.height - 1

    assert (strata(by="k"), strata(by="age"), strata(by="officer", bins="officer=3")) == (30, 4, 3)


def test_a_numbered_place_is_no_straight_line():
    frame = records(10, 30, 60).rename({"officer": "precinct"})
    named = frame.with_columns(precinct=pl.format("p{}", "precinct"))
    one, other = (faircube.measure(x, **ROLES, control="precinct").findings for x in (frame, named))
    assert one["controlled_olift"][0] == pytest.approx(other["controlled_olift"][0])


def test_names_of_units_and_periods():
    assert all(map(role_hints.is_unit, ["officer", "Store No", "branchNumber", "loan_officer"]))
    assert all(map(role_hints.is_period, ["year", "fiscal_year", "Month"]))
    for name in ("years", "branch_size", "hours_per_week", "years_at_branch", "store_sales"):
        assert not (role_hints.is_unit(name) or role_hints.is_period(name))


def test_a_stratum_with_one_amount_does_not_show_that_the_gap_differs():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"sex": ["F", "M"] * 300, "job": np.repeat(list("abc"), 200)})
    pay = 50_000 + rng.normal(0, 3000, 600) - 2000 * (frame["sex"] == "F").to_numpy()
    frame = frame.with_columns(pay=np.where(frame["job"] == "a", 50_000.1, pay))
    result = faircube.measure(frame, outcome="pay", worse="lower", protected="sex=F", by="job")
    test = result.tables["heterogeneity"].row(0, named=True)
    assert (test["strata"], test["left_out"]) == (2, 1) and test["p"] > 0.05
