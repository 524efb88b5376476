"""The comparisons of a search, and each one's share of alpha. No outcome plays a part in either."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.baseline import is_inherited
from faircube.engine.audit.question import Question
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.parts import Pocket
from faircube.engine.counting.refined import with_pockets
from faircube.engine.counting.search import Searched
from faircube.engine.search.screened import Screened, testable_groups
from faircube.engine.stats.budget import complete_shares
from faircube.engine.stats.tables import Bools, Floats


@dataclass(frozen=True, kw_only=True)
class SearchFamily:
    """A search's comparisons.

    Attributes:
        shares: Of alpha, as logarithms. Outside a refined search they serve only to rank by.
        has_sums: Which of them the screen can speak of.
        size: How many there are, with any that were dropped from `rows`, whose p is 1.
        refined: How many of those came from refinement.
        repeats: The contexts that are left out, as they have the same records as a wider one.
    """

    searched: Searched
    groups: list[Group]
    rows: Rows
    shares: Floats
    has_sums: Bools
    size: int
    refined: int
    repeats: int

    def keeping(self, kept: Bools) -> SearchFamily:
        return replace(
            self, rows=self.rows[kept], shares=self.shares[kept], has_sums=self.has_sums[kept]
        )


def family_of(screened: Screened, pockets: Collection[Pocket]) -> SearchFamily:
    question, searched, groups = screened.question, screened.searched, screened.groups
    refinement, refined = screened.refinement, None
    if screened.parts and pockets:
        refined = with_pockets(searched.counts, screened.parts, pockets)
        searched, groups = replace(searched, counts=refined.counts), question.groups(refined.counts)
    contexts = searched.counts.contexts
    own, has_sums = (
        np.full(len(contexts), np.nan),
        contexts.depth <= (searched.summed or searched.depth),
    )
    if refinement and refined:
        shares = np.array(list(map(refinement.share, refined.pockets)))
        own[refined.rows[refined.is_new]], has_sums[refined.rows] = shares[refined.is_new], True

    rows, repeats = _comparisons(question, contexts, groups)
    shares, is_complete = own[rows.context], np.isnan(own[rows.context])
    if refinement:
        sharing = len(testable_groups(groups, question.judging.min_group))
        depths = contexts.depth[rows.context[is_complete]]
        shares[is_complete] = complete_shares(rows.group[is_complete], depths, sharing)
    else:
        shares[:] = -np.log(max(len(rows), 1))
    return SearchFamily(
        searched=searched,
        groups=groups,
        rows=rows,
        shares=shares,
        has_sums=has_sums[rows.context],
        size=len(rows),
        refined=int((~is_complete).sum()),
        repeats=repeats,
    )


def _comparisons(question: Question, contexts: Contexts, groups: list[Group]) -> tuple[Rows, int]:
    """List the comparisons to test, and count those that repeat a wider one."""
    everywhere = np.arange(len(contexts))
    min_group, by_clift = question.judging.min_group, question.by_clift
    # The strata of --by are planned comparisons, and so is everyone.
    planned = contexts.on_exactly(frozenset(by.column.name for by in question.by))
    planned[planned] = ~contexts.has_refined_item(np.flatnonzero(planned))
    planned[0] = True
    parts, repeats = [], 0
    for index, group in enumerate(groups):
        lineage = group.split.partition.lineage
        tables = group.tables(everywhere, group.references(everywhere))
        large = np.flatnonzero(reach(tables, min_group) & ~contexts.using(lineage) & ~planned)
        # A context with the same records as one of its parents would be tested twice.
        size = group.split.known if group.best else tables.n1 + tables.n2
        repeated = contexts.repeats(large, size)
        rows = Rows.of(index, group, large[~repeated], by_clift=by_clift)
        parts.append(rows[~is_inherited(question, contexts, group, rows)])
        repeats += int(repeated.sum())
    return Rows.joined(parts), repeats
