"""What one unit of an amount costs for each record: a share of full time, or a loan's balance."""

from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.records.schema import Schema
from faircube.engine.settings import role_hints
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.regression import double, finite

# One of each unit of a rate, as a share of the balance.
UNITS = {"percent": 0.01, "fraction": 1.0, "basis points": 0.0001}
_NAMED = {"percent": r"pct|percent\w*", "fraction": "fraction|decimal", "basis points": "bps?"}
_MARGINS = "spread|margin|markup|overage|concession"
_BALANCE, _LARGEST_RATE = 1000, 100


@dataclass(frozen=True)
class Exposure:
    """The column of --exposure. If the amount is a rate, it is in this `unit`."""

    column: Column
    unit: str | None = None

    @property
    def sql(self) -> str:
        own = finite(self.column.as_number)
        return f"({own} * {double(UNITS[self.unit])})" if self.unit else own


def is_named_a_rate(name: str) -> bool:
    words = f"rate|apr|interest|coupon|{_MARGINS}|{'|'.join(_NAMED.values())}"
    return bool(role_hints.mentions(words, name))


def settled(
    exposure: Exposure, amount: Column, harm: int, schema: Schema, relation: str
) -> Exposure:
    """Check an exposure in these records, and work out the unit of a rate."""
    name, own, size = amount.name, exposure.sql, f"ABS({finite(amount.as_number)})"
    [(negative, unknown, usual, mean, largest)] = schema.db.rows(
        f"SELECT {quoting.total(None, f'{own} < 0')}, {quoting.total(None, f'{own} IS NULL')}, "
        f"AVG({own}), AVG({size}), MAX({size}) FROM {relation}"
    )
    if negative or usual is None:
        raise InputError(
            f"--exposure: {exposure.column.name} is {'negative' if negative else 'unknown'} in "
            f"{negative or unknown:,} of the rows. Correct those, or leave them out with --where."
        )
    if unknown:
        schema.notes.append(
            f"{exposure.column.name} is unknown in {unknown:,} rows, which add no cost."
        )
    is_named = is_named_a_rate(name)
    is_hours = role_hints.mentions("hours?|hrs|days|units|quantity", exposure.column.name)
    if harm < 0 or is_hours or not (is_named or (usual >= _BALANCE and largest <= _LARGEST_RATE)):
        return exposure
    unit = next((unit for unit, words in _NAMED.items() if role_hints.mentions(words, name)), None)
    # A margin of 0.3 may well be in percent, and a rate of 0.3 is not.
    is_margin = role_hints.mentions(_MARGINS, name)
    if name in schema.percentages or (largest >= 1 and 0.4 * (not is_margin) <= mean <= 40):
        unit = unit or "percent"
    elif largest <= (0.1 if is_margin else 0.5):
        unit = unit or "fraction"
    if unit is None:
        raise InputError(
            f"{name} is {mean:.3g} on average, which could be in percent, in basis points or a "
            f'fraction. Say which in its name, as in --define "{name}_percent={name}" (or _bps, '
            "or _fraction), and audit that."
        )
    return Exposure(exposure.column, unit)
