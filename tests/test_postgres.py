import json
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import takewhile

import numpy as np
import polars as pl
import psycopg
import pytest
from adbc_driver_postgresql import dbapi as adbc
from engines import ROLES, assert_same, load_postgres, loans
from expressions import TABLE, evaluated
from helpers import as_keywords
from servers import PASSWORD, assert_stops_when_slow, free_port, postgres_server, wait_until

import faircube
from faircube.engine.backends.postgres import Postgres
from faircube.engine.settings.urls import without_secrets

FLAGS = ["--adverse", "denied=true", "--protected", "sex=F"]
SEARCH = {"context": "region,age", **ROLES}
RUNNING = "SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = 'faircube'"


@pytest.fixture(scope="module")
def server(postgres):
    load_postgres(postgres, "loans", loans())
    postgres.execute(
        f"""REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
        CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON loans TO reader;
        CREATE ROLE standby LOGIN PASSWORD '{PASSWORD}' IN ROLE reader;
        GRANT TEMPORARY ON DATABASE postgres TO standby;
        ALTER ROLE standby SET default_transaction_read_only = on"""
    )
    return postgres


@contextmanager
def held_up(server):
    """Gives a query that waits, once the audit has its snapshot, until the block ends."""
    with psycopg.connect(server.url(), autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(7)")
        yield "SELECT * FROM loans WHERE (SELECT pg_advisory_xact_lock_shared(7)::text) = ''"


def wait_until_held(server):
    wait_until(lambda: server.execute(f"{RUNNING} AND wait_event = 'advisory'") == [(1,)])


def started(server, query):
    command = [sys.executable, "-m", "faircube", "discover", server.url(), "--query", query, *FLAGS]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    ("role", "keeps"), [("owner", True), ("reader", False), ("standby", False)]
)
def test_a_read_only_role_is_enough_and_nothing_is_left_behind(server, role, keeps):
    found = faircube.discover(server.url(role), table="public.loans", **SEARCH)
    assert_same(found, faircube.discover(loans(), **SEARCH))
    assert ("CREATE TEMP TABLE" in found.sql) == keeps
    wait_until(lambda: server.execute(RUNNING) == [(0,)])
    assert server.execute("SELECT relname FROM pg_class WHERE relname LIKE 'faircube%'") == []
    server.execute(found.sql)


def test_rows_inserted_during_an_audit_are_not_seen(server):
    expected = faircube.discover(server.url(), table="loans", **SEARCH)
    with ThreadPoolExecutor() as pool:
        with held_up(server) as query:
            audit = pool.submit(faircube.discover, server.url(), query=query, **SEARCH)
            wait_until_held(server)
            server.execute("INSERT INTO loans (id, sex, denied) VALUES (-1, 'F', true)")
        try:
            assert_same(audit.result(), expected)
        finally:
            server.execute("DELETE FROM loans WHERE id = -1")


def test_ctrl_c_cancels_the_query_on_the_server(server):
    with held_up(server) as query, started(server, query) as process:
        wait_until_held(server)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
        wait_until(lambda: server.execute(RUNNING) == [(0,)])
    assert (process.returncode, out) == (130, "") and "Traceback" not in err


@pytest.mark.parametrize("mark", [b"dawdle", b"faircube"], ids=["query", "login"])
def test_a_slow_server_does_not_delay_the_end(server, mark):
    assert_stops_when_slow(server.url(), server.port, "loans", signal.SIGINT, mark=mark)


@pytest.mark.slow
def test_a_server_stopped_mid_audit_gives_one_message_and_no_result():
    with postgres_server() as server:
        load_postgres(server, "loans", loans(100))
        with held_up(server) as query, started(server, query) as process:
            wait_until_held(server)
            server.stop()
            out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (2, "")
    assert err.startswith("Error: PostgreSQL stopped: the connection was lost")
    assert err.count("\n") == 1 and PASSWORD not in err


