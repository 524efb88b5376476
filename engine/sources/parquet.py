"""Parquet: a file, several files, or a partitioned folder."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.archives import File
from faircube.engine.sources.names import check_same_columns
from faircube.engine.sources.table import Part
from faircube.sql import quoting
from faircube.sql.files import WITH_NANS, paths_sql

_WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})|NULL|__HIVE_DEFAULT_PARTITION__", re.ASCII)


def read_parquet(db: DuckDB, files: Sequence[File], *, partitioned: bool) -> Part:
    paths = [file.path for file in files]
    in_place = all(file.origin == file.path for file in files)
    select = _select(paths, partitioned=partitioned and in_place)
    headers = _headers(db, paths)
    check_same_columns(headers)
    return Part(
        scan=select,
        recipe=select if in_place else None,
        names=tuple(name for name, _ in db.types(select)),
        header=tuple(next(iter(headers.values()))),
    )


def _headers(db: DuckDB, paths: Sequence[Path]) -> dict[str, list[str]]:
    """Each file's top-level columns, from its schema, which lists a tree depth first."""
    headers = {}
    for file, names, children in db.rows(
        "SELECT file_name, LIST(name ORDER BY column_id), LIST(num_children ORDER BY column_id) "
        f"FROM parquet_schema({paths_sql(paths)}) GROUP BY 1 ORDER BY 1"
    ):
        header, inside = [], 0
        for name, count in zip(names[1:], children[1:], strict=True):
            if not inside:
                header.append(name)
            inside = max(inside - 1, 0) + (count or 0)
        headers[file] = header
    return headers


def partition_types(files: Sequence[Path]) -> dict[str, str]:
    """Left to guess, an engine reads the partition zip=02134 as the number 2134."""
    partitions: defaultdict[str, set[str]] = defaultdict(set)
    for folder in {file.parent for file in files}:
        for key, equals, value in (part.partition("=") for part in folder.parts):
            if equals:
                partitions[key].add(value)
    return {
        key: "BIGINT" if all(map(_WHOLE.fullmatch, values)) else "VARCHAR"
        for key, values in sorted(partitions.items())
    }


def _select(files: Sequence[Path], *, partitioned: bool) -> str:
    kinds = partition_types(files) if partitioned else {}
    types = ", ".join(f"{quoting.string(key)}: {kind}" for key, kind in kinds.items())
    options = [f"hive_types = {{{types}}}" if types else "hive_partitioning = false", WITH_NANS]
    if len(files) > 1:
        # Otherwise every file is cast, silently, to the types of the first.
        options.append("union_by_name = true")
    return f"SELECT * FROM read_parquet({paths_sql(files)}, {', '.join(options)})"
