"""Raw rates where records come in clusters. The exact tests stand as a floor."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.stats import evidence
from faircube.engine.stats.evidence import CandidateReferences, Criterion, Evidence, ThresholdTest
from faircube.engine.stats.tables import ContingencyTables, Floats, divide
from faircube.engine.stats.wald import Estimate, RatePair, Standing, criterion_test

# With fewer, a measured design effect is too uncertain, and the worst case is taken.
MANY_CLUSTERS = 50


@dataclass(frozen=True)
class ClusteredRates:
    """The two rates of each comparison, with cluster-robust variances.

    With `design_effects`, as [side, comparison], the exact test is run again on smaller counts.
    """

    rates: RatePair
    design_effects: Floats | None = None

    @classmethod
    def of(cls, rates: RatePair, tables: ContingencyTables, sizes: Floats) -> ClusteredRates:
        """`sizes` is [comparison, side]: the sum of the clusters' squared sizes."""
        a1, n1, a2, n2 = tables.counts
        sides = {}
        for side, a, n, squared in (("1", a1, n1, sizes[:, 0]), ("2", a2, n2, sizes[:, 1])):
            # A rate of 0 or 1 shows no spread. Each cluster then counts once, with padding.
            is_flat, effective = (a == 0) | (a == n), n * n / squared
            padded = (a / n * effective + 1) / (effective + 2)
            sides[f"p{side}"] = np.where(is_flat, padded, a / n)
            spread = padded * (1 - padded) / effective
            sides[f"v{side}"] = np.where(is_flat, spread, getattr(rates, f"v{side}"))
        return cls(replace(rates, **sides))

    def deflating(
        self, tables: ContingencyTables, sizes: Floats, clusters: Floats
    ) -> ClusteredRates:
        """For a search, where a large-sample test alone is too bold."""
        a, n = np.array([tables.a1, tables.a2]), np.array([tables.n1, tables.n2])
        measured = divide(np.array([self.rates.v1, self.rates.v2]) * n**3, a * (n - a))
        is_unsure = (clusters < MANY_CLUSTERS) | (a == 0) | (a == n)
        return replace(self, design_effects=np.fmax(np.where(is_unsure, sizes.T / n, measured), 1))

    def _deflated_p(self, criterion: Criterion, candidates: CandidateReferences) -> Floats | float:
        if self.design_effects is None:
            return 0
        first, second = np.repeat(self.design_effects, candidates.sizes, axis=1)
        a1, n1, a2, n2 = candidates.tables.counts
        m1, m2 = np.ceil(n1 / first), np.ceil(n2 / second)
        tables = ContingencyTables(a1=np.rint(a1 / n1 * m1), n1=m1, a2=np.rint(a2 / n2 * m2), n2=m2)
        return evidence.weigh_one(criterion, replace(candidates, tables=tables), 0, "wald").p

    @property
    def gap(self) -> Estimate:
        return self.rates.estimate("slift_d")

    def weigh(
        self, criteria: list[Criterion], candidates: CandidateReferences, level: float, method: str
    ) -> Evidence:
        standing = Standing.where(np.ones(len(candidates), dtype=bool), candidates.choices)

        def wider(criterion: Criterion) -> ThresholdTest:
            exact = evidence.weigh_one(criterion, candidates, level, method)
            if not level:
                return exact
            sides = [side.estimate(criterion.kind.base) for side in criterion.sides(self.rates)]
            robust = criterion_test(criterion, sides, level, standing)
            return replace(
                exact,
                lower=np.minimum(exact.lower, robust.lower),
                upper=np.maximum(exact.upper, robust.upper),
                p=np.maximum(
                    np.maximum(exact.p, robust.p), self._deflated_p(criterion, candidates)
                ),
                past=exact.past & robust.past,
                safe=exact.safe & robust.safe,
            )

        return evidence.combine(criteria, [wider(criterion) for criterion in criteria])

    def gap_p(self, criteria: list[Criterion], candidates: CandidateReferences) -> Floats:
        robust = self.gap.gap_p(either_way=criteria[0].kind.is_max) * candidates.choices
        return np.maximum(evidence.gap_p(criteria, candidates), np.minimum(robust, 1))
