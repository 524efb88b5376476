"""`scorecard`, against published figures, scikit-learn and Fairlearn."""

import re

import duckdb
import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fair
from helpers import as_keywords, decisions, in_full, one_in, squeezed
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import faircube
from faircube.engine import limits
from faircube.engine.stats import classification

ROLES = {"score": "risk", "worse": "higher", "truth": "bad=1", "protected": "team"}
CONFUSION = ["tp", "fp", "fn", "tn"]


def scored(seed=0, rows=600, digits=1):
    rng = np.random.default_rng(seed)
    team = rng.choice(list("abc"), rows)
    risk = expit(rng.standard_normal(rows) + (team == "a")).round(digits)
    bad = (rng.random(rows) < risk) * 1
    return pl.DataFrame({"team": team, "risk": risk, "bad": bad, "n": rng.integers(0, 4, rows)})


def first(result, **which):
    return result.findings.filter(**which or {"group": "team is a"}).row(0, named=True)


def test_propublicas_compas_tables(data):
    result = faircube.scorecard(
        data / "compas_counts.csv",
        weight="n",
        score="decile_score",
        worse="higher",
        cutoff=5,
        truth="two_year_recid=1",
        protected="race",
        reference="race=Caucasian",
    )
    black, white = (first(result, group=f"race is {x}") for x in ("African-American", "Caucasian"))
    assert [black[x] for x in CONFUSION] == [1369, 805, 532, 990]
    assert [white[x] for x in CONFUSION] == [505, 349, 461, 1139]
    assert (black["auc"], white["auc"]) == pytest.approx((0.691834, 0.693146), abs=1e-6)
    assert {black[f"{x}verdict"] for x in ("", "fpr_", "fnr_")} == {"flagged"}
    assert (white["fpr_gap"], white["verdict"], black["brier"]) == (None, None, None)
    assert "false positive rate +21.4 (+18.2 to +24.5) flagged" in in_full(result)
    assert "Where base rates differ" in in_full(result)
    assert max(map(len, str(result).splitlines())) <= 80


@pytest.mark.parametrize("seed", one_in(5, range(10)))
def test_random_tables_with_ties_and_weights_agree_with_scikit_learn_and_fairlearn(seed):
    frame = scored(seed, digits=1 + seed % 3)
    result = faircube.scorecard(frame, cutoff=0.6, weight="n", reference="rest", **ROLES)
    for team in "abc":
        row, sides = first(result, group=f"team is {team}"), []
        for own in (frame.filter(team=team), frame.filter(pl.col("team") != team)):
            truth, risk, w = (
                own["bad"].to_numpy(),
                own["risk"].to_numpy(),
                {"sample_weight": own["n"]},
            )
            sides.append(
                {
                    "tpr": fair.true_positive_rate(truth, risk >= 0.6, **w),
                    "fpr": fair.false_positive_rate(truth, risk >= 0.6, **w),
                    "fnr": fair.false_negative_rate(truth, risk >= 0.6, **w),
                    "selection_rate": fair.selection_rate(truth, risk < 0.6, **w),
                    "ppv": metrics.precision_score(truth, risk >= 0.6, **w),
                    "npv": metrics.precision_score(1 - truth, risk < 0.6, **w),
                    "accuracy": metrics.accuracy_score(truth, risk >= 0.6, **w),
                    "auc": metrics.roc_auc_score(truth, risk, **w),
                    "brier": metrics.brier_score_loss(truth, risk, **w),
                }
            )
        assert {name: row[name] for name in sides[0]} == pytest.approx(sides[0])
        for name in sides[0].keys() - {"brier"}:
            assert row[f"{name}_gap"] == pytest.approx(sides[0][name] - sides[1][name])
    parity, chosen = result.tables["parity"].row(0, named=True), (frame["risk"] < 0.6).cast(int)
    given = {"sensitive_features": frame["team"].to_numpy(), "sample_weight": frame["n"].to_numpy()}
    for name in ("demographic_parity", "equal_opportunity", "equalised_odds"):
        for kind in ("difference", "ratio"):
            theirs = getattr(fair, f"{name.replace('ised', 'ized')}_{kind}")
            expected = theirs(1 - frame["bad"].to_numpy(), chosen.to_numpy(), **given)
            assert parity[f"{name}_{kind}"] == pytest.approx(expected)


