"""The terms that a regression can add to its controls' own, and the design that holds them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from faircube.engine.regression.design import Design
from faircube.engine.regression.terms import Control, Number
from faircube.engine.stats.tables import Bools, Floats, Ints
from faircube.sql import quoting
from faircube.sql import regression as sql
from faircube.sql.items import Coding
from faircube.sql.quoting import Predicate
from faircube.sql.regression import Factor

# Where a number meets another control, it is in so many bands.
COARSE = 6


@dataclass(frozen=True)
class Added:
    """One added term. `form` follows the name of the first of its `controls`, and tells it apart.

    Attributes:
        levels: Its items are over the records, and its SQL over the working columns.
        has_slopes: The first control has a slope in each level.
        has_levels: Each level has a coefficient too, as the controls do not already give it one.
    """

    places: tuple[int, ...]
    form: str
    levels: Coding = field(compare=False)
    has_slopes: bool = False
    has_levels: bool = True

    def named(self, controls: Sequence[Control]) -> str:
        return controls[self.places[0]].column.name


@dataclass(frozen=True, kw_only=True)
class Held(Added):
    """The parts of a context's own sets and ranges, as SQL: encoded, and `over_records`."""

    name: str
    stratum: str
    over_records: str

    def named(self, controls: Sequence[Control]) -> str:
        return self.name


# Each round adds one term to each of some fits.
Round = Mapping[Added, Bools]


def own_terms(control: Control) -> list[Factor | str]:
    terms: list[Factor | str] = [f"z{control.at}"] if control.line else []
    levels = control.levels
    return [*terms, Factor(f"l{control.at}", len(levels.items))] if levels else terms


def slots(rounds: Sequence[Round]) -> Iterator[tuple[Factor, Round]]:
    """Yield the factors that hold the added terms. In each, every fit has a term of its own."""
    for at, terms in enumerate(rounds):
        for name, times, kept in (
            (f"a{at}", sql.INTERCEPT, {x: y for x, y in terms.items() if x.has_levels}),
            (f"d{at}", f"m{at}_", {x: y for x, y in terms.items() if x.has_slopes}),
        ):
            if kept:
                yield Factor(name, max(len(x.levels.items) for x in kept), times), kept


def slot_columns(rounds: Sequence[Round]) -> dict[str, str]:
    columns = {}
    for factor, terms in slots(rounds):
        columns[factor.sql] = _by_fit([(x.levels.sql, fits) for x, fits in terms.items()])
        if factor.is_slope:
            columns[factor.times] = _by_fit([(f"z{x.places[0]}", y) for x, y in terms.items()])
    return columns


def _by_fit(choices: Sequence[tuple[str, Bools]]) -> str:
    if choices[0][1].all():
        return choices[0][0]
    listed = ((", ".join(map(str, np.flatnonzero(fits))), x) for x, fits in choices)
    return f"CASE {' '.join(f'WHEN fit IN ({fits}) THEN {x}' for fits, x in listed)} ELSE 0 END"


def design_of(rows: Design, controls: Sequence[Control], rounds: Sequence[Round] = ()) -> Design:
    """Give the rows these controls' own terms, and those of the added ones that need no other."""
    places = {control.at for control in controls}
    rounds = [{x: y for x, y in each.items() if places >= {*x.places}} for each in rounds]
    terms = [term for control in controls for term in own_terms(control)]
    factors = [*(x for x in terms if isinstance(x, Factor)), *(x for x, _ in slots(rounds))]
    rows = rows.with_columns(**columns) if (columns := slot_columns(rounds)) else rows
    return rows.of(factors, [x for x in terms if isinstance(x, str)])


def plain_design(rows: Design, controls: Sequence[Control]) -> Design:
    """Give the rows no added term, so that even a lone value is on its control's line."""
    design = design_of(rows, controls)
    lines = {
        f"z{x.at}": f"COALESCE({x.number.standardised(f'n{x.at}')}, 0)"
        for x in controls
        if x.line and x.number and x.number.lone
    }
    return design.of(design.factors, [lines.get(x, x) for x in design.numbers[1:-1]])


class Parts:
    """The ways in which one control divides the records.

    Attributes:
        fine: Its fine bands, and last the records in none; or its levels, if it has no order.
        starts: The first fine part of each coarse one.
    """

    def __init__(self, control: Control) -> None:
        self.control, self.name, self.at = control, control.column.name, control.at
        self.edges = control.number.edges if control.number else ()
        if self.edges:
            self.fine = Factor(f"b{self.at}", len(self.edges) + 2)
        else:
            self.fine = Factor(f"l{self.at}", len(control.levels.items) if control.levels else 0)
        self.starts: Ints = np.arange(self.fine.levels)
        if self.edges and control.line:
            firsts = np.linspace(0, len(self.edges) + 1, COARSE + 1).round().astype(int)
            self.starts = np.unique(firsts)

    @property
    def number(self) -> Number:
        assert self.control.number
        return self.control.number

    @property
    def positions(self) -> Floats:
        """About where each fine band lies on the standardised line."""
        number = self.number
        edges = np.array(self.edges)
        last = edges[-1] + (np.diff(edges)[-1] if len(edges) > 1 else number.scale)
        return np.append((np.append(edges, last) - number.centre) / number.scale, 0)

    def coding(self, starts: Ints | None = None) -> Coding:
        """Give the parts that begin at these fine ones, or else the coarse parts."""
        if not self.edges:
            assert self.control.levels
            return Coding(self.control.levels.items, self.fine.sql)
        starts = self.starts if starts is None else starts
        items = [self._between(low, high - 1) for low, high in pairwise(starts.tolist())]
        rest = Predicate(f"{self._x} IS NULL", f"{self.name} is none of those")
        return Coding((*items, rest), sql.band_sql(self.fine.sql, starts[1:].tolist()))

    def side(self, part: int, way: int) -> tuple[Predicate, str]:
        """Give the fine parts up to this one (1), from it on (-1), or it alone (0); and a test."""
        if not way:
            assert self.control.levels
            return self.control.levels.items[part], f"{self.fine.sql} = {part}"
        low, high = (0, part) if way > 0 else (part, len(self.edges))
        return self._between(low, high), f"{self.fine.sql} BETWEEN {low} AND {high}"

    @property
    def _x(self) -> str:
        return self.number.ordinary(self.number.sql)

    def _between(self, first: int, last: int) -> Predicate:
        ends = [(">", "over", self.edges[first - 1])] if first else []
        ends += [("<=", "up to", self.edges[last])] if last < len(self.edges) else []
        tests = [f"{self._x} {sign} {sql.literal(x)}" for sign, _, x in ends]
        words = " ".join(f"{word} {self.number.written(x)}" for _, word, x in ends) or "a number"
        return Predicate(" AND ".join(tests) or f"{self._x} IS NOT NULL", f"{self.name} is {words}")

    @property
    def each(self) -> str:
        return f"each band of {self.name}" if self.control.line else f"each {self.name}"


