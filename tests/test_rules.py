import json
import math
from itertools import combinations
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, one_in, simulated, squeezed
from hypothesis import given
from hypothesis import strategies as st
from test_reference_values import REFERENCE

import faircube
from faircube.engine.measures import MEASURES
from faircube.engine.models.premises import read_premise
from faircube.engine.models.ruleset import score_of
from faircube.engine.rules.cpar import foil_gain
from faircube.engine.settings.bundled import bundled_file
from faircube.engine.stats.evidence import CandidateReferences, Criterion, weigh
from faircube.engine.stats.rule_repair import Standard, direct_deltas, estimated, proxy_deltas
from faircube.engine.stats.tables import ContingencyTables
from faircube.rules import Classifier

GERMAN = bundled_file("demo:german")
POINT = {"measure": "slift", "threshold": 1.5, "level": 0}


def standard_of(case):
    measure = case["measure"] + "_max" * case.get("max", False)
    return Standard([Criterion(measure, case["a"])], case["level"], case["method"])


def table_of(a1, n1, a2, n2):
    return ContingencyTables.of(a1=a1, n1=n1, a2=a2, n2=n2)


def test_cpar_reference_values():
    gain, laplace = REFERENCE["cpar"]["gain"], REFERENCE["cpar"]["laplace"]
    found = foil_gain(gain["P"], gain["N"], np.array(gain["P_new"]), np.array(gain["N_new"]))
    assert found == pytest.approx(gain["value"])
    counts = laplace["hits"], laplace["covered"], laplace["classes"]
    assert score_of(*counts, "laplace") == pytest.approx(laplace["value"])


@pytest.mark.parametrize("case", one_in(4, REFERENCE["direct_correction"]))
@pytest.mark.one_quick_case
def test_direct_correction_reference_values(case, tmp_path):
    a1, n1, a2, n2 = case["table"]
    counts = {"g": ["a", "a", "b", "b"], "y": ["bad", "ok"] * 2, "n": [a1, n1 - a1, a2, n2 - a2]}
    (tmp_path / "r.csv").write_text(f"premise,class,confidence\ng=a,bad,{a1 / n1}\n,ok,\n")
    row = faircube.rules.correct(
        tmp_path / "r.csv",
        pl.DataFrame(counts),
        adverse="y=bad",
        protected="g=a",
        weight="n",
        holdout=0,
        measure=standard_of(case).criteria[0].measure,
        threshold=case["a"],
        level=case["level"],
        interval=case["method"].replace("point", "auto"),
    ).findings.row(0, named=True)
    assert row["delta"] == case["delta"]
    assert row["score_after"] == pytest.approx(case.get("confidence", a1 / n1))
    assert (row["status"] == "no solution") == (case["delta"] is None)
    if case["delta"] is not None:
        laplace = score_of(a1 - case["delta"], n1, 2, "laplace")
        assert laplace == pytest.approx(case["laplace"], rel=1e-4)


@pytest.mark.parametrize("case", one_in(4, REFERENCE["proxy_correction"]))
def test_proxy_correction_reference_values(case, tmp_path):
    b1, m1, b2, m2 = (case[name] for name in ("b1", "m1", "b2", "m2"))
    counts = {"d": ["x", "x", "z", "z"], "y": ["bad", "ok"] * 2, "n": [b1, m1 - b1, b2, m2 - b2]}
    (tmp_path / "r.csv").write_text(f"premise,class,confidence\nd=x,bad,{b1 / m1}\nd=z,ok,0.5\n")
    (tmp_path / "b.csv").write_text(
        f"group,proxy,context,beta1,beta2\nA,d=x,,{case['beta1']},{case['beta2']}\n"
    )
    row = faircube.rules.correct(
        tmp_path / "r.csv",
        pl.DataFrame(counts),
        adverse="y=bad",
        background=tmp_path / "b.csv",
        proxy_model=case["model"],
        weight="n",
        holdout=0,
        measure="slift",
        threshold=case["a"],
        level=case["level"],
    ).findings.filter(premise="d = 'x'")
    assert row["delta"].item() == case["delta"]
    assert row["score_after"].item() == pytest.approx(case["confidence"])
    betas = (np.array([case[name]], float) for name in ("beta1", "beta2"))
    table = estimated(table_of(b1, m1, b2, m2), *betas, case["model"])
    assert np.ravel(table.counts) == pytest.approx(case["estimated_table"])


@st.composite
def tables(draw):
    n1, n2 = draw(st.integers(1, 90)), draw(st.integers(1, 90))
    return draw(st.integers(0, n1)), n1, draw(st.integers(0, n2)), n2


