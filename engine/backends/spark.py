"""Spark, through a session of its own, Spark Connect, or a DataFrame's session."""

import logging
import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import polars as pl

from faircube.engine.backends.runner import BATCH, Runner
from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.settings.urls import scrubbed, without_secrets
from faircube.sql.dialects import SPARK

_QUIET = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
_ON_THIS_MACHINE = {
    **dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1"),
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
}
# A schema gives char(n) as a string, and keeps the declared type here.
_DECLARED = "__CHAR_VARCHAR_TYPE_STRING"
# Left to itself, the client of a server that is down tries again for ten minutes.
_RETRIES = {"max_retries": 4, "initial_backoff": 100, "max_backoff": 2000}


class Spark(Runner):
    """A Spark session, as a runner."""

    overlap = 4

    def __init__(self, session: Any, url: str = "") -> None:
        super().__init__(session, SPARK, url)
        self._may_keep, self._tag = True, f"faircube_{os.urandom(4).hex()}"
        self._views: dict[str, Any] = {}
        # PySpark logs each error before it raises it.
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            optional("pyspark.logger", "spark").PySparkLogger.getLogger(name).disabled = True

    def named(self, frame: Any, role: str) -> str:
        """A temporary view of a DataFrame, which `release` drops."""
        name = f"{self._tag}_{role}_{len(self._views)}"
        with self.failing(name):
            frame.createOrReplaceTempView(name)
        self._views[name] = None
        return name

    def described(self, select: str) -> Sequence[Sequence[Any]]:
        with self.failing(select):
            fields = self.connection.sql(select).schema.fields
        return [
            (each.name, each.metadata.get(_DECLARED) or each.dataType.simpleString(), *[None] * 4)
            for each in fields
        ]

    def batches(self, select: str, *, is_large: bool = False) -> Generator[Sequence[Any]]:
        with self.failing(select):
            # A tag belongs to a thread, and this one ends with the query.
            self.connection.addTag(self._tag)
            frame = self.connection.sql(select)
            frame = frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))
            if not is_large:
                yield pl.DataFrame(frame.toArrow()).get_columns()
                return
            rows = frame.toLocalIterator(prefetchPartitions=True)
            while batch := list(islice(rows, BATCH)):
                yield list(zip(*batch, strict=True))

    def keep(self, name: str, select: str, order: Sequence[str]) -> tuple[str, list[str]] | None:
        if not self._may_keep:
            return None
        try:
            frame = self.connection.sql(select).cache()
        except Exception:
            # Databricks serverless has no cache. Any other fault comes again with the next query.
            self._may_keep = False
            return None
        view = self.named(frame, name)
        self._views[view] = frame
        # Filled now, or the queries that overlap would each fill it.
        list(self.batches(f"SELECT COUNT(*) FROM {view}"))
        return view, [f"CACHE TABLE {view} AS\n{select}"]

    def cancel(self) -> None:
        self.connection.interruptTag(self._tag)

    def release(self) -> None:
        with suppress(Exception):
            for view, cached in reversed(self._views.items()):
                if cached is not None:
                    cached.unpersist()
                # The catalog's own way would also uncache a DataFrame that the user had cached.
                self.connection.createDataFrame([], "unused int").createOrReplaceTempView(view)
                self.connection.catalog.dropTempView(view)

    def reason(self, error: Exception) -> str:
        said = str(error)
        if re.search(
            r"UNAVAILABLE|RETRIES_EXCEEDED|Connection refused|SparkContext.* (shut down|stopped)",
            said,
        ):
            return "the connection failed or was lost. Check that the server is up"
        if re.search(r"CONFIG_NOT_AVAILABLE|CANNOT_MODIFY_CONFIG|JVM_ATTRIBUTE_NOT_SUPP", said):
            return (
                "this session may not change its settings or list files, as --spark must. Give "
                "the DataFrame of spark.read.parquet(...) as the source, without --spark"
            )
        return re.split(r"\n\s*(?:at |JVM stacktrace|== SQL)|SQLSTATE", said)[0]


@contextmanager
def on_session(
    session: Any, url: str = "", stop: Callable[[], object] = lambda: None
) -> Iterator[Spark]:
    runner = Spark(session, url)

    def close() -> None:
        runner.release()
        stop()

    with runner.held(close):
        yield runner


@contextmanager
def connected(url: str) -> Iterator[Spark]:
    connect = optional("pyspark.sql.connect.session", "spark")
    retries = optional("pyspark.sql.connect.client.retries", "spark")
    try:
        session = connect.SparkSession(url)
        session.client.set_retry_policies([retries.DefaultPolicy(**_RETRIES)])
    except Exception as error:
        raise InputError(
            f"Cannot connect to {without_secrets(url)}: {scrubbed(str(error), url)[:300]}"
        ) from None
    with on_session(session, url, session.stop) as runner:
        yield runner


@contextmanager
def started(master: str) -> Iterator[Spark]:
    """A session that is running already is used as it is, and left running."""
    sessions = optional("pyspark.sql", "spark").SparkSession
    if running := sessions.getActiveSession():
        with on_session(running) as runner:
            yield runner
        return
    logging.getLogger("py4j").addHandler(logging.NullHandler())
    builder = sessions.builder.master(master).appName("faircube")
    builder.config(map=_QUIET | (_ON_THIS_MACHINE if master.startswith("local") else {}))
    try:
        session = builder.getOrCreate()
    except Exception as error:
        said = " ".join(str(error).split("\n\tat ")[0].split())[:300]
        raise InputError(
            f"Cannot start Spark on {master}: {said} It needs Java 17 or later."
        ) from None
    try:
        with on_session(session) as runner:
            yield runner
    finally:
        with suppress(Exception):
            session.stop()
