"""Numbers as people write them: with separators, decimal commas, currencies, % and minus signs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from faircube.engine.settings.currencies import ALSO_NAMES, CERTAIN, CURRENCIES, SYMBOLS
from faircube.sql import cleaning, quoting
from faircube.sql.cleaning import DASHES, GAPS, NIL

_APOSTROPHES = "'\u2018\u2019\u00b4"
_DASH, _GAP = f"[{DASHES}]", f"[{GAPS}]*"
# As in 1.234,- and 52'000.- and 500:- and 500/-.
_NO_CENTS = f"[.,:/]{_DASH}{{1,2}}"
_PLAIN = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?", re.ASCII)
_EVERYDAY = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d\d?)?", re.ASCII)
# A leading zero marks a code, such as a postcode, and so do more digits than a number can hold.
_CODE = re.compile(r"0\d+|\d{19,}", re.ASCII)
_DIGIT, _CENTLESS = re.compile("[0-9]"), re.compile(_NO_CENTS)
_WORD = re.compile(rf"S/|[^\d\s{SYMBOLS}+().,:/%{DASHES[1:]}-]*[{SYMBOLS}]?")
_SIDES = frozenset({"CR", "DR", "Cr", "Dr"})
_IN_NUMBERS = CURRENCIES | _SIDES | {"E", "e", *_APOSTROPHES}
_LOOSE_SIGN = re.compile(rf"[{DASHES[2:]}]|[-+{DASHES[1]}](\D|$)")
# The stop of kr. or Rs., and the same where it could be a decimal point.
_STOP, _STOP_OR_POINT = re.compile(r"[^\W\d]\.|/\."), re.compile(r"([^\W\d]+|S/)\.(\d+)[ )-]*$")
_LIKE_MONEY = re.compile(r"\d\D\d\d|^\W*\d{4}|\s\d{4}")


@dataclass(frozen=True)
class _Notation:
    """The forms of number that a column may hold. Python and DuckDB read its patterns alike.

    Attributes:
        sides: The words for credit and debit.
        is_loose: Forms that could also be codes, such as 12-, are numbers.
    """

    currencies: frozenset[str] = frozenset()
    sides: frozenset[str] = frozenset()
    is_loose: bool = False

    @property
    def currency(self) -> str:
        """With none, a pattern that matches nothing."""
        each = sorted(self.currencies, key=lambda unit: (-len(unit), unit))
        return "|".join(re.escape(x) + r"\.?" * (x[-1] not in SYMBOLS) for x in each) or r"\b\B"

    @property
    def minus_after(self) -> str:
        return f"({'|'.join([_DASH, *sorted(self.sides)])})"

    @property
    def zero(self) -> str:
        return f"({self.currency}){_GAP}{NIL}|{NIL}{_GAP}({self.currency})"

    def pattern(self, point: str) -> str:
        grouping = f"[{'.' if point == ',' else ','}{GAPS}{_APOSTROPHES}]"
        whole = rf"0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}({grouping}\d{{3}}){{1,5}}"
        if point == ".":
            whole += r"|[1-9]\d?(,\d\d){1,6},\d{3}"
        body = (
            rf"((({whole})([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d{{1,3}})?|({whole}){_NO_CENTS})"
        )
        before, after = f"(({self.currency}){_GAP})?", f"({_GAP}({self.currency}|%))?"
        sign = f"([+{DASHES[1:]}-]{_GAP})?" if self.is_loose else "[-+\u2212]?"
        owed = body if self.is_loose else rf"({whole})[{point}]\d\d"
        minus = _GAP + self.minus_after
        forms = (
            f"({sign}{before}|{before}{sign}){body}{after}",
            rf"{before}\({_GAP}{before}{body}{after}{_GAP}\){after}",
            f"{before}{owed}({minus}{after}|{after}{minus})",
            self.zero,
        )
        return "|".join(forms)


@cache
def _compiled(notation: _Notation) -> tuple[dict[str, re.Pattern[str]], re.Pattern[str]]:
    """A number under each decimal mark; and what holds a mark that divides no digits."""
    forms = {point: re.compile(notation.pattern(point), re.ASCII) for point in ".,"}
    return forms, re.compile(f"{notation.zero}|{notation.currency}|{_NO_CENTS}")


def _notation_of(examples: Sequence[str]) -> _Notation:
    """The loose forms are taken only if they leave no value with a digit unexplained."""
    others = [each for each in examples if not _PLAIN.fullmatch(each)]
    written = list(filter(_DIGIT.search, others))
    if not written and len(others) in (0, len(examples)):
        return _Notation()
    text = "\n".join(others)
    strict = _Notation(frozenset(unit for unit in CERTAIN if unit in text))
    # A few values show most columns of text for what they are.
    if written and not any(_words([each]) <= _IN_NUMBERS for each in written[:3]):
        return strict
    currencies, sides = _words(others) & CURRENCIES, _words(written) & _SIDES
    unlike_codes = {x for x in currencies - ALSO_NAMES if not (x.isalpha() and x.isupper())}
    strict = _Notation(strict.currencies | unlike_codes)
    # Alone, Cr is as likely to be India's crore.
    sides -= set() if "Dr" in sides else {"Cr"}
    may_be_names = (currencies or sides) and currencies <= ALSO_NAMES
    if may_be_names and not any(map(_LIKE_MONEY.search, examples)):
        return strict
    if not sides and currencies <= strict.currencies and not _LOOSE_SIGN.search(text):
        return strict
    loose = _Notation(frozenset(currencies), frozenset(sides), is_loose=True)
    forms = _compiled(loose)[0].values()
    return loose if all(any(form.fullmatch(x) for form in forms) for x in written) else strict


def _words(examples: Collection[str]) -> set[str]:
    return set(_WORD.findall("\n".join(examples))) - {""}


@dataclass(frozen=True)
class Numbers:
    """What examples of every shape in a column say of it. `zeros` are words that stand for 0."""

    examples: Sequence[str]
    zeros: Collection[str] = ()

    @cached_property
    def _notation(self) -> _Notation:
        return _notation_of(self.examples)

    @cached_property
    def _readings(self) -> dict[str, tuple[str, ...]]:
        """For each example that can be a number, the decimal marks under which it is one."""
        forms = _compiled(self._notation)[0]
        found: dict[str, tuple[str, ...]] = {}
        may_start_with_letter = bool(self._notation.currencies)
        for each in self.examples:
            # Plain numbers and plain words are spared the long patterns.
            if everyday := _EVERYDAY.fullmatch(each):
                found[each] = (".",) if everyday[1] else (".", ",")
            elif (may_start_with_letter or not each[:1].isalpha()) and (
                points := tuple(point for point, form in forms.items() if form.fullmatch(each))
            ):
                found[each] = points
        return found and found | dict.fromkeys(self.zeros, (".", ","))

    @cached_property
    def _bare(self) -> dict[str, str]:
        """Each number without the stops of "kr." and of "12.-". One with no digits is left out."""
        marks = _compiled(self._notation)[1]
        if not (
            self.zeros or self._notation.currencies or _CENTLESS.search("".join(self._readings))
        ):
            return dict(zip(self._readings, self._readings, strict=True))
        return {each: marks.sub("", each) for each in self._readings if _DIGIT.search(each)}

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
        marked = (each for each, bare in self._bare.items() if "." in bare or "," in bare)
        return sorted(each for each in marked if len(self._readings[each]) == 2)

    @property
    def has_bare_integers(self) -> bool:
        return any("." not in bare and "," not in bare for bare in self._bare.values())

    @property
    def may_group_by_points(self) -> bool:
        """Is it money such as 31.500 kr, which is seldom given to three decimal places?"""
        if self._notation.currencies <= {"$", "US$", "USD", "£", "GBP"}:
            return False
        return any("." in self._bare[each] for each in self.ambiguous)

    @property
    def units(self) -> set[str]:
        """The currencies; and % beside numbers that have none, which may be fractions."""
        found = set()
        if currencies := self._notation.currencies:
            found = {*{x.lower(): x for x in sorted(_words(self._readings) & currencies)}.values()}
        if any("%" in each for each in self._readings):
            bare = any("%" not in each and re.search("[1-9]", each) for each in self._readings)
            found |= {"%", "none"} if bare else {"%"}
        return found

    @property
    def sides(self) -> list[str]:
        """The words for credit and debit that occur."""
        return sorted(self._notation.sides)

    @property
    def has_doubtful_sign(self) -> bool:
        """Ledgers and banks differ on which side is negative. A marked one is, beside bare ones."""
        if len(self.sides) != 1:
            return bool(self.sides)
        return all(self.sides[0] in each for each in self._bare if re.search("[1-9]", each))

    @property
    def doubtful_stops(self) -> list[str]:
        """The values, such as USD.50, whose stop may end the currency or begin a fraction."""
        if not self._notation.currencies:
            return []
        stopped = {x: _STOP_OR_POINT.search(x) for x in self._readings if _STOP.search(x)}
        has_points = any("." in self._bare.get(x, "") for x in self.under(".") if x not in stopped)
        # A code such as USD takes no stop, unless a value such as USD.1,200 shows that it does.
        are_usual = not all(stopped.values())
        return [
            each
            for each, found in stopped.items()
            if found
            and (
                has_points
                or re.match(r"0\d", found[2])
                or (re.fullmatch("[A-Z]+", found[1]) and not are_usual)
            )
        ]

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
        return not any(fraction.search(self._bare.get(each, "")) for each in self.under(point))

    def plain_sql(self, cell: str, point: str) -> str:
        """The cell with its numbers written as SQL reads them, and other text as it is."""
        numbers, notation = self.under(point), self._notation
        if all(_PLAIN.fullmatch(each) and (point == "." or "." not in each) for each in numbers):
            return cell
        text = "\n".join(numbers)
        marks = [notation.currency] if notation.currencies else []
        marks += [_NO_CENTS] if _CENTLESS.search(text) else []
        marks.append(f"[%){'.' if point == ',' else ','}{GAPS}{_APOSTROPHES}]")
        plain = f"REGEXP_REPLACE({cell}, {quoting.string('|'.join(marks))}, '', 'g')"
        plain = f"TRANSLATE({plain}, '({DASHES[1:]},', '{'-' * len(DASHES)}.')"
        if re.search(rf"\d(?![eE]-)[^\d\n]*{notation.minus_after}", text):
            moved = quoting.string(f"^(.+){notation.minus_after}$")
            plain = rf"REGEXP_REPLACE({plain}, {moved}, '-\1')"
        branches = []
        if zeros := [each for each in numbers if not _DIGIT.search(each)]:
            branches.append(f"WHEN {cell} IN ({quoting.strings(zeros)}) THEN '0'")
        if len(numbers) < len(set(self.examples)):
            branches.append(f"WHEN {cleaning.matches(cell, notation.pattern(point))} THEN {plain}")
            plain = cell
        return f"CASE {' '.join(branches)} ELSE {plain} END" if branches else plain
