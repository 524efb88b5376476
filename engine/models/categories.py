"""A booster knows a category by its code: its place in the list that the training had."""

import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import polars as pl

from faircube.engine.errors import listed
from faircube.engine.models.model import TRUTHS, ModelFault
from faircube.engine.records.schema import Schema
from faircube.sql import quoting
from faircube.sql.columns import Column

BY_HAND = "give --model a function that prepares a frame as in training and calls the booster"


class Categories:
    """One feature's categories. With `notes`, a new value is noted and unknown; else refused."""

    def __init__(self, trained: Sequence[object], notes: list[str] | None = None) -> None:
        self.trained, self._notes = trained, notes
        self._exact = {str(each): code for code, each in enumerate(trained)}
        self._loose = {_loose(each): each for each in trained}
        self._by_number: dict[Decimal | None, list[int]] = {}
        for code, each in enumerate(trained):
            self._by_number.setdefault(_number(each), []).append(code)

    def code(self, value: object) -> int | None:
        """The training may have read a file's 1 as 1, 1.0 or '1'. Two texts must be equal."""
        number = _number(value)
        alike = [] if number is None else self._by_number.get(number, [])
        if isinstance(value, str):
            alike = [code for code in alike if not isinstance(self.trained[code], str)]
        if isinstance(value, str) or not alike:
            return self._exact.get(str(value), alike[0] if alike else None)
        if len(alike) > 1:
            both = listed(self.trained[code] for code in alike)
            raise ModelFault(
                f"has the categories {both}, and the records' {value} could be either. Read the "
                "column as text, with --verbatim"
            )
        return alike[0]

    def coded(self, column: pl.Series) -> pl.Series:
        values = column.drop_nulls().unique().sort()
        codes = [self.code(value) for value in values]
        if new := [value for value, code in zip(values, codes, strict=True) if code is None]:
            self._meet(column.name, new)
        if not codes:
            return column.cast(pl.Float64, strict=False)
        return column.replace_strict(values, pl.Series(codes, dtype=pl.Float64), default=None)

    def _meet(self, name: str, new: Sequence[object]) -> None:
        for value in new:
            if _loose(value) in self._loose:
                raise ModelFault(
                    f"knows {name} as {self._loose[_loose(value)]!r}, and the records have "
                    f"{value!r}. Change the spelling with --query"
                )
        if self._notes is None:
            raise ModelFault(
                f"was not trained on {listed(new, 3)} in {name}. Leave those records out with "
                "--where, or mark the value unknown with --missing"
            )
        start = f"{name} has values that the model was not trained on"
        if not any(note.startswith(start) for note in self._notes):
            self._notes.append(f"{start}, such as {listed(new, 3)}. It takes them as unknown.")


def category_types(source: Any) -> dict[str, Any]:
    """The category columns of a source that is a pandas frame."""
    kinds = source.dtypes.items() if hasattr(source, "iloc") else ()
    return {str(name): kind for name, kind in kinds if kind == "category"}


def distinct_values(schema: Schema, column: Column) -> list[Any]:
    known = f"FROM {schema.relation} WHERE {column.sql} IS NOT NULL"
    return [x for (x,) in schema.db.rows(f"SELECT DISTINCT {column.sql} {known} ORDER BY 1")]


def own_values(schema: Schema, column: Column) -> list[str]:
    """The column's values before cleaning, of those that it may have changed."""
    if (original := schema.originals.get(column.name)) is None:
        return []
    select = original.left_in[0] if original.left_in else schema.whole
    own = quoting.name(original.name)
    return [
        x for (x,) in schema.db.rows(f"SELECT DISTINCT {own} FROM ({select}) WHERE {own} <> ''")
    ]


def texts_among(trained: Iterable[object]) -> set[str]:
    return {str(each) for each in trained if isinstance(each, str)}


def _number(value: object) -> Decimal | None:
    try:
        number = Decimal(TRUTHS.get(str(value).lower(), str(value)))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _loose(value: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).rstrip(".")
