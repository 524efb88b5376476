"""Python callables, and objects with `predict`, as models."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.models.booster import Booster, booster_model
from faircube.engine.models.booster_inputs import fed
from faircube.engine.models.categories import category_types, texts_among
from faircube.engine.models.features import encoded_categories, feature_names, library_of, no_names
from faircube.engine.models.lightgbm import lightgbm_booster
from faircube.engine.models.model import Model, second_class, trust_of
from faircube.engine.models.xgboost import xgboost_booster
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings


def python_model(thing: Any, settings: Settings, schema: Schema) -> Model:
    predict = getattr(thing, "predict", thing)
    if not callable(predict):
        raise InputError(
            f"--model: a {type(thing).__name__} cannot predict. Give a function of a frame, or an "
            "object with a `predict` method."
        )
    # A pipeline's bound `predict` has the same inputs and classes as the pipeline.
    owner = getattr(predict, "__self__", thing)
    is_predict = getattr(predict, "__name__", "") == "predict"
    classes = getattr(owner, "classes_", None) if is_predict else None
    patience = settings.modelling.model_timeout
    booster, is_wrapped = _booster(owner, settings, schema), hasattr(owner, "get_params")
    if booster and is_predict and not is_wrapped:
        return fed(booster_model(booster, patience), booster, settings, schema, is_wrapped=False)
    weighs = settings.probing.confidence and hasattr(thing, "predict_proba")

    def answer(given: Any) -> object:
        if not weighs:
            return predict(given)
        chances = np.asarray(thing.predict_proba(given))
        trust = trust_of(pl.Series(chances.max(axis=1)), chances.shape[1])
        return {"prediction": predict(given), "confidence": trust}

    def probability(given: Any) -> object:
        return second_class(pl.DataFrame(np.asarray(owner.predict_proba(given)), orient="row"))

    model = Model(
        answer=answer,
        patience=patience,
        chances=probability if hasattr(owner, "predict_proba") else None,
        labels=None if classes is None else tuple(np.asarray(classes).tolist()),
    )
    if booster and is_wrapped:
        return fed(model, booster, settings, schema, is_wrapped=True)
    return _with_frames(model, owner, settings)


def _booster(owner: Any, settings: Settings, schema: Schema) -> Booster | None:
    """The booster that this is, or that it wraps for scikit-learn."""
    library = library_of(owner)
    if library == "lightgbm" and hasattr(owner, "model_to_string"):
        return lightgbm_booster(owner, settings.data, schema)
    if library == "lightgbm" and hasattr(owner, "booster_"):
        return lightgbm_booster(owner.booster_, settings.data, schema)
    if library == "xgboost" and hasattr(owner, "save_raw"):
        return xgboost_booster(owner, settings.data, schema, schema.notes)
    if library == "xgboost" and hasattr(owner, "n_features_in_"):
        # The wrapper chooses its own rounds, so there is nothing to note.
        return xgboost_booster(owner.get_booster(), settings.data, schema, [])
    return None


def _with_frames(model: Model, owner: Any, settings: Settings) -> Model:
    inputs, library = feature_names(owner), library_of(owner)
    is_estimator, count = hasattr(owner, "get_params"), getattr(owner, "n_features_in_", None)
    if inputs is not None or not (library or (is_estimator and count is not None)):
        convert = _converter(settings, is_estimator or bool(library))
        known = {name: texts_among(each) for name, each in encoded_categories(owner).items()}
        # A file's 1 and 2 are read as numbers, which an encoder of '1' and '2' would not know.
        texts: Any = {name: pl.String for name, each in known.items() if each}
        return replace(
            model, inputs=inputs, categories=known, convert=lambda rows: convert(rows.cast(texts))
        )
    if not settings.modelling.model_inputs:
        raise no_names(count)
    return replace(model, convert=pl.DataFrame.to_numpy)


def _converter(settings: Settings, is_estimator: bool) -> Callable[[pl.DataFrame], Any]:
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
    kinds = category_types(source)

    def as_pandas(frame: pl.DataFrame) -> Any:
        converted = frame.to_pandas()
        for name in kinds.keys() & set(frame.columns):
            plain = {str(category): category for category in kinds[name].categories}
            texts = converted[name].astype(str).where(converted[name].notna())
            converted[name] = texts.map(plain).astype(kinds[name])
        return converted

    return as_pandas
