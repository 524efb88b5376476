"""The interface of a model."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from faircube.engine.errors import listed

# A text file's true and false are read as text, where a model's training had them as numbers.
TRUTHS = {"true": "1", "false": "0"}


class ModelFault(Exception):
    """The message completes "the model ...", and needs no exception's name before it."""


def too_slow(seconds: float) -> ModelFault:
    return ModelFault(
        f"gave no answer in {seconds:g} s. Raise --model-timeout, or lower --batch-size"
    )


@dataclass(frozen=True, kw_only=True)
class Model:
    """A classifier of any kind, ready to be asked.

    `answer` gives a frame's predictions: a sequence, or columns `prediction` and `confidence`.
    `inputs` and `labels` are the columns that it reads and the answers that it can give, where the
    model itself says so. `patience` is the seconds after which a batch has hung, or 0 for never.
    """

    answer: Callable[[Any], object]
    patience: float
    # Makes a frame into what `answer` takes, while the model is busy with an earlier one.
    convert: Callable[[pl.DataFrame], object] = lambda frame: frame
    inputs: tuple[str, ...] | None = None
    labels: tuple[object, ...] | None = None
    # An expression has no way to fail quietly, so any label of its own is a real one.
    is_sql: bool = False
    # SQL that gives the same answers, for a recount.
    recipe: str | None = None
    batch: int = 50_000
    # Takes what `answer` does, and gives each record's probability of the second class.
    chances: Callable[[Any], object] | None = None
    is_probability: bool = False
    # Where the model says so: the texts that it knows in an input, and those it takes as numbers.
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)
    numbers: Collection[str] = ()
    # For each input that cleaning changed, the hidden column that it is given in its place.
    own_columns: Mapping[str, str] = field(default_factory=dict)


def as_numbers(column: pl.Series) -> pl.Series:
    """An input as 64-bit floats, for a model that takes nothing else."""
    if column.dtype == pl.String:
        numbers = column.str.to_lowercase().replace(TRUTHS).cast(pl.Float64, strict=False)
    elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
        numbers = column
    else:
        numbers = column.clear(len(column))
    if len(lost := column.filter(numbers.is_null() & column.is_not_null())):
        raise ModelFault(
            f"takes {column.name} as a number, which {listed(lost[:1])} is not. Code the column as "
            "in training with --query, or mark that value unknown with --missing"
        )
    return numbers.cast(pl.Float64)


def likeliest_class(chances: Any) -> dict[str, object]:
    """The answers in a matrix of probabilities. Classes are numbered from 0."""
    trust = trust_of(pl.Series(chances.max(axis=1)), chances.shape[1])
    return {"prediction": chances.argmax(axis=1), "confidence": trust}


def second_class(chances: pl.DataFrame) -> pl.Series:
    if chances.width != 2:
        raise ModelFault(f"gave probabilities for {chances.width} classes, and not for two")
    return chances.to_series(1)


def trust_of(chance: pl.Series, classes: int) -> pl.Series:
    """The chosen class's probability as a confidence: 0 for a toss-up and 1 for certainty."""
    return ((classes * chance.cast(pl.Float64) - 1) / max(classes - 1, 1)).clip(0, 1)
