"""Puts the two sides of each comparison in a working table, a batch of comparisons at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faircube.engine import limits
from faircube.engine.counting.comparisons import REST, Group
from faircube.engine.counting.contexts import Contexts, Counts
from faircube.engine.counting.strata import stratum_sql
from faircube.engine.progress import Progress
from faircube.engine.records.groups import UNKNOWN
from faircube.engine.records.records import Records
from faircube.engine.regression.design import Design
from faircube.engine.regression.terms import BANDS, Control
from faircube.engine.stats.tables import Ints
from faircube.sql import regression as sql
from faircube.sql.columns import Column
from faircube.sql.encoded import integer_type

# A batch may repeat records, as a reference serves many groups, up to this many in all.
_RECORDS = 2_000_000
_FITS = 2_000


@dataclass(frozen=True, kw_only=True)
class Compared:
    """Planned comparisons: all in everyone, or all in strata of --by."""

    records: Records
    counts: Counts
    groups: Sequence[Group]
    group: Ints
    context: Ints
    reference: Ints
    size: Ints
    cluster: Column | None
    progress: Progress


def samples(
    compared: Compared,
    outcome: Mapping[str, str],
    controls: Sequence[Control],
    *,
    is_logistic: bool,
) -> Iterator[Design]:
    """Each replaces the last. `outcome` has at least y.

    Control i is the columns z<i>, its band b<i>, and its level c<i>.
    """
    records, weight = compared.records, compared.records.weight_sql
    columns = {name: f"CAST({value} AS DOUBLE)" for name, value in outcome.items()}
    columns |= {"w": f"CAST({weight} AS DOUBLE)"} if weight else {}
    columns |= {"unit": compared.cluster.sql} if compared.cluster else {}
    kept = [f"{weight} > 0"] if weight else []
    for at, control in enumerate(controls):
        if control.levels:
            kind = integer_type(len(control.levels.items))
            columns[f"c{at}"] = f"CAST({control.levels.sql} AS {kind})"
        if control.number:
            columns[f"z{at}"] = control.standardised
            kept.append(f"{control.number} IS NOT NULL")
    bands = {
        f"b{at}": f"CAST({sql.band_sql(f'z{at}', control.edges)} AS TINYINT)"
        for at, control in enumerate(controls)
        if control.number
    }
    by = compared.counts.contexts.columns if compared.context.any() else ()
    for batch in _batches(compared, controls):
        keys, pairing = (stratum_sql(by), records.encoding.cell), _pairing(compared, batch)
        select = sql.paired_sql(records.relation, columns, keys, kept, pairing.tolist())
        if bands:
            select = f"SELECT * FROM {sql.extended(f'({select}) AS paired', bands, '')}"
        records.db.store("modelled", select, shown=False)
        yield Design(
            db=records.db,
            relation="modelled",
            fits=len(batch),
            weight="w" if weight else "1",
            is_logistic=is_logistic,
        )


def strata_of(contexts: Contexts) -> Ints:
    """Each planned context's number in `stratum_sql`. Everyone's is 0."""
    sizes = np.array([len(column.coding.items) for column in contexts.columns], dtype=np.int64)
    codes = contexts.items - (np.cumsum(sizes) - sizes + 1)
    return np.where(contexts.depth > 0, codes @ np.cumprod([1, *(sizes + 1)])[:-1], 0)


def _batches(compared: Compared, controls: Sequence[Control]) -> list[Ints]:
    *smaller, largest = sorted([1, *(len(c.levels.items) for c in controls if c.levels)])
    others = sum(smaller) + 2 + sum(BANDS // 2 for c in controls if c.number)
    share = max((largest + others) * others / limits.REGRESSION_CELLS, 1 / _FITS)
    load = np.maximum(compared.size / max(compared.records.ledger.used, _RECORDS), share)
    batch = np.ceil(np.cumsum(np.minimum(load, 1)) - 1e-9)
    return np.split(np.arange(len(load)), np.flatnonzero(np.diff(batch)) + 1)


def _pairing(compared: Compared, batch: Ints) -> Ints:
    """Rows of stratum, cell, fit and side."""
    contexts, tally = compared.counts.contexts, compared.counts.tally
    stratum = strata_of(contexts)
    row, cell = np.unique(np.column_stack([tally.row, tally.cell]), axis=0).T
    numbers, parts = compared.records.cells.numbers, []
    for index in np.unique(compared.group[batch]):
        group, own = compared.groups[index], np.flatnonzero(compared.group[batch] == index)
        fit_of = np.full(len(contexts), -1)
        fit_of[compared.context[batch][own]] = own
        fit, part = fit_of[row], group.split.partition.part_of_cell[cell]
        reference, side = compared.reference[batch][fit], part == group.part
        is_reference = np.where(reference == REST, part != UNKNOWN, part == reference)
        rows = np.column_stack([stratum[row], numbers[cell], fit, side])
        parts.append(rows[(fit >= 0) & (side | is_reference)])
    return np.concatenate(parts)
