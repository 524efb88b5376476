"""LightGBM's boosters and their text files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from faircube.engine.errors import InputError, listed
from faircube.engine.extras import optional
from faircube.engine.models.booster import Booster, Output
from faircube.engine.models.categories import (
    BY_HAND,
    Categories,
    category_types,
    distinct_values,
    own_values,
)
from faircube.engine.models.features import feature_names
from faircube.engine.models.model import TRUTHS
from faircube.engine.records.schema import Schema
from faircube.sql.columns import Column

_OUTPUTS: dict[str, Output] = {
    "binary": "probability",
    "cross_entropy": "probability",
    "multiclass": "classes",
    "multiclassova": "classes",
}


def is_lightgbm(start: bytes) -> bool:
    return re.match(rb"tree\r?\nversion=", start) is not None


def read_lightgbm(file: Path) -> Any:
    text = file.read_text(encoding="utf-8")
    # On a file that is cut off, LightGBM ends the process.
    if "\nend of parameters" not in text:
        raise InputError(f"--model: {file.name} is cut off. Save or copy it again.")
    if "\npandas_categorical:" not in text and any(x.is_categorical for x in _features(text)):
        raise InputError(
            f"--model: {file.name} does not say what its categories were. If the records hold the "
            f"codes that it was trained on, load and save it in Python. If not, {BY_HAND}."
        )
    return optional("lightgbm", "lightgbm").Booster(model_str=text)


def lightgbm_booster(booster: Any, source: Any, schema: Schema) -> Booster:
    text = booster.model_to_string(num_iteration=1)
    objective = re.search(r"^objective=(\w+)", text, re.M)
    lists = [Categories(each, schema.notes) for each in booster.pandas_categorical or ()]
    return Booster(
        names=feature_names(booster),
        width=booster.num_feature(),
        spelled=lambda name: name.replace(" ", "_"),
        categories=partial(_placed, lists, _features(text), set(category_types(source)), schema),
        predict=booster.predict,
        output=_OUTPUTS.get(objective[1] if objective else "", "other"),
    )


@dataclass(frozen=True)
class _Feature:
    """What the training saw: a categorical feature's codes, another's range, or nothing of use."""

    is_categorical: bool
    seen: tuple[float, ...]

    def may_be_coded(self, lists: Sequence[Categories]) -> bool:
        codes = range(max((len(each.trained) for each in lists), default=0))
        return all(value.is_integer() and int(value) in codes for value in self.seen)


def _features(text: str) -> list[_Feature]:
    features = []
    for info in text.partition("\nfeature_infos=")[2].partition("\n")[0].split():
        is_categorical = info != "none" and not info.startswith("[")
        seen = () if info == "none" else map(float, info.strip("[]").split(":"))
        # -1 stands for every other category.
        features.append(
            _Feature(is_categorical, tuple(x for x in seen if x >= 0 or not is_categorical))
        )
    return features


def _placed(
    lists: list[Categories],
    features: list[_Feature],
    typed: set[str],
    schema: Schema,
    columns: Sequence[Column],
) -> dict[int, Categories]:
    """LightGBM keeps a list for each pandas category column, in order, but not whose it is.

    It need not be a categorical feature's: an ordered category is split as a number, and a column
    of plain numbers can be named as categorical.
    """
    possible = {at for at, feature in enumerate(features) if lists and feature.may_be_coded(lists)}
    evident = {
        at for at in possible if columns[at].name in typed or _has_words(schema, columns[at])
    }
    categorical = {at for at, feature in enumerate(features) if feature.is_categorical}
    places = evident if len(evident) == len(lists) else evident | (categorical & possible)
    bare = (columns[at] for at in sorted(categorical - places))
    if texts := [column.name for column in bare if _has_words(schema, column)]:
        raise InputError(
            f"--model was trained on codes for {listed(texts)}, and does not hold their "
            f"categories. Code them as in training with --query, or {BY_HAND}."
        )
    placed = dict(zip(sorted(places), lists, strict=False))
    is_sure = len(places) == len(lists)
    for at, each in placed.items():
        is_sure = is_sure and features[at].may_be_coded([each])
        if is_sure and features[at].seen:
            values = distinct_values(schema, columns[at])
            if set(own_values(schema, columns[at])).isdisjoint(each.trained):
                _check_overlap(columns[at], values, each)
            # Another feature could own this list, and this one hold plain numbers.
            if at not in evident and possible - places:
                is_sure = _are_categories(values, each, features[at])
    if not is_sure:
        raise InputError(
            "--model holds lists of categories without their columns' names, and the records do "
            "not settle whose they are. Give the records as a pandas frame with the category "
            f"types of the training, or {BY_HAND}."
        )
    return placed


def _has_words(schema: Schema, column: Column) -> bool:
    return column.is_text and any(x.lower() not in TRUTHS for x in distinct_values(schema, column))


def _check_overlap(column: Column, values: list[Any], categories: Categories) -> None:
    if values and all(categories.code(value) is None for value in values):
        raise InputError(
            f"--model knows none of the values of {column.name}: it has "
            f"{listed(categories.trained, 3)}, and the records have {listed(values, 3)}. Change "
            "them with --query."
        )


def _are_categories(values: list[Any], categories: Categories, feature: _Feature) -> bool:
    """Does the list account for more of the values than the codes do, or come to the same?"""
    codes, seen = [categories.code(value) for value in values], set(feature.seen)
    as_codes = [value if value in seen else None for value in values]
    return codes.count(None) < as_codes.count(None) or all(
        code == value or (code is None and value not in seen)
        for code, value in zip(codes, values, strict=True)
    )
