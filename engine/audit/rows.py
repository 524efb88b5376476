"""The comparisons to judge: each is a group, its reference and a context."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from faircube.engine.counting.comparisons import REST, Group
from faircube.engine.stats.evidence import CandidateReferences
from faircube.engine.stats.measures import value
from faircube.engine.stats.tables import Bools, Columnar, ContingencyTables, Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Rows(Columnar):
    """Comparisons, each of a group with its reference in one context."""

    group: Ints
    context: Ints
    reference: Ints
    tables: ContingencyTables
    clift: Floats
    elift: Floats
    elift_d: Floats
    candidates: CandidateReferences

    @classmethod
    def of(cls, index: int, group: Group, contexts: Ints, *, by_clift: bool) -> Self:
        references = group.references(contexts)
        tables = group.tables(contexts, references)
        clift = value("slift", group.tables(contexts, group.best_other(contexts, 1)))
        # The elifts' base rate is that of everyone, which only the rest adds up to.
        rest = group.tables(contexts, np.full(len(contexts), REST)) if group.is_chosen else tables
        has_rest = (rest.n2 > 0) & (group.is_chosen or group.fixed_reference == REST)
        least = 1 if by_clift else group.best
        return cls(
            group=np.full(len(contexts), index),
            context=contexts,
            reference=references,
            tables=tables,
            clift=np.full(len(contexts), np.nan)
            if group.split.partition.is_intersection
            else clift,
            elift=np.where(has_rest, value("elift", rest), np.nan),
            elift_d=np.where(has_rest, value("elift_d", rest), np.nan),
            candidates=CandidateReferences.among(*group.others(contexts, least))
            if least
            else CandidateReferences.single(tables, group.choices),
        )

    def __getitem__(self, kept: Bools) -> Rows:
        return self if kept.all() else super().__getitem__(kept)


def reach(tables: ContingencyTables, min_group: int) -> Bools:
    return (tables.n1 >= min_group) & (tables.n2 >= min_group)
