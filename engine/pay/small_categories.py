"""Takes out of a pay return whatever gives the pay of a few people."""

import polars as pl

from faircube.engine.limits import FEWEST_PEOPLE


def withheld(findings: pl.DataFrame) -> pl.DataFrame:
    """A small category loses its amounts and gaps. A small employer keeps the gaps that it owes."""
    sexes, is_category = ("women", "men"), pl.col("category").is_not_null()
    is_amount = pl.col("figure").str.starts_with("me")
    is_few = pl.min_horizontal("n_women", "n_men") < FEWEST_PEOPLE
    # The mean of everyone gives the total of a few who got any.
    is_variable = ~is_category & pl.col("figure").str.contains("variable")
    has_few_paid = (is_few & is_variable).any().over("employer") & pl.col("figure").str.contains(
        "variable"
    )
    # The employer's total, less the categories that are shown, is that of the people who are not.
    is_mean = pl.col("figure") == "mean"
    left = [
        (
            n.filter(is_mean & ~is_category).sum() - n.filter(is_mean & is_category & ~is_few).sum()
        ).over("employer", "basis")
        for n in (pl.col(f"n_{sex}") for sex in sexes)
    ]
    leaves_few = is_category & pl.any_horizontal(x.is_between(1, FEWEST_PEOPLE - 1) for x in left)
    gaps, is_solved = pl.col("^(controlled_)?gap.*$"), leaves_few & (pl.min_horizontal(left) == 0)
    return findings.with_columns(
        pl.when(~(is_amount & (is_few | has_few_paid | leaves_few))).then(pl.col(sexes)),
        pl.when(~(is_category & is_few)).then(
            pl.when(is_solved).then(gaps.round()).otherwise(gaps)
        ),
    )
