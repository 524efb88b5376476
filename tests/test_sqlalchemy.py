"""Sources given as SQLAlchemy's URLs, Engines and Connections."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import polars as pl
import pytest
import sqlalchemy
from engines import ROLES, assert_same, load_postgres, loans
from helpers import as_keywords
from servers import PASSWORD, assert_stops_when_slow, free_port, wait_until
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

import faircube
from faircube.engine.settings.urls import scrubbed, without_secrets

FLAGS = ["--adverse", "denied=true", "--protected", "sex=F"]
SEARCH = {"context": "region,age", **ROLES}
VENDOR = """
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
class Dialect(PGDialect_psycopg):
    supports_statement_cache = False
"""


@pytest.fixture(scope="module")
def server(postgres):
    load_postgres(postgres, "alchemy", loans())
    return postgres


@pytest.fixture
def engine(server):
    made = sqlalchemy.create_engine(server.url().replace("postgresql", "postgresql+psycopg"))
    yield made
    made.dispose()


@pytest.fixture
def vendor(tmp_path_factory):
    """An environment in which a package gives PostgreSQL the scheme vendor://."""
    folder = tmp_path_factory.mktemp("vendor")
    (folder / "vendor.py").write_text(VENDOR)
    (about := folder / "vendor-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: vendor\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[sqlalchemy.dialects]\nvendor = vendor:Dialect\n")
    paths = filter(None, [str(folder), os.getenv("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def test_an_engine_and_a_connection_on_postgres(engine):
    found = faircube.discover(engine, table="alchemy", **SEARCH)
    assert_same(found, faircube.discover(loans(), **SEARCH))
    assert engine.pool.checkedout() == 0 and PASSWORD not in str(found.settings)
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TEMP TABLE few AS SELECT * FROM alchemy WHERE id < 500")
        found = faircube.count(connection, table="few", depth=1, **ROLES)
        assert_same(found, faircube.count(loans()[:500], depth=1, **ROLES))
        assert connection.exec_driver_sql("SELECT COUNT(*) FROM few").scalar() == 500


def test_an_engine_on_trino(trino):
    trino.load("alchemy", loans())
    engine = sqlalchemy.create_engine(trino.url())
    found = faircube.count(engine, table="alchemy", **SEARCH)
    engine.dispose()
    assert_same(found, faircube.count(loans(), **SEARCH))


def test_ctrl_c_cancels_an_engines_query_and_gives_its_connection_back(server, engine):
    sleeping = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

    def interrupt():
        wait_until(lambda: server.execute(sleeping) == [(1,)])
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        faircube.count(engine, query="SELECT a.* FROM alchemy a, pg_sleep(300)", **SEARCH)
    wait_until(lambda: server.execute(sleeping) == [(0,)] and engine.pool.checkedout() == 0)


def test_a_url_is_saved_without_its_password_and_reached_only_when_asked(
    server, vendor, cli, tmp_path
):
    url = server.url().replace("postgresql", "vendor")
    cli("inspect", url, "--query", "SELECT sex, denied FROM alchemy", *FLAGS, env=vendor)
    assert "add --connect" in cli("measure", "audit.toml", status=2, env=vendor).stderr
    login = vendor | {"FAIRCUBE_PASSWORD": PASSWORD}
    done = cli("measure", "audit.toml", "--connect", "--save", "case", "--format=json", env=login)
    [row] = json.loads(done.stdout)["findings"]
    assert row["a1"] == faircube.measure(loans(), **ROLES).findings["a1"][0]
    cli("verify", "case", "--connect", env=login)
    assert not [f for f in tmp_path.rglob("*.*") if PASSWORD.encode() in f.read_bytes()]
    loud = vendor | {"FAIRCUBE_TRACEBACK": "1"}
    for wrong in (url.replace(PASSWORD, f"{PASSWORD}x"), f"{url}?connect_token={PASSWORD}"):
        command = [sys.executable, "-m", "faircube", "count", wrong, "--table", "alchemy"]
        said = subprocess.run(command, env=loud, capture_output=True, text=True).stderr
        assert "Traceback" in said and "Cannot connect" in said and PASSWORD not in said


@pytest.mark.parametrize("mark", [b"dawdle", b"owner"], ids=["query", "login"])
def test_a_slow_server_does_not_delay_the_end(server, vendor, mark):
    url = server.url().replace("postgresql", "vendor")
    assert_stops_when_slow(url, server.port, "alchemy", signal.SIGTERM, mark=mark, env=vendor)


def test_a_database_with_no_dialect_here_is_copied(engine, monkeypatch):
    monkeypatch.setattr(PGDialect_psycopg, "name", "another")
    with pytest.raises(faircube.InputError, match=as_keywords("cannot count in another.*--pull")):
        faircube.count(engine, table="alchemy", **ROLES)
    query = "SELECT *, ARRAY[id] AS ids FROM alchemy"
    found = faircube.count(engine, query=query, pull=True, depth=1, **ROLES)
    assert found.findings.equals(faircube.count(loans(), depth=1, **ROLES).findings)


def test_sqlite_by_url_and_by_engine(tmp_path):
    frame = loans(300).select("sex", "region", "age", pl.col("denied").cast(pl.Int64))
    with closing(sqlite3.connect(tmp_path / "loans.db")) as connection, connection:
        connection.execute("CREATE TABLE loans (sex, region, age, denied, mixed)")
        connection.executemany("INSERT INTO loans VALUES (?, ?, ?, ?, 1)", frame.rows())
        connection.execute("UPDATE loans SET mixed = 'a' WHERE age > 50")
    url, roles = f"sqlite:///{tmp_path}/loans.db", {"adverse": "denied=1", "protected": "sex=F"}
    expected = faircube.measure(frame, by="age", **roles).findings
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    for place, source in enumerate((url, engine)):
        case = tmp_path / f"case_{place}"
        found = faircube.measure(source, table="loans", pull=True, by="age", save=case, **roles)
        assert found.findings.equals(expected)
    assert faircube.verify(tmp_path / "case_0")
    assert faircube.verify(case, source=engine, pull=True)
    with pytest.raises(faircube.InputError, match=r"mixed cannot be read.*'int', 'str'"):
        faircube.measure(engine, table="loans", pull=True, by="mixed", **roles)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("snowflake://ann:SECRET@HOST/bank", "pip install snowflake-sqlalchemy"),
        ("bigquery://HOST/bank?credentials_base64=SECRET", "pip install sqlalchemy-bigquery"),
        ("databricks://token:SECRET@HOST?http_path=/sql", "pip install databricks-sqlalchemy"),
        ("mysql+pymysql://ann:SECRET@HOST/bank", "pip install pymysql"),
        ("hdfs://HOST/loans", "Cannot read hdfs://.*add --spark"),
        ("mysql://ann:x@SECRET@HOST/bank", "write @ as %40"),
        ("mysql://ann:x?y/SECRET@HOST/bank", "write @ as %40"),
        ("mysql://HOST?password=x@SECRET", "write @ as %40"),
        ("mysql://ann:SECRET/bank", "cannot be read"),
    ],
)
def test_a_url_that_cannot_be_used(url, message, monkeypatch):
    # Whatever is installed here, no vendor's driver is to be run.
    monkeypatch.setattr(sqlalchemy.util.compat, "importlib_metadata_get", lambda group: [])
    monkeypatch.setitem(sys.modules, "pymysql", None)
    url = url.replace("SECRET", PASSWORD).replace("HOST", f"127.0.0.1:{free_port()}")
    with pytest.raises(faircube.InputError, match=as_keywords(message)) as raised:
        faircube.measure(url, table="loans", **ROLES)
    assert PASSWORD not in str(raised.value)


def test_without_the_extra_the_message_gives_both_packages(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    with pytest.raises(faircube.InputError, match=r"'\.\[sqlalchemy\]' snowflake-sqlalchemy$"):
        faircube.measure("snowflake://ann@account/bank", table="loans", **ROLES)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("snowflake://a:hush@b/c/d?warehouse=w&role=r", "snowflake://a@b/c/d?warehouse=w&role=r"),
        ("snowflake://a@b?private_key=hush&private_key_file_pwd=hush", "snowflake://a@b"),
        ("databricks://token:hush@h?http_path=/s&catalog=c", None),
        ("bigquery://p/d?credentials_base64=hush&location=EU", "bigquery://p/d?location=EU"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Da%3BPWD%3D%7Bhush%7D%3BX%3D1", "mssql+pyodbc:///"),
        ('trino://h?http_headers={"Authorization": "hush"}', "trino://h"),
    ],
)
def test_urls_keep_their_place_and_lose_their_secrets(url, shown):
    assert without_secrets(url) == (shown or url.replace(":hush", ""))
    assert scrubbed("hush is wrong", url) == "*** is wrong"
