"""The least change to a rule's adverse count that leaves it not discriminatory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from faircube.engine.stats.evidence import CandidateReferences, Criterion, is_past
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, Ints

# A lower limit need not fall steadily, so changes are tried one by one up to this size. Counts
# that need more are large enough for it to be steady, and are bisected.
_SCANNED = 4096
_TABLES = 500_000


@dataclass(frozen=True)
class Standard:
    """What makes a table discriminatory."""

    criteria: Sequence[Criterion]
    level: float
    interval: str

    def breached(self, candidates: CandidateReferences) -> Bools:
        each = [is_past(c, candidates, self.level, self.interval) for c in self.criteria]
        return np.asarray(np.logical_or.reduce(each))


def direct_deltas(candidates: CandidateReferences, standard: Standard) -> Floats:
    """How many of the group's a1 adverse decisions to take away; NaN where none will do."""

    def breached(rows: Ints, delta: Floats) -> Bools:
        taken = candidates.take(rows)
        a1, n1, a2, n2 = taken.tables.counts
        moved = ContingencyTables(a1=a1 - np.repeat(delta, taken.sizes), n1=n1, a2=a2, n2=n2)
        return standard.breached(CandidateReferences.among(moved, taken.sizes))

    a1, n1, a2, n2 = candidates.tables.counts
    first = np.cumsum(candidates.sizes) - candidates.sizes
    return _least(breached, a1[first], n1[first], candidates.reduce(np.minimum, a2 / n2), standard)


def estimated(
    proxy: ContingencyTables, beta1: Floats, beta2: Floats, model: str
) -> ContingencyTables:
    """The hidden group's table, from its proxy's. `paper` gives the rest the non-proxy's rate."""
    b1, m1, b2, m2 = proxy.counts
    r1, r2, n1 = b1 / m1, b2 / m2, beta2 * m1 / beta1
    n2 = m1 + m2 - n1
    inside = 0 if model == "paper" else (1 - beta2) * m1 / n2
    return ContingencyTables(
        a1=n1 * (beta1 * r1 + (1 - beta1) * r2),
        n1=n1,
        a2=n2 * (inside * r1 + (1 - inside) * r2),
        n2=n2,
    )


def proxy_deltas(
    proxy: ContingencyTables, beta1: Floats, beta2: Floats, model: str, standard: Standard
) -> Floats:
    """The same for the proxy's b1. The estimate is fractional, so it has no exact interval."""
    method = "wald" if standard.interval == "wald" else "plus4"
    standard = Standard(standard.criteria, standard.level, method)

    def breached(rows: Ints, delta: Floats) -> Bools:
        b1, m1, b2, m2 = proxy[rows].counts
        moved = ContingencyTables(a1=b1 - delta, n1=m1, a2=b2, n2=m2)
        return standard.breached(
            CandidateReferences.single(estimated(moved, beta1[rows], beta2[rows], model))
        )

    return _least(breached, proxy.a1, proxy.n1, proxy.a2 / proxy.n2, standard)


def _least(
    breached: Callable[[Ints, Floats], Bools],
    adverse: Floats,
    size: Floats,
    other_rate: Floats,
    standard: Standard,
) -> Floats:
    both_ways = any(criterion.kind.is_max for criterion in standard.criteria)
    steps = np.arange(_SCANNED + 1.0)
    if both_ways:
        steps = np.column_stack([steps, -steps]).ravel()[1:]
    reach = np.maximum(adverse, (size - adverse) * both_ways)
    deltas, left, done = np.full(len(size), np.nan), np.arange(len(size)), 0
    while left.size and done < len(steps):
        tried = steps[done : done + max(min(done, _TABLES // len(left)), 1)]
        after = adverse[left, None] - tried
        row, step = np.nonzero((after >= 0) & (after <= size[left, None]))
        safe = np.zeros(after.shape, dtype=bool)
        safe[row, step] = ~breached(left[row], tried[step])
        solved = safe.any(axis=1)
        deltas[left[solved]] = tried[safe[solved].argmax(axis=1)] + 0
        left, done = left[~solved], done + len(tried)
        left = left[reach[left] >= np.abs(tried[-1])]
    if not left.size:
        return deltas
    far = (adverse - np.floor(size * other_rate))[left]
    left, far = left[fits := (np.abs(far) > _SCANNED) & ~breached(left, far)], far[fits]
    near = np.sign(far) * _SCANNED
    while (np.abs(far - near) > 1).any():
        middle = np.trunc((far + near) / 2)
        still = breached(left, middle)
        near, far = np.where(still, middle, near), np.where(still, far, middle)
    deltas[left] = far
    return deltas
