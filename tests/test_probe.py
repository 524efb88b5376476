import itertools
import json

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, one_row_in, squeezed
from scipy import stats
from test_reference_values import REFERENCE

import faircube
from faircube.engine.probing import chunks
from faircube.engine.stats.gains import Gains

PAPER = REFERENCE["dugueperoux_2016"]
GRANTED = {"favourable": "prediction=1", "profiles": "all"}


def people(seed=0, n=600):
    rng = np.random.default_rng(seed)
    female = rng.random(n) < 0.5
    return pl.DataFrame(
        {
            "sex": np.where(female, "F", "M"),
            "race": rng.choice(["a", "b", "c"], n),
            "age": rng.integers(18, 80, n),
            "income": rng.integers(0, 100, n),
            "region": rng.choice(["north", "south", "west"], n),
            "title": np.where(female, "Ms", "Mr"),
        }
    )


def probed(cli, tmp_path, frame, model, *more):
    frame.write_csv(tmp_path / "records.csv")
    roles = ["--favourable", "prediction=1", "--profiles", "all", "--format", "json"]
    return json.loads(cli("probe", "records.csv", "--model", model, *roles, *more).stdout)


def test_table_1(cli, tmp_path):
    cells = [("young", "M", 1050, 2000), ("old", "M", 1000, 1900), ("young", "F", 1000, 1900)]
    rows = [
        (age, sex, hired, n)
        for age, sex, a, total in [*cells, ("old", "F", 0, 100)]
        for hired, n in ((1, a), (0, total - a))
    ]
    frame = pl.DataFrame(rows, ["age", "sex", "hired", "n"], orient="row")
    more = ["--protected", "sex", "--protected", "age", "--weight", "n"]
    groups = {g["group"]: g for g in probed(cli, tmp_path, frame, "sql:hired", *more)["groups"]}
    names = {"female": "sex is F", "old": "age is old", "old_female": "sex is F and age is old"}
    for key, name in names.items():
        found, expected = groups[name], PAPER["table1"][key]
        hired = [found["n1"] - found["a1"], found["n1"], found["n2"] - found["a2"], found["n2"]]
        assert hired == expected["counts"]
        for figure in ("disparate_impact", "discrimination_score"):
            assert found[figure] == pytest.approx(expected[figure])


def test_table_3(cli, tmp_path):
    frame = pl.DataFrame({"i": range(50), "sex": ["M", "F"] * 25, "age": ["young"] * 49 + ["old"]})
    cuts = "CASE sex || age WHEN 'Myoung' THEN 42 WHEN 'Mold' THEN 35 WHEN 'Fyoung' THEN 37 ELSE 17"
    more = ["--protected", "sex", "--protected", "age"]
    found = probed(cli, tmp_path, frame, f"sql:i < {cuts} END", *more)
    assert found["fairness"] == PAPER["table3"]["fairness"]
    assert [row["favourable"] for row in found["findings"]] == sorted(PAPER["table3"]["positives"])
    assert [row["profile"] for row in found["findings"] if not row["occurs"]] == [
        "sex is M and age is old"
    ]


def test_table_4(cli, tmp_path):
    frame = pl.DataFrame({"c": PAPER["table4"]["positives"], "s": [0, 1, 2]})
    values = ",".join(map(str, range(16)))
    found = probed(cli, tmp_path, frame, "sql:s < c", "--protected", f"s={values}")
    assert found["stability"] == PAPER["table4"]["stability"]


def test_figure_1(cli, tmp_path):
    frame = pl.DataFrame({"i": range(100), "A": [1, 2] * 50, "B": [1] * 50 + [2] * 50})
    more = ["--protected", "A", "--protected", "B"]
    found = probed(cli, tmp_path, frame, "sql:i < 100 - 2 * (A - 1) - 50 * (B - 1)", *more)
    figure = PAPER["fig1"]
    assert found["fairness"] == pytest.approx(figure["fairness"])
    assert [row["gain"] for row in found["findings"]] == sorted(figure["gains"].values())
    gaps = {row["columns"]: row["gap"] for row in found["partial"]}
    assert gaps == pytest.approx({"A": figure["gap_A"], "B": figure["gap_B"]})


