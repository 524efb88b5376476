"""The table `encoded`, which every plan counts: the records as small integers.

Column c<i> is the position of the record's item in context column i. `outcome` is twice its
cell (its combination of protected values), plus 1 if its decision was adverse. A search may carry
further columns beside these.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from math import prod

from faircube.sql import quoting
from faircube.sql.dialects import DUCKDB, Dialect
from faircube.sql.items import Coding


@dataclass(frozen=True)
class MinSupport:
    """A context is kept only if it has `least` records in these cells (None for all)."""

    least: int
    cells: tuple[int, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Carried:
    """Further columns of `encoded`, by name.

    Attributes:
        columns: Expressions over the records.
        layers: Each is made from the columns before it.
        sums: The columns that every count adds up too. They hold whole numbers, so that a sum does
            not depend on the order of the rows.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    layers: Sequence[Mapping[str, str]] = ()
    sums: tuple[str, ...] = ()


NOTHING_CARRIED = Carried()


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a plan needs to know of `encoded` and of the search.

    Once the plan has run, the same rows may be kept as another `table`.
    """

    sizes: tuple[int, ...]
    largest_codes: tuple[int, ...]
    cells: tuple[int, ...]
    rows: int
    weighted: bool
    depth: int
    min_supports: tuple[MinSupport, ...]
    dialect: Dialect
    sums: tuple[str, ...] = ()
    table: str = "encoded"

    @property
    def totals(self) -> list[str]:
        """The aggregates of `sums`, each under its own name."""
        weight = f"{self.weight} * " if self.weighted else ""
        return [f"SUM({weight}{name}) AS {name}" for name in self.sums]

    @property
    def outcomes(self) -> int:
        return 2 * (max(self.cells) + 1)

    @property
    def weight(self) -> str | None:
        return "weight" if self.weighted else None

    def folds(self, column: int, span: int) -> bool:
        """Is it worth the time to fold the codes from `span` up into one?"""
        return span + 1 <= 0.75 * (self.largest_codes[column] + 1)

    def radix(self, column: int, span: int) -> int:
        """How many codes a column has in a pass that needs only the first `span` apart."""
        return (span if self.folds(column, span) else self.largest_codes[column]) + 1

    def keys(self, spans: Mapping[int, int]) -> int:
        """How many combinations of codes and outcome these columns can have."""
        return self.outcomes * prod(map(self.radix, spans, spans.values()))

    @cached_property
    def first_items(self) -> list[int]:
        """Items are numbered from 1, column after column."""
        return list(accumulate(self.sizes, initial=1))


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """The expressions over `relation` that give a row's cell, decision and weight."""

    relation: str
    cell: str
    adverse: str
    weight: str | None
    outcomes: int

    @property
    def outcome(self) -> str:
        return f"2 * ({self.cell}) + {quoting.indicator(self.adverse)}"

    @property
    def weight_column(self) -> str | None:
        return "weight" if self.weight else None


def mixed_radix_sql(codings: Sequence[Coding], kind: str) -> str:
    """Several positions as one number of this type, the first least significant."""
    terms, stride = [], 1
    for coding in codings:
        terms.append(f"{stride} * CAST({coding.sql} AS {kind})")
        stride *= len(coding.items) + 1
    return " + ".join(terms) or "0"


def encode_sql(codings: Sequence[Coding], encoding: Encoding, **further: str) -> str:
    selected = [
        *(
            f"CAST({coding.sql} AS {integer_type(len(coding.items))}) AS c{index}"
            for index, coding in enumerate(codings)
        ),
        f"CAST({encoding.outcome} AS {integer_type(encoding.outcomes)}) AS outcome",
        *([f"{encoding.weight} AS weight"] if encoding.weight else []),
        *(f"{sql} AS {name}" for name, sql in further.items()),
    ]
    counted = f" WHERE {encoding.weight} > 0" if encoding.weight else ""
    return f"SELECT{quoting.lines(selected)}\nFROM {encoding.relation}{counted}"


def extent_sql(columns: int) -> str:
    """The number of rows, then each column's largest code."""
    return (
        f"SELECT COUNT(*), {', '.join(f'MAX(c{index})' for index in range(columns))} FROM encoded"
    )


