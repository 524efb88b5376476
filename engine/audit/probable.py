"""The planned comparisons of groups that are known only by their probabilities."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from faircube.engine.audit import columns
from faircube.engine.audit.estimates import Judgement
from faircube.engine.audit.estimators.probabilities import ProbableGroup, rates
from faircube.engine.audit.judge import Allowance
from faircube.engine.records.probabilities import Probabilities
from faircube.engine.regression.membership import Memberships
from faircube.engine.regression.regress import parts_of
from faircube.engine.settings.options import Judging
from faircube.engine.stats.tables import Floats


def probable_findings(
    memberships: Memberships,
    probabilities: Probabilities,
    left_out: Mapping[str, Floats],
    estimator: Callable[..., ProbableGroup],
    judging: Judging,
) -> pl.DataFrame:
    """Judge one family: each group against the reference, in each `fit` of the memberships."""
    names, reference = list(memberships.chances), probabilities.reference
    members, least, most = (dict(zip(names, x, strict=True)) for x in memberships.totals())
    sides = {x: np.array([members[x], members[reference]]) for x in probabilities.groups}
    is_large = {x: both.min(axis=0) >= judging.min_group for x, both in sides.items()}
    allowance, parts = Allowance(judging, max(sum(int(x.sum()) for x in is_large.values()), 1)), []
    for group, both in sides.items():
        rivals = [x for x in names if x not in (group, reference) and members[x].any()]
        last, adjusted = memberships.analysis(group, rivals, is_controlled=False), None
        own = estimator(
            raw=last, members=both, left_out=np.array([left_out[group], left_out[reference]])
        )
        raw, means = Judgement.of(own.estimate(last), allowance), rates(last.finding)
        if memberships.controls:
            last = memberships.analysis(group, rivals, is_controlled=True)
            adjusted = Judgement.of(own.estimate(last), allowance)
        bounds = least[group] - most[reference], most[group] - least[reference]
        tested = columns.estimated(own, raw, adjusted, means, bounds)
        tested = tested.with_columns(parts_of(last))
        tested = columns.spread_over(tested.filter(is_large[group]), is_large[group])
        parts.append(
            tested.with_columns(
                fit=np.arange(both.shape[1]), n1=both[0], n2=both[1], group=pl.lit(group)
            )
        )
    return pl.concat(parts, how="diagonal_relaxed")
