"""What kind of model a --model names, told without loading it."""

import re
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.settings.urls import without_secrets

_FILES = {
    ".skops": "skops",
    ".onnx": "onnx",
    ".ubj": "xgboost",
    **dict.fromkeys([".pkl", ".pickle", ".joblib"], "pickle"),
    # A booster's .json or .txt is told from these by its content, as it is loaded.
    **dict.fromkeys([".json", ".csv", ".tsv", ".txt", ".xlsx"], "rules"),
}


def kind_of_model(spec: str) -> str:
    if spec.lower().startswith("sql:"):
        return "sql"
    if spec.lower().startswith(("http://", "https://")):
        return "http"
    if re.fullmatch(r".+\.py:[\w.]+", spec):
        return "script"
    if kind := _FILES.get(Path(spec).suffix.lower()):
        return kind
    if re.fullmatch(r"[\w.]+:[\w.]+", spec):
        return "module"
    raise InputError(
        f"--model: cannot tell what {without_secrets(spec)!r} is. Give sql:EXPRESSION, "
        "file.py:function, module:function, an http(s) URL, or a file that ends in .skops, .onnx, "
        ".joblib or .pkl; for XGBoost .json or .ubj; for LightGBM .txt; or for rules .json or .csv."
    )


def sql_of(spec: object) -> str | None:
    return spec[4:] if isinstance(spec, str) and kind_of_model(spec) == "sql" else None


def names_a_file(spec: str) -> bool:
    return kind_of_model(spec) not in ("sql", "http", "module")


def described(model: object) -> str:
    """The model as settings and messages give it."""
    if isinstance(model, str):
        return without_secrets(model)
    return f"<Python {getattr(model, '__qualname__', type(model).__qualname__)}>"
