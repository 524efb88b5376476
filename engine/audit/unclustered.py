"""The second test of an audit that has repeated people, and cannot cluster by them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from faircube.engine.audit.judge import Tests
from faircube.engine.stats.evidence import Criterion, Evidence
from faircube.engine.stats.tables import Bools, Floats


def with_repeats(tests: Tests, effect: float, alpha: float, criteria: Sequence[Criterion]) -> Tests:
    """Add the same tests with variances so many times as large. A benchmark has no `criteria`."""
    if effect == 1:
        return tests
    evidence, stretch = tests.evidence, np.sqrt(effect)

    def one_sided(p: Floats | float) -> Floats:
        return np.asarray(np.maximum(ndtr(ndtri(np.maximum(p, 1e-300)) / stretch), p))

    two_sided = 2 * one_sided(tests.two_sided / 2)
    p = one_sided(evidence.p_value) if criteria else two_sided
    is_safe = _stays_within(evidence, stretch, criteria) if criteria else p <= alpha
    wider = replace(
        evidence, p_value=p, past=evidence.past & (p <= alpha), safe=evidence.safe & is_safe
    )
    gap_p = one_sided(tests.gap_p) if np.ndim(tests.gap_p) else tests.gap_p
    return replace(tests, repeats=replace(tests, evidence=wider, gap_p=gap_p, two_sided=two_sided))


def _stays_within(evidence: Evidence, stretch: float, criteria: Sequence[Criterion]) -> Bools:
    """Is the limit that is nearer the threshold still short of it, once it reaches further?"""
    is_within, value = np.zeros(len(evidence), dtype=bool), evidence.value
    for at, each in enumerate(criteria):
        sign, limit = (-1, evidence.lower) if each.kind.lower_is_worse else (1, evidence.upper)
        reached = value + stretch * (limit - value)
        is_within |= (evidence.criterion == at) & (sign * reached <= sign * each.threshold)
    return is_within
