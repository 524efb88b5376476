"""The two plans agree, the planner covers what it must, and large work cleans up after itself."""

import os
import signal
import subprocess
import sys
import time
from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, in_full, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import faircube
from faircube.sql.blocks import cover
from faircube.sql.dialects import DUCKDB
from faircube.sql.encoded import Layout, MinSupport
from faircube.sql.planner import choose_plan


def layout(sizes, rows=10**6, depth=3):
    return Layout(
        dialect=DUCKDB,
        sizes=tuple(sizes),
        largest_codes=tuple(sizes),
        cells=(0, 1),
        rows=rows,
        weighted=False,
        depth=depth,
        min_supports=(MinSupport(40),),
    )


@pytest.mark.slow
@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([60, 700, 6000]),
    sizes=st.lists(st.sampled_from([1, 2, 3, 9, 150]), min_size=2, max_size=7),
    groups=st.sampled_from([2, 3, 70]),
    support=st.sampled_from([3, "2%", "30%"]),
    depth=st.sampled_from([1, 3, "all"]),
    weighted=st.booleans(),
    command=st.sampled_from([faircube.count, faircube.discover]),
)
def test_both_plans_give_identical_findings(
    seed, rows, sizes, groups, support, depth, weighted, command
):
    rng = np.random.default_rng(seed)
    skewed = {f"x{i}": (rng.random(rows) ** 2 * size).astype(int) for i, size in enumerate(sizes)}
    frame = pl.DataFrame(skewed | {"group": rng.integers(0, groups, rows)}).cast(pl.String)
    frame = frame.with_columns(
        pl.col("x0").replace("1", None), denied=rng.random(rows) < 0.4, w=rng.integers(0, 9, rows)
    )
    options = {"adverse": "denied", "protected": "group", "min_support": support, "depth": depth}
    options |= {"weight": "w"} if weighted else {"ignore": "w"}
    cube, bitmap = (command(frame, plan=plan, **options).findings for plan in ("cube", "bitmap"))
    # Weights may be a survey's, whose errors are sums of fractions.
    assert_frame_equal(cube, bitmap, check_exact=not weighted, rel_tol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "weight"), [(900, None), (500, "w"), (3000, None), (3000, "w")])
def test_bitmaps_count_many_cells_as_the_cube_does(rows, weight):
    rng = np.random.default_rng(0)
    frame = simulated(0, rows, lambda x, female: 0.4, columns=3).with_columns(
        team=pl.Series(rng.integers(0, 12, rows)).cast(pl.String), w=rng.integers(0, 7, rows)
    )
    options = {"adverse": "denied", "protected": ["team", "female"], "weight": weight}
    options |= {"context": "x*", "min_group": 5, "min_support": 10}
    cube, bitmap = (
        faircube.discover(frame, plan=x, **options).findings for x in ("cube", "bitmap")
    )
    assert_frame_equal(cube, bitmap, rel_tol=1e-9, abs_tol=0)
    assert cube["depth"].max() > 1


@pytest.mark.slow
def test_pruning_by_group_size_loses_no_comparison(data):
    source = data / "german_credit_binned.csv"
    options = {"adverse": "credit=bad", "protected": "foreign_worker=no", "depth": 4}
    counted = faircube.count(source, **options).findings
    large = counted.filter(pl.col("n1") >= 20, pl.col("n2") >= 20).height
    result = faircube.discover(source, **options)
    repeats = int(in_full(result).split("tested, and")[1].split()[0])
    assert result.findings.height + repeats == large < counted.height / 10


@given(st.lists(st.integers(1, 60), min_size=4, max_size=12), st.integers(2, 4), st.integers(2, 9))
def test_blocks_cover_each_wanted_set_once(sizes, depth, magnitude):
    wanted = {s: tuple(sizes[c] for c in s) for s in combinations(range(len(sizes)), depth)}
    blocks = list(cover(wanted, layout(sizes, 10**magnitude, depth)))
    assert sorted(s for block in blocks for s in block.sets) == sorted(wanted)
    for block in blocks:
        assert len(block.sets) <= DUCKDB.costs.most_sets
        assert all(block.spans[column] == sizes[column] for s in block.sets for column in s)


def test_auto_takes_bitmaps_only_for_small_tables_that_are_deep_or_wide():
    assert choose_plan("auto", layout([3] * 12, 1000, depth=3)) == "cube"
    assert choose_plan("auto", layout([3] * 20, 1000, depth=3)) == "bitmap"
    assert choose_plan("auto", layout([3] * 20, 10**5, depth=3)) == "cube"
    assert choose_plan("auto", layout([3] * 20, 10**6, depth=9)) == "cube"
    assert choose_plan("auto", layout([3] * 20, 1000, depth=9)) == "bitmap"
    assert choose_plan("auto", layout([3] * 80, 1000, depth=3)) == "bitmap"


@pytest.mark.slow
def test_a_column_of_many_values(tmp_path):
    frame = simulated(0, 100_000, lambda x, female: 0.3, columns=3).with_columns(
        zip=pl.Series(np.random.default_rng(1).integers(0, 50_000, 100_000)).cast(pl.String)
    )
    frame.write_parquet(tmp_path / "loans.parquet")
    result = faircube.count(
        tmp_path / "loans.parquet", adverse="denied", protected="female=true", min_support=4
    )
    alone = result.findings.filter(pl.col("context").str.starts_with('"zip"'))
    assert alone.height == frame["zip"].value_counts().filter(pl.col("count") >= 4).height
    assert_recounts(result, "denied", most=20)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_work_spills_to_a_folder_that_is_removed(tmp_path, ending):
    columns = ", ".join(f"(range // {i + 1} % 2)::BOOLEAN AS x{i}" for i in range(30))
    duckdb.sql(f"COPY (SELECT {columns} FROM range(3000000)) TO '{tmp_path}/tall.parquet'")
    (scratch := tmp_path / "scratch").mkdir()
    command = ["count", "tall.parquet", "--depth", "1", "--memory-limit", "60MB", "--threads", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "faircube", *command, "--output", "counts.csv"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while not (spilled := any(scratch.glob("*/spill/*"))) and process.poll() is None:
            time.sleep(0.005)
        if ending:
            process.send_signal(ending)
        errors = process.communicate()[1]
    assert spilled and not any(scratch.iterdir()) and "Traceback" not in errors
    assert process.returncode == (130 if ending else 0), errors
    if ending:
        assert not (tmp_path / "counts.csv").exists()
    else:
        assert pl.read_csv(tmp_path / "counts.csv")["support"].sum() == 3_000_000 * 31
