"""One command's source and options, parsed and checked."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from faircube.engine import limits
from faircube.engine.errors import InputError, nearest
from faircube.engine.files import expanded
from faircube.engine.settings import options
from faircube.engine.settings.catalogue import STAND_INS, Option, flag_of
from faircube.engine.settings.chosen import NO_CLUSTER, Chosen
from faircube.engine.settings.consent import check_consent
from faircube.engine.settings.entries import check_each_once, label_parts
from faircube.engine.settings.model_options import Correcting, Modelling, Probing, Training
from faircube.engine.settings.model_specs import described
from faircube.engine.settings.parsers import KeptDepth, Lenient, label_name
from faircube.engine.settings.settings_file import (
    OF_A_REVIEW,
    check_local,
    check_writes,
    is_shipped,
    preset_path,
    read_settings,
)
from faircube.engine.settings.urls import database_path, without_secrets
from faircube.engine.stamps import Stamps, stamped

Section = TypeVar("Section")

# A preset's other settings rest on these, so what the user gives is added and replaces nothing.
_ADDED_TO_PRESET = ("define", "missing", "bins", "ignore", "label")
_DECISION = {"adverse", "favourable"}
_AMOUNT = {"outcome", "worse", "log", "exposure"}
_FUNNEL = {"stages", "withdrew"}
_REPLACES = {
    **dict.fromkeys(_DECISION, _AMOUNT | _FUNNEL | {"benchmark"}),
    "score": _DECISION,
    "outcome": _DECISION | _FUNNEL | {"benchmark"},
    "stages": _DECISION | _AMOUNT | {"benchmark"},
    "benchmark": _DECISION | _AMOUNT | _FUNNEL | {"reference", "control"},
}
_LENIENT = ("missing", "bins", "ignore", "reference", "label")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the user asked of one command. Only `make_settings` makes them.

    Attributes:
        accepted: The options that the command takes. The others keep their defaults.
        given: The options that the user set, by flag or in one of `files`.
        is_confined: Someone else's file may have written the SQL in them.
        file: The audit.toml that was given in the place of a source.
        is_of_case: They are those of a case that is being run again.
        is_kept: The result goes to Python, a review or a case, which may save it or read its SQL.
        drops_zeros: That case is of a release whose --log left amounts of 0 out.
        chosen: What that case chose, or else any baseline. An option that is left open takes this,
            and is not settled from the records again.
    """

    command: str
    accepted: Mapping[str, Option] = field(repr=False)
    data: object = field(repr=False)
    given: Mapping[str, Any]
    files: Stamps
    is_confined: bool
    is_of_case: bool
    is_kept: bool
    source: options.Source
    roles: options.Roles
    search: options.Search
    judging: options.Judging
    knowledge: options.Knowledge
    modelling: Modelling
    probing: Probing
    training: Training
    correcting: Correcting
    reopening: options.Reopening
    scoring: options.Scoring
    law: options.LocalLaw
    pay_rules: options.PayRules
    output: options.Output
    heading: options.Heading
    running: options.Running
    chosen: Chosen | None = None
    drops_zeros: bool = False
    file: Path | None = None

    @property
    def path(self) -> str | None:
        return os.fspath(self.data) if isinstance(self.data, (str, os.PathLike)) else None

    @property
    def refined_depth(self) -> int | None:
        """The most items in a refined context. None unless the command refines its search."""
        is_budgeted = self.judging.level and self.judging.multiplicity == "holm"
        if not ("search" in self.accepted and self.search.search == "refined" and is_budgeted):
            return None
        is_auto = isinstance(self.search.depth, KeptDepth)
        deepest = options.AUTO_DEPTH if is_auto else self.search.deepest(limits.REFINED_ITEMS)
        return min(deepest, limits.REFINED_ITEMS) or None

    def value(self, name: str) -> Any:
        """Get an option that the command accepts, by its name."""
        return getattr(self._sections[self.accepted[name].section], name)

    @cached_property
    def _sections(self) -> dict[type, object]:
        return {type(x): x for x in (getattr(self, each.name) for each in fields(self))}

    @property
    def as_dict(self) -> dict[str, Any]:
        """Every setting that can change a finding, with defaults filled in."""
        source = self.path and without_secrets(self.path)
        settings: dict[str, Any] = {"command": self.command, "source": source}
        for name, option in self.accepted.items():
            if option.is_setting and name != "source":
                value = self.value(name)
                settings[name] = list(value) if isinstance(value, tuple) else value
        if joins := settings.get("join"):
            pairs = (entry.partition("=") for entry in joins)
            settings["join"] = [f"{name}={without_secrets(x)}" for name, _, x in pairs]
        for name in settings.keys() & {"model", "test"}:
            settings[name] = None if settings[name] is None else described(settings[name])
        return settings

    def following(
        self, chosen: Chosen, taken: Mapping[str, object], *, drops_zeros: bool = False
    ) -> Settings:
        """With what an earlier audit chose, and some of the options that it was given."""
        return replace(
            self.overridden(taken) if taken else self, chosen=chosen, drops_zeros=drops_zeros
        )

    def overridden(self, keywords: Mapping[str, object]) -> Settings:
        return self._with({**self.given, **keywords})

    def with_defaults(self, defaults: Mapping[str, object]) -> Settings:
        """As if these had been given too, where the user gave nothing."""
        return self._with({**defaults, **self.given})

    def _with(self, keywords: Mapping[str, object]) -> Settings:
        again = make_settings(
            self.command, self.accepted, self.data, keywords, self.is_confined, self.is_of_case
        )
        return replace(
            again,
            files={**again.files, **self.files},
            chosen=self.chosen,
            is_kept=self.is_kept,
            drops_zeros=self.drops_zeros,
            file=self.file,
        )


