"""CPAR: classification by predictive association rules (Yin and Han 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faircube.engine.settings.model_options import Training
from faircube.engine.stats.tables import Bools, Floats, Ints

Premise = tuple[int, ...]

# The rows that short premises cover are asked for again and again, so this many are kept.
_REMEMBERED_ROWS = 30_000_000


def foil_gain(p: float, n: float, p_new: Floats, n_new: Floats) -> Floats:
    """Of adding an item to a rule that covers positive weight p and negative weight n."""
    kept = np.maximum(p_new, 1e-300)
    gain: Floats = p_new * (np.log(kept / (kept + n_new)) - np.log(p / (p + n)))
    return gain


@dataclass(frozen=True)
class _Cover:
    """The rows that a premise covers, and each item's negative weight among them."""

    positives: Ints
    negatives: Ints
    negative_weights: Floats


class ClassMiner:
    """Finds the rules of one class.

    `items` is [row, column]: the number of the row's item there. Numbers from `usable` up are for
    values that are too rare to be in a rule. A row stands for `counts` records.
    """

    def __init__(
        self, items: Ints, usable: int, counts: Floats, is_positive: Bools, options: Training
    ) -> None:
        self._items, self._counts, self._usable, self._options = items, counts, usable, options
        self._weights = counts.copy()
        self._column = np.zeros(usable + 1, dtype=np.intp)
        self._column[items] = np.arange(items.shape[1])
        self._by_column = np.ascontiguousarray(items.T)
        negatives = np.flatnonzero(~is_positive)
        self._root = _Cover(np.flatnonzero(is_positive), negatives, self._sums(negatives, counts))
        self._covers: dict[frozenset[int], _Cover] = {frozenset(): self._root}
        self._remembered = 0

    def rules(self) -> Iterator[tuple[Premise, int, int]]:
        """Each premise once, with its hits and the records that it covers."""
        options, weights = self._options, self._weights
        overall = self._sums(self._root.positives, weights)
        enough = options.min_weight * overall[-1]
        stack: list[Premise] = []
        seen: set[frozenset[int]] = set()
        while overall[-1] > enough:
            premise, cover = self._grown(stack.pop() if stack else (), overall, stack)
            if not premise:
                return
            if frozenset(premise) not in seen:
                seen.add(frozenset(premise))
                hits = int(self._counts[cover.positives].sum())
                yield tuple(sorted(premise)), hits, hits + int(cover.negative_weights[-1])
            overall -= (1 - options.decay) * self._sums(cover.positives, weights)
            weights[cover.positives] *= options.decay

    def _grown(
        self, premise: Premise, overall: Floats, stack: list[Premise]
    ) -> tuple[Premise, _Cover]:
        cover = self._root
        for length in range(len(premise)):
            cover = self._narrowed(cover, premise[: length + 1])
        while True:
            positive = self._sums(cover.positives, self._weights) if premise else overall
            negative = cover.negative_weights
            if positive[-1] <= 0:
                return premise, cover
            # Rounded, so that equal gains tie whatever the order in which they were summed.
            gains = foil_gain(positive[-1], negative[-1], positive[:-1], negative[:-1]).round(9)
            best = int(gains.argmax())
            if gains[best] < self._options.min_gain:
                return premise, cover
            similar = np.flatnonzero(gains >= self._options.similarity * gains[best]).tolist()
            stack += [(*premise, item) for item in similar if item != best]
            premise = (*premise, best)
            cover = self._narrowed(cover, premise)

    def _narrowed(self, wider: _Cover, premise: Premise) -> _Cover:
        if known := self._covers.get(frozenset(premise)):
            return known
        column = self._by_column[self._column[premise[-1]]]
        positives, negatives = (
            rows[column[rows] == premise[-1]] for rows in (wider.positives, wider.negatives)
        )
        cover = _Cover(positives, negatives, self._sums(negatives, self._counts))
        if self._remembered < _REMEMBERED_ROWS:
            self._covers[frozenset(premise)] = cover
            self._remembered += len(positives) + len(negatives) + self._usable
        return cover

    def _sums(self, rows: Ints, weights: Floats) -> Floats:
        """The weight of these rows that has each item, and last their whole weight."""
        own = weights[rows]
        spread = np.repeat(own, self._items.shape[1])
        sums = np.bincount(self._items[rows].ravel(), spread, self._usable + 1).astype(float)
        sums[-1] = own.sum()
        return sums
