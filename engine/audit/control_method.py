"""Chooses how --control holds things constant."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod

import numpy as np

from faircube.engine import limits
from faircube.engine.audit.estimator import Estimator
from faircube.engine.audit.mantel_haenszel import MantelHaenszel, strata_of
from faircube.engine.audit.regression import Regression
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.counting.comparisons import groups_of
from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.strata import Stratified, count_planned, stratifying
from faircube.engine.errors import InputError
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.regression.terms import Control, TooManyTerms, controls_of, numbers_among
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.tables import divide
from faircube.sql.columns import Column

_LEAST_COVERED = 0.8
# Beside a regression, the strata's own columns are filled in if they are few or the records are.
_FEW_STRATA, _FEW_RECORDS = 20_000, 200_000


@dataclass(frozen=True, kw_only=True)
class Controlling:
    """The planned counts, and the method for any controls.

    Attributes:
        names: The controls, in the order given.
        strata, stratified: The controls as items, and the counts within them.
        terms: The controls as a regression's terms.
    """

    counts: Counts
    names: list[str] = field(default_factory=list)
    estimator: Estimator | None = None
    why: str | None = None
    strata: list[BinnedColumn] = field(default_factory=list)
    stratified: Stratified | None = None
    terms: list[Control] = field(default_factory=list)


def controlling(
    records: Records,
    by: list[BinnedColumn],
    settings: Settings,
    cluster: Column | None,
    method: str | None = None,
) -> Controlling:
    """`method` stands in for --control-method."""
    roles = settings.roles
    columns = records.schema.several(roles.control, "--control")
    if not columns:
        return Controlling(counts=count_planned(records, by, ())[0])
    if nested := [column.name for column in columns if column.kind == "nested"]:
        raise InputError(f"--control: {nested[0]} holds nested values.")
    method = method or (roles.control_method if "control_method" in settings.accepted else "strata")
    # A complete search keeps to strata unless it is told otherwise, or cannot.
    is_complete = "search" in settings.accepted and not settings.refined_depth
    method = "strata" if method == "auto" and is_complete and not records.amount else method
    method = "regression" if cluster and method == "strata" else method
    numbers = {} if method == "strata" else numbers_among(records, columns)
    why = None if method == "strata" else _needs_regression(records, columns, numbers, cluster)
    strata = []
    if method == "strata" or not (records.amount or _are_many(records, columns, numbers)):
        strata = stratifying(records, roles.control, "--control")
    else:
        why = why or "the strata would be too many"
    counts, stratified = count_planned(records, by, strata)
    if method == "auto" and stratified and not why:
        covered = _covered(records, counts, stratified, settings)
        why = f"strata that hold both sides cover {'only ' if covered < _LEAST_COVERED else ''}"
        why += (
            f"{np.floor(covered * 100):.0f}% of {'a' if len(records.cells.n) > 2 else 'the'} group"
        )
        if covered >= _LEAST_COVERED:
            method, why = "strata", f"the controls are categories, and {why}"
    try:
        terms = [] if method == "strata" else controls_of(records, columns, numbers)
    except TooManyTerms:
        if method != "auto" or cluster or not stratified:
            raise
        terms, why = [], "a regression would have too many terms"
    return Controlling(
        counts=counts,
        names=[column.name for column in columns],
        estimator=Regression() if terms else MantelHaenszel(),
        why=why if roles.control_method == "auto" else None,
        strata=strata,
        stratified=stratified,
        terms=terms,
    )


def _needs_regression(
    records: Records, columns: list[Column], numbers: dict[str, Control], cluster: Column | None
) -> str | None:
    if records.amount:
        return "the outcome is a number"
    if numbers:
        return f"{next(iter(numbers))} is a number, and bands would leave some of its effect in"
    bins = records.binner.bins
    if dates := [c.name for c in columns if c.kind in ("date", "timestamp") and c.name not in bins]:
        return f"{dates[0]} is a date"
    return "strata do not allow for clusters" if cluster else None


def _are_many(records: Records, columns: list[Column], numbers: dict[str, Control]) -> bool:
    """Too many strata to count; or to count merely for the mh_ columns beside a regression."""
    others = [column for column in columns if column.name not in numbers]
    records.binner.count(others, 1, limits.STRATA)
    sizes = [records.binner.items_of(column, 1, limits.STRATA).values for column in others]
    is_slow = numbers and records.ledger.used > _FEW_RECORDS
    is_many = prod([*sizes, 4 ** len(numbers)]) > _FEW_STRATA if is_slow else False
    if is_many or prod([*(size + 1 for size in sizes), 6 ** len(numbers)]) >= 2**62:
        records.notes.append("There are too many strata to fill the mh_ columns as well.")
        return True
    return False


def _covered(records: Records, counts: Counts, stratified: Stratified, settings: Settings) -> float:
    """The least share of any group that is in strata with some of its reference."""
    least, everyone = settings.judging.min_group, np.zeros(1, dtype=np.int64)
    best = least if "best" in settings.roles.reference else None
    groups = list(groups_of(counts, records.partitions, best))
    rows = Rows.joined([Rows.of(i, g, everyone, by_clift=False) for i, g in enumerate(groups)])
    rows = rows[reach(rows.tables, least)]
    strata = strata_of(rows, groups, stratified)
    return float(divide(strata.sum(strata.tables.n1), rows.tables.n1).min(initial=1))
