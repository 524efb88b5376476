"""Counts every frequent context: choose the items, encode the records, run a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from faircube.engine import limits
from faircube.engine.backends.database import Database
from faircube.engine.counting.bitmap import TooManyWords, count_by_bitmap
from faircube.engine.counting.columns import context_columns, least_records, without_leakage
from faircube.engine.counting.contexts import Contexts, Counts, Tally, number_contexts
from faircube.engine.counting.cube import count_by_cube
from faircube.engine.counting.depth import SearchSize, has_few_sets, summed_depth
from faircube.engine.counting.itemsets import FrequentItemsets, SearchTooLarge, count_mismatch
from faircube.engine.counting.strata import count_everyone, stratum_sql
from faircube.engine.errors import InputError, in_no_item
from faircube.engine.progress import Progress, Step
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.groups import UNKNOWN
from faircube.engine.records.records import Records
from faircube.engine.settings.options import AUTO_DEPTH, Search
from faircube.sql.encoded import (
    NOTHING_CARRIED,
    Carried,
    Layout,
    MinSupport,
    encode_sql,
    extent_sql,
)
from faircube.sql.planner import choose_plan
from faircube.sql.regression import extended

# A common pair has one record in so many, and so many rows.
_PAIRS_SHARE, _PAIRS_ROWS = 2_500, 2_000
# What a context takes in memory for each group, and about how many cells hold its records.
_CONTEXT_BYTES, _FILLED_CELLS = 150, 40
_UNASKED_BYTES = 2e9


@dataclass(frozen=True)
class Searched:
    """A search, counted.

    `columns` includes those with no frequent item. `layout` is None if nothing was encoded.
    Contexts of up to `summed` items have a screen's sums.
    """

    counts: Counts
    columns: list[BinnedColumn]
    depth: int
    layout: Layout | None
    summed: int = 0


def search_columns(
    records: Records,
    search: Search,
    progress: Progress,
    min_group: int | None = None,
    controls: Sequence[BinnedColumn] = (),
) -> list[BinnedColumn]:
    """With `min_group` they are for judging: what can give no comparison is left out."""
    least = _min_supports(records, least_records(search, records), min_group)[0].least
    columns = context_columns(records, search, progress, least=least) if search.depth else []
    return without_leakage(records, search, columns, controls) if min_group else columns


def count_columns(
    records: Records,
    columns: list[BinnedColumn],
    search: Search,
    progress: Progress,
    min_group: int | None = None,
    controls: Sequence[BinnedColumn] = (),
    further_items: int = 0,
    carried: Carried = NOTHING_CARRIED,
) -> Searched:
    """With `min_group`, contexts that can give no comparison are left out."""
    min_supports = _min_supports(records, least_records(search, records), min_group)
    usable = [column for column in columns if column.coding.items]
    depth = min(search.deepest(len(columns)) + further_items, len(columns))
    if not (usable and depth):
        return Searched(count_everyone(records), columns, depth, None)

    progress(Step.COUNTING.at(0))
    stratum = {"stratum": stratum_sql(controls)} if controls else {}
    encoded = encode_sql([c.coding for c in usable], records.encoding, **stratum, **carried.columns)
    for layer in filter(None, carried.layers):
        fence = records.db.dialect.fence
        encoded = f"SELECT * FROM {extended(f'({encoded}{fence}) AS carried', layer, '')}"
    widest = sorted(range(len(usable)), key=lambda index: -len(usable[index].coding.items))
    records.db.store("encoded", encoded, order=[f"c{index}" for index in widest])
    rows, *largest_codes = records.db.rows(extent_sql(len(usable)))[0]
    for column, largest in zip(usable, largest_codes, strict=True):
        if column.is_complete and largest == len(column.coding.items):
            raise in_no_item(column.column.name)
    layout = Layout(
        sizes=tuple(len(column.coding.items) for column in usable),
        cells=tuple(records.cells.numbers.tolist()),
        largest_codes=tuple(largest_codes),
        rows=rows,
        weighted=records.weight is not None,
        depth=min(depth, len(usable)),
        min_supports=min_supports,
        dialect=records.db.dialect,
    )
    if carried.sums:
        summing = replace(layout, sums=carried.sums)
        found, counted, summed = _run_with_sums(records, summing, search, progress)
    else:
        (found, counted), summed = _run_plan(records, layout, search, progress, further_items), 0
    if counted.depth < layout.depth:
        depth = counted.depth
    counts = _arranged(found, usable, records)
    _check_supports(counts)
    return Searched(counts, columns, depth, counted, summed)


def common_pairs(records: Records, searched: Searched, progress: Progress) -> Counts | None:
    """Count the larger contexts of two items, where there were too many to count them all."""
    layout, everyone = searched.layout, searched.counts.support[0]
    if not (layout and len(layout.sizes) > 1 and has_few_sets(layout, 2)):
        return None
    own, *sides = layout.min_supports
    least = max(own.least, everyone // _PAIRS_SHARE, _PAIRS_ROWS * everyone // layout.rows)
    layout = replace(layout, depth=2, min_supports=(MinSupport(int(least)), *sides))
    most = _most_contexts(records, is_auto=True)
    try:
        found = _within_memory(
            records, most, lambda x: count_by_cube(records.db, layout, x, progress)
        )
    except SearchTooLarge:
        return None
    return _arranged(found, list(searched.counts.contexts.columns), records)


def _most_contexts(records: Records, *, is_auto: bool) -> int:
    """Unasked, a search keeps to what a laptop holds, and so is the same on every machine."""
    most = min(limits.CONTEXTS, limits.COMPARISONS // _parts(records))
    return min(most, _fitting(records, _UNASKED_BYTES)) if is_auto else most


def _parts(records: Records) -> int:
    return max(sum(len(each.parts) for each in records.partitions), 1)


def _fitting(records: Records, room: float) -> int:
    cells = min(len(records.cells.n), _FILLED_CELLS)
    return int(room / (_CONTEXT_BYTES * (1 + _parts(records) + cells / 2)))


def _within_memory(
    records: Records, most: int, count: Callable[[int], FrequentItemsets]
) -> FrequentItemsets:
    """Count up to `most` contexts. Memory may refuse a search, and never changes one."""
    fitting = _fitting(records, records.db.local.room)
    try:
        return count(min(most, fitting))
    except SearchTooLarge as error:
        if fitting >= most or error.limit != fitting:
            raise
        raise InputError(
            f"This search has more than the {fitting:,} contexts that fit in memory. Raise "
            "--memory-limit; or shrink it with a lower --depth, a higher --min-support, or fewer "
            "columns (--context, --ignore)."
        ) from error


def _run_with_sums(
    records: Records, layout: Layout, search: Search, progress: Progress
) -> tuple[FrequentItemsets, Layout, int]:
    """Only the cube has sums. A decision's contexts that are too deep for it are merely counted."""
    is_auto, summed = search.depth == "auto", layout.depth
    if is_auto or not records.amount:
        summed = summed_depth(len(layout.sizes), layout.depth, is_auto=is_auto)
    by_cube = replace(search, plan="cube")
    found, cubed = _run_plan(records, replace(layout, depth=summed), by_cube, progress, 0)
    if is_auto or summed == layout.depth:
        return found, cubed, cubed.depth
    deep, _ = _run_plan(records, replace(layout, sums=()), search, progress, 0)
    sums_alone = replace(found, n=found.n * 0, adverse=found.adverse * 0)
    counts_alone = replace(deep, sums=np.zeros((len(layout.sums), len(deep.n))))
    return FrequentItemsets.joined([counts_alone, sums_alone]), layout, summed