@given(
    tables(),
    st.sampled_from(list(MEASURES)),
    st.sampled_from([0, 0.9]),
    st.sampled_from(["wald", "plus4"]),
)
def test_a_corrected_rule_is_not_discriminatory_and_one_step_less_would_be(
    table, measure, level, method
):
    a1, n1, a2, n2 = table
    criteria = [
        Criterion(measure, 0.8 if measure == "impact" else 0.05 if "_d" in measure else 1.3)
    ]
    [delta] = direct_deltas(
        CandidateReferences.single(table_of(*table)), Standard(criteria, level, method)
    )
    every = np.arange(n1 + 1)
    rivals = CandidateReferences.single(
        table_of(every, *(np.full(n1 + 1, x) for x in (n1, a2, n2)))
    )
    safe = a1 - every[~weigh(criteria, rivals, level, method).past]
    safe = safe[(safe >= 0) | criteria[0].kind.is_max]
    if safe.size:
        assert delta in safe and abs(delta) == abs(safe).min()
    else:
        assert math.isnan(delta)


def test_large_counts_are_corrected_by_the_least_too():
    table, standard = table_of(3e8, 1e9, 2e8, 2e9), Standard([Criterion("slift", 1.5)], 0, "auto")
    assert direct_deltas(CandidateReferences.single(table), standard) == [1.5e8 + 1]


def test_the_two_rule_example_still_discriminates(cli, tmp_path):
    (tmp_path / "rules.csv").write_text(
        "premise,class,confidence\nown_car=yes,deny,1\ndriver=yes,grant,1\n"
    )
    (tmp_path / "people.csv").write_text(
        "sex,zip,own_car,driver,credit\nM,101,yes,no,deny\nF,101,yes,no,deny\n"
        "F,100,no,yes,grant\nM,101,no,yes,grant\n"
    )
    done = cli(
        *("rules", "correct", "rules.csv", "people.csv", "--test", "people.csv"),
        *("--adverse", "credit=deny", "--protected", "sex=F", "--measure", "slift"),
        *("--threshold", "2", "--level", "0", "--min-group", "1", "--min-support", "1"),
        *("--output", "corrected.json", "--fail-on", "flagged"),
        status=1,
    )
    screen = squeezed(done.stdout)
    assert "0 of 2 rules changed" in screen and "may itself be unlawful" in screen
    assert "still discriminates" in screen
    assert "sex is F, where zip is 101: adverse for 1 of 1, against 1 of 2" in screen
    assert len(json.loads((tmp_path / "corrected.json").read_text())["rules"]) == 2


def plain_cpar(rows, labels, label):
    """The algorithm with no shortcuts. Items are (column, value), in faircube's order."""
    items = [
        (c, v)
        for c in range(rows.shape[1])
        for v in sorted(set(rows[:, c]), key=lambda v: (-(rows[:, c] == v).sum(), v))
    ]
    positive, weights, stack, found = labels == label, np.ones(len(rows)), [], set()

    def weigh_rule(rule):
        covered = np.all([rows[:, c] == v for c, v in rule] or [np.ones(len(rows), bool)], axis=0)
        return weights[covered & positive].sum(), (covered & ~positive).sum(), covered

    while weights[positive].sum() > 0.05 * positive.sum():
        rule = stack.pop() if stack else []
        while True:
            p, n, covered = weigh_rule(rule)
            after = [weigh_rule([*rule, item])[:2] for item in items]
            gains = [
                round(q * math.log(q / (q + m) * (p + n) / p), 9) if q else 0 for q, m in after
            ]
            best = int(np.argmax(gains))
            if gains[best] < 0.7:
                break
            near = [i for i, g in enumerate(gains) if g >= 0.99 * gains[best] and i != best]
            stack += [[*rule, items[i]] for i in near]
            rule = [*rule, items[best]]
        if not rule:
            break
        found.add(" AND ".join(f"x{c} = {v}" for c, v in sorted(rule)))
        weights[covered & positive] *= 2 / 3
    return found


def test_cpar_finds_the_rules_of_a_plain_implementation_for_three_classes():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 3, (300, 4))
    labels = np.where(rng.random(300) < 0.7, (rows[:, 0] + (rows[:, 1] > 0)) % 3, rows[:, 2])
    frame = pl.DataFrame(rows, [f"x{i}" for i in range(4)], orient="row")
    classifier = Classifier().fit(frame, labels)
    for label in range(3):
        found = classifier.rules_.filter(pl.col("class") == str(label))["premise"]
        assert set(found) == plain_cpar(rows, labels, label)
    chances = classifier.predict_proba(frame)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (classifier.classes_[chances.argmax(axis=1)] == classifier.predict(frame)).mean() > 0.99
    counted = frame.with_columns(y=labels).group_by(pl.all()).len("n")
    assert Classifier(weight="n").fit(counted, "y").rules_.equals(classifier.rules_)


