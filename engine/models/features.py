"""Which columns a fitted model reads, as its library records them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from faircube.engine.errors import InputError, listed

# These take whatever columns they are given in the order given, whatever their names.
_POSITIONAL = {"lightgbm", "xgboost", "catboost", "statsmodels", "keras", "tf_keras", "torch"}
_NAMES = ("feature_names_in_", "feature_name", "feature_names", "feature_names_")
# What they call columns that had no names.
_STAND_IN = re.compile(r"Column_\d+|f?\d+")


def library_of(model: Any) -> str | None:
    """The library that the model comes from, if that reads columns by position."""
    # A statsmodels formula picks its columns by name.
    if getattr(getattr(model, "model", None), "formula", None) is not None:
        return None
    homes = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((home for home in homes if home in _POSITIONAL), None)


def feature_names(model: Any) -> tuple[str, ...] | None:
    """The columns that it was fitted on, in order. None if it does not say."""
    library = library_of(model)
    if library == "statsmodels":
        names = getattr(getattr(model, "model", None), "data", None)
        names = getattr(getattr(names, "orig_exog", None), "columns", None)
    else:
        found = (getattr(model, each, None) for each in _NAMES[: None if library else 1])
        names = next((each for each in found if each is not None), None)
    if names is None:
        return None
    names = tuple(map(str, names() if callable(names) else names))
    return None if library and all(map(_STAND_IN.fullmatch, names)) else names


def encoded_categories(model: Any, names: Sequence[str] | None = None) -> dict[str, Any]:
    """The categories of each column that reaches one of scikit-learn's encoders as it is."""
    if not type(model).__module__.startswith(("sklearn.", "imblearn.")):
        return {}
    names = names or feature_names(model) or ()
    if hasattr(model, "best_estimator_"):
        return encoded_categories(model.best_estimator_)
    if hasattr(model, "steps"):
        steps = (step for _, step in model.steps if not _only_fills(step))
        return encoded_categories(next(steps, None), names)
    if hasattr(model, "transformers_"):
        found = (encoded_categories(step) for _, step, _ in model.transformers_)
        return {name: trained for each in found for name, trained in each.items()}
    return dict(zip(names, getattr(model, "categories_", ()), strict=False))


def _only_fills(step: Any) -> bool:
    """Does it pass on every column, and every text as it is?"""
    fills = type(step).__name__ == "SimpleImputer" and not isinstance(step.missing_values, str)
    return fills and len(step.get_feature_names_out()) >= step.n_features_in_


def no_names(count: int | None) -> InputError:
    return InputError(
        f"--model was fitted on {f'{count} ' if count else ''}columns with no names. List them, in "
        "that order, with --model-inputs."
    )


def lacking_columns(names: Iterable[str]) -> InputError:
    return InputError(
        f"--model needs the columns {listed(sorted(names))}, which the records lack. "
        "Add them with --define, or rename them with --query."
    )
