"""--reference auto, and the choices that a case keeps."""

import json
import shlex

import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, squeezed
from scipy import stats

import faircube

ROLES = {"adverse": "denied=1", "protected": "race"}
THREE = {"White": (450, 3000), "Black": (900, 3600), "Hispanic": (1400, 5400)}


def people(groups):
    """From each group's (denied, all). `half` alternates, and so has nothing to do with either."""
    rows = [(race, int(at < a), at % 2) for race, (a, n) in groups.items() for at in range(n)]
    return pl.DataFrame(rows, ["race", "denied", "half"], orient="row")


def pairs(result):
    """Each value of race that is a group, with the value that it is set against, or None."""
    rows = result.findings.drop_nulls("reference")["protected", "reference"].unique().rows()
    found = {
        (x.split("'")[1], y.split("'")[1] if y.startswith('"race" = ') else None) for x, y in rows
    }
    assert len(found) == len(dict(found))
    return dict(found)


def saved(folder, groups, **options):
    people(groups).write_csv(file := folder.with_suffix(".csv"))
    return faircube.measure(file, save=folder, **ROLES | options)


def test_two_harmed_groups_do_not_hide_each_other(tmp_path):
    result = saved(tmp_path / "case", THREE)
    assert pairs(result) == {"Black": "White", "Hispanic": "White", "White": "Black"}
    assert result.findings["verdict"].to_list() == ["flagged", "flagged", "within"]
    assert "Reference: race is White, the best-treated group" in squeezed(str(result))
    assert_recounts(result, "denied = 1")
    rest = faircube.measure(people(THREE), reference="rest", **ROLES)
    assert "flagged" not in rest.findings["verdict"]
    assert sorted(result.findings["elift"]) == sorted(rest.findings["elift"])


def test_the_choice_is_allowed_for_overall_in_strata_and_in_a_search():
    frame = people({"a": (60, 400), "b": (130, 400), "c": (90, 400), "d": (10, 60)})
    for row in faircube.measure(frame, by="half", **ROLES).findings.iter_rows(named=True):
        table = [[row[f"a{x}"], row[f"n{x}"] - row[f"a{x}"]] for x in "12"]
        choices = 3 if "'d'" in row["protected"] else 2
        assert row["p_gap"] == pytest.approx(min(choices * stats.fisher_exact(table).pvalue, 1))
    asked = {"adverse": "denied=1", "protected": "race=b", "show": "all", "measure": "slift"}
    chosen, named = (
        faircube.discover(frame, reference=x, **asked).findings.filter(depth=1).sort("id")
        for x in ("auto", "race=a")
    )
    assert chosen["id"].to_list() == named["id"].to_list() != []
    assert chosen["p_value"].to_list() == pytest.approx((2 * named["p_value"]).to_list())
    assert (chosen["lower"] < named["lower"]).all()


@pytest.mark.parametrize(
    "value",
    ["Joint", "Race Not Available", "Prefer not to say", "Some other race", "not_applicable"],
)
def test_a_value_that_is_no_one_group_is_never_the_reference(value):
    result = faircube.measure(people({value: (5, 500), "a": (20, 200), "b": (60, 200)}), **ROLES)
    assert pairs(result) == {value: "a", "b": "a", "a": "b"}


def test_a_small_value_is_the_reference_only_for_want_of_another():
    result = faircube.measure(people({"a": (200, 900), "b": (1, 40), "c": (20, 60)}), **ROLES)
    assert pairs(result) == {"b": "a", "c": "a", "a": "c"}
    assert "Reference: race is a, the largest group" in squeezed(str(result))


def test_what_keeps_the_rest():
    two = people({"a": (20, 200), "b": (60, 200)})
    auto, rest = (faircube.measure(two, reference=x, **ROLES) for x in ("auto", "rest"))
    assert auto.findings.equals(rest.findings)
    assert str(auto) == str(rest)
    frame = people({"a": (20, 200), "b": (60, 200), "c": (50, 200)})
    elift = faircube.measure(frame, measure="elift", threshold=1.2, **ROLES)
    for result in (elift, faircube.count(frame, **ROLES)):
        assert set(pairs(result).values()) == {None}
    crossed = faircube.measure(frame, adverse="denied=1", protected=["race", "half"]).findings
    crossed = crossed.filter(pl.col("protected").str.contains(" AND "))
    assert crossed["n1", "n2"].rows() == [(100, 500)] * 6