@pytest.fixture(scope="module")
def german_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "model.json"
    faircube.rules.train(GERMAN, target="credit", holdout=0.4, output=path)
    return path


@pytest.mark.slow
def test_sql_and_python_predictions_agree(german_model, cli):
    query = cli("rules", "show", german_model, "--show-sql").stdout
    records = pl.read_csv(GERMAN)
    with duckdb.connect() as plain:
        plain.register("records", records.to_arrow())
        by_sql = plain.sql(query).pl()
    predicted = Classifier.load(german_model).predict(GERMAN)
    assert by_sql["prediction"].to_list() == predicted.tolist() and len(set(predicted)) == 2
    roles = {"adverse": "prediction=bad", "protected": "age"}
    as_model = faircube.measure(GERMAN, model=german_model, **roles)
    assert as_model.findings.equals(faircube.measure(by_sql, **roles).findings)
    assert_recounts(as_model, "prediction = 'bad'")
    probed = faircube.probe(GERMAN, model=german_model, profiles=200, confidence=True, **roles)
    assert probed.figures["flipped"] > 0


def test_a_tie_or_no_match_goes_to_the_first_class(tmp_path):
    (tmp_path / "r.csv").write_text("premise,class,confidence\na=1,x,0.7\nb=1,y,0.7\nb=2,y,0\n")
    records = pl.DataFrame({"a": [1, 1, 0, None], "b": [1, 0, 0, 2]})
    query = faircube.rules.show(tmp_path / "r.csv").sql
    with duckdb.connect() as plain:
        plain.register("records", records.to_arrow())
        by_sql = plain.sql(query).pl()["prediction"].to_list()
    assert by_sql == Classifier.load(tmp_path / "r.csv").predict(records).tolist() == list("yxyy")


@pytest.mark.slow
def test_accuracy_on_german_credit():
    frame = pl.read_csv(GERMAN)
    figures = pl.DataFrame(
        faircube.rules.train(frame, target="credit", holdout=0.4, seed=seed).figures
        for seed in range(10)
    )
    assert figures["accuracy"].is_between(0.67, 0.78).all()
    assert 0.69 < figures["accuracy"].mean() < 0.76
    assert figures["balanced_accuracy"].mean() > 0.55 and figures["balanced_accuracy"].min() > 0.5


@pytest.mark.slow
def test_correction_lowers_a_planted_bias(tmp_path):
    frame = simulated(1, 6000, lambda x, female: 0.1 + 0.2 * x[0] + 0.3 * female, columns=3)
    trained = faircube.rules.train(frame, target="denied", holdout=0.4, output=tmp_path / "m.json")
    original = (tmp_path / "m.json").read_bytes()
    options = {"adverse": "denied=true", "protected": "female=true", **POINT, "threshold": 1.1}
    result = faircube.rules.correct(tmp_path / "m.json", frame, **options)
    audit = result.tables["audit"].with_columns(gap=pl.col("p1") - pl.col("p2"))
    gaps = dict(audit["stage", "gap"].rows())
    assert gaps["after"] < gaps["before"] / 2
    assert result.figures["accuracy_before"] == trained.figures["accuracy"]
    same = ["premise", "class"]
    assert result.model.rules_[same].equals(trained.findings[same])
    with pytest.raises(faircube.InputError, match="it is the input"):
        faircube.rules.correct(tmp_path / "m.json", frame, output=tmp_path / "m.json", **options)
    assert (tmp_path / "m.json").read_bytes() == original


@pytest.mark.slow
def test_held_out_records_are_those_of_training_or_a_note_says_otherwise(german_model):
    options = {"protected": "age > 42", "method": "direct", "depth": 0, **POINT}
    plain, derived, narrowed = (
        faircube.rules.correct(german_model, GERMAN, **options, **more)
        for more in ({}, {"define": "old=age > 52"}, {"where": "age > 20"})
    )
    assert plain.figures == derived.figures
    assert ["flatters" in repr(each) for each in (plain, derived, narrowed)] == [False, False, True]


def test_a_model_outlives_its_columns_types():
    frame = pl.DataFrame({"code": ["1", "2", "X"] * 20, "y": [0.1, 0.2, 0.3] * 20})
    trained = faircube.rules.train(frame.cast({"y": pl.Float32}), target="y")
    assert trained.figures["accuracy"] == 1
    assert trained.model.predict(pl.DataFrame({"code": [2, 1]})) == pytest.approx([0.2, 0.1])


