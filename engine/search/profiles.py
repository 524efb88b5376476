"""Each leading headline's gap across the columns that define it, with its other items held.

It is for a picture, and tests nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.counting.across import count_across
from faircube.engine.counting.contexts import Contexts
from faircube.engine.records.fine_bands import FineColumn
from faircube.engine.search.screened import Screened
from faircube.engine.stats.tables import Bools, Floats, Ints, divide
from faircube.sql.quoting import Predicate

HEADLINES = 5
# About so many runs of a number's bands, and at most so many values on each side of the item.
_RUNS, _VALUES = 8, 6
COLUMNS = {
    **dict.fromkeys(["id", "item", "column", "part", "words"], pl.String),
    "inside": pl.Boolean,
    **dict.fromkeys(["n1", "n2"], pl.Int64),
    **dict.fromkeys(["gap", "residual_gap"], pl.Float64),
}


@dataclass(frozen=True, kw_only=True)
class _Profile:
    """One item of a headline. A refined one is drawn across its column's `fine` parts."""

    id: str
    group: int
    reference: int
    item: int
    parent: int
    column: int
    fine: FineColumn | None


def profiles(screened: Screened, contexts: Contexts, headlines: pl.DataFrame) -> pl.DataFrame:
    """Count every profile in one pass. `residual_gap` is what the controls leave of a gap."""
    wanted, layout = list(_wanted(screened, contexts, headlines)), screened.searched.layout
    if not (wanted and layout):
        return pl.DataFrame(schema=COLUMNS)
    splits = [
        (x.parent, x.item, f"{'f' if x.fine and x.fine.bands else 'c'}{x.column}") for x in wanted
    ]
    records = screened.question.records
    layout = replace(layout, sums=(*layout.sums, "y")) if records.amount else layout
    found = count_across(records.db, layout, contexts, splits)
    test, code, cell, kinds = found.test, found.code, found.cell, found.kinds
    frames = []
    for at, each in enumerate(wanted):
        own = test // 2 == at
        sides = screened.groups[each.group].sides(cell[own], np.full(own.sum(), each.reference))
        sums = np.array(
            [[np.bincount(code[own], kind * side) for side in sides] for kind in kinds[:, own]]
        )
        inside = np.bincount(code[own], test[own] % 2 == 0) > 0
        frames.append(_rows(screened, contexts, each, sums, inside))
    return pl.concat(frames).cast(pl.Schema(COLUMNS))


def _wanted(screened: Screened, contexts: Contexts, headlines: pl.DataFrame) -> Iterator[_Profile]:
    for row in headlines.head(HEADLINES).iter_rows(named=True):
        context = row["context_row"]
        for item, parent in zip(contexts.items[context], contexts.parents[context], strict=True):
            if not item:
                continue
            column, parts = int(contexts.column_of_item[item]), screened.parts
            yield _Profile(
                id=row["id"],
                group=row["group"],
                reference=row["reference_part"],
                item=int(item),
                parent=int(parent),
                column=column,
                fine=parts.fine[column] if parts and contexts.code_of_item[item] < 0 else None,
            )


def _rows(
    screened: Screened, contexts: Contexts, profile: _Profile, sums: Floats, inside: Bools
) -> pl.DataFrame:
    """Write one profile's rows from its `sums`, which are [kind, side, code]."""
    column, question = contexts.columns[profile.column], screened.question
    runs = list(_runs(sums[0].sum(axis=0), inside, profile.fine, len(column.coding.items)))
    sums = np.stack([sums[:, :, codes].sum(axis=2) for codes, _ in runs], axis=2)
    n, is_amount = sums[0], question.records.amount is not None
    total = sums[-1] if is_amount else sums[1]
    residual = np.full_like(n, np.nan)
    if question.controls.method and screened.screening.carried.sums:
        summed = sums[2] * screened.screening.step
        residual = summed if is_amount else total - summed

    def gap(totals: Floats) -> Floats:
        means, is_large = divide(totals, n), n.min(axis=0) >= question.judging.min_group
        return np.where(is_large, means[0] - means[1], np.nan)

    def named(codes: Ints, is_rest: bool) -> Predicate:
        if is_rest:
            return Predicate("", "its other values" if inside[codes[0]] else "other values")
        return profile.fine.item(codes.tolist()) if profile.fine else column.coding.items[codes[0]]

    parts = [named(*run) for run in runs]
    rows = pl.DataFrame(
        {
            "id": profile.id,
            "item": contexts.item_predicates[profile.item].sql,
            "column": column.column.name,
            "part": [part.sql for part in parts],
            "words": [part.words for part in parts],
            "inside": [bool(inside[codes[0]]) for codes, _ in runs],
            "n1": n[0],
            "n2": n[1],
            "gap": gap(total),
            "residual_gap": gap(residual),
        },
        nan_to_null=True,
    )
    # Values are coded by how common they are, and are read best in their own order.
    is_text = column.column.kind == "text"
    return rows.sort(pl.col("part") == "", "words") if is_text else rows


def _runs(
    sizes: Floats, inside: Bools, fine: FineColumn | None, items: int
) -> Iterator[tuple[Ints, bool]]:
    """Give the codes of each row of the picture, and whether it is a remainder with no name."""
    held = np.flatnonzero(sizes > 0)
    bands, named = (fine.bands, fine.size) if fine else (0, items)
    if (ordered := held[held < bands]).size:
        for stretch in np.split(ordered, np.flatnonzero(np.diff(inside[ordered])) + 1):
            own = sizes[stretch]
            pieces = max(round(_RUNS * own.sum() / sizes[ordered].sum()), 1)
            piece = np.floor(pieces * (np.cumsum(own) - own / 2) / own.sum())
            for run in np.split(stretch, np.flatnonzero(np.diff(piece)) + 1):
                yield np.arange(run[0], run[-1] + 1), False
    values = held[held >= bands]
    largest = values[np.argsort(-sizes[values], kind="stable")]
    largest = largest[largest < named]
    most = _VALUES if len(largest) > 2 * _VALUES else 2 * _VALUES
    kept = np.concatenate([largest[inside[largest] == side][:most] for side in (True, False)])
    yield from ((np.array([code]), False) for code in np.sort(kept))
    rest = np.setdiff1d(values, kept)
    for side in (True, False):
        if (codes := rest[inside[rest] == side]).size:
            yield codes, True
