"""Reads audit.toml: a source and any options, under the names of the Python keywords."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from faircube.engine import limits
from faircube.engine.errors import InputError, nearest
from faircube.engine.files import local_path
from faircube.engine.settings.bundled import is_bundled
from faircube.engine.settings.catalogue import OPTIONS, flag_of
from faircube.engine.settings.model_specs import names_a_file
from faircube.engine.settings.options import Reopening
from faircube.engine.settings.parsers import assignments, names_a_table
from faircube.engine.settings.urls import database_path, is_url

# A file with [audits] has the later version.
VERSION, REVIEW_VERSION = 1, 2
_PRESETS = Path(__file__).parent.parent / "data"
DEMO_REVIEW = _PRESETS / "demo_review.toml"
_WRITTEN = ("output", "save", "save_records")
_READ = ("background", "shares", "labelled", "test", "baseline", "bisg_tables")
_PATHS = ("source", *_WRITTEN, *_READ)
# In a review these are of the whole, and not of any one audit.
OF_A_REVIEW = (*_WRITTEN, "format", "fail_on")
_DEVICES = r"con|prn|aux|nul|(com|lpt)\d"


def preset_path(preset: str) -> Path:
    if preset.lower().endswith(".toml"):
        return local_path(preset)
    shipped = {path.stem: path for path in _PRESETS.glob("*.toml") if path != DEMO_REVIEW}
    if preset not in shipped:
        raise InputError(
            f"There is no preset {preset!r}. Give {', '.join(shipped)} or a .toml file's path."
        )
    return shipped[preset]


def is_shipped(path: Path) -> bool:
    return path.parent == _PRESETS


def audits_in(path: Path) -> dict[str, str]:
    """Give the command of each audit of a review, by its name."""
    return {name: str(each.get("command", "measure")) for name, each in _tables(path)[1].items()}


def check_name(name: str, file: str) -> None:
    """Refuse a name that could not be that of a folder inside the review's, on any system."""
    if not re.fullmatch(r"\w([\w -]{0,58}\w)?", name) or re.fullmatch(_DEVICES, name.lower()):
        raise InputError(
            f"{file}: an audit cannot be named {name!r}. Use up to 60 letters, digits, _ and -."
        )


def _tables(path: Path) -> tuple[list[tuple[str, Any]], dict[str, dict[str, Any]]]:
    """Give the keys at the top of the file, and each audit's table."""
    stored = _spelled(_load(path))
    top, audits = dict(stored), dict(stored).get("audits", {})
    if not isinstance(audits, dict) or not all(isinstance(x, dict) for x in audits.values()):
        raise InputError(
            f"{path.name}: each audit is a table of its own, such as [audits.denials]."
        )
    _check_version(path, top.get("version", REVIEW_VERSION), has_audits="audits" in top)
    for name in audits:
        check_name(name, path.name)
    if len({name.casefold() for name in audits}) < len(audits):
        raise InputError(f"{path.name}: two audits' names differ only in letter case. Rename one.")
    return [(key, x) for key, x in stored if key not in ("version", "audits")], audits


def _spelled(table: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key.lower().replace("-", "_"), value) for key, value in table.items()]


def read_settings(path: Path, audit: str | None = None) -> tuple[str | None, dict[str, Any]]:
    """The source and the options at the top of a file, or in one audit's table.

    Paths in it are relative to the file.
    """
    stored, audits = _tables(path)
    if audit:
        stored = [(key, x) for key, x in _spelled(audits[audit]) if key != "command"]
    names = {"source": "source"} | {
        spelling: option.name
        for option in OPTIONS.values()
        for spelling in (option.name, option.declared.alias)
        if spelling and option.section is not Reopening
    }
    settings = {}
    for key, value in stored:
        if key not in names:
            guess = nearest(key, names)
            hint = f"Did you mean {guess!r}?" if guess else "Keys are the names of options."
            raise InputError(f"{path.name}: there is no option {key!r}. {hint}")
        if OPTIONS[names[key]].declared.is_consent:
            raise InputError(f"{path.name} cannot set {key}. Give {flag_of(key)} yourself.")
        if names[key] in settings:
            raise InputError(f"{path.name} sets {names[key]} twice, in two spellings. Keep one.")
        if key == "source":
            value = database_path(value, path.parent) or value
        is_path = is_path_setting(key, value)
        if is_path and not isinstance(value, str):
            raise InputError(f"{path.name}: {key} must be a path in quotes, not {value!r}.")
        if key == "join":
            with suppress(ValueError):
                value = [joined_at(x, partial(_beside, path)) for x in assignments(value)]
        settings[names[key]] = _beside(path, value) if is_path else value
        if key in _WRITTEN and is_path:
            _check_within(path.parent, path, key, settings[key], "its own folder")
    return settings.pop("source", None), settings


