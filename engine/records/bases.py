"""Notices amounts on different bases, such as hourly beside yearly pay, or several currencies."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import log

import numpy as np
import polars as pl

from faircube.engine.errors import listed
from faircube.engine.records.amount import Amount
from faircube.engine.records.amount_sizes import (
    Doubt,
    check_codes,
    is_taken_as_is,
    settle,
    sizes_of,
)
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import batch_size, is_short
from faircube.engine.settings import role_hints
from faircube.sql.amount_checks import sizes_by_value_sql
from faircube.sql.columns import Column

_VALUES, _LEAST_RECORDS = 60, 5
# Two clumps are bases if one is so many times the other, and each has this share of the records.
# Loans and bonuses come in clumps of their own, so most amounts need as much as hours beside years.
_ANY_AMOUNT, _RATE, _PAY = (500, 0.01), (50, 0.01), (8, 0.1)
# With no column to tell them apart, no amount may lie between two that differ so many times.
_EMPTY = 20
# Periods and their amounts must differ so many times; the amounts more, if their name gives one.
_PERIODS, _DESPITE_NAME = 1.8, 3
# Countries whose pay differs so many times may have their own currencies, or only their own wages.
_COUNTRIES = (2.5, 0.05)
_LIKE_MONEY = 100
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
    schema, column = records.schema, amount.column
    for name in sorted(schema.lineage([column]) - {column.name}):
        if schema.columns[name].kind in ("integer", "real", "mixed"):
            check_codes(records, schema.columns[name])
    sizes, doubts = sizes_of(records, column, is_outcome=True)
    sizes = sizes.drop_nulls("l").sort("least")
    is_clumped = bool(_splits(sizes, _limits(column.name), pooled=True, clear=1.5).any())
    found = _bases(records, amount, _candidates(records, amount, is_clumped), [*controls, *by])
    if is_clumped and not found:
        doubts += _unexplained(column.name, sizes)
    bases = _uncontrolled(records, amount, found, controls)
    apart = () if is_taken_as_is(records, column) else by
    mixed = [basis for basis in bases if basis.column not in apart]
    # Those that are not named all tell the same clumps apart, so any one will do.
    if mixed and (mixed[0].is_named or mixed == bases):
        doubts.append(_doubt(column.name, mixed[0]))
    settle(records, column, doubts)
    return bool(bases and apart)


def _uncontrolled(
    records: Records, amount: Amount, bases: list[Basis], controls: Collection[Column]
) -> list[Basis]:
    if named := [basis for basis in bases if basis.is_named]:
        # In logarithms a change of basis only shifts the amounts, which a control takes up.
        left = [basis for basis in named if not (amount.is_logged and basis.column in controls)]
        if not left:
            records.notes.append(
                f"{amount.column.name} is on several bases ({named[0].column.name}), so only its "
                "like-for-like gap has a meaning. Its means, raw gap and cost mix them."
            )
        return left
    return [] if any(basis.column in controls for basis in bases) else bases


def _doubt(name: str, basis: Basis) -> Doubt:
    column = basis.column.name
    sizes = [f"{size:,.{0 if size >= 100 else 2}f}" for size in basis.typical.values()]
    typical = ", ".join(f"{x} for {listed([v])}" for v, x in zip(basis.typical, sizes, strict=True))
    return Doubt(
        f"{name} looks to be on different bases, which {column} tells apart",
        f"it is typically {typical}. A gap across them would only show who is on "
        f"which. Convert it to one basis with --define, using CASE on {column}; or audit each "
        f"apart, with --where or measure's --by {column}; or compare in percent, with --log "
        f"--control {column}.",
    )


def _limits(name: str) -> list[tuple[float, float]]:
    if role_hints.is_pay(name):
        return [_RATE, _PAY]
    return [_RATE if role_hints.mentions("rate|apr|pct|percent", name) else _ANY_AMOUNT]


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
    records: Records, amount: Amount, columns: Sequence[Column], held: Collection[Column]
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
            currencies = [value for value in own["v"] if role_hints.is_currency(value)]
            is_large = own["mean"][-1] >= log(_LIKE_MONEY)
            is_local = column.name not in made_from and role_hints.is_local_money(
                name, is_large=is_large, currencies=currencies
            )
            is_named = is_local and len(currencies) >= max(2, own.height / 2)
            is_named = is_named or _names_periods(own, name)
            is_country = is_local and role_hints.mentions("country", column.name)
            if is_named or _splits(own, [*_limits(name), *([_RATE] if is_country else [])]).any():
                shown = own if own.height <= 4 else own[[0, 1, -2, -1]]
                typical = dict(shown.select("v", pl.col("mean").exp()).rows())
                found.append((own.height, start + place, Basis(column, typical, is_named)))
            elif is_country and column not in held and _splits(own, [_COUNTRIES]).any():
                records.notes.append(
                    f"{name} differs severalfold by {column.name}. If each has its own currency, "
                    f"a gap across them has no meaning: use --log --control {column.name}."
                )
    return [basis for *_, basis in sorted(found, key=lambda each: each[:2])]


def _names_periods(values: pl.DataFrame, name: str) -> bool:
    """Do the values name periods, and the amounts differ about as those do?

    A column of how often people are paid can stand beside yearly salaries, which do not.
    """
    hours = np.log([x or np.nan for x in role_hints.hours_in(values["v"].to_list())])
    longer, mean = hours[:, None] - hours, values["mean"].to_numpy()
    least = np.fmax(
        0.7 * longer, log(_DESPITE_NAME if role_hints.states_period(name) else _PERIODS)
    )
    return bool(((longer >= log(_PERIODS)) & (mean[:, None] - mean >= least)).any())


def _splits(
    parts: pl.DataFrame,
    limits: Sequence[tuple[float, float]],
    *,
    pooled: bool = False,
    clear: float = 2,
    alike: bool = False,
) -> np.ndarray:
    """Say of each two neighbours whether they are far apart, and by `clear` times their spread.

    If `pooled`, all the parts on each side are taken as one. If `alike`, neither may be flat or
    much the wider in percent, as with the same pay on two bases.
    """
    sums = parts["n", "l", "ll"].to_numpy()
    below = sums.cumsum(axis=0)[:-1]
    above = sums.sum(axis=0) - below
    sides = np.array([below, above] if pooled else [sums[:-1], sums[1:]])
    mean, square = sides[..., 1] / sides[..., 0], sides[..., 2] / sides[..., 0]
    jump, spreads = mean[1] - mean[0], np.sqrt(np.maximum(square - mean**2, 0))
    fewer, every = np.minimum(below[:, 0], above[:, 0]), sums[:, 0].sum()
    is_far = [
        (jump >= log(times)) & (fewer >= max(_LEAST_RECORDS, share * every))
        for times, share in limits
    ]
    is_split = np.any(is_far, axis=0) & (jump >= clear * spreads.sum(axis=0))
    if alike:
        # Only at the best cut: at another, a flat clump would borrow its width from the next.
        between = jump**2 * below[:, 0] * above[:, 0]
        is_split &= between == between.max()
        is_split &= spreads.max(axis=0) + 0.01 < 2 * spreads.min(axis=0)
    return np.asarray(is_split)


def _unexplained(name: str, sizes: pl.DataFrame) -> list[Doubt]:
    """Doubt two clumps that have a wide gap between them, or are pay and have the same shape."""
    under, over = pl.col("n").cum_sum(), pl.col("n").sum() - pl.col("n").cum_sum()
    gaps = sizes.with_columns(under=under, over=over, next=pl.col("least").shift(-1))[:-1]
    width = pl.col("next") / pl.col("most")
    is_empty = (width >= _EMPTY) & pl.Series(_splits(sizes, _limits(name), pooled=True, clear=0))
    is_twin = _splits(sizes, [_PAY], pooled=True, alike=True) & role_hints.is_pay(name)
    return [
        Doubt(
            f"{name} looks to be on different bases",
            f"it is {row['most']:,.10g} or less in {row['under']:,.0f} records, and "
            f"{row['next']:,.10g} or more in the other {row['over']:,.0f}. No column tells them "
            "apart. Convert it to one basis with --define, or keep one with --where.",
        )
        for row in gaps.filter(is_empty | pl.Series(is_twin)).top_k(1, by=width).to_dicts()
    ]
