"""A real Trino on loopback. Over HTTPS it asks for a password or a token."""

import base64
import hashlib
import hmac
import json
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
from engines import type_name
from servers import PASSWORD, free_port, installed
from trino import dbapi, exceptions

from faircube.sql import quoting

_JVM = [
    *("-Xmx3G", "-Djdk.attach.allowAttachSelf=true", "-Duser.timezone=Asia/Tokyo"),
    # The tables are tiny, so nearly all the time would go to compiling.
    *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn1G", "-Xms2G"),
    "-XX:ReservedCodeCacheSize=256M",
]
_SETTINGS = {
    **dict.fromkeys(["node.bind-ip", "node.internal-address"], "127.0.0.1"),
    **dict.fromkeys(["coordinator", "node-scheduler.include-coordinator"], "true"),
    **dict.fromkeys(["http-server.log.enabled", "web-ui.enabled"], "false"),
    **dict.fromkeys(["task.concurrency", "query.max-hash-partition-count"], 1),
    "query.min-hash-partition-count": 1,
    # Planning takes nearly all the time, and tiny tables gain nothing from these.
    **dict.fromkeys(["enable-stats-calculator", "enable-dynamic-filtering"], "false"),
    "optimizer.join-reordering-strategy": "NONE",
    "node.environment": "test",
    "catalog.config-dir": "catalog",
    "plugin.dir": "plugin",
    "internal-communication.shared-secret": "test",
    "http-server.https.enabled": "true",
    "http-server.https.keystore.path": "keys.p12",
    "http-server.https.keystore.key": PASSWORD,
    "http-server.authentication.type": "PASSWORD,JWT",
    "http-server.authentication.jwt.key-file": "signing",
    "http-server.authentication.allow-insecure-over-http": "true",
    "password-authenticator.config-files": "login.properties",
}
_SIGNING_KEY = b"k" * 32
_TYPES = {
    **{pl.String: "varchar", pl.Int64: "bigint", pl.Boolean: "boolean", pl.Date: "date"},
    **{pl.Float64: "double", pl.Float32: "real", pl.Decimal: "decimal(8, 2)"},
    pl.Datetime: "timestamp(6)",
}


@dataclass
class TrinoServer:
    folder: Path
    port: int
    secure_port: int

    def url(self, password=None):
        place = (
            f":{password}@127.0.0.1:{self.secure_port}" if password else f"@127.0.0.1:{self.port}"
        )
        return f"trino://owner{place}/memory/default"

    @property
    def certificate(self):
        return self.folder / "certificate.pem"

    @property
    def token(self):
        def encoded(part):
            return base64.urlsafe_b64encode(part).rstrip(b"=")

        signed = b".".join(map(encoded, [b'{"alg":"HS256"}', b'{"sub":"owner"}']))
        return (signed + b"." + encoded(hmac.digest(_SIGNING_KEY, signed, "sha256"))).decode()

    def connect(self):
        place = {"catalog": "memory", "schema": "default", "timezone": "Asia/Tokyo"}
        return dbapi.connect("127.0.0.1", self.port, "owner", max_attempts=1, **place)

    def execute(self, sql):
        with closing(self.connect()) as connection:
            return [tuple(row) for row in connection.cursor().execute(sql.rstrip(";\n")).fetchall()]

    def load(self, name, frame):
        """As one string, since a long list of VALUES takes minutes to plan."""
        rows = quoting.string(json.dumps(frame.cast(pl.String).rows(), separators=",:"))
        columns = (
            f"CAST(cells[{at}] AS {type_name(kind, _TYPES)}) AS {quoting.name(column)}"
            for at, (column, kind) in enumerate(frame.schema.items(), 1)
        )
        self.execute(
            f"CREATE TABLE {name} AS SELECT {', '.join(columns)} "
            f"FROM UNNEST(CAST(JSON_PARSE({rows}) AS ARRAY(ARRAY(varchar)))) AS given(cells)"
        )


def _configure(server, home):
    def write(name, settings):
        (server.folder / name).write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    for folder in ("catalog", "plugin"):
        (server.folder / folder).mkdir()
    for plugin in ("memory", "password-authenticators"):
        (server.folder / "plugin" / plugin).symlink_to(home / "opt/trino-server/plugin" / plugin)
    ports = {"http-server.http.port": server.port, "http-server.https.port": server.secure_port}
    write("config", _SETTINGS | ports | {"discovery.uri": f"http://127.0.0.1:{server.port}"})
    write("catalog/memory.properties", {"connector.name": "memory"})
    write(
        "login.properties", {"password-authenticator.name": "file", "file.password-file": "users"}
    )
    (server.folder / "signing").write_bytes(base64.b64encode(_SIGNING_KEY))
    hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), b"salt", 1000, 64)
    (server.folder / "users").write_text(f"owner:1000:{b'salt'.hex()}:{hashed.hex()}\n")
    for job in (
        "-genkeypair -keyalg EC -dname CN=127.0.0.1 -ext SAN=IP:127.0.0.1",
        f"-exportcert -rfc -file {server.certificate.name}",
    ):
        command = [home / "bin/keytool", *job.split(), "-keystore", "keys.p12"]
        command += ["-storepass", PASSWORD]
        subprocess.run(command, cwd=server.folder, check=True, capture_output=True)


def _wait_for(server, process):
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(exceptions.Error, exceptions.HttpError):
            server.execute("CREATE OR REPLACE VIEW started AS SELECT 1 AS one")
            server.execute("SELECT COUNT(*) FROM information_schema.tables")
            return
        time.sleep(0.5)
    pytest.fail(f"Trino did not start: {(server.folder / 'log').read_text()[-3000:]}")


@contextmanager
def trino_server():
    home = installed("trino")
    with tempfile.TemporaryDirectory() as folder:
        server = TrinoServer(Path(folder), free_port(), free_port())
        _configure(server, home)
        command = [home / "bin/java", *_JVM, "-Dconfig=config"]
        command += ["-cp", home / "opt/trino-server/lib/*", "io.trino.server.TrinoServer"]
        with (
            (server.folder / "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
        ):
            try:
                _wait_for(server, process)
                yield server
            finally:
                process.kill()


@pytest.fixture(scope="session")
def trino():
    with trino_server() as server:
        yield server
