"""Headlines: the few flagged contexts whose gap is stronger than that of their surroundings.

A gap in one pocket flags every context that overlaps it, and a uniform gap flags them all.
docs/methods.md gives the five steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from faircube.engine.backends.database import Database
from faircube.engine.counting.comparisons import REST, Group
from faircube.engine.counting.contexts import NO_PARENT, Contexts
from faircube.engine.counting.overlaps import Overlaps
from faircube.engine.records.groups import UNKNOWN
from faircube.engine.stats.contrast import contrast
from faircube.engine.stats.measures import value
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, Ints
from faircube.engine.stats.threshold_tests import score_z
from faircube.sql.encoded import Layout

MOST_CANDIDATES = 50


@dataclass(frozen=True)
class Headlines:
    """Positions among a group's flagged contexts, and how strongly each stands out."""

    rows: list[int] = field(default_factory=list)
    strength: list[float] = field(default_factory=list)
    truncated: bool = False


@dataclass(frozen=True, kw_only=True)
class HeadlineRule:
    """Picks a group's headlines from its flagged contexts."""

    db: Database
    layout: Layout
    contexts: Contexts
    critical: float

    def choose(self, group: Group, flagged: Ints, references: Ints) -> Headlines:
        inside = group.tables(flagged, references)
        # A max variant also flags groups that are treated better; those are read backwards.
        turned = value("slift_d", inside) < 0

        def against(wider: Ints) -> Floats:
            outside = group.tables(wider, references) - inside
            return _directed_contrast(inside, outside, turned)

        stands_out = np.ones(len(flagged), dtype=bool)
        for parents in self.contexts.parents[flagged].T:
            real = parents != NO_PARENT
            stands_out &= ~real | (against(np.where(real, parents, 0)) >= self.critical)
        strength = against(np.zeros_like(flagged))
        ranked = np.flatnonzero(stands_out)
        ranked = ranked[np.argsort(-strength[ranked], kind="stable")]
        best = ranked[:MOST_CANDIDATES]
        if len(best) > 1:
            overlaps = _Candidates(self, group, flagged[best], references[best], turned[best])
            best = best[overlaps.distinct()]
        return Headlines(best.tolist(), strength[best].tolist(), len(ranked) > MOST_CANDIDATES)


def strongest(tables: ContingencyTables, ratio: float) -> Headlines:
    """The one context to show when none stands out and the overall gap does not explain them."""
    sides = [tables, tables.favourable().swapped()]
    if (value("slift_d", tables) < 0).any():
        sides += [side.swapped() for side in sides]
    z = np.nan_to_num(np.fmax.reduce([score_z(side, ratio) for side in sides]), nan=-np.inf)
    return Headlines([int(z.argmax())], [-np.inf])


def _directed_contrast(
    inside: ContingencyTables, outside: ContingencyTables, turned: Bools
) -> Floats:
    z = contrast(inside, outside)
    if turned.any():
        z[turned] = contrast(inside[turned].swapped(), outside[turned].swapped())
    return z


class _Candidates:
    """A group's tables within any mix of the candidates."""

    def __init__(
        self, rule: HeadlineRule, group: Group, candidates: Ints, references: Ints, turned: Bools
    ) -> None:
        self._critical, self._turned = rule.critical, turned
        patterns = Overlaps(rule.db, rule.layout, rule.contexts, candidates)
        self._items, self._members = patterns.items, patterns.holding
        self._n, self._adverse = patterns.n, patterns.adverse
        part = group.split.partition.part_of_cell[np.searchsorted(rule.layout.cells, patterns.cell)]
        self._in_group = part == group.part
        rest = (part != UNKNOWN) & ~self._in_group
        self._in_reference = [rest if each == REST else part == each for each in references]

    def distinct(self) -> list[int]:
        """The candidates that stand out by their own records, and not by each other's."""
        kept: list[int] = []
        for candidate in range(len(self._items)):
            if self._stands_out(candidate, kept):
                kept.append(candidate)
        for candidate in kept[::-1]:
            if not self._stands_out(candidate, [other for other in kept if other != candidate]):
                kept.remove(candidate)
        return kept

    def _stands_out(self, candidate: int, others: Sequence[int]) -> bool:
        items = self._items[candidate]
        left = self._members(frozenset())
        for other in others:
            if not self._items[other] <= items:
                left &= ~self._members(self._items[other])
        inside = self._table(candidate, left & self._members(items))
        turned = self._turned[[candidate]]
        parents = (self._table(candidate, left & self._members(items - {item})) for item in items)
        return all(
            _directed_contrast(inside, parent - inside, turned)[0] >= self._critical
            for parent in parents
        )

    def _table(self, candidate: int, members: Bools) -> ContingencyTables:
        group, reference = members & self._in_group, members & self._in_reference[candidate]
        return ContingencyTables.of(
            a1=self._adverse[group].sum(),
            n1=self._n[group].sum(),
            a2=self._adverse[reference].sum(),
            n2=self._n[reference].sum(),
        )