def test_failures_name_their_cause_and_never_the_password(server):
    url, table = server.url(), {"table": "loans"}
    server.execute("CREATE SEQUENCE counter")
    slow = {"query": "SELECT * FROM loans, pg_sleep(9)"}
    writes = {"query": "SELECT * FROM loans WHERE nextval('counter') > 0"}
    for source, options, message in [
        (server.url(password=f"{PASSWORD}x"), table, "password authentication failed"),
        (url.replace(str(server.port), str(free_port())), table, "Cannot connect"),
        (server.url(password=f"{PASSWORD}%zz"), table, "Cannot connect"),
        (server.url(password=f"x@{PASSWORD}"), table, "write @ as %40"),
        (url, {"table": "lones"}, 'relation "lones" does not exist'),
        (url, {"table": "loans; DROP TABLE loans"}, "does not exist"),
        (url, {}, "--table"),
        (url, {"table": "loans TABLESAMPLE SYSTEM (10)"}, "any clause in --query"),
        (f"{url}?options=-c%20statement_timeout%3D300", slow, "statement timeout"),
        (url, {"query": "DELETE FROM loans RETURNING *"}, "not a single SELECT"),
        (url, writes, "Add --pull"),
        (url, {**writes, "pull": True}, "read-only"),
        (url, {"query": "SELECT * FROM loans WHERE false"}, "has no records"),
        (url, {**table, "plan": "bitmap"}, "add --pull"),
    ]:
        with pytest.raises(faircube.InputError, match=as_keywords(message)) as raised:
            faircube.discover(source, **options, **SEARCH)
        assert PASSWORD not in str(raised.value)


def test_a_case_and_an_audit_toml_hold_no_password(server, cli, tmp_path):
    cli("inspect", server.url(), "--table", "loans", *FLAGS, "--context", "region")
    (passwords := tmp_path / "pgpass").write_text(f"*:*:*:owner:{PASSWORD}\n")
    passwords.chmod(0o600)
    libpq = {"env": os.environ | {"PGPASSFILE": str(passwords)}}
    cli("measure", "audit.toml", "--connect", "--output", "found.json", **libpq)
    faircube.measure(f"{server.url()}?sslpassword={PASSWORD}", table="loans", **ROLES).save(
        tmp_path / "case"
    )
    cli("verify", "case", "--connect", **libpq)
    passwords.unlink()
    assert not [f for f in tmp_path.rglob("*.*") if PASSWORD.encode() in f.read_bytes()]
    [read] = json.loads((tmp_path / "case/manifest.json").read_text())["inputs"]
    assert (read["query"], read["rows"]) == ("SELECT * FROM loans", 3000)
    (tmp_path / "audit.toml").write_text(
        f'source = "{server.url()}"\nquery = "SELECT *, pg_read_file(\'PG_VERSION\') FROM loans"'
    )
    with pytest.raises(faircube.InputError, match="cannot call pg_read_file"):
        faircube.measure(tmp_path / "audit.toml", connect=True, **ROLES)


def test_types_of_postgres_own(server):
    query = """SELECT denied, sex::char(4) AS sex, CASE WHEN id % 9 = 0 THEN 'NaN' ELSE age::numeric
      END AS age, jsonb_build_object('a', id) AS extra, md5(region)::uuid AS "Key", 1 AS key
      FROM loans"""
    found = faircube.count(server.url(), query=query, depth=1, ignore="key_*", **ROLES)
    plain = loans().with_columns(pl.when(pl.col("id") % 9 > 0).then("age").alias("age"))
    expected = faircube.count(plain, context="age", **ROLES).findings
    assert found.findings.join(expected, expected.columns).height == expected.height
    assert "extra (nested values)" in found.notes[0]


def test_types_over_adbc(server):
    query = "SELECT *, ARRAY[id] AS ids, '{}'::jsonb AS extra, POINT(1, 2) AS place FROM loans"
    options = {"where": "age > n * 10", "depth": 1, "ignore": "fee", **ROLES}
    with adbc.connect(server.url()) as connection:
        source = {"dialect": "postgres", "query": query}
        found = faircube.count(connection, **source, **options)
        assert found.findings.equals(faircube.count(loans(), **options).findings)
        amount = {"outcome": "fee", "worse": "higher", "protected": "sex=F", "control": "age"}
        assert_same(
            faircube.measure(connection, **source, **amount), faircube.measure(loans(), **amount)
        )


def test_a_driver_with_unknown_type_codes_is_refused():
    with (
        closing(sqlite3.connect(":memory:")) as connection,
        pytest.raises(faircube.InputError, match=r"column's type as None.*own driver"),
    ):
        faircube.count(connection, dialect="postgres", query="SELECT 1 AS a")


def test_expressions_mean_the_same(server):
    load_postgres(server, "awkward", TABLE)
    assert evaluated(server.url(), {"table": "awkward"}) == evaluated(TABLE, {})


def test_text_functions_in_a_database_that_is_not_unicode(server):
    server.execute(
        "CREATE DATABASE western TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C' "
        "LOCALE_PROVIDER icu ICU_LOCALE 'en'"
    )
    url = server.url().removesuffix("postgres") + "western"
    options = {"query": "SELECT 1 AS id, ' Éa ' AS word"}
    found = evaluated(url, options, ["UPPER(word)", "LOWER(word)", "TRIM(word)"])
    assert [*found.values()] == ["[' ÉA ']", "[' éa ']", "['Éa']"]


