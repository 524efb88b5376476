"""What counting asks of a database. Its SQL is always DuckDB's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.run_log import RunLog
from faircube.sql.dialects import Dialect

if TYPE_CHECKING:
    from faircube.engine.backends.duckdb import DuckDB

Job = TypeVar("Job")


class QueryError(InputError):
    """The database refused a statement. `reason` is its own account, on one line."""

    def __init__(self, reason: str, sql: str, engine: str = "DuckDB") -> None:
        super().__init__(f"{engine} stopped: {reason}")
        self.reason, self.sql = reason, sql


class Database(ABC):
    """An engine that runs SQL. Statements marked `shown` go in its log, for --show-sql."""

    dialect: Dialect

    def __init__(self, log: RunLog) -> None:
        self.log = log
        self._names: Counter[str] = Counter()

    def new_view(self, wanted: str, select: str) -> str:
        """Define a view that replaces no other, and give its name."""
        self.view(name := self._new_name(wanted), select)
        return name

    def new_table(self, wanted: str, select: str) -> str:
        """The same for a working table, which is no part of the printed SQL."""
        self.store(name := self._new_name(wanted), select, shown=False)
        return name

    def _new_name(self, wanted: str) -> str:
        self._names[wanted] += 1
        return wanted if self._names[wanted] == 1 else f"{wanted}_{self._names[wanted]}"

    @property
    @abstractmethod
    def local(self) -> DuckDB:
        """The DuckDB on this machine, for side tables and for records that were fetched."""

    @abstractmethod
    def rows(self, sql: str, *, shown: bool = False) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def frame(self, sql: str, *, shown: bool = False) -> pl.DataFrame: ...

    @abstractmethod
    def frames(
        self, jobs: Iterable[Job], sql_of: Callable[[Job], str], *, shown: bool = True
    ) -> Iterator[tuple[Job, pl.DataFrame]]:
        """Run many queries on working tables, and give their results in order."""

    @abstractmethod
    def view(self, name: str, select: str) -> None: ...

    @abstractmethod
    def store(
        self, table: str, select: str, *, shown: bool = True, order: Sequence[str] = ()
    ) -> None:
        """Keep a query's result as a working table, in this order of columns if that helps."""

    @abstractmethod
    def types(self, select: str) -> list[tuple[str, str]]:
        """The names and types of a query's columns, without running it."""

    @abstractmethod
    def check(self, select: str) -> None:
        """Call this on SQL that holds a user's, before it is run."""

    @abstractmethod
    def fetched(self, select: str) -> str:
        """A SELECT that gives this one's rows in `local`."""

    @abstractmethod
    def printed(self, select: str) -> str:
        """The query as its user could run it, in the database's own dialect."""

    def portable(self) -> Mapping[str, Any]:
        """What a case needs in order to print queries as this database would."""
        return {}

    def require_local(self, what: str) -> DuckDB:
        """For work that needs the records themselves."""
        if self.local is not self:
            raise InputError(
                f"{what} needs the records here, and they are in {self.dialect.title}. If they may "
                "be copied, add --pull."
            )
        return self.local