def lone_values(control: Control) -> Added | None:
    if not ((number := control.number) and number.lone):
        return None
    said = [number.written(x) for x in number.common]
    items, own = [_value(control, x) for x in number.common], f"n{control.at}"
    tests = [f"{own} = {sql.literal(x)}" for x in number.common]
    # A rarer value may be one person's old salary, and so is not written down.
    (low, high), rare = number.limits, {*number.lone} - {*number.common}
    for sign, word, end in (("<", "under", low), (">", "over", high)):
        if any((x > high) == (sign == ">") for x in rare):
            past = [f"{sign} {sql.literal(end)}", *(f"<> {sql.literal(x)}" for x in number.common)]
            said.append(f"a few {word} {number.written(end)}")
            words = f"{control.column.name} is {word} {number.written(end)}"
            items.append(Predicate(" AND ".join(f"{number.sql} {x}" for x in past), words))
            tests.append(" AND ".join(f"{own} {x}" for x in past))
    form = (
        f"with {', '.join(said)} apart, far from the rest: likely a code for unknown, or an error"
    )
    return Added((control.at,), form, _beside_the_rest(items, tests))


def codes(parts: Parts) -> Added:
    number = parts.number
    items = [_month(parts, x) if number.is_date else _value(parts.control, x) for x in number.codes]
    form = f"as {len(items):,} {'months' if number.is_date else 'codes'}"
    rest = Predicate(f"{number.sql} IS NULL", f"{parts.name} is none of those")
    return Added((parts.at,), form, Coding((*items, rest), f"c{parts.at}_"))


def _month(parts: Parts, month: int) -> Predicate:
    number = parts.number
    words = f"{parts.name} is in {number.written(month * sql.MONTH)[:-3]}"
    return Predicate(f"{number.code(number.sql)} = {month}", words)


def hours(control: Control) -> Added:
    words = [*(f"in the hour from {x:02}:00" for x in range(24)), "unknown"]
    name = control.column.name
    items = (Predicate(f"{control.hour} = {at}", f"{name} is {x}") for at, x in enumerate(words))
    return Added((control.at,), "by the hour of the day", Coding(tuple(items), f"h{control.at}_"))


def bands(parts: Parts, starts: Ints, *, has_slopes: bool = False) -> Added:
    form = f"in {len(starts) - 1} bands" + ", with a slope in each" * has_slopes
    return Added((parts.at,), form, parts.coding(starts), has_slopes)


def cells(one: Parts, other: Parts) -> Added:
    first, second = one.coding(), other.coding()
    items = tuple(all_items(pair) for pair in product(first.items, second.items))
    level = f"CAST({first.sql} AS INTEGER) * {len(second.items)} + {second.sql}"
    form = f"{'in bands, ' if one.control.line else ''}apart for {other.each}"
    return Added((one.at, other.at), form, Coding(items, level))


def slopes(of: Parts, by: Parts) -> Added:
    form = f"with a slope for {by.each}"
    return Added((of.at, by.at), form, by.coding(), True, bool(by.control.line))


def corner(parts: Sequence[Parts], ways: Sequence[int], place: Sequence[int]) -> Added:
    """Give a step: in one control, or where two are both past an edge."""
    items, tests = zip(*map(Parts.side, parts, place, ways), strict=True)
    where, places = all_items(items), tuple(each.at for each in parts)
    coding = _beside_the_rest([where], [" AND ".join(tests)])
    return Added(
        places,
        f"with a step where {where.words.replace(parts[0].name + ' is', 'it is', 1)}",
        coding,
    )


def _value(control: Control, x: float) -> Predicate:
    assert control.number
    words = f"{control.column.name} is {control.number.written(x, 15)}"
    return Predicate(f"{control.number.sql} = {sql.literal(x)}", words)


def all_items(items: Sequence[Predicate]) -> Predicate:
    return Predicate(" AND ".join(x.sql for x in items), " and ".join(x.words for x in items))


def _beside_the_rest(items: Sequence[Predicate], tests: Sequence[str]) -> Coding:
    """Put the rest first, so that it is the base."""
    rest = Predicate(f"({quoting.any_of(x.sql for x in items)}) IS NOT TRUE", "otherwise")
    branches = " ".join(f"WHEN {test} THEN {at + 1}" for at, test in enumerate(tests))
    return Coding((rest, *items), f"CASE {branches} ELSE 0 END")
