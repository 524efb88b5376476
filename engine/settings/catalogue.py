"""Every option, by name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from faircube.engine.settings import model_options, options
from faircube.engine.settings.declaration import Declaration

VARIANTS = ("stages", "benchmark", "probability")
# An option that works out what another is given, and otherwise counts as that one.
STAND_INS = {"benchmark": "peers_of", "probability": "bisg"}
# In the order of --help-all.
SECTIONS = (
    *(
        options.Scoring,
        options.LocalLaw,
        options.PayRules,
        options.Knowledge,
        options.Reopening,
        options.Roles,
        options.Source,
    ),
    *(options.Search, options.Judging, model_options.Modelling, model_options.Probing),
    *(model_options.Training, model_options.Correcting, options.Output, options.Heading),
    options.Running,
)


@dataclass(frozen=True)
class Option:
    """One flag, which is also a Python keyword and a key of audit.toml."""

    name: str
    section: type[Any]
    default: object
    declared: Declaration

    @property
    def is_setting(self) -> bool:
        """Can it change a finding? Those that can are kept with a result."""
        is_manner = self.section in (options.Output, options.Heading, options.Running)
        matters = not is_manner or self.name in ("show", "top", "seed")
        return matters and not self.declared.is_consent


OPTIONS = {
    item.name: Option(item.name, section, item.default, item.metadata["option"])
    for section in SECTIONS
    for item in fields(section)
}


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


def variant_of(command: str, settings: Mapping[str, Any]) -> str | None:
    """The option that makes `measure` another kind of audit, if one is set."""
    given = (
        name for name in VARIANTS if settings.get(name) or settings.get(STAND_INS.get(name, name))
    )
    return next(given, None) if command == "measure" else None
