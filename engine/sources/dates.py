"""Dates in their usual spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from faircube.sql import quoting

ORDERS = ("dmy", "mdy")

_TIME = re.compile(
    r"(?P<date>.*?)(?:(?P<joint>T|,? )\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,6})?)?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone>Z| ?[-+]\d\d(:?\d\d)?)?)?",
    re.ASCII | re.DOTALL,
)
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

    @classmethod
    def of(cls, examples: Sequence[str]) -> Dates | None:
        """None unless every example has the shape of a date."""
        formats, zones = set(), set()
        for example in examples:
            parts = _TIME.fullmatch(example)
            if parts is None or (day := _date_format(parts["date"])) is None:
                return None
            formats.add(day + _time_format(parts))
            zones.add(bool(parts["zone"]))
        if len(zones) != 1:
            return None
        # %Y also takes two digits, so it must be tried last.
        ordered = sorted(formats, key=lambda form: (form.startswith("%Y"), "%Y" in form, form))
        return cls(tuple(ordered), zones.pop())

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

    def sql(self, cell: str, order: str) -> str:
        """NULL where the cell is no such date."""
        if self.has_zone:
            return f"TIMEZONE('UTC', TRY_CAST({cell} AS TIMESTAMPTZ))"
        first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
        formats = quoting.strings(form.format(first=first, second=second) for form in self.formats)
        parsed = f"TRY_STRPTIME({cell}, [{formats}])"
        return parsed if self.has_time else f"CAST({parsed} AS DATE)"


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
