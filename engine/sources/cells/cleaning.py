"""From cells read as text to typed columns. Each type is decided on the whole column."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import listed
from faircube.engine.run_log import UnknownMarkers
from faircube.engine.settings.options import Source
from faircube.engine.sources.cells.dates import ORDERS, are_unordered_times
from faircube.engine.sources.cells.header import tidied
from faircube.engine.sources.cells.markers import MARKERS
from faircube.engine.sources.cells.non_data_rows import find_odd_rows
from faircube.engine.sources.cells.twins import without_twins
from faircube.engine.sources.cells.type_inference import Survey, Surveyor
from faircube.engine.sources.names import listed_names, missing_markers
from faircube.engine.sources.table import NeedsEveryColumn, Original, Part, Table
from faircube.sql import cleaning, quoting, surveys
from faircube.sql.columns import Column, Kind
from faircube.sql.records import filtered, with_columns

_POINTS = {"point": ".", "comma": ","}
_NOTED = 3
# A larger table is cleaned as it is read, so that it takes no memory and unused columns no time.
_STORED_CELLS = 8_000_000
_TIMES_AS_TEXT = (
    "Times of day are text in {}, so '9:30' is after '18:00'. To compare them, convert them with "
    "STRPTIME."
)
_PERCENTAGES = "Percentages keep their number, so 12% is 12, in {}."


def clean(db: DuckDB, part: Part, options: Source) -> Table:
    part = without_twins(db, part)
    odd = find_odd_rows(db, part, options.summary_rows)
    [(rows,)] = db.rows(f"SELECT COUNT(*) FROM ({part.scan})")
    surveyor = Surveyor(db, filtered(part.scan, odd.kept), rows)
    verbatim = listed_names(options.verbatim, part.names, "--verbatim")
    named = {
        name: [tidied(each).lower() for each in given]
        for name, given in missing_markers(options.missing, part.names).items()
        if name not in verbatim and name not in part.unused
    }
    markers = {name: list(dict.fromkeys([*MARKERS, *given])) for name, given in named.items()}
    surveyed = {survey.name: survey for survey in surveyor.surveys(markers, options.dash_is_zero)}
    cleaner = _Cleaner(surveyor, part, options, list(surveyed.values()))
    readings = {
        name: cleaner.typed(surveyed[name]) if name in surveyed else _Reading("text")
        for name, title in zip(part.names, part.header, strict=True)
        if title or name not in surveyed or surveyed[name].examples
    }
    spelled = [surveyed[name] for name, reading in readings.items() if reading.has_spellings]
    for name, clashes in surveyor.spellings(spelled).items():
        spellings = cleaner.spelled_one_way(surveyed[name], clashes)
        readings[name] = readings[name]._replace(spellings=spellings)
    kept, cells = filtered(part.scan, odd.kept), rows * len(readings)
    unread = {x.lower(): f"{x} was not read. Add --save, which reads all." for x in part.unused}

    def with_originals() -> Table:
        originals, added = {}, {}
        for at, name in enumerate(readings):
            has_text = name not in surveyed or bool(surveyed[name].examples)
            originals[name] = own = Original(f"faircube_cell_{at}", part.is_sheet, has_text)
            cell = quoting.name(name)
            added[own.name] = cleaning.as_written(cell, named.get(name, ()), part.is_sheet)
        scan = _scan(with_columns(kept, added), readings, surveyed, [*added])
        return replace(table, scan=_stored(db, scan, 2 * cells), originals=originals)

    table = Table(
        scan=_stored(db, _scan(kept, readings, surveyed), cells),
        with_originals=with_originals,
        recipe=part.recipe and _recipe(filtered(part.recipe, odd.kept), readings, surveyed),
        columns=tuple(Column(name, reading.kind) for name, reading in readings.items()),
        doubts={**cleaner.doubts, **part.doubts, **unread},
        remarks=cleaner.remarks,
        case_sensitive=frozenset(verbatim),
        subtotals=odd.subtotals,
        percentages=frozenset(
            name for name, said in cleaner.remarks.items() if _PERCENTAGES in said
        ),
        skipped={"ragged_row": part.ragged, "summary_row": part.summaries + odd.summaries},
        notes=(*part.notes, *odd.notes),
    )
    return table


def _stored(db: DuckDB, scan: str, cells: int) -> str:
    if cells <= _STORED_CELLS:
        # A cell that cannot be converted is an error only if its column is used.
        with suppress(QueryError), db.keeping_order():
            return f"SELECT * FROM {db.new_table('cleaned', scan)}"
    return scan


class _Reading(NamedTuple):
    """How a column is read. `convert` writes the SQL for a cell that is tidy and not a marker."""

    kind: Kind
    convert: Callable[[str], str] = str
    has_spellings: bool = False
    # What stands for each rarer spelling. With None, every value is put in one form.
    spellings: Mapping[str, str] | None = {}


def _recipe(select: str, readings: Mapping[str, _Reading], surveyed: Mapping[str, Survey]) -> str:
    """One plain expression for each column, for people to read."""
    selected = []
    for name, reading in readings.items():
        plain = quoting.name(name)
        cell = reading.convert(surveyed[name].cell) if name in surveyed else plain
        if reading.spellings is None:
            cell = cleaning.likeness(cell)
        elif reading.spellings:
            cell = cleaning.respelled(cell, reading.spellings)
        selected.append(cell if cell == plain else f"{cell} AS {plain}")
    return f"SELECT{quoting.lines(selected)}\nFROM ({select})"


def _scan(
    select: str,
    readings: Mapping[str, _Reading],
    surveyed: Mapping[str, Survey],
    hidden: Sequence[str] = (),
) -> str:
    """The rows of `_recipe`, in steps, so that no step's work is repeated within the next."""
    steps: list[dict[str, str]] = [{}, {}, {}]
    for name in filter(surveyed.__contains__, readings):
        reading, survey, cell = readings[name], surveyed[name], quoting.name(name)
        spelled = cell
        if reading.spellings is None:
            spelled = cleaning.likeness(cell)
        elif reading.spellings:
            spelled = cleaning.respelled_quickly(cell, reading.spellings)
        own = survey.tidied(cell), reading.convert(survey.known(cell)), spelled
        for step, sql in zip(steps, own, strict=True):
            if sql != cell:
                step[name] = sql
    for step in steps:
        select = cleaning.replaced(select, step)
    return f"SELECT {quoting.names([*readings, *hidden])} FROM ({select})"


