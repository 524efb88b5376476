"""Counts the records whose amount could not be used, on each side of each comparison."""

import numpy as np
from numpy.typing import ArrayLike

from faircube.engine.records.records import Records
from faircube.engine.stats.tables import Floats, Ints
from faircube.sql import quoting
from faircube.sql.records import filtered
from faircube.sql.regression import sums_sql

_SUMS = 200


def has_left_out(records: Records) -> bool:
    return bool(records.amount and any(map(records.ledger.set_aside.get, records.amount.kept)))


def count_left_out(records: Records, sides: ArrayLike, stratum: str, strata: Ints) -> Floats:
    """Sum each of `sides`, which is a record's share of it, within its own one of the `strata`."""
    assert records.amount
    kept = [each.holds.sql for each in records.population.where]
    kept.append(f"({quoting.all_of(records.amount.kept.values())}) IS NOT TRUE")
    rows = records.db.new_view("left_out", filtered(records.schema.scan, kept))
    distinct, which = np.unique(sides, return_inverse=True)
    key, counts = records.schema.unused_name("stratum"), np.zeros(len(which))
    for start in range(0, len(distinct), _SUMS):
        sums = [f"{records.weight_sql or 1} * {side}" for side in distinct[start : start + _SUMS]]
        found = records.db.frame(sums_sql(rows, {key: stratum}, [[key]], sums)).sort(key)
        held = found[key].to_numpy()
        own = (which // _SUMS == start // _SUMS) & np.isin(strata, held)
        totals = found.drop(key).fill_null(0).to_numpy()
        counts[own] = totals[np.searchsorted(held, strata[own]), which[own] - start]
    return counts
