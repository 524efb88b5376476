"""Compares two rates as they are, by exact tests."""

from dataclasses import replace

import numpy as np

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.estimates import Estimates, flag_rule
from faircube.engine.audit.judge import Tests
from faircube.engine.regression.effects import Effects
from faircube.engine.regression.regress import unadjusted
from faircube.engine.settings.options import Judging
from faircube.engine.stats import evidence as exact
from faircube.engine.stats import fisher
from faircube.engine.stats.clusters import ClusteredRates
from faircube.engine.stats.evidence import CandidateReferences, Criterion
from faircube.engine.stats.verdicts import Caution
from faircube.engine.stats.wald import Figures


class Rates:
    """The two rates with nothing held constant. Every comparison of a decision gets this."""

    def estimate(self, comparisons: Comparisons) -> Estimates:
        criteria, rows = comparisons.criteria, comparisons.rows
        fit = unadjusted(comparisons.pairing).effects if comparisons.cluster else None
        clustered = _clustered(comparisons, fit)
        tests = rate_tests(comparisons, rows.candidates, clustered)
        two_sided = fisher.two_sided(rows.tables)
        if clustered and fit:
            two_sided = np.maximum(two_sided, clustered.gap.two_sided)
            caution = np.where(fit.has_few_clusters, Caution.FEW_CLUSTERS, Caution.NONE)
            tests = replace(tests, caution=caution)
        if not criteria[0].kind.picks_reference:
            two_sided = np.minimum(two_sided * comparisons.choices, 1)
        a1, n1, a2, n2 = rows.tables.counts
        return Estimates(
            tests=replace(tests, two_sided=two_sided, is_against=a1 * n2 > a2 * n1),
            effect=clustered.rates.estimate("olift") if clustered else None,
            fit=fit,
        )

    def method(self, judging: Judging) -> str:
        return f"A comparison of raw rates {flag_rule(judging, 'an exact test')}"


def rate_tests(
    comparisons: Comparisons,
    candidates: CandidateReferences,
    clustered: ClusteredRates | None = None,
) -> Tests:
    """Test these counts, which may be other than the comparisons' own."""
    criteria, judging, testing = comparisons.criteria, comparisons.judging, clustered or exact
    return Tests(
        evidence=testing.weigh(criteria, candidates, judging.level, judging.interval),
        gap_p=0 if comparisons.is_screened else testing.gap_p(criteria, candidates),
    )


def measure_of(name: str, comparisons: Comparisons, fit: Effects | None) -> Figures:
    """Work out any measure with its interval, whichever was judged."""
    rows, judging = comparisons.rows, comparisons.judging
    is_picked = comparisons.criteria[0].kind.picks_reference
    candidates = CandidateReferences.single(rows.tables) if is_picked else rows.candidates
    testing = _clustered(comparisons, fit) or exact
    found = testing.weigh([Criterion(name, 1)], candidates, judging.level, judging.interval)
    return Figures(found.value, found.lower, found.upper)


def _clustered(comparisons: Comparisons, fit: Effects | None) -> ClusteredRates | None:
    if fit is None:
        return None
    tables = comparisons.rows.tables
    clustered = ClusteredRates.of(fit.rates(tables.n1, tables.n1 + tables.n2), tables, fit.sizes)
    return clustered.deflating(tables, fit.sizes, fit.clusters) if comparisons.layout else clustered
