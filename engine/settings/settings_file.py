"""Reads audit.toml: a source and any options, under the names of the Python keywords."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faircube.engine import limits
from faircube.engine.errors import InputError, nearest
from faircube.engine.files import local_path
from faircube.engine.settings.bundled import is_bundled
from faircube.engine.settings.catalogue import OPTIONS, flag_of
from faircube.engine.settings.model_specs import names_a_file
from faircube.engine.settings.options import Reopening
from faircube.engine.settings.parsers import names_a_table
from faircube.engine.settings.urls import database_path, is_url

VERSION = 1
_PRESETS = Path(__file__).parent.parent / "data"
_WRITTEN = ("output", "save", "save_records")
_READ = ("background", "shares", "labelled", "test", "baseline")
_PATHS = ("source", *_WRITTEN, *_READ)


def preset_path(preset: str) -> Path:
    if preset.lower().endswith(".toml"):
        return local_path(preset)
    shipped = {path.stem: path for path in _PRESETS.glob("*.toml")}
    if preset not in shipped:
        raise InputError(
            f"There is no preset {preset!r}. Give {', '.join(shipped)} or a .toml file's path."
        )
    return shipped[preset]


def is_shipped(path: Path) -> bool:
    return path.parent == _PRESETS


def read_settings(path: Path) -> tuple[str | None, dict[str, Any]]:
    """The file's source and its options. Paths in it are relative to the file."""
    stored = [(key.lower().replace("-", "_"), value) for key, value in _load(path).items()]
    _check_version(path, dict(stored).get("version", VERSION))
    names = {"source": "source"} | {
        spelling: option.name
        for option in OPTIONS.values()
        for spelling in (option.name, option.declared.alias)
        if spelling and option.section is not Reopening
    }
    settings = {}
    for key, value in stored:
        if key == "version":
            continue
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


def _check_version(path: Path, version: object) -> None:
    if str(version) in (str(VERSION), f"{VERSION}.0"):
        return
    if re.fullmatch(r"[0-9]{1,9}", str(version)) and int(str(version)) > VERSION:
        raise InputError(
            f"{path} has version {version}, and this faircube reads version {VERSION}. "
            "Upgrade faircube."
        )
    raise InputError(f"{path.name}: there is no version {version!r}. Write version = {VERSION}.")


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