def integer_type(largest: int) -> str:
    for kind, bits in (("TINYINT", 7), ("SMALLINT", 15), ("INTEGER", 31)):
        if largest < 2**bits:
            return kind
    return "BIGINT"


def patterns_sql(held: Mapping[str, str], layout: Layout) -> str:
    """Count the records by these expressions, and by outcome."""
    selected = [f"{sql} AS {name}" for name, sql in held.items()]
    selected += ["outcome", f"{quoting.total(layout.weight)} AS n", *layout.totals]
    positions = ", ".join(str(position + 1) for position in range(len(held) + 1))
    return f"SELECT{quoting.lines(selected)}\nFROM {layout.table} GROUP BY {positions}"


def holding_sql(column: str, codes: Sequence[int]) -> str:
    """A test for these ascending codes."""
    if len(codes) == 1:
        return f"{column} = {codes[0]}"
    if codes[-1] - codes[0] < len(codes):
        return f"{column} BETWEEN {codes[0]} AND {codes[-1]}"
    return f"{column} IN ({', '.join(map(str, codes))})"


def drawn_sql(layout: Layout, codes: Sequence[str], rate: float) -> str:
    """About this share of the rows, each with its `draw`. A small cell gives more of its own."""
    columns = ", ".join([*codes, "outcome", *filter(None, [layout.weight]), *layout.sums])
    roots = f"SELECT outcome // 2 AS cell, SQRT(COUNT(*)) AS root FROM {layout.table} GROUP BY 1"
    scales = f"SELECT cell, root * SUM(root) OVER () / {layout.rows} AS scale FROM ({roots})"
    draw = f"CAST(HASH({', '.join(codes)}) / {2**64}e0 * scale AS FLOAT) AS draw"
    return thinner_sql(
        f"(SELECT {columns}, {draw} FROM {layout.table} JOIN ({scales}) ON cell = outcome // 2)",
        rate,
    )


def thinner_sql(drawn: str, rate: float) -> str:
    return f"SELECT * FROM {drawn} WHERE draw < {rate:.6e}"


def within_sql(
    layout: Layout,
    tests: Mapping[int, str],
    columns: Sequence[str] = (),
    strata: Mapping[int, str] | None = None,
) -> str:
    """A relation with a row for each record and each numbered test that it meets, its `context`.

    `strata` gives each test the column that is its `stratum`.
    """
    listed = ", ".join(["outcome", *filter(None, [layout.weight]), *columns])
    if layout.dialect is DUCKDB:
        own = {number: f", {strata[number]} AS stratum" for number in tests if strata}
        each = (
            f"SELECT {number} AS context, {listed}{own.get(number, '')} "
            f"FROM {layout.table} WHERE {test}"
            for number, test in tests.items()
        )
        return f"({' UNION ALL '.join(each)}) AS members"
    # In a warehouse each scan is paid for.
    numbers = ", ".join(f"({number})" for number in tests)
    listed += f", {_by_context(strata)} AS stratum" if strata else ""
    return (
        f"(SELECT context, {listed} FROM {layout.table} "
        f"CROSS JOIN (VALUES {numbers}) AS wanted(context) WHERE {_by_context(tests)}) AS members"
    )


def counts_within_sql(
    layout: Layout, tests: Mapping[int, str], strata: Mapping[int, str] | None = None
) -> str:
    """The records that meet each test, by outcome and by any stratum."""
    keys = "context, stratum, outcome" if strata else "context, outcome"
    selected = ", ".join([keys, f"{quoting.total(layout.weight)} AS n", *layout.totals])
    # Alone, each key's range is known, and so DuckDB counts in an array.
    each = [{k: x} for k, x in tests.items()] if layout.dialect is DUCKDB else [tests]
    members = (within_sql(layout, some, layout.sums, strata) for some in each)
    return "\nUNION ALL ".join(f"SELECT {selected} FROM {x} GROUP BY {keys}" for x in members)


def _by_context(values: Mapping[int, str]) -> str:
    return f"CASE context {' '.join(f'WHEN {n} THEN {x}' for n, x in values.items())} END"
