"""Audit past decisions for discrimination, in every context.

The names in `__all__` are the whole public API. Every submodule but `rules` is private.

A source is a path, a glob, a folder, a database URL or an audit.toml; a Polars, pandas, Arrow or
Spark frame; a DuckDB relation; or a DB-API connection.
Keywords are the command line's options, with _ for -. A repeatable option takes a list.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from faircube import rules
from faircube.engine import running as _running
from faircube.engine.errors import FaircubeError, InputError
from faircube.engine.settings import commands as _commands
from faircube.engine.settings import keywords as _keywords

if TYPE_CHECKING:
    from os import PathLike
    from pathlib import Path

    from duckdb import DuckDBPyConnection

    from faircube.engine.result import Result

__all__ = [
    "FaircubeError",
    "InputError",
    "Result",
    "count",
    "demo",
    "discover",
    "explain",
    "indirect",
    "inspect",
    "ll144",
    "measure",
    "probe",
    "proxies",
    "query",
    "register",
    "report",
    "rules",
    "verify",
]
__version__ = "0.1.0"


@_keywords.takes_options_of(_commands.DISCOVER)
def discover(source: object, **options: Any) -> Result:
    """Search every context for a group that was treated worse."""
    return _running.run(_keywords.python_settings(_commands.DISCOVER, source, options))


@_keywords.takes_options_of(_commands.MEASURE)
def measure(source: object, **options: Any) -> Result:
    """Test whether each group was treated worse overall."""
    return _running.run(_keywords.python_settings(_commands.MEASURE, source, options))


@_keywords.takes_options_of(_commands.COUNT)
def count(source: object, **options: Any) -> Result:
    """Count every frequent context, with no statistics."""
    return _running.run(_keywords.python_settings(_commands.COUNT, source, options))


@_keywords.takes_options_of(_commands.INSPECT)
def inspect(source: object, **options: Any) -> Result:
    """Profile a table and suggest its roles. `.write("audit.toml")` keeps them."""
    return _running.run(_keywords.python_settings(_commands.INSPECT, source, options))


@_keywords.takes_options_of(_commands.INDIRECT)
def indirect(source: object, **options: Any) -> Result:
    """Bound the gap for a group that the records do not name."""
    return _running.run(_keywords.python_settings(_commands.INDIRECT, source, options))


@_keywords.takes_options_of(_commands.PROXIES)
def proxies(source: object, **options: Any) -> Result:
    """Find the columns that give a protected column away."""
    return _running.run(_keywords.python_settings(_commands.PROXIES, source, options))


@_keywords.takes_options_of(_commands.PROBE)
def probe(source: object, **options: Any) -> Result:
    """Ask whether a model decides differently when only the protected columns change."""
    return _running.run(_keywords.python_settings(_commands.PROBE, source, options))


@_keywords.takes_options_of(_commands.LL144)
def ll144(source: object, **options: Any) -> Result:
    """Give the bias-audit tables of New York City's Local Law 144."""
    return _running.run(_keywords.python_settings(_commands.LL144, source, options))


@_keywords.takes_options_of(_commands.EXPLAIN)
def explain(case: str | PathLike[str], id: str, **options: Any) -> Result:
    """Tell one finding of a case in full. The result's `.sql` recounts it in plain DuckDB."""
    return _running.run(_keywords.python_settings(_commands.EXPLAIN, case, {**options, "id": id}))


@_keywords.takes_options_of(_commands.QUERY)
def query(case: object, sql: str, **options: Any) -> Result:
    """Run a SELECT over a case's `findings` and `records`, or over a source's `records`."""
    return _running.run(_keywords.python_settings(_commands.QUERY, case, {**options, "sql": sql}))


@_keywords.takes_options_of(_commands.VERIFY)
def verify(case: str | PathLike[str], **options: Any) -> Result:
    """Count a case again. The findings are the differences, and so are empty if it holds."""
    return _running.run(_keywords.python_settings(_commands.VERIFY, case, options))


def report(case: str | PathLike[str], *, output: str | PathLike[str] | None = None) -> Path:
    """Draw a case's report again, and give its path."""
    from faircube.engine.report.page import redraw

    return redraw(case, None if output is None else str(output))


def register(connection: DuckDBPyConnection) -> None:
    """Give a DuckDB connection the measures as macros, such as slift(a1, n1, a2, n2)."""
    from faircube.engine.measures import macros_sql

    for macro in macros_sql():
        connection.execute(macro)


def demo(dataset: str = "adult") -> Result:
    """Run `discover` on bundled data: "adult" or "german"."""
    from faircube.engine.demos import find_demo

    chosen = find_demo(dataset)
    return discover(chosen.source, **chosen.options)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Result needs Polars, which `faircube --help` should not wait for.
        if name == "Result":
            from faircube.engine.result import Result

            return Result
        raise AttributeError(f"module 'faircube' has no attribute {name!r}")
