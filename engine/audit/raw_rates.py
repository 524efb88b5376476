"""The comparison of two rates as they are, by exact tests."""

from typing import Any

import numpy as np
import polars as pl

from faircube.engine.audit import findings
from faircube.engine.audit.estimator import (
    Estimator,
    Family,
    cluster_columns,
    estimate_columns,
    flag_rule,
    verdict_columns,
)
from faircube.engine.settings.options import Judging
from faircube.engine.stats import evidence as exact
from faircube.engine.stats import fisher
from faircube.engine.stats.cautions import Caution
from faircube.engine.stats.clusters import ClusteredRates
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.verdicts import judge_planned, judge_searched


class RawRates(Estimator):
    """The two rates with nothing held constant. Every comparison gets this."""

    name = "raw"

    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        rows, allowance = family.rows, (family.size, judging.level, judging.multiplicity)
        clustered, p_gap = clustered_rates(family), fisher.two_sided(rows.tables)
        testing = clustered or exact
        evidence = testing.weigh(criteria, rows.candidates, judging.level, judging.interval)
        more: dict[str, Any] = {"gap_shown": pl.lit(None, pl.Boolean)}
        if family.is_planned:
            gaps = testing.gap_p(criteria, rows.candidates)
            p_adjusted, verdicts, shown = judge_planned(evidence, gaps, *allowance)
            more["gap_shown"] = pl.Series(shown)
        else:
            p_adjusted, verdicts = judge_searched(evidence, *allowance, family.shares)
        if clustered and family.clustered:
            p_gap = np.maximum(p_gap, clustered.gap.two_sided)
            is_few = family.clustered.effects.has_few_clusters
            caution = np.where(is_few, Caution.FEW_CLUSTERS, Caution.NONE)
            judged = family.judge(evidence, gaps, judging, caution)
            verdicts = judged.verdicts
            more = verdict_columns(judged) | cluster_columns(family.clustered)
            more |= estimate_columns(clustered.rates.estimate("olift"))
        if not criteria[0].kind.picks_reference:
            p_gap = np.minimum(p_gap * rows.candidates.sizes, 1)
        tests = {
            "measure": pl.Series([each.measure for each in criteria]).gather(evidence.criterion),
            "value": evidence.value,
            "lower": evidence.lower,
            "upper": evidence.upper,
            "p_gap": p_gap,
            "p_value": evidence.p_value,
            "p_adjusted": p_adjusted,
            "value_past": evidence.value_past,
            "rank": verdicts.astype(np.int8),
        }
        frame = findings.add_measures(rows).with_columns(pl.DataFrame(tests, nan_to_null=True))
        return frame.with_columns(raw_rank="rank", **more)

    def method(self, judging: Judging) -> str:
        return f"A comparison of raw rates {flag_rule(judging, 'an exact test')}"


def clustered_rates(family: Family) -> ClusteredRates | None:
    if (found := family.clustered) is None:
        return None
    rates = found.effects.rates(found.n1, found.n)
    tables, effects = family.rows.tables, found.effects
    clustered = ClusteredRates.of(rates, tables, effects.sizes)
    return (
        clustered.deflating(tables, effects.sizes, effects.clusters)
        if family.is_searched
        else clustered
    )
