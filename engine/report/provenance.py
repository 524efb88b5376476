"""How to check a report: its inputs, SQL and settings, with no path of the author's machine."""

import glob
import json
import os
import re
from dataclasses import fields, is_dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from faircube.engine.report.blocks import Block, Code, Facts
from faircube.engine.report.charts import Chart
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Input, Manifest
from faircube.engine.settings.settings_file import is_path_setting
from faircube.engine.settings.urls import is_url
from faircube.sql import quoting

_FILES, _LONGEST_SQL = 20, 8000
# The folder of a file that a user's own SQL reads.
_IN_SQL = re.compile(
    r"""(?<=['"])(?:~|\.\.|[A-Za-z]:)?[/\\][^'"\n]*[/\\]"""
    r"""(?=[^'"/\\\n]+\.(?:[ct]sv|txt|parquet|(?:nd)?jsonl?|gz|zst|xlsx)\\?['"])""",
    re.IGNORECASE,
)


def provenance(manifest: Manifest) -> list[Block]:
    settings = (
        f"{name} = {_IN_SQL.sub('', json.dumps(_shown(value), ensure_ascii=False))[:400]}"
        for name, value in (manifest.settings | manifest.versions).items()
        if value not in (None, [], {}, False) or name in ("seed", "level")
    )
    select = without_folders(manifest.recount.records, manifest) if manifest.recount else ""
    alone = "“faircube explain CASE ID --show-sql” gives one query that recounts a finding"
    alone = "audit.sql has queries that do so" if manifest.command == "paygap" else alone
    return [
        "The command “faircube verify CASE” counts everything again from these inputs, and "
        f"{alone} without faircube.",
        Facts([_described(each, manifest) for each in manifest.inputs[:_FILES]]),
        Code(
            "The table records, which each finding's SQL reads",
            select if len(select) < _LONGEST_SQL else "-- Too long for this page: see audit.sql.",
        ),
        Code("Settings and versions", "\n".join(settings)),
    ]


def _described(read: Input, manifest: Manifest) -> tuple[str, str]:
    size = f"{read.bytes or 0:,} bytes"
    if read.sha256:
        return "File", f"{PurePath(read.path or 'piped in').name}, {size}, SHA-256 {read.sha256}"
    if read.etag:
        return "Object", f"{read.url}, {size}, ETag {read.etag}"
    return "Database", f"{without_folders(read.query or '', manifest)} ({read.rows or 0:,} rows)"


def _shown(value: object) -> object:
    if isinstance(value, list):
        return [
            re.sub(r"^(\w+=)(?:/|[A-Za-z]:\\).*[/\\]", r"\1", x) if isinstance(x, str) else x
            for x in value
        ]
    is_path = _is_local(value) or ":///" in str(value)
    return PurePath(str(value)).name if is_path and isinstance(value, str) else value


def without_folders(text: str, manifest: Manifest) -> str:
    """Each input's path starts at its own name, or at that of the folder of its parts."""
    named = filter(_is_local, manifest.settings.values())
    files = [each.path for each in manifest.inputs if each.path]
    files += [manifest.recount.reads] if manifest.recount and manifest.recount.reads else []
    folders = {_folder(path) for path in named}
    folders |= {_folder(x) for x in files if not x.startswith(tuple(folders - {os.sep}))}
    for folder in sorted(folders - {os.sep}, key=len, reverse=True):
        if PurePath(folder).is_absolute():
            for spelled in (glob.escape(folder), folder):
                text = text.replace(quoting.string(spelled)[1:-1], "").replace(spelled, "")
    return _IN_SQL.sub("", text)


def by_names(drawn: Any, data: ResultData) -> Any:
    """A view or any part of one, with each path that the result knows of cut to its last name."""
    paths = {x for x in data.paths.values() if isinstance(x, str)}
    paths |= set(map(str, (*data.stamps, *data.guarded)))
    for manifest in filter(None, (data.manifest, data.subject)):
        paths |= {each.path for each in manifest.inputs if each.path}
        paths |= {x for name, x in manifest.settings.items() if _is_path(name, x)}
    paths |= {str(Path(x).absolute()) for x in paths}
    names = {x: PurePath(x).name for x in paths if len(PurePath(x).parts) > 1}
    known = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")

    def cut(part: Any) -> Any:
        if isinstance(part, str):
            return _IN_SQL.sub("", known.sub(lambda found: names[found[0]], part))
        if type(part) in (list, tuple):
            return type(part)(map(cut, part))
        if is_dataclass(part) and not isinstance(part, type | Chart):
            return replace(part, **{x.name: cut(getattr(part, x.name)) for x in fields(part)})
        return part

    return cut(drawn)


def _is_path(name: str, value: object) -> bool:
    if not isinstance(value, str) or value.startswith("<") or is_url(value):
        return False
    return name in ("old", "new") or is_path_setting(name, value)


def _is_local(setting: object) -> bool:
    """Saving makes every path absolute."""
    return isinstance(setting, str) and PurePath(setting).is_absolute() and len(setting) > 1


def _folder(path: str) -> str:
    """The one that holds it, above any wildcard, with a closing separator."""
    plain = (each for each in PurePath(path).parents if not set("*?") & set(str(each)))
    return str(next(plain, "")).rstrip(os.sep) + os.sep
