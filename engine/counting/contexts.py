"""The frequent contexts, as a lattice of items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from faircube.engine.records.itemising import Itemised
from faircube.engine.stats.tables import Bools, Ints
from faircube.sql.text import EVERYONE, Phrase

NO_PARENT = -1


@dataclass(frozen=True)
class Contexts:
    """Row i of `items` is context i: its item numbers, ascending, then zeros.

    Contexts are ordered by depth and then by items, so the first is everyone. Every subset of
    a context is itself a context.
    """

    columns: Sequence[Itemised]
    items: Ints

    @classmethod
    def everyone(cls) -> Contexts:
        return cls([], np.zeros((1, 0), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def phrases(self) -> list[Phrase]:
        """By item number."""
        return [EVERYONE, *(item for column in self.columns for item in column.coding.items)]

    @cached_property
    def column_of_item(self) -> Ints:
        sizes = [len(column.coding.items) for column in self.columns]
        return np.repeat(np.arange(-1, len(sizes)), [1, *sizes])

    @cached_property
    def depth(self) -> Ints:
        depth: Ints = np.count_nonzero(self.items, axis=1)
        return depth

    @cached_property
    def parents(self) -> Ints:
        """Entry [i, k] is context i less its k-th item, or NO_PARENT."""
        parents = np.full(self.items.shape, NO_PARENT, dtype=np.int32)
        starts = np.searchsorted(self.depth, np.arange(self.items.shape[1] + 2))
        # A context is found by its key: its prefix's row and its last item. Keys ascend.
        radix = len(self.phrases)
        keys = np.zeros(len(self), dtype=np.int64)
        for depth in range(1, self.items.shape[1] + 1):
            level = slice(starts[depth], starts[depth + 1])
            items = self.items[level, :depth].astype(np.int64)

            def child(prefix: Ints, item: Ints, known: Ints = keys[: level.start]) -> Ints:
                return np.searchsorted(known, prefix * radix + item)

            prefix: Ints = np.zeros(len(items), dtype=np.int64)
            for position in range(depth - 1):
                prefix = child(prefix, items[:, position])
            keys[level] = prefix * radix + items[:, -1]
            parents[level, depth - 1] = prefix
            for position in range(depth - 1):
                uncle = parents[prefix, position].astype(np.int64)
                parents[level, position] = child(uncle, items[:, -1])
        return parents

    def using(self, names: frozenset[str]) -> Bools:
        """Which contexts have an item from one of these columns."""
        named = [False, *(column.column.name in names for column in self.columns)]
        if not any(named):
            return np.zeros(len(self), dtype=bool)
        return np.asarray(np.array(named)[self.column_of_item + 1][self.items].any(axis=1))

    def predicates(self, rows: Ints | slice) -> pl.Series:
        return self._joined(rows, [phrase.sql for phrase in self.phrases], " AND ")

    def words(self, rows: Ints) -> pl.Series:
        return self._joined(rows, [phrase.words for phrase in self.phrases], " and ")

    def _joined(self, rows: Ints | slice, texts: list[str], joint: str) -> pl.Series:
        items = self.items[rows]
        if not items.shape[1]:
            return pl.repeat(texts[0], len(items), eager=True)
        first, later = pl.Series(texts), pl.Series(["", *(joint + text for text in texts[1:])])
        pieces = [
            (later if position else first).gather(np.ascontiguousarray(items[:, position]))
            for position in range(items.shape[1])
        ]
        return pl.select(pl.concat_str(pieces)).to_series()


@dataclass(frozen=True, kw_only=True)
class Counts:
    """In context[i], n[i] records are in cell[i], and adverse[i] of them had that decision."""

    contexts: Contexts
    context: Ints
    cell: Ints
    n: Ints
    adverse: Ints

    @cached_property
    def support(self) -> Ints:
        return np.bincount(self.context, self.n, len(self.contexts)).astype(np.int64)


def number_contexts(items: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of an item matrix in the order of contexts, and each row's place there."""
    bits = int(max(items.max(initial=1), items.shape[1])).bit_length()
    digits = [np.count_nonzero(items, axis=1), *items.T]
    keys = []
    for start in range(0, len(digits), 63 // bits):
        key = np.zeros(len(items), dtype=np.int64)
        for digit in digits[start : start + 63 // bits]:
            key <<= bits
            key |= digit
        keys.append(key)
    order = np.argsort(keys[0]) if len(keys) == 1 else np.lexsort(keys[::-1])
    is_new = np.ones(len(items), dtype=bool)
    is_new[1:] = np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys])
    place = np.empty(len(items), dtype=np.int64)
    place[order] = np.cumsum(is_new) - 1
    return items[order[is_new]], place
