"""What is in each column."""

from dataclasses import dataclass

from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import Wanted
from faircube.sql.columns import Column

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
    is_identifier: bool

    @property
    def name(self) -> str:
        return self.column.name


def profiles_of(records: Records, least: int) -> list[Profile]:
    binner, columns = records.binner, list(map(records.schema.use, records.schema.columns.values()))
    binner.counts.examples = EXAMPLES
    binner.count((column for column in columns if column.kind != "nested"), least)
    # Nested values are only counted, and dates have so far been seen only as months.
    others = {
        column: Wanted(column.as_text if column.kind == "nested" else column.sql)
        for column in columns
        if column.kind in ("nested", "date", "timestamp")
    }
    binner.counts.count(others.values())
    profiles = []
    for column in columns:
        counts = (
            binner.counts[others[column]] if column in others else binner.values_of(column, least)
        )
        is_ordered, is_nested = (
            column.kind in ("integer", "real", "date", "timestamp"),
            column.kind == "nested",
        )
        profile = Profile(
            column=column,
            unknown=counts.n_unknown,
            distinct=counts.n_all,
            least=counts.low if is_ordered else None,
            greatest=counts.high if is_ordered else None,
            commonest=[] if is_nested else counts.commonest,
            binned=None if is_nested else binner.items_of(column, least),
            is_identifier=not is_nested and binner.is_identifier(column, least),
        )
        profiles.append(profile)
    binner.counts.examples = 0
    return profiles
