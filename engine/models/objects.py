"""Python callables, and objects with `predict`, as models."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.models.features import feature_names, library_of
from faircube.engine.models.model import Model, second_class, trust_of
from faircube.engine.settings.settings import Settings


def python_model(thing: Any, settings: Settings) -> Model:
    predict = getattr(thing, "predict", thing)
    if not callable(predict):
        raise InputError(
            f"--model: a {type(thing).__name__} cannot predict. Give a function of a frame, or an "
            "object with a `predict` method."
        )
    # A pipeline's bound `predict` has the same inputs and classes as the pipeline.
    owner = getattr(predict, "__self__", thing)
    inputs, classes = feature_names(owner), getattr(owner, "classes_", None)
    if getattr(predict, "__name__", "") != "predict":
        classes = None
    is_estimator = hasattr(owner, "get_params")
    library = library_of(owner)
    by_position = inputs is None and (
        library or (is_estimator and hasattr(owner, "n_features_in_"))
    )
    if by_position and not settings.modelling.model_inputs:
        count = f"{owner.n_features_in_} " if hasattr(owner, "n_features_in_") else ""
        raise InputError(
            f"--model was fitted on {count}columns with no names. List them, in that order, with "
            "--model-inputs."
        )
    convert: Callable[[pl.DataFrame], Any] = pl.DataFrame.to_numpy
    if not by_position:
        convert = _converter(settings, is_estimator or bool(library), library == "lightgbm")
    weighs = settings.probing.confidence and hasattr(thing, "predict_proba")

    def answer(given: Any) -> object:
        if not weighs:
            return predict(given)
        chances = np.asarray(thing.predict_proba(given))
        trust = trust_of(pl.Series(chances.max(axis=1)), chances.shape[1])
        return {"prediction": predict(given), "confidence": trust}

    def probability(given: Any) -> object:
        return second_class(pl.DataFrame(np.asarray(owner.predict_proba(given)), orient="row"))

    return Model(
        answer=answer,
        convert=convert,
        patience=settings.modelling.model_timeout,
        inputs=inputs,
        chances=probability if hasattr(owner, "predict_proba") else None,
        respells_inputs=library == "lightgbm",
        labels=None if classes is None else tuple(np.asarray(classes).tolist()),
    )


def _converter(
    settings: Settings, is_estimator: bool, wants_categories: bool
) -> Callable[[pl.DataFrame], Any]:
    """The database holds categories as text, so a frame's own categorical types are put back."""
    source: Any = settings.data
    from_pandas = hasattr(source, "iloc")
    usual = "pandas" if from_pandas or (is_estimator and find_spec("pandas")) else "polars"
    if (settings.modelling.model_frame or usual) == "polars":
        schema = source.collect_schema() if hasattr(source, "collect_schema") else {}
        kinds = {name: kind for name, kind in schema.items() if kind in (pl.Enum, pl.Categorical)}
        return lambda frame: frame.cast({n: kinds[n] for n in frame.columns if n in kinds})
    for module in ("pandas", "pyarrow"):
        optional(module, "models")
    kinds = {n: k for n, k in source.dtypes.items() if k == "category"} if from_pandas else {}

    def as_pandas(frame: pl.DataFrame) -> Any:
        converted = frame.to_pandas()
        for name in kinds.keys() & set(frame.columns):
            plain = {str(category): category for category in kinds[name].categories}
            converted[name] = converted[name].astype(str).map(plain).astype(kinds[name])
        for column in frame if wants_categories else ():
            if column.dtype == pl.String:
                converted[column.name] = converted[column.name].astype("category")
        return converted

    return as_pandas
