"""No address that an audit.toml or a case names is reached until the user agrees."""

import json
import socket
import threading

import duckdb
import pytest
from helpers import as_keywords, decisions, one_in

import faircube

ROLES = {"adverse": "denied=yes", "protected": "group=a"}
ADD_CONNECT = as_keywords("add --connect")


@pytest.fixture
def listener():
    """The address of a server that hangs up at once, and a list of its callers."""
    callers = []

    def serve():
        while True:
            try:
                connection, caller = server.accept()
            except OSError:
                return
            callers.append(caller)
            connection.close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{server.getsockname()[1]}", callers
        server.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consent")
    decisions(a=(30, 60), b=(10, 60)).write_parquet(folder / "loans.parquet")
    found = faircube.measure(folder / "loans.parquet", save=folder / "case", **ROLES)
    return folder, found.findings["id"][0], (folder / "case/manifest.json").read_text()


def received(saved, settings):
    """An audit.toml and a case that both hold these settings."""
    folder, _, stored = saved
    manifest = json.loads(stored)
    manifest["settings"] |= settings
    (folder / "case/manifest.json").write_text(json.dumps(manifest))
    lines = (f"{name} = {json.dumps(value)}" for name, value in settings.items())
    (folder / "audit.toml").write_text("\n".join(lines))
    return folder / "audit.toml", folder / "case"


@pytest.mark.parametrize(
    "settings",
    [
        *({"source": f"{scheme}://ann@HOST/bank"} for scheme in ("postgresql", "POSTGRES", "sc")),
        *({"source": f"{scheme}://HOST/bank"} for scheme in ("trino", "mysql+pymysql", "new")),
        {"source": "snowflake://ann@HOST/bank/loans?warehouse=small&role=auditor"},
        {"source": "databricks://token:hush@HOST?http_path=/sql/1.0/warehouses/a"},
        {"source": "bigquery://HOST/bank?location=EU"},
        {"source": "http://HOST/loans.parquet"},
        {"source": "hdfs://HOST/loans", "spark": "local[1]"},
        {"source": "loans.parquet", "spark": "spark://HOST"},
        {"source": "loans.parquet", "spark": "k8s://http://HOST"},
    ],
    ids=lambda settings: " ".join(settings.values()),
)
def test_no_command_reaches_an_address_unasked(settings, saved, listener, tmp_path):
    address, callers = listener
    toml, case = received(saved, {k: v.replace("HOST", address) for k, v in settings.items()})
    for run in (
        lambda: faircube.measure(toml, table="loans", **ROLES),
        lambda: faircube.inspect(toml, table="loans"),
        lambda: faircube.query(toml, "FROM records"),
        lambda: faircube.verify(case),
        lambda: faircube.query(case, "FROM records"),
        lambda: faircube.explain(case, saved[1], records=tmp_path / "records.csv"),
    ):
        with pytest.raises(faircube.InputError, match=f"{address}.*{ADD_CONNECT}"):
            run()
    assert faircube.query(case, "FROM findings").findings.height == 1
    assert callers == []


def test_a_cluster_needs_consent_beside_the_users_own_source(saved, listener):
    toml, case = received(saved, {"spark": f"spark://{listener[0]}"})
    with pytest.raises(faircube.InputError, match=ADD_CONNECT):
        faircube.measure(saved[0] / "loans.parquet", preset=toml, **ROLES)
    with pytest.raises(faircube.InputError, match=ADD_CONNECT):
        faircube.verify(case, source=saved[0] / "loans.parquet")


