"""Odd types and extreme values: every record is in one item, and every finding recounts."""

import tempfile
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import COUNTS, counts_of, given_in_tiers, squeezed
from hypothesis import strategies as st

import faircube

ROLES = {"adverse": "denied", "protected": "sex=F"}
# Each column's type, and the values that it draws from.
ODD = {
    "infinite": ("DATE", ["infinity", "-infinity", "2023-01-31", "2023-02-01", "2023-06-30"]),
    "endless": (
        "TIMESTAMP",
        ["infinity", "2021-12-31 23:59:59.999999", "2022-01-01", "2025-01-01"],
    ),
    "nanoseconds": (
        "TIMESTAMP_NS",
        ["2023-03-31 23:59:59.999999999", "2023-04-01", "2023-12-31 23:59:59.999999999"],
    ),
    "far": ("DATE", ["0023-05-01", "2023-05-01", "9999-12-31", "20233-05-01", "0044-03-15 (BC)"]),
    "huge": ("BIGINT", [str(2**63 - 1 - n) for n in range(20)] + [str(-(2**63))]),
    "unsigned": ("UBIGINT", [str(2**64 - 1 - n) for n in range(20)]),
    "tiny": ("TINYINT", [str(n) for n in range(-128, 128, 15)]),
    "narrow": ("FLOAT", [f"0.{n}" for n in range(1, 10)] + ["16777217", "1e-30", "nan"]),
    "wide": ("DOUBLE", ["inf", "-inf", "nan", "-0.0", "0.0", "1e308", "5e-324", "0.1", "0.3"]),
    "decimal": ("DECIMAL(18, 4)", [f"{n}.0001" for n in range(15)]),
    "words": ("VARCHAR", ["a", "it's", "A b", "%", "\\", "ü"]),
}


def written(folder, seed, names, rows=400):
    rng = np.random.default_rng(seed)
    female = rng.random(rows) < 0.5
    drawn = {
        name: [[*ODD[name][1], None][i] for i in rng.integers(0, len(ODD[name][1]) + 1, rows)]
        for name in names
    }
    frame = pl.DataFrame(drawn, schema=dict.fromkeys(names, pl.String)).with_columns(
        sex=pl.Series(np.where(female, "F", "M")),
        race=pl.Series(rng.choice(["a", "b"], rows)),
        denied=rng.random(rows) < 0.25 + 0.4 * female,
        w=rng.integers(0, 4, rows),
    )
    casts = ", ".join(f"CAST({name} AS {ODD[name][0]}) AS {name}" for name in names)
    with duckdb.connect() as plain:
        plain.register("drawn", frame)
        plain.execute(f"COPY (SELECT * REPLACE ({casts}) FROM drawn) TO '{folder}/odd.parquet'")
    return Path(folder) / "odd.parquet"


def on_original(path, findings, weight="1"):
    """The four counts of each finding, from the file itself. Not-a-number is unknown."""
    with duckdb.connect() as plain:
        floats = [
            n
            for n, kind, *_ in plain.sql(f"DESCRIBE '{path}'").fetchall()
            if kind in ("FLOAT", "DOUBLE")
        ]
        known = ", ".join(["w AS w", *(f"NULLIF({n}, 'nan') AS {n}" for n in floats)])
        plain.execute(f"CREATE TABLE t AS SELECT * REPLACE ({known}) FROM '{path}'")
        return [
            plain.execute(
                "SELECT "
                + ", ".join(
                    f"SUM({weight} * (({row['context']} AND {row[side]} AND {test}) IS TRUE)::INT)"
                    for side in ("protected", "reference")
                    for test in ("denied", "TRUE")
                )
                + " FROM t"
            ).fetchone()
            for row in findings.iter_rows(named=True)
        ]


