"""What is in each column."""

from dataclasses import dataclass

from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.sql.columns import Column
from faircube.sql.profile import commonest_sql, extent_sql

EXAMPLES = 9


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What one column holds. `binned` is None for a nested column, which has no items."""

    column: Column
    unknown: int
    distinct: int
    least: str | None
    greatest: str | None
    commonest: list[str]
    binned: BinnedColumn | None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_identifier(self) -> bool:
        return bool(self.binned and self.binned.is_identifier)


def profile_of(records: Records, column: Column, least: int) -> Profile:
    db, nested = records.db, column.kind == "nested"
    [(unknown, distinct, low, high)] = db.rows(
        extent_sql(records.relation, column, records.weight_sql)
    )
    examples = [] if nested else db.rows(commonest_sql(records.relation, column, EXAMPLES))
    return Profile(
        column=column,
        unknown=unknown,
        distinct=distinct,
        least=low,
        greatest=high,
        commonest=[value for (value,) in examples],
        binned=None if nested else records.binner.items_of(column, least, may_identify=True),
    )
