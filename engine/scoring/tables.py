"""A scorecard's other tables: every cut-off, calibration, parity, and candidate scores."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.scoring.distribution import Distribution
from faircube.engine.scoring.metrics import Asked, impact
from faircube.engine.stats import classification as stats
from faircube.engine.stats.tables import Floats, Ints, divide

_BANDS, _FEW_SCORES = 10, 12
# A candidate is marked if it closes this much of the gap in selection, at no more than this cost.
LEAST_CLOSED, MOST_COST = 0.1, 0.01


def sweep(asked: Asked, scores: Distribution, cutoff: float | None) -> pl.DataFrame:
    """A row for each group and cut-off, which is the same for all groups."""
    firsts = scores.spread_out(limits.CUT_OFFS)
    if cutoff is not None and (chosen := scores.first_adverse(cutoff)) < len(scores.low):
        firsts = np.union1d(firsts, [chosen])
    confusion, rows = scores.confusion(firsts), scores.sides.rows
    own, other = (rows[name].fill_null(0).to_numpy() for name in ("side", "against"))
    selection, truth = stats.rate("selection_rate", confusion), 1 if asked.deserved else np.nan
    is_compared = rows["against"].is_not_null().to_numpy()[:, None]
    columns = {
        "cutoff": scores.cutoffs(firsts),
        "overall_selection_rate": selection[0],
        "overall_accuracy": stats.rate("accuracy", confusion[0]) * truth,
        "selection_rate": selection[own],
        "impact": np.where(is_compared, impact(selection[own], selection[other]), np.nan),
        **{x: stats.rate(x, confusion[own]) * truth for x in ("tpr", "fpr", "fnr", "ppv", "npv")},
    }
    return _by_group(scores, len(firsts), columns)


def calibration(asked: Asked, scores: Distribution) -> pl.DataFrame:
    """For each group and band of scores, how many deserved the adverse decision."""
    firsts = scores.spread_out(_FEW_SCORES if len(scores.low) <= _FEW_SCORES else _BANDS)
    sides, harm = scores.sides.rows["side"], scores.score.harm
    counts, totals = (
        np.add.reduceat([scores.by_bin(side, name) for side in sides], firsts, axis=2)
        for name in ("n", "total")
    )
    n, lasts = counts.sum(axis=1), np.append(firsts[1:], len(scores.low)) - 1
    observed = divide(counts[:, 1], n)
    lower, upper = stats.wilson(observed, n, asked.judging.level)
    low, high = np.sort(harm * np.array([scores.low[firsts], scores.high[lasts]]) + 0, axis=0)
    columns = {"low": low, "high": high, "n": n, "mean_score": harm * divide(totals.sum(axis=1), n)}
    # These take no account of clusters, and so are then left out.
    limit = np.nan if asked.cluster else 1
    columns |= {"observed": observed, "lower": lower * limit, "upper": upper * limit}
    return _by_group(scores, len(firsts), columns).cast({"n": pl.Int64}).filter(pl.col("n") > 0)


def _by_group(scores: Distribution, each: int, columns: dict[str, Floats]) -> pl.DataFrame:
    rows = scores.sides.rows
    flat = {name: np.broadcast_to(x, (rows.height, each)).ravel() for name, x in columns.items()}
    groups = rows["group", "protected"][np.arange(rows.height).repeat(each)]
    named = groups.select(pl.lit(scores.score.column.name).alias("score"), pl.all())
    return named.hstack(pl.DataFrame(flat, nan_to_null=True))


def parity(findings: pl.DataFrame, min_group: int) -> pl.DataFrame:
    """The widest differences among the groups of each protected column, as Fairlearn gives them."""

    def spread(rate: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        is_known = rate.count() > 1
        ratio = pl.when(is_known & (rate.max() > 0)).then(rate.min() / rate.max())
        return pl.when(is_known).then(rate.max() - rate.min()), ratio

    # Fairlearn's positive is the favourable decision, and ours is the adverse one.
    selected, true, false = map(
        spread, (pl.col("selection_rate"), 1 - pl.col("fpr"), pl.col("fnr"))
    )
    is_both = true[0].is_not_null() & false[0].is_not_null()
    return (
        findings.filter(pl.col("n") >= min_group)
        .group_by("score", "among", maintain_order=True)
        .agg(
            groups=pl.len().cast(pl.Int64),
            demographic_parity_difference=selected[0],
            demographic_parity_ratio=selected[1],
            equal_opportunity_difference=true[0],
            equal_opportunity_ratio=true[1],
            equalised_odds_difference=pl.when(is_both).then(pl.max_horizontal(true[0], false[0])),
            equalised_odds_ratio=pl.when(is_both).then(pl.min_horizontal(true[1], false[1])),
        )
    )


def matching_cutoff(scores: Distribution, selected: float) -> float:
    """The cut-off that comes nearest to selecting so many."""
    return float(scores.cutoffs(np.abs(scores.selected - selected).argmin(0, keepdims=True))[0])


def candidates(asked: Asked, every: Sequence[Distribution], selected: float) -> pl.DataFrame:
    """Each score when it selects so many. Records at its cut-off are shared out in proportion."""
    rows = every[0].sides.rows.drop_nulls("against")
    own, other, found = rows["side"].to_numpy(), rows["against"].to_numpy(), []
    for scores in every:
        confusion = _selecting(scores, selected)
        selection, n = stats.rate("selection_rate", confusion), confusion.sum(axis=1)
        is_large = np.minimum(n[own], n[other]).round() >= asked.judging.min_group
        ratios = np.where(is_large, impact(selection[own], selection[other]), np.nan)
        lowest = int(np.nan_to_num(ratios, nan=np.inf).argmin())
        found.append(
            {
                "score": scores.score.column.name,
                "selection_rate": selection[0],
                "lowest_impact": ratios[lowest],
                "group": None if np.isnan(ratios[lowest]) else rows["group"][lowest],
                "accuracy": stats.rate("accuracy", confusion)[0] if asked.deserved else np.nan,
                "auc": stats.auc(*scores.by_bin(0))[0],
            }
        )
    gap, accuracy = 1 - pl.col("lowest_impact"), pl.col("accuracy")
    is_lower = (gap.first() > 0) & (gap <= gap.first() * (1 - LEAST_CLOSED))
    is_marked = is_lower & (accuracy >= accuracy.first() - MOST_COST)
    table = pl.DataFrame(found, schema_overrides={"group": pl.String}).fill_nan(None)
    return table.with_columns(alternative=pl.when(pl.int_range(pl.len()) > 0).then(is_marked))


def _selecting(scores: Distribution, selected: float) -> Floats:
    at = min(int(np.searchsorted(scores.selected, selected, side="right")), len(scores.low)) - 1
    ends: Ints = np.array([at, at + 1])
    (under, over), confusion = scores.selected[ends], scores.confusion(ends)
    share = (selected - under) / (over - under)
    return np.asarray((1 - share) * confusion[:, 0] + share * confusion[:, 1])