def test_semi_indirect_takes_the_worst_of_every_split(tmp_path):
    frame = simulated(3, 3000, lambda x, female: 0.1 + 0.25 * x[0] + 0.1 * x[1], 3, values=2)
    frame = frame.with_columns(female=pl.col("female") & (pl.col("x0") + pl.col("x2") > 0))
    (tmp_path / "r.csv").write_text(
        "premise,class,confidence\nx0=1 & x1=1 & x2=1,true,0.9\n,false,\n"
    )
    options = {"adverse": "denied=true", "protected": "female=true", "holdout": 0, **POINT}
    row = faircube.rules.correct(
        tmp_path / "r.csv", frame, **options | {"threshold": 1.05}
    ).findings
    standard, deltas = Standard([Criterion("slift", 1.05)], 0, "auto"), []
    inside = frame.filter(x0=1, x1=1, x2=1)
    for context in (c for size in range(3) for c in combinations(["x0", "x1", "x2"], size)):
        around = frame.filter(True, **dict.fromkeys(context, 1))
        b1, m1, members = inside["denied"].sum(), inside.height, inside["female"].sum()
        table = table_of(b1, m1, around["denied"].sum() - b1, around.height - m1)
        betas = np.array([[members / around["female"].sum()], [members / m1]])
        if betas[1] > around["female"].mean():
            deltas += list(proxy_deltas(table, *betas, "mixture", standard))
    assert row["delta"].item() == max(deltas) > 0 and row["basis"].item() == "semi-indirect"


def test_show_counts_rules_again_with_their_measures(german_model):
    found = faircube.rules.show(german_model, GERMAN, protected="personal_status").findings
    row = found.drop_nulls("protected").row(0, named=True)
    rows = f"SELECT COUNT(*) FROM read_csv('{GERMAN}', auto_type_candidates=[BIGINT]) WHERE "
    counts = {
        "hits": f"{row['premise']} AND credit = '{row['class']}'",
        "n1": row["premise"],
        "a2": f"{row['context']} AND NOT {row['protected']} AND credit = 'bad'",
    }
    for name, where in counts.items():
        assert duckdb.execute(rows + where).fetchall() == [(row[name],)]


@pytest.mark.parametrize(
    ("premise", "items"),
    [
        ("a=x AND b > 3", ["a = 'x'", "b > 3"]),
        ("{job=cook and waiter,own car=yes}", ["job = 'cook and waiter'", "\"own car\" = 'yes'"]),
        ("income=<=50K; age BETWEEN 3 AND 9", ["income = '<=50K'", "age BETWEEN 3 AND 9"]),
        ("use=radio or tv & x IN (1, 2)", ["\"use\" = 'radio or tv'", "x IN (1, 2)"]),
        ("name=O'Brien & n='a & b=c'", ["\"name\" = 'O''Brien'", "n='a & b=c'"]),
        ("a > 1 or (b > 2) AND c = 3", ["(a > 1 or (b > 2) AND c = 3)"]),
        ("s!=M and (a > 1 OR b > 2) AND own", ["s <> 'M'", "(a > 1 OR b > 2)", "own"]),
        ("s = 'M' & t = F", ["s = 'M'", "t = 'F'"]),
    ],
)
def test_premises_as_people_write_them(premise, items):
    assert list(read_premise(premise)) == items


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", "premise,class,confidence\nage>3,bad,80\n", "Rule 1 .* from 0 to 1"),
        ("r.csv", "premise,class\nage>3,bad\n", "no column 'confidence'"),
        ("r.csv", "premise,class,confidence\nagee>3,bad,1\n", "Did you mean 'age'"),
        ("r.csv", "premise,class,confidence\nage > (SELECT 1),bad,1\n", "not a test of a record"),
        ("r.json", "{", "cannot be read as JSON"),
        ("r.json", "[]", "not a rules file"),
        ("r.json", '{"kind": "faircube rules", "format": 2}', "Upgrade faircube"),
        ("r.json", '{"kind": "faircube rules", "format": 1}', "is damaged"),
    ],
)
@pytest.mark.one_quick_case
def test_bad_rules_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(faircube.InputError, match=message):
        faircube.measure(GERMAN, model=tmp_path / name, adverse="prediction=bad", protected="age")


def test_a_rules_file_of_format_1_opens_whole(tmp_path):
    stored = Path(__file__).parent / "stored" / "rules_1.json"
    classifier = Classifier.load(stored)
    classifier.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(stored.read_text())
    assert (classifier.predict(GERMAN) == "bad").sum() == 112
