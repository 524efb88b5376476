"""Whether each group's gap differs among the strata of --by."""

from dataclasses import asdict

import numpy as np
import polars as pl

from faircube.engine.audit.question import Question
from faircube.engine.stats.heterogeneity import Heterogeneity, of_counts, of_estimates
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import ContingencyTables

COLUMNS = {
    **dict.fromkeys(["protected", "scale", "method"], pl.String),
    **dict.fromkeys(["strata", "left_out"], pl.Int64),
    **dict.fromkeys(["statistic", "df", "p", "p_adjusted"], pl.Float64),
    "withheld": pl.String,
}
# With fewer records on a side, an estimate is too far from normal for Cochran's Q.
LEAST_SIDE = 20
# These doubt a verdict, and not the estimate or its error.
_HARMLESS = ("flexible_fit", "skewed", "may_hide_gap", "lopsided")


def with_heterogeneity(question: Question, planned: pl.DataFrame) -> pl.DataFrame:
    """Each group's overall row gets its test, as a list of one."""
    if not question.by:
        return planned
    overall, amount = planned.filter(depth=0), question.records.amount
    own = planned.filter(pl.col("depth") > 0).partition_by("group", as_dict=True)
    scale = "odds_ratio" if not amount else "log_difference" if amount.is_logged else "difference"
    rows = []
    for group, protected in overall["group", "protected"].rows():
        test = _test(question, strata := own[group,])
        left_out = strata.height - test.strata
        rows.append({"protected": protected, "scale": scale, "left_out": left_out, **asdict(test)})
    table = pl.DataFrame(rows, COLUMNS)
    p = table["p"].to_numpy().copy()
    if (tested := ~np.isnan(p)).any():
        p[tested] = adjusted(p[tested], question.judging.multiplicity, int(tested.sum()))
    table = table.with_columns(p_adjusted=pl.Series(p, nan_to_null=True))
    lists = table.select(id=overall["id"], heterogeneity=pl.concat_list(pl.struct(list(COLUMNS))))
    return planned.join(lists, on="id", how="left", maintain_order="left")


def _test(question: Question, strata: pl.DataFrame) -> Heterogeneity:
    if not question.judging.level:
        return Heterogeneity(0, withheld="no_level")
    if question.is_best:
        return Heterogeneity(0, withheld="reference_varies")
    if question.mixes_bases and not (question.records.amount and question.records.amount.is_logged):
        return Heterogeneity(0, withheld="mixed_bases")
    if not (question.controlled or question.cluster or question.records.amount):
        counts = {name: strata[name].to_numpy() for name in ("a1", "n1", "a2", "n2")}
        return of_counts(ContingencyTables.of(**counts))
    if "centre" not in strata:
        return Heterogeneity(0, withheld="too_few_strata")
    smaller, caution = pl.min_horizontal("n1", "n2"), pl.col("caution")
    usable = strata.filter(
        smaller >= LEAST_SIDE,
        caution.is_null() | caution.is_in(_HARMLESS),
        pl.col("centre", "error").is_finite().pipe(pl.all_horizontal),
        pl.col("error") > 0,
    )
    freedom = pl.min_horizontal("freedom", smaller - 1) if question.records.amount else "freedom"
    columns = usable.select("centre", "error", "cautious_error", freedom)
    return of_estimates(*columns.cast(pl.Float64).to_numpy().T)
