"""The measures of Pedreschi, Ruggieri and Turini (2009), and the impact ratio, as one table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One way to put a number on a 2x2 table.

    Attributes:
        base: The measure whose interval and test it uses.
        quotient: Its top and bottom, as whole products, since in floats 0.15 / 0.1 < 1.5.
        words: What a value means. `bad` and `good` name the two decisions.
        threshold: The default, if it has one.
        lower_is_worse: It is the inverse of its base, taken on the favourable decision.
        is_max: It takes the worse of the two decisions, and so looks in both directions.
        against_everyone: The group is set against the whole context, itself included.
        picks_reference: The reference is the best-treated other value of the column.
    """

    base: str
    quotient: Callable[[Any, Any, Any, Any], tuple[Any, Any]]
    words: str
    threshold: float | None = None
    is_difference: bool = False
    lower_is_worse: bool = False
    is_max: bool = False
    against_everyone: bool = False
    picks_reference: bool = False
    can_be_controlled: bool = False

    @property
    def parity(self) -> int:
        """Its value where there is no gap."""
        return 0 if self.is_difference else 1


_SLIFT = Measure(
    base="slift",
    quotient=lambda a1, n1, a2, n2: (a1 * n2, a2 * n1),
    words="{amount} times the {bad} rate",
)
LIFTS = {
    "elift": Measure(
        base="elift",
        quotient=lambda a1, n1, a2, n2: (a1 * (n1 + n2), n1 * (a1 + a2)),
        words="{amount} times everyone's {bad} rate",
        against_everyone=True,
    ),
    "slift": replace(_SLIFT, threshold=1.25, can_be_controlled=True),
    "clift": replace(
        _SLIFT, words="{amount} times the lowest other {bad} rate", picks_reference=True
    ),
    "olift": Measure(
        base="olift",
        quotient=lambda a1, n1, a2, n2: (a1 * (n2 - a2), a2 * (n1 - a1)),
        words="{amount} times the {bad} odds",
        can_be_controlled=True,
    ),
    "elift_d": Measure(
        base="elift_d",
        quotient=lambda a1, n1, a2, n2: (a1 * n2 - a2 * n1, n1 * (n1 + n2)),
        words="{amount} points on everyone's {bad} rate",
        is_difference=True,
        against_everyone=True,
    ),
    "slift_d": Measure(
        base="slift_d",
        quotient=lambda a1, n1, a2, n2: (a1 * n2 - a2 * n1, n1 * n2),
        words="{amount} points on the {bad} rate",
        is_difference=True,
    ),
}
MEASURES = {
    **LIFTS,
    **{f"{name}_max": replace(each, is_max=True, threshold=None) for name, each in LIFTS.items()},
    "impact": Measure(
        base="slift",
        quotient=lambda a1, n1, a2, n2: ((n1 - a1) * n2, (n2 - a2) * n1),
        words="{amount} times the {good} rate",
        threshold=0.8,
        lower_is_worse=True,
        can_be_controlled=True,
    ),
}
# Those that one table gives outright. Each is a column of the findings.
PLAIN = tuple(name for name, each in MEASURES.items() if not (each.is_max or each.picks_reference))


def one_way(name: str) -> str:
    """The measure that a max variant is made from."""
    return name.removesuffix("_max")


def shortfall_quotient(a1: Any, n1: Any, a2: Any, n2: Any) -> tuple[Any, Any]:
    """The group's adverse decisions beyond those expected at the reference's rate."""
    return a1 * n2 - a2 * n1, n2
