"""A search of a long table: what it samples, where its climbs start, and its memory."""

import numpy as np
import polars as pl
import pytest
from helpers import slow
from polars.testing import assert_frame_equal
from scipy.special import expit

import faircube
from faircube.engine import limits
from faircube.engine.counting import drawn, search

ROLES = {"adverse": "y=1", "protected": "g=1", "show": "headlines"}
ALL = ROLES | {"show": "all"}


def loans(seed, pocket, rows=30_000, share=0.4):
    """Ten columns, and a pocket in which the group's odds are five times the others'."""
    rng = np.random.default_rng(seed)
    sizes = {"a": 4, "b": 3, "c": 5, "d": 12, "e": 12, "f": 12, "h": 2}
    frame = pl.DataFrame(
        {
            **{x: np.char.add("v", rng.integers(0, n, rows).astype(str)) for x, n in sizes.items()},
            **{x: rng.integers(0, 100, rows) for x in ("u", "v", "w")},
            "g": (rng.random(rows) < share).astype(int),
        }
    )
    harmed = frame.select(pl.sql_expr(pocket) & (pl.col("g") == 1)).to_series().to_numpy()
    return frame.with_columns(y=(rng.random(rows) < expit(1.6 * harmed - 1.2)).astype(int))


def is_named(frame, pocket, findings):
    own = frame.select(pl.sql_expr(pocket)).to_series()
    named = (
        frame.select(pl.sql_expr(x)).to_series() for x in findings.filter("headline")["context"]
    )
    return any((x & own).sum() >= 0.8 * (x | own).sum() for x in named)


@pytest.fixture
def sampled(monkeypatch):
    monkeypatch.setattr(limits, "SAMPLED_CELLS", 0)
    monkeypatch.setattr(drawn, "_ENOUGH", 1_000)


def test_a_sample_gives_the_same_findings_in_any_order_and_with_any_threads(sampled):
    frame = loans(0, pocket := "a = 'v1' AND u >= 30 AND u < 70 AND v >= 50")
    found = faircube.discover(frame, **ROLES, depth="auto", threads=2).findings
    assert is_named(frame, pocket, found)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(faircube.discover(shuffled, **ROLES, threads=1).findings, found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pocket", "share"),
    [("a IN ('v1', 'v2') AND u >= 80 AND v < 40", 0.4), ("b = 'v0' AND w >= 35 AND w < 65", 0.05)],
)
def test_sampling_names_a_pocket_about_as_often_as_counting_everything(pocket, share, request):
    frames = [loans(seed, pocket, 60_000, share) for seed in range(10)]

    def named():
        return sum(is_named(x, pocket, faircube.discover(x, **ROLES).findings) for x in frames)

    whole = named()
    request.getfixturevalue("sampled")
    assert named() >= max(whole - 1, 8)


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_a_pocket_of_two_items_is_named_where_there_are_too_many_pairs(seed, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXTS", 2_000)
    monkeypatch.setattr(search, "_PAIRS_ROWS", 300)
    frame = loans(seed, pocket := "d = 'v3' AND e = 'v7'", 100_000)
    frame = frame.with_columns(shop=pl.format("s{}", pl.int_range(pl.len()) % 500))
    result = faircube.discover(frame, **ROLES)
    assert faircube.discover(frame, **ALL, search="complete").findings["depth"].max() == 1
    assert is_named(frame, pocket, result.findings)


@pytest.mark.slow
def test_a_search_that_would_not_fit_the_memory_limit_is_refused_and_not_made_shallower():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(0, 4, (4_500, 22)).astype(str))
    frame = frame.with_columns(g=rng.integers(0, 2, 4_500), y=rng.integers(0, 2, 4_500))
    small = {"memory_limit": "80MB", "threads": 1, "min_support": 20, "search": "complete"}
    for depth in (3, "auto"):
        with pytest.raises(faircube.InputError, match="contexts that fit in memory"):
            faircube.discover(frame, **ROLES, **small, depth=depth)
