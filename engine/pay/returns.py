"""The figures of Directive 2023/970 (eu) and of SI 2017/172 (uk).

A gap is 100 (men - women) / men, and so is above 0 when women are paid less.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from faircube.engine.pay.employees import Employees
from faircube.engine.records.binning import BinnedColumn
from faircube.sql import quoting
from faircube.sql.paygap import categories_sql, ranked_sql

COLUMNS = (
    *("id", "figure", "basis", "employer", "category"),
    *("n_women", "n_men", "women", "men", "gap", "past_threshold"),
)
THRESHOLD = 5
_SEXES = ("women", "men")
_IS_PAID = "CASE WHEN extra > 0 THEN 1 ELSE 0 END"
_GOVERNMENT = {
    **{"mean": "DiffMeanHourlyPercent", "median": "DiffMedianHourlyPercent"},
    **{"mean_variable": "DiffMeanBonusPercent", "median_variable": "DiffMedianBonusPercent"},
    **{"receiving": "{}BonusPercent", "quarter1": "{}LowerQuartile"},
    **{"quarter2": "{}LowerMiddleQuartile", "quarter3": "{}UpperMiddleQuartile"},
    "quarter4": "{}TopQuartile",
}


def figures_of(staff: Employees, rules: str) -> pl.DataFrame:
    """Give a row for each figure, with its `context`."""
    bases = {"yearly": "1", **({"hourly": "hours"} if staff.hours else {})}
    parts: list[pl.DataFrame] = []
    if rules == "uk":
        parts += (
            *_of_pay(staff, "basic", "hourly"),
            *_of_variable(staff, "extra", "yearly", False),
        )
    for basis, per in bases.items() if rules == "eu" else ():
        parts += _of_pay(staff, f"(basic + extra) / {per}", basis)
        parts += _of_variable(staff, f"extra / {per}", basis, True)
    for basis, per in bases.items() if staff.categories else ():
        parts += _of_categories(staff, per, basis)
    rows = pl.concat(parts, how="diagonal_relaxed")
    rows = rows if "category" in rows else rows.with_columns(category=pl.lit(None, pl.Int64))
    # Whether anyone got any does not depend on the basis.
    rows = rows.filter((pl.col("figure") != "receiving") | (pl.col("basis") == "yearly"))
    is_amount = pl.col("figure").str.starts_with("me")
    gap = pl.when(is_amount & (pl.col("men") > 0)).then(100 * (1 - pl.col("women") / pl.col("men")))
    is_listed = pl.col("category").is_not_null() & (pl.col("figure") == "mean")
    rows = rows.with_columns(pl.col(_SEXES).fill_nan(None), pl.col("^n_.*$").cast(pl.Int64))
    # 19.95 against 21.00 is 5%, though not quite so in binary.
    rows = rows.with_columns(
        gap=gap, past_threshold=pl.when(is_listed).then(gap.abs() >= THRESHOLD - 1e-9)
    )
    return _named(rows, staff)


def _side(figure: str, basis: str, **each: str | pl.Expr) -> list[pl.Expr]:
    named = (pl.col(x).alias(k) if isinstance(x, str) else x.alias(k) for k, x in each.items())
    return [
        pl.lit(figure).alias("figure"),
        pl.lit(basis).alias("basis"),
        pl.col("^(employer|category)$"),
        *named,
    ]


def _both(n: str, amount: str, per: str | None = None) -> dict[str, str | pl.Expr]:
    """Name each sex's count, and its amount, divided by any other column."""
    sizes: dict[str, str | pl.Expr] = {f"n_{x}": f"{n}_{x}" for x in _SEXES}
    return sizes | {
        x: pl.col(f"{amount}_{x}") / (pl.col(f"{per}_{x}") if per else 1) for x in _SEXES
    }


def _of_pay(staff: Employees, amount: str, basis: str) -> Iterator[pl.DataFrame]:
    rows = staff.records.db.frame(ranked_sql(amount), shown=True)
    yield rows.select(_side("mean", basis, **_both("n", "sum", "n")))
    yield rows.select(_side("median", basis, **_both("n", "median")))
    rows = rows.with_columns(
        end0=0, women0=0, end4=pl.col("n_women") + pl.col("n_men"), women4="n_women"
    )
    for at in range(1, 5):
        n, women = (pl.col(f"{x}{at}") - pl.col(f"{x}{at - 1}") for x in ("end", "women"))
        shares = {"women": 100 * women / n, "men": 100 * (n - women) / n}
        yield rows.select(_side(f"quarter{at}", basis, n_women=women, n_men=n - women, **shares))


