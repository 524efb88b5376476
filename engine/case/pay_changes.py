"""Two saved pay returns side by side. Each is of a whole staff, so no change is tested."""

import polars as pl

from faircube.engine.pay.small_categories import IS_ROUNDED
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About

_KEYS = ("figure", "basis", "employer", "category")
_OWN = ("n_women", "n_men", "women", "men", "gap", "past_threshold")
_CATEGORY = ("employer", "category")


def changes(old: ResultData, new: ResultData) -> pl.DataFrame:
    """Give a row for each figure of either. What a case withholds is null in it, and so here."""
    then, now = (
        data.detailed.collect().select(
            *_KEYS,
            pl.col("id", "context", *_OWN).name.suffix(f"_{side}"),
            IS_ROUNDED.alias(f"rounded_{side}"),
        )
        for side, data in (("old", old), ("new", new))
    )
    rows = now.join(
        then, _KEYS, "full", nulls_equal=True, coalesce=True, maintain_order="left_right"
    )
    # A category has reached the threshold if it has on either basis.
    was = pl.col("past_threshold_old").any().over(_CATEGORY)
    return rows.select(
        *(pl.coalesce(f"{x}_new", f"{x}_old").alias(x) for x in ("id", "context")),
        *_KEYS,
        *(f"{name}_{side}" for name in _OWN for side in ("old", "new")),
        change=pl.col("gap_new") - pl.col("gap_old"),
        rounded=pl.any_horizontal("rounded_old", "rounded_new").fill_null(False),
        worsened=(pl.col("past_threshold_new") & ~was).fill_null(False),
    )


def for_gate(rows: pl.DataFrame, new: About) -> About:
    """Count the categories that newly reach the threshold."""
    none = ["any change, since the returns have no --category"] * (not rows["category"].count())
    widened = rows.filter("worsened").unique(_CATEGORY).height
    return About(widened=widened, unjudged=[*none, *new.unjudged])
