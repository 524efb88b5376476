"""Typed sources give the values that their owners see, whatever the types that hold them."""

import sqlite3
import struct
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from helpers import as_keywords, counts_of, lacking, one_in, one_row_in

import faircube
from faircube import InputError

PEOPLE = {
    "sex": ["F"] * 20 + ["M"] * 20,
    "hired": ["no"] * 12 + ["yes"] * 8 + ["no"] * 4 + ["yes"] * 16,
}
RIGHT = (12, 20, 4, 20)


def people(**columns):
    return pl.DataFrame({**PEOPLE, **columns})


def by_decision(adverse, favourable):
    return [adverse if hired == "no" else favourable for hired in PEOPLE["hired"]]


def measured(source, adverse="hired=no", protected="sex=F", **options):
    return faircube.measure(source, adverse=adverse, protected=protected, **options)


def counts(*arguments, **options):
    return counts_of(measured(*arguments, **options))


@pytest.mark.parametrize("width", ["float32", "float16"])
def test_narrow_floats_keep_their_decimals(tmp_path, width):
    frame = pd.DataFrame({**PEOPLE, "score": np.array(by_decision(0.6, 0.7), width), "bar": 0.7})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, pl.from_pandas(frame), tmp_path / "a.parquet"):
        assert counts(source, "score < bar OR score > bar") == RIGHT


def test_a_stata_float(tmp_path):
    frame = pd.DataFrame({**PEOPLE, "score": np.array(by_decision(0.6, 0.7), "float32")})
    frame.assign(note=np.nan).to_stata(tmp_path / "a.dta", write_index=False)
    assert counts(tmp_path / "a.dta", "score < 0.7") == RIGHT
    assert counts(tmp_path / "a.dta", "score=0.6") == RIGHT


def labelled(path, codes, labels):
    frame = people(x=codes, empty=pl.Series([None] * 40, dtype=pl.Float64))
    pyreadstat.write_sav(frame, str(path), variable_value_labels={"x": labels})
    return path


@pytest.mark.parametrize(
    "adverse",
    one_in(
        3,
        [
            *("x=2", "x=Weak", "x==2.0", "x <= 2", "x < 'Good'", "x = 2", "x = '2'", "x = 'Weak'"),
            *(
                "x IN (1, 'Weak')",
                "-x > -3",
                "CAST(x AS INT) = 2",
                "CASE x WHEN 2 THEN 1 ELSE 0 END > 0",
            ),
        ],
    ),
)
def test_both_code_and_label_work(tmp_path, adverse):
    path = labelled(tmp_path / "a.sav", by_decision(2, 4), {2: "Weak", 4: "Good"})
    assert counts(path, adverse) == RIGHT


def test_a_top_code_is_a_number_unless_it_is_missing(tmp_path):
    path = labelled(tmp_path / "a.sav", [89.0, 70.0] * 10 + [30.5] * 20, {89: "89 or older"})
    result = measured(path, protected="age >= 65", define="age=x")
    assert counts_of(result) == RIGHT
    assert any("89 for '89 or older'" in note for note in result.notes)
    assert counts(path, protected="x >= 65", missing="x=89") == (6, 10, 4, 20)
    assert not measured(path).notes


def test_labels_that_are_shared_or_are_numbers(tmp_path):
    path = labelled(tmp_path / "a.sav", [1, 2] * 10 + [3] * 20, {1: "Low", 2: "Low", 3: "High"})
    for group in ("x=Low", "x = 'Low'", "x < 3"):
        assert counts(path, protected=group) == RIGHT
    assert counts(path, protected="x=1", reference="rest") == (6, 10, 10, 30)
    path = labelled(tmp_path / "b.sav", by_decision(1, 2), {1: "0", 2: "1"})
    assert counts(path, "x=0") == RIGHT
    with pytest.raises(InputError, match="a code or a label"):
        measured(path, "x <= 1")


def test_labels_across_files(tmp_path):
    labelled(tmp_path / "a.sav", by_decision(2, 4), {2: "Weak"})
    labelled(tmp_path / "b.sav", by_decision(2, 4), {9: "Refused"})
    for adverse in ("x=Weak", "x=2", "x < 3"):
        assert counts(tmp_path / "*.sav", adverse) == (24, 40, 8, 40)


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(people(score=by_decision(0.1, 0.7)), str(tmp_path / "a.xpt"))
    assert counts(tmp_path / "a.xpt", "score <= 0.1") == RIGHT


def test_a_sas_catalogue(data):
    path = data.parent / "faults" / "hadley.sas7bdat"
    if not path.is_file():
        lacking(f"no SAS sample at {path}")
    for group in ("gender=Female", "gender=f"):
        assert counts(path, "q1 <= 2", group) == (3, 3, 0, 4)


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
@pytest.mark.parametrize(
    ("first", "second", "adverse"),
    one_row_in(
        3,
        [
            (by_decision("3", "1"), by_decision(3.0, 1.0), "x=3"),
            (by_decision("3", "Exempt"), by_decision(3.0, 1.0), "x=3"),
            (by_decision(b"no", b"yes"), by_decision("no", "yes"), "x=no"),
            (by_decision(True, False), by_decision("True", "False"), "x=true"),
            (np.array(by_decision(0.7, 0.1), "float32"), by_decision(0.7, 0.1), "x >= 0.7"),
            (
                by_decision("2020-01-31", "2021-01-31"),
                by_decision(date(2020, 1, 31), date(2021, 1, 31)),
                "x < DATE '2021-01-01'",
            ),
        ],
    ),
)
def test_parts_of_different_types(tmp_path, suffix, first, second, adverse):
    write = pl.DataFrame.write_ipc if suffix == "arrow" else pl.DataFrame.write_parquet
    write(people(x=first, odd=["02134"] * 40), tmp_path / f"a.{suffix}")
    write(people(odd=[2134] * 40, x=second), tmp_path / f"b.{suffix}")
    assert counts(tmp_path / f"*.{suffix}", adverse) == (24, 40, 8, 40)