def test_a_blind_model_scores_zero_with_an_upper_bound_above_it():
    result = faircube.probe(people(), model="sql:income > 50", protected=["sex", "race"], **GRANTED)
    figures = result.figures
    assert (figures["fairness"], figures["stability"], figures["worst"]) == (0, 0, None)
    for score in ("fairness", "stability"):
        lower, upper = figures[f"{score}_interval"]
        assert lower == 0 < upper < 0.03
    assert "0 is best" in str(result) and "Warning" not in str(result)


def test_a_model_that_refuses_only_older_women_is_named_as_such():
    def model(frame):
        return ~((frame["sex"] == "F") & (frame["age"] > 64))

    result = faircube.probe(people(), model=model, protected=["sex", "age", "race"], **GRANTED)
    oldest = result.findings["profile"].str.extract(r"age is (\d+)").cast(int).max()
    assert oldest > 64 and result.figures["fairness"] == 1
    assert f"Worst treated: sex is F and age is {oldest}." in str(result)
    assert result.tables["partial"].filter(columns="race")["gap"].item() == 0
    for row in result.tables["examples"].iter_rows(named=True):
        record = json.loads(row["record"])
        needed = max((record["sex"] != "F") + (record["age"] <= 64), 1)
        assert row["changed_columns"] == needed


def test_a_proxy_only_model_gets_the_warning():
    def model(frame):
        return (frame["title"] == "Mr") | (frame["income"] > 70)

    result = faircube.probe(people(), model=model, protected="sex", **GRANTED)
    assert result.figures["fairness"] == result.figures["stability"] == 0
    assert "The model ignores sex, yet its output differs by group" in squeezed(result)
    assert "Likely proxies: title" in squeezed(result)


