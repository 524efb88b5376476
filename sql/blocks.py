"""Plans the cube: covers the wanted sets of columns with blocks, each one pass over the records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import prod

from faircube.sql.encoded import Layout

ColumnSet = tuple[int, ...]
# For each column of a set, how many of its items, from the first, can be in a frequent context.
Spans = tuple[int, ...]

MOST_COLUMNS = 24
# A packed key up to this size is aggregated in an array, with no hashing.
PERFECT_HASH_BITS = 18
_CUBE_COLUMNS = 5
# The nanoseconds of sending one cell across a cluster.
_SHUFFLED = 1500
_CUBE_CELLS = 20_000


@dataclass(frozen=True)
class Block:
    """Columns counted together, with the span of each, and the sets rolled up from them."""

    spans: Mapping[int, int]
    sets: tuple[ColumnSet, ...]
    is_cube: bool = False


def first_blocks(layout: Layout) -> list[Block]:
    """Disjoint blocks, each cubed whole, that give every item and some contexts beyond."""
    blocks: list[list[int]] = []
    # The cell is one more column of the cube.
    widest = min(_CUBE_COLUMNS, layout.dialect.cube_columns - 1)
    for column in sorted(range(len(layout.sizes)), key=lambda column: -layout.sizes[column]):
        for block in blocks:
            cells = layout.keys({c: layout.sizes[c] for c in (*block, column)})
            if len(block) < widest and cells <= _CUBE_CELLS:
                block.append(column)
                break
        else:
            blocks.append([column])
    return [
        Block(
            {column: layout.sizes[column] for column in block},
            tuple(s for size in range(layout.depth) for s in combinations(block, size + 1)),
            is_cube=True,
        )
        for block in map(sorted, blocks)
    ]


def candidates(frequent: Mapping[ColumnSet, Spans]) -> Iterator[tuple[ColumnSet, Spans]]:
    """The sets, one column larger, whose subsets all hold a frequent context (Apriori)."""
    last_columns: defaultdict[ColumnSet, list[int]] = defaultdict(list)
    for columns in sorted(frequent):
        last_columns[columns[:-1]].append(columns[-1])
    for prefix, lasts in last_columns.items():
        for pair in combinations(lasts, 2):
            columns = prefix + pair
            bounds = []
            for gap in range(len(columns)):
                spans = frequent.get(columns[:gap] + columns[gap + 1 :])
                if spans is None:
                    break
                bounds.append((*spans[:gap], 2**31, *spans[gap:]))
            else:
                yield columns, tuple(map(min, *bounds))


def cover(wanted: Mapping[ColumnSet, Spans], layout: Layout) -> Iterator[Block]:
    """Greedy set cover: grow each block while that lowers its cost for each set it serves."""
    left = dict(wanted)
    columns = sorted({column for columns in wanted for column in columns})
    # The bulkiest sets have the least room to spare, so they choose their company first.
    for seed in sorted(wanted, key=lambda seed: -prod(span + 1 for span in wanted[seed])):
        if seed in left:
            block = _grow(seed, left, columns, layout)
            for served in block.sets:
                del left[served]
            yield block


def postpones_pairs(layout: Layout) -> bool:
    """Where passes are dear and nearly every pair is frequent, pairs are counted with triples."""
    is_dense = layout.rows >= layout.min_supports[0].least * prod(sorted(layout.sizes)[-2:])
    return layout.depth > 2 and is_dense and not layout.dialect.is_vectorised


def carrying(
    blocks: Iterable[Block], pairs: Mapping[ColumnSet, Spans], layout: Layout
) -> Iterator[Block]:
    """Each pair goes with the first block that holds its items, or else in a block of its own."""
    left = dict(pairs)
    for block in blocks:
        room = layout.dialect.grouping_sets - len(block.sets)
        within = (pair for pair in combinations(block.spans, 2) if pair in left)
        held = [
            p for p in within if all(block.spans[c] >= s for c, s in zip(p, left[p], strict=True))
        ]
        for pair in held[:room]:
            del left[pair]
        yield Block(block.spans, (*block.sets, *held[:room]))
    yield from cover(left, layout)


def _grow(
    seed: ColumnSet, left: Mapping[ColumnSet, Spans], columns: list[int], layout: Layout
) -> Block:
    spans, sets = dict(zip(seed, left[seed], strict=True)), [seed]
    price = _cost(spans, 1, layout)
    most_sets = min(layout.dialect.costs.most_sets, layout.dialect.grouping_sets)
    # For each column outside the block, the sets that adding it would serve.
    offers: dict[int, list[ColumnSet]] = {c: [] for c in columns if c not in spans}
    stems = list(combinations(seed, len(seed) - 1))
    while offers and len(spans) < MOST_COLUMNS:
        best = None
        for column, gained in offers.items():
            gained += filter(left.__contains__, (tuple(sorted((*s, column))) for s in stems))
            if gained and len(sets) + len(gained) <= most_sets:
                wider = _widened(spans, gained, left)
                served = len(sets) + len(gained)
                if (each := _cost(wider, served, layout) / served) < price:
                    best, price = (column, wider), each
        if best is None:
            break
        stems = [(*stem, best[0]) for stem in combinations(spans, len(seed) - 2)]
        sets += offers.pop(best[0])
        spans = best[1]
    return Block(dict(sorted(spans.items())), tuple(sorted(sets)))


def _widened(
    spans: Mapping[int, int], gained: list[ColumnSet], left: Mapping[ColumnSet, Spans]
) -> dict[int, int]:
    wider = dict(spans)
    for columns in gained:
        for column, span in zip(columns, left[columns], strict=True):
            if span > wider.get(column, 0):
                wider[column] = span
    return wider


def _cost(spans: Mapping[int, int], sets: int, layout: Layout) -> float:
    """Roughly the nanoseconds that one block takes."""
    costs, keys = layout.dialect.costs, layout.keys(spans)
    filled = min(keys, layout.rows)
    # A table that fits the processor's cache is much cheaper than one that does not.
    hashing = costs.row_hashed * (keys / 1.5e6 if keys <= 2**PERFECT_HASH_BITS else 1)
    folded = sum(map(layout.folds, spans, spans.values()))
    per_row = costs.row + costs.row_column * (len(spans) + folded * 5 / 3) + hashing
    sent = min(filled, costs.task_rows) * max(layout.rows / costs.task_rows - 1, 0)
    rolled_up = filled * (costs.cell + costs.cell_set * sets) + costs.set * sets
    return costs.query + layout.rows * per_row + sent * _SHUFFLED + rolled_up
