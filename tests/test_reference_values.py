"""The statistics against independently computed values, within the tolerances stated there."""

import json
from pathlib import Path

import numpy as np
import pytest

from faircube.engine.stats import fisher
from faircube.engine.stats.evidence import CandidateReferences, Criterion, weigh
from faircube.engine.stats.intervals import interval
from faircube.engine.stats.measures import value
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import ContingencyTables
from faircube.engine.stats.threshold_tests import p_value

REFERENCE = json.loads(Path(__file__).with_name("reference_values.json").read_text())
MEASURES = ["elift", "slift", "olift", "elift_d", "slift_d"]
each_table = pytest.mark.parametrize("case", REFERENCE["tables"], ids=lambda case: case["name"])


def table(case):
    return ContingencyTables.of(a1=case["a1"], n1=case["n1"], a2=case["a2"], n2=case["n2"])


def assert_close(actual, expected, rel, abs=0.0):
    expected = [np.nan if x is None else float(x) for x in np.ravel(np.array(expected, object))]
    np.testing.assert_allclose(np.ravel(actual), expected, rtol=rel, atol=abs)


def max_variant(measure, case, level=0.0, method="auto"):
    return weigh(
        [Criterion(f"{measure}_max", 1.5)], CandidateReferences.single(table(case)), level, method
    )


@each_table
def test_measures(case):
    for measure in MEASURES:
        assert_close(value(measure, table(case)), case["measures"][measure], 1e-10, 1e-14)
        assert_close(max_variant(measure, case).value, case["max_measures"][measure], 1e-10, 1e-14)


@each_table
def test_approximate_intervals(case):
    for level, expected in case["intervals"].items():
        for measure in MEASURES:
            for method in ("wald", "plus4"):
                limits = interval(measure, table(case), 1 - float(level), method)
                assert_close(limits, expected[method][measure], 1e-9, 1e-12)
            both = max_variant(measure, case, float(level), "plus4")
            assert_close([both.lower, both.upper], expected["plus4_max"][measure], 1e-9, 1e-12)


@pytest.mark.parametrize("case", [c for c in REFERENCE["tables"] if c["n1"] + c["n2"] <= 30])
def test_exact_intervals_are_the_default_for_small_tables(case):
    for level, expected in case["intervals"].items():
        for measure in MEASURES:
            rough = (0, 0.012) if measure.endswith("_d") else (0.1, 0)
            limits = interval(measure, table(case), 1 - float(level), "auto")
            assert_close(limits, expected["exact_grid"][measure], 1e-6)
            assert_close(limits, expected["exact"][measure], *rough)
            both = max_variant(measure, case, float(level))
            assert_close([both.lower, both.upper], expected["exact_max"][measure], *rough)


@each_table
def test_p_values(case):
    assert_close(fisher.one_sided(table(case)), case["p_values"]["fisher"], 1e-5)
    for measure, threshold in REFERENCE["blocks"]["tables.p_values"]["thresholds"].items():
        assert_close(p_value(measure, table(case), threshold), case["p_values"][measure], 1e-5)


@pytest.mark.parametrize("case", REFERENCE["clift"])
def test_clift(case):
    (a1, n1), (a2, n2), size = case["group"], np.array(case["others"]).T, len(case["others"])
    rivals = CandidateReferences.among(
        ContingencyTables.of(a1=[a1] * size, n1=[n1] * size, a2=a2, n2=n2), np.array([size])
    )
    evidence = weigh([Criterion("clift", 1.25)], rivals, 0.95, "plus4")
    assert_close(evidence.value, case["clift"], 1e-9)
    assert_close([evidence.lower, evidence.upper], case["plus4_0.95"], 1e-9)


@pytest.mark.parametrize("method", ["holm", "bh", "by"])
def test_multiplicity(method):
    case = REFERENCE["multiplicity"]
    assert_close(adjusted(np.array(case["p"]), method, case["m"]), case[method], 1e-9)