class _Orders(NamedTuple):
    """The orders under which every cell is a date, and whether they give different dates."""

    fitting: list[str]
    differ: bool
    # Under each order, the last date that has a two-digit year.
    latest: dict[str, date | None]


def _date_orders(surveyor: Surveyor, columns: Sequence[Survey]) -> dict[str, _Orders]:
    branches = {
        each.name: surveys.date_orders_sql(
            each.tally_sql,
            [each.dates.sql("v", order) for order in ORDERS],
            [each.dates.short_years_sql("v", order) for order in ORDERS],
        )
        for each in columns
        if each.dates
    }
    return {
        name: _Orders(
            [order for order, fits in zip(ORDERS, row[:2], strict=True) if fits],
            bool(row[2]),
            dict(zip(ORDERS, row[3:], strict=True)),
        )
        for name, [row] in surveyor.ask(branches).items()
    }


class _Cleaner:
    """Types one column at a time. Where one leaves a doubt, the others' habits may settle it."""

    def __init__(
        self, surveyor: Surveyor, part: Part, options: Source, all_columns: Sequence[Survey]
    ) -> None:
        self._part, self._options = part, options
        self.doubts: dict[str, str] = {}
        self.remarks = {name: list(said) for name, said in part.remarks.items()}
        typed_by_hand = [each for each in all_columns if each.name not in part.machine_written]
        self._points = {
            point
            for each in typed_by_hand
            if each.numbers.are_present and each.numbers.are_all
            for point in each.numbers.certain_points
        }
        self._orders = _date_orders(surveyor, all_columns)

    def typed(self, survey: Survey) -> _Reading:
        if survey.unknowns:
            self._remark(UnknownMarkers(f"{{}}: {listed(survey.unknowns)}"), survey)
        if (dates := survey.dates) and (order := self._date_order(survey)):
            if dates.has_short_year:
                self._check_century(survey, order)
            if dates.has_zone:
                self._remark("Times are read as written, without their zone, in {}.", survey)
            kind: Kind = "timestamp" if dates.has_time else "date"
            return _Reading(kind, lambda cell: dates.sql(cell, order, self._options.latest_year))
        if are_unordered_times(survey.examples):
            self._remark(_TIMES_AS_TEXT, survey)
        numbers = survey.numbers
        point = self._decimal_mark(survey) if numbers.are_present else None
        if point is None or not numbers.under(point):
            return _Reading("text", has_spellings=True)
        if len(units := numbers.units) > 1:
            self._doubt(survey, f"mixes the units {listed(sorted(units))}. Give it one unit")
            return _Reading("text")
        if numbers.has_doubtful_sign:
            marked = f"marks amounts {listed(numbers.sides)}, and does not show which are negative"
            self._doubt(survey, f"{marked}. Write those with a minus")
            return _Reading("text")
        if stops := numbers.doubtful_stops:
            said = f"has {stops[0]!r}, whose stop may be a decimal point or part of the currency"
            self._doubt(survey, f"{said}. Write a 0 before it or a space after it")
            return _Reading("text")
        if numbers.sides:
            self._remark(f"Amounts marked {numbers.sides[0]} are negative in {{}}.", survey)
        if numbers.repeat_a_fraction:
            self._remark(
                "Numbers such as 1.1 and 1.10 are equal (else use --verbatim) in {}.", survey
            )
        plain = partial(numbers.plain_sql, point=point)
        if any("%" in each for each in numbers.under(point)):
            self._remark(_PERCENTAGES, survey)
        if len(numbers.under(point)) < len(survey.examples):
            return _Reading("mixed", plain, has_spellings=True)
        kind, declared = ("integer", "BIGINT") if numbers.are_whole(point) else ("real", "DOUBLE")

        def converted(cell: str) -> str:
            number = f"CAST({plain(cell)} AS {declared})"
            # A marker such as -9 also stands for -9.0.
            given = (marker for marker in survey.markers if marker not in MARKERS)
            for marker in filter(None, map(Column("", kind).literal, given)):
                number = f"NULLIF({number}, {marker})"
            return number

        return _Reading(kind, converted)

    def _decimal_mark(self, survey: Survey) -> str | None:
        numbers = survey.numbers
        by_machine = survey.name in self._part.machine_written and not numbers.may_group_by_points
        if self._options.decimal and not by_machine:
            return _POINTS[self._options.decimal]
        certain, ambiguous = numbers.certain_points, numbers.ambiguous
        if by_machine:
            return next(iter(certain)) if certain == {","} else "."
        if not ambiguous and len(certain) < 2:
            return next(iter(certain), ".")
        if self._part.unused and not certain:
            raise NeedsEveryColumn
        if self._part.is_one_dialect:
            if len(shown := certain or self._points) == 1:
                return next(iter(shown))
            # In a file divided by commas, 1.234 is a decimal unless whole numbers are beside it.
            like_thousands = numbers.has_bare_integers and any("." in each for each in ambiguous)
            like_thousands |= numbers.may_group_by_points
            if not certain and self._part.delimiter == "," and not like_thousands:
                self._remark("Read with a decimal point (else set --decimal comma): {}.", survey)
                return "."
        if len(certain) == 2:
            comma = next(each for each in numbers.under(",") if each not in numbers.under("."))
            problem = f"has decimal points, and also {comma!r}"
        else:
            problem = f"has {ambiguous[0]!r}, whose mark may divide thousands or decimals"
        self._doubt(survey, f"{problem}. Name the decimal mark: --decimal point or --decimal comma")
        return None

    def _check_century(self, survey: Survey, order: str) -> None:
        given, latest = self._options.latest_year, self._orders[survey.name].latest[order]
        if not given and latest and latest > (today := date.today()):
            self._doubt(
                survey,
                f"has two-digit years, and {latest:%y} may be {latest.year - 100} or "
                f"{latest.year}. Name the latest year that they can mean, as in --latest-year "
                f"{today.year}",
            )
        last = given or 2068
        self._remark(f"Two-digit years are read as {last - 99} to {last} in {{}}.", survey)

    def _date_order(self, survey: Survey) -> str | None:
        assert survey.dates
        (orders, differ, _), given = self._orders[survey.name], self._options.dates
        if given in orders:
            return given
        if given or not orders:
            self._remark("Kept as text, since not every value is a real date: {}.", survey)
            return None
        if len(orders) == 1 or not differ or survey.dates.is_dotted:
            return orders[0]
        if self._part.unused:
            raise NeedsEveryColumn
        others = {each[0] for each, *_ in self._orders.values() if len(each) == 1}
        if len(others) == 1:
            return others.pop()
        self._doubt(
            survey,
            f"has dates such as {survey.examples[-1]!r}, whose day and month could be either way "
            "round. Name the order: --dates dmy or --dates mdy",
        )
        return None

    def spelled_one_way(
        self, survey: Survey, clashes: Mapping[str, Counter[str]] | None
    ) -> dict[str, str] | None:
        if clashes is None:
            self._remark("Put in lower case, as very many values differ only in form: {}.", survey)
            return None
        if not clashes:
            return {}
        chosen: dict[str, str] = {}
        for seen in clashes.values():
            # The commonest spelling wins; on a tie Female, then FEMALE, then female.
            _, _, winner = min((-n, not value.istitle(), value) for value, n in seen.items())
            chosen |= {value: winner for value in sorted(seen) if value != winner}
        merged = "; ".join(listed(sorted(seen)) for seen in list(clashes.values())[:_NOTED])
        self._remark(
            f"In {{}}, these spellings are read as one value: {merged}"
            f"{'; and more' * (len(clashes) > _NOTED)}. To keep them apart, use --verbatim.",
            survey,
        )
        return chosen

    def _remark(self, note: str, survey: Survey) -> None:
        self.remarks.setdefault(survey.name, []).append(note)

    def _doubt(self, survey: Survey, problem: str) -> None:
        self.doubts[survey.name.lower()] = (
            f"{survey.name} {problem}. Or take it as text, with --verbatim {survey.name}."
        )