def test_a_remainder_of_doubles_is_refused(server):
    with pytest.raises(faircube.InputError, match="PostgreSQL: it has no % for doubles"):
        faircube.measure(server.url(), table="loans", where="ratio % 2 > 0", **ROLES)


@pytest.mark.parametrize("scheme", ["postgresql+psycopg2", "postgresql+psycopg_async", "postgres"])
def test_a_url_may_name_a_driver(server, scheme):
    url = server.url().replace("postgresql", scheme)
    found = faircube.measure(url, table="loans", **ROLES)
    assert_same(found, faircube.measure(loans(), **ROLES))
    assert found.settings["source"] == url.replace(f":{PASSWORD}", "")


def test_pull_copies_only_the_needed_columns(server):
    query = "SELECT *, 1 / (id - id) AS never_read FROM loans"
    found = faircube.discover(server.url(), query=query, pull=True, plan="bitmap", **SEARCH)
    assert_same(found, faircube.discover(loans(), **SEARCH))


@pytest.mark.parametrize(("depth", "support"), [(3, 5), ("all", 60), (4, 400)])
def test_searches_of_many_blocks(server, depth, support):
    rng, name = np.random.default_rng(support), f"skewed_{support}"
    columns = {f"x{size}": rng.geometric(0.45, 6000).clip(1, size) for size in range(2, 11)}
    load_postgres(server, name, frame := pl.DataFrame(columns))
    options = {"depth": depth, "min_support": support, "adverse": "x2=1", "protected": "x3"}
    assert_same(
        faircube.count(server.url(), table=name, **options), faircube.count(frame, **options)
    )


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://ann:p?w@h:5/db?sslmode=require", "postgresql://ann@h:5/db?sslmode=require"),
        ("postgresql://h:5/db?password=p@w&user=ann", "postgresql://h:5/db?user=ann"),
        ("sc://h:15002/;use_ssl=true;token=a@b", "sc://h:15002/;use_ssl=true"),
        ("https://token@h/predict?key=k", "https://h/predict"),
    ],
)
def test_urls_lose_their_secrets(url, shown):
    assert without_secrets(url) == shown


@pytest.mark.parametrize("sql", ["dayofweek(day)", "round(ratio)", "day - day"])
def test_sql_on_which_engines_differ_is_refused(server, sql):
    options = {"where": f"{sql} >= 0", **ROLES}
    with pytest.raises(faircube.InputError, match="may mean something else there"):
        faircube.measure(server.url(), table="loans", **options)
    found = faircube.measure(server.url(), table="loans", pull=True, **options)
    assert_same(found, faircube.measure(loans(), **options))


@pytest.mark.parametrize("where", ["coalesce(rate, 0) >= 0.7", "rate * 10 < 7", "rate + 0 = 0.1"])
def test_a_narrow_float_means_the_same_there(server, where):
    found = faircube.measure(server.url(), table="loans", where=where, **ROLES)
    assert_same(found, faircube.measure(loans(), where=where, **ROLES))


def test_the_hmda_preset_runs_there(server, data):
    frame = pl.read_csv(data / "hmda_2024.csv", infer_schema_length=None)
    load_postgres(server, "hmda", frame)
    found = faircube.measure(server.url(), table="hmda", preset="hmda")
    assert_same(found, faircube.measure(frame, preset="hmda"))
    prices = {"preset": "hmda", "outcome": "discount_points", "worse": "higher"}
    found = faircube.measure(server.url(), table="hmda", **prices)
    assert_same(found, faircube.measure(frame, **prices))


@pytest.mark.parametrize("copies", [1, 12])
def test_the_queries_before_counting_are_few_at_any_width(server, data, monkeypatch, copies):
    german = pl.read_csv(data / "german_credit.csv")
    context = pl.exclude("credit", "foreign_worker")
    frame = german.with_columns(context.name.suffix(f"_{copy}") for copy in range(1, copies))
    load_postgres(server, f"german_{copies}", frame)
    sent, executed = [], Postgres._executed

    def recording(self, sql, **how):
        sent.append(sql)
        return executed(self, sql, **how)

    monkeypatch.setattr(Postgres, "_executed", recording)
    roles = {"adverse": "credit=bad", "protected": "foreign_worker=no", "depth": 1}
    found = faircube.discover(server.url(), table=f"german_{copies}", **roles)
    before = takewhile(lambda sql: not sql.startswith("CREATE TEMP TABLE"), sent)
    assert sum(f"german_{copies}" in sql for sql in before) == 8
    assert_same(found, faircube.discover(frame, **roles))
