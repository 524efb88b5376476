"""--control, --by and --truth."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, counts_of, given_in_tiers, in_full, one_in, simulated, squeezed
from hypothesis import strategies as st
from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2

import faircube

REFERENCE = json.loads(Path(__file__).with_name("reference_values.json").read_text())


def stratified(strata, **options):
    """Measure strata given as (a1, n1, a2, n2)."""
    rows = [
        (f"s{index}", group, denied, n)
        for index, (a1, n1, a2, n2) in enumerate(strata)
        for group, a, total in (("a", a1, n1), ("b", a2, n2))
        for denied, n in ((True, a), (False, total - a))
    ]
    frame = pl.DataFrame(rows, schema=["stratum", "group", "denied", "n"], orient="row")
    roles = {"adverse": "denied", "protected": "group=a", "weight": "n", "control": "stratum"}
    return faircube.measure(frame, interval="plus4", **roles | {"min_group": 1} | options)


def first(result):
    return result.findings.row(0, named=True)


def test_berkeleys_gap_goes_within_departments(data):
    result = faircube.measure(
        data / "berkeley_admissions.csv",
        adverse="Admit=Rejected",
        protected="Gender=Female",
        weight="Freq",
        control="Dept",
    )
    row = first(result)
    assert counts_of(result) == (1278, 1835, 1493, 2691)
    figures = round(row["mh_olift"], 4), round(row["cmh"], 4), round(row["breslow_day"], 3)
    assert figures == (0.9047, 1.5246, 18.826)
    assert (row["raw_verdict"], row["verdict"], row["records_lost"]) == ("flagged", "within", 0)
    assert "The controls remove the gap" in squeezed(result)
    assert "The controls remove the gap" in squeezed(result)


def test_ricci_by_position_and_combined(data):
    result = faircube.measure(
        data / "ricci.csv",
        adverse="Combine < 70",
        protected="Race=B",
        reference="Race=W",
        control="Position",
        by="Position",
    )
    assert counts_of(result) == (18, 27, 27, 68)
    assert round(first(result)["cmh_p"], 4) == 0.0207
    assert [
        (context, round(p, 3)) for context, p in result.findings["context", "p_gap"].rows()[1:]
    ] == [("\"Position\" = 'Lieutenant'", 0.097), ("\"Position\" = 'Captain'", 0.238)]
    assert "Where Position is Captain" in in_full(result)
    assert_recounts(result, "Combine < 70")


@pytest.mark.parametrize("case", REFERENCE["stratified"])
def test_reference_values(case):
    row = first(stratified(case["strata"]))
    assert row["slift"] == pytest.approx(case["pooled_slift"], rel=1e-9)
    assert row["mh_slift"] == pytest.approx(case["mh_slift"], rel=1e-9)
    assert row["cmh"] ** 0.5 == pytest.approx(case["cmh_z"], rel=1e-9, abs=1e-12)


@given_in_tiers(
    10, 60, cells=st.lists(st.tuples(*[st.integers(1, 60)] * 4), min_size=2, max_size=6)
)
def test_the_statistics_equal_statsmodels(cells):
    row = first(stratified([(a, a + b, c, c + d) for a, b, c, d in cells]))
    oracle = StratifiedTable([np.reshape(each, (2, 2)) for each in cells])
    assert row["mh_slift"] == pytest.approx(oracle.riskratio_pooled)
    assert row["mh_olift"] == pytest.approx(oracle.oddsratio_pooled)
    limits = row["mh_olift_lower"], row["mh_olift_upper"]
    assert limits == pytest.approx(oracle.oddsratio_pooled_confint())
    assert row["cmh_p"] == pytest.approx(oracle.test_null_odds().pvalue, abs=1e-12)
    if abs(oracle.oddsratio_pooled - 1) > 1e-6:
        assert row["breslow_day_p"] == pytest.approx(oracle.test_equal_odds().pvalue, abs=1e-9)
    assert row["mh_shortfall"] == pytest.approx(
        sum(a - (a + b) * c / (c + d) for a, b, c, d in cells)
    )


def test_the_risk_ratios_interval():
    row = first(stratified([(30, 100, 20, 200)]))
    expected = Table2x2([[30, 70], [20, 180]]).riskratio_confint()
    assert (row["mh_slift_lower"], row["mh_slift_upper"]) == pytest.approx(expected)
    # Greenland and Robins' variance, as they print it.
    a1, n1, a2, n2 = np.array(strata := [(30, 60, 10, 40), (12, 40, 15, 100), (1, 9, 0, 4)]).T
    n = n1 + n2
    r, s = (a1 * n2 / n).sum(), (a2 * n1 / n).sum()
    variance = ((n1 * n2 * (a1 + a2) - a1 * a2 * n) / n**2).sum() / (r * s)
    lower = r / s * np.exp(-1.959963985 * variance**0.5)
    assert first(stratified(strata))["mh_slift_lower"] == pytest.approx(lower)


@pytest.mark.parametrize(
    ("strata", "verdict", "lost"),
    [
        ([(9, 20, 0, 0), (0, 0, 2, 20)], "inconclusive", 40),
        ([(50, 100, 0, 100), (40, 100, 0, 100)], "flagged", 0),
        ([(0, 100, 50, 100), (0, 100, 0, 100)], "within", 0),
        ([(10, 10, 10, 10), (0, 10, 0, 10)], "inconclusive", 0),
        ([(1, 1, 0, 0), (60, 100, 20, 100), (5, 5, 5, 5)], "flagged", 1),
    ],
)
def test_degenerate_strata_give_a_result(strata, verdict, lost):
    result = stratified(strata, control_method="strata")
    row = first(result)
    assert (row["verdict"], row["records_lost"]) == (verdict, lost)
    assert 0 <= row["cmh_p"] <= 1 and row["mh_slift_lower"] <= row["mh_slift_upper"]
    assert not any(value != value for value in row.values())
    assert "nan" not in str(result).lower().split()


def test_a_reversal_is_said():
    result = stratified([(540, 900, 90, 100), (10, 100, 270, 900)])
    assert first(result)["slift"] > 1.25 > 1 > first(result)["mh_slift_upper"]
    assert "The controls reverse the gap" in squeezed(result)


@pytest.fixture(scope="module")
def confounded():
    """Where x0 is 0 women have poor credit more often; where x0 is 1 they are simply refused."""
    frame = simulated(0, 80_000, lambda x, female: 0.5, columns=3, values=4)
    rng = np.random.default_rng(1)
    x0, female = frame["x0"].to_numpy(), frame["female"].to_numpy()
    poor = rng.random(len(frame)) < np.where(female & (x0 == 0), 0.8, 0.2)
    denied = rng.random(len(frame)) < 0.1 + 0.4 * poor + 0.25 * (female & (x0 == 1))
    return frame.with_columns(poor=poor, denied=denied)


@pytest.mark.parametrize("plan", one_in(2, ["cube", "bitmap"]))
@pytest.mark.parametrize("search", ["complete", "refined"])
@pytest.mark.one_quick_case
def test_a_context_that_the_controls_explain_is_no_headline(confounded, plan, search):
    roles = {"adverse": "denied", "protected": "female=true"}
    expected = {'"x0" = 0', '"x0" = 1'} if search == "complete" else {'"x0" <= 1'}
    search = {"context": "x0,x1,x2", "plan": plan, "search": search}
    raw = faircube.discover(confounded, **roles, **search).findings
    assert set(raw.filter("headline")["context"]) == expected
    result = faircube.discover(confounded, control="poor", **roles, **search)
    assert result.findings.filter("headline")["context"].to_list() == ['"x0" = 1']
    assert "not confirmed like for like" in squeezed(result)
    flagged = result.findings.filter(verdict="flagged")
    assert flagged["mh_slift"].null_count() == 0
    for row in flagged.sample(5, seed=0).iter_rows(named=True):
        alone = first(faircube.measure(confounded, where=row["context"], control="poor", **roles))
        for column in ("mh_slift", "mh_olift", "cmh_p", "breslow_day_p", "records_lost"):
            assert row[column] == pytest.approx(alone[column])


def test_strata_of_by_are_planned_and_not_searched_again(confounded):
    findings = faircube.discover(
        confounded, adverse="denied", protected="female=true", by="x1", depth=2
    ).findings
    assert set(findings["context"][1:5]) == {f'"x1" = {value}' for value in range(4)}
    assert findings["id"].n_unique() == findings.height


@pytest.mark.parametrize("command", [faircube.measure, faircube.discover])
@pytest.mark.parametrize(
    ("errors", "deserved"), [("false-adverse", False), ("false-favourable", True)]
)
@pytest.mark.one_quick_case
def test_error_rates(confounded, tmp_path, command, errors, deserved):
    frame = confounded.with_columns(poor=pl.when(pl.col("x2") > 0).then("poor"))
    result = command(
        frame,
        adverse="denied",
        protected="female=true",
        truth="poor=true",
        errors=errors,
        save_records=tmp_path / "records.parquet",
    )
    base = frame.filter(poor=deserved)
    wrong = base.filter(pl.col("denied") != deserved)
    expected = [part.filter(female=side).height for side in (True, False) for part in (wrong, base)]
    assert list(counts_of(result)) == expected
    assert result.records["set_aside"]["unknown_truth"] == frame["poor"].null_count()
    assert result.records["used"] + sum(result.records["set_aside"].values()) == frame.height
    assert f"Error ({errors})" in str(result)
    assert_recounts(result, "denied <> poor", most=10)


def test_a_constant_control_does_not_flag_a_sparse_table():
    result = stratified([(1, 5, 10, 1000)])
    assert first(result)["verdict"] == first(result)["raw_verdict"] == "lead"
    assert "Too few comparable records" in squeezed(result)
    assert (
        first(stratified([(1, 1, 1, 40), (200, 1000, 0, 0)], min_group=5))["verdict"]
        == "inconclusive"
    )


def test_a_control_that_fixes_the_decision_clears_no_one():
    result = stratified([(400, 400, 100, 100), (0, 100, 0, 400)])
    assert first(result)["verdict"] == "inconclusive"
    assert "The controls fix the decision" in squeezed(result)


def test_losing_power_is_not_called_removing_the_gap():
    result = stratified(
        [(14, 30, 8, 30), (200, 500, 0, 0), (0, 0, 100, 500)], control_method="strata"
    )
    assert "Too few comparable records" in in_full(result)
    assert "compares 60 of the 1,060 records" in in_full(result)
    result = stratified(
        [(14, 30, 8, 30), (20, 25, 0, 0), (0, 0, 100, 500)], control_method="strata"
    )
    assert "one past the threshold is not ruled out" in in_full(result)


def test_a_search_with_controls_needs_a_fixed_reference():
    frame = simulated(0, 100, lambda x, female: 0.3)
    with pytest.raises(faircube.InputError, match="needs a fixed reference"):
        faircube.discover(
            frame, adverse="denied", protected="female", control="x0", reference="best"
        )


def test_a_reference_for_whom_the_groups_test_is_unknown(tmp_path):
    rows = [
        f"{m},{int(i < denied)},{i % 2}"
        for m, denied in (("50", 30), ("5", 0), ("Exempt", 10))
        for i in range(50)
    ]
    (tmp_path / "mixed.csv").write_text("\n".join(["m,y,z", *rows, ",1,0"]))
    result = faircube.measure(
        tmp_path / "mixed.csv", adverse="y=1", protected="m > 10", reference="m=Exempt", by="z"
    )
    assert counts_of(result) == (30, 50, 10, 50)
    assert_recounts(result, "y = 1")


def test_a_flagged_stratum_is_not_retold_as_a_narrower_headline():
    frame = simulated(
        0, 20_000, lambda x, female: 0.2 + 0.2 * (female & (x[0] == 0)), columns=2, values=6
    )
    findings = faircube.discover(frame, adverse="denied", protected="female=true", by="x0").findings
    assert '"x0" = 0' in findings.filter(verdict="flagged")["context"]
    assert not findings["headline"].any()


def test_a_gap_where_most_of_the_group_is_cannot_be_averaged_into_within():
    counts = {"AF": (90, 10), "AM": (900, 100), "BF": (100, 900), "BM": (20, 80)}
    rows = [(*key, 1 - at, n) for key, both in counts.items() for at, n in enumerate(both)]
    frame = pl.DataFrame(rows, ["job", "sex", "hired", "n"], orient="row")
    asked = {"favourable": "hired=1", "protected": "sex=F", "control": "job", "weight": "n"}
    result = faircube.measure(frame, **asked)
    row = result.findings.row(0, named=True)
    # 190 were hired where 290 would be: 0.66, beside a pooled ratio of 0.91.
    assert (row["verdict"], row["caution"]) == ("inconclusive", "uneven")
    assert "nothing is ruled out" in squeezed(result)
    fitted = squeezed(faircube.measure(frame, **asked, control_method="regression"))
    assert "0.77 times the favourable rate" in fitted and "another figure" not in fitted
