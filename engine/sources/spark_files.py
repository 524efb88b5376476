"""Parquet files, read by Spark as DuckDB would read them."""

import re
from pathlib import Path
from typing import Any

from faircube.engine.backends.spark import Spark
from faircube.engine.errors import InputError
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.parquet import partition_types
from faircube.engine.sources.paths import TABLE_LOGS, find_files, not_plain_parquet

_GUESSING = "spark.sql.sources.partitionColumnTypeInference.enabled"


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
        reader, paths = session.read.option("mergeSchema", "true"), [source]
        if files:
            paths = [re.sub(r"([\\*?\[\]{}])", r"\\\1", f"file://{file}") for file in files]
            # Spark takes the partitions from the folders below this one.
            plain = (folder for folder in files[0].parents if "=" not in folder.name)
            if not Path(source).expanduser().is_file() and partition_types(files):
                reader = reader.option("basePath", f"file://{next(plain)}")
        # Left to guess, Spark reads the partition zip=02134 as the number 2134.
        before = session.conf.get(_GUESSING)
        session.conf.set(_GUESSING, "false")
        try:
            frame = reader.parquet(*paths)
        finally:
            session.conf.set(_GUESSING, before)
        read = frame.inputFiles()
        if not files:
            _refuse_table_formats(session, read)
        for name, kind in partition_types([Path(file) for file in read]).items():
            if name in frame.columns and kind == "BIGINT":
                column = frame["`" + name.replace("`", "``") + "`"]
                frame = frame.withColumn(name, column.try_cast("bigint"))
    return frame, files


def _refuse_table_formats(session: Any, files: list[str]) -> None:
    """The check of `find_files`, in storage that only Spark can list."""
    hadoop, settings = session._jvm.org.apache.hadoop.fs.Path, session._jsc.hadoopConfiguration()
    folders = {file[: cut.start()] for file in files for cut in re.finditer(r"(?<=[^/:])/", file)}
    for folder in folders:
        for marker, name in TABLE_LOGS.items():
            pattern = hadoop(f"{folder}/{marker}")
            if len(pattern.getFileSystem(settings).globStatus(pattern) or ()):
                raise not_plain_parquet(folder, name)
