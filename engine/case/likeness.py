"""What makes two records a pair: the columns that must match, and the factors of --better."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Any

from faircube.engine.errors import InputError, listed
from faircube.engine.models.gower import column_weights
from faircube.engine.records.binning import IDENTIFIER_NAME
from faircube.engine.records.schema import Schema
from faircube.engine.result.case import Case
from faircube.engine.settings.role_hints import is_code
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.value_counts import FEW_VALUES

_FACTOR = re.compile(r"(.+?)=\s*(lower|higher)\s*(?:,|$)", re.IGNORECASE)
_YES, _NO = "'yes', 'y', 'true', 't'", "'no', 'n', 'false', 'f'"
_NUMBER = r"(\d[\d,]*(?:\.\d+)?)\s*(k\b)?"
_BELOW = r"^(<|≤|under|below|less than|up to)|or (less|fewer|under|younger)$"
_ABOVE = r"^(>|≥|over|above|more than)|(\+|(or|and) (more|over|above|older))$"
_NO_UNIT = rf"{_BELOW}|{_ABOVE}|{_NUMBER}|\bto\b|s\b|\W"
_MOST_BANDS = 200
_NUMBERS = ("integer", "real", "mixed")


@dataclass(frozen=True)
class Factor:
    """A column of --better. `value` is SQL that puts its values in order."""

    column: Column
    better: str
    value: str
    is_banded: bool = False

    @property
    def words(self) -> str:
        if self.column.kind in ("boolean", "text") and not self.is_banded:
            better = "no" if self.better == "lower" else "yes"
        elif self.column.kind in ("date", "timestamp"):
            better = "earlier" if self.better == "lower" else "later"
        else:
            better = self.better
        return f"{self.column.name} ({better} is better)"


@dataclass(frozen=True)
class Likeness:
    """The compared columns, each in its part, and their weights in the distance."""

    categories: list[Column]
    numbers: list[Column]
    factors: list[Factor]
    weights: dict[str, float]
    # Neither the case nor --better named a column, so all were taken but the identifiers.
    is_guessed: bool

    @property
    def keys(self) -> list[str]:
        """SQL for each value that the two records of a pair must share."""
        ordered = [*self.numbers, *(factor.column for factor in self.factors)]
        banded = {factor.column: factor.value for factor in self.factors if factor.is_banded}
        return [
            *(column.as_number for column in self.categories),
            *(quoting.indicator(f"{column.sql} IS NULL") for column in ordered),
            *(
                f"CASE WHEN {banded.get(column, column.as_number)} IS NULL THEN {column.sql} END"
                for column in (*self.categories, *ordered)
                if column.kind == "mixed" or column in banded
            ),
        ]


def likeness_of(
    case: Case,
    row: Mapping[str, Any],
    schema: Schema,
    better: Sequence[str],
    distances: Sequence[str],
) -> Likeness:
    about = case.manifest.about
    roles = " ".join(
        [row["protected"], case.recount.amount or case.recount.adverse, case.recount.weight or ""]
    )
    factors = _factors(better, roles, schema)
    named = [factor.column for factor in factors]
    is_chosen = bool(about.controls or about.search)
    # With nothing searched or controlled, the case lists every column for want of a choice.
    others = [schema.columns[name] for name in about.compared if is_chosen or not factors]
    others = [column for column in others if column not in named and column.kind != "nested"]
    weights = column_weights(distances, [*others, *named], schema)
    is_guessed = not (is_chosen or factors)
    categories, numbers = [], []
    for column in (column for column in others if column.name in weights):
        spread = _Spread.of(column, schema)
        if is_guessed and spread.is_identifier:
            del weights[column.name]
        elif spread.is_category:
            categories.append(column)
        else:
            numbers.append(column)
    if not weights:
        raise InputError(
            "--comparators: no column is left by which records could be alike. Name some with "
            "--better, or save the case with --control."
        )
    return Likeness(categories, numbers, factors, weights, is_guessed)


@dataclass(frozen=True)
class _Spread:
    """A column's values over the whole case, so that all its findings are paired alike."""

    column: Column
    known: int
    distinct: int
    fractions: int

    @classmethod
    def of(cls, column: Column, schema: Schema) -> "_Spread":
        x = column.as_number
        is_fraction = f"{x} <> FLOOR({x})" if column.kind in ("real", "mixed") else "1 = 0"
        [counts] = schema.db.rows(
            f"SELECT COUNT({x}) AS known, COUNT(DISTINCT {x}) AS n_values, "
            f"COUNT(CASE WHEN {is_fraction} THEN 1 END) AS fractions FROM records"
        )
        return cls(column, *map(int, counts))

    @property
    def repeats(self) -> bool:
        return self.known >= 2 * self.distinct

    @property
    def is_identifier(self) -> bool:
        name = self.column.name
        is_label = self.column.kind == "text" or IDENTIFIER_NAME.search(name) or is_code(name)
        return bool(is_label) and not self.fractions and not self.repeats

    @property
    def is_category(self) -> bool:
        if self.column.kind not in _NUMBERS:
            return self.column.kind in ("text", "boolean")
        # In a small file even amounts are few, but they do not repeat.
        is_few = self.distinct <= FEW_VALUES and self.repeats
        return not self.fractions and (is_few or is_code(self.column.name))


