"""Chooses how --control holds things constant."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from math import prod

import numpy as np

from faircube.engine import limits
from faircube.engine.audit.estimators.strata import strata_of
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
# Beside a regression, a search keeps the strata too if they are few or the records are.
_FEW_STRATA, _FEW_RECORDS = 20_000, 200_000


@dataclass(frozen=True, kw_only=True)
class Controls:
    """The controls, the method that holds them constant, and the planned counts.

    Attributes:
        names: In the order given.
        method, why: "strata", "regression" or "linear"; and in words why, if it was not named.
        strata, stratified: The controls as items, and the counts within them.
        terms: The controls as a regression's terms.
    """

    counts: Counts
    names: list[str] = field(default_factory=list)
    method: str | None = None
    why: str | None = None
    strata: list[BinnedColumn] = field(default_factory=list)
    stratified: Stratified | None = None
    terms: list[Control] = field(default_factory=list)


def control_columns(records: Records, settings: Settings) -> list[Column]:
    columns = records.schema.several(settings.roles.control, "--control")
    if nested := [column.name for column in columns if column.kind == "nested"]:
        raise InputError(f"--control: {nested[0]} holds nested values.")
    if settings.roles.control_method != "linear":
        records.binner.keep_labels(columns)
    return columns


def choose_method(
    records: Records,
    columns: list[Column],
    by: list[BinnedColumn],
    settings: Settings,
    cluster: Column | None,
    method: str,
) -> Controls:
    """Choose strata or regression, unless `method` names one, and count the planned contexts."""
    if not columns:
        return Controls(counts=count_planned(records, by, ())[0])
    method = "regression" if cluster and method == "strata" else method
    is_textbook = method == "linear"
    numbers = [] if method == "strata" else numbers_among(records, columns, is_textbook=is_textbook)
    why = None if method == "strata" else _needs_regression(records, columns, numbers, cluster)
    strata, is_open = [], method == "auto" and not why
    may_help = not records.amount and (is_open or "search" in settings.accepted)
    if method == "strata" or (may_help and not _are_many(records, columns, numbers)):
        strata = stratifying(records, settings.roles.control, "--control")
    counts, stratified = count_planned(records, by, strata)
    if is_open and stratified:
        covered = _covered(records, counts, stratified, settings)
        why = f"strata that hold both sides cover {'only ' if covered < _LEAST_COVERED else ''}"
        why += (
            f"{np.floor(covered * 100):.0f}% of {'a' if len(records.cells.n) > 2 else 'the'} group"
        )
        if covered >= _LEAST_COVERED:
            method, why = "strata", f"the controls are categories, and {why}"
    try:
        terms = [] if method == "strata" else controls_of(records, columns, is_textbook=is_textbook)
    except TooManyTerms:
        if method != "auto" or cluster or records.amount or _are_many(records, columns, numbers):
            raise
        strata = stratifying(records, settings.roles.control, "--control")
        counts, stratified = count_planned(records, by, strata)
        terms, why = [], "a regression would have too many terms"
    why = why or "the strata would be too many"
    return Controls(
        counts=counts,
        names=[column.name for column in columns],
        method="linear" if is_textbook else "regression" if terms else "strata",
        why=why if settings.roles.control_method == "auto" else None,
        strata=strata,
        stratified=stratified,
        terms=terms,
    )


def _needs_regression(
    records: Records, columns: list[Column], numbers: Collection[str], cluster: Column | None
) -> str | None:
    if records.amount:
        return "the outcome is a number"
    bins = records.binner.bins
    if dates := [c.name for c in columns if c.kind in ("date", "timestamp") and c.name not in bins]:
        return f"{dates[0]} is a date"
    if numbers:
        return f"{next(iter(numbers))} is a number, and bands would leave some of its effect in"
    design = "survey weights" if records.is_survey else "clusters"
    return f"strata do not allow for {design}" if cluster else None


def _are_many(records: Records, columns: list[Column], numbers: Collection[str]) -> bool:
    """Are there too many strata to count; or, with numbers in bands, to be worth counting?"""
    others = [column for column in columns if column.name not in numbers]
    records.binner.count(others, 1, limits.STRATA)
    sizes = [records.binner.items_of(column, 1, limits.STRATA).values for column in others]
    is_slow = bool(numbers) and records.ledger.used > _FEW_RECORDS
    is_many = is_slow and prod([*sizes, 4 ** len(numbers)]) > _FEW_STRATA
    return is_many or prod([*(size + 1 for size in sizes), 6 ** len(numbers)]) >= 2**62


def _covered(records: Records, counts: Counts, stratified: Stratified, settings: Settings) -> float:
    """Give the least share of any group that is in strata with some of its reference."""
    least, everyone = settings.judging.min_group, np.zeros(1, dtype=np.int64)
    best = least if "best" in settings.roles.reference else None
    groups = list(groups_of(counts, records.partitions, best))
    rows = Rows.joined([Rows.of(i, g, everyone, by_clift=False) for i, g in enumerate(groups)])
    rows = rows[reach(rows.tables, least)]
    strata = strata_of(rows, groups, stratified)
    return float(divide(strata.sum(strata.tables.n1), rows.tables.n1).min(initial=1))
