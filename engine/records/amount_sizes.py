"""How large a column's amounts are, and whether one of them is a code for an unknown value."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.settings import role_hints
from faircube.sql.amount_checks import sizes_sql
from faircube.sql.columns import Column
from faircube.sql.regression import finite
from faircube.sql.value_counts import FEW_VALUES

_NINES = [10**digits - 1 for digits in range(2, 13)]
_REPEATED = [nines // 9 * digit for nines in _NINES[2:] for digit in (1, 7, 8)]
# What surveys and old systems write for unknown, refused or not applicable.
_CODES = {
    *(nines - less for nines in _NINES for less in (0, 1, 2)),
    *(round(nines + part, 2) for nines in _NINES for part in (0.9, 0.99)),
    *(*_REPEATED, 888, 777, 2**31 - 1),
    *(-code for code in (*range(1, 10), 88, 77, 98, 888, 998, *_NINES, *_REPEATED, 2**31)),
    -666666666,
}
# A code is so many times the nearest amount; or less far out, if several records share it.
_APART, _APART_IF_SHARED, _SHARED = 3, 1.5, 3
# In a schedule of a few fees every value is shared, and the steps are wide.
_APART_IN_SCHEDULE = 6
# A long code can lie among the amounts. It then has this share of the records.
_LONG, _PILE = 77777, 0.01


class Doubt(NamedTuple):
    """A reason not to take a column's amounts as they stand.

    `what` may be saved in a note, so only `advice` gives any amount.
    """

    what: str
    advice: str


def check_codes(records: Records, column: Column) -> None:
    """Refuse a column that looks to hold a code."""
    settle(records, column, sizes_of(records, column)[1])


def settle(records: Records, column: Column, doubts: Sequence[Doubt]) -> None:
    """Refuse with every doubt at once, since one option lifts them all. With it, note each."""
    lifting = f"--bins {column.name}=linear"
    if is_taken_as_is(records, column):
        for doubt in doubts:
            records.notes.append(f"{doubt.what}. It is taken as it stands, because of {lifting}.")
    elif doubts:
        said = " Also, ".join(f"{doubt.what}: {doubt.advice}" for doubt in doubts)
        raise InputError(f"{said} If the amounts are right as they stand, add {lifting}.")


def is_taken_as_is(records: Records, column: Column) -> bool:
    """Has the user said that every value is a plain number?"""
    return records.population.bins.get(column.name) == "linear"


def sizes_of(
    records: Records, column: Column, *, is_outcome: bool = False
) -> tuple[pl.DataFrame, list[Doubt]]:
    """Count a column's amounts by size, less those that look like codes, which are a doubt."""
    name, is_wage = column.name, role_hints.is_wage(column.name)
    # A part of the outcome may well be zero, as the salary of those who are paid by the hour is.
    # And --log compares those who got nothing, unless the name says that nobody could.
    may_be_zero = records.amount and records.amount.has_zeros and not role_hints.is_salary(name)
    apart = sorted({*_CODES, 1, *([0] if is_wage and is_outcome and not may_be_zero else [])})
    query = sizes_sql(records.relation, finite(column.as_number), records.weight_sql, apart)
    sizes = records.db.frame(query)
    if not (found := _codes(sizes, is_wage)).height:
        return sizes, []
    codes = ",".join(f"{code:.15g}" for code in found["own"])
    source = "" if name not in records.schema.derived else ", or NULLIF in its --define"
    doubt = Doubt(
        f"{name} looks to hold a code for an unknown value",
        f"it is {codes} in {found['n'].sum():,.0f} of {sizes['n'].sum():,.0f} records. If that is "
        f"a code, add --missing {name}={codes}{source}.",
    )
    return sizes.join(found, on="own", how="anti"), [doubt]


def _codes(sizes: pl.DataFrame, is_wage: bool) -> pl.DataFrame:
    code, n = pl.col("own"), pl.col("n")
    is_like = code.is_not_null() & (code != 1)
    others = sizes.filter(~is_like)
    if not (above_zero := others.filter(pl.col("least") > 0)).height:
        return sizes.clear()
    lowest, highest = others.select(pl.col("least").min(), pl.col("most").max()).row(0)
    is_schedule = not is_wage and others.select(pl.col("n_values").sum() <= FEW_VALUES).item()
    shared = _APART_IN_SCHEDULE if is_schedule else _APART_IF_SHARED
    apart = pl.when(n >= _SHARED).then(shared).otherwise(_APART)
    is_low = (code >= 777) & (code * apart <= above_zero["least"].min())
    is_pile = (code >= _LONG) & (n >= _SHARED) & (n >= _PILE * n.sum())
    # Where 1 is an amount, as in a count of days, -1 may be one too; and so may a lone -2 among
    # amounts of about its size.
    is_odd = pl.lit(1.0 not in sizes["own"]) & ((n >= _SHARED) | (-_APART * code <= lowest))
    is_negative = (code <= min(_APART * lowest, -1)) & ((code <= -77) | is_odd | is_wage)
    is_zero = (code == 0) & (lowest > 0)
    found = (code >= apart * highest) | is_low | is_pile | is_negative | is_zero
    codes = sizes.filter(is_like, found).sort("own")
    # Surveys use these only beside another code, and alone they may well be amounts.
    is_weak = codes["own"].is_between(-7, -3)
    return codes.clear() if is_weak.any() and (is_weak | (codes["own"] == 0)).all() else codes
