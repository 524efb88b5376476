"""Parquet: a file, several files, or a partitioned folder."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from faircube.engine.sources.paths import paths_sql
from faircube.sql import text

_WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})|NULL|__HIVE_DEFAULT_PARTITION__", re.ASCII)


def parquet_select(files: Sequence[Path], *, partitioned: bool) -> str:
    partitions: defaultdict[str, set[str]] = defaultdict(set)
    for folder in {file.parent for file in files} if partitioned else ():
        for key, equals, value in (part.partition("=") for part in folder.parts):
            if equals:
                partitions[key].add(value)
    # Left to guess, DuckDB reads the partition zip=02134 as the number 2134.
    types = ", ".join(
        f"{text.string(key)}: {'BIGINT' if all(map(_WHOLE.fullmatch, values)) else 'VARCHAR'}"
        for key, values in sorted(partitions.items())
    )
    options = [f"hive_types = {{{types}}}" if types else "hive_partitioning = false"]
    if len(files) > 1:
        # Otherwise every file is cast, silently, to the types of the first.
        options.append("union_by_name = true")
    return f"SELECT * FROM read_parquet({paths_sql(files)}, {', '.join(options)})"
