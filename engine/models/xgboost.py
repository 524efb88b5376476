"""XGBoost's boosters and their JSON and UBJSON files."""

import json
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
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
from faircube.engine.records.schema import Schema
from faircube.sql.columns import Column

_OUTPUTS: dict[str, Output] = {
    "binary:logistic": "probability",
    "reg:logistic": "probability",
    "multi:softprob": "classes",
}


def is_xgboost(start: bytes) -> bool:
    """Its JSON, or the same in UBJSON, where a key comes after its length."""
    text = rb'\s*\{\s*("version"\s*:[^\]]*\]\s*,\s*)?"learner"\s*:'
    return re.match(text + rb"|\{[iUIlL]\0*\x07learner", start) is not None


def read_xgboost(file: Path) -> Any:
    xgboost = optional("xgboost", "xgboost")
    try:
        # Given a path, it would go by the suffix.
        return xgboost.Booster(model_file=bytearray(file.read_bytes().lstrip()))
    # Its message is a trace of its own stack, or bytes of the file that are not text.
    except ValueError as error:
        raise InputError(
            f"--model: XGBoost {xgboost.__version__} cannot read {file.name}. It may be damaged, "
            "or from a later version. Save it again with `save_model`."
        ) from error


def xgboost_booster(booster: Any, source: Any, schema: Schema, notes: list[str]) -> Booster:
    xgboost = optional("xgboost", "xgboost")
    learner = json.loads(booster.save_raw("json"))["learner"]
    names, types = feature_names(booster), booster.feature_types
    rounds = _rounds(booster, notes)

    def categories(columns: Sequence[Column]) -> dict[int, Categories]:
        # With no notes, a new category is refused. XGBoost itself may take it for another.
        found = {
            at: Categories(_decoded(stored, columns[at], source, schema))
            for at, stored in enumerate(_stored_categories(learner))
            if stored["values"]
        }
        # Fitted on a bare matrix, it was given codes, as it will be now.
        lost = [
            column.name
            for at, (column, kind) in enumerate(zip(columns, types or (), strict=False))
            if kind == "c" and at not in found and (booster.feature_names or column.is_text)
        ]
        if lost:
            raise InputError(
                f"--model does not hold the categories of {listed(lost)}. Train it on a frame with "
                f"XGBoost 3.1 or later, which keeps them, or {BY_HAND}."
            )
        return found

    def predict(matrix: Any) -> Any:
        rows = xgboost.DMatrix(matrix, feature_names=booster.feature_names, feature_types=types)
        return booster.predict(rows, iteration_range=(0, rounds))

    return Booster(
        names=names,
        width=booster.num_features(),
        categories=categories,
        predict=predict,
        output=_OUTPUTS.get(learner["objective"]["name"], "other"),
    )


def _rounds(booster: Any, notes: list[str]) -> int:
    """After early stopping, a Booster uses all its rounds, and an estimator stops at the best."""
    best, every = booster.attr("best_iteration"), booster.num_boosted_rounds()
    if best is None or int(best) + 1 >= every:
        return 0
    rounds = int(best) + 1 if booster.attr("scikit_learn") else every
    like = "the estimator that saved it" if rounds < every else "a Booster"
    notes.append(
        f"The model's best round was {int(best) + 1} of {every}. It predicts with {rounds}, as "
        f"{like} does."
    )
    return rounds


def _stored_categories(learner: Any) -> Any:
    trees = learner["gradient_booster"]
    return trees.get("gbtree", trees)["model"].get("cats", {}).get("enc", ())


def _decoded(stored: Any, column: Column, source: Any, schema: Schema) -> list[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    text, offsets = bytes(value % 256 for value in stored["values"]), stored["offsets"]
    names = [text[start:end].decode(errors="replace") for start, end in pairwise(offsets)]
    # From pandas, XGBoost 3.2 counts characters but keeps that many bytes. So the first name that
    # is not ASCII is cut short, those after it are shifted, and the last are lost.
    first = next((name for name in names if not name.isascii()), None)
    if first is None or first in (*distinct_values(schema, column), *own_values(schema, column)):
        return names
    kind = category_types(source).get(column.name)
    own = [] if kind is None else [str(name) for name in kind.categories]
    if [0, *accumulate(map(len, own))] == offsets and "".join(own).encode().startswith(text):
        return own
    raise InputError(
        f"--model may not hold the categories of {column.name} whole, since XGBoost can garble "
        "those that are not ASCII. Give the records as a pandas frame with the category types of "
        f"the training, or {BY_HAND}."
    )
