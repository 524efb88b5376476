"""Turns counts of a fractional weight's steps back into records."""

from dataclasses import replace
from typing import TypeVar

import polars as pl
import polars.selectors as cs

from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest, SubAudit

Audit = TypeVar("Audit", Manifest, SubAudit)
_COUNTS = cs.matches(
    r"^((recorded_)?[an][12]?|left_out[12]?|received[12]|records(_compared|_used|_lost)?|selected"
    r"|group_compared|\w*shortfall\w*|cost_to_close|changes_to_alter|log_likelihood|design_effect"
    r"|expected|peers(_observed)?|[tf][pn])$"
) | (cs.matches("^observed$") & cs.integer())


def in_records(data: ResultData, steps: float) -> ResultData:
    """Divide every count by `steps`. A whole number is rounded, and rates keep their digits."""
    if steps == 1:
        return data
    whole = ((_COUNTS & cs.integer()) / steps).round().cast(pl.Int64)
    tables = {
        name: table.with_columns(whole, (_COUNTS & cs.float()) / steps)
        for name, table in data.tables.items()
    }
    return replace(data, manifest=totals_in_records(data.manifest, steps), tables=tables)


def totals_in_records(audit: Audit, steps: float) -> Audit:
    if steps == 1 or not (ledger := audit.records):
        return audit
    aside, unknown = (
        {name: round(n / steps) for name, n in each.items()}
        for each in (ledger.set_aside, ledger.unknown_groups)
    )
    used = round(ledger.used / steps)
    read = used + sum(aside.values())
    return replace(
        audit,
        records=replace(ledger, read=read, used=used, set_aside=aside, unknown_groups=unknown),
        figures={k: x / steps if "shortfall" in k else x for k, x in audit.figures.items()},
        about=replace(audit.about, adverse_records=round(audit.about.adverse_records / steps)),
    )
