"""The comparison of two rates as they are, by exact tests."""

import numpy as np
import polars as pl

from faircube.engine.discovery import findings
from faircube.engine.discovery.estimator import Estimator, Family, flag_rule
from faircube.engine.settings.options import Judging
from faircube.engine.stats import fisher
from faircube.engine.stats.evidence import Criterion, gap_p, weigh
from faircube.engine.stats.verdicts import judge_planned, judge_searched


class RawRates(Estimator):
    """The two rates with nothing held constant. Every comparison gets this."""

    name = "raw"
    columns = findings.COLUMNS

    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        rows, allowance = family.rows, (family.size, judging.level, judging.multiplicity)
        evidence = weigh(criteria, rows.candidates, judging.level, judging.interval)
        gap_shown = pl.lit(None, pl.Boolean)
        if family.is_planned:
            gaps = gap_p(criteria, rows.candidates)
            p_adjusted, verdicts, shown = judge_planned(evidence, gaps, *allowance)
            gap_shown = pl.lit(pl.Series(shown))
        else:
            p_adjusted, verdicts = judge_searched(evidence, *allowance)
        p_gap = fisher.two_sided(rows.tables)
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
        return frame.with_columns(raw_rank="rank", gap_shown=gap_shown)

    def method(self, judging: Judging) -> str:
        return f"A comparison of raw rates {flag_rule(judging, 'an exact test')}"
