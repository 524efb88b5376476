"""An in-memory DuckDB that spills to a temporary folder of its own."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, cycle
from math import inf
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from faircube.engine.backends.confinement import check_select
from faircube.engine.backends.database import Database, Job, QueryError
from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file, scratch_folder
from faircube.engine.full_disks import as_os_error, sink_parquet
from faircube.engine.lookahead import looking_ahead
from faircube.engine.run_log import RunLog
from faircube.sql import quoting
from faircube.sql.blocks import PERFECT_HASH_BITS
from faircube.sql.dialects import DUCKDB
from faircube.sql.files import plain_parquet_sql
from faircube.sql.records import view_sql

_OVERLAP = 4
_FILE_ROWS = 500_000
# Codes are small already, and packing them again costs a tenth of a roll-up. And DuckDB 2.0.1
# takes two self-joins that pick columns from different sides for one subplan, giving wrong rows.
_UNWANTED = "compressed_materialization,common_subplan"


@dataclass(frozen=True)
class _Stream:
    """Shows DuckDB only a frame's Arrow stream, which it can read without pyarrow."""

    frame: Any

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


class DuckDB(Database):
    """The database on this machine. `room` is the bytes that are left for counts beside it."""

    dialect = DUCKDB

    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._connection = connection
        self.folder = folder
        super().__init__(RunLog())
        self._is_confined, self.room = False, inf

    @property
    def local(self) -> DuckDB:
        return self

    def view(self, name: str, select: str) -> None:
        self.run(view_sql(name, select))

    def fetched(self, select: str) -> str:
        return select

    def printed(self, select: str) -> str:
        return select

    def confine(self, files: Iterable[Path]) -> None:
        """From now on, only these files and the working folder can be reached."""
        names = (
            name for file in files for name in (str(file), glob.escape(str(file)), f"{file}.wal")
        )
        self.run(f"SET allowed_paths = [{quoting.strings(names)}]")
        self.run(f"SET allowed_directories = [{quoting.string(str(self.folder))}]")
        self.run("SET enable_external_access = false")
        self._is_confined = True

    def check(self, select: str) -> None:
        if self._is_confined:
            check_select(self.rows, select)

    def run(self, sql: str, *, shown: bool = False) -> None:
        with self._running(sql, shown):
            self._connection.execute(sql)

    def rows(self, sql: str, *, shown: bool = False) -> list[tuple[Any, ...]]:
        with self._running(sql, shown):
            return self._connection.execute(sql).fetchall()

    def frame(self, sql: str, *, shown: bool = False) -> pl.DataFrame:
        with self._running(sql, shown):
            return pl.DataFrame(self._connection.sql(sql))

    def store(
        self, table: str, select: str, *, shown: bool = True, order: Sequence[str] = ()
    ) -> None:
        if shown:
            self.log.statements.append(f"CREATE OR REPLACE TEMP TABLE {table} AS\n{select}")
        # Not TEMP here, since `frames` reads it through other connections.
        self.run(f"CREATE OR REPLACE TABLE {table} AS {select}")

    def frames(
        self, jobs: Iterable[Job], sql_of: Callable[[Job], str], *, shown: bool = True
    ) -> Iterator[tuple[Job, pl.DataFrame]]:
        """A few overlap, to keep every core busy."""

        def fetch(cursor: duckdb.DuckDBPyConnection, sql: str) -> pl.DataFrame:
            with self._running(sql, False):
                return pl.DataFrame(cursor.sql(sql))

        [(threads,)] = self.rows("SELECT current_setting('threads')")
        overlap = min(threads, _OVERLAP)
        with ExitStack() as stack:
            # Each caller works on its own query, and so takes the place of one of DuckDB's threads.
            self.run(f"SET threads = {threads - overlap + 1}")
            stack.callback(self.run, f"SET threads = {threads}")
            cursors = [stack.enter_context(self._connection.cursor()) for _ in range(overlap + 2)]
            pool = ThreadPoolExecutor(overlap)
            stack.callback(pool.shutdown, cancel_futures=True)
            for cursor in cursors:
                stack.callback(cursor.interrupt)

            def start(job: Job, cursor: duckdb.DuckDBPyConnection) -> Future[pl.DataFrame]:
                sql = sql_of(job)
                if shown:
                    self.log.statements.append(sql)
                return pool.submit(fetch, cursor, sql)

            started = ((job, start(job, cursor)) for job, cursor in zip(jobs, cycle(cursors)))
            # A cursor's query has ended by the time that its turn comes again.
            for job, future in looking_ahead(started, len(cursors) - 1):
                yield job, future.result()

    def spilled(self, batches: Iterable[pl.DataFrame]) -> str | None:
        """A SELECT of these rows, kept in files so that memory does not grow with them."""
        files: list[Path] = []
        held: list[pl.DataFrame] = []
        for batch in chain(batches, [None]):
            held += [] if batch is None else [batch]
            if held and (batch is None or sum(each.height for each in held) >= _FILE_ROWS):
                files.append(scratch_file(self.folder, ".parquet"))
                with files[-1].open("wb") as stream:
                    sink_parquet(pl.concat(held).lazy(), stream)
                held.clear()
        return plain_parquet_sql(files) if files else None

    @contextmanager
    def joining_as_written(self) -> Iterator[None]:
        """Keep each join's left side streaming past its right, whatever the estimates say."""
        self.run(f"SET disabled_optimizers = '{_UNWANTED},join_order,build_side_probe_side'")
        yield
        self.run(f"SET disabled_optimizers = '{_UNWANTED}'")

    @contextmanager
    def keeping_order(self) -> Iterator[None]:
        """For a file whose rows are spoken of by their numbers."""
        [(before,)] = self.rows("SELECT current_setting('preserve_insertion_order')")
        self.run("SET preserve_insertion_order = true")
        yield
        self.run(f"SET preserve_insertion_order = {before}")

    def types(self, select: str) -> list[tuple[str, str]]:
        with self._running(select, False):
            relation = self._connection.sql(select)
            return list(zip(relation.columns, map(str, relation.types), strict=True))

    def computed(self, frame: pl.DataFrame, columns: Mapping[str, str]) -> pl.DataFrame:
        """These expressions for each row of a frame, in its order."""
        selected = ", ".join(f"{sql} AS {quoting.name(name)}" for name, sql in columns.items())
        with self.keeping_order(), self.register("lent_rows", frame):
            return self.frame(f"SELECT {selected} FROM lent_rows")

    @contextmanager
    def register(self, name: str, data: object) -> Iterator[None]:
        """Let SQL read a pandas frame or an Arrow stream under that name."""
        is_pandas = any(kind.__module__.split(".")[0] == "pandas" for kind in type(data).__mro__)
        with self._running(name, False):
            self._connection.register(name, data if is_pandas else _Stream(data))
        try:
            yield
        finally:
            self._connection.unregister(name)

    @contextmanager
    def _running(self, sql: str, shown: bool) -> Iterator[None]:
        if shown:
            self.log.statements.append(sql)
        try:
            yield
        except (duckdb.Error, pl.exceptions.ComputeError, RuntimeError) as error:
            raise _translated(error, sql) from error


