"""The refined search: its error budget, the shapes that it names, and its predicates."""

from datetime import date, datetime, timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from helpers import COUNTS, as_keywords, assert_recounts, in_full, one_in, slow, squeezed
from pockets import audit
from polars.testing import assert_frame_equal
from scenarios import NO_BIAS, POCKETS
from scipy.special import expit, logsumexp

import faircube
from faircube.engine import limits
from faircube.engine.records.fine_bands import FineColumn
from faircube.engine.search.moves import Moves
from faircube.engine.stats import budget
from faircube.sql.columns import Column

ROLES = {"adverse": "denied=true", "protected": "female=true"}
X = pl.col("x")


def planted(values, pocket, rows=6000, seed=0):
    """Women are denied far more often where `pocket` holds of x."""
    rng = np.random.default_rng(seed)
    x = pl.Series(values, strict=False)
    frame = pl.DataFrame({"x": x.gather(rng.integers(len(x), size=rows))}).with_columns(
        other=pl.Series(rng.choice(["a", "b", "c"], rows)), female=rng.random(rows) < 0.5
    )
    rate = 0.1 + 0.8 * (pl.col("female") & pocket.fill_null(False))
    return frame.with_columns(denied=rate > pl.lit(pl.Series(rng.random(rows))))


def headlines(result):
    return result.findings.filter("headline")["context"].to_list()


@pytest.mark.parametrize("name", one_in(4, POCKETS))
@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
@pytest.mark.one_quick_case
def test_a_planted_pocket_is_named(name, seed):
    assert audit(name, "refined", seed)[0]


@pytest.mark.parametrize("name", one_in(5, NO_BIAS))
@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
@pytest.mark.one_quick_case
def test_records_with_no_bias_get_no_flag(name, seed):
    assert audit(name, "refined", seed) == (False, 0)


@pytest.mark.slow
def test_a_complete_search_misses_the_tail_and_does_not_accuse_a_cut_off():
    assert not audit("tail", "complete", 0)[0]
    assert not audit("cutoff", "complete", 0)[0]


@pytest.mark.parametrize(
    "shape",
    [
        {"values": tuple("abcdefg")},
        {"edges": tuple("1234567")},
        {"edges": tuple("12345"), "values": ("Exempt", None)},
        {"edges": tuple("12345"), "numbers": tuple("123456"), "values": (None,)},
        {"edges": ("1",)},
        {"edges": (), "values": (None,)},
    ],
)
def test_the_shares_of_every_item_of_a_column_add_up_to_at_most_one(shape):
    fine = FineColumn(column=Column("x", "real"), **shape)
    moves = Moves([fine], np.array([0, fine.size + 1]))
    every = (x for size in range(fine.size) for x in combinations(range(fine.size), size + 1))
    assert 0.4 < np.exp(logsumexp([moves.share((0, parts)) for parts in every])) <= 1 + 1e-12


def test_each_step_has_half_of_the_budget():
    sets = [len(list(combinations(range(7), depth))) for depth in (1, 2, 3)]
    assert 4 * np.exp(budget.column_shares(7, 3, 4)[1:]) @ sets == pytest.approx(0.5)
    shares = budget.complete_shares(np.array([0, 0, 0, 1]), np.array([1, 2, 2, 1]), 2)
    assert np.exp(shares) == pytest.approx([1 / 8, 1 / 16, 1 / 16, 1 / 4])


def test_a_context_is_flagged_by_its_own_share():
    frame = planted(np.arange(1000) / 10, X > 90)
    rows = faircube.discover(frame, **ROLES).findings[1:]
    assert ((rows["p_adjusted"] <= 0.05) == (rows["verdict"] == "flagged")).all()
    complete = faircube.discover(frame, search="complete", **ROLES).findings[1:]
    for depth in (1, 2):
        own = complete.filter(depth=depth)
        mine = rows.filter(pl.col("id").is_in(own["id"].implode()))
        assert mine.height == own.height
        expected = np.minimum(mine["p_value"].to_numpy() * 2 * 2 * own.height, 1)
        np.testing.assert_allclose(mine["p_adjusted"], expected)


