"""The family of a search: the comparisons that it tests, chosen without looking at decisions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.search import Searched
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.rows import Rows, reach


@dataclass(frozen=True, kw_only=True)
class Extent:
    """How much was searched. `possible` is `tested` + `repeats` + those too small to test."""

    columns: int
    depth: int
    possible: int
    tested: int
    repeats: int

    @property
    def too_small(self) -> int:
        return self.possible - self.tested - self.repeats


def family_of(
    question: Question, searched: Searched, groups: Sequence[Group]
) -> tuple[Rows, Extent]:
    contexts = searched.counts.contexts
    everywhere = np.arange(len(contexts))
    min_group, by_clift = question.judging.min_group, question.by_clift
    # The strata of --by are planned comparisons, and so is everyone.
    planned = contexts.on_exactly(frozenset(by.column.name for by in question.by))
    planned[0] = True
    parts, possible, repeats = [], 0, 0
    for index, group in enumerate(groups):
        lineage = group.split.partition.lineage
        tables = group.tables(everywhere, group.references(everywhere))
        large = np.flatnonzero(reach(tables, min_group) & ~contexts.using(lineage) & ~planned)
        # A context with the same records as one of its parents would be tested twice.
        size = group.split.known if group.best else tables.n1 + tables.n2
        repeated = contexts.repeats(large, size)
        parts.append(Rows.of(index, group, large[~repeated], by_clift=by_clift))
        repeats += int(repeated.sum())
        sizes = [c.values for c in searched.columns if c.column.name not in lineage]
        possible += _combinations(sizes, searched.depth)
    rows = Rows.joined(parts)
    return rows, Extent(
        columns=len(searched.columns),
        depth=searched.depth,
        possible=possible,
        tested=len(rows),
        repeats=repeats,
    )


def _combinations(sizes: Sequence[int], depth: int) -> int:
    """The number of ways to pick 1 to `depth` items, each from a different column."""
    ways = [1] + [0] * depth
    for size in sizes:
        for picked in range(depth, 0, -1):
            ways[picked] += ways[picked - 1] * size
    return sum(ways[1:])
