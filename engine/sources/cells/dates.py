"""Dates in their usual spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from faircube.sql import quoting

ORDERS = ("dmy", "mdy")

_ZONE = r"Z| ?(?:UTC|GMT)| ?(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?"
# All that follows a clock's reading, which is its first group.
_AFTER_CLOCK = rf"(:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?)(?:{_ZONE})$"
_TIME = re.compile(
    r"(?P<date>.*?)(?:(?P<joint>T|,? )\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,9})?)?"
    rf"(?P<half> ?[AaPp][Mm])?(?P<zone>{_ZONE})?)?",
    re.ASCII | re.DOTALL,
)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?", re.ASCII)
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?", re.ASCII)
# Not 1.2.10, which is a version.
_YEAR_LAST = re.compile(r"(?!.{5,7}$(?<=\.\d\d))\d\d?([-/.])\d\d?\1(\d{4}|\d\d)", re.ASCII)
_DAY_MONTH = re.compile(r"\d\d?([- /])([A-Za-z]{3,9})\1(\d{4}|\d\d)", re.ASCII)
_MONTH_DAY = re.compile(r"([A-Za-z]{3,9}) \d\d?(,?) \d{4}", re.ASCII)


@dataclass(frozen=True)
class Dates:
    """How a column spells its dates.

    `formats` has {first} and {second} for a day and a month whose order is not known.
    """

    formats: tuple[str, ...]
    has_zone: bool
    has_nanoseconds: bool

    @classmethod
    def of(cls, examples: Sequence[str]) -> Dates | None:
        """None unless every example has the shape of a date."""
        formats, has_zone, has_nanoseconds = set(), False, False
        for example in examples:
            parts = _TIME.fullmatch(example)
            if parts is None or (day := _date_format(parts["date"])) is None:
                return None
            formats.add(day + _time_format(parts))
            has_zone |= bool(parts["zone"])
            has_nanoseconds |= len(parts["fraction"] or "") > len(".123456")
        if not formats:
            return None
        # %Y also takes two digits, so it must be tried last.
        ordered = sorted(formats, key=lambda form: (form.startswith("%Y"), "%Y" in form, form))
        return cls(tuple(ordered), has_zone, has_nanoseconds)

    @property
    def has_time(self) -> bool:
        return any("%M" in form for form in self.formats)

    @property
    def has_short_year(self) -> bool:
        return any("%y" in form for form in self.formats)

    @property
    def is_dotted(self) -> bool:
        """Dots are used only where the day comes first."""
        return all("{first}." in form for form in self.formats if "{first}" in form)

    def sql(self, cell: str, order: str, latest_year: int | None = None) -> str:
        """NULL where the cell is no such date. Two-digit years end at `latest_year`, or 2068."""
        parsed = self._parsed(cell, order, self.formats)
        if latest_year and self.has_short_year:
            short = self.short_years_sql(cell, order)
            centuries = f"CAST(FLOOR(({latest_year} - YEAR({short})) / 100) AS INTEGER)"
            parsed = f"COALESCE({short} + TO_YEARS(100 * {centuries}), {parsed})"
        return parsed if self.has_time else f"CAST({parsed} AS DATE)"

    def short_years_sql(self, cell: str, order: str) -> str:
        """Just the dates that have a two-digit year."""
        formats = [form for form in self.formats if "%y" in form]
        return self._parsed(cell, order, formats) if formats else "CAST(NULL AS TIMESTAMP)"

    def _parsed(self, cell: str, order: str, formats: Sequence[str]) -> str:
        if self.has_zone:
            # The day and the hour that matter are those where the decision was made.
            cell = rf"REGEXP_REPLACE({cell}, {quoting.string(_AFTER_CLOCK)}, '\1')"
        if self.has_nanoseconds:
            cell = rf"REGEXP_REPLACE({cell}, '(\.\d{{6}})\d+', '\1')"
        first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
        spelled = quoting.strings(form.format(first=first, second=second) for form in formats)
        return f"TRY_STRPTIME({cell}, [{spelled}])"


def are_unordered_times(examples: Sequence[str]) -> bool:
    """Are they times of day, such as 9:30 and 18:00, that text does not put in order?"""
    are_times = all(_TIME_OF_DAY.fullmatch(example) for example in examples)
    return are_times and any(each[1] == ":" or each[-1].isalpha() for each in examples)


def _date_format(date: str) -> str | None:
    if found := _YEAR_FIRST.fullmatch(date):
        return found[1].join(["%Y", "%m", "%d"])
    if found := _YEAR_LAST.fullmatch(date):
        return found[1].join(["{first}", "{second}", _year(found[2])])
    if found := _DAY_MONTH.fullmatch(date):
        return found[1].join(["%d", _month(found[2]), _year(found[3])])
    if found := _MONTH_DAY.fullmatch(date):
        return f"{_month(found[1])} %d{found[2]} %Y"
    return None


def _time_format(parts: re.Match[str]) -> str:
    if not parts["joint"]:
        return ""
    seconds = (":%S" if parts["seconds"] else "") + (".%f" if parts["fraction"] else "")
    if parts["half"]:
        return f"{parts['joint']}%I:%M{seconds}{parts['half'][:-2]}%p"
    return f"{parts['joint']}%H:%M{seconds}"


def _year(digits: str) -> str:
    return "%Y" if len(digits) == 4 else "%y"


def _month(name: str) -> str:
    return "%b" if len(name) == 3 else "%B"
