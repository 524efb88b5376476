"""Headlines: the few flagged contexts whose gap is stronger than that of their surroundings.

A gap in one pocket flags every context that overlaps it, and a uniform gap flags them all.
docs/methods.md gives the steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from faircube.engine.backends.database import Database
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import NO_PARENT, Contexts
from faircube.engine.counting.overlaps import Overlaps
from faircube.engine.counting.parts import Parts
from faircube.engine.search.family import SearchFamily
from faircube.engine.search.screening import Screening
from faircube.engine.search.surroundings import stratified_contrast
from faircube.engine.stats.budget import score
from faircube.engine.stats.contrast import critical_z
from faircube.engine.stats.screens import RateScreen, turned
from faircube.engine.stats.tables import Bools, Columnar, Floats, Ints
from faircube.sql.encoded import Layout

MOST_CANDIDATES = 50


@dataclass(frozen=True, kw_only=True)
class Candidates(Columnar):
    """One group's contexts. `share` is each one's of alpha, as a logarithm.

    `refitted` is the z-score of its own like-for-like fit against that of all the records. That and
    a `design_effect` are NaN where they are not known.
    """

    context: Ints
    reference: Ints
    share: Floats
    design_effect: Floats
    refitted: Floats


def candidates_of(family: SearchFamily, own: Ints) -> Candidates:
    """Make candidates of the comparisons at these positions, from their counts alone."""
    unknown = np.full(len(own), np.nan)
    return Candidates(
        context=family.rows.context[own],
        reference=family.rows.reference[own],
        share=family.shares[own],
        design_effect=unknown,
        refitted=unknown,
    )


@dataclass(frozen=True)
class Headlines:
    """Positions among the candidates, and how strongly each stands out.

    `standing` has all that stand out, the strongest first, whether or not they overlap.
    """

    rows: list[int] = field(default_factory=list)
    strength: list[float] = field(default_factory=list)
    standing: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class HeadlineRule:
    """Picks a group's headlines from its flagged contexts. A refined search has `parts`."""

    db: Database
    layout: Layout
    contexts: Contexts
    groups: Sequence[Group]
    screening: Screening
    alpha: float
    parts: Parts | None

    def choose(self, group: int, candidates: Candidates) -> Headlines:
        critical, least = critical_z(self.alpha, candidates.share), np.full(len(candidates), np.inf)
        for parents in self.contexts.parents[candidates.context].T:
            z = self.against(group, candidates, np.maximum(parents, 0))
            least = np.where(parents == NO_PARENT, least, np.minimum(least, z))
        strength = z = self.against(group, candidates, np.zeros_like(candidates.context))
        if self.parts:
            sides = self._sides(group, candidates, np.zeros_like(candidates.context))
            strength = score(self.screening.screen.strength(*sides), candidates.share)
        _, is_turned = self.inside(group, candidates)
        least[np.where(is_turned, -1, 1) * candidates.refitted < critical] = -np.inf
        ranked = np.argsort(-strength, kind="stable")
        if self.parts:
            # Were the best held to the full bar on every item, a diluted parent would be named.
            lower = critical_z(self.alpha, -np.log([len(self.contexts.item_predicates)]))
            leader = ranked[((z >= critical) & (least >= lower))[ranked]][:1]
            leader = leader[self.contexts.depth[candidates.context[leader]] > 1]
            critical[leader] = np.minimum(critical[leader], lower)
        standing = ranked[(least >= critical)[ranked]]
        best = standing[:MOST_CANDIDATES]
        if len(best) > 1:
            best = best[self._distinct(group, candidates[best], critical[best])]
        else:
            best = best[self._stratified(group, candidates[best]) >= critical[best]]
        return Headlines(best.tolist(), strength[best].tolist(), standing.tolist())

    def _distinct(self, group: int, candidates: Candidates, critical: Floats) -> list[int]:
        """Keep those that stand out within like parts, and by their own records."""
        overlapping, every = (
            _Overlapping(self, group, candidates, critical),
            np.arange(len(critical)),
        )
        # Each costs a pass, so all are tested only if one of those that would be taken fails.
        taken = np.array(overlapping.in_turn(every.tolist()), dtype=int)
        if (self._stratified(group, candidates[taken]) >= critical[taken]).all():
            return overlapping.needed(taken.tolist())
        passing = every[self._stratified(group, candidates) >= critical]
        return overlapping.needed(overlapping.in_turn(passing.tolist()))

    def strongest(self, group: int, candidates: Candidates) -> Headlines:
        """Pick the flag to show when none stands out and the overall gap does not explain them."""
        inside, is_turned = self.inside(group, candidates)
        z = self.screening.screen.past(turned(inside, is_turned))
        if self.parts:
            z = score(z, candidates.share)
        return Headlines([int(z.argmax())], [-np.inf])

    def inside(self, group: int, candidates: Candidates) -> tuple[Floats, Bools]:
        sums = self.groups[group].sums(candidates.context, candidates.reference)
        return sums, self.screening.is_turned(sums)

    def against(self, group: int, candidates: Candidates, wider: Ints) -> Floats:
        """Contrast each candidate with the remainder of a wider context."""
        return self.screening.screen.contrast(*self._sides(group, candidates, wider))

    def _sides(self, group: int, candidates: Candidates, wider: Ints) -> tuple[Floats, Floats]:
        inside, is_turned = self.inside(group, candidates)
        outside = self.groups[group].sums(wider, candidates.reference) - inside
        sides = turned(inside, is_turned), turned(outside, is_turned)
        return self.screening.deflated(group, *sides, candidates.design_effect)

    def _stratified(self, group: int, candidates: Candidates) -> Floats:
        screen = self.screening.screen
        if not (self.parts and len(candidates) and isinstance(screen, RateScreen)):
            return np.full(len(candidates), np.inf)
        outside = np.full(len(candidates), self.screening.design_effects.get(group, 1))
        inside = np.where(np.isnan(candidates.design_effect), outside, candidates.design_effect)
        return stratified_contrast(
            self.parts,
            self.contexts,
            self.groups[group],
            screen,
            rows=candidates.context,
            references=candidates.reference,
            is_turned=self.inside(group, candidates)[1],
            design_effects=np.column_stack([inside, outside]),
        )


class _Overlapping:
    """A group's sums within any mix of the candidates."""

    def __init__(
        self, rule: HeadlineRule, group: int, candidates: Candidates, critical: Floats
    ) -> None:
        self._screening, self._group = rule.screening, group
        self._critical, self._candidates = critical, candidates
        _, self._is_turned = rule.inside(group, candidates)
        self._patterns = Overlaps(rule.db, rule.layout, rule.contexts, candidates.context)
        cells = self._patterns.cell
        self._sides = [rule.groups[group].sides(cells, each) for each in candidates.reference]

    def in_turn(self, candidates: list[int]) -> list[int]:
        """Take each that stands out without the records of those taken before it."""
        kept: list[int] = []
        for candidate in candidates:
            if self._stands_out(candidate, kept):
                kept.append(candidate)
        return kept

    def needed(self, kept: list[int]) -> list[int]:
        """Drop, from the last, each that stands out only by the others' records."""
        for candidate in kept[::-1]:
            if not self._stands_out(candidate, [other for other in kept if other != candidate]):
                kept.remove(candidate)
        return kept

    def _stands_out(self, candidate: int, others: Sequence[int]) -> bool:
        items_of, holding = self._patterns.items, self._patterns.holding
        items, left = items_of[candidate], holding(())
        for other in others:
            if not items_of[other] <= items:
                left &= ~holding(items_of[other])
        inside = self._sums(candidate, left & holding(items))
        parents = (self._sums(candidate, left & holding(items - {item})) for item in items)
        own = self._candidates.design_effect[[candidate]]
        pairs = (self._screening.deflated(self._group, inside, x - inside, own) for x in parents)
        critical = self._critical[candidate]
        return all(self._screening.screen.contrast(*pair)[0] >= critical for pair in pairs)

    def _sums(self, candidate: int, members: Bools) -> Floats:
        sides = (self._patterns.kinds[:, members & side] for side in self._sides[candidate])
        sums = np.stack([side.sum(axis=1, keepdims=True) for side in sides], axis=1)
        return turned(sums, self._is_turned[candidate])