def check_writes(file: Path, options: Mapping[str, Any], folder: Path, force: bool | None) -> None:
    """A file may be someone else's, so it writes only in `folder`, and replaces nothing unasked.

    `force` is None for a command that has no --force.
    """
    for key in sorted(options.keys() & _WRITTEN):
        _check_within(folder, file, key, options[key], str(folder.absolute()))
        if key != "save" and Path(options[key]).is_file() and not force:
            raise InputError(
                f"{file.name} would replace {options[key]}. To allow that, "
                f"{'' if force is None else 'add --force, or '}give {flag_of(key)} yourself."
            )


def check_local(options: Mapping[str, Any]) -> None:
    for key in sorted(options.keys() & {*_READ, *_WRITTEN, "benchmark"}):
        if isinstance(options[key], str) and is_url(options[key]):
            raise InputError(f"Only the source can be a URL. Give {flag_of(key)} a local path.")


def _check_within(folder: Path, file: Path, key: str, target: str, called: str) -> None:
    if not Path(os.path.realpath(target)).is_relative_to(folder.resolve()):
        raise InputError(
            f"{file.name} can write only within {called}. Give {flag_of(key)} yourself, and take "
            "it out of the file."
        )


def _beside(file: Path, path: str) -> str:
    # A name such as ~draft.csv is no user's folder.
    is_name = path.startswith("~") and (file.parent / Path(path).parts[0]).exists()
    return str(file.parent.absolute() / path if is_name else file.parent / local_path(path))


def joined_at(entry: str, place: Callable[[str], str]) -> str:
    """Give an entry of --join with any path of it put in another place."""
    name, _, source = (each.strip() for each in entry.partition("="))
    return f"{name}={place(source) if is_path_setting('source', source) else source}"


def _check_version(path: Path, version: object, *, has_audits: bool) -> None:
    known = [REVIEW_VERSION] if has_audits else [VERSION, REVIEW_VERSION]
    if str(version).removesuffix(".0") in map(str, known):
        return
    if re.fullmatch(r"[0-9]{1,9}", str(version)) and int(str(version)) > REVIEW_VERSION:
        raise InputError(
            f"{path} has version {version}, and this faircube reads up to version "
            f"{REVIEW_VERSION}. Upgrade faircube."
        )
    problem = f"there is no version {version!r}" + " with [audits]" * has_audits
    raise InputError(f"{path.name}: {problem}. Write version = {known[0]}.")


def is_path_setting(key: str, value: object) -> bool:
    if isinstance(value, str) and is_url(value):
        return False
    if is_bundled(value) and key in ("source", "labelled", "test"):
        return False
    if key == "model":
        return not isinstance(value, str) or names_a_file(value)
    if key == "benchmark":
        return isinstance(value, str) and names_a_table(value)
    return key in _PATHS or (key == "preset" and str(value).lower().endswith(".toml"))


def _load(path: Path) -> dict[str, Any]:
    from faircube.engine.text_encoding import encoding_of

    try:
        stored = path.read_text(encoding=encoding_of(path))
        loaded = tomllib.loads(stored.removeprefix("\ufeff"))
    except RecursionError:
        raise _too_deep(path) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not text. Save it as UTF-8.") from error
    except ValueError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write each option as name = "value", with '
            "straight quotes, and a Windows path in single quotes."
        ) from error
    level = list(loaded.values())
    for _ in range(limits.SETTINGS_NESTING):
        lists = (
            each.values() if isinstance(each, dict) else each for each in level if _nests(each)
        )
        level = [inner for each in lists for inner in each]
    if any(map(_nests, level)):
        raise _too_deep(path)
    return loaded


def _nests(value: object) -> bool:
    return isinstance(value, (dict, list))


def _too_deep(path: Path) -> InputError:
    return InputError(
        f"{path.name} nests lists or tables more than {limits.SETTINGS_NESTING} deep, which is the "
        "limit. Give each option a value, or one list of values."
    )
