"""The records behind a finding."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from faircube.engine.records.schema import Schema
from faircube.engine.result.case import Case
from faircube.sql import quoting
from faircube.sql.expected import expected_sql, is_fitted


class FindingRecords:
    """The records that one finding counted, each with its side and its decision."""

    def __init__(self, case: Case, row: Mapping[str, Any], schema: Schema) -> None:
        self._schema = schema
        self.side, self.adverse = map(schema.unused_name, ("side", "adverse"))
        group = row.get("protected") or row["proxy"]
        others, recount = f"({group}) IS NOT TRUE" if "proxy" in row else "FALSE", case.recount
        columns = schema.columns.values()
        selected = [
            f"CASE WHEN {group} THEN 'group' ELSE 'reference' END AS {quoting.name(self.side)}",
            *(
                f"{sql} AS {quoting.name(schema.unused_name(x))}"
                for x, sql in _added(case, row).items()
            ),
            *(f"{c.as_text if c.kind == 'nested' else c.sql} AS {c.sql}" for c in columns),
        ]
        self.select = (
            f"SELECT {', '.join(selected)} FROM records WHERE {row['context']} "
            f"AND ({group} OR {row.get('reference') or others}) AND {recount.weight or 1} > 0"
        )
        schema.db.check(self.select)

    def records(self) -> pl.DataFrame:
        return self._schema.db.frame(self.select).sort(pl.all())


def _added(case: Case, row: Mapping[str, Any]) -> dict[str, str]:
    """Its decision; and after a regression, what it would have had as one of the reference."""
    amount, adverse = (
        case.recount.amount,
        f"({row.get('adverse_sql') or case.recount.adverse}) IS TRUE",
    )
    added = {} if amount else {"adverse": adverse}
    if not is_fitted(row.get("coefficients")):
        return added
    expected = expected_sql(row["coefficients"], case.manifest.about.link)
    if case.manifest.settings.get("log") and not case.manifest.about.has_zeros:
        added, expected = {"log_residual": f"LN({amount}) - {expected}"}, f"EXP({expected})"
    actual = amount or quoting.indicator(adverse)
    return added | {"expected": expected, "residual": f"{actual} - {expected}"}
