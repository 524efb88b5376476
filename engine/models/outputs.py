"""How the settings use a model's outputs: its label, and its probability."""

from contextlib import suppress
from dataclasses import replace

from faircube.engine.errors import InputError, listed
from faircube.engine.models.model import Model
from faircube.engine.settings.model_specs import mentions, probability_column
from faircube.engine.settings.settings import Settings


def is_used(name: str, settings: Settings) -> bool:
    return any(mentions(source, name) for source in _sources(settings))


def decided_column(settings: Settings) -> str:
    """The output on which the decision is written."""
    label, roles = settings.modelling.model_column, settings.roles
    chance = probability_column(label)
    sides = (roles.adverse, roles.favourable)
    return chance if any(side and mentions(side, chance) for side in sides) else label


def of_probability(model: Model, settings: Settings, notes: list[str]) -> Model:
    """The same model, answering with the probability of the second of its two classes."""
    name = probability_column(settings.modelling.model_column)
    if model.chances is None:
        raise InputError(
            f"{name}: this model gives no probabilities. That takes `predict_proba`, an ONNX "
            "file's second output, or a booster with a logistic objective. If it returns a score, "
            f"use {settings.modelling.model_column} itself."
        )
    if model.labels and len(model.labels) != 2:
        raise InputError(
            f"{name} is for two classes, and the model has {listed(model.labels)}. Give a "
            "function that returns the probability that you want."
        )
    which = f"the class {model.labels[1]!r}" if model.labels else "its second class"
    notes.append(f"{name} is the model's probability of {which}.")
    return replace(model, answer=model.chances, labels=None, recipe=None, is_probability=True)


def cut_offs(settings: Settings) -> list[float]:
    """The numbers between 0 and 1 at which the settings divide the model's label."""
    from faircube.sql.user_sql import UnreadableSQLError, bounds_on

    name, found = settings.modelling.model_column, []
    for source in _sources(settings):
        if mentions(source, name) and (
            "<" in source or ">" in source or mentions(source, "between")
        ):
            with suppress(UnreadableSQLError):
                found += bounds_on(source, name)
    return [bound for bound in found if 0 < bound < 1]


def _sources(settings: Settings) -> list[str]:
    roles, source = settings.roles, settings.source
    defined = (entry.partition("=")[2] for entry in source.define)
    named = (roles.adverse, roles.favourable, *settings.scoring.score)
    return [each for each in (*named, *source.where, *defined) if each]