def make_settings(
    command: str,
    accepted: Mapping[str, Option],
    data: object,
    keywords: Mapping[str, object],
    is_confined: bool = False,
    is_of_case: bool = False,
    audit: str | None = None,
    instead: object = None,
    is_kept: bool = False,
) -> Settings:
    """Flags replace an audit.toml's values, which replace a preset's. None means not given.

    For one `audit` of a review, its table goes over the file's top, and `instead` is a source in
    the place of the one there.
    """
    given = _from_keywords(command, accepted, keywords)
    # A case's entries are a preset's and then the user's, and so may name a column twice.
    if not is_of_case:
        _check_entries(given, accepted, flag_of)
    files: dict[Path, tuple[int, int]] = {}
    own, folder, source, file = given, Path(), None, None
    is_in_review = audit is not None
    force = given.get("force", False) if "force" in accepted else None

    def read(
        file: Path, folder: Path, audit: str | None = None
    ) -> tuple[str | None, dict[str, Any]]:
        files.update(stamped([file]))
        source, stored = _from_file(accepted, file, command, audit)
        _check_entries(stored, accepted, lambda name: f"{file.name}: {name}")
        if is_in_review:
            return source, {k: x for k, x in stored.items() if k not in OF_A_REVIEW}
        check_writes(file, {k: v for k, v in stored.items() if k not in given}, folder, force)
        return source, stored

    data = database_path(data, folder) or data
    path = os.fspath(data) if isinstance(data, (str, os.PathLike)) else ""
    if path != expanded(path):
        data = path = expanded(path)
    if path.lower().endswith(".toml"):
        folder, file = Path(path).parent, Path(path)
        source, stored = read(file, folder)
        data = source
        if audit:
            its_source, its = read(file, folder, audit)
            data = its_source or (source if instead is None else instead)
            source = None if data is instead else its_source or source
            stored = _over_shared(its, stored, accepted)
        if command == "review":
            # Each audit asks for consent to what it reaches.
            source = None
        elif data is None:
            raise InputError(
                f'{path} names no source. Add source = "FILE" to it, or run: '
                f"faircube {command} FILE --preset {path}"
            )
        given = _beside(stored, given, accepted) | given
    values = given
    if "preset" in given:
        values = _over_preset(given, read(preset_path(given["preset"]), folder)[1], accepted)
    check_consent({k: v for k, v in values.items() if k not in own} | {"source": source}, own)
    check_local(values)
    values = {name: option.default for name, option in accepted.items()} | values

    def section(kind: type[Section]) -> Section:
        return kind(**{k: v for k, v in values.items() if accepted[k].section is kind})

    return Settings(
        command=command,
        accepted=accepted,
        data=data,
        given=given,
        files=files,
        # A baseline's SQL may be someone else's too.
        is_confined=is_confined
        or is_of_case
        or bool(values.get("baseline"))
        or any(not is_shipped(file) for file in files),
        is_of_case=is_of_case,
        is_kept=is_kept or is_of_case or is_in_review,
        file=file,
        source=section(options.Source),
        roles=section(options.Roles),
        search=section(options.Search),
        judging=section(options.Judging),
        knowledge=section(options.Knowledge),
        modelling=section(Modelling),
        probing=section(Probing),
        training=section(Training),
        correcting=section(Correcting),
        reopening=section(options.Reopening),
        scoring=section(options.Scoring),
        law=section(options.LocalLaw),
        pay_rules=section(options.PayRules),
        output=section(options.Output),
        heading=section(options.Heading),
        running=section(options.Running),
    )


