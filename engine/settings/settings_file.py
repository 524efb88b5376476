"""Reads audit.toml: a source and any options, under the names of the Python keywords."""

import tomllib
from pathlib import Path
from typing import Any

from faircube.engine.errors import InputError, nearest
from faircube.engine.settings.catalogue import OPTIONS, flag_of
from faircube.engine.settings.model_specs import names_a_file
from faircube.engine.settings.options import Reopening
from faircube.engine.settings.urls import is_url

VERSION = 1
_PRESETS = Path(__file__).parent.parent / "data"
_WRITTEN = ("output", "save", "save_records")
_PATHS = ("source", *_WRITTEN, "background", "shares", "labelled", "test")


def preset_path(preset: str) -> Path:
    if preset.lower().endswith(".toml"):
        return Path(preset).expanduser()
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
    stored = {key.lower().replace("-", "_"): value for key, value in _load(path).items()}
    version = stored.pop("version", VERSION)
    if version != VERSION:
        raise InputError(
            f"{path} has version {version!r}, and this faircube reads version {VERSION}. "
            "Upgrade faircube."
        )
    names = {"source": "source"} | {
        spelling: option.name
        for option in OPTIONS.values()
        for spelling in (option.name, option.declared.alias)
        if spelling and option.section is not Reopening
    }
    settings = {}
    for key, value in stored.items():
        if key not in names:
            guess = nearest(key, names)
            hint = f"Did you mean {guess!r}?" if guess else "Keys are the names of options."
            raise InputError(f"{path.name}: there is no option {key!r}. {hint}")
        if OPTIONS[names[key]].declared.is_consent:
            raise InputError(f"{path.name} cannot set {key}. Give {flag_of(key)} yourself.")
        is_path = is_path_setting(key, value)
        if is_path and not isinstance(value, str):
            raise InputError(f"{path.name}: {key} must be a path in quotes, not {value!r}.")
        settings[names[key]] = str(path.parent / Path(value).expanduser()) if is_path else value
        if key in _WRITTEN and not Path(settings[key]).resolve().is_relative_to(
            path.parent.resolve()
        ):
            raise InputError(
                f"{path.name} can write only within its own folder. Give {flag_of(key)} yourself, "
                "and take it out of the file."
            )
    return settings.pop("source", None), settings


def is_path_setting(key: str, value: object) -> bool:
    if isinstance(value, str) and is_url(value):
        return False
    if key == "model":
        return not isinstance(value, str) or names_a_file(value)
    return key in _PATHS or (key == "preset" and str(value).lower().endswith(".toml"))


def _load(path: Path) -> dict[str, Any]:
    from faircube.engine.text_encoding import encoding_of

    try:
        stored = path.read_text(encoding=encoding_of(path))
        return tomllib.loads(stored.removeprefix("\ufeff"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write each option as name = "value", with '
            "straight quotes, and a Windows path in single quotes."
        ) from error
