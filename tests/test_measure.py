"""`measure` on published figures and on the inputs that break similar tools."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import counts_of, decisions, in_full, one_in, slow, squeezed
from scipy import stats
from statsmodels.stats.proportion import power_proportions_2indep

import faircube


def measured(frame, protected="group=a", **options):
    return faircube.measure(frame, adverse="denied=yes", protected=protected, **options)


def first(result):
    return result.findings.row(0, named=True)


def test_boston(data):
    result = faircube.measure(
        data / "boston_mortgages.csv", adverse="deny=yes", protected="afam=yes"
    )
    row = first(result)
    assert counts_of(result) == (96, 339, 189, 2041)
    assert (round(row["impact"], 3), round(row["slift"], 2)) == (0.790, 3.06)
    assert (row["verdict"], row["measure"], row["context"]) == ("flagged", "slift", "TRUE")
    assert row["shortfall"] == pytest.approx(96 - 339 * 189 / 2041)
    assert row["p_gap"] == pytest.approx(stats.fisher_exact([[96, 243], [189, 1852]]).pvalue)


def test_adult(data):
    result = faircube.measure(data / "adult.parquet", adverse="income=<=50K", protected="sex")
    assert counts_of(result) == (14423, 16192, 22732, 32650)
    assert result.findings["verdict"].to_list() == ["flagged", "within"]


def test_the_resumes_are_a_significant_lead(data):
    result = faircube.measure(
        data / "resume_callbacks.csv", adverse="call=no", protected="ethnicity=afam"
    )
    row = first(result)
    assert counts_of(result) == (2278, 2435, 2200, 2435)
    assert (round(row["impact"], 3), round(row["slift"], 3)) == (0.668, 1.035)
    assert (row["verdict"], row["measure"]) == ("lead", "impact")
    assert row["p_value"] == pytest.approx(2 * 0.0608, abs=2e-4)
    assert "The gap is statistically significant" in squeezed(result)


@pytest.mark.parametrize(
    ("column", "condition"),
    [
        (pl.col("denied"), "denied=yes"),
        (pl.col("denied") == "yes", "denied=true"),
        (pl.col("denied") == "yes", "denied"),
        ((pl.col("denied") == "yes").cast(int), "denied=1"),
        ((pl.col("denied") == "yes").cast(float), "denied=1"),
        (pl.col("denied").cast(pl.Categorical), "denied=yes"),
    ],
)
def test_the_spelling_of_decisions_does_not_matter(column, condition):
    frame = decisions(a=(30, 40), b=(10, 40)).with_columns(column)
    assert first(faircube.measure(frame, adverse=condition, protected="group=a"))["slift_d"] == 0.5


def test_an_unknown_decision_is_never_a_denial():
    frame = pl.DataFrame({"group": list("aaaabbbb"), "hired": [1, 1, None, None, 1, 1, 1, 1]})
    with pytest.raises(faircube.InputError, match=r"no gap.*6 used.*2 with an unknown decision"):
        faircube.measure(frame, favourable="hired=1", protected="group")


@pytest.mark.parametrize(
    "groups", [[*"aaaabb", None], [*"aaaabb", ""], [1.0] * 4 + [2, 2, math.nan]]
)
def test_an_unknown_group_is_not_a_group(groups):
    frame = pl.DataFrame({"group": groups, "denied": ["yes", "no"] * 3 + ["yes"]})
    result = measured(frame, "group")
    assert sorted(result.findings.select("n1", "n2").rows()) == [(2, 4), (4, 2)]
    assert (result.records["read"], result.records["used"]) == (7, 6)
    assert result.records["unknown_groups"] == {"group": 1}


def test_the_ledger_accounts_for_every_record():
    frame = pl.DataFrame(
        {
            "year": [1, 2, 2, 2, 2, 2, 2],
            "action": ["deny", None, "withdrawn", "deny", "deny", "grant", "grant"],
            "sex": ["f", "f", "f", None, "f", None, "m"],
            "race": ["a", "a", "a", None, "a", "b", "b"],
            "w": [1, 2, 4, 8, 16, 32, 64],
        }
    )
    result = faircube.measure(
        frame,
        where="year=2",
        adverse="action=deny",
        favorable="action=grant",
        protected=["sex", "race"],
        weight="w",
    )
    assert result.records == {
        "read": 127,
        "used": 112,
        "set_aside": {
            "outside_where": 1,
            "unknown_decision": 2,
            "other_decision": 4,
            "unknown_group": 8,
        },
        "unknown_groups": {"sex": 40, "race": 8},
    }


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (decisions(a=(3, 10)), "only one group"),
        (decisions(a=(10, 10), b=(10, 10)), "only one decision"),
        (decisions(a=(3, 10)).clear(), "no records"),
    ],
)
@pytest.mark.parametrize("protected", ["group", "group=a"])
@pytest.mark.parametrize("command", one_in(3, [faircube.measure, faircube.discover]))
def test_nothing_to_compare(command, protected, frame, message):
    with pytest.raises(faircube.InputError, match=message):
        command(frame, adverse="denied=yes", protected=protected)


def test_a_tiny_group_is_listed_and_not_judged():
    result = measured(decisions(a=(10, 30), b=(12, 30), c=(1, 1)), "group")
    tiny = result.findings.row(2, named=True)
    assert (tiny["n1"], tiny["verdict"], tiny["lower"]) == (1, None, None)
    assert "group is c (1 against 30)" in squeezed(result).split("Too small to judge")[1]


def test_zero_cells():
    row = first(measured(decisions(a=(5, 10), b=(0, 10)), measure="slift"))
    assert row["slift"] == row["upper"] == math.inf and 0 < row["lower"] < math.inf
    three = decisions(a=(0, 10), b=(0, 10), c=(5, 10))
    row = first(measured(three, reference="group=b", measure="slift"))
    assert row["slift"] is None and row["verdict"] is None
    assert first(measured(decisions(a=(10, 10), b=(5, 10))))["olift"] == math.inf
    row = first(measured(decisions(a=(5, 5), b=(20, 40)), measure="impact"))
    assert row["impact"] == row["lower"] == 0 and row["upper"] > 0.5


def test_a_value_at_its_threshold():
    exactly = {"level": 0, "min_group": 1}
    row = first(measured(decisions(a=(1, 3), b=(1, 6)), measure="impact", **exactly))
    assert (row["impact"], row["verdict"]) == (0.8, "within")
    lift = measured(decisions(a=(15, 100), b=(10, 100)), measure="slift", threshold=1.5, **exactly)
    assert first(lift)["verdict"] == "flagged"


def test_swapping_the_groups_inverts_the_ratio_and_the_words():
    frame = decisions(a=(60, 100), b=(20, 100))
    assert first(measured(frame))["slift"] == 3
    swapped = measured(frame, "group=b")
    assert first(swapped)["slift"] == 1 / 3
    assert "adverse rate is lower than its reference's" in in_full(swapped)


def test_intersections_are_not_confused_by_their_spelling():
    frame = pl.DataFrame(
        {"x": ["a-b", "a"] * 10, "y": ["c", "b-c"] * 10, "denied": ["yes"] * 10 + ["no"] * 10}
    )
    crossed = measured(frame, ["x", "y"]).findings.filter(pl.col("protected").str.contains(" AND "))
    assert crossed["n1"].to_list() == [10, 10] and crossed["id"].n_unique() == 2


def test_a_weight_is_a_repeated_row():
    frame = decisions(a=(6, 20), b=(3, 20))
    weighted = measured(frame.with_columns(n=2), weight="n")
    assert weighted.findings.equals(measured(pl.concat([frame, frame])).findings)


@pytest.mark.parametrize(
    ("weight", "fault"), [(-1, "negative"), (0.5, "fractional"), (None, "unknown")]
)
def test_weights_are_counts(weight, fault):
    frame = decisions(a=(1, 2), b=(1, 2)).with_columns(w=pl.Series([1.0, 1, 1, weight]))
    with pytest.raises(faircube.InputError, match=f"{fault} in 1 of the rows"):
        measured(frame, weight="w", weight_kind="counts")


def test_best_and_clift_pick_the_lowest_rate():
    frame = decisions(a=(60, 150), b=(30, 200), c=(20, 80), d=(45, 150))
    for options in (
        {"reference": "best", "measure": "slift"},
        {"measure": "clift", "threshold": 2},
    ):
        row = first(measured(frame, **options))
        assert (row["lower"], row["upper"]) == pytest.approx((1.64041850482, 3.81865092427))
        assert row["clift"] == pytest.approx(8 / 3)
    with_tiny = pl.concat([frame, decisions(e=(0, 2))])
    assert first(measured(with_tiny, reference="best"))["reference"] == "\"group\" = 'b'"


@pytest.mark.slow
def test_choosing_the_best_reference_does_not_invent_gaps():
    rng = np.random.default_rng(0)
    strict = {"reference": "best", "measure": "slift", "threshold": 1}
    flagged = 0
    for denied in rng.binomial(100, 0.3, (100, 3)):
        frame = decisions(**{name: (n, 100) for name, n in zip("abc", denied, strict=True)})
        flagged += "flagged" in measured(frame, "group", **strict).findings["verdict"]
    assert flagged <= 5


def test_the_other_side_of_a_many_valued_decision_is_noted():
    frame = pl.DataFrame({"group": list("ab") * 6, "action": [1, 2, 3] * 4})
    result = faircube.measure(frame, adverse="action=3,7", protected="group")
    assert result.notes[0] == "--adverse: action is never '7'."
    assert result.notes[1].startswith("Counted as favourable: action '1', '2'.")


def test_amounts_on_the_other_side_are_not_listed():
    frame = pl.DataFrame({"group": list("ab") * 20, "bonus": [0] * 20 + [*range(7001, 7021)]})
    notes = faircube.measure(frame, adverse="bonus=0", protected="group").notes
    assert notes[0].startswith("Counted as favourable: 20 values of bonus.")


def test_the_adverse_impact_table(data):
    result = faircube.measure(
        data / "resume_callbacks.csv", adverse="call=no", protected="ethnicity=afam"
    )
    row = first(result)
    assert round(row["z"], 2) == 4.11
    assert (row["shortfall"], row["shortfall_pooled"]) == (78, 39)
    assert (row["impact_lower"], row["impact_upper"]) == (row["lower"], row["upper"])
    assert row["slift_lower"] < row["slift"] < row["slift_upper"]
    for words in ("impact ratio 0.67 (0.55 to 0.81)", "+3.2 points; 4.11 standard deviations"):
        assert words in in_full(result)


@pytest.mark.parametrize(
    ("a1", "options"),
    [
        slow(70, {}),
        (38, {}),
        slow(24, {}),
        slow(5, {}),
        slow(70, {"measure": "olift_max", "threshold": 1.5}),
    ],
)
def test_changes_to_alter_equals_a_scan(a1, options):
    def row(denied):
        return first(measured(decisions(a=(denied, 100), b=(50, 200)), **options))

    found = row(a1)
    steps = found["changes_to_alter"]
    near = [a1 + step for step in range(1 - steps, steps) if 0 <= a1 + step <= 100]
    assert {row(denied)["verdict"] for denied in near} == {found["verdict"]}
    edge = {row(d)["verdict"] for d in (a1 - steps, a1 + steps) if 0 <= d <= 100}
    assert edge != {found["verdict"]}


def test_the_detectable_gap_has_80_percent_power():
    row = first(measured(decisions(a=(16, 60), b=(30, 120))))
    assert row["verdict"] == "inconclusive"
    power = power_proportions_2indep(row["detectable_gap"], 0.25, 60, ratio=2, return_results=False)
    assert power == pytest.approx(0.8, abs=1e-4)


@pytest.mark.parametrize(("unknown", "warned"), [(2, False), (300, True)])
def test_a_warning_when_unknowns_could_overturn_the_result(unknown, warned):
    frame = decisions(**{"a": (100, 200), "b": (40, 200), "": (unknown // 2, unknown)})
    assert any("enough to overturn" in note for note in measured(frame).notes) == warned
