"""A finding's wider and narrower contexts, and what each of its items contributes."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from math import comb
from typing import Any

import polars as pl

from faircube.engine.result.case import Case
from faircube.engine.result.finding import judged_gap
from faircube.sql import quoting

# Shapley values need every subset of the items.
_SHAPLEY_ITEMS, _FITTED_ITEMS = 12, 5


def relatives(
    case: Case, row: Mapping[str, Any], fitted: Callable[[list[str]], Mapping[str, float]]
) -> dict[str, pl.DataFrame]:
    """Split the gap that was judged. `fitted` gives it for contexts in which the case lacks it."""
    items = case.manifest.about.items_of(row["context"])
    own = case.data.tables["findings"].filter(protected=row["protected"])
    sizes = range(len(items) + 1) if len(items) <= _SHAPLEY_ITEMS else [len(items) - 1]
    subsets = [quoting.all_of(subset) for size in sizes for subset in combinations(items, size)]
    wider = own.filter(pl.col("context").is_in(subsets)).collect()
    without = [quoting.all_of(other for other in items if other != item) for item in items]
    gap = judged_gap(row)
    is_fitted = gap != "slift_d" and case.manifest.about.controls
    # With no controls, only a context that was held has any gap but the raw one.
    judged = pl.col(gap) if is_fitted else pl.coalesce(gap, "slift_d")
    gaps = dict(wider.select("context", judged).drop_nulls().rows())
    if is_fitted and len(items) <= _FITTED_ITEMS and (lacking := set(subsets) - gaps.keys()):
        gaps |= fitted(sorted(lacking))
    columns = {
        "item": items,
        "without": without,
        "gap_without": [gaps.get(parent) for parent in without],
        "contribution": _shapley(items, gaps)
        if set(subsets) <= gaps.keys() and len(sizes) > 1
        else [None] * len(items),
    }
    kinds = [pl.String, pl.String, pl.Float64, pl.Float64]
    # Each item is whole between two ANDs, so that `x = 1` is not found within `x = 10`.
    padded = pl.lit(" AND ") + pl.col("context") + " AND "
    holds = [padded.str.contains(f" AND {item} AND ", literal=True) for item in items]
    children = own.filter(pl.col("depth") == len(items) + 1, *holds).collect()
    if case.manifest.about.refined:
        # `x > 1` is no item of `x > 1 AND x <= 5`.
        whole = (set(items) <= set(case.manifest.about.items_of(x)) for x in children["context"])
        children = children.filter(pl.Series(whole, dtype=pl.Boolean))
    return {
        "parents": wider.filter(pl.col("context").is_in(without)),
        "children": children,
        "items": pl.DataFrame(columns, dict(zip(columns, kinds, strict=True))),
    }


def _shapley(items: Sequence[str], gaps: Mapping[str, float]) -> list[float]:
    """Each item's mean effect on the gap, over all the orders in which the items can be added."""

    def gap(held: set[str]) -> float:
        return gaps[quoting.all_of(item for item in items if item in held)]

    return [
        sum(
            (gap({*others, item}) - gap(set(others))) / (len(items) * comb(len(items) - 1, size))
            for size in range(len(items))
            for others in combinations([other for other in items if other != item], size)
        )
        for item in items
    ]
