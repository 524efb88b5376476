"""Solves the normal equations of many regressions at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from faircube.engine.stats.tables import Bools, Floats

# A term is collinear if the earlier ones leave less than this share of it.
_COLLINEAR = 1e-10


@dataclass(frozen=True, kw_only=True)
class NormalEquations:
    """The inverse of X'WX, for each fit.

    The first terms are the levels of one factor. No record has two of them, so they are absorbed
    one by one, and thousands cost little. Of the others, one that is collinear with those before it
    is dropped.

    Attributes:
        per_level: One over the weight of each absorbed level, or 0 if it is empty.
        means: [fit, level, other term].
        inverse: Of the other terms, with zeros for those that are dropped.
    """

    per_level: Floats
    means: Floats
    inverse: Floats
    kept: Bools

    @classmethod
    def of(
        cls, levels: Floats, beside: Floats, others: Floats, order: list[int]
    ) -> NormalEquations:
        """X'WX is [[diag(levels), beside], [beside', others]]. Terms are taken in `order`."""
        per_level = _reciprocal(levels, levels > 0)
        means = beside * per_level[:, :, None]
        swept = others - beside.transpose(0, 2, 1) @ means
        kept = np.zeros(others.shape[:2], dtype=bool)
        for term in order:
            kept[:, term] = swept[:, term, term] > _COLLINEAR * others[:, term, term] + 1e-200
            pivot = _reciprocal(swept[:, term, term], kept[:, term])
            scaled = swept[:, term] * pivot[:, None]
            swept -= swept[:, term, :, None] * scaled[:, None, :]
            swept[:, term] = swept[:, :, term] = scaled
            swept[:, term, term] = -pivot
        return cls(per_level=per_level, means=means, inverse=-swept, kept=kept)

    @property
    def rank(self) -> Floats:
        return np.asarray((self.per_level > 0).sum(axis=1) + self.kept.sum(axis=1), dtype=float)

    @property
    def crossed(self) -> Floats:
        """The inverse's block of absorbed levels by other terms."""
        return -self.means @ self.inverse

    @property
    def level_diagonal(self) -> Floats:
        return np.asarray(self.per_level - (self.crossed * self.means).sum(axis=2))

    def solve(self, sums: Floats) -> Floats:
        """[fit, term], from the same."""
        own, others = np.split(sums, [self.per_level.shape[1]], axis=1)
        reduced = others - np.einsum("fl,flt->ft", own, self.means)
        solved = np.einsum("fst,ft->fs", self.inverse, reduced)
        levels = own * self.per_level - np.einsum("flt,ft->fl", self.means, solved)
        return np.hstack([levels, solved])


def _reciprocal(values: Floats, where: Bools) -> Floats:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=where))
