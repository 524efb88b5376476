"""Takes out of a pay return whatever gives the pay of a few people."""

import polars as pl

from faircube.engine.limits import FEWEST_PEOPLE

# A gap in whole percent, among so many, leaves a total open by half of one person's pay.
_TO_ROUND = 50
_SEXES, _FIGURE = ("women", "men"), pl.col("figure")
PAID = ("n_paid_women", "n_paid_men")
_IS_CATEGORY = pl.col("category").is_not_null()
_IS_FEW = pl.min_horizontal("n_women", "n_men") < FEWEST_PEOPLE


def _is_few(n: pl.Expr) -> pl.Expr:
    return n.is_between(1, FEWEST_PEOPLE - 1)


def _people(sex: str, among: pl.Expr) -> pl.Expr:
    return pl.col(f"n_{sex}").filter(among, _FIGURE == "mean").sum().over("employer", "basis")


# The employer's total, less the categories that are shown, is that of the people who are not.
_SHOWN = [_people(sex, _IS_CATEGORY & ~_IS_FEW) for sex in _SEXES]
_LEFT = [_people(sex, ~_IS_CATEGORY) - n for sex, n in zip(_SEXES, _SHOWN, strict=True)]
_LEAVES_FEW = _IS_CATEGORY & pl.any_horizontal(map(_is_few, _LEFT))
# If those are all of one sex, the other sex's total and the gaps are enough.
IS_ROUNDED = _LEAVES_FEW & (pl.min_horizontal(_LEFT) == 0)


def few_are_paid(findings: pl.DataFrame) -> pl.Expr:
    """Would the row's basic or variable pay give the variable pay of a few people?"""
    is_variable = _FIGURE == "mean_variable"
    totals = [pl.col(f"n_{x}").filter(is_variable, ~_IS_CATEGORY).max() for x in _SEXES]
    in_all = pl.any_horizontal(map(_is_few, totals)).over("employer").fill_null(False)
    if PAID[0] not in findings:
        return in_all
    in_own = pl.any_horizontal(_is_few(pl.col(x)) for x in PAID).fill_null(False)
    is_shown = is_variable & _IS_CATEGORY & ~_IS_FEW & ~in_own
    left = (n - pl.col(x).filter(is_shown).sum() for n, x in zip(totals, PAID, strict=True))
    in_rest = pl.any_horizontal(map(_is_few, left)).over("employer", "basis").fill_null(False)
    return in_all | (_IS_CATEGORY & (in_own | in_rest))


def withheld(findings: pl.DataFrame) -> pl.DataFrame:
    """A small category loses its amounts and gaps. A small employer keeps the gaps that it owes."""
    # Where a few got any variable pay, a mean of everyone gives it, as does pay less basic pay.
    is_part = _FIGURE.str.contains("variable|basic") & few_are_paid(findings)
    is_too_near = IS_ROUNDED & pl.any_horizontal(
        (left > 0) & (n < _TO_ROUND) for left, n in zip(_LEFT, _SHOWN, strict=True)
    )
    is_amount, gaps = _FIGURE.str.starts_with("me"), pl.col("^(controlled_)?gap.*$")
    return findings.with_columns(
        pl.when(~_IS_FEW).then(pl.col("^n_paid_.*$")),
        pl.when(~(is_amount & (_IS_FEW | is_part | _LEAVES_FEW))).then(pl.col(_SEXES)),
        pl.when(~(_IS_CATEGORY & (_IS_FEW | is_part | is_too_near))).then(
            pl.when(IS_ROUNDED).then(gaps.round()).otherwise(gaps)
        ),
    )
