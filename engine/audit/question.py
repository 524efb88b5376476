"""What an audit asks of its records, checked before any long work."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.control_method import Controlling, controlling
from faircube.engine.audit.criteria import criteria_of
from faircube.engine.audit.estimator import Estimator, Family
from faircube.engine.audit.mantel_haenszel import MantelHaenszel
from faircube.engine.audit.raw_rates import RawRates
from faircube.engine.audit.regression import Regression
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.counting.comparisons import REST, Group, groups_of
from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.strata import Stratified, count_everyone, reported_apart
from faircube.engine.errors import NothingToCompare
from faircube.engine.progress import Progress, silent
from faircube.engine.records.bases import check_amount
from faircube.engine.records.binning import BinnedColumn, Bins, read_bins
from faircube.engine.records.records import Records
from faircube.engine.records.repeats import cluster_of
from faircube.engine.regression.regress import unadjusted
from faircube.engine.regression.samples import Compared
from faircube.engine.settings.options import Judging
from faircube.engine.settings.parsers import Kept
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import ContingencyTables
from faircube.sql.columns import Column
from faircube.sql.encoded import Layout

ESTIMATORS = {each.name: each for each in (RawRates(), MantelHaenszel(), Regression())}


@dataclass(frozen=True)
class FunnelStep:
    """One of so many `steps`, which share alpha and the `method` for any controls."""

    steps: int
    method: str | None


@dataclass(frozen=True, kw_only=True)
class Question:
    """What an audit asks of its records. A numeric outcome has no `criteria`.

    Attributes:
        least_share: A like-for-like verdict needs this share of the group to be compared.
        refined_depth: The most items in a refined context. None if a search is complete.
        given_bins: The user's own, which refinement keeps to.
        mixes_bases: The amounts are on one basis only within each stratum of `by`.
    """

    records: Records
    criteria: list[Criterion]
    judging: Judging
    is_best: bool
    by: list[BinnedColumn]
    cluster: Column | None
    controlling: Controlling
    least_share: float
    refined_depth: int | None
    given_bins: dict[str, Bins]
    mixes_bases: bool
    progress: Progress
    step: FunnelStep | None

    @classmethod
    def of(
        cls,
        records: Records,
        settings: Settings,
        progress: Progress = silent,
        cluster: Column | None = None,
        step: FunnelStep | None = None,
    ) -> Question:
        """`cluster` stands in for --cluster."""
        _check_comparable(records, needs_both_decisions=not (records.amount or step))
        if cluster := cluster_of(records.schema, settings.roles.cluster) or cluster:
            records = replace(records, population=records.population.ignoring([cluster.name]))
        own_bins = [entry for entry in settings.roles.bins if not isinstance(entry, Kept)]
        controls = records.schema.several(settings.roles.control, "--control")
        records.binner.keep_labels(controls)
        by = reported_apart(records, settings.roles.by)
        is_planned = not ("search" in settings.accepted or settings.roles.baseline)
        return cls(
            mixes_bases=check_amount(records, controls, [x.column for x in by if is_planned]),
            records=records,
            criteria=criteria_of(settings),
            judging=settings.judging,
            is_best="best" in settings.roles.reference,
            by=by,
            cluster=cluster,
            progress=progress,
            controlling=controlling(records, by, settings, cluster, step.method if step else None),
            step=step,
            least_share=0 if settings.case and settings.case.format == 1 else 0.5,
            refined_depth=settings.refined_depth,
            given_bins=read_bins(own_bins, records.schema),
        )

    @property
    def controls(self) -> list[BinnedColumn]:
        return self.controlling.strata

    @property
    def controlled(self) -> Estimator | None:
        """The like-for-like method, if there are controls."""
        return self.controlling.estimator

    @property
    def confirms(self) -> bool:
        """Does a context need a costly test before it has a verdict?"""
        is_costly = self.records.amount or self.cluster or self.controlling.terms
        return bool(is_costly or (self.controlled and self.refined_depth))

    @property
    def by_clift(self) -> bool:
        return any(criterion.kind.picks_reference for criterion in self.criteria)

    def families(self, counts: Counts, groups: list[Group]) -> Iterator[tuple[Family, Rows]]:
        """Everyone, and then the strata of --by; each with its rows that are too small to test."""
        for places in (np.zeros(1, dtype=np.int64), np.arange(1, len(counts.contexts))):
            if not places.size:
                continue
            each = [Rows.of(i, g, places, by_clift=self.by_clift) for i, g in enumerate(groups)]
            rows = Rows.joined(each)
            large = reach(rows.tables, self.judging.min_group)
            large &= ~(self.mixes_bases & (rows.context == 0))
            yield (
                self.family(counts, groups, rows[large], self.controlling.stratified),
                rows[~large],
            )

    def family(
        self,
        counts: Counts,
        groups: list[Group],
        rows: Rows,
        stratified: Stratified | None,
        layout: Layout | None = None,
    ) -> Family:
        """Comparisons to test in full. With a search's `layout`, each of them is tested alone."""
        compared = Compared(
            records=self.records,
            counts=counts,
            groups=groups,
            group=rows.group,
            context=rows.context,
            reference=rows.reference,
            size=(rows.tables.n1 + rows.tables.n2).astype(np.int64),
            cluster=self.cluster,
            progress=self.progress,
            layout=layout,
        )
        is_clustered = self.cluster and len(rows) and not self.records.amount
        return Family(
            rows=rows,
            groups=groups,
            size=1 if layout else len(rows) * (self.step.steps if self.step else 1),
            is_planned=True,
            stratified=stratified,
            compared=compared,
            least_share=self.least_share,
            controls=self.controlling.terms,
            clustered=unadjusted(compared) if is_clustered else None,
        )

    def groups(self, counts: Counts) -> list[Group]:
        # clift compares the values of one column, so an intersection has none.
        partitions = [
            p for p in self.records.partitions if not (self.by_clift and p.is_intersection)
        ]
        best = self.judging.min_group if self.is_best else None
        return list(groups_of(counts, partitions, best))


def _check_comparable(records: Records, *, needs_both_decisions: bool) -> None:
    cells, ledger = records.cells, records.ledger.in_words()
    if needs_both_decisions and cells.adverse.sum() in (0, cells.n.sum()):
        which = "adverse" if cells.adverse.any() else "favourable"
        problem = f"only one decision occurs (the {which} one), so there is no gap between groups"
        if records.decision and records.decision.truth:
            erred = "every" if cells.adverse.any() else "no"
            problem = (
                f"{erred} record is one of these errors, of the {cells.n.sum():,} that could be"
            )
        raise NothingToCompare(problem, ledger)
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
    raise NothingToCompare(problem, ledger)
