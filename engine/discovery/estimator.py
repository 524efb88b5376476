"""The seam between a method of comparison and the audit that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.strata import Stratified
from faircube.engine.discovery.rows import Rows
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Criterion


@dataclass(frozen=True, kw_only=True)
class Family:
    """Comparisons that are tested together. `size` also counts those that are not in `rows`."""

    rows: Rows
    groups: Sequence[Group]
    size: int
    is_planned: bool
    stratified: Stratified | None = None


class Estimator(ABC):
    """A way to test comparisons.

    Attributes:
        name: What a case calls it.
        columns: What it adds to the findings.
        aliases: For a like-for-like method, its own column for each that a view asks for.
    """

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    aliases: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def test(self, family: Family, criteria: list[Criterion], judging: Judging) -> pl.DataFrame:
        """A row for each comparison."""

    @abstractmethod
    def method(self, judging: Judging) -> str:
        """How it reaches a flag, as a report tells it."""


def flag_rule(judging: Judging, test: str) -> str:
    """The end of a sentence on when a result is flagged."""
    if not judging.level:
        return "is judged by its value alone, with no allowance for chance."
    rule = f"is flagged if its whole {judging.level * 100:g}% interval is past the threshold"
    if judging.multiplicity == "none":
        return f"{rule}. No further test is made, and no allowance for the number of comparisons."
    return f"{rule}, and {test} confirms that."
