"""Audit past decisions for discrimination, in every context.

The names in `__all__` are the whole public API. Every submodule but `rules` is private.

A source is a path, a glob, a folder, a URL or an audit.toml; a Polars, pandas, Arrow or
Spark frame; a DuckDB relation; a DB-API connection, with `dialect`; SQLAlchemy's Engine or
Connection; or bundled data such as "demo:adult".

Keywords are the command line's options, with `_` for `-`. A repeatable option takes a list, and
one such as `define`, `bins`, `better` or `label` also takes a dict.
"""

from __future__ import annotations

import warnings as _warnings
from typing import TYPE_CHECKING, Unpack

from faircube import _options, rules
from faircube._call import call as _call
from faircube._keywords import takes_options_of as _takes_options_of
from faircube._messages import in_keywords as _in_keywords
from faircube._messages import naming_keywords as _naming_keywords
from faircube.engine.commands import on_cases as _on_cases
from faircube.engine.commands import on_pairs as _on_pairs
from faircube.engine.commands import on_sources as _on_sources
from faircube.engine.errors import FaircubeError, InputError
from faircube.engine.version import VERSION as _VERSION

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from os import PathLike
    from pathlib import Path

    from duckdb import DuckDBPyConnection

    from faircube._result import Result

__all__ = [
    "FaircubeError",
    "InputError",
    "Result",
    "compare",
    "count",
    "demo",
    "discover",
    "explain",
    "indirect",
    "inspect",
    "ll144",
    "load",
    "measure",
    "paygap",
    "probe",
    "proxies",
    "query",
    "register",
    "report",
    "review",
    "rules",
    "scorecard",
    "verify",
]
__version__ = _VERSION


@_takes_options_of(_on_sources.DISCOVER)
def discover(source: object, **options: Unpack[_options.Discover]) -> Result:
    """Search every context for a group that was treated worse."""
    return _call(_on_sources.DISCOVER, source, options)


@_takes_options_of(_on_sources.MEASURE)
def measure(source: object, **options: Unpack[_options.Measure]) -> Result:
    """Test whether each group was treated worse overall."""
    return _call(_on_sources.MEASURE, source, options)


@_takes_options_of(_on_sources.COUNT)
def count(source: object, **options: Unpack[_options.Count]) -> Result:
    """Count every frequent context, with no statistics."""
    return _call(_on_sources.COUNT, source, options)


@_takes_options_of(_on_sources.INSPECT)
def inspect(source: object, **options: Unpack[_options.Inspect]) -> Result:
    """Profile a table and suggest its roles. `.write("audit.toml")` keeps them."""
    return _call(_on_sources.INSPECT, source, options)


@_takes_options_of(_on_sources.INDIRECT)
def indirect(source: object, **options: Unpack[_options.Indirect]) -> Result:
    """Bound the gap for a group that the records do not name."""
    return _call(_on_sources.INDIRECT, source, options)


@_takes_options_of(_on_sources.PROXIES)
def proxies(source: object, **options: Unpack[_options.Proxies]) -> Result:
    """Find the columns that give a protected column away."""
    return _call(_on_sources.PROXIES, source, options)


@_takes_options_of(_on_sources.PROBE)
def probe(source: object, **options: Unpack[_options.Probe]) -> Result:
    """Ask whether a model decides differently when only the protected columns change."""
    return _call(_on_sources.PROBE, source, options)


@_takes_options_of(_on_sources.LL144)
def ll144(source: object, **options: Unpack[_options.Ll144]) -> Result:
    """Give the bias-audit tables of New York City's Local Law 144."""
    return _call(_on_sources.LL144, source, options)


@_takes_options_of(_on_sources.PAYGAP)
def paygap(source: object, **options: Unpack[_options.Paygap]) -> Result:
    """Give the gender pay gap return of the EU or of Great Britain."""
    return _call(_on_sources.PAYGAP, source, options)


@_takes_options_of(_on_sources.SCORECARD)
def scorecard(source: object, **options: Unpack[_options.Scorecard]) -> Result:
    """Give a model's errors, AUC and calibration by group, at every cut-off."""
    return _call(_on_sources.SCORECARD, source, options)


@_takes_options_of(_on_cases.REVIEW)
def review(file: str | PathLike[str], **options: Unpack[_options.Review]) -> Result:
    """Run every audit of an audit.toml. One that fails on its data is in `.failed`."""
    return _call(_on_cases.REVIEW, file, options)


def load(folder: str | PathLike[str]) -> Result:
    """Read a saved case or review as a result."""
    from faircube._result import Result
    from faircube.engine.commands import output

    with _naming_keywords():
        return Result(output.load(folder))


@_takes_options_of(_on_cases.EXPLAIN)
def explain(
    case: Result | str | PathLike[str], id: str, **options: Unpack[_options.Explain]
) -> Result:
    """Tell one finding of a case in full. The result's `.sql` recounts it in plain DuckDB."""
    return _call(_on_cases.EXPLAIN, case, options, id=id)


@_takes_options_of(_on_cases.QUERY)
def query(case: object, sql: str, **options: Unpack[_options.Query]) -> Result:
    """Run a SELECT over a case's `findings` and `records`, or over a source's `records`."""
    return _call(_on_cases.QUERY, case, options, sql=sql)


@_takes_options_of(_on_cases.VERIFY)
def verify(case: Result | str | PathLike[str], **options: Unpack[_options.Verify]) -> Result:
    """Count a case again. The findings are the differences, and so are empty if it holds."""
    return _call(_on_cases.VERIFY, case, options)


@_takes_options_of(_on_pairs.COMPARE)
def compare(
    old: Result | str | PathLike[str],
    new: Result | str | PathLike[str],
    **options: Unpack[_options.Compare],
) -> Result:
    """Test what changed between two cases that asked the same question."""
    return _call(_on_pairs.COMPARE, (old, new), options)


def report(
    case: str | PathLike[str],
    *,
    output: str | PathLike[str] | None = None,
    title: str | None = None,
    author: str | None = None,
    legend: str | None = None,
    label: str | Sequence[str] | Mapping[str, str] | None = None,
) -> Path:
    """Draw a case's report again, and give its path. A heading or a label is for this copy only."""
    from faircube.engine.commands.output import redraw

    heading = {"title": title, "author": author, "legend": legend, "label": label}
    with _naming_keywords():
        path, notes = redraw(case, None if output is None else str(output), **heading)
    for note in notes:
        _warnings.warn(_in_keywords(note), stacklevel=2)
    return path


def register(connection: DuckDBPyConnection) -> None:
    """Give a DuckDB connection the measures as macros, such as slift(a1, n1, a2, n2)."""
    from faircube.engine.backends.macros import macros_sql

    for macro in macros_sql():
        connection.execute(macro)


def demo(dataset: str = "adult") -> Result:
    """Run an audit of bundled data: "adult", "german", "pay", "pocket" or "review"."""
    from faircube.engine.demos import find_demo

    chosen = find_demo(dataset)
    return _call(_on_cases.COMMANDS[chosen.command], chosen.source, chosen.options)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Result needs Polars, which `faircube --help` should not wait for.
        if name == "Result":
            from faircube._result import Result

            return Result
        raise AttributeError(f"module 'faircube' has no attribute {name!r}")