def _factors(entries: Sequence[str], roles: str, schema: Schema) -> list[Factor]:
    ways: dict[Column, str] = {}
    for entry in entries:
        if _FACTOR.sub("", entry).strip() or not _FACTOR.search(entry):
            raise InputError(f"--better {entry}: write COLUMN=lower or COLUMN=higher.")
        for names, way in _FACTOR.findall(entry):
            for column in schema.several([names.strip()], "--better"):
                if column.sql in roles:
                    raise InputError(
                        f"--better: {column.name} gives the group, the decision or the weight, "
                        "so it cannot be a factor. Leave it out."
                    )
                if ways.setdefault(column, way.lower()) != way.lower():
                    raise InputError(f"--better: {column.name} is given as both lower and higher.")
    banded = {column: _banded(column, schema) for column in ways}
    return [
        Factor(column, way, banded[column] or _ordered(column, schema), bool(banded[column]))
        for column, way in ways.items()
    ]


def _banded(column: Column, schema: Schema) -> str | None:
    """SQL that puts bands such as `<20%` and `20%-<30%` in order, among any plain numbers."""
    if column.kind not in ("text", "mixed"):
        return None
    number = column.as_number if column.kind == "mixed" else "NULL"
    words = schema.db.rows(
        f"SELECT DISTINCT {column.as_text} AS word FROM records WHERE {column.sql} IS NOT NULL "
        f"AND {number} IS NULL ORDER BY word LIMIT {_MOST_BANDS}"
    )
    bands = sorted((band, word) for (word,) in words if (band := _band(word)))
    overlap = any(one[1] > other[0] for (one, _), (other, _) in pairwise(bands))
    # `6-12 months` does not come after `1-2 years`.
    units = {re.sub(_NO_UNIT, "", word.strip().lower()) for _, word in bands} - {""}
    if overlap or len(units) > 1:
        return None
    if not bands or (column.kind == "text" and 2 * len(bands) <= len(words)):
        return None
    # A band lies just inside an edge, so that it ties with no number.
    places = (
        f"WHEN {quoting.string(word)} THEN {high - 1e-6 if low == -inf else low + 1e-6:.16e}"
        for (low, high), word in bands
    )
    return f"CASE {column.as_text} {' '.join(places)} ELSE {number} END"


def _band(word: str) -> tuple[float, float] | None:
    """Read a band's two ends."""
    said = word.strip().lower()
    if re.search(r"(^|[-<>=≤≥(\[,]|to|under|below|than|over|above)\s*[-\u2212]\d", said):
        return None  # A minus sign, which is too like the dash between two ends.
    ends = [float(x.replace(",", "")) * (1000 if k else 1) for x, k in re.findall(_NUMBER, said)]
    if len(ends) == 2 and ends[0] < ends[1] and re.search(r"\d[^\d]*(-|\u2013|to|,\s)", said):
        return ends[0], ends[1]
    if len(ends) == 1 and re.search(_BELOW, said):
        return -inf, ends[0]
    return (ends[0], inf) if len(ends) == 1 and re.search(_ABOVE, said) else None


def _ordered(column: Column, schema: Schema) -> str:
    """SQL for a factor's place in its order, in which no is lower than yes."""
    if column.kind == "boolean":
        return quoting.indicator(column.sql)
    if column.kind not in ("text", "nested"):
        return column.as_number
    text = f"LOWER({column.as_text})"
    words = schema.db.rows(
        f"SELECT DISTINCT {column.as_text} AS word FROM records "
        f"WHERE {text} NOT IN ({_YES}, {_NO}) ORDER BY word LIMIT 4"
    )
    if words:
        raise InputError(
            f"--better: {column.name} holds text with no order, such as "
            f"{listed((word for (word,) in words), 3)}. To match on it, save the case with "
            f"--control {column.name} and leave it out of --better. To rank it, save the case with "
            f'--define "grade=CASE {column.name} WHEN ... THEN 1 ELSE 2 END" and name that.'
        )
    return quoting.indicator(f"{text} IN ({_YES})")
