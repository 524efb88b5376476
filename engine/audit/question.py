"""What an audit asks of its records, checked before any long work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.control_method import Controls, choose_method, control_columns
from faircube.engine.audit.criteria import criteria_of
from faircube.engine.audit.estimates import Assessment, Judgement
from faircube.engine.audit.estimators import ESTIMATORS
from faircube.engine.audit.judge import Allowance
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.audit.unclustered import with_repeats
from faircube.engine.counting.comparisons import REST, Group, groups_of
from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.strata import count_everyone, reported_apart
from faircube.engine.errors import NothingToCompare
from faircube.engine.progress import Progress, silent
from faircube.engine.records.bases import check_amount
from faircube.engine.records.binning import BinnedColumn, Bins, read_bins
from faircube.engine.records.records import Records
from faircube.engine.records.repeats import Cluster, design_effect, name_of, tell_of
from faircube.engine.regression.terms import TooManyTerms
from faircube.engine.settings.chosen import NO_CLUSTER
from faircube.engine.settings.options import Judging
from faircube.engine.settings.parsers import Kept
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.support import refuses_clusters
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import ContingencyTables
from faircube.sql.columns import Column


@dataclass(frozen=True)
class FunnelStep:
    """One of so many `steps`, which share alpha and the `method` for any controls."""

    steps: int
    method: str | None


@dataclass(frozen=True, kw_only=True)
class Question:
    """What an audit asks of its records. A numeric outcome has no `criteria`.

    Attributes:
        refined_depth: The most items in a refined context. None if a search is complete.
        design_effect: That of repeated people, if they cannot be the `cluster`.
        given_bins: The user's own, which refinement keeps to.
        mixes_bases: The amounts are on one basis only within each stratum of `by`.
    """

    records: Records
    criteria: list[Criterion]
    judging: Judging
    is_best: bool
    by: list[BinnedColumn]
    cluster: Column | None
    design_effect: float
    controls: Controls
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
        cluster: Cluster | None = None,
        step: FunnelStep | None = None,
    ) -> Question:
        """Check the question against the records."""
        _check_comparable(records, needs_both_decisions=not (records.amount or step))
        if cluster:
            records = replace(records, population=records.population.ignoring([cluster.name]))
        own_bins = [entry for entry in settings.roles.bins if not isinstance(entry, Kept)]
        controls = control_columns(records, settings)
        method = (step and step.method) or settings.roles.control_method
        by = reported_apart(records, settings.roles.by)
        is_planned = not ("search" in settings.accepted or settings.roles.baseline)
        mixes_bases = check_amount(records, controls, [x.column for x in by if is_planned])
        instead = _instead_of_clusters(settings)
        try:
            held = choose_method(
                records, controls, by, settings, None if instead else cluster, method
            )
        except TooManyTerms:
            # Strata may hold controls that a regression cannot.
            if instead or records.amount or not cluster or cluster.is_named:
                raise
            held = choose_method(records, controls, by, settings, None, method)
            instead = "Fewer controls would allow a regression, which can."
        tell_of(cluster, records, instead)
        return cls(
            mixes_bases=mixes_bases,
            records=records,
            criteria=criteria_of(settings),
            judging=settings.judging,
            is_best="best" in settings.roles.reference,
            by=by,
            cluster=None if instead else cluster,
            design_effect=design_effect(records, cluster) if cluster and instead else 1,
            progress=progress,
            controls=held,
            step=step,
            refined_depth=settings.refined_depth,
            given_bins=read_bins(own_bins, records.schema),
        )

    @property
    def confirms(self) -> bool:
        """Does a context need a costly test before it has a verdict?"""
        return bool(self.records.amount or self.cluster or self.controls.method)

    @property
    def by_clift(self) -> bool:
        return any(criterion.kind.picks_reference for criterion in self.criteria)

    def comparisons(
        self, counts: Counts, groups: list[Group], rows: Rows, by: Sequence[BinnedColumn] = ()
    ) -> Comparisons:
        return Comparisons(
            records=self.records,
            counts=counts,
            groups=groups,
            rows=rows,
            criteria=self.criteria,
            judging=self.judging,
            cluster=self.cluster,
            design_effect=self.design_effect,
            by=by,
            controls=self.controls.names,
            terms=self.controls.terms,
            strata=self.controls.strata,
            stratified=self.controls.stratified,
            progress=self.progress,
        )

    def groups(self, counts: Counts) -> list[Group]:
        # clift compares the values of one column, so an intersection has none.
        partitions = [
            p for p in self.records.partitions if not (self.by_clift and p.is_intersection)
        ]
        best = self.judging.min_group if self.is_best else None
        return list(groups_of(counts, partitions, best))


def assess(comparisons: Comparisons, method: str | None, allowance: Allowance) -> Assessment:
    """Estimate and judge the raw gaps, and the like-for-like ones if there is a `method`."""
    outcome = "amount" if comparisons.records.amount else "decision"

    def judged(by: str | None) -> Judgement:
        estimates = ESTIMATORS[outcome, by].estimate(comparisons)
        tests = with_repeats(
            estimates.tests, comparisons.design_effect, allowance.alpha, comparisons.criteria
        )
        weight, cluster = comparisons.records.weight, comparisons.cluster
        if weight and weight.kind == "either" and cluster and name_of(cluster) == NO_CLUSTER:
            as_counts = ESTIMATORS[outcome, by].estimate(replace(comparisons, cluster=None))
            tests = replace(tests, as_counts=as_counts.tests)
        return Judgement.of(replace(estimates, tests=tests), allowance)

    return Assessment(comparisons, allowance, judged(None), judged(method) if method else None)


def _instead_of_clusters(settings: Settings) -> str | None:
    """If the audit cannot cluster, name the one that can."""
    if not refuses_clusters(settings):
        return None
    if any(criterion.kind.picks_reference for criterion in criteria_of(settings)):
        return "--reference best can, in place of clift."
    return "--control-method regression can."


def _check_comparable(records: Records, *, needs_both_decisions: bool) -> None:
    cells, ledger = records.cells, records.ledger.in_words()
    if needs_both_decisions and cells.adverse.sum() in (0, cells.n.sum()):
        which = "adverse" if cells.adverse.any() else "favourable"
        problem = f"only one decision occurs (the {which} one), so there is no gap between groups"
        if records.decision and records.decision.truth:
            erred = "every" if cells.adverse.any() != records.decision.lets_off else "no"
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
