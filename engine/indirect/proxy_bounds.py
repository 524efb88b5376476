"""What every form of background knowledge comes to: rules with bounds on a hidden group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Knowledge, Source
from faircube.engine.sources.names import find_name, no_such_column
from faircube.engine.sources.readers import read_source
from faircube.engine.sources.table import Table
from faircube.engine.stats import bounds
from faircube.engine.stats.bounds import Bounds
from faircube.engine.stats.tables import ContingencyTables, Floats

_MEND = "(Reading options apply only to the audited records, so mend this file itself.)"


@dataclass(frozen=True, kw_only=True)
class ProxyBounds:
    """`labels` has group, proxy, context, proxy_words, context_words, basis and estimate's rates.

    `tables` has the proxy's own counts: b1 of the m1 records with it were adverse, and b2 of m2.
    """

    labels: pl.DataFrame
    tables: ContingencyTables
    beta1: Floats
    beta2: Floats
    bounds: Bounds
    assumptions: list[str] = field(default_factory=list)
    # Records that the knowledge does not reach.
    unreached: int = 0


def bounded(
    tables: ContingencyTables, beta1: Floats, beta2: Floats, knowledge: Knowledge
) -> Bounds:
    method = bounds.sharp if knowledge.bounds == "sharp" else bounds.paper
    return method(tables, beta1, beta2, knowledge.beta_error)


def read_side_table(
    db: DuckDB, path: str, verbatim: Sequence[str] = ()
) -> tuple[pl.DataFrame, Table]:
    """A small table of knowledge, read as any source is. Its rows keep their order."""
    with db.keeping_order():
        try:
            table = read_source(db, path, Source(verbatim=tuple(verbatim)))
        except InputError as error:
            raise InputError(f"{path}: {error} {_MEND}") from error
        return db.frame(table.scan), table


def column_of(frame: pl.DataFrame, table: Table, name: str, option: str) -> pl.Series:
    found = find_name(name, frame.columns)
    if found is None:
        raise no_such_column(name, frame.columns, option)
    if doubt := table.doubts.get(found.lower()):
        raise InputError(f"{option}: {doubt} {_MEND}")
    return frame[found]