@pytest.mark.parametrize("consent", ["connect", "pull"])
def test_only_the_user_can_consent(consent, saved, listener):
    address, callers = listener
    settings = {"source": f"postgresql://{address}/bank", "table": "loans"}
    toml, case = received(saved, settings | {consent: True})
    with pytest.raises(faircube.InputError, match=f"cannot set {consent}"):
        faircube.measure(toml, **ROLES)
    with pytest.raises(faircube.InputError, match=ADD_CONNECT):
        faircube.verify(case)
    assert callers == []
    received(saved, settings)
    with pytest.raises(faircube.InputError, match="Cannot connect"):
        faircube.measure(toml, **ROLES, **{consent: True})
    assert callers


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hush@localhost/b?%68ostaddr=127.0.0.2",
        "postgresql://ann:hush@localhost/b? hostaddr=127.0.0.2&connect_timeout=5",
        "postgresql://ann:hush@localhost/b?host%20=127.0.0.2,::1",
        "mssql+pyodbc://ann:hush@localhost\\SQLEXPRESS/b?Trusted_Connection=yes",
        "https://localhost:8443/@ann/a.parquet",
    ],
)
def test_the_refusal_shows_the_whole_place_and_no_password(url, saved):
    with pytest.raises(faircube.InputError, match=ADD_CONNECT) as refusal:
        faircube.measure(received(saved, {"source": url})[0], **ROLES)
    assert f"name {url.replace(':hush', '')}. " in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://HOST/bank?password=hush@hush",
        "jdbc:sqlserver://HOST;user=ann;password=hush",
        "postgresql:/ann:hush@HOST/bank",
        "mysql+mysql-connector://ann:hush@HOST/bank",
        "host=HOST password=hush",
        "https://ann:hush/hush@HOST/a.parquet",
        "https://ann:hush#hush@HOST/a.parquet",
        "oracle+oracledb://scott/hush@HOST/bank",
        "postgresql://ann:hush/hush?hush@HOST/bank",
    ],
)
def test_a_mistyped_url_is_shown_without_its_password(url, saved, listener):
    url = url.replace("HOST", listener[0])
    toml, case = received(saved, {"source": url})
    for run in (
        lambda: faircube.measure(url, **ROLES),
        lambda: faircube.measure(toml, **ROLES),
        lambda: faircube.verify(case),
    ):
        with pytest.raises(faircube.InputError) as refusal:
            run()
        assert "hush" not in str(refusal.value)
    assert listener[1] == []


def test_the_url_of_a_database_file_is_a_path_beside_the_settings(saved):
    folder = saved[0]
    with duckdb.connect(folder / "a.db") as db:
        db.sql(f"CREATE TABLE loans AS FROM '{folder}/loans.parquet'")
    toml, _ = received(saved, {"source": "duckdb:///a.db", "table": "loans"})
    assert faircube.measure(toml, **ROLES).records["used"] == 120
    _, case = received(saved, {"source": "duckdb:///../a.db", "table": "loans"})
    assert faircube.query(case, "FROM records").findings.height == 120


@pytest.mark.parametrize(
    "url",
    one_in(
        3,
        [
            "postgresql://HOST/bank?sslkeylogfile=FILE",
            "postgresql://HOST/bank?sslkeylog%66ile=FILE",
            "postgresql://HOST/bank?sslkeylogfile =FILE",
            "postgresql://HOST/bank?options=-c%20search_path%3Dother",
            "postgresql://HOST/bank?sslmode=disable#&sslkey=FILE",
            "mssql+pyodbc://HOST/bank?DRIVER=FILE",
            "mssql+pyodbc://HOST/bank;Server=HOST",
            "postgresql://localhost;,HOST/bank",
            "postgresql://ann:x@HOST?@localhost/bank",
            "snowflake://ann:hu/sh@HOST/bank",
            "snowflake://ann@HOST/bank?authenticator=https://HOST",
            "bigquery://HOST/bank?destination=a.b.c&write_disposition=WRITE_TRUNCATE",
            "mysql://HOST/bank?init%5Fcommand=SET+a%3D1",
            "mssql+pyodbc:///?odbc_connect=Server%3DHOST",
            "mssql+pyodbc://HOST/bank?driver=FILE",
            "trino://HOST/bank?verify=false",
        ],
    ),
)
def test_consent_is_only_to_the_place_that_is_shown(url, saved, listener, tmp_path):
    url = url.replace("HOST", listener[0]).replace("FILE", str(tmp_path / "keys"))
    toml, _ = received(saved, {"source": url, "table": "loans"})
    with pytest.raises(faircube.InputError, match="give it yourself"):
        faircube.measure(toml, connect=True, **ROLES)
    assert listener[1] == []