def graded(frame):
    points = frame["income"] + 20 * ((frame["sex"] == "M") & (frame["region"] == "north")).cast(int)
    points += 5 * ((frame["race"] == "b") & (frame["region"] == "north")).cast(int)
    return pl.DataFrame({"prediction": (points // 40).clip(0, 2), "confidence": frame["age"] / 80})


@pytest.mark.slow
@pytest.mark.parametrize("bases", [23, 20_000])
def test_every_figure_against_brute_force(tmp_path, monkeypatch, bases):
    # The drivers make calls of their own.
    monkeypatch.setattr("faircube.engine.probing.drivers.MOST_CALLS", 0)
    monkeypatch.setattr(chunks, "_BASES", bases)
    frame, asked = people(1, 300), []

    def model(batch):
        asked.extend(batch.rows())
        return graded(batch)

    result = faircube.probe(
        frame,
        model=model,
        protected=["sex", "race"],
        favourable="prediction=2",
        labels="0,1,2",
        profiles="all",
        ordered=True,
        confidence=True,
        batch_size=250,
        lipschitz=4,
        distance_weights={"income": 3, "title": 0},
        save_records=tmp_path / "probed.parquet",
    )
    figures = result.figures
    assert len(asked) == len(set(asked)) == figures["calls"]
    grid = [
        graded(frame.with_columns(sex=pl.lit(sex), race=pl.lit(race)))
        for sex, race in itertools.product("FM", "abc")
    ]
    labels, t = (np.array([each[name] for each in grid]).T for name in ("prediction", "confidence"))
    y = labels == 2
    commonest = np.max([(labels == c).sum(axis=1) for c in range(3)], axis=0)
    own = graded(frame)
    decided = (own["prediction"] == 2).to_numpy().astype(float)
    output = 0.5 + own["confidence"].to_numpy() * (decided - 0.5)
    age, income, region = (frame[name].to_numpy() for name in ("age", "income", "region"))
    distance = (
        abs(age[:, None] - age) / np.ptp(age)
        + 3 * abs(income[:, None] - income) / np.ptp(income)
        + (region[:, None] != region)
    ) / 5
    nearest = np.argsort(distance + 9 * np.eye(300), axis=1)[:, :5]
    expected = {
        "fairness": np.ptp(y.mean(axis=0)),
        "stability": np.mean(2 * np.minimum(y.sum(axis=1), (~y).sum(axis=1)) / 6),
        "class_fairness": max(np.ptp((labels == c).mean(axis=0)) for c in range(3)),
        "class_stability": np.mean((6 - commonest) / 6 * 3 / 2),
        "ordered_fairness": max(np.ptp((labels <= c).mean(axis=0)) for c in range(3)),
        "confidence_fairness": np.ptp((0.5 + t * (y - 0.5)).mean(axis=0)),
        "confidence_stability": np.mean(2 * np.minimum((t * y).sum(1), (t * ~y).sum(1)) / 6),
        "lipschitz_violations": (abs(output[:, None] - output) > 4 * distance + 1e-9).sum() / 2,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    consistency = 1 - abs(decided - decided[nearest].mean(axis=1)).mean()
    assert figures["consistency"] == pytest.approx(consistency, abs=0.002)
    row = result.findings.row(0, named=True)
    limits = stats.binomtest(row["favourable"], 300).proportion_ci()
    assert (row["lower"], row["upper"]) == pytest.approx(tuple(limits))
    groups = result.tables["groups"]
    assert_recounts(
        result, 'NOT "favourable"', '"times"', rows=groups.with_columns(context=pl.lit("TRUE"))
    )


@pytest.mark.slow
def test_each_example_is_the_smallest_change_that_flips_its_record(monkeypatch):
    # The drivers make calls of their own.
    monkeypatch.setattr("faircube.engine.probing.drivers.MOST_CALLS", 0)
    monkeypatch.setattr(chunks, "_BASES", 16)
    asked = []

    def decide(frame):
        points = frame["income"] + frame["age"] / 2 + 12 * (frame["sex"] == "M").cast(int)
        return (points + 12 * (frame["race"] == "b").cast(int) > 85).cast(int)

    result = faircube.probe(
        people(3, 200),
        model=lambda batch: asked.extend(batch.rows()) or decide(batch),
        protected=["sex", "race", "age=25,45,65"],
        top=60,
        **GRANTED,
    )
    assert len(asked) == len(set(asked))
    examples = result.tables["examples"]
    assert examples.height == 60 and set(examples["changed_columns"]) == {1, 2, 3}
    for example in examples.iter_rows(named=True):
        record = json.loads(example["record"])
        own = [record["sex"], record["race"], record["age"]]
        values = itertools.product("FM", "abc", {25, 45, 65, record["age"]})
        tried = pl.DataFrame(list(values), ["sex", "race", "age"], orient="row")
        tried = tried.with_columns(income=record["income"])
        assert str(decide(pl.DataFrame([record])).item()) == example["prediction"]
        flipping = tried.filter(decide(tried).cast(str) != example["prediction"]).drop("income")
        sizes = {}
        for row in flipping.rows():
            changes = zip(flipping.columns, own, row, strict=True)
            said = [f"{name} from {old} to {new}" for name, old, new in changes if old != new]
            sizes[" and ".join(said)] = len(said), abs(row[2] - own[2])
        assert sizes[example["change"]] == min(sizes.values())


def test_flips_concentrate_where_they_were_planted_and_qii_has_its_expected_size():
    frame = people(2, 4000)
    model = "sql:income > 50 OR (sex = 'M' AND region = 'north')"
    result = faircube.probe(frame, model=model, protected="sex", sample=4000, **GRANTED)
    found = result.tables["contexts"]
    assert found.height and found["words"].str.contains("region is north").all()
    influence = result.tables["influence"].filter(protected="\"sex\" = 'F'", columns="sex")
    # Half of the women would be given a man's sex, and a sixth of those would gain by it.
    assert influence["qii"].item() == pytest.approx(-1 / 12, abs=0.02)
    changed = dict(result.tables["influence"].filter(protected="TRUE")["columns", "changed"].rows())
    assert changed == pytest.approx({"sex": 1 / 12, "income": 5 / 12, "region": 1 / 9}, abs=0.03)


def test_a_draw_follows_the_weights_and_not_the_order_of_rows():
    frame = people().with_columns(n=pl.when(pl.col("income") > 50).then(9).otherwise(1))
    options = {"model": "sql:income > 50 AND sex = 'M'", "protected": "sex", "weight": "n"}
    one, other = (
        faircube.probe(rows, favourable="prediction=1", profiles=500, **options)
        for rows in (frame, frame.reverse())
    )
    assert one.figures == other.figures and one.figures["k"] == 500
    truth = frame.filter(pl.col("income") > 50)["n"].sum() / frame["n"].sum()
    lower, upper = one.figures["fairness_interval"]
    assert lower < truth < upper


def test_the_fairness_interval_covers():
    rng, rates, missed = np.random.default_rng(0), np.array([0.5, 0.5, 0.55, 0.45]), 0
    for _ in range(200):
        gains = Gains((2, 2))
        gains.add(rng.random((80, 4)) < rates, np.ones(80))
        lower, upper = gains.fairness_interval(0.05)
        missed += not lower <= 0.1 <= upper
    assert missed <= 10


def test_a_derived_input_follows_the_probed_column():
    result = faircube.probe(
        people(), define={"old": "age > 50"}, model="sql:NOT old", protected="age=30,60", **GRANTED
    )
    assert result.findings["profile", "gain"].rows() == [("age is 60", 0), ("age is 30", 1)]


def test_awkward_names_and_unknown_groups():
    frame = pl.DataFrame(
        {"base": ["x", "y", None, "x"], "row": [1, 2, 3, 4], "flips": [0.5, None, 1.5, 2.5]}
    ).with_columns(times=pl.lit("O'B"), favourable=pl.lit(True))
    result = faircube.probe(
        frame, model=lambda f: f["base"].eq_missing("x"), protected="base", **GRANTED
    )
    assert result.figures["fairness"] == 1 and result.figures["k"] == 4


@pytest.mark.slow
def test_records_that_are_all_equally_far_apart_are_all_neighbours():
    n = 5000
    names = {f"c{j}": [f"p{i:05}" if j < 4 else "a" for i in range(n)] for j in range(7)}
    frame = pl.DataFrame({"sex": ["F", "M"] * (n // 2), **names})
    result = faircube.probe(
        frame,
        model=lambda f: f["c0"].str.slice(-1).cast(int) % 2,
        protected="sex",
        sample=n,
        **GRANTED,
    )
    assert result.figures["consistency"] == pytest.approx((n / 2 - 1) / (n - 1))


def test_an_example_shows_values_that_json_has_no_form_for():
    records = duckdb.sql(
        "SELECT UNNEST(['F', 'M']) AS sex, 'a'::BLOB AS photo, MAP {1: 2} AS seen, [1] AS list"
    )
    result = faircube.probe(records, model=lambda f: f["sex"] == "M", protected="sex", **GRANTED)
    record = json.loads(result.tables["examples"]["record"][0])
    assert record == {"photo": "a", "seen": "{1=2}", "list": [1], "sex": "F"}


def test_flips_are_searched_in_a_named_column_though_it_is_ignored():
    model = "sql:sex = 'M' AND income > 50"
    frame = people().with_columns(band=pl.col("income") > 50)
    result = faircube.probe(
        frame, model=model, protected="sex", context="band", ignore="band", **GRANTED
    )
    assert result.tables["contexts"]["words", "rate"].rows() == [("band is true", 1)]


def test_the_cap_on_calls_is_checked_before_any_call():
    with pytest.raises(faircube.InputError, match=r"takes [\d,]+ model calls.*not called"):
        faircube.probe(people(), model=lambda f: 1 / 0, protected="sex", max_calls=100, **GRANTED)


@pytest.mark.parametrize(
    ("options", "message"),
    one_row_in(
        3,
        [
            ({"protected": "age > 50"}, "not a condition"),
            ({"protected": "sex=F"}, "two values or more"),
            ({"protected": "age=20,30.5"}, "age is integer"),
            ({"protected": "sexx"}, "Did you mean 'sex'"),
            ({"favourable": "income=1"}, "must be about its output"),
            ({"favourable": "prediction=yes"}, "either favourable or adverse"),
            ({"context": "regoin", "model": lambda f: 1 / 0}, "Did you mean 'region'"),
            ({"model": None}, "Name the classifier"),
            ({"sample": 5001}, "from 2 to 5000"),
            ({"distance_weights": "sex=2"}, "not in the distance"),
        ],
    ),
)
def test_bad_options(options, message):
    with pytest.raises(faircube.InputError, match=message):
        faircube.probe(
            people(), **{"model": "sql:income > 9", "protected": "sex", **GRANTED} | options
        )


@pytest.mark.parametrize(
    ("model", "protected", "said"),
    [
        ("sql:age < 77", "age", "does use age, though not between the probed values"),
        ("sql:sex <> 'F'", "sex=Female,Male", "sex is 'Female', 'Male' in no record"),
        ("sql:IF(income > 80, 1, IF(sex = 'F', 2, 3))", "sex", "Labels change with the protected"),
    ],
)
def test_scores_of_zero_do_not_clear_a_model_that_uses_the_column(model, protected, said):
    result = faircube.probe(people(), model=model, protected=protected, **GRANTED)
    assert result.figures["fairness"] == 0
    assert said in squeezed(repr(result)) and "ignores" not in repr(result)
