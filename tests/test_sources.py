"""Every kind of source gives the same findings, and SQL that recounts them."""

from datetime import date, timedelta

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import as_keywords, assert_recounts, counts_of, decisions

import faircube

OPTIONS = {"adverse": "denied=yes", "protected": "sex=F", "min_support": 5, "depth": 2}


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "sex": rng.choice(["F", "M"], 300),
            "denied": rng.choice(["yes", "no"], 300),
            "income": rng.integers(10, 99, 300) * 1000,
            "ratio": pl.Series(rng.random(300)).scatter([3, 5, 8, 13, 21], None),
            "code": rng.integers(1, 4, 300),
            "zip": rng.choice(["02134", "10001"], 300),
        }
    )


def csv(frame, folder):
    frame.write_csv(folder / "loans[1].csv")
    frame.head(9).write_csv(folder / "loans1.csv")
    return folder / "loans[1].csv", {}


def parquet(frame, folder):
    frame.write_parquet(folder / "o'loans.parquet")
    return str(folder / "o'loans.parquet"), {}


def parquet_glob(frame, folder):
    for index, part in enumerate(frame.iter_slices(110)):
        part.write_parquet(folder / f"part{index}.parquet")
    return folder / "part*.parquet", {}


def partitioned(frame, folder):
    duckdb.sql(f"COPY (FROM frame) TO '{folder}/loans' (FORMAT parquet, PARTITION_BY (code, zip))")
    (folder / "loans" / "_SUCCESS").touch()
    return folder / "loans", {}


def database(frame, folder):
    with duckdb.connect(folder / "bank.db") as bank:
        bank.execute("CREATE TABLE records AS FROM frame; CREATE TABLE other AS SELECT 1 AS x")
    return folder / "bank.db", {"table": "records"}


def database_query(frame, folder):
    return database(frame, folder)[0], {"query": "WITH t AS (FROM records) SELECT * FROM t;"}


def file_query(frame, folder):
    return csv(frame.with_columns(extra=1), folder)[0], {
        "query": "SELECT * EXCLUDE (extra) FROM source"
    }


@pytest.mark.parametrize(
    "write", [csv, parquet, parquet_glob, partitioned, database, database_query, file_query]
)
def test_files(loans, tmp_path, write):
    source, options = write(loans, tmp_path)
    result = faircube.count(source, **OPTIONS, **options)
    assert result.findings.equals(faircube.count(loans, **OPTIONS).findings)
    assert "\"zip\" = '02134'" in result.findings["context"]
    assert '"code" = 2' in result.findings["context"]
    assert_recounts(result, "denied = 'yes'", most=20)


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_arrow,
        lambda frame: frame.to_arrow().to_reader(),
        lambda frame: duckdb.connect().from_arrow(frame.to_arrow()),
    ],
)
def test_frames(loans, convert):
    expected = faircube.count(loans, **OPTIONS).findings
    assert faircube.count(convert(loans), **OPTIONS).findings.equals(expected)


def test_a_database_of_several_tables_needs_a_name(loans, tmp_path):
    with pytest.raises(
        faircube.InputError, match=as_keywords("Name one of 'other', 'records' with --table")
    ):
        faircube.count(database(loans, tmp_path)[0])


def test_bands_are_quartiles_unless_set(loans):
    result = faircube.count(loans, context="income,ratio", depth=1, min_support=1)
    quartiles = np.quantile(loans["income"], [0.25, 0.5, 0.75], method="inverted_cdf")
    assert result.settings["bands"]["income"] == [str(edge) for edge in quartiles]
    ratio = result.findings.filter(pl.col("context").str.contains("ratio"))
    assert ratio["support"].to_list() == [74, 74, 74, 73, 5]
    assert ratio["context"][-1] == '"ratio" IS NULL'
    chosen = faircube.count(loans, context="income", bins={"income": [50000]})
    assert chosen.findings["context"].to_list()[1:] == ['"income" <= 50000', '"income" > 50000']
    assert faircube.count(loans, context="income", bins="income=3").findings.height == 4