def test_intervals_are_wilsons_and_newcombes():
    result = faircube.scorecard(scored(), cutoff=0.6, reference="team=b", **ROLES)
    a, b = first(result), first(result, group="team is b")
    sides = [(x["fp"], x["fp"] + x["tn"]) for x in (a, b)]
    assert (a["fpr_lower"], a["fpr_upper"]) == pytest.approx(
        proportion_confint(*sides[0], method="wilson")
    )
    expected = confint_proportions_2indep(*sides[0], *sides[1], method="newcomb")
    assert (a["fpr_gap_lower"], a["fpr_gap_upper"]) == pytest.approx(expected)


def test_the_interval_of_auc_holds_the_true_area():
    rng, held = np.random.default_rng(0), 0
    chances = np.array([[0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4]])
    true, _ = classification.auc(*chances)
    for _ in range(1000):
        counts = (
            rng.multinomial(n, p).astype(float) for n, p in zip((150, 40), chances, strict=True)
        )
        area, size = np.array([classification.auc(*counts)]).T
        lower, upper = classification.wilson(area, size, 0.95)
        held += lower[0] <= true <= upper[0]
    assert 930 <= held <= 970


def test_the_sweep_and_the_calibration_are_counts_of_the_records():
    frame = scored(digits=2)
    result = faircube.scorecard(frame, reference="rest", **ROLES)
    sweep, own = result.tables["sweep"].filter(group="team is a"), frame.filter(team="a")
    assert sweep["cutoff"].to_list() == sorted(set(frame["risk"]))
    for row in sweep[1::7].iter_rows(named=True):
        is_selected = pl.col("risk") < row["cutoff"]
        rates = dict(frame.group_by(pl.col("team") == "a").agg(is_selected.mean()).rows())
        assert (row["selection_rate"], row["impact"]) == pytest.approx(
            (rates[True], rates[True] / rates[False])
        )
        assert row["fnr"] == pytest.approx(own.filter(bad=1).select(is_selected.mean()).item())
    assert sweep["impact", "npv"].row(0) == (None, None)
    bands = result.tables["calibration"].filter(group="team is a")
    assert bands["n"].sum() == own.height
    for row in bands.iter_rows(named=True):
        inside = own.filter(pl.col("risk").is_between(row["low"], row["high"]))
        assert (row["mean_score"], row["observed"]) == pytest.approx(
            inside["risk", "bad"].mean().row(0)
        )


def test_a_score_where_lower_is_worse_is_the_mirror_image():
    frame = scored().with_columns(safety=(1 - pl.col("risk")).round(1))
    higher = faircube.scorecard(frame, cutoff=0.6, **ROLES)
    lower = faircube.scorecard(frame, cutoff=0.4, **ROLES | {"score": "safety", "worse": "lower"})
    same = [*CONFUSION, "auc", "brier", "impact"]
    np.testing.assert_allclose(lower.findings[same], higher.findings[same])
    assert "safety is 0.4 or lower" in squeezed(lower)
    wrong = faircube.scorecard(frame, **ROLES | {"score": "safety"})
    assert "worse than chance. Check --worse" in squeezed(wrong.notes)


