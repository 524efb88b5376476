"""The items that refinement can add to a pocket, each with its share of the error budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from faircube.engine import limits
from faircube.engine.counting.parts import Item
from faircube.engine.records.fine_bands import FineColumn
from faircube.engine.stats.budget import outside_share, range_shares, set_shares
from faircube.engine.stats.tables import Bools, Floats, Ints

# The z-score that each of two ends needs, against the rest of what is held.
_OWN_GAP = 1.5


@dataclass(frozen=True)
class Tried:
    """Some items: the sums of each, as a screen takes them, its column and its share."""

    sums: Floats
    column: Ints
    share: Floats
    item: Callable[[int], Item]


class Moves:
    """Each column's ranges, the ends outside each range, and the likeliest sets of its values."""

    def __init__(self, fine: Sequence[FineColumn], starts: Ints) -> None:
        """List the moves. `starts` has the number of each column's first part."""
        self._fine, self._starts = fine, starts
        ranges, values = [np.zeros((5, 0))], [np.zeros((4, 0))]
        for at, each in enumerate(fine):
            count = each.size - each.first_value
            if each.bands > 1:
                first, last = np.delete(np.triu_indices(each.bands), each.bands - 1, axis=1)
                shares = range_shares(first, last, each.bands, count)
                runs = np.array([first * 0 + at, first, last + 1, first * 0, shares])
                ends = runs[:, (first > 0) & (last < each.bands - 1)]
                ends[3:] = [[each.bands], [outside_share(each.bands, count)]]
                ranges += [runs, ends]
            size = np.arange(1, count + 1)
            shares = set_shares(size, each.bands, count)
            values.append(np.array([size * 0 + at, size - 1 + each.first_value, size, shares]))
        # Column, first band and end; and the number of bands, if it is the ends that are meant.
        self._ranges, self._range_shares = np.hstack(ranges)[:4].astype(int), np.hstack(ranges)[4]
        self._values, self._set_shares = np.hstack(values)[:3].astype(int), np.hstack(values)[3]

    def share(self, item: Item) -> float:
        """Give an item's share of its column's budget: the larger, if it is a range and a set."""
        (column, parts), shares = item, [-np.inf]
        each = self._fine[column]
        count, first, last = each.size - each.first_value, *np.array([parts[:1], parts[-1:]])
        if each.is_range(parts):
            shares.extend(range_shares(first, last, each.bands, count))
        if each.is_outside(parts):
            shares.append(outside_share(each.bands, count))
        if parts[0] >= each.first_value and parts[-1] < each.size:
            shares.extend(set_shares(np.array([len(parts)]), each.bands, count))
        return float(max(shares))

    def tried(self, sums: Floats, stronger: Callable[[Floats], Floats]) -> Tried:
        """Sum each item from its parts. Values join a set as their gap is `stronger`."""
        column, first, end, bands = self._ranges
        running, start = _running(sums), self._starts[column]
        in_ranges = running.take(start + end, axis=2) - running.take(start + first, axis=2)
        whole = running.take(start + bands, axis=2) - running.take(start, axis=2)
        in_ranges = np.where(bands > 0, whole - in_ranges, in_ranges)
        shares = np.where(self._has_idle_end(running, stronger), -np.inf, self._range_shares)

        owner, value, size = self._values
        own = sums.take(self._starts[owner] + value, axis=2)
        order = np.lexsort((-stronger(own), owner))
        ends = np.flatnonzero(size <= limits.SET_VALUES) + 1
        running, size = _running(own.take(order, axis=2)), size[ends - 1]
        in_sets = running.take(ends, axis=2) - running.take(ends - size, axis=2)

        def item(at: int) -> Item:
            if at < len(column) and bands[at]:
                return int(column[at]), (*range(first[at]), *range(end[at], bands[at]))
            if at < len(column):
                return int(column[at]), tuple(range(first[at], end[at]))
            at -= len(column)
            members = order[ends[at] - size[at] : ends[at]]
            return int(owner[members[0]]), tuple(sorted(value[members].tolist()))

        return Tried(
            np.concatenate([in_ranges, in_sets], axis=2),
            np.concatenate([column, owner[ends - 1]]),
            np.concatenate([shares, self._set_shares[ends - 1]]),
            item,
        )

    def _has_idle_end(self, running: Floats, stronger: Callable[[Floats], Floats]) -> Bools:
        """Say if an end has no gap of its own, and raises the pooled one only by whom it holds."""
        sizes, bands = np.diff(self._starts), [each.bands for each in self._fine]
        low, high = (np.repeat(x, sizes) for x in (self._starts[:-1], self._starts[:-1] + bands))
        under = stronger(running[:, :, :-1] - running.take(low, axis=2))
        over = stronger(
            running.take(np.maximum(high, np.arange(len(high))), axis=2) - running[:, :, :-1]
        )
        column, first, end, has_ends = self._ranges
        start = self._starts[column]
        return np.asarray(
            (has_ends > 0) & (np.minimum(under[start + first], over[start + end]) < _OWN_GAP)
        )


def _running(sums: Floats) -> Floats:
    return np.concatenate([np.zeros((*sums.shape[:2], 1)), sums.cumsum(axis=2)], axis=2)
