"""Finds the comparisons of an amount that, less some others, leave the total of a few people."""

from collections.abc import Collection

import polars as pl

from faircube.engine.limits import FEWEST_PEOPLE


def leaves_few(rows: pl.DataFrame, planned: Collection[str]) -> pl.Series:
    """Mark the findings that a reader could subtract from.

    Each row says whether its figures are `shown`, and how many records a person has: `each`.
    """
    shown = rows.filter("shown")
    if not shown["context"].is_in(planned).all():
        # The counts do not tell how a search's contexts overlap, so any two may differ by one.
        return rows["shown"]
    # Those who received nothing hide nobody, so the others are counted on their own too.
    counts = [rows, rows.with_columns(n1="received1", n2="received2").drop_nulls(["n1", "n2"])]
    contexts = set().union(*map(_of_groups, counts))
    if contexts or any(map(_of_strata, counts)):
        contexts.add("TRUE")
    return rows["shown"] & rows["context"].is_in(contexts)


def is_few(records: pl.Expr) -> pl.Expr:
    """Could these records be those of a few people? One cluster can hold any number."""
    return (records >= 0.5) & ((records < FEWEST_PEOPLE) | (pl.col("each") > 1))


def _of_groups(rows: pl.DataFrame) -> set[str]:
    """Give the contexts with two sets of people that are nearly of a size, and may be nested."""
    rows = rows.with_columns(pl.col("n1", "n2").round().cast(pl.Int64), pl.col("each").max())
    rows = rows.filter(pl.col("shown").sum().over("context") > 1)
    sizes = rows.with_columns(both=pl.col("n1") + pl.col("n2"))
    sizes = sizes.unpivot(["n1", "n2", "both"], index=["context", "each"], value_name="low")
    neighbours = (
        sizes.unique(["context", "low"])
        .sort("low")
        .with_columns(high=pl.col("low").shift(-1).over("context"))
        .filter(pl.col("high") - pl.col("low") < FEWEST_PEOPLE * pl.col("each"))
    )
    # Two groups that are each other's reference have nobody in common.
    pairs = rows.select("context", low="n1", high="n2")
    apart = pairs.join(rows.select("context", low="n2", high="n1"), pairs.columns, "semi")
    near = neighbours.join(apart, apart.columns, "anti")
    return {*near["context"], *rows.filter("few")["context"]}


def _of_strata(rows: pl.DataFrame) -> bool:
    """Does any side, less its strata that are shown, come to a few people?"""
    sides = pl.concat(
        rows.filter("shown").select("context", "each", who=who, n=n)
        for who, n in (("protected", "n1"), ("reference", "n2"))
    ).unique(["context", "who"])
    is_all, n = pl.col("context") == "TRUE", pl.col("n")
    left = sides.group_by("who").agg(
        pl.col("each").max(), n=n.filter(is_all).sum() - n.filter(~is_all).sum(), cut=~is_all.all()
    )
    return not left.filter("cut", is_few(n)).is_empty()
