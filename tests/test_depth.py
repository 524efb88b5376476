"""--depth auto, and the refusal of a depth that cannot finish."""

import json

import polars as pl
import pytest
from helpers import as_keywords, in_full, simulated, slow, squeezed

import faircube
from faircube.engine import limits
from faircube.engine.counting import depth, search

ROLES = {"adverse": "denied", "protected": "female=true"}
FLAGS = ["--adverse", "denied", "--protected", "female=true"]
CHOSEN = "was chosen as a deeper search would be slow"


@pytest.fixture
def loans():
    """18 contexts of one item, 135 of two and 540 of three."""
    return simulated(0, 4000, lambda x, female: 0.3 + 0.2 * female)


@pytest.fixture
def tight(monkeypatch):
    monkeypatch.setattr(depth, "_COMPARISONS", 200)
    monkeypatch.setattr(depth, "_COMPARISONS_BY_CELL", 0)


def deepest(result):
    return result.findings["depth"].max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("german_credit_binned.csv", {"adverse": "credit=bad", "protected": "personal_status"}),
        ("boston_mortgages.csv", {"adverse": "deny=yes", "protected": "afam"}),
        ("hmda_2024.csv", {"preset": "hmda"}),
        slow("adult.parquet", {"adverse": "income=<=50K", "protected": ["race", "sex"]}),
    ],
)
def test_ordinary_tables_are_searched_to_three_items(data, file, options):
    result = faircube.discover(data / file, **options)
    assert deepest(result) == 3 and CHOSEN not in squeezed(result)


@pytest.mark.parametrize("plan", ["cube", "bitmap"])
@pytest.mark.one_quick_case
def test_a_shallower_search_is_complete_and_says_so(loans, tight, plan):
    chosen, given = (faircube.discover(loans, **ROLES, depth=d, plan=plan) for d in ("auto", 2))
    assert chosen.findings.equals(given.findings)
    assert CHOSEN in in_full(chosen) and CHOSEN not in in_full(given)


def test_a_given_depth_is_not_lowered(loans, tight):
    assert deepest(faircube.discover(loans, **ROLES, depth=3)) == 3


@pytest.mark.slow
@pytest.mark.parametrize("plan", ["cube", "bitmap"])
def test_a_search_that_passes_its_estimate_starts_again(loans, monkeypatch, plan):
    monkeypatch.setattr(limits, "CONTEXTS", 600)
    result = faircube.discover(loans, **ROLES, plan=plan)
    assert result.findings.equals(faircube.discover(loans, **ROLES, depth=2).findings)
    assert CHOSEN in squeezed(result)


def test_the_limit_on_bitmaps_does_not_change_the_depth(loans, monkeypatch):
    monkeypatch.setattr(limits, "BITMAP_WORDS", 10)
    assert deepest(faircube.discover(loans, **ROLES, plan="bitmap")) == 3


@pytest.mark.slow
def test_a_case_is_verified_at_the_depth_that_was_chosen(loans, tight, monkeypatch, cli, tmp_path):
    loans.write_parquet(tmp_path / "loans.parquet")
    cli("discover", "loans.parquet", *FLAGS, "--save", "case")
    assert json.loads((tmp_path / "case/manifest.json").read_text())["settings"]["depth"] == 2
    monkeypatch.undo()
    cli("verify", "case")


@pytest.mark.slow
def test_a_model_and_the_record_are_searched_equally_deeply(loans, tight):
    def model(rows):
        return rows["x0"] == 0

    options = {"protected": "female=true", "model": model, "compare": "denied"}
    chosen, given = (
        faircube.discover(loans, adverse="prediction", depth=d, **options) for d in ("auto", 2)
    )
    assert chosen.findings.equals(given.findings)
    assert chosen.findings.filter(pl.col("depth") == 2)["recorded_p1"].null_count() == 0


@pytest.mark.parametrize("given", [3, "all"])
@pytest.mark.one_quick_case
def test_a_hopeless_depth_is_refused_before_counting(loans, monkeypatch, given):
    monkeypatch.setattr(limits, "CONTEXTS", 300)
    assert deepest(faircube.discover(loans, **ROLES, depth=2)) == 2
    monkeypatch.setattr(search, "_counted", None)
    with pytest.raises(faircube.InputError, match=as_keywords("--depth 2 would finish")):
        faircube.discover(loans, **ROLES, depth=given)


def test_a_depth_just_within_the_limit_is_not_refused(loans, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXTS", 700)
    assert deepest(faircube.discover(loans, **ROLES, depth=3)) == 3


def test_a_few_crowded_sets_of_columns_do_not_hide_a_hopeless_depth(monkeypatch):
    """Only the narrow columns have frequent pairs, and most samples of pairs miss them."""
    narrow = simulated(0, 2000, lambda x, female: 0.3, columns=10, values=4)
    wide = simulated(1, 2000, lambda x, female: 0.3, columns=30, values=25)
    frame = narrow.hstack(wide.select(pl.col("^x.*$").cast(pl.String).name.prefix("wide_")))
    monkeypatch.setattr(limits, "CONTEXTS", 200)
    monkeypatch.setattr(limits, "COLUMN_SETS", 100)
    monkeypatch.setattr(search, "_counted", None)
    with pytest.raises(faircube.InputError, match=as_keywords("--depth 1 would finish")):
        faircube.discover(frame, **ROLES, depth=2)
