"""Numbers as people write them: with separators, decimal commas, currency and percent signs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from faircube.sql import cleaning, quoting

_CURRENCY = r"US\$|R\$|USD|EUR|GBP|CHF|[$€£¥₹]"
_GAPS = " \u00a0\u202f"
_APOSTROPHES = "'\u2019"
_MINUS = "\u2212"
_PLAIN = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?", re.ASCII)
# A leading zero marks a code, such as a postcode, and so do more digits than a number can hold.
_CODE = re.compile(r"0\d+|\d{19,}", re.ASCII)


def _pattern(point: str) -> str:
    """A regular expression that Python and DuckDB read alike."""
    grouping = f"[{'.' if point == ',' else ','}{_GAPS}{_APOSTROPHES}]"
    whole = rf"0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}({grouping}\d{{3}}){{1,5}}"
    if point == ".":
        whole += r"|[1-9]\d?(,\d\d){1,6},\d{3}"
    body = rf"(({whole})([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d{{1,3}})?"
    before, after = f"(({_CURRENCY})[{_GAPS}]*)?", f"([{_GAPS}]*({_CURRENCY}|%))?"
    sign = f"[-+{_MINUS}]?"
    return rf"({sign}{before}|{before}{sign}){body}{after}|{before}\({before}{body}{after}\)"


_PATTERNS = {point: _pattern(point) for point in ".,"}
_COMPILED = {point: re.compile(form, re.ASCII) for point, form in _PATTERNS.items()}
_UNIT = re.compile(f"{_CURRENCY}|%")


def _points(example: str) -> tuple[str, ...]:
    return tuple(point for point, form in _COMPILED.items() if form.fullmatch(example))


@dataclass(frozen=True)
class Numbers:
    """What examples of every shape in a column say of it."""

    examples: Sequence[str]

    @cached_property
    def _readings(self) -> dict[str, tuple[str, ...]]:
        """For each example that can be a number, the decimal marks under which it is one."""
        return {example: points for example in self.examples if (points := _points(example))}

    @cached_property
    def are_present(self) -> bool:
        return bool(self._readings) and not any(map(_CODE.fullmatch, self.examples))

    @cached_property
    def are_all(self) -> bool:
        return len(self._readings) == len(set(self.examples))

    @cached_property
    def certain_points(self) -> set[str]:
        """The decimal marks that some value leaves no doubt of."""
        return {next(iter(points)) for points in self._readings.values() if len(points) == 1}

    @property
    def ambiguous(self) -> list[str]:
        """The values, such as 1.234, that are one number under each decimal mark."""
        both = (example for example, points in self._readings.items() if len(points) == 2)
        return sorted(example for example in both if "." in example or "," in example)

    @property
    def has_bare_integers(self) -> bool:
        return any("." not in example and "," not in example for example in self._readings)

    @property
    def units(self) -> set[str]:
        """The currencies; and % beside numbers that have none, which may be fractions."""
        found = set(_UNIT.findall("\n".join(self._readings)))
        bare = any("%" not in each and re.search("[1-9]", each) for each in self._readings)
        return found | {"none"} if "%" in found and bare else found

    @property
    def repeat_a_fraction(self) -> bool:
        """Are there values such as 2020.1 and 2020.10, which may be different codes?"""
        examples = set(self._readings)
        return any(
            f"{each}0" in examples and re.fullmatch(r"\d+\.\d*[1-9]", each) for each in examples
        )

    def under(self, point: str) -> list[str]:
        return [example for example, points in self._readings.items() if point in points]

    def are_whole(self, point: str) -> bool:
        fraction = re.compile(rf"[{point}]\d*[1-9]|\d[eE][-+\d]")
        return not any(map(fraction.search, self.under(point)))

    def plain_sql(self, cell: str, point: str) -> str:
        """The cell with its numbers written as SQL reads them, and other text as it is."""
        numbers = self.under(point)
        if all(_PLAIN.fullmatch(each) and (point == "." or "." not in each) for each in numbers):
            return cell
        marks = f"{_CURRENCY}|[%){'.' if point == ',' else ','}{_GAPS}{_APOSTROPHES}]"
        bare = f"REGEXP_REPLACE({cell}, {quoting.string(marks)}, '', 'g')"
        plain = f"TRANSLATE({bare}, '({_MINUS},', '--.')"
        if len(numbers) == len(set(self.examples)):
            return plain
        return f"CASE WHEN {cleaning.matches(cell, _PATTERNS[point])} THEN {plain} ELSE {cell} END"
