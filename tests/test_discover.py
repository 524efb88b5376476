"""The search: its family, its error rate and its headlines."""

import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, one_in, simulated, squeezed
from scipy.special import expit
from statsmodels.stats.multitest import multipletests

import faircube
from faircube.engine.stats import exact

ROLES = {"adverse": "denied=true", "protected": "female=true"}
FIRMNESS = "detectable_gap robustness_value e_value e_value_limit at_least"
WORDS = ("protected_words", "reference_words", "context_words")
COLUMNS = (
    "id protected reference context depth a1 n1 a2 n2 p1 p2 elift slift clift olift elift_d "
    "slift_d impact measure lower upper p_gap p_value p_adjusted shortfall verdict headline"
)


def headlines(result):
    return set(result.findings.filter("headline")["context"])


def flagged_contexts(result):
    return result.findings.filter(pl.col("depth") > 0, verdict="flagged")


def odds(*pockets, uniform=1):
    def rate(x, female):
        inside = np.any([pocket(x) for pocket in pockets], axis=0)
        return expit(-1.2 + female * np.log(uniform * np.where(inside, 3, 1)))

    return rate


def first_pocket(x):
    return (x[0] == 0) & (x[1] == 1)


def second_pocket(x):
    return (x[0] == 2) & (x[4] == 0)


@pytest.fixture(scope="module")
def boston(data):
    return faircube.discover(
        data / "boston_mortgages.csv", adverse="deny=yes", protected="afam=yes", search="complete"
    )


@pytest.mark.parametrize("seed", one_in(3, range(3)))
@pytest.mark.parametrize("uniform", [1, 1.5])
@pytest.mark.one_quick_case
def test_a_planted_context_is_the_only_headline(seed, uniform):
    result = faircube.discover(
        simulated(seed, 100_000, odds(first_pocket, uniform=uniform)), **ROLES
    )
    assert headlines(result) == {'"x0" = 0 AND "x1" = 1'}
    assert flagged_contexts(result).height > 5
    assert result.findings["headline"].to_list()[:3] == [False, True, False]
    assert "where female is true and x0 is 0 and x1 is 1." in squeezed(result)


@pytest.mark.parametrize("seed", one_in(3, range(3)))
def test_two_planted_contexts_give_two_headlines(seed):
    result = faircube.discover(simulated(seed, 60_000, odds(first_pocket, second_pocket)), **ROLES)
    assert headlines(result) == {'"x0" = 0 AND "x1" = 1', '"x0" = 2 AND "x4" = 0'}


def test_a_near_duplicate_column_does_not_repeat_the_headline():
    frame = simulated(0, 100_000, odds(first_pocket))
    frame = frame.with_columns(
        twin=pl.when(pl.int_range(pl.len()) % 10 > 0).then("x1").otherwise("x5")
    )
    assert headlines(faircube.discover(frame, **ROLES)) == {'"x0" = 0 AND "x1" = 1'}


@pytest.mark.parametrize(
    "rate",
    [
        lambda x, female: (0.1 + 0.1 * x[0]) * (1 + female),
        lambda x, female: 0.1 + 0.1 * x[0] + 0.2 * female,
        lambda x, female: expit(-2 + x[0] + female),
        lambda x, female: 1 - (0.9 - 0.2 * x[0]) * (1 - 0.4 * female),
    ],
    ids=["ratio", "difference", "odds", "favourable ratio"],
)
@pytest.mark.one_quick_case
def test_a_uniform_gap_gives_no_headline(rate):
    result = faircube.discover(simulated(0, 50_000, rate), **ROLES)
    assert flagged_contexts(result).height > 100
    assert headlines(result) == set()


def test_a_flag_that_the_overall_row_does_not_explain_is_shown_with_a_caveat():
    def rate(x, female):
        return np.where(x[0] == 0, 0.1 + 0.12 * female, 0.0)

    frame = simulated(1, 6000, rate, columns=2).with_columns(
        denied=pl.col("denied") | (pl.col("x0") > 0)
    )
    result = faircube.discover(frame, measure="slift", **ROLES)
    assert result.findings["verdict"][0] == "within"
    assert headlines(result) == {'"x0" = 0'}
    assert "not shown to differ from its surroundings" in squeezed(result)


@pytest.mark.slow
def test_a_true_slift_at_the_threshold_is_seldom_flagged():
    def rate(x, female):
        return 0.2 * (1 + 0.25 * female)

    tables = (simulated(seed, 2000, rate, columns=4) for seed in range(200))
    results = (faircube.discover(frame, show="flagged", **ROLES) for frame in tables)
    assert sum(flagged_contexts(result).height > 0 for result in results) <= 16


def test_boston_reads_as_one_finding(boston):
    assert boston.findings.columns == [*COLUMNS.split(), "significant", *FIRMNESS.split(), *WORDS]
    assert boston.findings.select("context", "verdict").row(0) == ("TRUE", "flagged")
    assert flagged_contexts(boston).height == 87
    assert headlines(boston) == set()
    assert "Read the 87 flagged contexts as the overall gap" in squeezed(boston)
    assert boston.findings["id"].n_unique() == boston.findings.height
    assert_recounts(boston, "deny = 'yes'")


def test_boston_reads_as_one_finding_when_it_is_refined(data):
    result = faircube.discover(
        data / "boston_mortgages.csv", adverse="deny=yes", protected="afam=yes"
    )
    assert flagged_contexts(result).height > 50 and headlines(result) == set()