@contextmanager
def connect(threads: int | None = None, memory_limit: str | None = None) -> Iterator[DuckDB]:
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        config: dict[str, Any] = {
            "temp_directory": str(folder / "spill"),
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": False,
            "disabled_optimizers": _UNWANTED,
            "perfect_ht_threshold": PERFECT_HASH_BITS,
            **({"threads": threads} if threads else {}),
            **({"memory_limit": memory_limit} if memory_limit else {}),
        }
        database = DuckDB(stack.enter_context(duckdb.connect(config=config)), folder)
        # In a notebook without ipywidgets DuckDB has no bar, and refuses the setting.
        with suppress(QueryError):
            database.run("SET enable_progress_bar = false")
        # DuckDB has read the limit, or taken most of what the machine or its container has.
        [(whole,)] = database.rows("SELECT current_setting('memory_limit')")
        number, unit = whole.split()
        database.room = float(number) * 1024 ** "bKMGTP".index(unit[0]) / 2
        database.run(f"SET memory_limit = '{database.room:.0f}B'")
        yield database


def _translated(error: Exception, sql: str) -> BaseException:
    message = str(error)
    if re.match(r"Query interrupted|.{0,40}INTERRUPT Error", message):
        return KeyboardInterrupt()
    # No caller takes this for a fault in its SQL. The scratch folder puts it in words.
    if no_room := as_os_error(message):
        return no_room
    if "Out of Memory Error" in message:
        return InputError("DuckDB ran out of memory. Raise --memory-limit, or lower --threads.")
    if "file system operations are disabled" in message:
        return InputError("With an audit.toml or a case, SQL can read only the declared sources.")
    first_paragraph = re.split(r"\n\s*\n|\nLINE \d|\s+Candidate (?:functions|bindings)", message)[0]
    reason = re.sub(r"^.*? Error: ", "", " ".join(first_paragraph.split()), count=1)
    return QueryError(reason[:400].rstrip(".") + ".", sql)
