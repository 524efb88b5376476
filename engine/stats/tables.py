"""Many 2x2 tables, held as four arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Columnar:
    """Many things of one kind, held as an array for each field."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def column(each: list[Any]) -> Any:
            return each[0].joined(each) if isinstance(each[0], Columnar) else np.concatenate(each)

        return cls(**{f.name: column([getattr(p, f.name) for p in parts]) for f in fields(cls)})

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[-1].name))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{f.name: getattr(self, f.name)[rows] for f in fields(self)})


@dataclass(frozen=True, kw_only=True)
class ContingencyTables(Columnar):
    """Many 2x2 tables.

    a1 of the group's n1 records had the adverse decision, and a2 of the reference's n2.
    """

    a1: Floats
    n1: Floats
    a2: Floats
    n2: Floats

    @classmethod
    def of(cls, *, a1: ArrayLike, n1: ArrayLike, a2: ArrayLike, n2: ArrayLike) -> Self:
        def floats(counts: ArrayLike) -> Floats:
            return np.atleast_1d(np.asarray(counts, dtype=np.float64))

        return cls(a1=floats(a1), n1=floats(n1), a2=floats(a2), n2=floats(n2))

    def __sub__(self, other: ContingencyTables) -> ContingencyTables:
        a1, n1, a2, n2 = other.counts
        return ContingencyTables(a1=self.a1 - a1, n1=self.n1 - n1, a2=self.a2 - a2, n2=self.n2 - n2)

    @property
    def counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.a1, self.n1, self.a2, self.n2

    def as_columns(self) -> dict[str, Ints]:
        return {name: getattr(self, name).astype(np.int64) for name in ("a1", "n1", "a2", "n2")}

    def favourable(self) -> ContingencyTables:
        """The same records, counting the other decision."""
        return ContingencyTables(a1=self.n1 - self.a1, n1=self.n1, a2=self.n2 - self.a2, n2=self.n2)

    def swapped(self) -> ContingencyTables:
        """The reference compared with the group."""
        return ContingencyTables(a1=self.a2, n1=self.n2, a2=self.a1, n2=self.n1)

    def padded(self, each_cell: Floats | float) -> ContingencyTables:
        return ContingencyTables(
            a1=self.a1 + each_cell,
            n1=self.n1 + 2 * each_cell,
            a2=self.a2 + each_cell,
            n2=self.n2 + 2 * each_cell,
        )


def divide(top: Floats, bottom: Floats) -> Floats:
    """Positive / 0 is infinite and 0 / 0 is NaN, which stands for undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom
