"""Why a large-sample result is not taken at its face."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from faircube.engine.stats.tables import Bools, Floats, Ints, divide
from faircube.engine.stats.verdicts import Verdict

# The shares left out must differ by this much, and by more than chance at 1%.
_LOPSIDED_SHARE, _LOPSIDED_Z = 0.05, 2.576


class Caution(IntEnum):
    """The first three leave a verdict inconclusive. The others cap it at a lead."""

    TOO_FEW_COMPARABLE = 0
    CONTROLS_DECIDE = 1
    GROUP_GIVEN_AWAY = 2
    TOO_MANY_TERMS = 3
    SEPARATION = 4
    FEW_CLUSTERS = 5
    FEW_EVENTS = 6
    FLEXIBLE_FIT = 7
    SKEWED = 8
    MAY_HIDE_GAP = 9
    LOPSIDED = 10
    MIXED_BASES = 11
    NONE = 12


@dataclass(frozen=True)
class Judged:
    """Planned verdicts, whether each shows a gap, and any caution.

    `p` is the largest p-value, taken alone, of the tests that a flag must pass.
    """

    verdicts: Ints
    gap_shown: Bools
    caution: Ints
    p: Floats
    value_past: Bools

    def capped(self) -> Judged:
        """A result that cannot be trusted neither confirms a gap nor rules one out."""
        is_void, is_weak = self.caution <= Caution.GROUP_GIVEN_AWAY, self.caution < Caution.NONE
        verdicts = np.select(
            [is_void, is_weak & (self.verdicts <= Verdict.LEAD), is_weak],
            [Verdict.INCONCLUSIVE, Verdict.LEAD, Verdict.INCONCLUSIVE],
            self.verdicts,
        )
        return replace(self, verdicts=verdicts, gap_shown=self.gap_shown & ~is_weak)

    def lopsided(self, used: Floats, left_out: Floats) -> Judged:
        """Settle no verdict where the two sides lost unlike shares. Both are [side, comparison]."""
        size = used + left_out
        shares, pooled = divide(left_out, size), divide(left_out.sum(axis=0), size.sum(axis=0))
        chance = _LOPSIDED_Z * np.sqrt(
            pooled * (1 - pooled) * divide(size * 0 + 1, size).sum(axis=0)
        )
        is_so = np.abs(shares[0] - shares[1]) >= np.maximum(chance, _LOPSIDED_SHARE)
        caution = np.minimum(self.caution, Caution.LOPSIDED)
        doubted = replace(self, caution=caution).capped().verdicts
        return replace(
            self,
            verdicts=np.where(is_so, doubted, self.verdicts),
            caution=np.where(is_so, caution, self.caution),
        )

    def checked_by(self, flexible: Judged) -> Judged:
        """A misjudged control can hide a gap as well as make one, so `within` must hold too."""
        guarded = self.guarded_by(flexible, Caution.FLEXIBLE_FIT)
        falls = (self.verdicts == Verdict.WITHIN) & (flexible.verdicts != Verdict.WITHIN)
        return replace(
            guarded,
            verdicts=np.where(falls, Verdict.INCONCLUSIVE, guarded.verdicts),
            caution=np.where(
                falls, np.minimum(guarded.caution, Caution.MAY_HIDE_GAP), guarded.caution
            ),
        )

    def guarded_by(self, other: Judged, caution: Caution) -> Judged:
        """A flag, and a gap, stand only if they hold under another test too."""
        falls = (self.verdicts == Verdict.FLAGGED) & (other.verdicts != Verdict.FLAGGED)
        fades = self.gap_shown & ~other.gap_shown
        return Judged(
            np.where(falls, Verdict.LEAD, self.verdicts),
            self.gap_shown & other.gap_shown,
            np.where(falls | fades, np.minimum(self.caution, caution), self.caution),
            np.maximum(self.p, other.p),
            self.value_past,
        )