def _run_plan(
    records: Records, layout: Layout, search: Search, progress: Progress, further_items: int
) -> tuple[FrequentItemsets, Layout]:
    """Under --depth auto, the layout that is given back may be less deep."""
    groups = max(sum(len(each.rests) for each in records.partitions), 1)
    most = _most_contexts(records, is_auto=search.depth == "auto")
    size, is_auto = SearchSize(records.db, layout, groups, most), search.depth == "auto"
    if is_auto:
        layout = replace(layout, depth=size.affordable_depth(layout.depth))
    while True:
        try:
            if not is_auto:
                size.check()
            count = partial(_counted, records.db, layout, search, progress)
            return _within_memory(records, most, count), layout
        except SearchTooLarge as error:
            if layout.depth == 1:
                raise
            if not is_auto:
                fitting = size.affordable_depth(min(layout.depth - 1, AUTO_DEPTH)) - further_items
                raise InputError(f"{error} --depth {fitting} would finish.") from error
            # The estimate fell short.
            layout = replace(layout, depth=layout.depth - 1)


def _counted(
    db: Database, layout: Layout, search: Search, progress: Progress, most: int
) -> FrequentItemsets:
    if choose_plan(search.plan, layout) == "bitmap":
        try:
            return count_by_bitmap(db.require_local("--plan bitmap"), layout, most, progress)
        except TooManyWords:
            # A limit of one plan must not decide the depth, nor refuse what the cube can count.
            if search.depth != "auto" and (search.plan != "auto" or layout.depth > AUTO_DEPTH):
                raise
    return count_by_cube(db, layout, most, progress)