def test_contexts_on_every_type_recount(loans, tmp_path):
    frame = loans.with_columns(
        day=pl.Series([date(2020, 1, 1) + timedelta(2 * n) for n in range(299)] + [None]),
        flag=pl.col("code") > 1,
        single=pl.col("ratio").cast(pl.Float32),
        money=pl.col("ratio").cast(pl.Decimal(9, 2)),
        tags=pl.concat_list("code"),
    ).with_columns(moment=pl.col("day").cast(pl.Datetime("us", "Asia/Tokyo")))
    result = faircube.count(parquet(frame, tmp_path)[0], **OPTIONS | {"depth": 1, "min_support": 1})
    assert result.settings["bands"]["day"] == "quarter"
    assert result.findings["support"].sum() == 300 * (1 + 9)
    assert "Not searched: tags (nested values)." in result.notes
    assert_recounts(result, "denied = 'yes'")


def test_derived_columns_take_their_sources_out_of_the_search(loans, tmp_path):
    result = faircube.count(
        csv(loans, tmp_path)[0],
        define={"poor": "income < 30000", "area": "left(zip, 1)"},
        adverse="poor",
        protected="sex",
    )
    assert not result.findings["context"].str.contains("income|poor").any()
    assert "\"area\" = '0'" in result.findings["context"]
    assert_recounts(result, "income < 30000", most=20)


@pytest.mark.parametrize("late", ["Exempt", "NA"])
@pytest.mark.one_quick_case
def test_late_text_in_a_numeric_column(tmp_path, late):
    values = [str(n % 200) for n in range(50_000)]
    values[49_000] = late
    frame = decisions(a=(100, 25_000), b=(100, 25_000)).with_columns(ltv=pl.Series(values))
    frame.write_csv(tmp_path / "loans.csv")
    roles = {"adverse": "denied=yes", "protected": "group=a"}
    high = faircube.measure(tmp_path / "loans.csv", where="ltv > 80", **roles)
    assert (high.records["read"], high.records["used"]) == (50_000, 119 * 250)
    result = faircube.count(tmp_path / "loans.csv", min_support=1, **roles)
    assert result.findings["support"].sum() == 100_000 and result.findings.height == 6
    assert_recounts(result, "denied = 'yes'")


def test_two_columns_of_one_name(tmp_path):
    frame = decisions(a=(6, 10), b=(3, 10)).to_pandas()
    frame = pd.concat([frame, frame["group"].rename("x"), frame["denied"].rename("x")], axis=1)
    frame.to_csv(tmp_path / "twice.csv", index=False)
    for source in (frame, tmp_path / "twice.csv"):
        result = faircube.measure(source, adverse="denied=yes", protected="group=a")
        assert counts_of(result) == (6, 10, 3, 10)
        with pytest.raises(faircube.InputError, match="two columns are named 'x'"):
            faircube.measure(source, adverse="denied=yes", protected="x")


def test_more_markers_of_an_unknown_value(tmp_path):
    frame = pl.DataFrame({"group": ["a", "b", "?", "none"] * 5, "age": [30, -9, 40, 50] * 5})
    for source in (frame, csv(frame, tmp_path)[0]):
        contexts = faircube.count(source, missing=["?", "age=-9"], min_support=5, depth=1).findings
        assert {'"group" IS NULL', '"age" IS NULL', "\"group\" = 'none'"} < set(contexts["context"])


def test_a_derived_column_keeps_its_type():
    frame = decisions(a=(0, 4), b=(0, 4)).with_columns(
        s=pl.Series([0.1, 0.3, 0.3, 0.7] * 2, dtype=pl.Float32)
    )
    result = faircube.count(frame, define={"z": "s"}, adverse="z <= 0.3", protected="group=a")
    assert counts_of(result) == (3, 4, 3, 4)


def test_nan_in_parquet_is_unknown_and_not_the_highest_score(tmp_path):
    scores = [0.1, 0.9, float("nan"), float("nan")] * 10
    frame = pl.DataFrame({"score": scores, "group": ["a"] * 20 + ["b"] * 20})
    frame.write_parquet(tmp_path / "scores.parquet")
    result = faircube.measure(tmp_path / "scores.parquet", adverse="score > 0.5", protected="group")
    assert result.records["set_aside"]["unknown_decision"] == 20
    assert result.findings["a1", "n1"].rows() == [(5, 10)] * 2
