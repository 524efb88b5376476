"""The columns that folders such as year=2024 stand for."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from faircube.engine.errors import InputError

UNKNOWN = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(rf"-?(0|[1-9]\d{{0,17}})|NULL|{UNKNOWN}", re.ASCII)

# For each folder that holds files: the names of the folders down to it that may be partitions.
Folders = Collection[Sequence[str]]


@dataclass(frozen=True)
class Partition:
    """`key` is as the folders spell it. Left to guess, an engine reads zip=02134 as 2134."""

    key: str
    is_whole: bool

    @property
    def name(self) -> str:
        return unquote(self.key)

    @property
    def pattern(self) -> str:
        """Takes its value from a file's path: the last, as a folder above may have the same key."""
        key = re.sub(r"([.^$*+?()\[\]{}|\\])", r"\\\1", self.key)
        return rf".*[/\\]{key}=([^/\\]*)[/\\]"


def folders_below(top: Sequence[str], files: Iterable[Sequence[str]]) -> Folders:
    """From the parts of paths. If `top` is itself a partition, as in loans/year=2024, it counts."""
    depth = len(top)
    while depth and "=" in top[depth - 1]:
        depth -= 1
    return {tuple(file[depth:-1]) for file in files if len(file) > len(top)}


def partitions(folders: Folders, own: Iterable[str]) -> list[Partition]:
    """A column of the files' `own` is never replaced by a folder's name."""
    taken = {name.lower() for name in own}
    values = {
        "/".join(each): dict(name.split("=", 1) for name in each if name.find("=") > 0)
        for each in sorted(map(tuple, folders))
    }
    keys = sorted({x for each in values.values() for x in each if unquote(x).lower() not in taken})
    for key in keys:
        if (odd := next((x for x, each in values.items() if key not in each), None)) is not None:
            raise InputError(
                f"Some files are in a folder {key}=..., and those in {odd or 'the top folder'} are "
                "not, so they cannot be one table. Name just those to read, with a glob."
            )
    return [Partition(x, all(_WHOLE.fullmatch(each[x]) for each in values.values())) for x in keys]
