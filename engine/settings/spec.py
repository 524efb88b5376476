"""The kind of audit that some settings ask for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from faircube.engine.measures import MEASURES, Measure
from faircube.engine.settings.settings import Settings


@dataclass(frozen=True)
class AuditSpec:
    """The axes along which audits differ, as these settings set them."""

    settings: Settings

    def has(self, *options: str) -> bool:
        """Is any of these set to other than its default?"""
        accepted = self.settings.accepted
        pairs = ((self.settings.value(x), accepted[x].default) for x in options if x in accepted)
        # A model or a frame may have no plain way to be compared with None.
        return any(x is not None and (default is None or x != default) for x, default in pairs)

    def of(self, *commands: str) -> bool:
        return self.settings.command in commands

    @property
    def outcome(self) -> Literal["funnel", "presence", "amount", "score", "decision"]:
        if self.has("stages", "benchmark"):
            return "funnel" if self.has("stages") else "presence"
        return "amount" if self.has("outcome") else "score" if self.of("scorecard") else "decision"

    @property
    def has_probable_groups(self) -> bool:
        return self.of("measure") and self.has("probability")

    @property
    def is_search(self) -> bool:
        return self.of("discover", "rules correct")

    @property
    def reference(self) -> Literal["rest", "best", "value"]:
        named = self.settings.roles.reference
        return "best" if "best" in named else "rest" if set(named) == {"rest"} else "value"

    @property
    def measure(self) -> Measure:
        """The measure that was named, or else the first default."""
        return MEASURES[self.settings.judging.measure or "slift"]
