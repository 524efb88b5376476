"""Puts the two sides of each comparison in a working table, a batch of comparisons at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from faircube.engine import limits
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Contexts, Counts
from faircube.engine.counting.strata import stratum_sql
from faircube.engine.progress import Progress
from faircube.engine.records.records import Records
from faircube.engine.regression.added import Held
from faircube.engine.regression.design import Design
from faircube.engine.regression.terms import BANDS, Control
from faircube.engine.stats.tables import Ints
from faircube.sql import quoting
from faircube.sql import regression as sql
from faircube.sql.columns import Column
from faircube.sql.encoded import Carried, Layout, integer_type, within_sql
from faircube.sql.items import position_sql
from faircube.sql.regression import Link

# A batch may repeat records, as a reference serves many groups, up to this many in all.
_RECORDS = 2_000_000
_FITS = 2_000


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """Comparisons: all in everyone, all in strata of --by, or all in contexts of a search.

    A search has a `layout`, whose records carry the working columns. `held` is by context.
    """

    records: Records
    counts: Counts
    groups: Sequence[Group]
    group: Ints
    context: Ints
    reference: Ints
    size: Ints
    cluster: Column | None
    progress: Progress
    layout: Layout | None = None
    held: Mapping[int, Held] = field(default_factory=dict)


def working_columns(
    records: Records, controls: Sequence[Control], cluster: Column | None
) -> Carried:
    """The outcome y, an amount x as it is, the weight w and the cluster `unit`.

    Control i has the level l<i>, and the number n<i>: standardised as z<i>, in fine bands as b<i>,
    and as a code as c<i>_. A timestamp's hour is h<i>_.
    """
    numbers = {
        "y": records.outcome_sql,
        "x": records.amount and records.amount.sql,
        "w": records.weight_sql,
        "exposure": records.amount
        and records.amount.exposure
        and f"COALESCE({records.amount.exposure.sql}, 0)",
    }
    columns = {name: f"CAST({value} AS DOUBLE)" for name, value in numbers.items() if value}
    columns |= {"unit": cluster.sql} if cluster else {}
    derived = {}
    for control in controls:
        at, number = control.at, control.number
        if control.levels:
            kind = integer_type(len(control.levels.items))
            columns[f"l{at}"] = f"CAST({control.levels.sql} AS {kind})"
        if control.hour:
            columns[f"h{at}_"] = f"CAST({control.hour} AS TINYINT)"
        if not number:
            continue
        line = control.line or f"COALESCE({number.sql}, {sql.literal(number.centre)})"
        columns[f"z{at}"] = number.standardised(line)
        if number.edges:
            columns[f"n{at}"], x = number.sql, f"n{at}"
            band = sql.band_sql(x, number.edges, "<=")
            last = len(number.edges) + 1
            band = f"CASE WHEN {number.ordinary(x)} IS NULL THEN {last} ELSE {band} END"
            derived[f"b{at}"] = f"CAST({band} AS TINYINT)"
        if number.codes:
            labels = quoting.strings(map(str, number.codes))
            code = position_sql(f"CAST(CAST({number.code(f'n{at}')} AS BIGINT) AS VARCHAR)", labels)
            derived[f"c{at}_"] = f"CAST(COALESCE({code}, {len(number.codes)}) AS SMALLINT)"
    return Carried(columns=columns, layers=[derived])


def rows_of(records: Records, relation: str, fits: int, link: Link) -> Design:
    """Give the design of a working table, with no term yet."""
    return Design(
        db=records.db,
        relation=relation,
        fits=fits,
        weight="w" if records.weight else "1",
        link=link,
        is_survey=records.is_survey,
        amount="x" if records.amount else "y",
        exposure="exposure" if records.amount and records.amount.exposure else "1",
    )


def samples(compared: Pairing, controls: Sequence[Control], link: Link) -> Iterator[Design]:
    """Yield one working table for each batch, overwriting the one before."""
    records, weight = compared.records, compared.records.weight_sql
    working = working_columns(records, controls, compared.cluster)
    for batch in _batches(compared, controls):
        pairing = _pairing(compared, batch).tolist()
        if compared.layout:
            names = [*working.columns, *working.layers[0]]
            tests = compared.counts.contexts.tests(compared.context[batch])
            strata = {row: compared.held[row].stratum for row in tests if compared.held}
            members = within_sql(compared.layout, tests, names, strata)
            names, keys = names + ["stratum"] * bool(strata), ("context", "outcome // 2")
            kept = [f"z{each.at} IS NOT NULL" for each in controls if each.line]
            select = sql.paired_sql(members, {x: x for x in names}, keys, kept, pairing)
        else:
            by = compared.counts.contexts.columns if compared.context.any() else ()
            keys = stratum_sql(by), records.encoding.cell
            kept = [f"{weight} > 0"] if weight else []
            kept += [f"{x.line} IS NOT NULL" for x in controls if x.line and x.is_fixed]
            select = sql.paired_sql(records.relation, working.columns, keys, kept, pairing)
            if bands := working.layers[0]:
                select = f"SELECT * FROM {sql.extended(f'({select}) AS paired', bands, '')}"
        records.db.store("modelled", select, shown=False)
        yield rows_of(records, "modelled", len(batch), link)


def strata_of(contexts: Contexts) -> Ints:
    """Each planned context's number in `stratum_sql`. Everyone's is 0."""
    sizes = np.array([len(column.coding.items) for column in contexts.columns], dtype=np.int64)
    codes = contexts.items - (np.cumsum(sizes) - sizes + 1)
    return np.where(contexts.depth > 0, codes @ np.cumprod([1, *(sizes + 1)])[:-1], 0)


def cells_of_fit(controls: Sequence[Control], groups: int = 1, held: int = 1) -> int:
    """About how many sums the equations of one fit hold, with room for added terms."""
    *smaller, largest = sorted([held, *(len(c.levels.items) for c in controls if c.levels)])
    others = sum(smaller) + groups + 1 + sum(BANDS // 2 for c in controls if not c.is_fixed)
    return (largest + others) * others


def _batches(compared: Pairing, controls: Sequence[Control]) -> list[Ints]:
    held = max((len(each.levels.items) for each in compared.held.values()), default=1)
    share = max(cells_of_fit(controls, held=held) / limits.REGRESSION_CELLS, 1 / _FITS)
    used, rows = compared.records.ledger.used, compared.layout and compared.layout.rows
    load = np.maximum(compared.size / max(used, _RECORDS * used / (rows or used)), share)
    batch = np.ceil(np.cumsum(np.minimum(load, 1)) - 1e-9)
    return np.split(np.arange(len(load)), np.flatnonzero(np.diff(batch)) + 1)


def _pairing(compared: Pairing, batch: Ints) -> Ints:
    """Rows of stratum, cell, fit and side."""
    contexts, tally = compared.counts.contexts, compared.counts.tally
    stratum = np.arange(len(contexts)) if compared.layout else strata_of(contexts)
    wanted = np.isin(tally.row, compared.context[batch])
    row, cell = np.unique(np.column_stack([tally.row[wanted], tally.cell[wanted]]), axis=0).T
    numbers, parts = compared.records.cells.numbers, []
    for index in np.unique(compared.group[batch]):
        group, own = compared.groups[index], np.flatnonzero(compared.group[batch] == index)
        fit_of = np.full(len(contexts), -1)
        fit_of[compared.context[batch][own]] = own
        fit = fit_of[row]
        side, is_reference = group.sides(cell, compared.reference[batch][fit])
        rows = np.column_stack([stratum[row], numbers[cell], fit, side])
        parts.append(rows[(fit >= 0) & (side | is_reference)])
    return np.concatenate(parts)