@pytest.mark.parametrize(("log", "best"), [(False, "a"), (True, "b")])
def test_an_amount_chooses_by_its_mean_on_the_scale_that_is_compared(log, best):
    pay = [*[10, 1000] * 10, *[200, 210] * 10, *[50, 60] * 10]
    frame = pl.DataFrame({"race": np.repeat(list("abc"), 20), "pay": pay})
    result = faircube.measure(frame, outcome="pay", worse="lower", log=log, protected="race")
    assert pairs(result)["c"] == best


def test_steps_errors_and_scorecards_keep_one_reference():
    draw = np.random.default_rng(0)
    race = draw.choice(list("abc"), 3000)
    first, second = ({"a": 0.9, "b": 0.5, "c": 0.4}, {"a": 0.6, "b": 0.8, "c": 0.5})
    seen, hired = (draw.random(3000) < [rates[x] for x in race] for rates in (first, second))
    frame = pl.DataFrame(
        {"race": race, "stage": seen * (1 + hired), "bad": draw.integers(0, 2, 3000)}
    )
    expected, asked = {"a": "b", "b": "a", "c": "a"}, {"protected": "race"}
    assert pairs(faircube.measure(frame, stages="stage=0,1,2", **asked)) == expected
    errors = faircube.measure(frame, adverse="stage < 2", truth="bad=1", errors="both", **asked)
    assert pairs(errors) == expected
    for cutoff in (1.5, None):
        card = faircube.scorecard(frame, score="stage", worse="lower", cutoff=cutoff, **asked)
        assert pairs(card) == expected
        assert card.findings.height == 3


@pytest.mark.slow
def test_a_series_survives_a_choice_that_flips(tmp_path):
    old, new, kept = (tmp_path / name for name in ("old", "new", "kept"))
    saved(old, {"a, b": (20, 200), "c": (30, 200), "d": (60, 200)})
    flipped = {"a, b": (35, 200), "c": (20, 200), "d": (60, 200)}
    saved(new, flipped)
    chosen = json.loads((old / "manifest.json").read_text())["chosen"]
    assert chosen["reference"] == {"race": ["a, b", "c"]}
    result = saved(kept, flipped, baseline=old)
    assert pairs(result) == {"a, b": "c", "c": "a, b", "d": "a, b"}
    assert "as in the baseline" in squeezed(str(result))
    assert faircube.verify(kept).figures["verified"]
    assert faircube.compare(old, kept).findings["change"].count() == 3
    with pytest.raises(faircube.InputError, match="again with"):
        faircube.compare(old, new)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "mend"),
    [
        (["--reference", "rest"], "--reference rest"),
        ([], "--reference 'race=\"a, b\"'"),
        (["--cluster", "id", "--reference", "race=c"], "--cluster id"),
    ],
)
def test_compare_names_the_option_that_aligns_two_cases(cli, tmp_path, then, mend):
    def audit(name, first, *options):
        frame = people({"a, b": (first, 200), "c": (30, 200), "d": (60, 200)})
        frame.with_row_index("id").write_csv(file := tmp_path / f"{name}.csv")
        roles = ("--adverse", "denied=1", "--protected", "race")
        cli("measure", file, *roles, "--save", tmp_path / name, *options)
        return tmp_path / name

    old = audit("old", 20, *then)
    assert f"again with {mend}." in squeezed(cli("compare", old, audit("new", 40), status=2).stderr)
    for name, options in (("named", shlex.split(mend)), ("kept", ["--baseline", old])):
        assert faircube.compare(old, audit(name, 40, *options)).findings["change"].count() >= 2


@pytest.mark.slow
def test_equal_groups_are_seldom_found_to_differ():
    draw, runs, false = np.random.default_rng(0), 60, 0
    for groups in [3, 4, 5] * (runs // 3):
        frame = people({f"g{x}": (draw.binomial(200, 0.2), 200) for x in range(groups)})
        false += faircube.measure(frame, **ROLES).findings["significant"].any()
    assert false <= stats.binom.ppf(0.99, runs, 0.05)