def test_parts_that_cannot_be_matched_matter_only_if_used(tmp_path):
    people(zip=["02134"] * 40, x=["1"] * 40).write_parquet(tmp_path / "a.parquet")
    people(zip=[2134] * 40, x=[1] * 40).write_parquet(tmp_path / "b.parquet")
    assert not measured(tmp_path).notes
    with pytest.raises(InputError, match=r"numbers in b\.parquet and text in a\.parquet"):
        measured(tmp_path, by="zip")


def test_sqlite_dates(tmp_path):
    days = by_decision("2020-01-31", "2021-01-31")
    times = by_decision("2021-01-01 01:00:00+02:00", "2021-01-01T00:00:00")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("CREATE TABLE t(sex, hired, day DATE, seen DATETIME, odd DATE)")
        rows = people(day=days, seen=times).rows()
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, 'soon')", rows)
    assert counts(tmp_path / "a.db", "YEAR(day) = 2020") == RIGHT
    result = measured(tmp_path / "a.db", "YEAR(seen) = 2020", query="SELECT * FROM t")
    assert counts_of(result) == RIGHT and not result.notes
    assert "odd is declared as a date" in measured(tmp_path / "a.db", by="odd").notes[0]


def test_every_delta_file_is_in_the_manifest(tmp_path):
    from deltalake import write_deltalake

    frame = people(city=["New York", "50%", "a%20b", "Zürich/Ost"] * 10)
    write_deltalake(tmp_path / "my table", frame.to_arrow(), partition_by=["city"])
    measured(tmp_path / "my table", save=tmp_path / "case")
    manifest = (tmp_path / "case" / "manifest.json").read_text()
    files = list((tmp_path / "my table").rglob("*.parquet"))
    assert len(files) == 4 and all(f"{f.parent.name}/{f.name}" in manifest for f in files)


def test_text_stored_as_bytes(tmp_path):
    frame = people(photo=[struct.pack("i", -n) for n in range(1, 41)]).cast(pl.Binary)
    frame.write_parquet(tmp_path / "a.parquet")
    assert counts(tmp_path / "a.parquet") == RIGHT
    with pytest.raises(InputError, match="nested"):
        measured(tmp_path / "a.parquet", protected="photo")


@pytest.mark.slow
def test_odd_columns_of_a_frame():
    frame = pd.DataFrame(PEOPLE).assign(
        band=pd.cut(by_decision(20, 50), [0, 30, 60]),
        month=pd.PeriodIndex(by_decision("2020-01", "2020-02"), freq="M"),
        empty=None,
        wave=1j,
        rare=pd.arrays.SparseArray([0] * 40),
    )
    before = frame.copy()
    result = measured(frame)
    assert counts_of(result) == RIGHT and not result.notes
    assert counts(frame, "band = '(0, 30]'") == counts(frame, "month=2020-01") == RIGHT
    with pytest.raises(InputError, match="wave has the type complex128"):
        measured(frame, by="wave")
    with pytest.raises(InputError, match=as_keywords("--model is given wave")):
        measured(frame, "prediction=1", model=len)
    assert frame.equals(before)
    odd = people(empty=None, thing=pl.Series([object()] * 40, dtype=pl.Object))
    assert counts(odd) == counts(pa.table({**PEOPLE, "empty": pa.nulls(40)})) == RIGHT


def test_a_named_index_is_a_column_and_a_saved_one_is_not_searched(tmp_path):
    frame = pd.DataFrame(PEOPLE)
    assert counts(frame.set_index("sex")) == counts(frame.set_index("sex", drop=False)) == RIGHT
    assert counts(frame.assign(n=1).set_index(["hired", "sex"])) == RIGHT
    pq.write_table(pa.table(pd.concat([frame] * 5).assign(site=["a", "b"] * 100)), tmp_path / "a")
    result = faircube.count(tmp_path / "a", adverse="hired=no", protected="sex=F", min_support=1)
    assert result.findings.height == 3


def test_a_stream_that_can_be_read_once():
    table = pa.table(PEOPLE)
    assert counts(pa.RecordBatchReader.from_batches(table.schema, table.to_batches())) == RIGHT


def test_a_double_equals_sign():
    frame = people(y=by_decision(1, 0))
    assert counts(frame, "y==1", "sex==F") == counts(frame, "y == 1", "sex=='F'") == RIGHT


def test_limits_on_definitions_and_nesting():
    frame = people(x0=by_decision(1, 0))
    chain = [f"x{n + 1}=x{n} + 1" for n in range(400)]
    assert counts(frame, "x20=21", define=chain[:20]) == RIGHT
    with pytest.raises(InputError, match="the limit is 100"):
        measured(frame, define=chain)
    with pytest.raises(InputError, match="10,000 times"):
        measured(frame, define=[f"x{n + 1}=x{n} * x{n}" for n in range(40)])
    assert counts(frame, "ABS(" * 30 + "x0" + ")" * 30 + " > 0") == RIGHT
    for depth in (31, 2000):
        with pytest.raises(InputError, match="the limit is 30 levels"):
            measured(frame, "(" * depth + "x0 > 0" + ")" * depth)
