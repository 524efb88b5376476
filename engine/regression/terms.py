"""How each control enters a regression at the start: as a line, as levels, or as both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, inf, isfinite, log10

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import ValueCounts, Wanted
from faircube.engine.regression.design import absorbed_of
from faircube.sql import regression as sql
from faircube.sql.columns import Column
from faircube.sql.items import Coding, coding_of, value_item
from faircube.sql.quoting import Predicate
from faircube.sql.value_counts import FEW_VALUES

# Each number is cut into about so many fine bands, in which its residuals are summed.
BANDS = 40
# So many values at each end can stand apart, as 7777, 8888 and 9999 do.
_ENDS = 3


class TooManyTerms(InputError):
    """A regression is past one of its limits."""

    def __init__(self, limit: str) -> None:
        super().__init__(
            f"--control has too many terms for a regression (the limit is {limit}). Name fewer "
            "columns, or merge values with --define."
        )


@dataclass(frozen=True, kw_only=True)
class Number:
    """What a control's numbers are like.

    Attributes:
        sql: A record's number, which is NULL where it has none.
        centre, scale: The working table holds it standardised by these.
        lone: Values that lie far from all the others, and so stay off its line.
        limits: Round numbers that part the others from those, where there are any.
        common: The lone values that enough records have for a result to name them.
        edges: The top of each fine band but the last. With none, no term is added for it.
        codes: Its values, if they are whole and repeat, and so may name things. A date's are its
            months.
    """

    sql: str
    centre: float
    scale: float
    lone: tuple[float, ...] = ()
    limits: tuple[float, float] = (-inf, inf)
    common: tuple[float, ...] = ()
    edges: tuple[float, ...] = ()
    codes: tuple[int, ...] = ()
    is_date: bool = False

    def written(self, x: float, digits: int = 12) -> str:
        if not self.is_date:
            return f"{x:.{digits}g}"
        months, day = divmod(int(x), sql.MONTH)
        return f"{months // 12:04}-{months % 12 + 1:02}-{day + 1:02}"

    def code(self, x: str) -> str:
        return f"FLOOR({x} / {sql.double(sql.MONTH)})" if self.is_date else x

    def ordinary(self, x: str) -> str:
        """Write the number x, with NULL in place of a lone value."""
        ends = zip((">=", "<="), self.limits, strict=True)
        within = " AND ".join(f"{x} {sign} {sql.literal(at)}" for sign, at in ends if isfinite(at))
        return f"CASE WHEN {within} THEN {x} END" if within else x

    def standardised(self, x: str) -> str:
        return f"({x} - {sql.double(self.centre)}) * {sql.double(1 / self.scale)}"


@dataclass(frozen=True, kw_only=True)
class Control:
    """One control's own terms. Its working columns are named by its place, `at`.

    Attributes:
        line: What its slope multiplies. A record for which that is NULL is left out.
        levels: Its categories, the commonest first; or beside a line, its words and its unknown.
        is_fixed: No term may be added for it.
    """

    column: Column
    at: int
    number: Number | None = None
    line: str | None = None
    levels: Coding | None = None
    is_fixed: bool = False

    @property
    def hour(self) -> str | None:
        """A timestamp's hour of the day, or 24 if it is unknown, where that may be added."""
        is_timed = self.column.kind == "timestamp" and not self.is_fixed
        return f"COALESCE(EXTRACT(HOUR FROM {self.column.sql}), 24)" if is_timed else None


def numbers_among(
    records: Records, columns: Sequence[Column], *, is_textbook: bool
) -> dict[str, ValueCounts]:
    """Count the values of the controls that would enter as lines, by name."""
    binner, possible = records.binner, _counted(records, columns, is_textbook=is_textbook)

    def is_line(column: Column, counts: ValueCounts) -> bool:
        if binner.bins.get(column.name) == "linear":
            return True
        if _is_date(column):
            return counts.n_all > BANDS
        if column.kind == "mixed" and not binner.has_few_words(column):
            return False
        least = 1 if counts.fractions or column.name in binner.bins else FEW_VALUES
        return is_textbook or counts.n_all > least

    return {c.name: counts for c, counts in possible.items() if is_line(c, counts)}


def _is_date(column: Column) -> bool:
    return column.kind in ("date", "timestamp")


def _value(column: Column) -> str:
    return sql.finite(sql.days(column.sql) if _is_date(column) else column.as_number)


def _counted(
    records: Records, columns: Sequence[Column], *, is_textbook: bool
) -> dict[Column, ValueCounts]:
    binner = records.binner
    wanted = {
        c: Wanted(_value(c), 1, limits.CODES, bands=BANDS, ends=_ENDS + 1)
        for c in columns
        if binner.may_be_linear(c, whatever_its_name=is_textbook)
        # Within a year, one side can still have the later dates.
        or (_is_date(c) and not is_textbook and c.name not in binner.bins)
    }
    binner.count((c for c in wanted if c.kind == "mixed"), None)
    binner.counts.count(wanted.values())
    return {column: binner.counts[each] for column, each in wanted.items()}


