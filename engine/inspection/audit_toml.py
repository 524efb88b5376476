"""Writes a commented audit.toml."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faircube.engine.files import escape_controls
from faircube.engine.settings.bundled import is_bundled
from faircube.engine.settings.catalogue import OPTIONS
from faircube.engine.settings.settings_file import REVIEW_VERSION
from faircube.engine.settings.urls import is_url

_SUGGESTED = "\n# Suggested from names and values. Check it."
# Shown, commented out, when they are not set.
_EXAMPLES = {
    "adverse": "COLUMN=VALUE",
    "protected": ["COLUMN"],
    "reference": ["COLUMN=VALUE"],
    "control": ["COLUMN"],
    "where": ["COLUMN=VALUE"],
}


@dataclass(frozen=True, kw_only=True)
class AuditFile:
    """A drafted audit.toml. `reasons` explains entries of a list, such as an ignored column."""

    source: str | None
    options: Mapping[str, Any]
    suggested: Collection[str]
    reasons: Mapping[str, str]
    audits: Mapping[str, Mapping[str, Any]]

    @property
    def has_outcome(self) -> bool:
        return bool(self.options.keys() & {"preset", "adverse", "favourable", "outcome"})

    @property
    def lacking(self) -> list[str]:
        """What the user must add before it can be run."""
        has_groups = self.options.keys() & {"preset", "protected"}
        lacks = {"adverse, or outcome and worse": not self.has_outcome, "protected": not has_groups}
        return [keys for keys, is_lacking in lacks.items() if is_lacking]

    def text(self, folder: Path | None) -> str:
        """For a file in this folder, since its paths are relative to itself."""

        def located(path: str) -> str:
            if is_url(path) or is_bundled(path):
                return path
            whole = Path(path).expanduser().absolute()
            inside = folder and whole.is_relative_to(folder.absolute()) and ".." not in whole.parts
            return os.path.relpath(whole, folder) if inside else str(whole)

        blocks = [
            "# The settings at the top are shared by the audits below them. To run them all:\n"
            "#     faircube review audit.toml --save review\n"
            "# A key is the name of an option. Any other command takes the top of this file too.\n"
            f"version = {REVIEW_VERSION}\n"
            + (f"source = {_value(located(self.source))}" if self.source else '# source = "FILE"')
        ]
        # A preset has roles of its own.
        unset = {} if "preset" in self.options else _EXAMPLES
        for name, option in OPTIONS.items():
            comment = f"# {option.declared.help}"
            if name in self.options:
                value = self.options[name]
                if name == "preset" and value.lower().endswith(".toml"):
                    value = located(value)
                check = _SUGGESTED if name in self.suggested else ""
                blocks.append(f"{comment}{check}\n{name} = {self._listing(value)}")
            elif name in unset and not (name == "adverse" and self.has_outcome):
                blocks.append(f"{comment}\n# {name} = {_value(unset[name])}")
        for name, own in self.audits.items():
            keys = (f"{key} = {self._listing(value)}" for key, value in own.items())
            blocks.append("\n".join([f"[audits.{name}]", *keys]))
        return "\n\n".join(blocks) + "\n"

    def _listing(self, value: Any) -> str:
        if not isinstance(value, tuple) or (len(value) < 2 and not self.reasons.keys() & value):
            return _value(value)
        entries = (
            f"    {_value(entry)},"
            + (f"  # {escape_controls(self.reasons[entry])}" if entry in self.reasons else "")
            for entry in value
        )
        return "\n".join(["[", *entries, "]"])


def _value(value: object) -> str:
    # JSON's strings, numbers and lists are TOML's too, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
