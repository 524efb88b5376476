"""Finds a booster's features among the records' columns, and gives it the numbers that it reads."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.extras import optional
from faircube.engine.models.booster import Booster
from faircube.engine.models.categories import Categories, texts_among
from faircube.engine.models.features import lacking_columns, no_names
from faircube.engine.models.model import Model, as_numbers
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import find_name


def fed(
    model: Model, booster: Booster, settings: Settings, schema: Schema, *, is_wrapped: bool
) -> Model:
    """The model, with the booster's inputs. scikit-learn's wrappers want a frame with names."""
    chosen = [x.name for x in schema.several(settings.modelling.model_inputs, "--model-inputs")]
    inputs = _inputs(booster, chosen, list(schema.columns))
    categories = booster.categories([schema.columns[name] for name in inputs])

    def convert(frame: pl.DataFrame) -> object:
        numbers = pl.DataFrame(
            [
                categories[place].coded(column) if place in categories else as_numbers(column)
                for place, column in enumerate(frame)
            ]
        )
        if is_wrapped and booster.names:
            return _named(numbers, booster.names, categories)
        return numbers.to_numpy(order="c")

    known = {inputs[place]: texts_among(each.trained) for place, each in categories.items()}
    numbers = set(inputs) - known.keys()
    return replace(model, inputs=inputs, convert=convert, categories=known, numbers=numbers)


def _inputs(booster: Booster, chosen: list[str], every: list[str]) -> tuple[str, ...]:
    if booster.names is None:
        if len(chosen) != booster.width:
            raise no_names(booster.width)
        return tuple(chosen)
    found = {
        name: _column(name, chosen, booster) or _column(name, every, booster)
        for name in booster.names
    }
    if lacking := [name for name, column in found.items() if column is None]:
        raise lacking_columns(lacking)
    [(column, times)] = Counter(found.values()).most_common(1)
    if times > 1:
        both = listed(name for name in found if found[name] == column)
        raise InputError(
            f"--model needs {both}, and only the column {column!r} is like them. Give each its "
            "own column with --query."
        )
    return tuple(map(str, found.values()))


def _column(feature: str, columns: list[str], booster: Booster) -> str | None:
    alike = [name for name in columns if booster.spelled(name) == feature]
    if len(alike) > 1:
        raise InputError(
            f"--model needs {feature!r}, which is how it would spell each of {listed(alike)}. "
            "List the columns that it was trained on with --model-inputs."
        )
    return alike[0] if alike else find_name(feature, columns)


def _named(
    numbers: pl.DataFrame, names: Sequence[str], categories: Mapping[int, Categories]
) -> Any:
    if not find_spec("pandas"):
        return numbers.rename(dict(zip(numbers.columns, names, strict=True)))
    pandas = optional("pandas", "models")
    frame = pandas.DataFrame(numbers.to_numpy(), columns=list(names))
    for place, each in categories.items():
        codes = numbers.to_series(place).fill_null(-1).cast(pl.Int32).to_numpy()
        frame[names[place]] = pandas.Categorical.from_codes(codes, each.trained)
    return frame
