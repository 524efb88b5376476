"""The table `encoded`, which every plan counts: the records as small integers.

Column c<i> is the position of the record's item in context column i. `outcome` is twice its
cell (its combination of protected values), plus 1 if its decision was adverse.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import prod

from faircube.sql import quoting
from faircube.sql.dialects import Dialect
from faircube.sql.items import Coding


@dataclass(frozen=True)
class MinSupport:
    """A context is kept only if it has `least` records in these cells (None for all)."""

    least: int
    cells: tuple[int, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a plan needs to know of `encoded` and of the search."""

    sizes: tuple[int, ...]
    largest_codes: tuple[int, ...]
    cells: tuple[int, ...]
    rows: int
    weighted: bool
    depth: int
    min_supports: tuple[MinSupport, ...]
    dialect: Dialect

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
    def weight_column(self) -> str | None:
        return "weight" if self.weight else None


def mixed_radix_sql(codings: Sequence[Coding], kind: str) -> str:
    """Several positions as one number of this type, the first least significant."""
    terms, stride = [], 1
    for coding in codings:
        terms.append(f"{stride} * CAST({coding.sql} AS {kind})")
        stride *= len(coding.items) + 1
    return " + ".join(terms) or "0"


def encode_sql(codings: Sequence[Coding], encoding: Encoding, stratum: str | None = None) -> str:
    outcome = f"2 * ({encoding.cell}) + CASE WHEN {encoding.adverse} THEN 1 ELSE 0 END"
    selected = [
        *(
            f"CAST({coding.sql} AS {integer_type(len(coding.items))}) AS c{index}"
            for index, coding in enumerate(codings)
        ),
        f"CAST({outcome} AS {integer_type(encoding.outcomes)}) AS outcome",
        *([f"{encoding.weight} AS weight"] if encoding.weight else []),
        *([f"{stratum} AS stratum"] if stratum else []),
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


def patterns_sql(codes: Mapping[int, Sequence[int]], layout: Layout) -> str:
    """Count the records by which of the given items they hold, and by outcome."""
    selected = [
        f"CASE WHEN c{column} IN ({', '.join(map(str, wanted))}) THEN c{column} ELSE -1 END"
        f" AS held{column}"
        for column, wanted in codes.items()
    ]
    positions = ", ".join(str(position + 1) for position in range(len(codes) + 1))
    return (
        f"SELECT{quoting.lines([*selected, 'outcome', f'{quoting.total(layout.weight)} AS n'])}\n"
        f"FROM encoded GROUP BY {positions}"
    )
