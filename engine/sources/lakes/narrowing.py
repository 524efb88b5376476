"""Leaves in a bucket the columns that an audit does not need."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from faircube.engine.sources.hmda import has_group_codes, is_hmda
from faircube.engine.sources.table import Part
from faircube.sql.cleaning import emptied

# Picks from a source's columns.
Needed = Callable[[list[str]], Collection[str]]

NOT_FETCHED = "A column that the options use was not fetched. Name it in --context."


def unneeded(names: Sequence[str], needed: Needed) -> list[str]:
    # HMDA's columns go by several names, and its groups are derived from some that none names.
    if is_hmda(names) or has_group_codes(names):
        return []
    wanted, uses = needed(list(names)) or names[:1], Counter(map(str.lower, names))
    return [name for name in names if name not in wanted and uses[name.lower()] == 1]


def leaving(part: Part, left: Collection[str]) -> Part:
    """These columns are refused if they are used after all, and never taken as empty."""
    if not left:
        return part
    folded = set(map(str.lower, left))
    return replace(
        part,
        scan=emptied(part.scan, part.names, {x for x in part.names if x.lower() in folded}),
        recipe=None,
        doubts={**part.doubts, **dict.fromkeys(folded, NOT_FETCHED)},
    )
