"""A weight: how many like records a row is, or how many people a survey's answer stands for."""

import math
import re
from dataclasses import dataclass, replace

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.schema import Schema
from faircube.engine.settings import role_hints
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.records import cells_sql
from faircube.sql.regression import literal

FAULTS = ("unknown", "negative", "too large", "fractional")
# Fractions are counted in whole steps, of which a usual row has at least so many.
_STEPS = 10_000
_COLUMNS_OF_A_TABLE = 30


@dataclass(frozen=True)
class Weight:
    """The column that says how many records a row stands for.

    Attributes:
        kind: "counts", "survey", or "either" if nothing tells which.
        scale, steps: For fractions: what makes them whole, and how many of that make a record.
    """

    column: Column
    kind: str = "counts"
    scale: float = 1
    steps: float = 1

    @property
    def fault(self) -> str:
        """The position in FAULTS of what is wrong with a row's weight, or NULL."""
        x = self.column.as_number
        faults = [f"{x} IS NULL", f"{x} < 0", f"{x} > {limits.RECORDS}"]
        return quoting.first_match(faults + [f"{x} <> FLOOR({x})"] * (self.kind == "counts"))

    @property
    def sql(self) -> str:
        x = self.column.as_number
        if self.scale != 1:
            x = f"ROUND(CAST({x} AS DOUBLE) * {literal(self.scale)})"
        return f"CAST({x} AS BIGINT)"

    @property
    def unchecked(self) -> str:
        """For rows not yet known to have a proper weight: an improper one counts as 1."""
        return f"CASE WHEN {self.fault} IS NULL THEN {self.sql} ELSE 1 END"


def read_weight(name: str, schema: Schema) -> Weight:
    column = schema.column(name, "--weight")
    if column.kind not in ("integer", "real", "mixed"):
        raise InputError(f"--weight: {column.name} does not hold numbers.")
    return Weight(column)


def of_its_kind(weight: Weight, schema: Schema, settings: Settings) -> Weight:
    """Take the kind that --weight-kind names, or else the one that the column shows."""
    kind = settings.roles.weight_kind or (settings.chosen and settings.chosen.weight_kind)
    x, name = f"CAST({weight.column.as_number} AS DOUBLE)", weight.column.name
    is_named = re.fullmatch(role_hints.SURVEY_WEIGHT, name, re.IGNORECASE)
    is_tested = settings.command in ("indirect", "rules correct") and settings.judging.level
    if is_named and is_tested and not settings.is_of_case:
        raise InputError(
            f"{name} looks like a survey's weight, and the tests of {settings.command} would take "
            f"it for a count of records. Add --level 0 for no tests; or if it is a count, say so "
            f"with --define n={name} --weight n."
        )
    if kind == "counts" or "weight_kind" not in settings.accepted:
        return weight
    [(mean, most, fractions)] = schema.db.rows(
        f"SELECT AVG({x}), MAX({x}), {quoting.total(None, f'{x} <> FLOOR({x})')} "
        f"FROM {schema.relation} WHERE {x} > 0 AND {x} <= {limits.RECORDS}"
    )
    if fractions:
        # A mean is often 1, and its last digits follow the order in which rows were added up.
        mean = float(f"{mean:.6g}")
        scale = 10.0 ** max(math.ceil(math.log10(_STEPS / mean)), 0)
        # Weights that are shares of a whole would leave no record to count.
        steps = scale if mean > 0.5 else round(scale * mean, 2)
        return replace(weight, kind="survey", scale=scale, steps=steps)
    if kind:
        return replace(weight, kind=kind)
    if is_named:
        return replace(weight, kind="survey")
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if (most or 1) == 1 or {*words} & {*role_hints.COUNT_WORDS} or _is_table(schema, name):
        return weight
    return replace(weight, kind="either")


def _is_table(schema: Schema, weight: str) -> bool:
    """Is each row a different cell, among so few that separate people would have shared some?"""
    others = [column for name, column in schema.columns.items() if name != weight]
    if not 0 < len(others) <= _COLUMNS_OF_A_TABLE or any(x.kind == "nested" for x in others):
        return False
    [(rows, most, *sizes)] = schema.db.rows(cells_sql(schema.relation, [x.sql for x in others]))
    is_dense = math.prod(max(size, 1) for size in sizes) <= max(20 * rows, rows**2 / 10)
    return bool(most == 1 and is_dense and max(sizes) <= max(rows / 2, 5))
