"""What an estimator is given: comparisons, and the way to their records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.strata import Stratified, stratum_sql
from faircube.engine.progress import Progress, silent
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.left_out import count_left_out, has_left_out
from faircube.engine.records.records import Records
from faircube.engine.regression.added import Added, Held
from faircube.engine.regression.raw_amounts import Description, describe
from faircube.engine.regression.samples import Pairing, strata_of
from faircube.engine.regression.terms import Control
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import Bools, Floats, Ints
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.encoded import Layout

# A like-for-like verdict needs this share of the group to be compared.
_LEAST_COMPARED = 0.5


@dataclass(frozen=True, kw_only=True)
class Comparisons:
    """Comparisons that are estimated together. An amount has no `criteria`.

    Attributes:
        design_effect: That of repeated people, if they cannot be the `cluster`.
        by: The columns whose strata they are, if they are those of --by.
        controls, terms: The controls' names, in the order given; and as a regression takes them.
        added: The terms that the regression of all the records added, if these are of a part.
        strata, stratified: The controls as items, and the counts within them.
        layout: Of the encoded records, if a search picked them out to be tested in full.
        held: By context, the sets and ranges of a search that are held constant too.
        is_screened: They are all the contexts of a search, and so get only the quickest test.
    """

    records: Records
    counts: Counts
    groups: Sequence[Group]
    rows: Rows
    criteria: list[Criterion]
    judging: Judging
    cluster: Column | None = None
    design_effect: float = 1
    by: Sequence[BinnedColumn] = ()
    controls: Sequence[str] = ()
    terms: Sequence[Control] = ()
    added: Sequence[Added] = ()
    strata: Sequence[BinnedColumn] = ()
    stratified: Stratified | None = None
    layout: Layout | None = None
    held: Mapping[int, Held] = field(default_factory=dict)
    is_screened: bool = False
    progress: Progress = silent

    def among(self, kept: Bools) -> "Comparisons":
        return replace(self, rows=self.rows[kept])

    @property
    def is_overall(self) -> bool:
        return not self.rows.context.any()

    @property
    def choices(self) -> Ints:
        """How many references each could have had."""
        return self.rows.candidates.choices

    @property
    def sizes(self) -> Floats:
        """The records of each side, as [side, comparison]."""
        return np.array([self.rows.tables.n1, self.rows.tables.n2])

    def is_thin(self, compared: Floats) -> Bools:
        """Are so many of the group's records too few to speak for it?"""
        return compared < _LEAST_COMPARED * self.rows.tables.n1

    @property
    def pairing(self) -> Pairing:
        return Pairing(
            records=self.records,
            counts=self.counts,
            groups=self.groups,
            group=self.rows.group,
            context=self.rows.context,
            reference=self.rows.reference,
            size=self.sizes.sum(axis=0).astype(np.int64),
            cluster=self.cluster,
            progress=self.progress,
            layout=self.layout,
            held=self.held,
        )

    @cached_property
    def amounts(self) -> Description:
        return describe(self.pairing)

    @cached_property
    def left_out(self) -> Floats:
        """Count each side's records whose amount could not be used, as [side, comparison]."""
        rows, contexts = self.rows, self.counts.contexts
        if not has_left_out(self.records):
            return np.zeros((2, len(rows)))
        strata = strata_of(contexts)[rows.context] if self.by else np.zeros(len(rows), int)
        # Strata share their SQL, and are told apart by a key.
        within = np.zeros_like(strata) if self.by else rows.context
        kinds, which = np.unique([rows.group, rows.reference, within], axis=1, return_inverse=True)
        groups = [self.groups[at] for at in kinds[0]]
        sides = [*(x.predicate for x in groups), *map(Group.reference_predicate, groups, kinds[1])]
        wheres = contexts.predicates(kinds[2]).to_list() * 2
        tests = [quoting.indicator(f"{x.sql} AND {y}") for x, y in zip(sides, wheres, strict=True)]
        shares, stratum = np.reshape(tests, (2, -1))[:, which.ravel()].ravel(), stratum_sql(self.by)
        return count_left_out(self.records, shares, stratum, np.tile(strata, 2)).reshape(2, -1)
