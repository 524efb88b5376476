import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import polars as pl
import pytest
from engines import ROLES, assert_same, loans
from expressions import TABLE, evaluated
from helpers import COUNTS
from servers import SPARK_SETTINGS, assert_stops_when_slow, free_port, need_spark

import faircube

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:::pyspark", "ignore::ResourceWarning"),
]
SEARCH = {"context": "region,age", **ROLES}
SERVER = """
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[2]").config(map={settings!r}).getOrCreate()
spark.read.parquet("loans.parquet").createGlobalTempView("loans")
print("ready", flush=True)
sys.stdin.read()
"""


@pytest.mark.xdist_group("spark")
def test_a_dataframe_stays_in_its_session_and_keeps_its_own_cache(spark, tmp_path, monkeypatch):
    from faircube.engine.backends.spark import Spark

    loans().write_parquet(tmp_path / "loans.parquet")
    frame = spark.read.parquet(str(tmp_path / "loans.parquet")).cache()
    sizes, batches = [], Spark.batches

    def watched(self, *arguments, **options):
        for columns in batches(self, *arguments, **options):
            sizes.append(len(columns[0]))
            yield columns

    monkeypatch.setattr(Spark, "batches", watched)
    # Refinement's counts by fine band, and a challenge's by value, are as many as these few rows.
    monkeypatch.setattr("faircube.engine.limits.CHALLENGED_HEADLINES", 0)
    found = faircube.discover(frame, search="complete", **SEARCH)
    assert_same(found, faircube.discover(loans(), search="complete", **SEARCH))
    assert sum(sizes) < loans().height / 10 and found.sql.count("CACHE TABLE") == 1
    assert frame.storageLevel.useMemory and spark._jsc.getPersistentRDDs().size() == 1
    frame.unpersist(blocking=True)


@pytest.mark.xdist_group("spark")
def test_a_session_that_refuses_what_serverless_does(spark, tmp_path, monkeypatch):
    def refusing(code):
        def refuse(*_):
            raise RuntimeError(f"[{code}] It is not supported on serverless compute.")

        return refuse

    loans().write_parquet(path := tmp_path / "loans.parquet")
    frame = spark.read.parquet(str(path))
    for name in ("cache", "persist", "unpersist"):
        monkeypatch.setattr(type(frame), name, refusing("NOT_SUPPORTED_WITH_SERVERLESS"))
    monkeypatch.setattr(type(spark.conf), "set", refusing("CONFIG_NOT_AVAILABLE"))
    found = faircube.count(frame, **SEARCH)
    assert_same(found, faircube.count(loans(), **SEARCH))
    assert "CACHE" not in found.sql and spark.catalog.listTables() == []
    assert_same(faircube.count(path, spark="local", **SEARCH), found)


@pytest.mark.xdist_group("spark")
def test_expressions_mean_the_same(spark, tmp_path):
    TABLE.write_parquet(path := tmp_path / "awkward.parquet")
    assert evaluated(path, {"spark": "local"}) == evaluated(TABLE, {})


@pytest.mark.xdist_group("spark")
def test_a_char_column_loses_its_padding(spark):
    spark.sql("CREATE TABLE padded (race char(8), denied boolean) USING parquet")
    try:
        spark.sql(
            "INSERT INTO padded SELECT ARRAY('White', 'Black', 'Asian', 'Hispanic')[id % 4], "
            "id % 3 = 0 FROM range(40)"
        )
        table = spark.table("padded")
        [[expected]] = spark.sql("SELECT COUNT(*) FROM padded WHERE race <> 'White'").collect()
        roles = {"adverse": "denied=true", "protected": "race=Black", "where": "race <> 'White'"}
        roles["reference"] = "rest"
        for options in ({}, {"query": "SELECT race, denied FROM source"}):
            [row] = faircube.measure(table, **options, **roles).findings.select("n1", "n2").rows()
            assert row == (10, expected - 10) == (10, 20)
    finally:
        spark.sql("DROP TABLE padded")


def test_two_executor_processes_read_a_partitioned_folder(cli, tmp_path):
    need_spark()
    frame = loans().select("sex", "denied", "age", "n", zip=pl.format("0{}", pl.col("id") % 2))
    frame.write_parquet(tmp_path / "loans", partition_by=["zip", "n"])
    flags = ["--adverse", "denied=true", "--protected", "sex=F", "--depth", "2", "--format", "csv"]
    quick = {"SPARK_WORKER_DIR": str(tmp_path / "work"), "SPARK_SCALA_VERSION": "2.13"}
    quick["JDK_JAVA_OPTIONS"] = SPARK_SETTINGS["spark.driver.extraJavaOptions"]
    cluster = ["--spark", "local-cluster[2,1,1024]"]
    done = cli("count", "loans", *cluster, *flags, env=os.environ | quick, timeout=300)
    assert done.stdout == cli("count", "loans", *flags).stdout and "'01'" in done.stdout


def test_spark_connect_and_a_server_that_is_lost(tmp_path):
    need_spark()
    loans().write_parquet(tmp_path / "loans.parquet")
    port = free_port()
    settings = SPARK_SETTINGS | {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    with subprocess.Popen(
        [sys.executable, "-c", SERVER.format(settings=settings)],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as server:

        def kill():
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)

        try:
            assert "ready\n" in server.stdout
            url, case = f"sc://127.0.0.1:{port}", tmp_path / "case"
            found = faircube.discover(url, table="global_temp.loans", save=case, **SEARCH)
            assert_same(found, faircube.discover(loans(), **SEARCH))
            recount = faircube.explain(case, found.findings["id"][1]).sql
            recounted = faircube.query(url, "FROM records", query=recount, pull=True).findings
            assert recounted.rows() == [found.findings[COUNTS].row(1)]
            with pytest.raises(faircube.InputError, match="`lones` cannot be found"):
                faircube.measure(url, table="lones", **ROLES)

            assert_stops_when_slow(url, port, "global_temp.loans", signal.SIGTERM)

            endless = "SELECT l.* FROM global_temp.loans l, range(100000000000) r WHERE r.id > -age"
            threading.Timer(2, kill).start()
            with pytest.raises(faircube.InputError, match="connection failed or was lost"):
                faircube.measure(url, query=endless, **ROLES)
        finally:
            kill()
