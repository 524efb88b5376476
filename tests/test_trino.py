import json
import os
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from engines import ROLES, assert_same, loans
from expressions import TABLE, evaluated
from helpers import as_keywords
from servers import PASSWORD, free_port, wait_until

import faircube

FLAGS = ["--adverse", "denied=true", "--protected", "sex=F"]
ENDLESS = (
    "SELECT a.* FROM loans a, loans b, loans c, loans d WHERE a.id + b.id + c.id + d.id = -a.age"
)


@pytest.fixture(scope="module")
def server(trino):
    trino.load("loans", loans())
    return trino


@pytest.fixture
def trusting(server, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(server.certificate))


def test_expressions_mean_the_same(trino):
    trino.load("awkward", TABLE)
    assert evaluated(trino.url(), {"table": "awkward"}) == evaluated(TABLE, {})


def test_types_of_trinos_own_on_a_connection(server):
    query = """SELECT denied, CAST(sex AS char(4)) AS sex, CAST(age AS tinyint) AS age,
      ARRAY[id] AS extra, CAST(ROW(1) AS ROW(a int)) AS more,
      JSON '[1]' AS document, X'00' AS raw FROM loans"""
    options = {"where": "sex <> 'x' AND age * 100 > 2000", "depth": 1, **ROLES}
    with closing(server.connect()) as connection:
        found = faircube.count(connection, dialect="trino", query=query, **options)
    assert found.findings.equals(faircube.count(loans(), context="age", **options).findings)
    assert "extra (nested values)" in found.notes[0]


def test_more_branches_than_it_can_compile_at_once(trino):
    rng = np.random.default_rng(0)
    place = rng.integers(1200, size=6000)
    frame = pl.DataFrame({"id": range(6000), "place": place, "denied": rng.random(6000) < 0.4})
    frame = frame.with_columns(
        town=pl.format("t'${}{}", pl.lit("{"), "place"), sex=pl.Series(rng.choice(["F", "M"], 6000))
    )
    trino.load("towns", frame)
    tests = " ".join(f"WHEN place = {n} THEN {n % 7 or 'NULL'}" for n in range(1200))
    long = [f"CASE {tests} ELSE 9 END", f"CASE place {tests.replace('place = ', '')} END"]
    assert evaluated(trino.url(), {"table": "towns"}, long) == evaluated(frame, {}, long)
    options = {"context": "town", "min_support": 1, **ROLES}
    found = faircube.count(trino.url(), table="towns", **options)
    assert found.findings.height > 1100
    assert_same(found, faircube.count(frame, **options))


def test_ctrl_c_cancels_the_query_on_the_server(server):
    def states():
        return server.execute(
            "SELECT state, error_code FROM system.runtime.queries WHERE source = 'faircube' "
            "AND query LIKE '%loans d%' AND query NOT LIKE '%LIMIT 0'"
        )

    command = [sys.executable, "-m", "faircube", "measure", server.url(), "--query", ENDLESS]
    with subprocess.Popen([*command, *FLAGS], stdout=-1, stderr=-1, text=True) as process:
        try:
            wait_until(lambda: states() == [("RUNNING", None)])
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, out) == (130, "") and "Traceback" not in err
    wait_until(lambda: states() == [("FAILED", "USER_CANCELED")])


def test_failures_name_their_cause_and_never_the_password(server, trusting, monkeypatch):
    url, plain, table = server.url(PASSWORD), server.url(), {"table": "loans"}
    secure = url.replace(f":{PASSWORD}", "")
    for source, options, message in [
        (server.url(f"{PASSWORD}x"), table, "login was refused"),
        (f"{secure}?use_ssl=true", table, "login was refused"),
        (f"{secure}?access_token={PASSWORD}", table, "login was refused"),
        (url.replace(str(server.secure_port), str(server.port)), table, "not answer in HTTPS"),
        (url.replace(str(server.secure_port), str(free_port())), table, "failed or was lost"),
        (url.replace(str(server.secure_port), PASSWORD), table, "cannot be read"),
        (server.url(f"x@{PASSWORD}"), table, "write @ as %40"),
        (server.url(f"x?{PASSWORD}"), table, "cannot be read"),
        (f"{plain}?password={PASSWORD}", table, "Write the URL as"),
        (url, {"table": "lones"}, "'memory.default.lones' does not exist. Check --table"),
        (plain.removesuffix("/memory/default"), table, "may need its catalog and schema"),
        (url, {"query": "DROP TABLE loans"}, "not a single SELECT"),
        (url, {"query": "SELECT * FROM loans WHERE 1 / (id - id) = 1"}, "Division by zero"),
        (url, {**table, "spark": "local"}, "--spark is for Parquet"),
    ]:
        with pytest.raises(faircube.InputError, match=as_keywords(message)) as raised:
            faircube.measure(source, **options, **ROLES)
        assert PASSWORD not in str(raised.value)
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    with pytest.raises(faircube.InputError, match="certificate is not trusted"):
        faircube.measure(url, **table, **ROLES)


def test_files_hold_no_password_and_reach_no_server_unasked(server, trusting, cli, tmp_path):
    url, query = server.url(PASSWORD), "SELECT sex, denied FROM loans"
    shown = url.replace(f":{PASSWORD}", "")
    cli("inspect", url, "--query", query, *FLAGS)
    cli("measure", url, "--preset", "audit.toml", "--save", "case")
    assert not [f for f in tmp_path.rglob("*.*") if PASSWORD.encode() in f.read_bytes()]
    read = json.loads((tmp_path / "case/manifest.json").read_text())["inputs"][0]
    assert (read["database"], read["rows"]) == (shown, 3000)

    sent = "SELECT COUNT(*) FROM system.runtime.queries WHERE source = 'faircube'"
    before, login = server.execute(sent), {"env": os.environ | {"TRINO_PASSWORD": PASSWORD}}
    for unasked in (("measure", "audit.toml"), ("verify", "case")):
        refused = cli(*unasked, status=2, **login).stderr
        assert shown in refused and "add --connect" in refused
    assert server.execute(sent) <= before
    cli("verify", "case", "--connect", **login)


def test_without_the_driver_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "trino", None)
    with pytest.raises(faircube.InputError, match=r"pip install '\.\[trino\]'"):
        faircube.measure(f"trino://127.0.0.1:{free_port()}", table="loans", **ROLES)
