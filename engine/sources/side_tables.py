"""Small tables that go with an audit, such as shares by area or a list of rules."""

from collections.abc import Sequence

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.sources.names import find_name, no_such_column
from faircube.engine.sources.readers import read_source
from faircube.engine.sources.table import Table

_MEND = "(Reading options apply only to the audited records, so mend this file itself.)"


def read_side_table(
    db: DuckDB, path: str, verbatim: Sequence[str] = ()
) -> tuple[pl.DataFrame, Table]:
    """The table, read as any source is. Its rows keep their order."""
    with db.keeping_order():
        try:
            table = read_source(db, path, Source(verbatim=tuple(verbatim)))
        except InputError as error:
            raise InputError(f"{path}: {error} {_MEND}") from error
        db.log.will_read(table.files)
        return db.frame(table.scan), table


def column_of(frame: pl.DataFrame, table: Table, name: str, option: str) -> pl.Series:
    found = find_name(name, frame.columns)
    if found is None:
        raise no_such_column(name, frame.columns, option)
    if doubt := table.doubts.get(found.lower()):
        raise InputError(f"{option}: {doubt} {_MEND}")
    return frame[found]