def _of_variable(staff: Employees, amount: str, basis: str, of_all: bool) -> Iterator[pl.DataFrame]:
    if not staff.variable:
        return
    rows = staff.records.db.frame(ranked_sql(amount), shown=True)
    yield rows.select(_side("mean_variable", basis, **_both("paid", "sum", "paid")))
    yield rows.select(_side("median_variable", basis, **_both("paid", "median_paid")))
    if of_all:
        yield rows.select(_side("mean_variable_all", basis, **_both("n", "sum", "n")))
        yield rows.select(_side("median_variable_all", basis, **_both("n", "median")))
    yield rows.select(_side("receiving", basis, **_both("n", "paid", "n"))).with_columns(
        pl.col(_SEXES) * 100
    )


def _of_categories(staff: Employees, per: str, basis: str) -> Iterator[pl.DataFrame]:
    amounts = {"mean": "(basic + extra)", "mean_basic": "basic"}
    amounts |= {"mean_variable": "extra"} if staff.variable else {}
    records, [binned] = staff.records, staff.categories
    sums = [*(f"{x} / {per}" for x in amounts.values()), *[_IS_PAID] * bool(staff.variable)]
    rows = records.db.frame(categories_sql(sums), shown=True)
    paid = {f"n_paid_{x}": f"sum{len(amounts)}_{x}" for x in _SEXES if staff.variable}
    is_unknown = pl.col("category") == (binned.kept.index(None) if None in binned.kept else -1)
    if n := rows.filter(is_unknown).select(pl.col("n_women") + pl.col("n_men")).sum().item():
        records.notes.append(
            f"{binned.column.name} is unknown for {n:,.0f}, who are in no category."
        )
    for at, figure in enumerate(amounts):
        sides = _both("n", f"sum{at}", "n") | paid
        yield rows.filter(~is_unknown).select(_side(figure, basis, **sides))


def _named(rows: pl.DataFrame, staff: Employees) -> pl.DataFrame:
    """Turn the numbers of employers and categories into their values, and add each predicate."""
    tests: dict[str, pl.Series] = {}

    def spelled(name: str, columns: Sequence[BinnedColumn]) -> pl.Expr:
        number, words = rows[name], []
        for each in columns:
            items = each.coding.items
            number, code = number // (len(items) + 1), number % (len(items) + 1)
            values = [x or "unknown" for x in each.kept] or [item.words for item in items]
            words.append(pl.Series(values).gather(code))
            tests[each.column.name] = pl.Series([item.sql for item in items]).gather(code)
        return pl.concat_str(words, separator=", ") if words else pl.lit(None, pl.String)

    named = {
        "employer": spelled("employer", staff.employers),
        "category": spelled("category", staff.categories),
    }
    ordered = [tests[name] for name in staff.records.schema.columns if name in tests]
    context = pl.concat_str(
        [*ordered, pl.lit(None, pl.String)], separator=" AND ", ignore_nulls=True
    )
    rows = rows.with_columns(**named, context=context.replace("", quoting.EVERYONE.sql))
    return rows.sort(
        "employer", pl.col("category").str.len_chars(), "category", maintain_order=True
    )


def filing(findings: pl.DataFrame) -> pl.DataFrame:
    """Write a British return under the government's names, to one decimal place."""
    columns = []
    for figure, name in _GOVERNMENT.items():
        sides = {"Male": "men", "Female": "women"} if "{}" in name else {"": "gap"}
        for sex, side in sides.items():
            value = pl.col(side).filter(pl.col("figure") == figure).first()
            columns.append(value.round(9).round(1, "half_away_from_zero").alias(name.format(sex)))
    rows = findings.group_by(EmployerName="employer", maintain_order=True).agg(columns)
    return rows if findings["employer"].count() else rows.drop("EmployerName")
