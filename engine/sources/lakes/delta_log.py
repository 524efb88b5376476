"""Fetches the log of a Delta Lake table, and finds every file that it names."""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.storage.folders import Folder, is_inside

_LOG = "_delta_log"
_HINT = f"{_LOG}/_last_checkpoint"
# A commit or a checkpoint; or a compacted run of commits, which counts as its last.
_ENTRY = re.compile(rf"{_LOG}/(?:\d{{20}}\.)?(\d{{20}})\.(?:[\w.-]+\.)?(?:json|parquet)")
_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def fetch_log(folder: Folder) -> dict[str, str | None]:
    """Each path that was added from the last checkpoint on, with its deletion vector's file."""
    hint = _hint(folder)
    names = folder.listed(_LOG) if folder.can_list else _probed(folder, hint)
    versions = {name: int(found[1]) for name in names if (found := _ENTRY.fullmatch(name))}
    recent = [name for name, version in versions.items() if version >= hint.get("version", 0)]
    vectors: dict[str, str | None] = {}
    for path in folder.fetch(sorted(recent, key=versions.__getitem__)):
        actions = list(_actions(path))
        sidecars = [x["sidecar"]["path"] for x in actions if x.get("sidecar")]
        for sidecar in folder.fetch(name_of(folder, x, f"{_LOG}/_sidecars/") for x in sidecars):
            actions += _actions(sidecar)
        adds = (each["add"] for each in actions if each.get("add"))
        vectors |= {add["path"]: _vector_name(folder, add) for add in adds}
    return vectors


def commit_name(version: int) -> str:
    return f"{_LOG}/{version:020}.json"


def name_of(folder: Folder, uri: str, base: str = "") -> str:
    """A path of the log, as a name within the table's folder."""
    name = base + unquote(uri)
    if urlsplit(uri).scheme or uri.startswith("/"):
        # Only on this machine does the library find by its full path the file that was fetched.
        inside = "|".join(
            re.escape(f"{x.as_posix()}/") for x in (folder.path, folder.path.resolve())
        )
        name, is_own = re.subn(f"^(file:(//)?)?({inside})", "", unquote(uri))
        if not is_own:
            raise folder.leads_out(uri)
    # The library reads it as a URL, which drops some characters and takes \ for /.
    if re.search(r"^ |[\0-\x1f\\]", uri) or not (is_inside(name) and is_inside(unquote(name))):
        raise folder.leads_out(uri)
    return name


def _hint(folder: Folder) -> dict[str, Any]:
    """Where the last checkpoint is. It is not written in one step, so it may be unreadable."""
    hint: dict[str, Any] = {}
    with suppress(ValueError):
        hint = json.loads(folder.fetch([_HINT])[0].read_bytes()) if folder.has(_HINT) else {}
    if checkpoint := hint.get("v2Checkpoint"):
        for file in (checkpoint, *(checkpoint.get("sidecarFiles") or ())):
            name_of(folder, file["path"])
    return hint


def _vector_name(folder: Folder, add: dict[str, Any]) -> str | None:
    """The file that holds the action's deletion vector, unless it has none or holds it itself."""
    vector = add.get("deletionVector")
    if not vector or vector["storageType"] == "i":
        return None
    place = vector["pathOrInlineDv"]
    if vector["storageType"] != "u":
        return name_of(folder, place)
    # After any folder comes a UUID in Z85, which spells four bytes in five characters.
    prefix, groups = place[:-20], re.findall(".{5}", place[-20:])
    words = (sum(_Z85.index(x) * 85 ** (4 - at) for at, x in enumerate(each)) for each in groups)
    name = f"deletion_vector_{uuid.UUID(bytes=b''.join(x.to_bytes(4) for x in words))}.bin"
    return name_of(folder, f"{prefix}/{name}" if prefix else name)


def _probed(folder: Folder, hint: dict[str, Any]) -> list[str]:
    """Where nothing can be listed: commits are numbered with no gap, so each is asked for."""
    first, names = hint.get("version", 0), []
    if hint:
        stem, parts = f"{_LOG}/{first:020}.checkpoint", hint.get("parts") or 0
        names = [f"{stem}.{n + 1:010}.{parts:010}.parquet" for n in range(parts)]
        own = (hint.get("v2Checkpoint") or {}).get("path")
        names = [f"{_LOG}/{own}"] if own else names or [f"{stem}.parquet"]
        names += filter(folder.has, [commit_name(first)])
    names += takewhile(folder.has, map(commit_name, count(first + bool(hint))))
    if not names:
        raise InputError(
            f"{folder.shown} has no Delta Lake log, and a web server cannot list its files. Name "
            "one Parquet file or an Iceberg metadata file, or use the bucket's own URL."
        )
    return names


def _actions(path: Path) -> Iterator[dict[str, Any]]:
    if path.suffix == ".json":
        yield from (json.loads(line) for line in path.read_bytes().splitlines() if line.strip())
        return
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    for kind in {"add", "sidecar"} & set(rows.collect_schema()):
        places = rows.select(pl.col(kind).struct.field("^(path|deletionVector)$"))
        yield from ({kind: each} for each in places.drop_nulls("path").collect().to_dicts())
