"""Nested samples of a long table's encoded records, so that any pocket has a small one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from faircube.engine import limits
from faircube.engine.counting.parts import PartCounts, Parts, Pocket
from faircube.sql import quoting
from faircube.sql.encoded import drawn_sql, thinner_sql

# Each sample is so many times the next. A pocket is counted in the least that has enough of it.
_STEP, _ENOUGH = 3, 4_000
_POCKETS_AT_ONCE = 12


class Samples:
    """Samples that are drawn by each record's own codes, and so not by its place."""

    def __init__(self, parts: Parts) -> None:
        db, layout, self._parts = parts.db, parts.layout, [parts]
        codes, rate = parts.codes, 1.0
        while layout.rows * (rate := rate / _STEP) > 2 * _ENOUGH:
            before, table = self._parts[0].layout.table, f"drawn{len(self._parts)}"
            is_first = len(self._parts) == 1
            select = drawn_sql(layout, codes, rate) if is_first else thinner_sql(before, rate)
            db.store(table, select, shown=False)
            self._parts.insert(0, replace(parts, layout=replace(layout, table=table)))

    @staticmethod
    def are_needed(parts: Parts) -> bool:
        """A warehouse counts everything, since it has no hash that the others share."""
        cells = parts.layout.rows * len(parts.fine)
        return parts.db is parts.db.local and cells > limits.SAMPLED_CELLS

    def count(self, pockets: Sequence[Pocket]) -> Iterator[tuple[Pocket, PartCounts]]:
        """Count each in every column. One that is too small to draw from is counted whole."""
        for parts in self._parts:
            own, pockets = pockets, []
            if own and parts is not self._parts[-1]:
                sizes = ", ".join(quoting.total(None, parts.test(x)) for x in own)
                [found] = parts.db.rows(f"SELECT {sizes} FROM {parts.layout.table}")
                pockets = [x for x, n in zip(own, found, strict=True) if n < _ENOUGH]
                own = [x for x in own if x not in pockets]
            # Their rows are few, however long the table is.
            layout = replace(parts.layout, rows=_STEP * _ENOUGH)
            for start in range(0, len(own), _POCKETS_AT_ONCE):
                some = own[start : start + _POCKETS_AT_ONCE]
                yield from replace(parts, layout=layout).count(some).items()
