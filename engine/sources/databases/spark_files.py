"""Parquet files, read by Spark as DuckDB would read them."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from faircube.engine.backends.spark import Spark
from faircube.engine.errors import InputError
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.lakes.kept_rows import FEW, check_plain
from faircube.engine.sources.lakes.partitions import (
    UNKNOWN,
    Folders,
    Partition,
    folders_below,
    partitions,
)
from faircube.engine.sources.paths import find_files, partition_folders


def read_with_spark(runner: Spark, source: str) -> tuple[Any, tuple[Path, ...]]:
    """A DataFrame, and its files if they are on this machine."""
    session, files = runner.connection, () if is_url(source) else find_files(source)
    for file in files:
        with file.open("rb") as stream:
            if stream.read(4) != b"PAR1":
                raise InputError(
                    f"--spark reads Parquet, and {file.name} is not. Leave --spark out."
                )
    with runner.failing(source):
        paths = [re.sub(r"([\\*?\[\]{}])", r"\\\1", f"file://{file}") for file in files] or [source]
        # The second turns off Spark's own partitions, which would replace the files' columns.
        frame = session.read.options(mergeSchema=True, recursiveFileLookup=True).parquet(*paths)
        if files:
            folders = partition_folders(source, files)
        else:
            read = frame.inputFiles()
            check_plain([*map(unquote, read)], partial(_look, session))
            folders = _folders(source, read)
        added = {x.name: _value(frame, x) for x in partitions(folders, frame.columns)}
        return frame.withColumns(added) if added else frame, files


def _folders(source: str, files: list[str]) -> Folders:
    named = filter(None, source.partition("://")[2].split("/")[1:])
    top = list(takewhile(lambda part: not re.search(r"[*?\[{]", part), named))
    return folders_below(top, (unquote(urlsplit(x).path).strip("/").split("/") for x in files))


def _value(frame: Any, partition: Partition) -> Any:
    from pyspark.sql import functions

    def decoded(text: Any) -> Any:
        # Spark would take + for a space, and fail at a % that starts no escape.
        text = functions.regexp_replace(text, r"%(?![0-9a-fA-F]{2})", "%25")
        return functions.url_decode(functions.regexp_replace(text, r"\+", "%2B"))

    path = decoded(frame.metadataColumn("_metadata")["file_path"])
    text = functions.regexp_extract(path, partition.pattern, 1)
    if partition.is_whole:
        return text.try_cast("bigint")
    return functions.when(text != UNKNOWN, decoded(text))


def _look(session: Any, folders: list[str]) -> Iterator[list[str]]:
    """In storage that only Spark can list."""
    hadoop, settings = session._jvm.org.apache.hadoop.fs.Path, session._jsc.hadoopConfiguration()
    for folder in map(hadoop, folders):
        system = folder.getFileSystem(settings)
        found = system.listStatus(folder) if system.exists(folder) else ()
        yield [x.getPath().getName() + "/" * x.isDirectory() for x in islice(found, FEW)]
