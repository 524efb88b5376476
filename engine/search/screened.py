"""The first two steps of a search: screen every context in the cube, and refine the best."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from faircube.engine.audit.planned import Planned
from faircube.engine.audit.question import Question
from faircube.engine.audit.rows import reach
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.parts import Parts, Pocket, fine_codes
from faircube.engine.counting.search import Searched, common_pairs, count_columns, search_columns
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.fine_bands import fine_columns
from faircube.engine.search.refinement import Refinement
from faircube.engine.search.screening import Screening, screening_of
from faircube.engine.settings.options import Search


@dataclass(frozen=True, kw_only=True)
class Screened:
    """A search that is counted and not yet judged. `pockets` are where refinement ended."""

    question: Question
    planned: Planned
    search: Search
    searched: Searched
    groups: list[Group]
    screening: Screening
    refinement: Refinement | None = None
    pockets: set[Pocket] = field(default_factory=set)

    @property
    def parts(self) -> Parts | None:
        if not (self.refinement and self.searched.layout):
            return None
        return replace(self.refinement.parts, layout=self.searched.layout)

    def set_aside(self) -> Screened:
        """Copy its encoded records, so that another search can be counted meanwhile."""
        if not (layout := self.searched.layout):
            return self
        self.question.records.db.store(table := "encoded_first", f"SELECT * FROM {layout.table}")
        return replace(self, searched=replace(self.searched, layout=replace(layout, table=table)))


def screen_contexts(
    question: Question,
    planned: Planned,
    search: Search,
    progress: Progress,
    columns: list[BinnedColumn] | None = None,
) -> Screened:
    """Screen every context and refine the best. It chooses its columns, unless they are given."""
    records, min_group = question.records, question.judging.min_group
    if columns is None:
        columns = search_columns(records, search, progress, min_group, question.controls.strata)
    screening, fine = screening_of(question, planned.overall), []
    if question.refined_depth:
        usable = [column for column in columns if column.coding.items]
        fine = fine_columns(records.binner, usable, question.given_bins)
    carried = replace(screening.carried, columns={**fine_codes(fine), **screening.carried.columns})
    searched = count_columns(
        records, columns, search, progress, min_group, question.controls.strata, carried=carried
    )
    groups, screening = question.groups(searched.counts), screening.counted(searched.counts.tally)
    screened = Screened(
        question=question,
        planned=planned,
        search=search,
        searched=searched,
        groups=groups,
        screening=screening,
    )
    testable = testable_groups(groups, min_group)
    if not (question.refined_depth and searched.layout and testable):
        return screened
    parts = Parts(records.db, searched.layout, fine)
    refinement = Refinement(
        parts, testable, screening, deepest=question.refined_depth, min_group=min_group
    )
    depth = searched.summed or searched.depth
    starts = refinement.peaks(searched.counts.contexts, depth, groups)
    # A small pocket of two items shows in neither alone.
    if depth < 2 <= question.refined_depth:
        with records.db.log.muted():
            pairs = common_pairs(records, searched, progress)
        starts += refinement.peaks(pairs.contexts, 2, question.groups(pairs)) if pairs else []
        del pairs
    pockets = refinement.pockets(starts, progress)
    return replace(screened, refinement=refinement, pockets=pockets)


def testable_groups(groups: list[Group], min_group: int) -> dict[int, Group]:
    """List the groups that are large enough to test. They share the error budget equally."""
    everyone = np.zeros(1, dtype=np.int64)
    tables = (group.tables(everyone, group.references(everyone)) for group in groups)
    return {at: groups[at] for at, table in enumerate(tables) if reach(table, min_group).all()}
