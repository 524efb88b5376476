"""The small class that runs SQL in a warehouse. This one takes any DB-API connection."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

from faircube.engine.backends.aside import awaited, begun
from faircube.engine.backends.database import QueryError
from faircube.engine.errors import InputError
from faircube.engine.settings.urls import scrubbed
from faircube.sql.dialects import Dialect

BATCH = 100_000
# After Ctrl-C, how long a server has to hear of it.
_PARTING_SECONDS = 0.7

Outcome = TypeVar("Outcome")


class Runner:
    """Runs SQL on any DB-API connection.

    Uses SELECT alone, and leaves the connection and its transaction to their owner. Within `held`
    the driver works on other threads, so that Ctrl-C never waits for it. Otherwise it works on the
    caller's, where a connection may have to stay.
    """

    # How many queries may run at once, within `held`.
    overlap = 1

    def __init__(self, connection: Any, dialect: Dialect, url: str = "") -> None:
        self.connection, self.dialect, self.url = connection, dialect, url
        self._is_held = False
        self._cursor: Any = None
        self._calls: list[Future[Any]] = []
        self._streams: list[Generator[Sequence[Any]]] = []
        # Unlike an engine's own driver, ADBC never reads a % as the start of a parameter.
        self._percent = "%" if hasattr(connection, "adbc_get_info") else dialect.percent

    @contextmanager
    def held(self, close: Callable[[], object]) -> Iterator[Self]:
        """At the end, whatever still runs is cancelled, and `close` is called."""
        self._is_held, patience = True, None
        try:
            yield self
        except KeyboardInterrupt:
            patience = _PARTING_SECONDS
            raise
        finally:
            wait([begun(lambda: self._leave(close))], patience)

    def started(self, call: Callable[[], Outcome]) -> Future[Outcome]:
        """Start a call that uses the connection."""
        self._calls = [*(each for each in self._calls if not each.done()), future := begun(call)]
        return future

    def waited(self, call: Callable[[], Outcome]) -> Outcome:
        """Make a call that uses the connection."""
        return awaited(self.started(call)) if self._is_held else call()

    def described(self, select: str) -> Sequence[Sequence[Any]]:
        """A query's columns, as a cursor describes them."""
        return self.whole(f"SELECT * FROM ({select}) AS described LIMIT 0")[0]

    def whole(self, select: str) -> tuple[Sequence[Sequence[Any]], Sequence[Sequence[Any]]]:
        """A query's description, and all its rows."""
        with self._executed(select) as cursor:
            rows = cursor.fetchall()
            return list(cursor.description), rows

    def batches(self, select: str, *, is_large: bool = False) -> Generator[Sequence[Any]]:
        """A query's result, some rows at a time, as columns."""
        with self._executed(select, is_large=is_large) as cursor:
            while rows := cursor.fetchmany(BATCH):
                yield list(zip(*rows, strict=True))

    def streamed(self, select: str) -> Iterator[Sequence[Any]]:
        """The batches of a large result, each of which is `waited` for."""
        self._streams.append(batches := self.batches(select, is_large=True))
        return iter(lambda: self.waited(lambda: next(batches, [])), [])

    def keep(self, name: str, select: str, order: Sequence[str]) -> tuple[str, list[str]] | None:
        """Hold a result for reuse, if that is allowed. Gives its name, and the SQL that was run."""
        return None

    def cancel(self) -> None:
        """Stop whatever other threads are running. DB-API has no one way to do that."""
        if self.dialect.cancel:
            self.connection.cursor().execute(self.dialect.cancel)
        elif hasattr(self._cursor, "cancel"):
            self._cursor.cancel()
        else:
            (getattr(self.connection, "cancel_safe", None) or self.connection.cancel)()

    def reason(self, error: Exception) -> str:
        return str(error)

    def _leave(self, close: Callable[[], object]) -> None:
        # Again and again, since a query may not yet have reached the server.
        while wait(self._calls, 0).not_done:
            with suppress(Exception):
                self.cancel()
            wait(self._calls, 0.25)
        for step in (*(each.close for each in self._streams), close):
            with suppress(Exception):
                step()

    @contextmanager
    def _executed(self, sql: str, *, is_large: bool = False) -> Iterator[Any]:
        with self.failing(sql):
            self._cursor = cursor = self.connection.cursor()
            try:
                cursor.execute(sql.replace("%", self._percent))
                yield cursor
            finally:
                with suppress(Exception):
                    cursor.close()

    @contextmanager
    def failing(self, sql: str) -> Iterator[None]:
        """Every driver has exceptions of its own, so any that it raises becomes one message."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            said = " ".join(scrubbed(self.reason(error), self.url).split())[:400].rstrip(".")
            raise QueryError(
                f"{said or type(error).__name__}. No result is given.", sql, self.dialect.title
            ) from None
