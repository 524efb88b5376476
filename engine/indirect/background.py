"""--background: the betas of given proxies in given contexts, as in the 2009 paper."""

from functools import cache

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.indirect.proxy_bounds import ProxyBounds, bounded
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.records import Records
from faircube.engine.settings.options import Knowledge
from faircube.engine.settings.parsers import Lenient
from faircube.engine.sources.side_tables import column_of, read_side_table
from faircube.engine.stats.bounds import is_possible
from faircube.engine.stats.tables import Bools, ContingencyTables
from faircube.sql.quoting import EVERYONE, Predicate
from faircube.sql.records import tables_sql

_BATCH = 50


def from_background(records: Records, knowledge: Knowledge) -> ProxyBounds:
    assert knowledge.background
    texts = ("group", "proxy", "context")
    frame, table = read_side_table(
        records.db.local, knowledge.background, tuple(map(Lenient, texts))
    )
    if not 0 < frame.height <= limits.BACKGROUND_ROWS:
        raise InputError(f"--background must have from 1 to {limits.BACKGROUND_ROWS:,} rows.")
    group, proxy, context, *betas = (
        column_of(frame, table, name, "--background") for name in (*texts, "beta1", "beta2")
    )
    beta1, beta2 = (beta.cast(pl.Float64, strict=False).to_numpy() for beta in betas)
    blank = (group.is_null() | proxy.is_null()).to_numpy()
    _refuse(blank, "the group and the proxy must be given")
    proper = (beta1 > 0) & (beta1 <= 1) & (beta2 > 0) & (beta2 <= 1)
    _refuse(~proper, "beta1 and beta2 must be fractions above 0 and at most 1")

    @cache
    def read(source: str) -> Predicate:
        if source.upper() in ("", "TRUE"):
            return EVERYONE
        return read_condition(source, "--background", records.schema).holds

    pairs = []
    for number, sources in enumerate(zip(proxy.cast(str), context.cast(str), strict=True), start=1):
        try:
            pairs.append([read((source or "").strip()) for source in sources])
        except InputError as error:
            raise InputError(f"Row {number} of {error}") from None
    counts: list[int] = []
    for start in range(0, len(pairs), _BATCH):
        batch = [(one.sql, other.sql) for one, other in pairs[start : start + _BATCH]]
        counts += records.db.rows(
            tables_sql(records.relation, batch, records.adverse_sql, records.weight_sql), shown=True
        )[0]
    b1, m1, b2, m2 = np.reshape(counts, (-1, 4)).T
    tables = ContingencyTables.of(a1=b1, n1=m1, a2=b2, n2=m2)
    _refuse(m1 == 0, "no record has that proxy in that context")
    _refuse(
        ~is_possible(tables, beta1, beta2),
        "its betas are impossible here, as they need more members of the group than there are "
        "records. Check that beta1 is the share of the group that has the proxy, and beta2 the "
        "share of the proxy that is in the group",
    )
    labels = pl.DataFrame([(a.sql, b.sql) for a, b in pairs], ["proxy", "context"], orient="row")
    return ProxyBounds(
        labels=labels.with_columns(group=group.cast(str), basis=pl.lit("background")),
        predicates=[predicate for pair in pairs for predicate in pair],
        tables=tables,
        beta1=beta1,
        beta2=beta2,
        bounds=bounded(tables, beta1, beta2, knowledge),
        assumptions=["The betas that were given hold among the people in these records."],
    )


def _refuse(faulty: Bools, problem: str) -> None:
    if faulty.any():
        rows = np.flatnonzero(faulty) + 1
        others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        raise InputError(f"Row {rows[0]} of --background{others}: {problem}.")
