"""From counts by cell to 2x2 tables: a group against its reference, in any context."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faircube.engine.counting.contexts import Counts, Tally
from faircube.engine.records.groups import UNKNOWN, Partition
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, Ints, divide
from faircube.sql.quoting import Predicate

# References that are not one part.
REST, NOBODY = -1, -2


class Split:
    """A partition's counts, as [part, context]."""

    def __init__(self, tally: Tally, partition: Partition) -> None:
        self.partition = partition
        shape = (len(partition.parts) + 2, tally.size)
        part = np.where(partition.part_of_cell == UNKNOWN, shape[0] - 1, partition.part_of_cell)
        key = (part * shape[1]).take(tally.cell)
        key += tally.row
        kinds = [
            np.bincount(key, weights, shape[0] * shape[1]).astype(float, copy=False).reshape(shape)
            for weights in (tally.n, tally.adverse, *tally.sums)
        ]
        # Of each kind of sum: by part, and for all who are known.
        self.kinds: list[tuple[Floats, Floats]] = [(x[:-2], x[:-1].sum(axis=0)) for x in kinds]
        (self.n, self.known), (self.adverse, self.known_adverse) = self.kinds[:2]
        self._ranked: dict[int, tuple[Ints, Ints]] = {}

    def best_treated(self, least: int) -> tuple[Ints, Ints]:
        """In each context, the two parts with the lowest adverse rates, of those this large."""
        if least not in self._ranked:
            rates = np.where(self.n >= least, divide(self.adverse, self.n), np.inf)
            contexts, ranked = np.arange(rates.shape[1]), []
            for _ in range(2):
                best = rates.argmin(axis=0)
                ranked.append(np.where(np.isinf(rates[best, contexts]), NOBODY, best))
                rates[best, contexts] = np.inf
            self._ranked[least] = ranked[0], ranked[1]
        return self._ranked[least]


@dataclass(frozen=True)
class Group:
    """One group. `best` is the least size of a best-treated reference; None if it is fixed."""

    split: Split
    part: int
    best: int | None

    @property
    def predicate(self) -> Predicate:
        return self.split.partition.parts[self.part]

    def reference_predicate(self, reference: int) -> Predicate:
        partition = self.split.partition
        if reference == NOBODY:
            return Predicate("FALSE", "nobody")
        return partition.rests[self.part] if reference == REST else partition.parts[reference]

    @property
    def fixed_reference(self) -> int | None:
        if self.best is not None:
            return None
        partition = self.split.partition
        if self.is_chosen:
            return partition.chosen[self.part][0]
        return REST if partition.reference is None else partition.reference

    @property
    def is_chosen(self) -> bool:
        """Did --reference auto fix its reference?"""
        return self.part in self.split.partition.chosen

    @property
    def choices(self) -> int:
        """How many values a fixed reference was picked from."""
        return self.split.partition.chosen[self.part][1] if self.is_chosen else 1

    def references(self, contexts: Ints) -> Ints:
        if self.best is not None:
            return self.best_other(contexts, self.best)
        return np.full(len(contexts), self.fixed_reference)

    def best_other(self, contexts: Ints, least: int) -> Ints:
        first, second = (ranked[contexts] for ranked in self.split.best_treated(least))
        return np.where(first == self.part, second, first)

    def tables(self, contexts: Ints, references: Ints) -> ContingencyTables:
        (n1, n2), (a1, a2) = (self._sides(*x, contexts, references) for x in self.split.kinds[:2])
        return ContingencyTables(a1=a1, n1=n1, a2=a2, n2=n2)

    def sums(self, contexts: Ints, references: Ints) -> Floats:
        """As a screen takes them."""
        return np.array([self._sides(*x, contexts, references) for x in self.split.kinds])

    def sides(self, cell: Ints, reference: int | Ints) -> tuple[Bools, Bools]:
        """Which of these cells are the group's, and which its reference's."""
        part = self.split.partition.part_of_cell[cell]
        own = part == self.part
        return own, np.where(reference == REST, (part != UNKNOWN) & ~own, part == reference)

    def _sides(
        self, by_part: Floats, known: Floats, contexts: Ints, references: Ints
    ) -> tuple[Floats, Floats]:
        own = by_part[self.part].take(contexts)
        if (references == REST).all():
            return own, known.take(contexts) - own
        return own, by_part[np.maximum(references, 0), contexts] * (references != NOBODY)

    def others(self, contexts: Ints, least: int) -> tuple[ContingencyTables, Ints]:
        """The group against each other part of this size, context by context, and how many."""
        large = (self.split.n[:, contexts] >= least).T
        large[:, self.part] = False
        rows, parts = np.nonzero(large)
        return self.tables(contexts[rows], parts), large.sum(axis=1)


def groups_of(counts: Counts, partitions: list[Partition], best: int | None) -> Iterator[Group]:
    for partition in partitions:
        split = Split(counts.tally, partition)
        for part in partition.rests:
            yield Group(split, part, best)
