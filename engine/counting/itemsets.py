"""What a plan hands back, and the ways in which counting is given up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faircube.engine.errors import InputError
from faircube.engine.stats.tables import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class FrequentItemsets:
    """The contexts that a plan found, with their counts.

    Rows of counts, in any order: `context` indexes `items`, and `cell` is a number in SQL. A row of
    `items` has a context's item numbers, ascending, and then zeros. `sums` is [sum, row].
    """

    items: Ints
    context: Ints
    cell: Ints
    n: Ints
    adverse: Ints
    sums: Floats

    @classmethod
    def joined(cls, parts: Sequence[FrequentItemsets]) -> FrequentItemsets:
        width = max(part.items.shape[1] for part in parts)
        starts = np.cumsum([0, *(len(part.items) for part in parts)], dtype=np.int32)
        items = np.zeros(
            (starts[-1], width), dtype=np.result_type(*{part.items.dtype for part in parts})
        )
        for part, start in zip(parts, starts, strict=False):
            items[start : start + len(part.items), : part.items.shape[1]] = part.items
        return cls(
            items=items,
            context=np.concatenate([p.context + at for p, at in zip(parts, starts, strict=False)]),
            cell=np.concatenate([part.cell for part in parts]),
            n=np.concatenate([part.n for part in parts]),
            adverse=np.concatenate([part.adverse for part in parts]),
            sums=np.hstack([part.sums for part in parts]),
        )


def packed_left(items: Ints) -> Ints:
    """Each row's item numbers ascending, then its zeros, in as few columns as hold them."""
    # Unsigned, so that zero less one sorts last.
    packed: Ints = items.astype(item_type(int(items.max(initial=0))))
    packed -= 1
    packed.sort(axis=1)
    packed += 1
    while packed.shape[1] and not packed[:, -1].any():
        packed = packed[:, :-1]
    return packed


def item_type(largest: int) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if largest < 2**16 - 1 else np.uint32


class SearchTooLarge(InputError):
    """A search is past one of its limits."""

    def __init__(self, limit: int, what: str) -> None:
        super().__init__(
            f"This search is too large: it has more than {limit:,} {what}, which is the limit. "
            "Shrink it with a lower --depth, a higher --min-support, or fewer columns "
            "(--context, --ignore)."
        )
        self.limit = limit


def count_mismatch(what: str) -> InputError:
    return InputError(
        f"Two counts of {what} disagree, so no result is given. The source changed while it was "
        "read, or its SQL gives other rows each time. Export it to Parquet and audit that."
    )
