"""What a plan hands back, and the refusal of a search that is too large."""

from __future__ import annotations

from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.stats.tables import Ints


@dataclass(frozen=True, kw_only=True)
class Found:
    """Rows of counts, in any order: `context` indexes `items`, and `cell` is a number in SQL."""

    items: Ints
    context: Ints
    cell: Ints
    n: Ints
    adverse: Ints


def too_large(limit: int, what: str) -> InputError:
    return InputError(
        f"This search is too large: it has more than {limit:,} {what}, which is the limit. "
        "Shrink it with a lower --depth, a higher --min-support, or fewer columns "
        "(--context, --ignore)."
    )
