"""Files as DuckDB reads them."""

import glob
from collections.abc import Sequence
from pathlib import Path

from faircube.sql import quoting

# Otherwise DuckDB takes a file to hold no NaN, and drops the test that makes one unknown.
WITH_NANS = "can_have_nan = true"


def paths_sql(files: Sequence[Path]) -> str:
    # DuckDB takes every path for a glob, so data[1].csv would read data1.csv.
    escaped = [glob.escape(str(file)) for file in files]
    return quoting.string(escaped[0]) if len(escaped) == 1 else f"[{quoting.strings(escaped)}]"


def plain_parquet_sql(paths: Sequence[Path]) -> str:
    """For files that faircube wrote."""
    options = f"hive_partitioning = false, {WITH_NANS}"
    return f"SELECT * FROM read_parquet({paths_sql(paths)}, {options})"