DAYS = [date(2023, 1, 1) + timedelta(days=day) for day in range(730)]
SHAPES = {
    "tail": (np.arange(1000) / 10, X > 80, '"x" > 80', "x is over 80"),
    "negative": (np.arange(-20, 20), X <= -17, '"x" <= -17', "x is up to -17"),
    "whole range": (range(60), X.is_between(10, 14), '"x" > 9 AND "x" <= 14', "x is from 10 to 14"),
    "both ends": (
        range(24),
        ~X.is_between(4, 21),
        '("x" <= 3 OR "x" > 21)',
        "x is either up to 3 or over 21",
    ),
    "numbered": (range(30), X.is_in([3, 11, 28]), '"x" IN (3, 11, 28)', "x is one of 3, 11 or 28"),
    "quoted": (
        ["O'Neil", "a AND b", "c", "d", "e", None],
        X.is_in(["O'Neil", "a AND b"]) | X.is_null(),
        """("x" IN ('O''Neil', 'a AND b') OR "x" IS NULL)""",
        "x is one of O'Neil, a AND b or unknown",
    ),
    "most": (
        list("abcdef"),
        X != "c",
        """"x" IN ('a', 'b', 'd', 'e', 'f')""",
        "x is anything but c",
    ),
    "words among numbers": (
        [*map(str, range(20)), "Exempt", "Exempt"],
        X.is_in(["4", "15", "Exempt"]),
        """(TRY_CAST("x" AS DOUBLE) IN (4, 15) OR "x" IN ('Exempt'))""",
        "x is one of 4, 15 or Exempt",
    ),
    "infinite": (
        [*np.arange(30) / 4, np.inf, None],
        X > 6.5,
        'TRY_CAST("x" AS DOUBLE) > 6.5',
        "x is over 6.5",
    ),
    "dates": (
        DAYS,
        X.is_between(date(2023, 3, 1), date(2023, 7, 31)),
        """"x" >= DATE '2023-03-01' AND "x" < DATE '2023-08-01'""",
        "x is from 2023-03-01 to 2023-07-31",
    ),
    "timestamps": (
        [datetime(2023, 5, 1) + timedelta(hours=7 * step) for step in range(150)],
        datetime(2023, 6, 6) <= X,
        """"x" >= DATE '2023-06-06'""",
        "x is on or after 2023-06-06",
    ),
}


@pytest.mark.parametrize("shape", one_in(2, SHAPES))
@pytest.mark.one_quick_case
def test_a_pocket_is_a_predicate_that_recounts_and_reads_plainly(shape, tmp_path):
    values, pocket, sql, words = SHAPES[shape]
    planted(values, pocket).write_csv(tmp_path / "a.csv")
    result = faircube.discover(tmp_path / "a.csv", **ROLES)
    assert headlines(result) == [sql]
    assert f"1. flagged: where {words} " in in_full(result)
    assert "The search chose its edges or its values, so they are estimates." in in_full(result)
    assert_recounts(result, "denied = 'true'")


def test_a_heap_of_one_value_keeps_its_own_edge():
    frame = planted([*np.arange(1000) / 10, *[93.5] * 30], X > 93.5)
    assert headlines(faircube.discover(frame, **ROLES)) == ['"x" > 93.5']


def test_an_end_with_no_gap_of_its_own_is_not_named():
    """The youngest are all denied, and are nearly all women, which raises the pooled gap."""
    frame = planted(range(40), X > 29, rows=20_000)
    frame = frame.filter((X > 3) | pl.col("female") | (pl.col("other") == "a"))
    frame = frame.with_columns(denied=pl.col("denied") | (X <= 3))
    assert headlines(faircube.discover(frame, context="x", **ROLES)) == ['"x" > 29']


def test_given_edges_are_the_only_ones(tmp_path):
    frame = planted(np.arange(1000) / 10, X > 75)
    result = faircube.discover(frame, bins="x=25,50,70,85", **ROLES)
    assert headlines(result) == ['"x" > 70']
    assert headlines(faircube.discover(frame, bins="x=3", **ROLES)) != ['"x" > 70']


def test_weights_count_as_repeated_rows():
    frame = planted(range(40), X.is_in([3, 19, 33]))
    tallied = frame.group_by(pl.all()).len("n")
    assert_frame_equal(
        faircube.discover(tallied, weight="n", **ROLES).findings,
        faircube.discover(frame, **ROLES).findings,
    )


def test_two_pockets_of_other_shapes_are_both_named():
    frame = planted(range(10), (X > 7) | (pl.col("other") == "a"))
    assert set(headlines(faircube.discover(frame, **ROLES))) == {'"x" > 7', "\"other\" = 'a'"}