def test_leads_are_not_said_to_repeat_an_overall_gap_that_is_within_the_threshold():
    result = faircube.discover(
        simulated(0, 20_000, lambda x, female: 0.3 + 0.045 * female), **ROLES
    )
    assert result.findings.select("verdict", "significant").row(0) == ("within", True)
    assert "but a search this wide finds such contexts by chance" in squeezed(result)
    assert "repeat the overall gap" not in squeezed(result)


def test_holm_runs_over_the_contexts_that_were_tested(boston):
    searched = boston.findings.filter(pl.col("depth") > 0)
    assert searched.height == boston.settings["comparisons"]
    expected = multipletests(searched["p_value"], method="holm")[1]
    np.testing.assert_allclose(searched["p_adjusted"], expected)
    slift = pl.col("measure") == "slift"
    past = pl.when(slift).then(pl.col("lower") >= 1.25).otherwise(pl.col("upper") < 0.8)
    confirmed = (
        pl.when(pl.col("p_adjusted") <= 0.05).then(pl.lit("flagged")).otherwise(pl.lit("lead"))
    )
    assert searched.filter(past).select((pl.col("verdict") == confirmed).all()).item()
    assert set(searched.filter(~past)["verdict"]) <= {"inconclusive", "within"}


def test_the_family_is_the_large_contexts_that_are_smaller_than_their_parents(data, boston):
    counted = faircube.count(
        data / "boston_mortgages.csv",
        adverse="deny=yes",
        protected="afam=yes",
        context="chist,phist,insurance,hschool,selfemp",
    ).findings
    sizes = {
        frozenset(c.split(" AND ")) - {"TRUE"}: n for c, n in counted["context", "support"].rows()
    }
    expected = {
        context
        for context, n1, n2 in counted["context", "n1", "n2"].rows()[1:]
        if min(n1, n2) >= 20
        and all(
            sizes[items - {item}] > n1 + n2
            for items in [frozenset(context.split(" AND "))]
            for item in items
        )
    }
    assert set(boston.findings["context"][1:]) & set(counted["context"]) == expected


@pytest.mark.slow
def test_filters_and_views_leave_the_family_as_it_is(data, boston):
    def again(**options):
        source = data / "boston_mortgages.csv"
        options |= {"adverse": "deny=yes", "protected": "afam=yes", "search": "complete"}
        return faircube.discover(source, **options)

    assert again(show="flagged").findings.equals(boston.findings.filter(verdict="flagged"))
    assert again(top=5).findings.equals(boston.findings.head(6))
    filtered = again(min_adverse=40, min_base_rate=0.13)
    contexts = filtered.findings[1:]
    assert contexts["a1"].min() >= 40
    assert ((contexts["a1"] + contexts["a2"]) / (contexts["n1"] + contexts["n2"])).min() >= 0.13
    assert filtered.settings["comparisons"] == boston.settings["comparisons"]
    unadjusted = again(multiplicity="none").findings
    past = boston.findings.filter(pl.col("verdict").is_in(["flagged", "lead"]))
    assert set(unadjusted.filter(verdict="flagged")["id"]) == set(past["id"])


@pytest.mark.slow
def test_adult_and_german_credit(data):
    adult = faircube.demo()
    assert adult.findings.filter("headline")["context"][0] == "\"occupation\" = 'Sales'"
    german = faircube.discover(
        data / "german_credit_binned.csv",
        adverse="credit=bad",
        protected="personal_status=female not single",
    )
    assert german.findings["verdict"][0] == "lead"
    assert flagged_contexts(german).is_empty()
    leads = german.findings[1:].filter(verdict="lead").height
    assert f"No context is flagged. {leads} leads: past the threshold taken alone" in squeezed(
        german
    )


def test_a_protected_column_gives_contexts_only_to_other_groups():
    frame = simulated(0, 3000, odds(first_pocket), columns=2)
    findings = faircube.discover(
        frame, adverse="denied=true", protected=["female=true", "x0=0"], context="x0,x1"
    ).findings
    on_x0 = findings.filter(pl.col("context").str.contains("x0"))
    assert set(on_x0["protected"]) == {'"female" = TRUE'}


def test_exact_intervals_are_worked_out_only_where_they_matter():
    frame = pl.DataFrame(
        {
            "x": ["small"] * 9 + ["smaller"] * 5 + ["large"] * 80,
            "female": [True, False] * 47,
            "denied": [False, True] * 4 + [False] + [False, True] * 2 + [False] + [True] * 80,
        }
    )
    exact._limit.cache_clear()
    small = {"min_group": 1, "min_support": 1, **ROLES}
    faircube.discover(frame, show="headlines", **small)
    brief = exact._limit.cache_info().misses
    faircube.discover(frame, **small)
    assert exact._limit.cache_info().misses == 2 * brief > 0


@pytest.mark.parametrize(
    "measure", one_in(2, ["elift", "slift", "clift", "olift", "elift_d", "slift_d"])
)
@pytest.mark.parametrize("variant", ["", "_max"])
@pytest.mark.one_quick_case
def test_every_measure_finds_the_planted_context(measure, variant):
    result = faircube.discover(
        simulated(0, 30_000, odds(first_pocket), columns=3),
        measure=measure + variant,
        threshold=0.05 if "_d" in measure else 1.2,
        **ROLES,
    )
    assert headlines(result) == {'"x0" = 0 AND "x1" = 1'}
    assert set(result.findings["measure"]) == {measure + variant}
    assert max(map(len, str(result).splitlines())) <= 80
