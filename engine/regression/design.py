"""A regression's rows and terms, and the sums over them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import prod

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.backends.database import Database
from faircube.engine.stats.tables import Floats
from faircube.engine.stats.two_factors import TwoFactors
from faircube.sql import regression as sql
from faircube.sql.regression import Factor, Link

# Up to this many combinations of levels, one GROUP BY of them all gives every sum.
_JOINT_CELLS, _JOINT_LEVELS = 30_000, 100
_SETS_AT_ONCE = 60
_DENSE_CELLS = 1_000_000


def absorbed_of(sizes: Iterable[int]) -> int:
    """Count the levels of the largest factor, and of the next if a dense solve would be slow."""
    *_, second, first = sorted([0, 0, *sizes])
    return first + second * (second > limits.DENSE_LEVELS or first * second > _DENSE_CELLS)


@dataclass(frozen=True)
class Sums:
    """Sums over each fit's rows.

    `whole` is [fit, sum]. `by_level` is [fit, level, sum] for each factor, and `by_pair` is
    [fit, level, level] for each two.
    """

    whole: Floats
    by_level: list[Floats] = field(default_factory=list)
    by_pair: dict[tuple[int, int], Floats] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Design:
    """Many fits of the same terms, each to its own rows of `relation`.

    An array of coefficients is [fit, term]: each factor's levels, and then the numbers. The factor
    of most levels comes first. The first number is the intercept. If the group is a probability,
    `rivals` are the numbers that hold those of the other groups. `amount` is the outcome before
    any logarithm, and `padded` is what is fitted. Under `is_survey`, a weight is no count.
    """

    db: Database
    relation: str
    fits: int
    weight: str
    link: Link
    amount: str = "y"
    exposure: str = "1"
    padded: str = "y"
    is_survey: bool = False
    factors: tuple[Factor, ...] = ()
    joint: tuple[Factor, ...] = field(default=(), compare=False)
    numbers: tuple[str, ...] = (sql.INTERCEPT, sql.GROUP)
    rivals: tuple[str, ...] | None = None

    @property
    def is_logistic(self) -> bool:
        return self.link == "logit"

    def of(self, factors: Sequence[Factor], numbers: Sequence[str]) -> Design:
        """The same rows, with these terms between the intercept and the group."""
        ordered = tuple(sorted(factors, key=lambda factor: (factor.is_slope, -factor.levels)))
        return replace(self, factors=ordered, numbers=(sql.INTERCEPT, *numbers, sql.GROUP))

    def where(self, predicate: str) -> Design:
        return replace(self, relation=f"(SELECT * FROM {self.relation} WHERE {predicate}) AS kept")

    def with_columns(self, **columns: str) -> Design:
        return replace(self, relation=sql.extended(self.relation, columns, self.db.dialect.fence))

    @cached_property
    def places(self) -> dict[Factor | str, slice]:
        """Where each term's coefficients are."""
        sizes = [*(factor.levels for factor in self.factors), *(1 for _ in self.numbers)]
        terms: list[Factor | str] = [*self.factors, *self.numbers]
        ends = np.cumsum(sizes).tolist()
        return {x: slice(end - n, end) for x, n, end in zip(terms, sizes, ends, strict=True)}

    @property
    def width(self) -> int:
        return sum(factor.levels for factor in self.factors) + len(self.numbers)

    @property
    def absorbed(self) -> int:
        return absorbed_of(x.levels for x in self.factors if not x.is_slope) or self._first

    @property
    def is_linked(self) -> bool:
        """Are two factors absorbed?"""
        return self.absorbed > self._first

    @property
    def _first(self) -> int:
        return self.factors[0].levels if self.factors else 0

    def links(self, weight: str) -> list[TwoFactors]:
        """Sum a weight by the pairs of levels that occur, if two factors are absorbed."""
        if not self.is_linked:
            return []
        one, other = both = self.factors[:2]
        rows = self._grouped([both], [weight])
        fit = rows["key fit"].to_numpy() if self.fits > 1 else np.zeros(rows.height)
        first, second = (rows[f"key {x.sql}"].to_numpy().astype(int) for x in both)
        shape, weights = (one.levels, other.levels), rows[weight].to_numpy()
        return [
            TwoFactors(first[own], second[own], weights[own], shape)
            for own in fit == np.c_[: self.fits]
        ]

    def lookup(self, values: Floats, *factors: Factor) -> str:
        """A row's own of the values [fit, level...]."""
        return sql.lookup(values.ravel().tolist(), sql.index_sql(self.fits, *factors))

    def linear(self, coefficients: Floats) -> str:
        terms = []
        for term, place in self.places.items():
            if not (own := coefficients[:, place]).any():
                continue
            if isinstance(term, Factor):
                terms.append(sql.product(self.lookup(own, term), term.times))
            else:
                terms.append(sql.product(self.lookup(own), term))
        return sql.added(terms) if terms else sql.double(0)

    def sums(
        self, whole: Sequence[str], by_level: Sequence[str] = (), by_pair: str | None = None
    ) -> Sums:
        """Sum these expressions, each times the row's weight and any slope's number.

        With `by_pair`, a level's last sum is that of its pair with itself. Two absorbed factors'
        pairs are left to `links`.
        """
        factors = self.factors if by_level else ()
        pairs = list(combinations(range(len(factors)), 2))[self.is_linked :] if by_pair else []

        def crossed(*both: Factor) -> list[str]:
            return [sql.product(by_pair, *(x.times for x in both))] if by_pair else []

        wanted: list[tuple[Sequence[Factor], Sequence[str]]] = [((), whole)]
        for each in factors:
            own = [sql.product(x, each.times) for x in by_level]
            wanted.append(([each], own + crossed(each, each)))
        wanted += ((x := [factors[a], factors[b]], crossed(*x)) for a, b in pairs)
        joint = factors if self._has_few_cells(factors) else [x for x in factors if x in self.joint]
        shared = [sums for keys, sums in wanted if {*keys} <= {*joint}]
        rows = _arrays(self._grouped([joint], [x for sums in shared for x in sums]))
        # A query's cost is its sets times its sums, so each has only sets that share theirs.
        alike: dict[tuple[int, tuple[str, ...]], list[Sequence[Factor]]] = {}
        for keys, sums in wanted:
            if not {*keys} <= {*joint}:
                alike.setdefault((len(keys), tuple(sums)), []).append(keys)
        arrays = {kind: self.cells(sets, kind[1]) for kind, sets in alike.items()}
        found = [
            self._array(rows, keys, x) if {*keys} <= {*joint} else next(arrays[len(keys), tuple(x)])
            for keys, x in wanted
        ]
        levels, both = found[1 : len(factors) + 1], found[len(factors) + 1 :]
        return Sums(found[0], levels, {x: y[..., 0] for x, y in zip(pairs, both, strict=True)})

    def surveyed(self) -> Design:
        """Find the factors that one GROUP BY can serve, as few combinations of them occur."""
        small = tuple(x for x in self.factors if x.levels <= _JOINT_LEVELS)
        for factors in dict.fromkeys([self.factors, small]):
            keys = ", ".join(["fit", *(each.sql for each in factors)])
            count = f"SELECT COUNT(*) FROM (SELECT DISTINCT {keys} FROM {self.relation}) AS cells"
            if self._has_few_cells(factors) or self.db.rows(count)[0][0] <= _JOINT_CELLS:
                return replace(self, joint=factors)
        return self

    def _has_few_cells(self, factors: Sequence[Factor]) -> bool:
        return self.fits * prod(each.levels for each in factors) <= _JOINT_CELLS

    def cells(
        self, sets: Sequence[Sequence[Factor]], sums: Sequence[str], unit: str | None = None
    ) -> Iterator[Floats]:
        """Yield [fit, level..., sum] for each of some sets of one size.

        With a `unit`, a last sum is of the first one's square, once it is added up in each unit.
        """
        for start in range(0, len(sets), _SETS_AT_ONCE):
            rows = self._grouped(some := sets[start : start + _SETS_AT_ONCE], sums, unit)
            keys = [x for x in rows.columns if x.startswith("key ") and x != "key fit"]
            marks = {f"has {x}": pl.col(x).is_not_null() for x in keys}
            parts = rows.with_columns(**marks).partition_by(*marks, as_dict=True, include_key=False)
            for each in some:
                own = {f"key {x.sql}" for x in each}
                part = _arrays(parts.get(tuple(x in own for x in keys), rows.clear()))
                yield self._array(part, each, [*sums, *filter(None, [unit])])

    def by_term(self, sums: Sums, whole: slice, by_level: int = 0) -> Floats:
        """[fit, term], from one sum by level and the same times each number."""
        return np.hstack([*(each[:, :, by_level] for each in sums.by_level), sums.whole[:, whole]])

    def weighted(self, row: str) -> list[str]:
        """An expression times each number."""
        return [sql.product(row, number) for number in self.numbers]

    def _grouped(
        self, sets: Sequence[Sequence[Factor]], sums: Sequence[str], unit: str | None = None
    ) -> pl.DataFrame:
        """Its columns are named by their expressions."""
        own = ["fit"] if self.fits > 1 else []
        levels = dict.fromkeys([*own, *(factor.sql for each in sets for factor in each)])
        names = {x: f"k{at}" for at, x in enumerate(levels)}
        keys, distinct = {name: x for x, name in names.items()}, list(dict.fromkeys(sums))
        named = [[names[x] for x in [*own, *(factor.sql for factor in each)]] for each in sets]
        relation, added = self.relation, [sql.product(self.weight, each) for each in distinct]
        if unit:
            inner = sql.sums_sql(relation, {**keys, unit: unit}, [[*x, unit] for x in named], added)
            relation, named = f"({inner}) AS by_unit", [list(keys)]
            added, distinct = (
                [*(f"s{at}" for at in range(len(added))), "s0 * s0"],
                [*distinct, unit],
            )
        selected = {name: name for name in keys} if unit else keys
        rows = self.db.frame(sql.sums_sql(relation, selected, named, added))
        if any(rows[f"s{at}"].has_nulls() for at in range(len(distinct))):
            rows = rows.with_columns(pl.col(r"^s\d+$").fill_null(0))
        labels = {name: f"key {x}" for name, x in keys.items()}
        return rows.rename(labels | {f"s{at}": each for at, each in enumerate(distinct)})

    def _array(
        self, rows: Mapping[str, Floats], factors: Sequence[Factor], sums: Sequence[str]
    ) -> Floats:
        shape = [self.fits, *(each.levels for each in factors)]
        index = rows["key fit"] if self.fits > 1 else np.zeros(len(rows[sums[0]]))
        for factor in factors:
            index = index * float(factor.levels) + rows[f"key {factor.sql}"]
        places = index.astype(int)
        each = [np.bincount(places, rows[x], prod(shape)) for x in sums]
        return np.stack(each, axis=-1).reshape(*shape, len(sums)).astype(float, copy=False)


def _arrays(rows: pl.DataFrame) -> dict[str, Floats]:
    """Give the columns that hold no NULL, which leaves out other sets' keys."""
    return {x.name: x.to_numpy() for x in rows if not x.has_nulls()}
