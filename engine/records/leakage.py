"""Finds the columns that would spoil a search, by how well they give away a decision or a group.

Within a value of such a column everyone has the same decision, or is in the same group, so there
is nothing to compare. The parts and copies of an amount spoil one too.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from faircube.engine.records.amount_parts import parts_and_copies
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import batch_size, is_short
from faircube.sql import quoting
from faircube.sql.dependence import misses_sql
from faircube.sql.value_counts import stacked_sql

# A value with fewer records, or a target with fewer exceptions, can be pure by chance.
_FEW_RECORDS = 5
_FEW_EXCEPTIONS = 10
_NEARLY = 0.9
_SAMPLE = 50_000


@dataclass(frozen=True)
class Leak:
    """A column that gives away the outcome or a group.

    `strength` is Goodman and Kruskal's lambda: the share of wrong guesses that it saves.
    """

    column: str
    words: str
    strength: float

    @property
    def is_certain(self) -> bool:
        return self.strength == 1


def find_leakage(records: Records, columns: Sequence[BinnedColumn]) -> dict[str, Leak]:
    leaks = _determining(records, columns)
    if records.amount:
        tied = parts_and_copies(records, [each.column for each in columns])
        leaks |= {name: Leak(name, words, 1) for name, words in tied.items()}
    return leaks


def _determining(records: Records, columns: Sequence[BinnedColumn]) -> dict[str, Leak]:
    targets = _targets(records)
    if not targets or not columns:
        return {}
    # Most columns are cleared by a sample. Only the others cost a pass over the records.
    if records.ledger.used > _SAMPLE:
        sample = f"(SELECT * FROM {records.relation} LIMIT {_SAMPLE}) AS sampled"
        misses = _misses(records, sample, _SAMPLE, columns, targets.values())
        suspects = set(misses.filter(2 * pl.col("missed") <= pl.col("blind"))["place"])
        columns = [column for place, column in enumerate(columns) if place in suspects]
    if not columns:
        return {}
    misses = _misses(records, records.relation, records.ledger.used, columns, targets.values())
    leaks: dict[str, Leak] = {}
    for row in misses.sort("place", "target").iter_rows(named=True):
        strength = _strength(row)
        words = f"{'nearly ' * (strength < 1)}determines {list(targets)[row['target']]}"
        leak = Leak(columns[row["place"]].column.name, words, strength)
        if (
            leak.strength >= _NEARLY
            and leak.strength > leaks.get(leak.column, Leak("", "", 0)).strength
        ):
            leaks[leak.column] = leak
    return leaks


def _misses(
    records: Records,
    relation: str,
    rows: int,
    columns: Sequence[BinnedColumn],
    targets: Collection[str],
) -> pl.DataFrame:
    keys = [
        f"CAST({c.coding.sql} AS VARCHAR)" if c.supports is None else c.column.as_text
        for c in columns
    ]
    step, parts = max(batch_size(records.db, rows) - len(targets), 1), []
    for start in range(0, len(keys), step):
        stacked = stacked_sql(
            records.db.dialect,
            relation,
            keys[start : start + step],
            records.weight_sql,
            list(targets),
            is_short=is_short(records.db, rows),
        )
        found = records.db.frame(misses_sql(stacked, len(targets), _FEW_RECORDS))
        parts.append(found.with_columns(pl.col("place") + start))
    return pl.concat(parts)


def _targets(records: Records) -> dict[str, str]:
    targets = {"the decision": f"({records.adverse_sql}) IS TRUE"} if records.decision else {}
    for attribute in records.attributes:
        if attribute.is_condition:
            group = attribute.coding.items[0]
            targets[f"whether {group.words}"] = quoting.first_match([group.sql, attribute.known])
        else:
            targets[attribute.label] = (
                f"NULLIF({attribute.coding.sql}, {len(attribute.coding.items)})"
            )
    return targets


def _strength(misses: dict[str, int]) -> float:
    records, blind, rare = misses["records"], misses["blind"], misses["rare"]
    if blind < _FEW_EXCEPTIONS:
        return 0
    if misses["missed"] == 0 and rare <= records / 2:
        return 1
    # A rare value is taken to say nothing.
    return min(1 - (misses["missed_common"] + rare * blind / records) / blind, 1 - 1e-9)
