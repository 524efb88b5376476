"""Which points are nowhere above some point of another set. Each column of an array is a point."""

import numpy as np
from numpy.typing import NDArray

from faircube.engine.stats.tables import Ints

# Below this many pairs, trying each is quicker than dividing further.
_PAIRS = 40_000


def at_most(ones: Ints, others: Ints) -> NDArray[np.bool_]:
    """For each one and each other, is the one no higher on any axis?"""
    holds = np.ones((ones.shape[1], others.shape[1]), dtype=bool)
    for mine, theirs in zip(ones, others, strict=True):
        holds &= mine[:, None] <= theirs
    return holds


def at_most_any(ones: Ints, others: Ints) -> NDArray[np.bool_]:
    """`at_most(ones, others).any(axis=1)`, by halving the space, so that few pairs are tried."""
    found = np.zeros(ones.shape[1], dtype=bool)
    if not others.size:
        return found
    if ones.shape[1] * others.shape[1] <= _PAIRS:
        return np.asarray(at_most(ones, others).any(axis=1))
    possible = np.flatnonzero((ones <= others.max(axis=1, keepdims=True)).all(axis=0))
    if not possible.size:
        return found
    ones = ones.take(possible, axis=1)
    top, bottom = ones.max(axis=1), others.min(axis=1)
    axis = (top - bottom).argmax()
    if top[axis] <= bottom[axis]:
        found[possible] = True
        return found
    cut = (top[axis] + bottom[axis]) // 2
    is_high = others[axis] > cut
    met = at_most_any(ones, others.compress(is_high, axis=1))
    left = ~met & (ones[axis] <= cut)
    met[left] = at_most_any(ones.compress(left, axis=1), others.compress(~is_high, axis=1))
    found[possible] = met
    return found
