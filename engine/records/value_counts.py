"""What columns hold, found for many at once: a query for each type, and not for each column."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from faircube.engine.backends.database import Database
from faircube.engine.sources.typed import kind_of
from faircube.sql.value_counts import SHORT_ROWS, stacked_sql, value_counts_sql

# A query's memory grows with its rows times its columns.
_CELLS = 30_000_000
_COLUMNS = 60
# In a warehouse each column is two keys: its value and its mark. Spark groups by at most 64, and
# PostgreSQL selects at most 1,664.
_WAREHOUSE_COLUMNS = 32
_POSTGRES_COLUMNS = 500
_NARROW = ("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER")
NO_LIMIT = 2**62


@dataclass(frozen=True)
class Wanted:
    """An expression whose values are to be counted, and which of them to list.

    Attributes:
        least: List those with this many records, unless there are over `most`. With None, list
            all if they are few.
        bands: Also find the quantiles that make this many bands.
        ends: Also list so many of the lowest and the highest.
    """

    sql: str
    least: int | None = None
    most: int = NO_LIMIT
    bands: int = 0
    ends: int = 0


@dataclass(frozen=True, kw_only=True)
class ValueCounts:
    """What an expression holds. Values are text, as DuckDB prints them.

    Attributes:
        n_all, n_values: How many values there are; and how many are in rows of some weight.
        n_unlike: For text, how many differ in more than letter case and outer spaces.
        fractions: How many are not whole numbers.
        listed: The records of each value that was asked for.
        quantiles: Each, between the next smaller and the next larger value.
        fine: The same for its fine percentiles, or for every value if it has few; with
            the records of each.
    """

    n_all: int = 0
    n_values: int = 0
    known_rows: int = 0
    unknown_rows: int = 0
    n_unknown: int = 0
    n_known: int = 0
    n_unlike: int = 0
    fractions: int = 0
    low: str | None = None
    high: str | None = None
    listed: dict[str, int] = field(default_factory=dict)
    quantiles: list[tuple[str | None, str, str | None]] = field(default_factory=list)
    fine: list[tuple[str | None, str, str | None, int]] = field(default_factory=list)
    commonest: list[str] = field(default_factory=list)


class ValueCounter:
    """Counts values in one relation of about so many rows, and remembers them."""

    def __init__(self, db: Database, relation: str, weight: str | None, rows: int) -> None:
        self._db, self._relation, self._weight = db, relation, weight
        self._known: dict[Wanted, ValueCounts] = {}
        self._together, self._is_short = batch_size(db, rows), is_short(db, rows)
        # How many of each column's commonest values to find.
        self.examples = 0

    def __getitem__(self, wanted: Wanted) -> ValueCounts:
        self.count([wanted])
        return self._known[wanted]

    def count(self, wanted: Iterable[Wanted]) -> None:
        """Ask for all that will be needed at once, and each is then at hand."""
        if not (new := [each for each in dict.fromkeys(wanted) if each not in self._known]):
            return
        selected = ", ".join(f"{each.sql} AS c{index}" for index, each in enumerate(new))
        alike = defaultdict(list)
        for each, (_, kind) in zip(
            new, self._db.types(f"SELECT {selected} FROM {self._relation}"), strict=True
        ):
            sql, kind = (
                (f"CAST({each.sql} AS BIGINT)", "BIGINT") if kind in _NARROW else (each.sql, kind)
            )
            alike[kind, each.least, each.most, each.bands, each.ends].append((each, sql))
        for (kind, least, most, bands, ends), members in alike.items():
            for start in range(0, len(members), self._together):
                batch, keys = zip(*members[start : start + self._together], strict=True)
                stacked = stacked_sql(
                    self._db.dialect, self._relation, keys, self._weight, is_short=self._is_short
                )
                query = value_counts_sql(
                    stacked,
                    kind_of(kind),
                    least=least,
                    most=most,
                    bands=bands,
                    ends=ends,
                    examples=self.examples,
                )
                found = self._read(self._db.frame(query))
                for place, each in enumerate(batch):
                    self._known[each] = found.get(place, ValueCounts())

    def _read(self, rows: pl.DataFrame) -> dict[int, ValueCounts]:
        summaries = rows.select(rows.columns[: rows.columns.index("v")]).unique("place")
        found = {row.pop("place"): ValueCounts(**row) for row in summaries.to_dicts()}
        values = rows.drop_nulls("v").sort("nth")[
            "place", "v", "n", "below", "above", "is_quantile", "is_fine", "is_listed"
        ]
        for place, value, n, below, above, is_quantile, is_fine, is_listed in values.iter_rows():
            counts = found[place]
            if is_fine:
                counts.fine.append((below, value, above, n))
            if is_listed:
                counts.listed[value] = n
            if is_quantile:
                counts.quantiles.append((below, value, above))
            if len(counts.commonest) < self.examples:
                counts.commonest.append(value)
        for counts in found.values():
            counts.quantiles.sort(key=lambda quantile: Decimal(quantile[1]))
            counts.fine.sort(key=lambda quantile: Decimal(quantile[1]))
        return found


def is_short(db: Database, rows: int) -> bool:
    """Is it a short table on this machine? With 0 rows, its length is not known."""
    return db is db.local and 0 < rows <= SHORT_ROWS


def batch_size(db: Database, rows: int) -> int:
    """How many columns one query takes. In a warehouse each query is paid for."""
    if db is not db.local:
        return _POSTGRES_COLUMNS if db.dialect.name == "postgres" else _WAREHOUSE_COLUMNS
    fitting = max(_CELLS // max(rows, 1), 1)
    return fitting if is_short(db, rows) else min(fitting, _COLUMNS)
