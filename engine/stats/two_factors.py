"""Solves for the levels of two large factors, from the weights of the pairs that occur."""

from __future__ import annotations

import numpy as np

from faircube.engine.stats.tables import Floats, Ints

_RESIDUAL = 1e-10


class TwoFactors:
    """One fit's X'WX for two factors. The first is eliminated, and the second solved by iterating.

    Levels that share records hang together, and can all shift by as much as the other factor's
    shift back. So in each such part the second factor's heaviest level is a base, held at 0.
    """

    def __init__(self, first: Ints, second: Ints, weights: Floats, shape: tuple[int, int]) -> None:
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        first, second, weights = first[weights > 0], second[weights > 0], weights[weights > 0]
        own, mass = np.bincount(first, weights, shape[0]), np.bincount(second, weights, shape[1])
        size = sum(shape)
        links = sparse.csr_array((weights, (first, shape[0] + second)), shape=(size, size))
        part = connected_components(links, directed=False)[1][shape[0] :]
        # Levels are numbered by their records, so the first of a part is about its heaviest.
        self.is_kept = mass > 0
        self.is_kept[np.unique(part, return_index=True)[1]] = False
        self._pairs = links[: shape[0], shape[0] :]
        self._per_first = np.divide(1, own, out=np.zeros(len(own)), where=own > 0)[:, None]
        self._mass = mass[:, None]
        left = mass - np.bincount(second, weights**2 / own[first], shape[1])
        self._scale = (self.is_kept / np.maximum(left, 1e-12 * mass + 1e-300))[:, None]

    def solve(self, sums: Floats) -> Floats:
        """Give [level, column] from the same, by conjugate gradients on all columns at once."""
        pairs, per_first = self._pairs, self._per_first
        own, others = np.split(sums, [len(per_first)])
        residual = others - pairs.T @ (per_first * own)
        solved, way = np.zeros_like(residual), self._scale * residual
        size = (way * residual).sum(axis=0)
        # Against the sums themselves, since a column that the first factor holds leaves only noise.
        enough = _RESIDUAL**2 * ((self._scale * others**2).sum(axis=0) + size)
        for _ in range(10 * len(residual)):
            if not (is_open := size > enough).any():
                break
            moved = self._mass * way - pairs.T @ (per_first * (pairs @ way))
            step = np.divide(size, (way * moved).sum(axis=0), out=size * 0, where=is_open)
            solved += step * way
            residual -= step * moved
            before, size = size, (self._scale * residual**2).sum(axis=0)
            way *= np.divide(size, before, out=size * 0, where=is_open)
            way += self._scale * residual
        return np.vstack([per_first * (own - pairs @ solved), solved])
