"""Who is in two cases' records: each group's share then and now."""

import numpy as np
import polars as pl

from faircube.engine.case.changes import Audits, holm, of_each, rows_of
from faircube.engine.records.stages import OVERALL
from faircube.engine.result.data import ResultData
from faircube.engine.stats import fisher
from faircube.engine.stats.change import rate
from faircube.engine.stats.tables import ContingencyTables

_KEYS = ["protected", "reference", "context"]
_COUNTS = ["n_old", "total_old", "n_new", "total_new"]


def shifts(audits: Audits, level: float) -> pl.DataFrame:
    manifest = next(iter(audits.values()))[1].manifest
    # Who reaches a later step is the funnel's own result, and so is a share under a benchmark.
    both = of_each({OVERALL: audits[OVERALL]} if OVERALL in audits else audits, _lined_up)
    both = both.clear() if manifest.variant == "benchmark" else both
    a1, n1, a2, n2 = (both[name].cast(float).to_numpy() for name in _COUNTS)
    before, after = rate(a1, n1), rate(a2, n2)
    change = after - before
    # A case does not hold how far a cluster's records share their group, and often all do.
    is_tested = ~np.isnan(change.value) & (not manifest.allows_for)
    p = np.full(both.height, np.nan)
    if is_tested.any():
        p[is_tested] = fisher.two_sided(ContingencyTables(a1=a1, n1=n1, a2=a2, n2=n2)[is_tested])
    lower, upper = (np.where(is_tested, limit, np.nan) for limit in change.interval(level))
    columns = {
        **{"share_old": before.value, "share_new": after.value, "change": change.value},
        **{"change_lower": lower, "change_upper": upper},
        **{"p_change": p, "p_adjusted": holm(p, "shares")},
    }
    return both.hstack(pl.DataFrame(columns, nan_to_null=True)).with_columns(
        result=pl.when(pl.col("n_new").is_null())
        .then(pl.lit("only in old"))
        .when(pl.col("n_old").is_null())
        .then(pl.lit("only in new"))
        .when(pl.col("p_adjusted").is_null())
        .then(pl.lit("not tested"))
        .when(pl.col("p_adjusted") > 1 - level)
        .then(pl.lit("no change shown"))
        .when(pl.col("change") > 0)
        .then(pl.lit("rose"))
        .otherwise(pl.lit("fell"))
    )


def _lined_up(old: ResultData, new: ResultData) -> pl.DataFrame:
    then, now = _sizes(old, "old"), _sizes(new, "new")
    both = now.join(
        then, on=_KEYS, how="full", coalesce=True, nulls_equal=True, maintain_order="left_right"
    )
    # Of a stratum that one case did not plan, nothing can be said.
    is_paired = pl.col("n_old").is_not_null() & pl.col("n_new").is_not_null()
    return both.filter(is_paired | (pl.col("context") == "TRUE")).select(*_KEYS, *_COUNTS)


def _sizes(data: ResultData, side: str) -> pl.DataFrame:
    """A case holds no stratum's size, so there a share is of the comparison's two sides."""
    manifest, planned = data.manifest, rows_of(data).filter(held="planned").collect()
    assert manifest.records
    overall = planned.filter(context="TRUE")
    # A named reference is a group too, though it has no row of its own.
    named = [item for items in manifest.about.axes.values() for item in items]
    references = overall.filter(pl.col("reference").is_in(named))
    groups = pl.concat(
        [overall.select("protected", n="n1"), references.select(protected="reference", n="n2")]
    ).with_columns(context=pl.lit("TRUE"), total=pl.lit(manifest.records.used, pl.Int64))
    strata = planned.filter(pl.col("context") != "TRUE").select(
        *_KEYS, n="n1", total=pl.col("n1") + pl.col("n2")
    )
    sizes = pl.concat([groups, strata], how="diagonal").filter(pl.col("total") > 0)
    sizes = sizes.unique(_KEYS, keep="first", maintain_order=True)
    return sizes.rename({name: f"{name}_{side}" for name in ("n", "total")})
