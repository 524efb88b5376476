import json
import os
import signal
import ssl
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pytest
import requests
import trustme
from engines import ROLES, assert_same, loans
from expressions import TABLE, evaluated
from helpers import as_keywords
from servers import PASSWORD, assert_stops_when_slow, free_port, wait_until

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


def test_a_slow_server_does_not_delay_the_end(server):
    assert_stops_when_slow(server.url(), server.port, "loans", signal.SIGTERM)


def test_a_token_from_the_environment(server, trusting, monkeypatch):
    url = f"trino://127.0.0.1:{server.secure_port}/memory/default"
    monkeypatch.setenv("TRINO_TOKEN", f"{server.token}\n")
    assert_same(faircube.measure(url, table="loans", **ROLES), faircube.measure(loans(), **ROLES))
    monkeypatch.setenv("TRINO_TOKEN", f"{server.token[:-4]}AAAA")
    with pytest.raises(faircube.InputError, match=r"login was refused.*TRINO_TOKEN"):
        faircube.measure(url, table="loans", **ROLES)
    assert faircube.measure(server.url(PASSWORD), table="loans", **ROLES).findings.height


def test_the_clients_own_settings_in_a_url(server, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    url = f'{server.url(PASSWORD)}?verify="{server.certificate}"&client_tags=["audit"]'
    assert faircube.measure(url, table="loans", **ROLES).findings.height
    with pytest.raises(faircube.InputError, match="Unknown session property no_such_thing"):
        faircube.measure(f'{url}&session_properties={{"no_such_thing":1}}', table="loans", **ROLES)


def test_a_login_in_the_browser(server, cli, tmp_path):
    class Gateway(BaseHTTPRequestHandler):
        """Asks for a login as Trino does with OAuth 2, and passes on a query that has one."""

        def do_POST(self):
            sql = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["Authorization"] != f"Bearer {PASSWORD}":
                pages = f'x_redirect_server="{home}/login", x_token_server="{home}/token"'
                return self.reply(401, b"", f"Bearer {pages}")
            sent = {k: v for k, v in self.headers.items() if k.startswith("X-Trino")}
            passed = requests.post(f"http://127.0.0.1:{server.port}{self.path}", sql, headers=sent)
            return self.reply(200, passed.content)

        def do_GET(self):
            self.reply(200, json.dumps({"token": PASSWORD}).encode())

        def reply(self, status, body, challenge=""):
            self.send_response(status)
            self.send_header("WWW-Authenticate", challenge)
            self.end_headers()
            self.wfile.write(body)

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority")
    env = os.environ | {"REQUESTS_CA_BUNDLE": str(tmp_path / "authority"), "BROWSER": "true"}
    with HTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        gateway.socket = context.wrap_socket(gateway.socket, server_side=True)
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        home = f"https://127.0.0.1:{gateway.server_port}"
        url = f"{home.replace('https://', 'trino://owner@')}/memory/default"
        asked = [f"{url}?externalAuthentication=true", "--table", "loans", *FLAGS]
        done = cli("measure", *asked, "--format", "json", "--save", "case", env=env)
        cli("verify", "case", "--connect", env=env)
        gateway.shutdown()
    assert f"open {home}/login" in done.stderr and json.loads(done.stdout)
    assert not [f for f in tmp_path.rglob("*.*") if PASSWORD.encode() in f.read_bytes()]


def test_a_column_that_cannot_be_read_stops_only_its_own_use(server):
    query = """SELECT sex, denied, age, ARRAY[X'00'] AS scans, ARRAY[id] AS ids,
      (SELECT APPROX_SET(1)) AS sketch FROM loans"""
    found = faircube.count(server.url(), query=query, **ROLES)
    assert found.findings.equals(faircube.count(loans(), context="age", **ROLES).findings)
    assert faircube.inspect(server.url(), query=query, **ROLES).findings.height == 6
    for name in ("scans", "sketch"):
        with pytest.raises(faircube.InputError, match=f"{name} has .* cannot be read. Convert"):
            faircube.measure(server.url(), query=query, where=f"{name} <> 'a'", **ROLES)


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
