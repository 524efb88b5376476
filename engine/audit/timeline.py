"""The strata of --by in order of date, if they have one."""

import re
from collections.abc import Sequence

from faircube.engine.records.binning import BinnedColumn
from faircube.engine.settings import role_hints

_YEAR_FIRST = re.compile(r"(19|20)\d\d([-/ ]?(Q\d|H\d|[WM]?\d\d))?")


def timeline(by: Sequence[BinnedColumn]) -> list[str]:
    """List the strata in order, with an unknown date last, if --by is one column of dates."""
    if len(by) != 1:
        return []
    column, values, items = by[0].column, by[0].kept, [x.sql for x in by[0].coding.items]
    is_named = role_hints.is_period(column.name)
    is_count = column.kind == "integer" and is_named
    if not values:
        # Bands and periods are already in order.
        return items if is_count or column.kind in ("date", "timestamp") else []
    is_written = is_named and all(_YEAR_FIRST.fullmatch(x) for x in values if x)
    if not (is_count or is_written or column.kind in ("date", "timestamp")):
        return []
    keys = [(x is None, int(x) if x and is_count else 0, x or "") for x in values]
    return [item for _, item in sorted(zip(keys, items, strict=True))]
