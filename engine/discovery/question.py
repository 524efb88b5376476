"""What an audit asks of its records, checked before any long work."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from faircube.engine.counting.comparisons import REST, Group, groups_of
from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.strata import count_everyone, stratifying
from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.discovery.estimator import Estimator
from faircube.engine.discovery.mantel_haenszel import MantelHaenszel
from faircube.engine.discovery.raw_rates import RawRates
from faircube.engine.discovery.rows import reach
from faircube.engine.errors import InputError
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.settings.options import Judging
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import ContingencyTables

ESTIMATORS = {each.name: each for each in (RawRates(), MantelHaenszel())}


@dataclass(frozen=True, kw_only=True)
class Question:
    """What an audit asks of its records. `controlled` is its like-for-like method, if any."""

    records: Records
    criteria: list[Criterion]
    judging: Judging
    is_best: bool
    by: list[BinnedColumn]
    controls: list[BinnedColumn]
    controlled: Estimator | None

    @classmethod
    def of(cls, records: Records, settings: Settings) -> Question:
        _check_comparable(records)
        by = stratifying(records, settings.roles.by, "--by")
        controls = stratifying(records, settings.roles.control, "--control")
        return cls(
            records=records,
            criteria=criteria_of(settings),
            judging=settings.judging,
            is_best="best" in settings.roles.reference,
            by=by,
            controls=controls,
            controlled=MantelHaenszel() if controls else None,
        )

    @property
    def by_clift(self) -> bool:
        return self.criteria[0].kind.picks_reference

    def groups(self, counts: Counts) -> list[Group]:
        # clift compares the values of one column, so an intersection has none.
        partitions = [
            p for p in self.records.partitions if not (self.by_clift and p.is_intersection)
        ]
        best = self.judging.min_group if self.is_best else None
        return list(groups_of(counts, partitions, best))


def _check_comparable(records: Records) -> None:
    cells, ledger = records.cells, records.ledger.in_words()
    if cells.adverse.sum() in (0, cells.n.sum()):
        which = "adverse" if cells.adverse.any() else "favourable"
        raise InputError(
            f"There is nothing to compare: only one decision occurs (the {which} one), so there "
            f"is no gap between groups. Records: {ledger}."
        )
    everyone = np.zeros(1, dtype=np.int64)
    groups = list(groups_of(count_everyone(records), records.partitions, None))
    sides = [group.tables(everyone, group.references(everyone)) for group in groups]
    if groups and reach(ContingencyTables.joined(sides), 1).any():
        return
    if groups and not sides[0].n1[0]:
        problem = f"no record is in the group ({groups[0].predicate.words})"
    elif groups and groups[0].fixed_reference != REST and len(cells.n) > 1:
        problem = "no record is in the reference group"
    else:
        problem = "only one group occurs" + (f" ({groups[0].predicate.words})" if groups else "")
    raise InputError(f"There is nothing to compare: {problem}. Records: {ledger}.")
