"""Which records had the adverse decision, and how many records a row stands for."""

from __future__ import annotations

from dataclasses import dataclass

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.schema import Schema
from faircube.engine.study.options import Roles
from faircube.sql import text
from faircube.sql.columns import Column
from faircube.sql.text import Phrase


@dataclass(frozen=True)
class Decision:
    adverse: Phrase
    favourable: Phrase
    conditions: tuple[Condition, ...]

    @property
    def decided(self) -> str:
        if len(self.conditions) == 1:
            return self.conditions[0].known
        return text.any_of([self.adverse.sql, self.favourable.sql])

    @property
    def columns(self) -> list[Column]:
        return [column for condition in self.conditions for column in condition.columns]


def read_decision(roles: Roles, schema: Schema) -> Decision | None:
    adverse, favourable = (
        read_condition(source, option, schema) if source else None
        for source, option in ((roles.adverse, "--adverse"), (roles.favourable, "--favourable"))
    )
    if adverse and favourable:
        return Decision(adverse.holds, favourable.holds, (adverse, favourable))
    if adverse:
        return Decision(adverse.holds, adverse.fails, (adverse,))
    return Decision(favourable.fails, favourable.holds, (favourable,)) if favourable else None


WEIGHT_FAULTS = ("unknown", "negative", "fractional", "too large")


@dataclass(frozen=True)
class Weight:
    column: Column

    @property
    def fault(self) -> str:
        """The position in WEIGHT_FAULTS of what is wrong with a row's weight, or NULL."""
        x = self.column.as_number
        return text.first_match(
            [f"{x} IS NULL", f"{x} < 0", f"{x} <> FLOOR({x})", f"{x} > {limits.RECORDS}"]
        )

    @property
    def sql(self) -> str:
        return f"CAST({self.column.as_number} AS BIGINT)"

    @property
    def unchecked(self) -> str:
        """For rows not yet known to have a proper weight: an improper one counts as 1."""
        return f"CASE WHEN {self.fault} IS NULL THEN {self.sql} ELSE 1 END"


def read_weight(roles: Roles, schema: Schema) -> Weight | None:
    if roles.weight is None:
        return None
    column = schema.column(roles.weight, "--weight")
    if column.kind not in ("integer", "real", "mixed"):
        raise InputError(f"--weight: {column.name} does not hold numbers. Weights are counts.")
    return Weight(column)
