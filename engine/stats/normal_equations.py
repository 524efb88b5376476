"""Solves the normal equations of many regressions at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faircube.engine.stats.tables import Bools, Floats
from faircube.engine.stats.two_factors import TwoFactors

# A term is collinear if the earlier ones leave less than this share of it.
_COLLINEAR = 1e-10


@dataclass(frozen=True, kw_only=True)
class NormalEquations:
    """The inverse of X'WX, for each fit.

    The first terms are the levels of one factor. No record has two of them, so they are absorbed
    one by one, and thousands cost little. A second factor is absorbed too, if it is `linked`. Of
    the others, one that is collinear with those before it is dropped.

    Attributes:
        per_level: One over the weight of each absorbed level, or 0 if it is empty or a base.
        linked: Each fit's `TwoFactors`, or None.
        means: [fit, level, other term].
        inverse: Of the other terms, with zeros for those that are dropped.
    """

    per_level: Floats
    linked: NDArray[np.object_]
    means: Floats
    inverse: Floats
    kept: Bools

    @classmethod
    def of(
        cls,
        levels: Floats,
        beside: Floats,
        others: Floats,
        order: list[int],
        linked: Sequence[TwoFactors] = (),
    ) -> NormalEquations:
        """X'WX is [[diag(levels), beside], [beside', others]]. Terms are taken in `order`."""
        per_level, links = _reciprocal(levels, levels > 0), np.full(len(levels), linked or None)
        for own, each in zip(per_level, linked, strict=False):
            own[-len(each.is_kept) :] *= each.is_kept
        means = _absorbed(per_level, links, beside)
        left = (others - beside.transpose(0, 2, 1) @ means)[:, order][:, :, order]
        floors = _COLLINEAR * others.diagonal(axis1=1, axis2=2)[:, order] + 1e-200
        back = np.argsort(order)
        root = _inverse_root(left, floors)[:, back][:, :, back]
        kept, inverse = root.diagonal(axis1=1, axis2=2) > 0, root.transpose(0, 2, 1) @ root
        return cls(per_level=per_level, linked=links, means=means, inverse=inverse, kept=kept)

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
        levels = _absorbed(self.per_level, self.linked, own[:, :, None])[:, :, 0]
        return np.hstack([levels - np.einsum("flt,ft->fl", self.means, solved), solved])


def _inverse_root(square: Floats, floors: Floats) -> Floats:
    """Invert Cholesky's factor, by halves. A term whose pivot is under its floor has zeros."""
    if (half := floors.shape[1] // 2) == 0:
        return np.sqrt(_reciprocal(square, square > floors[:, :, None]))
    root, one, other = np.zeros_like(square), slice(half), slice(half, None)
    root[:, one, one] = first = _inverse_root(square[:, one, one], floors[:, one])
    shared = square[:, other, one] @ first.transpose(0, 2, 1)
    left = square[:, other, other] - shared @ shared.transpose(0, 2, 1)
    root[:, other, other] = second = _inverse_root(left, floors[:, other])
    root[:, other, one] = -second @ (shared @ first)
    return root


def _absorbed(per_level: Floats, linked: NDArray[np.object_], sums: Floats) -> Floats:
    """Solve for the absorbed levels alone, as [fit, level, column]."""
    if linked[0] is None:
        return sums * per_level[:, :, None]
    return np.array([each.solve(own) for each, own in zip(linked, sums, strict=True)])


def _reciprocal(values: Floats, where: Bools) -> Floats:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=where))
