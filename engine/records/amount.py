"""A numeric outcome, such as pay or a price."""

from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Roles
from faircube.sql.columns import Column
from faircube.sql.regression import finite


@dataclass(frozen=True)
class Amount:
    """The column that is audited. `harm` is 1 if more of it is worse, and -1 if less is."""

    column: Column
    harm: int
    is_logged: bool

    @property
    def sql(self) -> str:
        return finite(self.column.as_number)

    @property
    def compared(self) -> str:
        """On the scale of its gap."""
        return f"LN({self.sql})" if self.is_logged else self.sql

    @property
    def kept(self) -> dict[str, str]:
        """What a record must meet, by the ledger's reason for setting it aside."""
        positive = {"not_positive": f"{self.sql} > 0"} if self.is_logged else {}
        return {"unknown_outcome": f"{self.sql} IS NOT NULL", **positive}


def amount_of(roles: Roles, schema: Schema) -> Amount | None:
    if roles.outcome is None:
        return None
    column = schema.column(roles.outcome, "--outcome")
    if column.kind not in ("integer", "real", "mixed"):
        raise InputError(
            f"--outcome: {column.name} holds no numbers: it is {column.kind}, or empty. For a "
            f"decision use --adverse {column.name}=VALUE; or make a number of it with --define."
        )
    if column.kind == "mixed":
        schema.note_words(column, "--outcome")
    return Amount(column, 1 if roles.worse == "higher" else -1, roles.log)
