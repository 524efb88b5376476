"""Parquet: a file, several files, or a partitioned folder."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.archives import File
from faircube.engine.sources.lakes.partitions import UNKNOWN, Folders, Partition, partitions
from faircube.engine.sources.names import check_same_columns
from faircube.engine.sources.table import Part
from faircube.sql import quoting
from faircube.sql.files import WITH_NANS, paths_sql

_FILE = "faircube_file"


def read_parquet(db: DuckDB, files: Sequence[File], folders: Folders) -> dict[File, Part]:
    """A part for each set of files that agree on their types, under the first of them."""
    in_place = all(file.origin == file.path for file in files)
    layouts = _layouts(db, [file.path for file in files])
    check_same_columns({path: [name for name, _ in own] for path, own in layouts.items()})
    own = (name for name, _ in layouts[str(files[0].path)])
    added = partitions(folders, own) if in_place else []
    alike: defaultdict[frozenset[tuple[str, str]], list[File]] = defaultdict(list)
    for file in files:
        alike[frozenset(layouts[str(file.path)])].append(file)
    parts = {}
    for group in alike.values():
        layout = layouts[str(group[0].path)]
        select = _select([file.path for file in group], added)
        if halves := [quoting.name(name) for name, kind in layout if "Float16" in kind]:
            widened = ", ".join(f"{_widened(x)} AS {x}" for x in halves)
            select = f"SELECT * REPLACE ({widened}) FROM ({select})"
        parts[group[0]] = Part(
            scan=select,
            recipe=select if in_place else None,
            names=tuple(name for name, _ in db.types(select)),
            header=tuple(name for name, _ in layout),
        )
    return parts


def _layouts(db: DuckDB, paths: Sequence[Path]) -> dict[str, list[tuple[str, str]]]:
    """Each file's top-level columns and types, from its schema, which lists a tree depth first."""
    layouts = {}
    kind = "CONCAT(duckdb_type, REGEXP_EXTRACT(logical_type, 'Float16'))"
    for file, nodes in db.rows(
        f"SELECT file_name, LIST((name, {kind}, num_children) ORDER BY column_id) "
        f"FROM parquet_schema({paths_sql(paths)}) GROUP BY 1 ORDER BY 1"
    ):
        layout, inside = [], 0
        for name, declared, count in nodes[1:]:
            if not inside:
                layout.append((name, declared))
            inside = max(inside - 1, 0) + (count or 0)
        layouts[file] = layout
    return layouts


def _widened(half: str) -> str:
    """A 16-bit float as the shortest decimal that rounds to it, so that 0.7 stays 0.7."""
    x = f"CAST({half} AS DOUBLE)"
    slack = f"POW(2, FLOOR(LOG2(GREATEST(ABS({x}), POW(2, -14)))) - 11)"
    rounded = (f"CAST(PRINTF('%.{digits}g', {x}) AS DOUBLE)" for digits in range(1, 6))
    cases = " ".join(f"WHEN ABS({short} - {x}) < {slack} THEN {short}" for short in rounded)
    return f"CASE WHEN NOT ISFINITE({x}) THEN {x} {cases} ELSE {x} END"


def _select(files: Sequence[Path], added: Sequence[Partition]) -> str:
    # DuckDB's own partitions take in every folder of a path, and replace the files' columns.
    columns, options = ["*"], ["hive_partitioning = false", WITH_NANS]
    if len(files) > 1:
        # Their columns may be in any order.
        options.append("union_by_name = true")
    if added:
        options.append(f"filename = '{_FILE}'")
        columns = [f"* EXCLUDE ({_FILE})", *map(_value, added)]
    source = f"read_parquet({paths_sql(files)}, {', '.join(options)})"
    return f"SELECT {', '.join(columns)} FROM {source}"


def _value(partition: Partition) -> str:
    text = f"REGEXP_EXTRACT({_FILE}, {quoting.string(partition.pattern)}, 1)"
    whole, other = f"TRY_CAST({text} AS BIGINT)", f"URL_DECODE(NULLIF({text}, '{UNKNOWN}'))"
    return f"{whole if partition.is_whole else other} AS {quoting.name(partition.name)}"
