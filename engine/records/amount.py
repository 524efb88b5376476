"""A numeric outcome, such as pay or a price."""

from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.records.exposure import Exposure
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import Column
from faircube.sql.regression import Link, finite


@dataclass(frozen=True)
class Amount:
    """The column that is audited. `harm` is 1 if more of it is worse, and -1 if less is.

    If it `is_logged`, a gap is the logarithm of a ratio: of geometric means, or of plain means if
    it `has_zeros`. Earlier releases left those out, and a rerun of their cases `drops_zeros` too.
    """

    column: Column
    harm: int
    is_logged: bool
    has_zeros: bool = False
    exposure: Exposure | None = None
    drops_zeros: bool = False

    @property
    def sql(self) -> str:
        return finite(self.column.as_number)

    @property
    def is_geometric(self) -> bool:
        return self.is_logged and not self.has_zeros

    @property
    def link(self) -> Link:
        return "log" if self.has_zeros else "identity"

    @property
    def compared(self) -> str:
        """What is averaged."""
        return f"LN({self.sql})" if self.is_geometric else self.sql

    @property
    def kept(self) -> dict[str, str]:
        """What a record must meet, by the ledger's reason for setting it aside."""
        sign = ">" if self.drops_zeros else ">="
        signed = {"not_positive": f"{self.sql} {sign} 0"} if self.is_logged else {}
        return {"unknown_outcome": f"{self.sql} IS NOT NULL", **signed}


def amount_of(settings: Settings, schema: Schema) -> Amount | None:
    roles = settings.roles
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
    exposure = schema.column(roles.exposure, "--exposure") if roles.exposure else None
    if exposure and exposure.kind not in ("integer", "real", "mixed"):
        raise InputError(f"--exposure: {exposure.name} holds no numbers.")
    if settings.drops_zeros:
        schema.notes.append(
            "Amounts of 0 are left out, as they were when the case was saved. --log now keeps "
            "them, so a new run of the audit may give another result."
        )
    harm = 1 if roles.worse == "higher" else -1
    per = Exposure(exposure) if exposure else None
    return Amount(column, harm, roles.log, exposure=per, drops_zeros=settings.drops_zeros)
