"""A folder's name replaces no value, and no table's old rows are read as plain Parquet."""

import gzip
import shutil

import duckdb
import polars as pl
import pytest
from engines import ROLES, assert_same
from helpers import slow
from lake_tables import PLAIN, new_iceberg

import faircube

pytestmark = pytest.mark.filterwarnings("ignore:::pyspark", "ignore::ResourceWarning")
ROWS = pl.DataFrame({"sex": ["F", "M"] * 2, "denied": [True, True, False, False]})
ID = "d2c639aa-8816-431a-aaf6-d3fe2512ff61"
# What the message says, a data file, and any file that marks the table.
TABLES = [
    ("Hudi", "p/a.parquet", ".hoodie/timeline/1.commit"),
    ("Hudi", f"p/{ID}-0_0-28-26_20240101120000123.parquet", None),
    ("Delta Lake", "p/a.parquet", "_delta_log/0.json"),
    ("Iceberg", "p/a.parquet", "_iceberg/metadata/00001-a.gz.metadata.json"),
    ("Iceberg", "p/a.parquet", "metadata/v1.metadata.json.gz"),
    ("Iceberg", f"p/00000-4-{ID}-0-00001.parquet", None),
    ("Paimon", "p/a.parquet", "snapshot/snapshot-1"),
    ("DuckLake", f"p/ducklake-{ID}.parquet", None),
    ("Hive ACID", "p/delta_0000002_0000002_0000/000000_0", None),
    ("Spark streaming", "p/a.parquet", "_spark_metadata/0"),
    ("has not ended", "p/part-00000-tid-12-a-c000.parquet", "p/_started_12"),
]


@pytest.fixture(
    params=["disk", slow("s3")]
    + [
        pytest.param(name, marks=[pytest.mark.slow, pytest.mark.xdist_group("spark")])
        for name in ("spark", "spark url")
    ]
)
def place(request, tmp_path):
    """Gives what a path below `tmp_path` starts with, and the options that read it."""
    if request.param == "disk":
        return lambda: (tmp_path, {})
    store = request.getfixturevalue(request.param.split()[0])
    if request.param.startswith("spark"):
        return lambda: (f"{'file://' * ('url' in request.param)}{tmp_path}", {"spark": "local"})
    return lambda: (store.upload(tmp_path, "top"), {})


def put(file, frame=None):
    file.parent.mkdir(parents=True, exist_ok=True)
    return file.write_text("{}") if frame is None else frame.write_parquet(file)


def test_a_table_that_keeps_old_rows_is_refused_from_within_and_above(place, tmp_path):
    for n, (_, data, marker) in enumerate(TABLES):
        put(tmp_path / f"{n}/t" / data, ROWS)
        if marker:
            put(tmp_path / f"{n}/t" / marker)
    top, options = place()
    for n, (said, data, _) in enumerate(TABLES):
        # One table is named in every way, and each of the others by one of its files.
        for end in (f"t/{data}", *(["t/p", "t/p/*", "t", ""] if n == 0 else [])):
            with pytest.raises(faircube.InputError, match=said):
                faircube.measure(f"{top}/{n}/{end}", **ROLES, **options)


def test_ordinary_names_and_unfinished_parts(place, tmp_path):
    plain = ["base_20240101/a", "delta_2023_2024/a", "snapshot/snapshot-1", "part-0-tid-7-a"]
    for name in [*plain, "_temporary/0/a"]:
        put(tmp_path / f"loans/{name}.parquet", ROWS)
    for name in ("metadata/loans.metadata.json", "loans/_started_7", "loans/_committed_7"):
        put(tmp_path / name)
    top, options = place()
    assert faircube.measure(f"{top}/loans", **ROLES, **options).records["read"] == 16
    if not str(top).startswith("file:"):
        with pytest.raises(faircube.InputError, match="has not ended"):
            faircube.measure(f"{top}/loans/**/*.parquet", **ROLES, **options)


def test_a_zip_or_a_link_does_not_hide_a_table(tmp_path):
    put(tmp_path / "t/p/a.parquet", ROWS)
    put(tmp_path / "t/.hoodie/hoodie.properties")
    (tmp_path / "link").symlink_to(tmp_path / "t/p")
    for source in (tmp_path / "link", shutil.make_archive(tmp_path / "z", "zip", tmp_path / "t")):
        with pytest.raises(faircube.InputError, match="Hudi"):
            faircube.measure(source, **ROLES)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [".metadata.json", ".gz.metadata.json", ".metadata.json.gz"])
def test_iceberg_metadata_that_is_hidden_or_packed(tmp_path, az, ending):
    with new_iceberg(table := tmp_path / "loans", PLAIN.head(1)) as made:
        hidden = {"write.metadata.path": (table / "_iceberg/metadata").as_uri()}
        made.transaction().set_properties(hidden).commit_transaction()
        made.delete("id >= 0")
        made.append(PLAIN.to_arrow())
        made.delete("id < 700")
    shutil.copytree(table / "metadata", table / "_iceberg/metadata", dirs_exist_ok=True)
    shutil.rmtree(table / "metadata")
    for file in sorted(table.glob("_iceberg/metadata/*.json")):
        content = (gzip.compress if "gz" in ending else bytes)(file.read_bytes())
        name = file.rename(str(file).replace(".metadata.json", ending))
        name.write_bytes(content)
    expected = faircube.measure(PLAIN.filter(pl.col("id") >= 700), **ROLES).findings
    for top in (table, az.upload(table, "loans")):
        for source in (top, f"{top}/{name.relative_to(table)}"):
            assert faircube.measure(source, **ROLES).findings.equals(expected)


def test_a_folder_gives_a_column_only_below_the_source_and_never_replaces_one(place, tmp_path):
    parts = []
    for zip_code, folder in {"02134": "02134", "a+b é": "a+b%20%C3%A9"}.items():
        own = ROWS.with_columns(Year=pl.Series([2022, 2022, 2022, 2023]), kind=pl.lit("own"))
        put(tmp_path / f"zip=9/year=2024/run=1/loans/zip={folder}/kind=x/n=7/a.parquet", own)
        parts.append(own.with_columns(n=pl.lit(7, pl.Int64), zip=pl.lit(zip_code)))
    top, options = place()
    counting = {**ROLES, "depth": 1, "min_support": 1, "context": "Year,kind,zip,n"}
    expected, loans = faircube.count(pl.concat(parts), **counting), "zip=9/year=2024/run=1/loans"
    for end in (loans, "zip=9/year=*/*/loans" + "/*" * 4):
        assert_same(faircube.count(f"{top}/{end}", **counting, **options), expected)
    with pytest.raises(faircube.InputError, match="'run'"):
        faircube.count(f"{top}/{loans}", context="run", **options)
    if top == tmp_path and not options:
        found = faircube.measure(top / loans, where="Year = 2022", save=top / "case", **ROLES)
        sql = faircube.explain(top / "case", found.findings["id"][0]).sql
        assert duckdb.sql(sql).fetchall() == [(2, 4, 2, 2)]
        put(top / loans / "stray.parquet", own)
        with pytest.raises(faircube.InputError, match="those in the top folder are not"):
            faircube.count(top / loans)
