"""Estimates a search's work before it is counted, to choose a depth or to refuse one at once."""

from functools import cache
from math import comb, log, sqrt

import numpy as np

from faircube.engine import limits
from faircube.engine.backends.database import Database
from faircube.engine.counting.itemsets import SearchTooLarge
from faircube.engine.stats.tables import Floats
from faircube.sql.encoded import Layout
from faircube.sql.search_size import frequent_counts_sql

# Work is affordable if it takes a few seconds, or is in proportion to reading the records.
_COMPARISONS, _COMPARISONS_BY_CELL = 2_000_000, 0.1
_ROWS_BY_SETS, _SETS_BY_COLUMN = 2 * 10**9, 150
# Past this depth, an estimate is too rough to refuse by.
_DEEPEST_CHECKED = 5
_SAMPLED_SETS, _MOST_DRAWS = 48, 12
_STANDARD_ERRORS = 4
_DEEPEST_SUMMED, _SUMMED_SETS = 3, 10_000


class SearchSize:
    """The size of a search of `encoded` at each depth. The same records give the same answers."""

    def __init__(self, db: Database, layout: Layout, groups: int, most: int) -> None:
        """`most` is the limit on its contexts."""
        self._db, self._layout, self._groups, self._most = db, layout, groups, most
        self._columns = len(layout.sizes)
        self._estimates = cache(self._sampled)

    def affordable_depth(self, deepest: int) -> int:
        return next((depth for depth in range(deepest, 1, -1) if self._is_affordable(depth)), 1)

    def check(self) -> None:
        """Refuse only what is past the limit beyond doubt. Counting finds the rest."""
        for depth in range(2, min(self._layout.depth, _DEEPEST_CHECKED) + 1):
            if self._ceiling(depth) > self._most and self._is_past_limit(depth):
                raise SearchTooLarge(self._most, "contexts")

    def _is_past_limit(self, depth: int) -> bool:
        """A few sets may hold most contexts, so while there is doubt the sample grows."""
        is_slow = comb(self._columns, depth) > limits.COLUMN_SETS
        for draws in range(1, _MOST_DRAWS + 1):
            each = np.concatenate([self._estimates(depth, draw) for draw in range(draws)])
            mean, error = each.mean(), each.std(ddof=1) / sqrt(len(each))
            if mean > self._most and log(mean / self._most) > _STANDARD_ERRORS * error / mean:
                return True
            if mean <= self._most and not is_slow:
                break
        return False

    def _is_affordable(self, depth: int) -> bool:
        rows, columns = self._layout.rows, self._columns
        if not has_few_sets(self._layout, depth):
            return False
        comparisons = max(_COMPARISONS, _COMPARISONS_BY_CELL * rows * columns)
        contexts = min(comparisons / self._groups, self._most)
        return bool(
            self._ceiling(depth) <= contexts or self._estimates(depth, 0).mean() <= contexts
        )

    def _ceiling(self, depth: int) -> float:
        """The most contexts of so many items that there could be, known without a query."""
        layout, by_depth = self._layout, np.ones(1)
        for size in layout.sizes:
            by_depth = np.convolve(by_depth, [1, size])[: depth + 1]
        # The contexts of one set of columns share no record.
        in_a_set = layout.rows // (1 if layout.weighted else layout.min_supports[0].least)
        return min(float(by_depth[depth]), comb(self._columns, depth) * in_a_set)

    def _sampled(self, depth: int, draw: int) -> Floats:
        """The contexts of so many items, as each of some random sets of columns would have it."""
        # RandomState's stream is frozen, so the depth does not change with NumPy's version.
        sets = np.random.RandomState(draw).rand(_SAMPLED_SETS, self._columns).argsort()[:, :depth]
        rows = self._db.frame(frequent_counts_sql(sets.tolist(), self._layout))
        return np.asarray(rows["contexts"].to_numpy() * float(comb(self._columns, depth)))


def has_few_sets(layout: Layout, depth: int) -> bool:
    """Can the passes for so many items be afforded, whatever they find?"""
    columns = len(layout.sizes)
    sets = sum(comb(columns, size + 1) for size in range(depth))
    # The cube's limit holds for every plan, so that all of them take the same depth.
    most = max(_ROWS_BY_SETS / layout.rows, _SETS_BY_COLUMN * columns)
    return sets <= min(most, limits.COLUMN_SETS)


def summed_depth(columns: int, depth: int, *, is_auto: bool) -> int:
    """How deep a screen's sums go. No bitmap can speed them, so `auto` allows fewer sets."""
    for summed in range(min(depth, _DEEPEST_SUMMED), 1, -1):
        sets = sum(comb(columns, size + 1) for size in range(summed))
        if sets <= (_SUMMED_SETS if is_auto else limits.COLUMN_SETS):
            return summed
    return 1