@pytest.mark.parametrize("rows", [40_000, slow(400_000)])
@pytest.mark.parametrize("options", [{}, slow({"control": "x"})])
def test_one_odds_ratio_at_every_risk_gives_no_headline(rows, options):
    """Against all the rest together, a band of middling risk is stronger on both scales."""
    rng = np.random.default_rng(0)
    x, female = rng.standard_normal(rows), rng.random(rows) < 0.4
    denied = rng.random(rows) < expit(-0.5 + 2 * x + female)
    frame = pl.DataFrame({"x": x, "near": x + rng.normal(0, 0.3, rows), "female": female})
    result = faircube.discover(frame.with_columns(denied=denied), **ROLES, **options)
    assert result.findings["verdict"][:2].to_list() == ["flagged", "flagged"]
    assert headlines(result) == []


@pytest.mark.slow
def test_a_refined_case_explains_and_verifies(tmp_path, cli):
    planted(np.arange(1000) / 10, X.is_between(30.05, 42) & (pl.col("other") != "a")).write_csv(
        tmp_path / "a.csv"
    )
    result = faircube.discover(tmp_path / "a.csv", save=tmp_path / "case", **ROLES)
    [row] = result.findings.filter("headline").to_dicts()
    assert row["depth"] == 2 and "IN ('b', 'c')" in row["context"]
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    explained = faircube.explain(tmp_path / "case", row["id"], records=tmp_path / "r.parquet")
    assert pl.read_parquet(tmp_path / "r.parquet").height == row["n1"] + row["n2"]
    overall = result.findings["slift_d"][0]
    assert explained.tables["items"]["contribution"].sum() == pytest.approx(
        row["controlled_gap"] - overall
    )
    assert "its share of the error budget is" in squeezed(explained)
    assert "other is either b or c" in (tmp_path / "case" / "report.html").read_text()


def test_the_planned_strata_are_not_found_again():
    frame = planted(list("abcdef"), X.is_in(["a", "d"]))
    result = faircube.discover(frame, by="x", **ROLES)
    assert headlines(result) == ["\"x\" IN ('a', 'd')"]
    assert result.findings["id"].is_unique().all()


@pytest.mark.slow
def test_errors_and_a_model_beside_the_record_get_the_same_search():
    frame = planted(range(100), X > 92).with_columns(
        model=planted(range(100), X <= 7)["denied"], deserved=pl.col("other") == "a"
    )
    errors = faircube.discover(frame, truth="deserved", context="x", **ROLES)
    assert [x[:7] for x in headlines(errors)] == ['"x" > 9']
    for more in ({}, {"control": "other"}):
        options = {"model": "sql:model", "compare": "denied", "context": "x", **more}
        rows = faircube.discover(frame, **ROLES | {"adverse": "prediction"}, **options).findings
        change = dict(rows["context", "change"].rows())
        assert (change['"x" > 92'], change['"x" <= 7']) == ("removed", "added")
        [recorded] = rows.filter(context='"x" > 92').to_dicts()
        own = frame.filter(X > 92, "female")
        assert (recorded["recorded_a1"], recorded["n1"]) == (own["denied"].sum(), own.height)


@pytest.mark.parametrize("options", [{"multiplicity": "bh"}, {"level": 0}])
@pytest.mark.one_quick_case
def test_other_allowances_imply_a_complete_search(options):
    frame = planted(np.arange(1000) / 10, X > 92, rows=1000)
    implied = faircube.discover(frame, **ROLES, **options)
    assert implied.settings["search"] == "complete"
    named = faircube.discover(frame, search="complete", **ROLES, **options)
    assert implied.findings[COUNTS].equals(named.findings[COUNTS])
    with pytest.raises(
        faircube.InputError, match=as_keywords("--search refined shares one error budget")
    ):
        faircube.discover(frame, search="refined", **ROLES, **options)


@pytest.mark.parametrize("is_amount", [False, slow(True)])
@pytest.mark.slow
def test_a_long_table_is_refined_as_a_short_one_is(is_amount, monkeypatch):
    rng, n = np.random.default_rng(0), 4000
    x, kind, g = rng.integers(0, 200, n), rng.choice(list("abcdef"), n), rng.integers(0, 2, n)
    harm = rng.random(n) + 0.5 * g * (x > 120) * (kind < "c")
    frame = pl.DataFrame({"x": x, "kind": kind, "g": g, "n": rng.integers(1, 4, n)})
    frame = frame.with_columns(y=harm if is_amount else (harm > 0.8).astype(int))
    asked = {"outcome": "y", "worse": "higher"} if is_amount else {"adverse": "y=1"}
    asked |= {"protected": "g=1", "weight": "n", "weight_kind": "counts"}
    short = faircube.discover(frame, **asked).findings
    monkeypatch.setattr(limits, "SAMPLED_CELLS", 0)
    assert_frame_equal(faircube.discover(frame, **asked).findings, short)
    assert short["headline"].any()
