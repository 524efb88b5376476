"""The kind of audit that some settings ask for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from faircube.engine.measures import MEASURES, Measure
from faircube.engine.settings.catalogue import STAND_INS
from faircube.engine.settings.model_specs import kind_of_model, mentions, probability_column
from faircube.engine.settings.settings import Settings


@dataclass(frozen=True)
class AuditSpec:
    """The axes along which audits differ, as these settings set them."""

    settings: Settings
    # Known only once the source is open.
    file_format: str | None = None

    def has(self, *options: str) -> bool:
        """Is any of these, or its stand-in, set to other than its default?"""
        return self.has_own(*options, *(STAND_INS.get(x, x) for x in options))

    def has_own(self, *options: str) -> bool:
        accepted = self.settings.accepted
        pairs = ((self.settings.value(x), accepted[x].default) for x in options if x in accepted)
        # A model or a frame may have no plain way to be compared with None.
        return any(x is not None and (default is None or x != default) for x, default in pairs)

    def of(self, *commands: str) -> bool:
        return self.settings.command in commands

    def text(self, options: str) -> str:
        """Join the values of these options."""
        given = (self.settings.value(x) for x in options.split() if self.has_own(x))
        return " ".join(" ".join(x) if isinstance(x, tuple) else str(x) for x in given)

    def may_name(self, column: str, options: str) -> bool:
        """Could one of these options name the column, by any spelling or a wildcard?"""
        name, text = (re.sub(r"[^\w*]|_", " ", x).lower() for x in (column, self.text(options)))
        return mentions(text, name.strip()) or "*" in name + text

    @property
    def model(self) -> str | None:
        spec = self.settings.modelling.model
        return kind_of_model(spec) if isinstance(spec, str) else None if spec is None else "object"

    @property
    def needs_decision(self) -> bool:
        is_counted = self.of("count") and self.has("adverse", "favourable", "protected")
        is_audit = self.of("measure", "discover", "indirect", "probe")
        return is_counted or (is_audit and self.outcome in ("decision", "amount"))

    @property
    def is_about_model(self) -> bool:
        label, text = self.settings.modelling.model_column, "adverse favourable outcome define"
        return any(mentions(self.text(text), x) for x in (label, probability_column(label)))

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
        """What was asked for. `auto` works wherever `rest` does, and so counts as that."""
        named = set(self.settings.roles.reference)
        return "best" if "best" in named else "rest" if named <= {"auto", "rest"} else "value"

    @property
    def chooses_reference(self) -> bool:
        """Is a value to be chosen for each column that --reference does not name?"""
        is_settled = {"rest", "best"} & set(self.settings.roles.reference) or self.has("benchmark")
        has_own = self.measure.against_everyone or self.measure.picks_reference
        return self.of("measure", "discover", "scorecard") and not (is_settled or has_own)

    @property
    def measure(self) -> Measure:
        """The measure that was named, or else the first default."""
        return MEASURES[self.settings.judging.measure or "slift"]
