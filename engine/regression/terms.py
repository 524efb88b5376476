"""How each control enters a regression: as a number, as categories, or as both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import Wanted
from faircube.sql import regression as sql
from faircube.sql.columns import Column
from faircube.sql.items import Coding, coding_of, value_item
from faircube.sql.quoting import Predicate

# The flexible fit cuts each number into at most so many bands.
BANDS = 40
_STEPS_IN_A_DEVIATION = 4096


class TooManyTerms(InputError):
    """A regression is past one of its limits."""

    def __init__(self, limit: str) -> None:
        super().__init__(
            f"--control has too many terms for a regression (the limit is {limit}). Name fewer "
            "columns, or merge values with --define or --bins."
        )


@dataclass(frozen=True, kw_only=True)
class Control:
    """One control's terms.

    Attributes:
        number: Its value, which is NULL where it is unknown and 0 where it is a word.
        centre, scale: The working table holds it standardised by these.
        edges: Of its bands, standardised.
        levels: Its categories, the commonest first.
    """

    column: Column
    number: str | None = None
    centre: float = 0
    scale: float = 1
    edges: tuple[float, ...] = ()
    levels: Coding | None = None

    @property
    def standardised(self) -> str:
        return f"({self.number} - {sql.double(self.centre)}) * {sql.double(1 / self.scale)}"


def numbers_among(records: Records, columns: Sequence[Column]) -> dict[str, Control]:
    """The controls that would enter as numbers, by name."""
    binner, possible = records.binner, [c for c in columns if records.binner.may_be_linear(c)]
    if not possible:
        return {}
    values = [sql.finite(column.as_number) for column in possible]
    spreads = np.array(records.db.rows(sql.spread_sql(records.relation, values)), dtype=float)
    rows = list(zip(possible, values, np.nan_to_num(spreads).reshape(-1, 3), strict=True))
    # Only whole numbers and words can be too few to be numbers, so only those are counted.
    doubtful = [c for c, _, (_, sd, part) in rows if c.kind == "mixed" or not (part and sd)]
    binner.count(doubtful, None)
    return {
        # Rounded, so that the order in which rows were added up makes no difference.
        c.name: Control(
            column=c, number=x, centre=float(f"{mean:.9g}"), scale=float(f"{sd:.3g}") or 1
        )
        for c, x, (mean, sd, _) in rows
        if binner.bins.get(c.name) == "linear" or c not in doubtful or binner.has_many_numbers(c)
    }


def controls_of(
    records: Records, columns: Sequence[Column], numbers: dict[str, Control]
) -> list[Control]:
    """In the order given."""
    if len(numbers) > limits.REGRESSION_NUMBERS:
        raise TooManyTerms(f"{limits.REGRESSION_NUMBERS} numbers")
    binner = records.binner
    binner.count((c for c in columns if c.name not in numbers), 1, limits.STRATA)
    steps = {
        name: Wanted(f"FLOOR({each.standardised} * {_STEPS_IN_A_DEVIATION})", bands=BANDS)
        for name, each in numbers.items()
    }
    binner.counts.count(steps.values())
    controls = []
    for column in columns:
        if column.name in numbers:
            quantiles = binner.counts[steps[column.name]].quantiles
            edges = (float(above) / _STEPS_IN_A_DEVIATION for *_, above in quantiles if above)
            controls.append(_with_words(replace(numbers[column.name], edges=tuple(edges)), records))
        elif (binned := binner.items_of(column, 1, limits.STRATA)).values > limits.STRATA:
            raise TooManyTerms(f"{limits.STRATA:,} values in a column")
        else:
            controls.append(Control(column=column, levels=binned.coding))
    *smaller, largest = sorted([1, *(len(c.levels.items) for c in controls if c.levels)])
    others = sum(smaller) + len(numbers) + 1
    if others > limits.REGRESSION_TERMS or largest * others > limits.REGRESSION_CELLS:
        raise TooManyTerms(
            f"{limits.REGRESSION_TERMS:,} terms beside those of the largest control, and "
            f"{limits.REGRESSION_CELLS:,} for the two multiplied"
        )
    return controls


def _with_words(control: Control, records: Records) -> Control:
    column = control.column
    if not (words := records.binner.words_of(column)):
        return control
    is_number = Predicate(f"{column.as_number} IS NOT NULL", f"{column.name} is a number")
    is_word = f"{column.sql} IS NOT NULL AND {column.as_number} IS NULL"
    return replace(
        control,
        number=f"CASE WHEN {is_word} THEN 0 ELSE {control.number} END",
        levels=coding_of([is_number, *(value_item(column, word) for word in words)]),
    )
