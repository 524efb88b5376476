"""The small class that runs SQL in a warehouse. This one takes any DB-API connection."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from faircube.engine.backends.database import QueryError
from faircube.engine.errors import InputError
from faircube.sql.dialects import Dialect

BATCH = 100_000


class Runner:
    """Runs SQL on any DB-API connection.

    Uses SELECT alone, and leaves the connection and its transaction to their owner.
    """

    # How many queries may run at once.
    overlap = 1

    def __init__(self, connection: Any, dialect: Dialect) -> None:
        self.connection, self.dialect = connection, dialect

    def described(self, select: str) -> Sequence[Sequence[Any]]:
        """A query's columns, as a cursor describes them."""
        with self._executed(f"SELECT * FROM ({select}) AS described LIMIT 0") as cursor:
            cursor.fetchall()
            return list(cursor.description)

    def batches(self, select: str, *, is_large: bool = False) -> Iterator[Sequence[Any]]:
        """A query's result, some rows at a time, as columns."""
        with self._executed(select, is_large=is_large) as cursor:
            while rows := cursor.fetchmany(BATCH):
                yield list(zip(*rows, strict=True))

    def keep(self, name: str, select: str, order: Sequence[str]) -> tuple[str, list[str]] | None:
        """Hold a result for reuse, if that is allowed. Gives its name, and the SQL that was run."""
        return None

    def cancel(self) -> None:
        """Stop whatever other threads are running."""

    def reason(self, error: Exception) -> str:
        return str(error)

    @contextmanager
    def _executed(self, sql: str, *, is_large: bool = False) -> Iterator[Any]:
        with self.failing(sql):
            cursor = self.connection.cursor()
            try:
                cursor.execute(sql.replace("%", self.dialect.percent))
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
            said = " ".join(self.reason(error).split())[:400].rstrip(".") or type(error).__name__
            raise QueryError(f"{said}. No result is given.", sql, self.dialect.title) from None
