"""Finds the columns that are parts or copies of an amount, and so must not make its contexts.

Choosing records by such a column chooses them by the amount itself, which makes gaps and hides
them. A cause of the amount, such as a grade, is neither, however well it predicts.
"""

from collections.abc import Sequence

import numpy as np

from faircube.engine.records.records import Records
from faircube.engine.settings import role_hints
from faircube.engine.stats.tables import Bools, Floats, divide
from faircube.sql.columns import Column
from faircube.sql.dependence import products_sql, ties_sql
from faircube.sql.regression import finite

_FEW_RECORDS, _BATCH, _TERMS = 30, 100, 20
# What rounding may leave: of the squares of a sum or a product, and of the variance of a copy.
_ROUNDING, _COPY = 1e-8, 1e-3
_STRAY = 0.01


def parts_and_copies(records: Records, columns: Sequence[Column]) -> dict[str, str]:
    """Say how each such column is tied to the amount."""
    assert records.amount
    outcome, y = records.amount.column.name, records.amount.sql
    columns = [x for x in columns if x.kind in ("integer", "real", "mixed")]
    columns = [x for x in columns if not role_hints.is_class(x.name)]
    if not columns:
        return {}
    numbers = [finite(column.as_number) for column in columns]
    explained, is_bounded = _ties(records, y, numbers)
    nearest = np.argsort(-explained.round(6), kind="stable")[:_TERMS]
    # A blank part is none of it.
    summed = _in_identity(records, y, [f"COALESCE({numbers[x]}, 0)" for x in nearest])
    is_time = np.array([role_hints.is_time(column.name) for column in columns])
    is_money = np.array([role_hints.is_part_of_pay(column.name) for column in columns])
    is_money &= role_hints.is_part_of_pay(outcome)
    # From the weakest sign to the strongest. The file may lack a part, so that no sum is exact.
    signs = (
        ("is part or whole of", np.flatnonzero(is_money & is_bounded)),
        ("nearly repeats", np.flatnonzero((explained >= 1 - _COPY) & ~is_time)),
        ("is tied by a sum to", nearest[summed & ~is_time[nearest]]),
        ("is a copy of", np.flatnonzero((explained >= 1 - _ROUNDING) & ~is_time)),
    )
    found = {columns[at].name: how for how, places in signs for at in places}
    if is_money.any():
        found |= dict.fromkeys(_rates(records, y, [columns[at] for at in nearest]), "is a rate of")
    return {name: f"{how} {outcome}" for name, how in found.items()}


def _ties(records: Records, y: str, numbers: list[str]) -> tuple[Floats, Bools]:
    """Give each number's squared correlation with y or its log, and if y bounds it."""

    def tied(amount: str, each: list[str]) -> tuple[Floats, Bools]:
        batches = (each[at : at + _BATCH] for at in range(0, len(each), _BATCH))
        rows = [records.db.rows(ties_sql(records.relation, amount, batch))[0] for batch in batches]
        sums = np.concatenate([np.array(row, dtype=float) for row in rows]).reshape(-1, 8)
        x, xx, xy, mean, yy, n, over, under = sums.T
        varies = (xx - x * x > 1e-10 * xx) & (yy - mean * mean > 1e-10 * yy) & (n >= _FEW_RECORDS)
        share = divide((xy - x * mean) ** 2, (xx - x * x) * (yy - mean * mean))
        return np.where(varies, share, 0), varies & (np.minimum(over, under) <= _STRAY * n)

    plain, is_bounded = tied(y, numbers)
    return np.maximum(plain, tied(_log(y), numbers)[0]), is_bounded


def _rates(records: Records, y: str, columns: list[Column]) -> list[str]:
    """Find the pay that gives y when multiplied by time. The time is one of its causes."""
    times = [x for x in columns if role_hints.is_time(x.name)]
    rates = [x for x in columns if role_hints.is_part_of_pay(x.name)]
    if not (times and rates):
        return []
    logs = [_log(finite(x.as_number)) for x in (*rates, *times)]
    is_factor = _in_identity(records, _log(y), [*logs, "1.0"])
    return [x.name for x, is_rate in zip(rates, is_factor, strict=False) if is_rate]


def _in_identity(records: Records, y: str, numbers: list[str]) -> Bools:
    """Mark the numbers that add up to y, each times a constant, if some do."""
    n, *sums = records.db.rows(products_sql(records.relation, [y, *numbers]))[0]
    if n < max(_FEW_RECORDS, 3 * len(numbers)):
        return np.zeros(len(numbers), dtype=bool)
    products = np.zeros((len(numbers) + 1,) * 2)
    products[np.triu_indices(len(products))] = sums
    sizes = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    products = (products + np.triu(products, 1).T) / sizes / sizes[:, None]
    weights = np.linalg.lstsq(products[1:, 1:], products[0, 1:], rcond=1e-11)[0]
    left = max(1 - float(weights @ products[0, 1:]), 1e-13)
    return np.asarray((left <= _ROUNDING) & (weights**2 > 100 * left))


def _log(number: str) -> str:
    return f"LN(CASE WHEN {number} > 0 THEN {number} END)"
