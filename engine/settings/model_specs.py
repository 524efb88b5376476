"""What kind of model a --model names, told without loading it."""

import re
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.settings.urls import masked, without_secrets

_FILES = {
    ".skops": "skops",
    ".onnx": "onnx",
    # Content tells a booster from a pickle, whatever the file is called.
    **dict.fromkeys([".ubj", ".xgb", ".lgb", ".lgbm", ".bst", ".model"], "booster"),
    **dict.fromkeys([".pkl", ".pickle", ".joblib"], "pickle"),
    **dict.fromkeys([".json", ".csv", ".tsv", ".txt", ".xlsx"], "rules"),
}


def kind_of_model(spec: str) -> str:
    if spec.lower().startswith("sql:"):
        return "sql"
    if spec.lower().startswith(("http://", "https://")):
        return "http"
    if re.fullmatch(r".+\.py:[\w.]+", spec):
        return "script"
    kind = _FILES.get(Path(spec).suffix.lower())
    # In app:service.model, that is an attribute.
    if kind in (None, "booster") and re.fullmatch(r"[\w.]+:[\w.]+", spec):
        return "module"
    if kind:
        return kind
    raise InputError(
        f"--model: cannot tell what {masked(spec)!r} is. Give sql:EXPRESSION, "
        "file.py:function, module:function, an http(s) URL, or a file that ends in .skops, .onnx, "
        ".joblib or .pkl; for a booster .json, .ubj, .txt, .xgb, .lgb, .bst or .model; or for "
        "rules .json or .csv."
    )


def sql_of(spec: object) -> str | None:
    return spec[4:] if isinstance(spec, str) and kind_of_model(spec) == "sql" else None


def names_a_file(spec: str) -> bool:
    return kind_of_model(spec) not in ("sql", "http", "module")


def mentions(source: str, name: str) -> bool:
    """Does this condition or SQL have the name as a word of its own?"""
    return re.search(rf"(?<![\w']){re.escape(name)}(?![\w'])", source, re.IGNORECASE) is not None


def probability_column(prediction: str) -> str:
    """The name of a model's probability, given that of its label."""
    return f"{prediction}_probability"


def described(model: object) -> str:
    """The model as settings and messages give it."""
    if isinstance(model, str):
        return without_secrets(model)
    return f"<Python {getattr(model, '__qualname__', type(model).__qualname__)}>"
