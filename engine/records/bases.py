"""Notices amounts on different bases, such as hourly beside yearly pay, or several currencies."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import log

import numpy as np
import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.records.amount import Amount
from faircube.engine.records.amount_sizes import is_taken_as_is, sizes_of
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import batch_size, is_short
from faircube.engine.settings import role_hints
from faircube.sql.amount_checks import sizes_by_value_sql
from faircube.sql.columns import Column

_VALUES, _LEAST_RECORDS = 60, 5
# Two clumps are bases if one is so many times the other, and each has this share of the records.
_ANY_AMOUNT, _PAY = (50, 0.01), (8, 0.1)
# With no column to tell them apart, no amount may lie between two that differ so many times.
_EMPTY = 20
_MEAN = pl.col("l") / pl.col("n")


@dataclass(frozen=True)
class Basis:
    """A column that tells bases apart. Its values are `named` if they say so, as "hourly" does."""

    column: Column
    typical: dict[str, float]
    is_named: bool


def check_amount(
    records: Records, controls: Collection[Column], by: Collection[Column] = ()
) -> bool:
    """Refuse codes among the amounts, and mixed bases. Say whether only `by` keeps those apart."""
    if (amount := records.amount) is None:
        return False
    bases = _unsettled(records, amount, controls)
    if all(basis.is_named for basis in bases):
        mixed = [basis for basis in bases if basis.column not in by]
    else:
        # Each of these tells the same clumps apart, so any one will do.
        mixed = [] if any(basis.column in by for basis in bases) else bases
    if mixed:
        raise _refusal(amount, mixed[0])
    return bool(bases)


def _unsettled(records: Records, amount: Amount, controls: Collection[Column]) -> list[Basis]:
    schema, sizes = records.schema, sizes_of(records, amount.column)
    for name in sorted(schema.lineage([amount.column]) - {amount.column.name}):
        if schema.columns[name].kind in ("integer", "real", "mixed"):
            sizes_of(records, schema.columns[name])
    if is_taken_as_is(records, amount.column):
        return []
    sizes, is_pay = sizes.drop_nulls("l").sort("least"), role_hints.is_pay(amount.column.name)
    is_clumped = bool(_splits(sizes, is_pay, pooled=True).any())
    bases = _bases(records, amount, _candidates(records, amount, is_clumped), is_pay)
    if named := [basis for basis in bases if basis.is_named]:
        # In logarithms a change of basis only shifts the amounts, which a control takes up.
        left = [basis for basis in named if not (amount.is_logged and basis.column in controls)]
        if not left:
            records.notes.append(
                f"{amount.column.name} is on several bases ({named[0].column.name}), so only its "
                "like-for-like gap has a meaning. Its means, raw gap and cost mix them."
            )
        return left
    if is_clumped and not bases:
        _check_unexplained(amount.column, sizes)
    return [] if any(basis.column in controls for basis in bases) else bases


def _refusal(amount: Amount, basis: Basis) -> InputError:
    name, column = amount.column.name, basis.column.name
    sizes = [f"{size:,.{0 if size >= 100 else 2}f}" for size in basis.typical.values()]
    typical = ", ".join(f"{x} for {listed([v])}" for v, x in zip(basis.typical, sizes, strict=True))
    return InputError(
        f"{name} {'is' if basis.is_named else 'looks to be'} on different bases, which {column} "
        f"tells apart: it is typically {typical}. A gap across them would only show who is on "
        f"which. Convert it to one basis with --define, using CASE on {column}; or audit each "
        f"apart, with --where or measure's --by {column}; or compare in percent, with --log "
        f"--control {column}. If it is on one basis already, add --bins {name}=linear."
    )


def _candidates(records: Records, amount: Amount, is_clumped: bool) -> list[Column]:
    """List the columns to try: any, if the amounts are in clumps, or else those named for it."""
    schema = records.schema
    groups = {name for attribute in records.attributes for name in attribute.lineage}
    return [
        column
        for name, column in schema.columns.items()
        if column.kind in ("text", "mixed", "integer", "boolean")
        and (is_clumped or role_hints.may_name_basis(name))
        and not (schema.doubt(column) or name in groups or column == amount.column)
    ]


def _bases(
    records: Records, amount: Amount, columns: Sequence[Column], is_pay: bool
) -> list[Basis]:
    """Find the columns that divide the amounts into bases, those of fewest values first."""
    db, used, found = records.db, records.ledger.used, []
    step, name = batch_size(db, used), amount.column.name
    made_from = records.schema.lineage([amount.column])
    for start in range(0, len(columns), step):
        keys = [column.as_text for column in columns[start : start + step]]
        query = sizes_by_value_sql(
            *(db.dialect, records.relation, amount.sql, records.weight_sql, keys),
            most=_VALUES,
            is_short=is_short(db, used),
        )
        rows = db.frame(query).with_columns(pl.col("v").fill_null("unknown"), mean=_MEAN)
        for (place,), own in rows.sort("mean", "v").group_by("place"):
            column = columns[start + place]
            is_converted = column.name in made_from or not role_hints.is_local_money(name)
            is_named = _names_periods(own) or (_names_currencies(own) and not is_converted)
            if is_named or _splits(own, is_pay, pooled=False).any():
                shown = own if own.height <= 4 else own[[0, 1, -2, -1]]
                typical = dict(shown.select("v", pl.col("mean").exp()).rows())
                found.append((own.height, start + place, Basis(column, typical, is_named)))
    return [basis for *_, basis in sorted(found, key=lambda each: each[:2])]


def _names_periods(values: pl.DataFrame) -> bool:
    """Do the values name periods, and the amounts differ about as those do?

    A column of how often people are paid can stand beside yearly salaries, which do not.
    """
    hours = np.log([role_hints.hours_in(value) or np.nan for value in values["v"]])
    longer, mean = hours[:, None] - hours, values["mean"].to_numpy()
    return bool(((longer > 0) & (mean[:, None] - mean >= np.fmax(0.7 * longer, log(1.8)))).any())


def _names_currencies(values: pl.DataFrame) -> bool:
    is_currency = [bool(re.fullmatch(role_hints.CURRENCY, x.strip(), re.I)) for x in values["v"]]
    return sum(is_currency) >= max(2, values.height / 2)


def _splits(parts: pl.DataFrame, is_pay: bool, *, pooled: bool) -> np.ndarray:
    """Say of each two neighbouring parts whether they are far apart, beside their own spread.

    If `pooled`, all the parts on each side are taken as one.
    """
    sums = parts["n", "l", "ll"].to_numpy()
    below = sums.cumsum(axis=0)[:-1]
    above = sums.sum(axis=0) - below
    sides = np.array([below, above] if pooled else [sums[:-1], sums[1:]])
    mean, square = sides[..., 1] / sides[..., 0], sides[..., 2] / sides[..., 0]
    jump, spread = mean[1] - mean[0], np.sqrt(np.maximum(square - mean**2, 0)).sum(axis=0)
    fewer, every = np.minimum(below[:, 0], above[:, 0]), sums[:, 0].sum()
    is_far = [
        (jump >= log(times)) & (fewer >= max(_LEAST_RECORDS, share * every))
        for times, share in ([_ANY_AMOUNT, _PAY] if is_pay else [_ANY_AMOUNT])
    ]
    # The columns are tried on weaker evidence than they are then held to.
    return np.asarray(np.any(is_far, axis=0) & (jump >= (1.5 if pooled else 2) * spread))


def _check_unexplained(column: Column, sizes: pl.DataFrame) -> None:
    under, over = pl.col("n").cum_sum(), pl.col("n").sum() - pl.col("n").cum_sum()
    gaps = sizes.with_columns(under=under, over=over, next=pl.col("least").shift(-1)).filter(
        pl.col("next") >= _EMPTY * pl.col("most"),
        pl.min_horizontal("under", "over") >= max(_LEAST_RECORDS, 0.01 * float(sizes["n"].sum())),
    )
    for row in gaps.head(1).iter_rows(named=True):
        raise InputError(
            f"{column.name} looks to be on different bases: it is {row['most']:,.10g} or less in "
            f"{row['under']:,.0f} records, and {row['next']:,.10g} or more in the other "
            f"{row['over']:,.0f}. No column tells them apart. Convert it to one basis with "
            "--define, or keep one with --where. If it is on one basis already, add "
            f"--bins {column.name}=linear."
        )
