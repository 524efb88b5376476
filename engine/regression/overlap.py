"""Which records a regression can learn from, and which of them it compares."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from faircube.engine.regression.design import Design
from faircube.engine.stats.tables import Floats
from faircube.sql import quoting
from faircube.sql.regression import Factor, product

Marks = dict[Factor, Floats]


@dataclass(frozen=True)
class Sides:
    """The records of each fit and the sum of their outcomes, for all and for the group.

    `exposure1` is that of the group's exposures, and `amount1` of each times its amount.
    """

    n: Floats
    n1: Floats
    total: Floats
    total1: Floats
    exposure1: Floats
    amount1: Floats


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """A design without the levels that decide all of their cases, and what is left of each fit.

    Attributes:
        used: All but the records that a control's own level decides. Those that only an added
            term decides are fitted exactly, and so count as used.
        compared: Those of them whose every level holds both sides.
        records, set_aside, one_sided: For each factor, [fit, level].
    """

    design: Design
    used: Sides
    fitted: Sides
    compared: Sides
    records: Marks
    set_aside: Marks
    one_sided: Marks


def overlap_of(design: Design, own: Collection[Factor | str]) -> Overlap:
    """Set aside what the controls' `own` levels decide, and then what the added ones do."""
    aside: Marks = {}
    used, levels = _peeled(design, own if design.is_logistic else (), aside)
    one_sided = {x: n * ((n1 == 0) | (n1 == n)) for x, (n, n1, _) in levels.items()}
    compared = fitted = used
    if any(each.any() for each in one_sided.values()):
        compared = _counted(_without(_without(design, aside), one_sided))[0]
    if any(each.any() for each in _decided(design, levels).values()):
        fitted, levels = _peeled(design, levels, aside)
    return Overlap(
        design=_without(design, aside),
        used=used,
        fitted=fitted,
        compared=compared,
        records={factor: size for factor, (size, _, _) in levels.items()},
        set_aside={x: aside.get(x, 0 * size) for x, (size, _, _) in levels.items()},
        one_sided=one_sided,
    )


def undecided(design: Design) -> Design:
    """Leave out the levels that decide all of their cases."""
    aside: Marks = {}
    if design.link != "identity" and design.factors:
        _peeled(design, design.factors, aside)
    return _without(design, aside)


def _peeled(design: Design, factors: Collection[Factor | str], aside: Marks) -> tuple[Sides, Marks]:
    """Mark in `aside` the levels of these factors that have one outcome, and count the rest.

    Such a level has an infinite coefficient, and so says nothing of the group.
    """
    while True:
        sides, levels = _counted(_without(design, aside))
        decided = {x: n for x, n in _decided(design, levels).items() if x in factors and n.any()}
        if not decided:
            return sides, levels
        # Without these, a level of another factor may be left with one decision.
        aside |= {factor: aside.get(factor, 0) + n for factor, n in decided.items()}


def _counted(design: Design) -> tuple[Sides, Marks]:
    design = design.of([x for x in design.factors if not x.is_slope], [])
    exposed = product("g", design.exposure)
    totals = ["1", "g", "y", "g * y", exposed, product(exposed, design.amount)]
    sums = design.sums(totals, ["1", "g", "y"])
    levels = (each.transpose(2, 0, 1) for each in sums.by_level)
    return Sides(*sums.whole.T), dict(zip(design.factors, levels, strict=True))


def _decided(design: Design, levels: Marks) -> Marks:
    if design.link == "identity":
        return {}
    return {x: n * ((y == 0) | (y == n) & design.is_logistic) for x, (n, _, y) in levels.items()}


def _without(design: Design, marked: Marks) -> Design:
    return design if (kept := outside(design, marked)) == "TRUE" else design.where(kept)


def outside(design: Design, marked: Marks) -> str:
    return quoting.all_of(
        f"{design.lookup(np.sign(marks), factor)} = 0"
        for factor, marks in marked.items()
        if marks.any()
    )
