"""The one source of every verdict, and of every "significant"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Evidence
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import Bools, Floats, Ints
from faircube.engine.stats.verdicts import Caution, Verdict


@dataclass(frozen=True, kw_only=True)
class Tests:
    """The tests of some comparisons, each taken alone.

    Attributes:
        evidence: Of each gap against the threshold.
        gap_p: Of no gap, in the direction that is judged.
        two_sided: Of no gap, either way. It is the p-value that is printed.
        is_against: The gap is one that harms the group.
        checks: Other tests that a flag must pass too, each with the caution for failing it.
        is_lopsided: The two sides lost unlike shares of their records.
        is_uneven: The strata's gaps pass the threshold, if weighed by the group's records in each.
        unsized_p: Of a gap against the group whose size has no estimate, or else NaN.
        fallback: Tests that can flag such a gap.
        repeats: The same tests with repeated people allowed for. A verdict must be theirs too.
        as_counts: The same were the weights counts, if nothing says that they are not.
    """

    evidence: Evidence
    gap_p: Floats | float = 0
    caution: Ints | Caution = Caution.NONE
    two_sided: Floats | float = np.nan
    is_against: Bools | bool = False
    checks: Sequence[tuple[Caution, Tests]] = ()
    is_lopsided: Bools | bool = False
    is_uneven: Bools | bool = False
    unsized_p: Floats | float = np.nan
    fallback: Tests | None = None
    repeats: Tests | None = None
    as_counts: Tests | None = None


@dataclass(frozen=True)
class Allowance:
    """How chance is allowed for in a family of `size` comparisons.

    A planned one is tested at alpha / size: first for a gap, and then against the threshold. A
    stepwise family is adjusted by --multiplicity, or by its `shares` of alpha, as logarithms. A
    shortlist from a search is judged as if each were alone, and then adjusted in that way.
    """

    judging: Judging
    size: int
    family: Literal["planned", "stepwise", "shortlist"] = "planned"
    shares: Floats | None = None

    @property
    def alpha(self) -> float:
        return 1 - self.judging.level

    @property
    def gap_alpha(self) -> float:
        """The one-sided p-value at which a planned gap is significant."""
        return self.alpha / max(2, 1 if self.judging.multiplicity == "none" else self.size)

    def adjust(self, p: Floats) -> Floats:
        method = self.judging.multiplicity
        if self.family != "planned" or method == "none":
            return adjusted(p, method, self.size, self.shares)
        return np.minimum(self.size * p, 1)


@dataclass(frozen=True, kw_only=True)
class Judged:
    """The verdicts of some comparisons.

    Attributes:
        p, p_adjusted: The largest p-value of the tests that a flag must pass; and in its family.
        gap_shown: The one-sided test of no gap passed, in its family.
        shows_gap: So did the two-sided one. Under a max measure that gap can run either way.
        significant: And it is against the group. None if that is not asked.
    """

    verdicts: Ints
    caution: Ints
    p: Floats
    p_adjusted: Floats
    value_past: Bools
    gap_shown: Bools
    shows_gap: Bools
    significant: Bools | None = None


def judge(tests: Tests, allowance: Allowance) -> Judged:
    """Give each comparison its verdict, and say whether it has a significant gap."""
    if allowance.family == "shortlist":
        alone = Allowance(replace(allowance.judging, multiplicity="holm"), 1)
        return _within_search(judge(tests, alone), allowance)
    if tests.repeats:
        both = replace(tests, repeats=None), tests.repeats
        return _agreed(*(judge(x, allowance) for x in both), caution=Caution.REPEATED_PEOPLE)
    if tests.as_counts:
        both = tests.as_counts, replace(tests, as_counts=None)
        return _agreed(*(judge(x, allowance) for x in both), caution=Caution.WEIGHT_KIND)
    judged = _weighed(tests, allowance)
    for caution, check in tests.checks:
        judged = _checked(judged, _weighed(check, allowance), caution)
    level, verdicts = allowance.judging.level, judged.verdicts
    is_unsized = (allowance.size * tests.unsized_p <= allowance.alpha) & bool(level)
    judged = replace(judged, verdicts=np.where(is_unsized, Verdict.LEAD, verdicts))
    if tests.fallback:
        other = _weighed(tests.fallback, allowance)
        is_shown = is_unsized & (other.verdicts == Verdict.FLAGGED)
        judged = replace(
            judged,
            verdicts=np.where(is_shown, Verdict.FLAGGED, judged.verdicts),
            p=np.where(is_shown, other.p, judged.p),
            value_past=judged.value_past | is_shown,
        )
    doubt = np.where(tests.is_uneven & (verdicts == Verdict.WITHIN), Caution.UNEVEN, Caution.NONE)
    doubt = np.where(tests.is_lopsided, Caution.LOPSIDED, doubt)
    shows_gap = judged.gap_shown & (tests.two_sided <= allowance.alpha) & bool(level)
    return replace(
        judged,
        verdicts=_capped(judged.verdicts, doubt),
        caution=np.minimum(judged.caution, doubt),
        shows_gap=shows_gap,
        significant=shows_gap & tests.is_against if level else None,
    )


def _weighed(tests: Tests, allowance: Allowance) -> Judged:
    """Judge by one test, with none of its checks."""
    evidence, is_allowed_for = tests.evidence, allowance.judging.multiplicity != "none"
    gap_p = np.broadcast_to(tests.gap_p, len(evidence))
    p = np.maximum(gap_p, evidence.p_value)
    p_adjusted = allowance.adjust(p if is_allowed_for else evidence.p_value)
    # A search tests no gap apart from its size, and sorting its many p-values again would be slow.
    gap_shown = (allowance.adjust(gap_p) if np.ndim(tests.gap_p) else p_adjusted) <= allowance.alpha
    is_planned = allowance.family == "planned" and is_allowed_for
    verdicts = np.select(
        [
            ~evidence.defined,
            evidence.past & ((p_adjusted <= allowance.alpha) | (not is_allowed_for)),
            evidence.past | (evidence.value_past & gap_shown & is_planned),
            evidence.safe,
        ],
        [Verdict.NONE, Verdict.FLAGGED, Verdict.LEAD, Verdict.WITHIN],
        Verdict.INCONCLUSIVE,
    )
    caution = np.broadcast_to(tests.caution, len(evidence))
    gap_shown &= caution == Caution.NONE
    return Judged(
        verdicts=_capped(verdicts, caution),
        caution=caution,
        p=p,
        p_adjusted=p_adjusted,
        value_past=evidence.value_past,
        gap_shown=gap_shown,
        shows_gap=gap_shown,
    )


def _capped(verdicts: Ints, caution: Ints) -> Ints:
    """Weaken each verdict that cannot be trusted, so that it confirms and rules out nothing."""
    weakened = np.where(verdicts <= Verdict.LEAD, Verdict.LEAD, Verdict.INCONCLUSIVE)
    return np.select(
        [caution <= Caution.GROUP_GIVEN_AWAY, caution < Caution.NONE],
        [Verdict.INCONCLUSIVE, weakened],
        verdicts,
    )


def _checked(judged: Judged, other: Judged, caution: Caution) -> Judged:
    """Withdraw each flag and each gap that does not hold under another test too."""
    falls = (judged.verdicts == Verdict.FLAGGED) & (other.verdicts != Verdict.FLAGGED)
    fades = judged.gap_shown & ~other.gap_shown
    doubt = np.where(falls | fades, caution, Caution.NONE)
    return replace(
        judged,
        verdicts=np.where(falls, Verdict.LEAD, judged.verdicts),
        gap_shown=judged.gap_shown & other.gap_shown,
        caution=np.minimum(judged.caution, doubt),
        p=np.maximum(judged.p, other.p),
    )


def _agreed(judged: Judged, wider: Judged, *, caution: Caution) -> Judged:
    """Withhold each verdict, and each gap, that the wider errors would change."""
    differs = (judged.verdicts != wider.verdicts) | (judged.shows_gap != wider.shows_gap)
    return replace(
        wider,
        verdicts=np.where(differs, Verdict.NONE, wider.verdicts),
        caution=np.where(differs, caution, wider.caution),
    )


def _within_search(alone: Judged, allowance: Allowance) -> Judged:
    """Allow for the search. A lead is then past the threshold taken alone, or has a caution."""
    p_adjusted = allowance.adjust(np.nan_to_num(alone.p, nan=1))
    falls = (alone.verdicts == Verdict.FLAGGED) & (p_adjusted > allowance.alpha)
    is_weak = (alone.verdicts == Verdict.LEAD) & (alone.caution == Caution.NONE)
    verdicts = np.select([falls, is_weak], [Verdict.LEAD, Verdict.INCONCLUSIVE], alone.verdicts)
    # A search picks contexts for their gaps, so their own p-values say little.
    unknown = np.zeros_like(alone.shows_gap)
    return replace(
        alone, verdicts=verdicts, p_adjusted=p_adjusted, shows_gap=unknown, significant=None
    )
