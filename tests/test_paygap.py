"""The statutory returns: against pandas, the government's guidance, and a county's payroll."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
import statsmodels.formula.api as smf
from engines import load_postgres
from helpers import slow, squeezed
from polars.testing import assert_frame_equal

import faircube

EU = {"rules": "eu", "protected": "sex", "outcome": "pay"}
UK = EU | {"rules": "uk"}
FULL = EU | {"variable": "bonus", "hours": "hours", "category": "grade", "by": "firm"}
FLAGS = ["--rules", "eu", "--protected", "sex", "--outcome", "pay", "--category", "grade"]


def staff(n=600, seed=0):
    rng = np.random.default_rng(seed)
    sex, grade, years = rng.choice(["F", "M"], n), rng.integers(1, 4, n), rng.uniform(0, 20, n)
    logs = 10.4 + 0.1 * grade + 0.01 * years - 0.1 * (sex == "F") * (grade == 2)
    return pl.DataFrame(
        {
            **{"firm": rng.choice(["north", "south"], n), "sex": sex, "grade": grade},
            "years": years,
            "pay": np.exp(logs + rng.normal(0, 0.05, n)).round(2),
            "bonus": (rng.random(n) < 0.6) * rng.uniform(500, 5000, n).round(2),
            "hours": rng.choice([1500, 1720, 1800], n),
        }
    )


def people(*blocks):
    """Each block is a grade, a sex, an amount, and how many have it."""
    rows = [(grade, sex, float(pay)) for grade, sex, pay, n in blocks for _ in range(n)]
    return pl.DataFrame(rows, ["grade", "sex", "pay"], orient="row")


def figure(result, name, column="gap", category=None):
    rows = result.findings.filter(pl.col("category").eq_missing(category), figure=name)
    return rows[column].item()


def held(folder):
    """Everything that a saved folder says, as text."""
    files = (x for x in folder.rglob("*") if x.is_file())
    return " ".join(
        pl.read_parquet(x).write_json() if x.suffix == ".parquet" else x.read_text() for x in files
    )


def test_a_county_s_return(data):
    found = faircube.paygap(
        data / "montgomery_salaries.csv",
        **EU | {"protected": "Gender", "outcome": "Base_Salary", "category": "Grade"},
        variable="Overtime_Pay,Longevity_Pay",
    )
    gaps = {"mean": 13.6919, "median": 12.3892}
    gaps |= {"mean_variable": 54.9156, "median_variable": 60.3927}
    gaps |= {"mean_variable_all": 70.3559, "median_variable_all": 99.5726}
    assert {x: round(figure(found, x), 4) for x in gaps} == gaps
    assert [round(figure(found, "receiving", x), 4) for x in ("women", "men")] == [50.8253, 77.298]
    grades = {"10": [33.543, 83.170], "23": [8.055, 58.235], "A1": [-1.153, -30.246]}
    for grade, expected in grades.items():
        own = (figure(found, f"mean_{x}", category=grade) for x in ("basic", "variable"))
        assert [round(x, 3) for x in own] == expected
    means = found.findings.filter(pl.col("category").is_not_null(), figure="mean")
    past = means.filter("past_threshold")
    assert (means.height, means["past_threshold"].null_count(), past.height) == (98, 15, 38)
    assert past.filter(pl.min_horizontal("n_women", "n_men") < 5)["gap"].count() == 11
    assert "In 38 of the 83 with both sexes" in squeezed(str(found))


@pytest.mark.slow
def test_the_guide_s_commands_run_on_a_county_s_payroll(data, cli, tmp_path):
    guide = (Path(__file__).parent.parent / "docs/pay.md").read_text().replace("\\\n", "")
    shutil.copy(data / "montgomery_salaries.csv", tmp_path / "payroll.csv")
    [settings] = re.findall("```toml\n(.*?)```", guide, re.DOTALL)
    (tmp_path / "audit.toml").write_text(settings)
    lines = "".join(re.findall("```sh\n(.*?)```", guide, re.DOTALL)).splitlines()
    assert "cost 400,000" in [squeezed(cli(*x.split()[1:]).stdout) for x in lines][-1]


def test_every_amount_of_every_employer_agrees_with_pandas():
    rows = staff()
    table = rows.to_pandas().astype({"grade": str})
    found = faircube.paygap(rows, **FULL).findings
    assert found.height == 2 * (11 + 10 + 2 * 3 * 3) and found["id"].is_unique().all()
    for row in found.filter(~pl.col("figure").str.starts_with("quarter")).iter_rows(named=True):
        own = table[table.firm == row["employer"]]
        own = own[own.grade == row["category"]] if row["category"] else own
        way, _, part = row["figure"].partition("_")
        own = own[own.bonus > 0] if part == "variable" and not row["category"] else own
        x = {"": own.pay + own.bonus, "basic": own.pay}.get(part, own.bonus)
        x = x / own.hours if row["basis"] == "hourly" else x
        x, way = (100 * (own.bonus > 0), "mean") if way == "receiving" else (x, way)
        women, men = x.groupby(own.sex).agg(way)
        assert (row["women"], row["men"]) == pytest.approx((women, men))
        assert [row["n_women"], row["n_men"]] == list(own.groupby("sex").size())
        if row["figure"] != "receiving":
            assert row["gap"] == pytest.approx(100 * (men - women) / men)


@pytest.mark.parametrize("n", [slow(40), slow(41), 42, slow(43)])
def test_quarters_hold_whole_people(n):
    rows = staff(n)
    sizes = n // 4 + np.array([[0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 1, 0], [1, 1, 1, 0]][n % 4])
    quarters = np.split(rows.sort("pay")["sex"].to_numpy(), sizes.cumsum()[:3])
    found = faircube.paygap(rows, **UK).findings.filter(pl.col("figure").str.starts_with("q"))
    assert found["n_women", "n_men"].rows() == [(sum(x == "F"), sum(x == "M")) for x in quarters]


def test_the_quarters_of_the_british_guidance_under_the_government_s_names(tmp_path):
    counts = [(187, 925), (110, 1001), (298, 813), (750, 361)]
    blocks = [
        ("a", x, 10 + at, n)
        for at, two in enumerate(counts)
        for x, n in zip("MF", two, strict=True)
    ]
    found = faircube.paygap(people(*blocks), **UK)
    sizes = [sum(figure(found, f"quarter{at}", x) for x in ("n_women", "n_men")) for at in "1234"]
    assert sizes == [1112, 1111, 1111, 1111]
    found.write(tmp_path / "return.csv")
    [filed] = pl.read_csv(tmp_path / "return.csv").to_dicts()
    quarters = ("Lower", "LowerMiddle", "UpperMiddle", "Top")
    assert [filed[f"Female{x}Quartile"] for x in quarters] == [83.2, 90.1, 73.2, 32.5]
    assert set(filed) == {
        *(f"Diff{x}{y}Percent" for x in ("Mean", "Median") for y in ("Hourly", "Bonus")),
        *("MaleBonusPercent", "FemaleBonusPercent"),
        *(f"{x}{y}Quartile" for x in ("Male", "Female") for y in quarters),
    }


def test_a_tie_is_split_in_its_own_mix():
    """Of 36 women and 4 men on one rate, 10 fall in the lower quarter and 30 in the next."""
    rows = people(("a", "M", 9, 20), ("a", "F", 10, 36), ("a", "M", 10, 4), ("a", "M", 12, 60))
    found = faircube.paygap(rows, **UK)
    counts = [[figure(found, f"quarter{at}", x) for x in ("n_women", "n_men")] for at in "12"]
    assert counts == [[9, 20 + 1], [27, 3]]


def test_the_gaps_of_the_british_guidance():
    def around(median, mean, n):
        """Just over half are on the median, and the rest make up the mean."""
        most = n // 2 + 1
        return [median] * most + [(mean * n - median * most) / (n - most)] * (n - most)

    rows = pl.DataFrame(
        {
            "sex": ["M"] * 1375 + ["F"] * 3125,
            "pay": [*around(15.0, 17.51, 1375), *around(14.0, 15.13, 3125)],
            "bonus": [
                *(*around(2300.0, 1650, 1300), *[0.0] * 75),
                *(*around(2225.0, 1490, 2000), *[None] * 1125),
            ],
        }
    )
    found = faircube.paygap(rows, **UK, variable="bonus")
    assert [round(figure(found, x), 2) for x in ("mean", "median")] == [13.59, 6.67]
    assert [round(figure(found, f"{x}_variable"), 1) for x in ("mean", "median")] == [9.7, 3.3]
    assert [round(figure(found, "receiving", x), 1) for x in ("men", "women")] == [94.5, 64.0]
    assert "A blank was taken as none: bonus for 1,125." in found.notes


@pytest.mark.slow
def test_someone_on_leave_counts_only_for_the_bonus():
    rows = staff().with_columns(leave=pl.col("years") < 3)
    found = faircube.paygap(rows, **UK, variable="bonus", full_pay="leave=false")
    for name, among, x in (
        ("mean", ~rows["leave"], "pay"),
        ("mean_variable", rows["bonus"] > 0, "bonus"),
    ):
        assert figure(found, name, "women") == pytest.approx(rows.filter(among, sex="F")[x].mean())


def test_exactly_five_percent_either_way_triggers_however_small_the_category():
    pairs = {"a": (95, 100), "b": (19.95, 21), "c": (17.29, 18.2), "d": (42, 40), "e": (47.51, 50)}
    blocks = [(k, x, pay, 1) for k, two in pairs.items() for x, pay in zip("FM", two, strict=True)]
    rows = people(*blocks, ("f", "M", 60, 1), ("f", "X", 60, 1), ("f", None, 60, 1))
    found = faircube.paygap(rows, **EU, category="grade", fail_on="flagged")
    past = [figure(found, "mean", "past_threshold", x) for x in "abcdef"]
    assert past == [True, True, True, True, False, None] and found.gate.failed
    said = squeezed(str(found))
    assert "In 4 of the 5 with both sexes" in said and "With one sex, and so no gap: f." in said
    assert "13 read, 11 used" in said


@pytest.mark.slow
def test_the_like_for_like_gap_has_the_legal_sign():
    rows = staff()
    found = faircube.paygap(rows, **FULL, control="years").findings.drop_nulls("controlled_gap")
    assert found.height == 2 * (1 + 3)
    for row in found.iter_rows(named=True):
        own = rows.filter(firm=row["employer"])
        own = own.filter(grade=int(row["category"])) if row["category"] else own
        fit = smf.ols(
            "np.log((pay + bonus) / hours) ~ I(sex == 'F') + years", own.to_pandas()
        ).fit()
        assert row["controlled_gap"] == pytest.approx(-100 * np.expm1(fit.params.iloc[1]), abs=0.1)
        assert row["controlled_gap_lower"] < row["controlled_gap"] < row["controlled_gap_upper"]


def at_row(row, column, value):
    own = pl.when(pl.int_range(pl.len()) == row - 1).then(value).otherwise(column)
    return staff(60).with_columns(own.alias(column))


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (at_row(7, "hours", 0), FULL, "hours is 0, negative or blank for 1 .* row 7 .*`where`"),
        slow(at_row(3, "pay", -40_000), EU, "pay is negative for 1 .* row 3 "),
        slow(at_row(3, "bonus", -5), FULL, "bonus is negative"),
        slow(
            staff().with_columns(pl.col("pay") / pl.when(firm="north").then(1720).otherwise(1)),
            EU,
            "different bases, which firm tells apart.*`define`",
        ),
        slow(staff(60), EU | {"protected": "sex=M"}, "looks like the men"),
        slow(staff(60), EU | {"protected": "firm"}, "Say which are the women"),
        slow(staff(60).with_columns(sex=pl.lit(None, pl.String)), EU, "unknown for everyone"),
        (staff(60), UK | {"category": "grade"}, "`category` is for"),
        (staff(60), EU | {"fail_on": "flagged"}, "needs `category`"),
    ],
)
def test_what_cannot_be_right_is_refused(rows, options, said):
    with pytest.raises(faircube.InputError, match=said):
        faircube.paygap(rows, **options)


@pytest.mark.slow
def test_a_payroll_as_a_german_office_saves_it(tmp_path):
    sexes, bonuses = ["weiblich", "männlich", "Weiblich ", "männlich", "divers"], ["", "1.200,00 €"]
    lines = [f"{n:04};{sexes[n % 5]};{40 + n}.000,50 €;{bonuses[n % 2]}" for n in range(60)]
    text = "\r\n".join(["Lohnliste;;;", "", "Nr;Geschlecht;Grundgehalt;Bonus", *lines])
    (tmp_path / "lohn.csv").write_bytes(text.encode("cp1252"))
    named = {"protected": "Geschlecht", "outcome": "Grundgehalt", "variable": "Bonus"}
    found = faircube.paygap(tmp_path / "lohn.csv", **EU | named)
    pay = pd.Series([(40 + n) * 1000 + 0.5 + 1200 * (n % 2) for n in range(60)])
    assert figure(found, "mean", "women") == pytest.approx(pay[(pay.index % 5).isin([0, 2])].mean())
    assert "60 read, 48 used" in squeezed(str(found))


CHIEFS = [("top", "F", 71_234, 1), ("top", "M", 123_456, 1)]
CLERKS = [("a", "F", 40_011, 30), ("a", "F", 41_003, 30), ("a", "M", 42_387, 60)]


def test_a_small_category_is_listed_and_its_pay_is_in_no_case_or_screen(cli, tmp_path):
    people(*CLERKS, *CHIEFS).write_csv(tmp_path / "pay.csv")
    more = ["--save", "case", "--fail-on", "flagged", "--output", "own.csv"]
    done = cli("paygap", "pay.csv", *FLAGS, *more, status=1)
    own = pl.read_csv(tmp_path / "own.csv").filter(category="top", figure="mean")
    assert own["women", "men"].row(0) == (71_234, 123_456)
    assert "workers' representatives" in squeezed(done.stderr)
    case = faircube.load(tmp_path / "case")
    assert "top 1 1 withheld*" in squeezed(str(case))
    # Nor the other category's means, which the total would turn into theirs.
    assert case.findings.drop_nulls("category")["women", "men"].count().row(0) == (0, 0)
    assert figure(case, "mean", category="a") == pytest.approx(100 * (1 - 40_507 / 42_387))
    text = held(tmp_path / "case") + done.stdout
    assert not [x for x in ("71234", "71,234", "123456", "123,456", "42.29", "42.3%") if x in text]
    cli("verify", "case")


@pytest.mark.slow
@pytest.mark.parametrize(("n", "gap"), [(60, 4), (6, None)])
def test_gaps_do_not_give_the_pay_of_the_one_man_who_is_left(n, gap, tmp_path):
    """The women's mean and an exact gap would give the men's, and the total would give his."""
    rows = people(("a", "F", 40_507, n), ("a", "M", 42_387, n), CHIEFS[1])
    found = faircube.paygap(rows, **EU, category="grade")
    found.save(tmp_path / "case")
    assert figure(faircube.load(tmp_path / "case"), "mean", category="a") == gap
    said = squeezed(re.sub("<.*?>", " ", (tmp_path / "case/report.html").read_text()))
    assert (
        "Gaps are rounded or withheld" in said
        and f"a {n} {n} {'4%' if gap else 'withheld'} " in said
    )


@pytest.mark.slow
def test_the_bonus_of_one_woman_is_not_pay_less_basic_pay(tmp_path):
    paid = pl.when(sex="M").then(900).when(pl.int_range(pl.len()) == 0).then(7777).otherwise(0)
    rows = people(*CLERKS).with_columns(bonus=paid)
    faircube.paygap(rows, **EU, variable="bonus", category="grade").save(tmp_path / "case")
    case = faircube.load(tmp_path / "case").findings
    parts = case.filter(pl.col("figure").str.contains("basic|variable"))
    assert parts["women"].count() == parts.drop_nulls("category")["gap"].count() == 0


@pytest.mark.parametrize(("paid", "shown"), [((1, 9, 9), ["c"]), slow((1, 0, 9), [])])
def test_the_bonus_of_one_woman_in_a_large_category(paid, shown, tmp_path):
    """Nor is it the employer's total less the other categories', unless others share that."""
    blocks = [(k, x, 40_000, 10) for k in "abc" for x in "FM"]
    counts = [n for pair in zip(paid, (9, 2, 9), strict=True) for n in pair]
    rows = people(*blocks).with_columns(bonus=pl.Series(np.arange(60) % 10 < np.repeat(counts, 10)))
    rows = rows.with_columns(pl.col("bonus") * pl.when(grade="b").then(770).otherwise(7770))
    found = faircube.paygap(rows, **EU, variable="bonus", category="grade")
    assert figure(found, "mean_variable", "women", "a") == 777
    found.save(tmp_path / "case")
    case = faircube.load(tmp_path / "case").findings.drop_nulls("category")
    parts = case.filter(pl.col("figure") != "mean", pl.any_horizontal(cs.float().is_not_null()))
    assert parts["category"].unique().to_list() == shown
    assert case.filter(figure="mean")["gap"].count() == 3
    assert "Basic and variable gaps are left out" in held(tmp_path / "case")


@pytest.mark.slow
def test_a_return_in_a_review(cli, tmp_path):
    people(*CLERKS, *CHIEFS).write_csv(tmp_path / "pay.csv")
    settings = (f"{k} = {json.dumps(x)}" for k, x in (EU | {"category": "grade"}).items())
    lines = ['source = "pay.csv"', "[audits.return]", 'command = "paygap"', *settings]
    (tmp_path / "audit.toml").write_text("\n".join(lines))
    done = cli("review", "audit.toml", "--save", "all", "--fail-on", "flagged", status=1)
    text = held(tmp_path / "all") + done.stdout
    assert not [x for x in ("71234", "71,234", "123456", "123,456", "42.29", "42.3%") if x in text]
    for said in (done.stdout, (tmp_path / "all/report.html").read_text()):
        assert "In Return, mean pay differs by 5% or more, either way, in 1 category." in squeezed(
            said
        )
        assert "where grade" in squeezed(said) and "rounded or left out" in squeezed(said)
        assert "the gap is 6.2% in yearly mean pay and 3.3% in yearly median pay" in squeezed(said)
        assert not re.search("No gap is flagged|against (a|the) group", squeezed(said))
    cli("verify", "all")
    assert "1 before and 1 now, of which 0 newly" in squeezed(cli("compare", "all", "all").stdout)


def test_a_review_shows_each_employer_s_return(tmp_path):
    staff(60).write_csv(tmp_path / "pay.csv")
    settings = (f"{k} = {json.dumps(x)}" for k, x in (UK | {"by": "firm"}).items())
    lines = ['source = "pay.csv"', "[audits.return]", 'command = "paygap"', *settings]
    (tmp_path / "audit.toml").write_text("\n".join(lines))
    means = staff(60).to_pandas().query("firm == 'north'").groupby("sex")["pay"].mean()
    said = squeezed(str(faircube.review(tmp_path / "audit.toml")))
    assert f"{100 * (1 - means['F'] / means['M']):+.1f}%" in said and "north" in said


def test_two_returns_compared(cli, tmp_path):
    def saved(name, *blocks):
        rows = people(*blocks, ("a", "M", 50_000, 9), ("b", "M", 50_000, 9), *CHIEFS)
        faircube.paygap(rows, **EU, category="grade").save(tmp_path / name)

    saved("old", ("a", "F", 48_000, 9), ("b", "F", 45_000, 9))
    small = [("c", "F", 60_000, 1), ("c", "M", 70_000, 1)]
    saved("new", ("a", "F", 47_000, 9), ("b", "F", 49_000, 9), *small)
    done = cli("compare", "old", "new", "--fail-on", "widened", "--save", "change", status=1)
    said = squeezed(done.stdout)
    assert "2 before and 3 now, of which 2 newly" in said and "with no test" in said
    assert (
        "a 4.0% 6.0%* +2.0 yes c - withheld* - yes top withheld* withheld* - b 10.0%* 2.0%" in said
    )
    assert "widened in 2 comparisons" in squeezed(done.stderr)
    change = faircube.load(tmp_path / "change")
    old, new = (figure(faircube.load(tmp_path / x), "median") for x in ("old", "new"))
    assert figure(change, "median", "change") == pytest.approx(new - old)
    assert change.summary.filter(verdict="widened")["estimate"].round(6).to_list() == [2, None]
    assert not [x for x in ("71234", "60000", "14.28") if x in held(tmp_path / "change")]
    cli("verify", "change")


@pytest.mark.slow
def test_which_returns_can_be_compared(tmp_path):
    for name, options in {"eu": EU, "uk": UK}.items():
        faircube.paygap(staff(), **options).save(tmp_path / name)
    faircube.measure(staff(), protected="sex=F", outcome="pay", worse="lower").save(tmp_path / "m")
    for other, said in {"uk": "`rules` was eu, and is uk", "m": "only with another"}.items():
        with pytest.raises(faircube.InputError, match=said):
            faircube.compare(tmp_path / "eu", tmp_path / other)
    gate = faircube.compare(tmp_path / "uk", tmp_path / "uk", fail_on="widened").gate
    assert not gate.failed and "category" in gate.unjudged[0]


def test_postgres_gives_the_same_figures(postgres):
    rows = staff().with_columns(pl.col("pay") // 1000 * 1000, n=pl.int_range(pl.len()) % 3)
    load_postgres(postgres, "payroll", rows)
    for options in (FULL | {"control": "years"}, UK | {"variable": "bonus", "weight": "n"}):
        found = faircube.paygap(postgres.url(), table="payroll", **options)
        assert_frame_equal(found.findings, faircube.paygap(rows, **options).findings, rel_tol=1e-8)
    spelled = rows.select(pl.exclude("n").repeat_by("n")).filter(rows["n"] > 0).explode(pl.all())
    assert_frame_equal(found.findings, faircube.paygap(spelled, **UK, variable="bonus").findings)
