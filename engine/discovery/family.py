"""The family of a search: the comparisons that it tests, chosen without looking at decisions."""

from collections.abc import Sequence

import numpy as np

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.search import Searched
from faircube.engine.discovery.question import Question
from faircube.engine.discovery.rows import Rows, reach


def family_of(question: Question, searched: Searched, groups: Sequence[Group]) -> tuple[Rows, int]:
    """Also gives the number of contexts that were left out as repeats."""
    contexts = searched.counts.contexts
    everywhere = np.arange(len(contexts))
    min_group, by_clift = question.judging.min_group, question.by_clift
    # The strata of --by are planned comparisons, and so is everyone.
    planned = contexts.on_exactly(frozenset(by.column.name for by in question.by))
    planned[0] = True
    parts, repeats = [], 0
    for index, group in enumerate(groups):
        lineage = group.split.partition.lineage
        tables = group.tables(everywhere, group.references(everywhere))
        large = np.flatnonzero(reach(tables, min_group) & ~contexts.using(lineage) & ~planned)
        # A context with the same records as one of its parents would be tested twice.
        size = group.split.known if group.best else tables.n1 + tables.n2
        repeated = contexts.repeats(large, size)
        parts.append(Rows.of(index, group, large[~repeated], by_clift=by_clift))
        repeats += int(repeated.sum())
    return Rows.joined(parts), repeats
