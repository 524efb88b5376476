"""A column of `records`, and how its values are written in SQL."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from faircube.sql import quoting
from faircube.sql.value_labels import ValueLabels

# A mixed column is text in which some values are numbers, such as a ratio or "Exempt".
Kind = Literal["text", "integer", "real", "mixed", "boolean", "date", "timestamp", "nested"]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-?inf", re.ASCII)
_TRUTH = {"true": "TRUE", "1": "TRUE", "false": "FALSE", "0": "FALSE"}


@dataclass(frozen=True)
class Column:
    """A column's name and kind."""

    name: str
    kind: Kind
    labels: ValueLabels | None = field(default=None, compare=False)
    # The source holds 32-bit floats, which are read as the decimals that they stand for.
    is_narrow: bool = field(default=False, compare=False)

    @property
    def sql(self) -> str:
        return quoting.name(self.name)

    @property
    def is_text(self) -> bool:
        return self.kind in ("text", "mixed")

    @property
    def as_text(self) -> str:
        return self.sql if self.is_text else f"CAST({self.sql} AS VARCHAR)"

    @property
    def as_number(self) -> str:
        return f"TRY_CAST({self.sql} AS DOUBLE)" if self.kind == "mixed" else self.sql

    def literal(self, value: str) -> str | None:
        """`value` as a literal of this column's type, or None if it cannot be one."""
        if self.is_text:
            return quoting.string(value)
        value = value.strip()
        if self.kind == "boolean":
            return _TRUTH.get(value.lower())
        if self.kind in ("date", "timestamp"):
            parse = date.fromisoformat if self.kind == "date" else datetime.fromisoformat
            try:
                return f"{self.kind.upper()} '{parse(value)}'"
            except ValueError:
                return None
        if not _NUMBER.fullmatch(value):
            return None
        return number(value) if self.kind == "real" or "inf" in value else value


def number(digits: str) -> str:
    """A numeric literal. Quoted, it takes its column's type.

    Unquoted, a long one is a decimal that may miss its double, and one with an exponent is a
    double that misses a float.
    """
    return f"'{digits}'" if len(digits) > 15 or re.search("inf|[eE]", digits) else digits
