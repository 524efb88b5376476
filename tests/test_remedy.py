"""--exposure, --remedy and the comparators of an amount, on a firm and a lender with known gaps."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from helpers import in_full, slow, squeezed

import faircube

PAY = {"protected": "sex=F", "outcome": "pay", "worse": "lower", "control": "job,years"}
PAY |= {"control_method": "linear", "exposure": "fte"}
RATE = {"protected": "group=B", "worse": "higher", "control": "score", "exposure": "balance"}
WOMAN = "I(sex == 'F')[T.True]"


def firm(n=500, gap=0.06, zeros=0.0):
    rng = np.random.default_rng(1)
    sex, job, years = rng.choice(["F", "M"], n), rng.integers(0, 3, n), rng.uniform(0, 20, n)
    logs = 10.5 + 0.15 * job + 0.01 * years - gap * (sex == "F") + rng.normal(0, 0.05, n)
    is_unpaid = rng.random(n) < zeros * (1 + (sex == "F"))
    return pl.DataFrame(
        {
            **{"employee_id": range(n), "sex": sex, "job": np.array(["a", "b", "c"])[job]},
            **{"years": years, "fte": rng.choice([0.5, 1], n)},
            "pay": np.exp(logs).round(2) * ~is_unpaid,
        }
    )


def lender(n=400):
    rng = np.random.default_rng(2)
    group, score = rng.choice(["A", "B"], n), rng.normal(700, 40, n).round()
    rate = 6.5 - (score - 700) / 100 + 0.2 * (group == "B") + rng.normal(0, 0.3, n)
    balance = rng.integers(100, 400, n) * 1000
    return pl.DataFrame({"group": group, "score": score, "rate": rate, "balance": balance})


def saved(rows, folder, **options):
    rows.write_parquet(source := folder.with_suffix(".parquet"))
    return faircube.measure(source, save=folder, **options).findings["id"][0]


def planned(rows, folder, budget=None, **options):
    """Give the plan, and what the screen says of it."""
    finding, file = saved(rows, folder / "before", **options), folder / "plan.parquet"
    said = faircube.explain(folder / "before", finding, remedy=file, budget=budget)
    return pl.read_parquet(file), squeezed(str(said))


def raised(rows, plan):
    rows = rows.join(
        plan["employee_id", "adjustment"], "employee_id", "left", maintain_order="left"
    )
    return rows.with_columns(pl.col("pay") + pl.col("adjustment").fill_null(0)).drop("adjustment")


def fitted(rows, kind="log"):
    formula = f"{'np.log(pay)' if kind == 'log' else 'pay'} ~ I(sex == 'F') + job + years"
    if kind == "poisson":
        return smf.glm(formula, rows.to_pandas(), family=sm.families.Poisson()).fit()
    return smf.ols(formula, rows.to_pandas()).fit()


@pytest.mark.parametrize("kind", ["log", slow("level"), slow("poisson")])
def test_a_plan_closes_a_planted_gap_by_one_rule(kind, tmp_path):
    rows = firm(zeros=0.1 * (kind == "poisson"))
    options = PAY | {"log": kind != "level"} | ({"bins": "pay=linear"} if kind == "poisson" else {})
    plan, said = planned(rows, tmp_path, **options)
    before, after = fitted(rows, kind), fitted(raised(rows, plan), kind)
    assert before.params[WOMAN] < 0 and abs(after.params[WOMAN] / before.params[WOMAN]) < 1e-5
    as_men = before.predict(plan.with_columns(sex=pl.lit("M")).to_pandas()).to_numpy()
    pay, expected, more = (plan[x].to_numpy() for x in ("pay", "expected", "adjustment"))
    assert expected == pytest.approx(np.exp(as_men) if kind == "log" else as_men, rel=1e-6)
    assert plan["sex"].to_list() == ["F"] * (rows["sex"] == "F").sum()
    # Nobody is cut. Those who are raised end level, short of expected, and nobody is left lower.
    reached = (pay + more) / expected
    assert (
        more.min() == 0 and reached[more > 0] == pytest.approx(reached.min()) and reached.min() <= 1
    )
    assert plan["cost"].to_numpy() == pytest.approx(more * plan["fte"].to_numpy())
    assert "and none after" in said and f"cost {plan['cost'].sum():,.0f} " in said
    assert f"raises {(more > 0).sum()} of the group's {plan.height}" in said
    assert said.count("may itself be unlawful") == 1
    assert kind == "poisson" or f"R² = {before.rsquared:.2f}" in said


@pytest.mark.slow
def test_a_paired_comparison_shows_the_change(tmp_path):
    plan, _ = planned(firm(), tmp_path, **PAY, log=True)
    saved(raised(firm(), plan), tmp_path / "after", **PAY, log=True)
    [row] = faircube.compare(tmp_path / "before", tmp_path / "after").findings.to_dicts()
    assert (row["paired"], row["result"]) == (True, "narrowed")
    assert row["change"] == pytest.approx(-fitted(firm()).params[WOMAN], rel=1e-4)


@pytest.mark.parametrize("budget", [slow(0), slow(100_000)])
def test_the_budget_holds(budget, tmp_path):
    plan, said = planned(firm(), tmp_path, budget, **PAY, log=True)
    assert budget - 1 < plan["cost"].sum() <= budget
    left = np.expm1(fitted(raised(firm(), plan)).params[WOMAN])
    assert left < -0.01 and f"and {left:.1%} after" in said


@pytest.mark.slow
def test_who_has_no_like_reference_and_whom_to_check_first(tmp_path):
    who = pl.col("employee_id")
    alone, odd = (firm().filter(sex=x)["employee_id"][:n] for x, n in (("F", 6), ("M", 1)))
    rows = firm().with_columns(
        job=pl.when(who.is_in(alone.implode())).then(pl.lit("nurse")).otherwise("job"),
        pay=pl.when(who == odd[0]).then(pl.col("pay") * 1.6).otherwise("pay"),
    )
    plan, said = planned(rows, tmp_path, **PAY, log=True)
    assert plan.tail(6)["job"].to_list() == ["nurse"] * 6 and plan["adjustment"].null_count() == 6
    assert "6 have no like record of the reference" in said
    assert f"pay expected {odd[0]} " in said.partition("To check first")[2]
    assert abs(fitted(raised(rows, plan)).params[WOMAN]) < 1e-7


@pytest.mark.slow
def test_a_gap_in_the_group_s_favour_gets_no_raise_and_a_decision_no_plan(tmp_path):
    plan, said = planned(firm(gap=-0.05), tmp_path, **PAY, log=True)
    assert plan["adjustment"].sum() == 0 and "there may be none to close" in said
    finding = saved(firm(), tmp_path / "decided", protected="sex=F", adverse="job=a")
    with pytest.raises(faircube.InputError, match="judged gap in an amount"):
        faircube.explain(tmp_path / "decided", finding, remedy=tmp_path / "none.csv")


@pytest.mark.slow
def test_the_cost_of_a_gap_in_pay_is_for_the_time_worked():
    found = faircube.measure(firm(), **PAY).findings["cost_to_close"].item()
    gap = fitted(firm(), "level").params[WOMAN]
    assert found == pytest.approx(-gap * firm().filter(sex="F")["fte"].sum())


@pytest.mark.parametrize(
    ("name", "times", "unit"),
    [
        ("rate", 1, "6.5 is 6.5%"),
        slow("rate", 0.01, "0.065 is 6.5%"),
        slow("rate_bps", 100, "basis points"),
    ],
)
def test_a_rate_costs_the_same_in_any_unit(name, times, unit):
    rows = lender()
    gap = smf.ols("rate ~ group + score", rows.to_pandas()).fit().params.iloc[1]
    cost = gap / 100 * rows.filter(group="B")["balance"].sum()
    found = faircube.measure(
        rows.with_columns(**{name: rows["rate"] * times}), outcome=name, **RATE
    )
    assert found.findings["cost_to_close"].item() == pytest.approx(cost)
    said = in_full(found)
    assert unit in said and f"basis points {100 * gap:+.1f} " in said
    assert f"{round(cost, -2):,.0f} in the first year" in said


@pytest.mark.slow
def test_an_unclear_unit_and_a_negative_exposure_are_refused():
    for change, said in (
        (pl.col("rate") * 10, "Say which in its name"),
        (-pl.col("balance"), "negative"),
    ):
        with pytest.raises(faircube.InputError, match=said):
            faircube.measure(lender().with_columns(change), outcome="rate", **RATE)


@pytest.mark.slow
def test_a_price_is_remedied_by_refunds(tmp_path):
    plan, said = planned(lender(), tmp_path, outcome="rate", **RATE)
    lowered = plan.with_columns(pl.col("rate") - pl.col("adjustment"))
    rows = pl.concat([lender().filter(group="A"), lowered.select(lender().columns)])
    assert abs(smf.ols("rate ~ group + score", rows.to_pandas()).fit().params.iloc[1]) < 1e-7
    assert plan["adjustment"].min() == 0
    assert lowered.filter(pl.col("adjustment") > 0, pl.col("rate") < pl.col("expected")).is_empty()
    cost = (plan["adjustment"] / 100 * plan["balance"]).sum()
    assert "A plan of refunds" in said and f"cost {cost:,.0f} in the first year" in said


@pytest.mark.slow
def test_the_comparators_of_an_amount_are_alike_and_paid_apart(tmp_path):
    finding = saved(firm(), tmp_path / "case", **PAY)
    faircube.explain(tmp_path / "case", finding, comparators=tmp_path / "pairs.parquet")
    pairs = pl.read_parquet(tmp_path / "pairs.parquet")
    for direction, sexes in (("against the group", "FM"), ("for the group", "MF")):
        less, more = (pairs.filter(direction=direction, sex=x) for x in sexes)
        assert less.height >= 10 and less["job"].equals(more["job"])
        assert less["difference"].to_numpy() == pytest.approx(
            (more["pay"] - less["pay"]).to_numpy()
        )
        assert less["difference"].min() > 0 and less["difference"].is_sorted(descending=True)
        for one, other in zip(less.to_dicts(), more["years"], strict=True):
            others = firm().filter(sex=sexes[1], job=one["job"])["years"]
            assert abs(other - one["years"]) == pytest.approx((others - one["years"]).abs().min())


def test_only_the_groups_own_levels_are_named_and_the_rest_are_counted(tmp_path):
    jobs = ["shared"] * 200 + [f"job {at % 12}" for at in range(60)]
    frame = pl.DataFrame(
        {
            "sex": ["F"] * 260 + ["M"] * 240,
            "job": jobs + ["shared"] * 200 + ["driver"] * 40,
            "pay": np.random.default_rng(0).normal(100, 5, 500) - 5 * (np.arange(500) < 260),
        }
    )
    frame.write_csv(tmp_path / "pay.csv")
    options = {"outcome": "pay", "worse": "lower", "protected": "sex=F", "control": "job"}
    found = faircube.measure(tmp_path / "pay.csv", **options, save=tmp_path / "case")
    plan = faircube.explain(tmp_path / "case", found.findings["id"][0], remedy=tmp_path / "a.csv")
    said = squeezed(plan).partition("Only the group is found where ")[2].partition(". ")[0]
    assert said.count("job is job") == 10 and said.endswith("; and 2 more")
