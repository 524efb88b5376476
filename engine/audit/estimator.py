"""The seam between a method of comparison and the audit that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from faircube.engine.audit.findings import VERDICTS
from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.strata import Stratified
from faircube.engine.regression.analysis import Finding
from faircube.engine.regression.samples import Compared
from faircube.engine.regression.terms import Control
from faircube.engine.settings.options import Judging
from faircube.engine.stats.cautions import Caution, Judged
from faircube.engine.stats.evidence import Criterion, Evidence
from faircube.engine.stats.tables import Floats, Ints
from faircube.engine.stats.verdicts import judge_planned
from faircube.engine.stats.wald import Estimate

# What either like-for-like method adds to the findings.
CONTROLLED = {
    **{
        f"controlled_{name}{end}": pl.Float64
        for name in ("slift", "impact", "olift", "gap")
        for end in ("", "_lower", "_upper")
    },
    **dict.fromkeys(["controlled_p", "controlled_shortfall", "marginal_effect"], pl.Float64),
    "controlled_method": pl.String,
    "records_compared": pl.Int64,
    "log_likelihood": pl.Float64,
}


@dataclass(frozen=True, kw_only=True)
class Family:
    """Comparisons that are tested together. `size` also counts those that are not in `rows`.

    Attributes:
        compared: For comparisons that are tested in full, where their records are.
        least_share: A like-for-like verdict needs this share of the group to be compared.
        controls: The terms of a regression.
        clustered: The raw comparison, with cluster-robust errors.
        shares: Of alpha, as logarithms, in a refined search.
    """

    rows: Rows
    groups: Sequence[Group]
    size: int
    is_planned: bool
    stratified: Stratified | None = None
    compared: Compared | None = None
    least_share: float = 0
    controls: Sequence[Control] = ()
    clustered: Finding | None = None
    shares: Floats | None = None

    @property
    def is_searched(self) -> bool:
        """Were they picked out by a search, which reaches far into the tail of each test?"""
        return bool(self.compared and self.compared.layout)

    def judge(self, evidence: Evidence, gap_p: Floats, judging: Judging, caution: Ints) -> Judged:
        allowance = self.size, judging.level, judging.multiplicity
        _, verdicts, shown = judge_planned(evidence, gap_p, *allowance)
        p = np.maximum(gap_p, evidence.p_value)
        return Judged(verdicts, shown, caution, p, evidence.value_past).capped()


class Estimator(ABC):
    """A way to test comparisons. `name` is what a case calls it."""

    name: ClassVar[str]

    @abstractmethod
    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        """A row for each comparison."""

    @abstractmethod
    def method(self, judging: Judging) -> str:
        """How it reaches a flag, as a report tells it."""


def verdict_columns(judged: Judged) -> dict[str, pl.Series]:
    names = pl.Series([None if each is Caution.NONE else each.name.lower() for each in Caution])
    return {
        "controlled_rank": pl.Series(judged.verdicts, dtype=pl.Int8),
        "controlled_verdict": VERDICTS.gather(judged.verdicts),
        "verdict_p": pl.Series(judged.p),
        "verdict_value_past": pl.Series(judged.value_past),
        "gap_shown": pl.Series(judged.gap_shown),
        "caution": names.gather(judged.caution),
    }


def cluster_columns(finding: Finding) -> dict[str, pl.Series]:
    effects = finding.effects
    return {
        "clusters": pl.Series(effects.clusters, nan_to_null=True).cast(pl.Int64),
        "fewest_clusters": pl.Series(effects.fewest_clusters, nan_to_null=True).cast(pl.Int64),
        "design_effect": pl.Series(effects.design_effect, nan_to_null=True),
    }


def estimate_columns(gap: Estimate, other_error: Floats | float = 0) -> dict[str, pl.Series]:
    """What a test of whether gaps differ needs. A decision's gap is its odds ratio."""
    columns = {
        "centre": gap.centre,
        "error": gap.error,
        "cautious_error": np.fmax(gap.error, other_error),
        "freedom": gap.freedom + np.zeros_like(gap.error),
    }
    return {name: pl.Series(values) for name, values in columns.items()}


def flag_rule(judging: Judging, test: str) -> str:
    """The end of a sentence on when a result is flagged."""
    if not judging.level:
        return "is judged by its value alone, with no allowance for chance."
    rule = f"is flagged if its whole {judging.level * 100:g}% interval is past the threshold"
    if judging.multiplicity == "none":
        return f"{rule}. No further test is made, and no allowance for the number of comparisons."
    return f"{rule}, and {test} confirms that."
