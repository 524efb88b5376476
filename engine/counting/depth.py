"""Estimates a search's work before it is counted, to choose a depth or to refuse one at once."""

from functools import cache
from math import comb, sqrt

import numpy as np

from faircube.engine.backends.database import Database
from faircube.engine.counting.itemsets import SearchTooLarge
from faircube.sql.encoded import Layout
from faircube.sql.search_size import frequent_counts_sql

# Judging takes about a second for this many comparisons.
_COMPARISONS = 600_000
# Counting is affordable if it is small, or in proportion to reading the columns.
_ROWS_BY_SETS = 2 * 10**9
_SETS_BY_COLUMN = 150
_SETS = 50_000
_SAMPLED_SETS = 48
_STANDARD_ERRORS = 4


class SearchSize:
    """The size of a search of `encoded` at each depth. The same records give the same answers."""

    def __init__(self, db: Database, layout: Layout, groups: int) -> None:
        self._db, self._layout, self._groups = db, layout, groups
        self._columns = len(layout.sizes)
        # By depth, the contexts that there would be if every one were frequent.
        self._possible = np.ones(1)
        for size in layout.sizes:
            self._possible = np.convolve(self._possible, [1, size])[: layout.depth + 1]
        self._estimate = cache(self._sampled)

    def affordable_depth(self, deepest: int) -> int:
        return next((depth for depth in range(deepest, 1, -1) if self._is_affordable(depth)), 1)

    def check(self, most: int) -> None:
        """Refuse only what is past `most` contexts beyond doubt. Counting finds the rest."""
        for depth in range(2, min(self._layout.depth, 4) + 1):
            if self._possible[depth] > most:
                mean, error = self._estimate(depth)
                if mean - _STANDARD_ERRORS * error > most:
                    raise SearchTooLarge(most, "contexts")

    def _is_affordable(self, depth: int) -> bool:
        sets, most = comb(self._columns, depth), _COMPARISONS / self._groups
        allowed = max(_ROWS_BY_SETS / self._layout.rows, _SETS_BY_COLUMN * self._columns)
        if sets > min(allowed, _SETS):
            return False
        return bool(self._possible[depth] <= most or self._estimate(depth)[0] <= most)

    def _sampled(self, depth: int) -> tuple[float, float]:
        """The contexts of so many items, from a sample of sets of columns; and the error."""
        # RandomState's stream is frozen, so the depth does not change with NumPy's version.
        draws = np.random.RandomState(0).rand(_SAMPLED_SETS, self._columns).argsort()[:, :depth]
        rows = self._db.frame(frequent_counts_sql(draws.tolist(), self._layout))
        counts = rows["contexts"].to_numpy() * float(comb(self._columns, depth))
        return float(counts.mean()), float(counts.std(ddof=1) / sqrt(_SAMPLED_SETS))
