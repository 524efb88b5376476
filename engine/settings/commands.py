"""The commands, and which options each one takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from faircube.engine.settings.declaration import Declaration
from faircube.engine.settings.model_options import Correcting, Modelling, Probing, Training
from faircube.engine.settings.options import (
    Judging,
    Knowledge,
    LocalLaw,
    Output,
    Reopening,
    Roles,
    Running,
    Search,
    Source,
)


@dataclass(frozen=True)
class Option:
    name: str
    section: type[Any]
    default: object
    declared: Declaration

    @property
    def is_setting(self) -> bool:
        """Can it change a finding? Those that can are kept with a result."""
        matters = self.section not in (Output, Running) or self.name in ("show", "top", "seed")
        return matters and not self.declared.is_consent


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


@dataclass(frozen=True)
class Command:
    name: str
    sections: tuple[type[Any], ...]
    without: tuple[str, ...] = ()
    defaults: Mapping[str, object] = field(default_factory=dict)
    own_formats: tuple[str, ...] = ()

    @cached_property
    def options(self) -> dict[str, Option]:
        return {
            item.name: Option(
                item.name,
                section,
                self.defaults.get(item.name, item.default),
                item.metadata["option"],
            )
            for section in self.sections
            for item in fields(section)
            if item.name not in self.without
        }


_CASE = ("save", "force")
COUNT = Command(
    "count",
    (Roles, Source, Search, Modelling, Output, Running),
    without=("control", "by", "min_adverse", "min_base_rate", "compare", "show", "fail_on", *_CASE),
)
MEASURE = Command(
    "measure", (Roles, Source, Judging, Modelling, Output, Running), defaults={"min_group": 5}
)
DISCOVER = Command("discover", (Roles, Source, Search, Judging, Modelling, Output, Running))
INSPECT = Command(
    "inspect",
    (Roles, Source, Search, Output, Running),
    without=(
        *("depth", "min_support", "min_adverse", "min_base_rate", "plan"),
        *("show", "top", "save_records", "show_sql", "fail_on", *_CASE),
    ),
    own_formats=("toml",),
)
LL144 = Command(
    "ll144",
    (LocalLaw, Roles, Source, Modelling, Output, Running),
    without=(
        *("protected_depth", "reference", "control", "truth", "errors", "compare"),
        *("show", "top", "fail_on"),
    ),
    own_formats=("markdown",),
)
_NOT_COMPARING = ("reference", "control", "by", "truth", "errors", "min_adverse", "min_base_rate")
INDIRECT = Command(
    "indirect",
    (Knowledge, Roles, Source, Search, Judging, Modelling, Output, Running),
    without=(*_NOT_COMPARING, "interval", "compare"),
    # With its proxy, a rule then has up to three items.
    defaults={"depth": 2},
)
PROXIES = Command(
    "proxies",
    (Roles, Source, Search, Output, Running),
    without=(*_NOT_COMPARING, "protected_depth", "plan", "show", "fail_on", *_CASE),
)
PROBE = Command(
    "probe",
    (Modelling, Probing, Roles, Source, Search, Judging, Output, Running),
    without=(
        *_NOT_COMPARING,
        *("measure", "threshold", "min_group", "interval", "multiplicity"),
        *("compare", "plan", "show", "fail_on"),
    ),
    defaults={"depth": 2, "min_support": 20},
)


def _all_but(section: type[Any], *kept: str) -> tuple[str, ...]:
    return tuple(item.name for item in fields(section) if item.name not in kept)


RULES_TRAIN = Command(
    "rules train",
    (Training, Roles, Source, Search, Output, Running),
    without=(
        *_all_but(Roles, "weight", "bins"),
        *_all_but(Search, "context", "ignore", "min_support"),
        *_all_but(Output, "format", "output"),
    ),
    defaults={"min_support": 1},
    own_formats=("rules",),
)
RULES_SHOW = Command(
    "rules show",
    (Modelling, Roles, Source, Output, Running),
    without=(
        *_all_but(Modelling, "model"),
        *_all_but(Roles, "adverse", "favourable", "protected", "weight"),
        *_all_but(Output, "top", "format", "output", "show_sql"),
    ),
)
RULES_CORRECT = Command(
    "rules correct",
    (Modelling, Correcting, Training, Knowledge, Roles, Judging, Source, Search, Output, Running),
    without=(
        *_all_but(Modelling, "model"),
        *_all_but(Training, "holdout"),
        *_all_but(Knowledge, "background"),
        *_NOT_COMPARING,
        "show",
    ),
    own_formats=("rules",),
)
_RUNNING_A_MODEL = _all_but(Modelling, "model", "run_model", "trust_pickle")
EXPLAIN = Command(
    "explain",
    (Reopening, Source, Probing, Modelling, Output, Running),
    without=(
        *_all_but(Source, "pull"),
        *("sql", "seed", *_RUNNING_A_MODEL),
        *_all_but(Probing, "distance_weights"),
        *_all_but(Output, "top", "format", "output", "save_records", "show_sql"),
    ),
)
QUERY = Command(
    "query",
    (Reopening, Source, Modelling, Output, Running),
    without=(
        *("id", "records", "comparators", "seed", "compare"),
        *_all_but(Output, "top", "format", "output"),
    ),
)
VERIFY = Command(
    "verify",
    (Reopening, Source, Modelling, Output, Running),
    without=(
        *_all_but(Source, "pull"),
        *("seed", *_RUNNING_A_MODEL),
        *_all_but(Reopening, "source"),
        *_all_but(Output, "top", "format", "output"),
    ),
)
SAVING = (MEASURE, DISCOVER, INDIRECT, PROBE, LL144, RULES_CORRECT)
# Those whose options an audit.toml can hold.
ALL = (
    *(COUNT, MEASURE, DISCOVER, INSPECT, INDIRECT, PROXIES, LL144, PROBE),
    *(RULES_TRAIN, RULES_SHOW, RULES_CORRECT),
)