def test_past_its_limit_only_auc_is_from_bands(monkeypatch):
    frame = scored(rows=5000, digits=9)
    exact = faircube.scorecard(frame, cutoff=0.61, weight="n", **ROLES)
    monkeypatch.setattr(limits, "EXACT_SCORES", 1000)
    monkeypatch.setattr(limits, "SCORE_BINS", 500)
    banded = faircube.scorecard(frame, cutoff=0.61, weight="n", **ROLES)
    assert banded.findings[CONFUSION].equals(exact.findings[CONFUSION])
    np.testing.assert_allclose(banded.findings["brier"], exact.findings["brier"])
    np.testing.assert_allclose(banded.findings["auc"], exact.findings["auc"], atol=1 / 500)
    assert "narrow bands as tied" in squeezed(banded.notes) and not exact.notes
    row = banded.tables["sweep"].filter(group="team is a").row(200, named=True)
    own = frame.filter(team="a")
    selected = own.filter(pl.col("risk") < row["cutoff"])["n"].sum() / own["n"].sum()
    assert row["selection_rate"] == pytest.approx(selected)


def test_candidates_are_set_side_by_side_at_one_approval_rate():
    rng, rows = np.random.default_rng(0), 20_000
    merit, is_a = rng.standard_normal(rows), rng.random(rows) < 0.4
    frame = pl.DataFrame(
        {"team": np.where(is_a, "a", "b"), "bad": (rng.random(rows) < expit(2 * merit)) * 1}
    )
    frame = frame.with_columns(
        risk=merit + 0.5 * is_a, plain=np.round(100 * merit, -1), dice=rng.random(rows)
    )
    result = faircube.scorecard(frame, cutoff=0.5, **ROLES | {"score": ["risk", "plain", "dice"]})
    table = result.tables["candidates"]
    assert table["selection_rate"].to_list() == pytest.approx([(frame["risk"] < 0.5).mean()] * 3)
    assert table["alternative"].to_list() == [None, True, False]
    assert table["lowest_impact"][0] == pytest.approx(first(result)["impact"])
    assert result.findings.group_by("score").agg(pl.col("cutoff").n_unique())["cutoff"].max() == 1
    assert "is not a test: try it on others" in squeezed(result)


@pytest.mark.parametrize(("cutoff", "nulls"), [(-1, ["npv", "impact"]), (2, ["ppv"])])
@pytest.mark.one_quick_case
def test_a_cut_off_past_every_score_gives_nulls(cutoff, nulls, tmp_path):
    row = first(faircube.scorecard(scored(), cutoff=cutoff, save=tmp_path / "case", **ROLES))
    assert [name for name in ("ppv", "npv", "impact", "auc") if row[name] is None] == nulls


@pytest.mark.slow
def test_without_a_truth_or_a_cut_off_it_gives_what_needs_none(tmp_path):
    frame = scored().with_columns(pl.when(pl.int_range(pl.len()) > 2).then("risk").alias("risk"))
    result = faircube.scorecard(frame, cutoff=0.6, save=tmp_path / "a", **ROLES | {"truth": None})
    assert [first(result)[x] is None for x in ("impact", "tp", "auc", "base_rate")] == [
        False,
        *[True] * 3,
    ]
    assert "calibration" not in result.tables and result.records["set_aside"]["unknown_score"] == 3
    row = first(faircube.scorecard(frame, save=tmp_path / "b", **ROLES))
    assert [row[x] is None for x in ("auc", "tp", "selection_rate", "verdict")] == [
        False,
        *[True] * 3,
    ]


def test_repeated_rows_under_cluster_are_no_surer_than_the_people():
    frame = scored().with_row_index("person")
    once = first(faircube.scorecard(frame, cutoff=0.6, **ROLES))
    again = first(faircube.scorecard(pl.concat([frame] * 4), cutoff=0.6, cluster="person", **ROLES))
    assert again["n"] == 4 * again["clusters"] == 4 * once["n"]
    for name in ("fpr_lower", "ppv_gap_upper", "impact_lower"):
        assert again[name] == pytest.approx(once[name], abs=0.01)
    assert again["auc_lower"] == pytest.approx(once["auc_lower"], abs=0.002)


