"""Real servers on loopback, which the tests start and stop."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import psycopg
import pytest
from helpers import lacking

PASSWORD = "s3cret-w0rd"
SPARK_SETTINGS = {
    **dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1"),
    **dict.fromkeys(["spark.ui.enabled", "spark.ui.showConsoleProgress"], "false"),
    # The tables are tiny, so nearly all the time would go to planning and compiling.
    **dict.fromkeys(["spark.sql.adaptive.enabled", "spark.sql.codegen.wholeStage"], "false"),
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "America/New_York",
    "spark.log.level": "OFF",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def slowing(port, mark=b"dawdle"):
    """A relay to a server. From the first request with the mark, it sends a byte every 3 s."""
    is_slow, is_over = threading.Event(), threading.Event()

    def relay(source, sink, is_reply):
        with source, suppress(OSError):
            while data := source.recv(65536):
                if mark in data and not is_reply:
                    is_slow.set()
                while data and is_reply and is_slow.is_set() and not is_over.wait(3):
                    data = data[sink.send(data[:1]) :]
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def serve():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for way in ((*ends, False), (*ends[::-1], True)):
                    threading.Thread(target=relay, args=way, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield listener.getsockname()[1], is_slow
        finally:
            is_over.set()
            listener.shutdown(socket.SHUT_RDWR)


def assert_stops_when_slow(url, port, table, number, *more, mark=b"dawdle", env=None):
    """The command is sent a signal while it waits for a server that has become slow."""
    with slowing(port, mark) as (relayed, is_slow):
        command = [sys.executable, "-m", "faircube", "count", url.replace(str(port), str(relayed))]
        command += ["--query", f"SELECT sex, denied, 'dawdle' AS x FROM {table}", *more]
        with subprocess.Popen(command, stdout=-1, stderr=-1, text=True, env=env) as process:
            try:
                assert is_slow.wait(60)
                time.sleep(0.3)
                process.send_signal(number)
                out, err = process.communicate(timeout=4)
                assert (process.returncode, out) == (130, "") and "Traceback" not in err
            finally:
                process.kill()


def installed(name):
    """The folder that `make .venv/servers/NAME` fills."""
    usual = Path(__file__).parent.parent / ".venv/servers"
    folder = Path(os.environ.get("FAIRCUBE_TEST_SERVERS", usual)).absolute() / name
    if not folder.is_dir():
        lacking(f"{name} is not installed; run make .venv/servers/{name}")
    return folder


@dataclass
class PostgresServer:
    programs: Path
    folder: Path
    port: int

    def run(self, program, *arguments):
        # PostgreSQL will not run as root.
        user = "nobody" if os.geteuid() == 0 else None
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        return subprocess.run(command, user=user, cwd=self.folder, capture_output=True, text=True)

    def url(self, user="owner", password=PASSWORD):
        return f"postgresql://{user}{password and f':{password}'}@127.0.0.1:{self.port}/postgres"

    def execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def stop(self):
        self.run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def postgres_server():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        lacking("PostgreSQL's server is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = PostgresServer(Path(found[-1]).parent, Path(folder), free_port())
        (server.folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
        # A linguistic collation, as real servers have, orders text unlike DuckDB.
        made = server.run(
            *("initdb", "-U", "owner", "--pwfile", "password", "-A", "scram-sha-256", "--no-sync"),
            *(
                "-E",
                "UTF8",
                "--locale",
                "C.UTF-8",
                "--locale-provider",
                "icu",
                "--icu-locale",
                "en",
            ),
        )
        assert made.returncode == 0, made.stderr
        settings = f"-h 127.0.0.1 -p {server.port} -k '' -F -c timezone=Asia/Tokyo"
        try:
            started = server.run("pg_ctl", "start", "-l", "log", "-o", settings)
            assert started.returncode == 0, started.stderr
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


def need_spark():
    if not (find_spec("pyspark") and shutil.which("java")):
        lacking("Spark needs Java 17 and pip install '.[spark]'")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    need_spark()
    from pyspark.sql import SparkSession

    own = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    session = SparkSession.builder.master("local[2]").config(map=SPARK_SETTINGS | own).getOrCreate()
    yield session
    session.stop()
