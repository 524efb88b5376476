"""How large a column's amounts are, and whether one of them is a code for an unknown value."""

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.sql.amount_checks import sizes_sql
from faircube.sql.columns import Column
from faircube.sql.regression import finite

_NINES = [10**digits - 1 for digits in range(2, 13)]
_REPEATED = [nines // 9 * digit for nines in _NINES[2:] for digit in (1, 7, 8)]
# What surveys and old systems write for unknown, refused or not applicable.
_CODES = {
    *(nines - less for nines in _NINES for less in (0, 1, 2)),
    *(round(nines + part, 2) for nines in _NINES[1:] for part in (0.9, 0.99)),
    *(*_REPEATED, 888, 777, 2**31 - 1),
    *(-code for code in (*range(1, 10), 88, 77, 98, 888, 998, *_NINES, *_REPEATED, 2**31)),
    -666666666,
}
# A code is so many times the nearest amount; or less far out, if several records share it.
_APART, _APART_IF_SHARED, _SHARED = 3, 1.5, 3
# A long code can lie among the amounts. It then has this share of the records.
_LONG, _PILE = 77777, 0.01


def sizes_of(records: Records, column: Column) -> pl.DataFrame:
    """Count a column's amounts by size, and refuse one that looks like a code."""
    amounts, apart = finite(column.as_number), sorted({*_CODES, 1})
    sizes = records.db.frame(sizes_sql(records.relation, amounts, records.weight_sql, apart))
    if not is_taken_as_is(records, column) and (found := _codes(sizes)).height:
        name, codes = column.name, ",".join(f"{code:.15g}" for code in found["own"])
        source = "" if name not in records.schema.derived else ", or NULLIF in its --define"
        raise InputError(
            f"{name} is {codes} in {found['n'].sum():,.0f} of {sizes['n'].sum():,.0f} records, "
            "which looks like a code for an unknown value. If it is, add "
            f"--missing {name}={codes}{source}. If it is a real amount, add --bins {name}=linear."
        )
    return sizes


def is_taken_as_is(records: Records, column: Column) -> bool:
    """Has the user said that every value is a plain number?"""
    return records.population.bins.get(column.name) == "linear"


def _codes(sizes: pl.DataFrame) -> pl.DataFrame:
    code, n = pl.col("own"), pl.col("n")
    is_like = code.is_not_null() & (code != 1)
    others = sizes.filter(~is_like)
    if not (above_zero := others.filter(pl.col("least") > 0)).height:
        return sizes.clear()
    lowest, highest = others.select(pl.col("least").min(), pl.col("most").max()).row(0)
    apart = pl.when(n >= _SHARED).then(_APART_IF_SHARED).otherwise(_APART)
    is_low = (code >= 777) & (code * apart <= above_zero["least"].min())
    is_pile = (code >= _LONG) & (n >= _SHARED) & (n >= _PILE * n.sum())
    # Where 1 is an amount, as in a count of days, -1 may be one too.
    is_negative = code <= min(_APART * lowest, -77 if 1.0 in sizes["own"] else -1)
    found = (code >= apart * highest) | is_low | is_pile | is_negative
    codes = sizes.filter(is_like, found).sort("own")
    # Surveys use these only beside another code, and alone they may well be amounts.
    return codes.clear() if codes["own"].is_between(-7, -3).all() else codes