def _from_keywords(
    command: str, accepted: Mapping[str, Option], keywords: Mapping[str, object]
) -> dict[str, Any]:
    given = {}
    for keyword, value in keywords.items():
        option = _option(command, accepted, keyword)
        if value is None:
            continue
        if option.name in given:
            raise InputError(f"{option.name} was given twice, in two spellings. Keep one.")
        given[option.name] = _parse(option, value, flag_of(option.name))
    return given


def _from_file(
    accepted: Mapping[str, Option], path: Path, command: str, audit: str | None
) -> tuple[str | None, dict[str, Any]]:
    """The file's source, and those of its options that this command takes."""
    source, stored = read_settings(path, audit)
    for name in stored if audit else ():
        if name in OF_A_REVIEW:
            raise InputError(f"{name} is for the whole review. Move it to the top of the file.")
        _option(command, accepted, name)
    has_cluster = stored.get("cluster", NO_CLUSTER) != NO_CLUSTER
    if has_cluster and "multiplicity" in accepted and "cluster" not in accepted:
        raise InputError(
            f"{path.name} names a cluster, and this command would test its records as if they were "
            "independent. Use measure or discover, or take cluster out of the file."
        )
    return source, {
        name: _parse(accepted[name], value, f"{path.name}: {name}")
        for name, value in stored.items()
        if name in accepted
    }


def _check_entries(
    values: Mapping[str, Any], accepted: Mapping[str, Option], called: Callable[[str], str]
) -> None:
    for name, value in values.items():
        if isinstance(value, tuple) and "=" in accepted[name].declared.metavar:
            check_each_once(name, value, called(name))


def _over_shared(
    own: dict[str, Any], shared: dict[str, Any], accepted: Mapping[str, Option]
) -> dict[str, Any]:
    """An audit's options over those at the top. A list of NAME=VALUE is overridden name by name."""
    replaced = {"title", *(_DECISION if own.keys() & _DECISION else ())}
    shared = {k: x for k, x in _beside(shared, own, accepted).items() if k not in replaced}

    def key(name: str, entry: str) -> object:
        return label_parts(entry)[:2] if name == "label" else entry.partition("=")[0].strip()

    merged = {}
    for name in own.keys() & shared.keys() & {"define", "missing", "bins", "label", "join"}:
        named = {key(name, entry) for entry in own[name]}
        merged[name] = (*(x for x in shared[name] if key(name, x) not in named), *own[name])
    return shared | own | merged


def _over_preset(
    given: dict[str, Any], preset: dict[str, Any], accepted: Mapping[str, Option]
) -> dict[str, Any]:
    for name in preset.keys() & _LENIENT:
        preset[name] = tuple(map(Lenient, preset[name]))
    preset = _beside(preset, given, accepted)
    if given.keys() & _DECISION:
        preset = {name: value for name, value in preset.items() if name not in _DECISION}
    added = {name: preset.get(name, ()) + given[name] for name in given.keys() & _ADDED_TO_PRESET}
    return preset | given | added


def _beside(
    stored: dict[str, Any], given: dict[str, Any], accepted: Mapping[str, Option]
) -> dict[str, Any]:
    """A file's options, less any that ask another kind of question than the user's."""
    asked = {*given, *(x for x, stand_in in STAND_INS.items() if stand_in in given)}
    replaced = {name for each in asked for name in _REPLACES.get(each, ())}
    # In `indirect` the two kinds of group go together, and in `measure` they do not.
    if "stages" in accepted and "probability" in asked:
        replaced |= {"protected", "reference"}
    elif "stages" in accepted and "protected" in stored | given:
        replaced.add("probability")
    replaced |= {STAND_INS[x] for x in replaced & STAND_INS.keys()}
    kept = {name: value for name, value in stored.items() if name not in replaced}
    if "label" in kept and _DECISION & (replaced | given.keys()):
        # The file's words for its own decision would misname the user's.
        kept["label"] = tuple(x for x in kept["label"] if label_name(x) not in _DECISION)
    return kept


def _option(command: str, accepted: Mapping[str, Option], keyword: str) -> Option:
    for option in accepted.values():
        if keyword in (option.name, option.declared.alias):
            return option
    guess = nearest(keyword, accepted)
    hint = f" Did you mean {guess!r}?" if guess else ""
    raise InputError(f"{command} has no option {keyword!r}.{hint}")


def _parse(option: Option, value: object, called: str) -> Any:
    try:
        return option.declared.parse(value)
    except ValueError as error:
        shown = value[0] if isinstance(value, list) and len(value) == 1 else value
        words = f"a {type(shown).__name__}" if hasattr(shown, "columns") else repr(shown)
        raise InputError(f"{called} must be {error}, not {words}.") from None
