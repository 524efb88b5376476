"""SQL from someone else's file can read only the declared sources, and can write nothing.

There are two guards. DuckDB is denied every other file; and since some table functions act without
a file, the SQL is checked too, as DuckDB's own parser reads it.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from faircube.engine.errors import InputError
from faircube.sql import quoting

# The name under which a DuckDB file is attached.
CATALOG = "source_file"
_HARMLESS = ("range", "generate_series", "unnest", "json_each", "json_tree")
_READERS = ("read_parquet", "read_csv", "read_json", "read_json_objects")
_WRITING_OPTIONS = ("store_rejects", "rejects_table", "rejects_scan")
_ACTING = ("json_serialize_plan", "write_log", "sleep_ms", "nextval", "setseed", "getenv")


def check_select(
    rows: Callable[[str], list[Any]], select: str, readable: Collection[str] = ()
) -> None:
    """Refuse all but one SELECT over tables, or over these paths. `rows` runs SQL in DuckDB."""
    [(serialized,)] = rows(f"SELECT json_serialize_sql({quoting.string(select)})")
    tree = json.loads(serialized)
    if tree["error"] or len(tree["statements"]) != 1:
        raise _refused("is not a single SELECT")
    for node in _nodes(tree):
        name = str(node.get("function_name", "")).lower()
        if name in _ACTING:
            raise _refused(f"calls {name}")
        # DuckDB takes a name with a dot for a file's.
        is_own = node.get("catalog_name") == CATALOG or not node.get("schema_name")
        if "table_name" in node and (re.search(r"[./\\]", node["table_name"]) or not is_own):
            raise _refused(f"reads {node['table_name']!r}")
        if node.get("type") == "TABLE_FUNCTION":
            _check_call(node["function"], readable)


def _check_call(call: dict[str, Any], readable: Collection[str]) -> None:
    name = call["function_name"].lower()
    if name in _HARMLESS:
        return
    arguments = call["arguments"]
    if not (readable and arguments and name in _READERS):
        raise _refused(f"calls {name}")
    for node in _nodes(arguments[0]):
        if node.get("class") == "CONSTANT":
            paths = [v for each in _nodes(node) if isinstance(v := each.get("text"), str)]
            if not paths or set(paths) - set(readable):
                raise _refused(f"reads {' '.join(paths)!r}")
        elif "class" in node and node.get("function_name") != "list_value":
            raise _refused("works out a file's name")
    if any(option in json.dumps(arguments).lower() for option in _WRITING_OPTIONS):
        raise _refused("writes a table")


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _refused(problem: str) -> InputError:
    return InputError(
        f"With an audit.toml or a case, SQL can read only the declared sources, and this SQL "
        f"{problem}. If you trust it, give the source and the options on the command line instead."
    )
