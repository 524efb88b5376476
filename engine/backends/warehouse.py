"""Counts where the records are. Only results come back.

An empty DuckDB holds the same tables and views. It checks each query, and says what names and
types its result has, so that results are alike whatever the engine and its driver.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from faircube.engine.backends.aside import awaited
from faircube.engine.backends.database import Database, Job
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.backends.runner import Runner
from faircube.engine.errors import InputError
from faircube.engine.lookahead import looking_ahead
from faircube.sql import quoting
from faircube.sql.portability import check_agreement
from faircube.sql.translation import Translator, without_text_casts
from faircube.sql.user_sql import UnreadableSQLError
from faircube.sql.warehouse_columns import WarehouseColumn

SOURCE = "source_table"


@dataclass(frozen=True)
class _Query:
    """A query, ready to send.

    `fetched` is the types in which its columns come, and `names` what they are called.
    """

    native: str
    fetched: pl.Schema
    names: list[str]
    were_cast: list[bool]


class Warehouse(Database):
    """Another engine, which is sent each query in its own dialect."""

    def __init__(self, runner: Runner, local: DuckDB, shadow: DuckDB) -> None:
        self._runner, self._local, self._shadow = runner, local, shadow
        super().__init__(local.log)
        self.dialect = runner.dialect
        self._types: dict[str, str] = {}
        self._relations: dict[str, str] = {}
        self._translator = Translator(self.dialect, self._types, self._relations)

    def attach(self, select: str, columns: Mapping[str, WarehouseColumn]) -> None:
        """Make the table SOURCE from a query in the warehouse's own dialect."""
        named = (f"{each.sql} AS {self._translator.name(name)}" for name, each in columns.items())
        self._relations[SOURCE] = f"(SELECT {', '.join(named)}\nFROM ({select}) AS given)"
        self._types |= {name: each.type for name, each in columns.items()}
        declared = ", ".join(f"{quoting.name(name)} {kind}" for name, kind in self._types.items())
        self._shadow.run(f"CREATE TABLE {SOURCE} ({declared})")

    @property
    def local(self) -> DuckDB:
        return self._local

    def view(self, name: str, select: str) -> None:
        self._shadow.view(name, select)
        self._types |= dict(self._shadow.types(select))
        self._relations[name] = f"(\n{self.printed(select)}\n)"

    def store(
        self, table: str, select: str, *, shown: bool = True, order: Sequence[str] = ()
    ) -> None:
        """Where nothing may be kept, each query that reads the table works it out again."""
        self._shadow.store(table, select, shown=False)
        native = self.printed(select)
        kept = self._runner.waited(lambda: self._runner.keep(table, native, order))
        self._relations[table], statements = kept or (f"({native})", [])
        if shown:
            self.log.statements.extend(statements)

    def types(self, select: str) -> list[tuple[str, str]]:
        return self._shadow.types(select)

    def check(self, select: str) -> None:
        self._shadow.check(select)
        with self._translating():
            check_agreement(select, self._types)

    def printed(self, select: Any) -> str:
        with self._translating():
            return self._translator.sql(select)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except UnreadableSQLError as error:
            raise InputError(
                f"This SQL cannot be sent to {self.dialect.title}: {error}. Move it into --query, "
                "which is in that dialect, or add --pull."
            ) from error

    def portable(self) -> Mapping[str, Any]:
        return {"dialect": self.dialect.name, "types": dict(self._types)}

    def rows(self, sql: str, *, shown: bool = False) -> list[tuple[Any, ...]]:
        return self.frame(sql, shown=shown).rows()

    def frame(self, sql: str, *, shown: bool = False) -> pl.DataFrame:
        query = self._prepared(sql, shown)
        return self._finished(query, self._runner.waited(lambda: self._run(query)))

    def frames(
        self, jobs: Iterable[Job], sql_of: Callable[[Job], str], *, shown: bool = True
    ) -> Iterator[tuple[Job, pl.DataFrame]]:
        if self._runner.overlap == 1:
            yield from ((job, self.frame(sql_of(job), shown=shown)) for job in jobs)
            return
        queries = ((job, self._prepared(sql_of(job), shown)) for job in jobs)
        started = ((job, x, self._runner.started(partial(self._run, x))) for job, x in queries)
        for job, query, future in looking_ahead(started, self._runner.overlap - 1):
            yield job, self._finished(query, awaited(future))

    def fetched(self, select: str) -> str:
        query = self._prepared(select, False)
        batches = _as_frames(query, self._runner.streamed(query.native))
        return self._local.spilled(self._finished(query, batch) for batch in batches) or ""

    def _prepared(self, sql: str, shown: bool) -> _Query:
        names = [name for name, _ in self._shadow.types(sql)]
        tree, were_cast = without_text_casts(sql)
        plain = tree.sql("duckdb") if any(were_cast) else sql
        places = ", ".join(f"c{index}" for index in range(len(names)))
        fetched = self._shadow.frame(f"SELECT * FROM ({plain}) AS query({places}) LIMIT 0").schema
        native = self.printed(tree)
        if shown:
            self.log.statements.append(native)
        return _Query(native, fetched, names, were_cast)

    def _run(self, query: _Query) -> pl.DataFrame:
        return pl.concat(_as_frames(query, self._runner.batches(query.native)))

    def _finished(self, query: _Query, rows: pl.DataFrame) -> pl.DataFrame:
        cast = [name for name, was in zip(rows.columns, query.were_cast, strict=False) if was]
        if cast := [name for name in cast if rows.schema[name] != pl.String]:
            texts = self._local.computed(
                rows.select(cast), {c: f"CAST({c} AS VARCHAR)" for c in cast}
            )
            rows = rows.with_columns(texts)
        names = query.names
        distinct = [
            name if names.index(name) == at else f"{name}_{at}" for at, name in enumerate(names)
        ]
        return rows.rename(dict(zip(rows.columns, distinct, strict=True)))


def _as_frames(query: _Query, batches: Iterable[Sequence[Any]]) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=query.fetched)
    for columns in batches:
        typed = zip(query.fetched.items(), columns, strict=True)
        yield pl.DataFrame([_typed(name, values, kind) for (name, kind), values in typed])


def _typed(name: str, values: Sequence[Any], kind: pl.DataType) -> pl.Series:
    """Strictly: a value that does not fit is an error, and never a null."""
    try:
        column = values if isinstance(values, pl.Series) else pl.Series(values)
        return column.cast(kind).alias(name)
    except (TypeError, OverflowError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"A value from the database is not {kind}: {reason}. Cast it in --query."
        ) from error
