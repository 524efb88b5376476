"""Counts for --by, whose strata are reported apart, and --control, whose strata are combined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.counting.contexts import Contexts, Counts, Tally, number_contexts
from faircube.engine.counting.itemsets import count_mismatch
from faircube.engine.errors import InputError, in_no_item
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.stats.tables import Ints
from faircube.sql.encoded import Layout, counts_within_sql, encode_sql, mixed_radix_sql
from faircube.sql.strata import stratified_sql, within_contexts_sql


@dataclass(frozen=True)
class Stratified:
    """A tally whose rows are (context, stratum) pairs, in order of their `context`."""

    tally: Tally
    context: Ints
    stratum: Ints


def stratifying(records: Records, lists: Sequence[str], option: str) -> list[BinnedColumn]:
    """The columns of --by or --control. Every value is an item, the unknown one included."""
    named = records.schema.several(lists, option)
    columns = []
    records.binner.count((c for c in named if c.kind != "nested"), 1, limits.STRATA)
    for column in (column for column in records.schema.columns.values() if column in named):
        if column.kind == "nested":
            raise InputError(f"{option}: {column.name} holds nested values.")
        columns.append(records.binner.items_of(column, 1, limits.STRATA))
        if columns[-1].values > limits.STRATA:
            raise _too_many(option)
    if prod(len(column.coding.items) + 1 for column in columns) >= 2**62:
        raise _too_many(option)
    return columns


def reported_apart(
    records: Records, by: Sequence[str], *, held_constant: bool = False
) -> list[BinnedColumn]:
    """Get the columns of --by. If they are `held_constant`, no whole number is cut into bands."""
    records.binner.keep_strata(records.schema.several(by, "--by"), always=held_constant)
    return stratifying(records, by, "--by")


def stratum_sql(controls: Sequence[BinnedColumn]) -> str:
    return mixed_radix_sql([column.coding for column in controls], "BIGINT")


def count_everyone(records: Records) -> Counts:
    """The counts of the empty context alone, which the totals already have."""
    cells = records.cells
    tally = Tally(
        size=1,
        row=np.zeros(len(cells.n), dtype=np.int32),
        cell=np.arange(len(cells.n), dtype=np.int32),
        n=cells.n.astype(float),
        adverse=cells.adverse.astype(float),
    )
    return Counts(Contexts.everyone(), tally)


def count_planned(
    records: Records, by: Sequence[BinnedColumn], controls: Sequence[BinnedColumn]
) -> tuple[Counts, Stratified | None]:
    """Everyone and each stratum of `by`, in one pass; and the same within the controls' strata."""
    if not by and not controls:
        return count_everyone(records), None
    rows = count_by(records, by, controls)
    totals = rows.group_by(cell=pl.col("outcome") // 2).agg(pl.col("n").sum()).sort("cell")
    if not np.array_equal(totals.to_numpy().T, [records.cells.numbers, records.cells.n]):
        raise count_mismatch("the groups")
    _check_placed(rows, by, controls)
    items: Ints = np.zeros((1, 0), dtype=np.int32)
    parts = [rows.with_columns(context=0)]
    if by:
        first = np.cumsum([1, *(len(column.coding.items) for column in by)])[:-1]
        codes = np.column_stack([rows[f"c{index}"].to_numpy() for index in range(len(by))])
        items, place = number_contexts(np.vstack([np.zeros_like(first), codes + first]))
        parts.append(rows.with_columns(context=pl.Series(place[1:])))
    rows = pl.concat(parts, how="vertical_relaxed")
    counts = Counts(
        Contexts(by, items), tally_of(rows, rows["context"].to_numpy(), len(items), records)
    )
    return counts, stratified_of(rows, records) if controls else None


def count_by(
    records: Records, by: Sequence[BinnedColumn], controls: Sequence[BinnedColumn]
) -> pl.DataFrame:
    """The records by their items of `by`, their stratum of the controls and their outcome."""
    encoded = encode_sql([c.coding for c in by], records.encoding, stratum=stratum_sql(controls))
    query = stratified_sql(
        f"({encoded}) AS encoded", range(len(by)), records.encoding.weight_column
    )
    rows = records.db.frame(f"{query} LIMIT {limits.STRATIFIED_CELLS + 1}", shown=True)
    if rows.height > limits.STRATIFIED_CELLS:
        raise _too_many("--control" if controls else "--by")
    return rows


def _check_placed(
    rows: pl.DataFrame, by: Sequence[BinnedColumn], controls: Sequence[BinnedColumn]
) -> None:
    codes, strata = [rows[f"c{index}"] for index in range(len(by))], rows["stratum"].unique()
    for column in controls:
        codes.append(strata % (len(column.coding.items) + 1))
        strata //= len(column.coding.items) + 1
    for column, own in zip([*by, *controls], codes, strict=True):
        if column.is_complete and own.max() == len(column.coding.items):
            raise in_no_item(column.column.name)


def count_within_strata(
    records: Records, layout: Layout, contexts: Contexts, wanted: Ints
) -> Stratified:
    """The wanted contexts of a search, by stratum: one pass for each set of columns among them."""
    is_refined = contexts.has_refined_item(wanted)
    refined, wanted = contexts.tests(wanted[is_refined]), wanted[~is_refined]
    items = contexts.items[wanted]
    column_of, codes = contexts.column_of_item[items], contexts.code_of_item[items]
    sets, which = number_contexts(column_of + 1)
    order = np.argsort(which, kind="stable")
    listed = np.split(np.column_stack([wanted, codes])[order], np.cumsum(np.bincount(which))[:-1])

    def query(index: int) -> str:
        columns = [column - 1 for column in sets[index].tolist() if column]
        own = listed[index][:, : len(columns) + 1]
        return within_contexts_sql(layout, columns, own.tolist())

    parts, cells = [], 0
    for _, rows in records.db.frames(range(len(sets)), query):
        parts.append(rows.rename({"context_row": "context"}))
        cells += rows.height
        if cells > limits.STRATIFIED_CELLS:
            raise _too_many("--control")
    if refined:
        query_refined = counts_within_sql(
            replace(layout, sums=()), refined, dict.fromkeys(refined, "stratum")
        )
        parts.append(records.db.frame(query_refined, shown=True))
    return stratified_of(pl.concat(parts, how="vertical_relaxed"), records)


def stratified_of(rows: pl.DataFrame, records: Records) -> Stratified:
    context, stratum = rows["context"].to_numpy().astype(np.int64), rows["stratum"].to_numpy()
    strata = np.sort(rows["stratum"].unique().to_numpy())
    keys, pair = np.unique(
        context * len(strata) + np.searchsorted(strata, stratum), return_inverse=True
    )
    tally = tally_of(rows, pair, len(keys), records)
    return Stratified(tally, keys // len(strata), strata[keys % len(strata)].astype(np.int64))


def tally_of(rows: pl.DataFrame, row: Ints, size: int, records: Records) -> Tally:
    cell, adverse = np.divmod(rows["outcome"].to_numpy(), 2)
    n = rows["n"].to_numpy().astype(float)
    return Tally(
        size=size,
        row=row.astype(np.int64),
        cell=np.searchsorted(records.cells.numbers, cell),
        n=n,
        adverse=n * adverse,
    )


def _too_many(option: str) -> InputError:
    return InputError(
        f"{option} makes too many strata (the limits are {limits.STRATA:,} values in a column and "
        f"{limits.STRATIFIED_CELLS:,} counts in all). Name fewer columns, or use wider --bins."
    )
