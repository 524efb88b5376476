"""Finds the columns that would spoil a search, by how well they give away a decision or a group.

Within a value of such a column everyone has the same decision, or is in the same group, so there
is nothing to compare.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.sql import quoting
from faircube.sql.dependence import misses_sql

# A value with fewer records, or a target with fewer exceptions, can be pure by chance.
_FEW_RECORDS = 5
_FEW_EXCEPTIONS = 10
_NEARLY = 0.9
_SAMPLE = 50_000


@dataclass(frozen=True)
class Leak:
    """A column that gives away the decision or a group.

    `strength` is Goodman and Kruskal's lambda: the share of wrong guesses that it saves.
    """

    column: str
    target: str
    strength: float

    @property
    def is_certain(self) -> bool:
        return self.strength == 1

    @property
    def words(self) -> str:
        return f"{'' if self.is_certain else 'nearly '}determines {self.target}"


def find_leakage(records: Records, columns: Sequence[BinnedColumn]) -> dict[str, Leak]:
    targets = _targets(records)
    if not targets or not columns:
        return {}
    db, weight = records.db, records.weight_sql
    keys = [each.coding.sql if each.supports is None else each.column.sql for each in columns]
    # Most columns are cleared by a sample. Only the others cost a pass over the records.
    selected = [
        *(f"{key} AS key{index}" for index, key in enumerate(keys)),
        *(f"{target} AS target{index}" for index, target in enumerate(targets.values())),
        f"{weight or 1} AS weight",
    ]
    sample = f"SELECT {', '.join(selected)} FROM {records.relation} LIMIT {_SAMPLE}"
    db.store("sample", sample, shown=False)
    is_everyone = db.rows("SELECT COUNT(*) FROM sample")[0][0] < _SAMPLE
    sampled = [f"target{index}" for index in range(len(targets))]

    def on_sample(index: int) -> str:
        return misses_sql("sample", f"key{index}", sampled, "weight", _FEW_RECORDS)

    leaks = {}
    for index, misses in db.frames(range(len(keys)), on_sample, shown=False):
        if not is_everyone:
            if (2 * misses["missed"] > misses["blind"]).all():
                continue
            query = misses_sql(
                records.relation, keys[index], [*targets.values()], weight, _FEW_RECORDS
            )
            misses = db.frame(query)
        name = columns[index].column.name
        found = [
            Leak(name, list(targets)[row["target"]], _strength(row))
            for row in misses.sort("target").iter_rows(named=True)
        ]
        strongest = max(found, key=lambda leak: leak.strength)
        if strongest.strength >= _NEARLY:
            leaks[name] = strongest
    return leaks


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
