"""PostgreSQL: one snapshot, in a transaction that is always rolled back."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from faircube.engine.backends.runner import Runner
from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.settings.urls import check_password, scrubbed, without_secrets
from faircube.sql import quoting
from faircube.sql.dialects import POSTGRES

# Compiling a query that is run once takes longer than it saves.
_SETTINGS = {"jit": "off", "standard_conforming_strings": "on", "DateStyle": "ISO"}
_WORK_MEMORY = "256MB"
_CONNECT_SECONDS = 20


class Postgres(Runner):
    """Everything runs under a read-only savepoint, but for making an empty temporary table."""

    _tables, _may_keep = 0, False

    def begin(self, memory: str | None) -> None:
        self._run("BEGIN ISOLATION LEVEL REPEATABLE READ")
        size = (memory or _WORK_MEMORY).upper().replace("I", "").replace("KB", "kB")
        for name, value in {**_SETTINGS, "work_mem": size}.items():
            self._run(f"SET LOCAL {name} = {quoting.string(value)}")
        # This first query takes the snapshot. A standby's transactions are read-only too.
        [[[self._may_keep]]] = self.batches(
            "SELECT has_database_privilege(current_database(), 'TEMPORARY') "
            "AND current_setting('transaction_read_only') = 'off'"
        )
        self._guard()

    def keep(self, name: str, select: str, order: Sequence[str]) -> tuple[str, list[str]] | None:
        if not self._may_keep:
            return None
        self._tables += 1
        table = f"pg_temp.faircube_{name}_{self._tables}"
        self._run("RELEASE SAVEPOINT guarded")
        self._run(f"CREATE TEMP TABLE {table} AS {select} WITH NO DATA")
        self._guard()
        # Neighbouring rows then fall in the same few hash buckets, which stay in the cache.
        sorting = f" ORDER BY {', '.join(order)}" if order else ""
        self._run(f"INSERT INTO {table} SELECT * FROM ({select}) AS kept{sorting}")
        self._run(f"ANALYZE {table}")
        return table, [f"CREATE TEMP TABLE {table} AS\n{select}"]

    def reason(self, error: Exception) -> str:
        diagnosis = getattr(error, "diag", None)
        said = getattr(diagnosis, "message_primary", None) or str(error)
        hint = _HINTS.get(getattr(error, "sqlstate", None) or "", "")
        lost = "the connection was lost: " if self.connection.closed else ""
        return f"{lost}{said}{hint}"

    def _guard(self) -> None:
        self._run("SAVEPOINT guarded")
        self._run("SET LOCAL transaction_read_only = on")

    def _run(self, sql: str) -> None:
        with self._executed(sql):
            pass

    @contextmanager
    def _executed(self, sql: str, *, is_large: bool = False) -> Iterator[Any]:
        # In binary psycopg takes only one statement.
        with (
            self.failing(sql),
            self.connection.cursor("fetched" if is_large else "", binary=True) as cursor,
        ):
            cursor.execute(sql)
            yield cursor


_HINTS = {
    "42P01": ". Check --table, which may need its schema, as in audit.loans",
    "42501": ". Ask for SELECT on it",
    "57014": ". Raise statement_timeout for this role, or shrink the search",
}


@contextmanager
def postgres(url: str, memory: str | None) -> Iterator[Postgres]:
    psycopg = optional("psycopg", "postgres")
    check_password(url, "PGPASSWORD")
    waits = "connect_timeout" in url or "PGCONNECT_TIMEOUT" in os.environ
    try:
        connection = psycopg.connect(
            # libpq knows no scheme that names a driver.
            f"postgresql://{url.partition('://')[2]}",
            autocommit=True,
            prepare_threshold=None,
            client_encoding="UTF8",
            fallback_application_name="faircube",
            **({} if waits else {"connect_timeout": _CONNECT_SECONDS}),
        )
    except (psycopg.Error, UnicodeError) as error:
        said = scrubbed(str(error), url).strip().splitlines()[0].removeprefix("connection failed: ")
        raise InputError(
            f"Cannot connect to {without_secrets(url)}: {said.rstrip('.')}. Check the address, and "
            "give a password in PGPASSWORD or ~/.pgpass."
        ) from None

    def close() -> None:
        # Rolling back drops the temporary tables, and so does the end of the session.
        with suppress(psycopg.Error):
            connection.rollback()
        connection.close()

    with Postgres(connection, POSTGRES, url).held(close) as runner:
        runner.waited(lambda: runner.begin(memory))
        yield runner