def _min_supports(records: Records, support: int, min_group: int | None) -> tuple[MinSupport, ...]:
    if not min_group:
        return (MinSupport(support),)
    # A context needs min_group records in the cells of some group, and in those of some reference.
    in_group = np.zeros(len(records.cells.n), dtype=bool)
    in_reference = in_group.copy()
    for partition in records.partitions:
        part, groups = partition.part_of_cell, list(partition.rests)
        in_group |= np.isin(part, groups)
        if partition.reference is not None:
            in_reference |= part == partition.reference
        elif partition.chosen.keys() >= set(groups):
            in_reference |= np.isin(part, [other for other, _ in partition.chosen.values()])
        else:
            in_reference |= (part != UNKNOWN) & ((part != groups[0]) | (len(groups) > 1))
    sides = (
        MinSupport(min_group, tuple(records.cells.numbers[side].tolist()))
        for side in (in_group, in_reference)
        if side.any() and not side.all()
    )
    return (MinSupport(max(support, 2 * min_group)), *sides)


def _arranged(found: FrequentItemsets, columns: list[BinnedColumn], records: Records) -> Counts:
    """Put a plan's contexts in order. The empty context comes from the totals, once checked."""
    everyone, cells = count_everyone(records).tally, records.cells
    blank = np.zeros((1, found.items.shape[1]), dtype=found.items.dtype)
    items, place = number_contexts(np.concatenate([blank, found.items]))
    context = place[1:].take(found.context)
    cell = np.searchsorted(cells.numbers, found.cell).astype(np.int32)
    n, adverse, whole = found.n, found.adverse, np.flatnonzero(context == 0)
    empty = whole[n[whole] > 0]
    if not (
        np.array_equal(cells.numbers.take(cell, mode="clip"), found.cell)
        and np.array_equal(cells.n[cell[empty]], n[empty])
        and np.array_equal(cells.adverse[cell[empty]], adverse[empty])
    ):
        raise count_mismatch("the groups")
    # Several passes may each have counted everyone.
    totals = np.zeros((len(found.sums), len(cells.n)))
    totals[:, cell[whole]] = found.sums[:, whole]
    n[whole] = adverse[whole] = found.sums[:, whole] = 0
    # As floats, in which they are summed. They are exact: see limits.RECORDS.
    tally = Tally(
        size=len(items),
        row=np.concatenate([everyone.row, context]),
        cell=np.concatenate([everyone.cell, cell]),
        n=np.concatenate([everyone.n, n], dtype=float),
        adverse=np.concatenate([everyone.adverse, adverse], dtype=float),
        sums=np.hstack([totals, found.sums]),
    )
    return Counts(Contexts(columns, items), tally)


def _check_supports(counts: Counts) -> None:
    """Each value was counted twice, by different SQL. The two counts must agree."""
    contexts = counts.contexts
    single = np.flatnonzero(contexts.depth == 1)
    if not single.size:
        return
    expected = np.concatenate(
        [[0], *(column.supports or [-1] * len(column.coding.items) for column in contexts.columns)]
    )
    items = contexts.items[single, 0]
    wrong = items[(expected[items] >= 0) & (expected[items] != counts.support[single])]
    if wrong.size:
        raise count_mismatch(contexts.columns[contexts.column_of_item[wrong[0]]].column.name)