@pytest.mark.parametrize("cluster", [None, "branch"])
def test_a_cut_off_gets_the_verdict_and_the_interval_that_measure_gives(cluster):
    frame = scored().with_row_index().with_columns(branch=pl.col("index") % 40)
    ours = first(faircube.scorecard(frame, cutoff=0.6, cluster=cluster, **ROLES))
    asked = {"protected": ROLES["protected"], "cluster": cluster, "adverse": "risk >= 0.6"}
    theirs = (
        faircube.measure(frame, **asked).findings.filter(protected=ours["protected"]).to_dicts()[0]
    )
    assert ours["verdict"] == theirs["verdict"]
    for name in ("impact", "impact_lower", "impact_upper"):
        assert ours[name] == pytest.approx(theirs[name])


def test_a_model_is_scored_by_its_probability():
    frame = scored(digits=3)
    model = LogisticRegression().fit(frame.select("risk").to_pandas(), frame["bad"])
    chances = model.predict_proba(frame.select("risk").to_pandas())[:, 1]
    roles = ROLES | {"score": None, "cutoff": 0.5}
    result = faircube.scorecard(frame, model=model, **roles)
    assert result.figures["brier"] == pytest.approx(metrics.brier_score_loss(frame["bad"], chances))
    for other in (
        {"model": "sql:risk"},
        {"model": lambda rows: rows["risk"], "score": "prediction"},
    ):
        area = faircube.scorecard(frame, **roles | other).figures["auc"]
        assert area == pytest.approx(result.figures["auc"])


@pytest.mark.slow
def test_a_scorecard_saves_verifies_and_explains(tmp_path):
    frame = scored().with_columns(other=pl.col("risk") ** 2, team=pl.col("team") + "<b>")
    frame.write_parquet(tmp_path / "a.parquet")
    case, roles = tmp_path / "case", ROLES | {"score": "risk,other"}
    result = faircube.scorecard(tmp_path / "a.parquet", cutoff=0.6, save=case, **roles)
    assert faircube.verify(case).findings.is_empty()
    page = (case / "report.html").read_text()
    assert all(
        x in page for x in ("ROC by group", "Calibration by group", "against the approval rate")
    )
    assert not re.search(r"<b>(?!([\d.]+%|flagged|lead)</b>)", page)
    row = result.findings.row(-1, named=True)
    explained = faircube.explain(case, row["id"], records=tmp_path / "r.parquet")
    assert duckdb.sql(explained.sql).fetchall() == [
        tuple(row[x] for x in ("n", "selected", *CONFUSION))
    ]
    records = pl.read_parquet(tmp_path / "r.parquet").filter(side="group")
    assert records["adverse"].sum() == row["tp"] + row["fp"]
    frame[1:].write_parquet(tmp_path / "a.parquet")
    assert "finding" in faircube.verify(case).findings["kind"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"score": "team", "protected": "bad"}, "team holds no numbers: it is text"),
        ({"truth": "bad=7"}, "holds for no record"),
        ({"where": "bad=1"}, "holds for every record"),
        ({"worse": None}, "--score needs --worse"),
        ({"score": None}, "Name the scores"),
        ({"score": "risk,n"}, "Give the first one's --cutoff"),
        ({"reference": "best"}, "needs one reference"),
        ({"fail_on": "flagged"}, "so it needs --cutoff"),
    ],
)
def test_refusals(more, message):
    with pytest.raises(faircube.InputError, match=as_keywords(message)):
        faircube.scorecard(scored(), **ROLES | more)


def test_each_rate_allows_for_the_number_of_groups():
    """Against 50 of 500, 24 of 100 is flagged alone, and is not among twenty groups."""
    sizes = {"reference": (50, 500), "a": (24, 100)} | {f"o{n}": (10, 100) for n in range(19)}
    frame = decisions(**sizes).with_columns(risk=pl.col("denied").eq("yes").cast(int))
    scored = {"score": "risk", "worse": "higher", "cutoff": 1, "reference": "group=reference"}
    alone, among = (
        faircube.scorecard(frame, protected=who, **scored).findings.filter(group="group is a")
        for who in ("group=a", "group")
    )
    assert (alone["verdict"][0], among["verdict"][0]) == ("flagged", "lead")