def controls_of(records: Records, columns: Sequence[Column], *, is_textbook: bool) -> list[Control]:
    """In the order given. A textbook fit has no added terms, and no record with an unknown line."""
    binner, lines = records.binner, numbers_among(records, columns, is_textbook=is_textbook)
    if len(lines) > limits.REGRESSION_NUMBERS:
        raise TooManyTerms(f"{limits.REGRESSION_NUMBERS} numbers")
    binner.count((c for c in columns if c.name not in lines), 1, limits.STRATA)
    counted, controls = _counted(records, columns, is_textbook=is_textbook), []
    for at, column in enumerate(columns):
        is_fixed = is_textbook or binner.bins.get(column.name) == "linear"
        control, counts = Control(column=column, at=at, is_fixed=is_fixed), counted.get(column)
        if column.name in lines:
            control = replace(control, number=_number(column, lines[column.name], is_fixed))
            words = binner.words_of(column)
            controls.append(_as_line(control, lines[column.name], words, is_textbook))
        elif (binned := binner.items_of(column, 1, limits.STRATA)).values > limits.STRATA:
            raise TooManyTerms(f"{limits.STRATA:,} values in a column")
        else:
            # A few whole numbers are levels, but their order still gives steps and slopes.
            is_ordered = counts and 2 < counts.n_all <= FEW_VALUES and not _is_date(column)
            number = _number(column, counts, is_fixed) if counts and is_ordered else None
            controls.append(replace(control, levels=binned.coding, number=number))
    sizes = [len(c.levels.items) for c in controls if c.levels]
    others = sum(sizes) - (absorbed := absorbed_of(sizes)) + len(lines) + 1
    if others > limits.REGRESSION_TERMS or absorbed * others > 2 * limits.REGRESSION_CELLS:
        raise TooManyTerms(
            f"{limits.REGRESSION_TERMS:,} terms beside the levels of the two largest controls, and "
            f"{2 * limits.REGRESSION_CELLS:,} for those terms times those levels"
        )
    return controls


def _number(column: Column, counts: ValueCounts, is_fixed: bool) -> Number:
    values = sorted(map(float, counts.listed)) or [0.0]
    is_many = counts.n_all > FEW_VALUES and not is_fixed
    usual = _without_lone(values) if is_many else values
    quantiles = [float(value) for _, value, _ in counts.quantiles]
    quantiles = [x for x in quantiles if usual[0] <= x <= usual[-1]] or usual
    edges = usual[:-1] if counts.n_all <= BANDS else sorted({usual[0], *quantiles, usual[-2]})
    is_coded = is_many and not counts.fractions and max(map(abs, values)) < 2**53
    is_coded &= counts.n_values <= min(limits.CODES, counts.n_known / 2)
    lone = tuple(x for x in values if not usual[0] <= x <= usual[-1])
    n = {float(value): n for value, n in counts.listed.items()}
    codes = tuple(map(int, values)) if is_coded else ()
    if _is_date(column):
        span = range(int(usual[0]) // sql.MONTH, int(usual[-1]) // sql.MONTH + 1)
        months = {*span, *(int(x) // sql.MONTH for x in values)}
        codes = tuple(sorted(months)) if 2 < len(months) <= limits.CODES else ()
    return Number(
        sql=_value(column),
        is_date=_is_date(column),
        centre=quantiles[len(quantiles) // 2],
        scale=(quantiles[-1] - quantiles[0] or usual[-1] - usual[0]) / 4 or 1,
        lone=lone,
        limits=(-_limit(-usual[0], [-x for x in lone]), _limit(usual[-1], lone)),
        common=tuple(x for x in lone if n[x] >= limits.FEWEST_PEOPLE),
        edges=() if is_fixed else tuple(x for x in edges if x < usual[-1]),
        codes=codes,
    )


def _limit(last: float, lone: Sequence[float]) -> float:
    """Give a round number that is above the last usual value, and below any lone one there."""
    if not (above := [x for x in lone if x > last]):
        return inf
    digits = floor(log10((min(above) - last) / 2))
    return round((floor(last / 10.0**digits) + 1) * 10.0**digits, -digits)


def _without_lone(values: list[float]) -> list[float]:
    """Drop from each end the values that are further from the rest than those are spread."""
    for low, high in sorted(
        ((low, high) for low in range(_ENDS + 1) for high in range(_ENDS + 1)), key=sum
    )[::-1]:
        if len(rest := values[low : len(values) - high]) < 3:
            continue
        gaps = [rest[0] - values[low - 1]] * bool(low) + [values[-high] - rest[-1]] * bool(high)
        if all(gap > (rest[-1] - rest[0]) * 0.75 for gap in gaps):
            return rest
    return values


def _as_line(control: Control, counts: ValueCounts, words: list[str], is_textbook: bool) -> Control:
    """Give it a line, on which a record with no number sits at the centre, in its own level."""
    column, number = control.column, control.number
    assert number
    centre, items = sql.literal(number.centre), [value_item(column, word) for word in words]
    is_word = f"({column.sql} IS NOT NULL AND {column.as_number} IS NULL)"
    if is_textbook:
        line = f"CASE WHEN {is_word} THEN 0 ELSE {number.sql} END" if words else number.sql
    else:
        has_gaps = counts.unknown_rows or number.lone
        line = f"COALESCE({number.ordinary(number.sql)}, {centre})" if has_gaps else number.sql
        is_unknown = f"{number.sql} IS NULL" + f" AND NOT {is_word}" * bool(words)
        items += [Predicate(is_unknown, f"{column.name} is unknown")] * bool(counts.unknown_rows)
    is_number = Predicate(f"{number.sql} IS NOT NULL", f"{column.name} is a number")
    return replace(control, line=line, levels=coding_of([is_number, *items]) if items else None)
