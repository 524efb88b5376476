"""What an estimator gives: an array for each figure, with NaN where there is none."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import polars as pl

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.judge import Allowance, Judged, Tests, judge
from faircube.engine.regression.analysis import Predictor
from faircube.engine.regression.effects import Effects
from faircube.engine.regression.regress import Regressed
from faircube.engine.settings.options import Judging
from faircube.engine.stats.tables import Bools, Floats
from faircube.engine.stats.wald import Estimate, Figures


@dataclass(frozen=True, kw_only=True)
class StrataTests:
    """The tests of Cochran, Mantel and Haenszel, and of Breslow and Day."""

    cmh: Floats
    cmh_p: Floats
    breslow_day: Floats
    breslow_day_p: Floats
    lost: Floats


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """What holding the controls constant gives, beside the gap.

    Attributes:
        compared, compared1: The records that were compared, and the group's among them.
        used, compared_gap: Those and any that only a regression learns from, and their raw gap.
        plain_gap: The gap with no added term.
        shortfall: The group's adverse decisions beyond those of like records of the reference.
        informative, trusted: Some stratum holds both decisions; and enough do for a test.
        parts: Tables with rows for each comparison, as lists.
        predictor: That of the largest fit, for a search's screen.
    """

    method: str
    compared: Floats
    compared1: Floats
    used: Floats
    compared_gap: Floats
    plain_gap: Floats | None = None
    shortfall: Floats | None = None
    marginal_effect: Floats | None = None
    log_likelihood: Floats | None = None
    informative: Bools | bool = True
    trusted: Bools | bool = True
    strata: StrataTests | None = None
    parts: Sequence[pl.Series] = ()
    predictor: Predictor | None = None

    @classmethod
    def by_regression(cls, method: str, found: Regressed) -> "Adjustment":
        main = found.main
        return cls(
            method=method,
            compared=main.compared,
            compared1=main.compared1,
            used=main.n,
            compared_gap=main.raw_gap,
            plain_gap=found.plain_gap,
            parts=found.parts,
            predictor=found.predictor,
        )


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """The gaps of some comparisons by one method, with their tests.

    Attributes:
        gap: The group's rate or mean less its reference's.
        percent, cost: An amount's gap as a percentage, and the cost of closing it.
        ratios: By the name of each measure.
        effect: The gap on the scale on which gaps are set against each other.
        rescaling: What turns an amount's effect from a difference to a ratio, or back.
        pooled_error: Its error were every residual of one spread, where that is known.
        fit: The regression behind its errors, which has counted any clusters.
    """

    tests: Tests
    gap: Figures | None = None
    percent: Floats | None = None
    cost: Floats | None = None
    ratios: Mapping[str, Figures] = field(default_factory=dict)
    effect: Estimate | None = None
    rescaling: Floats | float = math.nan
    robustness: Floats | None = None
    pooled_error: Floats | float = 0
    fit: Effects | None = None
    adjustment: Adjustment | None = None


class Estimator(Protocol):
    """A way to estimate gaps."""

    def estimate(self, comparisons: Comparisons) -> Estimates: ...

    def method(self, judging: Judging) -> str:
        """Say how it reaches a flag, for a report."""
        ...


@dataclass(frozen=True)
class Judgement:
    """Estimates, with their verdicts."""

    estimates: Estimates
    judged: Judged

    @classmethod
    def of(cls, estimates: Estimates, allowance: Allowance) -> "Judgement":
        return cls(estimates, judge(estimates.tests, allowance))


@dataclass(frozen=True)
class Assessment:
    """Comparisons, judged as they are and, if there are controls, like for like."""

    comparisons: Comparisons
    allowance: Allowance
    raw: Judgement
    adjusted: Judgement | None

    @property
    def final(self) -> Judgement:
        return self.adjusted or self.raw

    @property
    def predictor(self) -> Predictor | None:
        adjustment = self.final.estimates.adjustment
        return adjustment.predictor if adjustment else None

    def lent_to(self, parts: Comparisons) -> Comparisons:
        """Pass the terms that these added to comparisons in parts of the same records."""
        return replace(parts, added=self.predictor.added) if self.predictor else parts


def flag_rule(judging: Judging, test: str) -> str:
    """End a sentence on when a result is flagged."""
    if not judging.level:
        return "is judged by its value alone, with no allowance for chance."
    rule = f"is flagged if its whole {judging.level * 100:g}% interval is past the threshold"
    if judging.multiplicity == "none":
        return f"{rule}. No further test is made, and no allowance for the number of comparisons."
    return f"{rule}, and {test} confirms that."


def forms_rule(method: str) -> str:
    """Say how a regression's terms were found."""
    if method == "linear":
        return "Each number is a straight line, and no term was added."
    return "Terms that the residuals asked for, such as bands or slopes by category, were added."