@pytest.mark.slow
@given_in_tiers(
    2,
    25,
    seed=st.integers(0, 10**6),
    names=st.lists(st.sampled_from(list(ODD)), min_size=3, max_size=3, unique=True),
    uses=st.sets(st.sampled_from(["by", "control", "weight", "bins", "intersections"])),
)
def test_findings_recount_and_cases_verify(seed, names, uses):
    with tempfile.TemporaryDirectory() as folder:
        path = written(folder, seed, names)
        options = {"by": names[0]} if "by" in uses else {}
        options |= {"control": names[1]} if "control" in uses else {}
        options |= {"weight": "w"} if "weight" in uses else {"ignore": "w"}
        if "bins" in uses and (kind := ODD[names[2]][0]) != "VARCHAR":
            options["bins"] = f"{names[2]}={'month' if kind[:4] in ('DATE', 'TIME') else 3}"
        protected = ["sex=F", "race=a"] if "intersections" in uses else "sex=F"
        result = faircube.discover(
            path, adverse="denied", protected=protected, depth=2, min_group=3, **options
        )
        findings = result.findings.sample(min(40, result.findings.height), seed=0)
        weight = "w" if "weight" in uses else "1"
        assert on_original(path, findings, weight) == findings.select(COUNTS).rows()
        result.save(f"{folder}/case")
        assert faircube.verify(f"{folder}/case").findings.is_empty()


def test_each_columns_items_sum_to_the_records(tmp_path):
    path = written(tmp_path, 0, list(ODD))
    findings = faircube.count(path, **ROLES, ignore="w,race", min_support=1, depth=1).findings
    assert on_original(path, findings) == findings.select(COUNTS).rows()
    for name in ODD:
        own = findings.filter(pl.col("context").str.contains(f'"{name}"'))
        assert own["n1"].sum() + own["n2"].sum() == 400, name


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in ODD if name != "words"])
def test_each_record_is_in_one_planned_context(tmp_path, name):
    path = written(tmp_path, 1, [name])
    findings = faircube.measure(path, **ROLES, by=name).findings.filter(pl.col("context") != "TRUE")
    assert on_original(path, findings) == findings.select(COUNTS).rows()
    assert findings["n1"].sum() + findings["n2"].sum() == 400


def test_neighbouring_huge_integers_have_edges_of_their_own(tmp_path):
    path = written(tmp_path, 2, ["unsigned"])
    result = faircube.measure(path, **ROLES, by="unsigned", bins="unsigned=4")
    assert result.findings["context"].n_unique() == 6
    result.save(tmp_path / "case")
    assert faircube.verify(tmp_path / "case").findings.is_empty()


def test_heavy_weights_under_controls_overflow_nothing():
    weights = [10**13, 3, 0, 50, 10**10, 10**4, 0, 10**7, 3, 1, 50, 10**10]
    cells = list(product(range(3), "FM", (True, False)))
    frame = pl.DataFrame(cells, ["x", "sex", "denied"], orient="row")
    result = faircube.measure(
        frame.with_columns(w=pl.Series(weights)), **ROLES, weight="w", control="x"
    )
    assert counts_of(result) == (
        10**13 + 10**10 + 3,
        sum(weights[::4] + weights[1::4]),
        50,
        sum(weights[2::4] + weights[3::4]),
    )


def test_postcodes_are_not_banded_unless_asked():
    frame = pl.DataFrame({"Zip": [10001 + 7 * (n % 20) for n in range(200)]})
    assert faircube.count(frame, depth=1, min_support=1).findings.height == 21
    assert faircube.count(frame, depth=1, min_support=1, bins="Zip=4").findings.height == 5


@pytest.fixture
def declined():
    return pl.DataFrame(
        {
            "sex": ["Female", "Male", "Decline to self-identify"] * 2,
            "race": "White",
            "sel": ["yes"] * 3 + ["no"] * 3,
            "n": [48, 50, 12, 152, 150, 18],
        }
    )


@pytest.mark.parametrize(
    "wording", ["Decline to self-identify", "Prefer not to say", "Not specified", "Undisclosed"]
)
def test_ll144_takes_those_who_declined_as_unknown(declined, wording):
    frame = declined.with_columns(pl.col("sex").replace("Decline to self-identify", wording))
    result = faircube.ll144(frame, favourable="sel=yes", sex="sex", race="race", weight="n")
    assert "Female 200 48 24.0% 0.960" in squeezed(result)
    assert "category is unknown: 30" in squeezed(result)
    assert any(wording in note for note in result.notes)


def test_other_commands_warn_of_those_who_declined(declined):
    result = faircube.measure(declined, favourable="sel=yes", protected="sex=Female", weight="n")
    assert counts_of(result) == (152, 200, 150, 200)
    assert any("Decline to self-identify" in note and "--missing" in note for note in result.notes)
