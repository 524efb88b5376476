"""Rule classifiers: train one with CPAR, list its rules, and correct those that discriminate.

A model is a rules file, a table of premise, class and confidence, or a fitted `Classifier`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from faircube import _options
from faircube._call import call as _call
from faircube._keywords import takes_options_of as _takes_options_of
from faircube.engine.commands import on_sources as _on_sources

if TYPE_CHECKING:
    from faircube._classifier import Classifier
    from faircube._result import Result

__all__ = ["Classifier", "correct", "show", "train"]


@_takes_options_of(_on_sources.RULES_TRAIN)
def train(source: object, **options: Unpack[_options.Train]) -> Result:
    """Learn rules. The result's `.model` is the classifier, and `.write("m.json")` its file."""
    return _call(_on_sources.RULES_TRAIN, source, options)


@_takes_options_of(_on_sources.RULES_SHOW)
def show(model: object, source: object = None, **options: Unpack[_options.Show]) -> Result:
    """List the rules, counted again in a source if one is given. `.sql` is the classifier."""
    return _call(_on_sources.RULES_SHOW, source, options, model=model)


@_takes_options_of(_on_sources.RULES_CORRECT)
def correct(model: object, source: object, **options: Unpack[_options.Correct]) -> Result:
    """Change discriminatory rules by the least that will do, and audit the output again."""
    return _call(_on_sources.RULES_CORRECT, source, options, model=model)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "Classifier":
            from faircube._classifier import Classifier

            return Classifier
        raise AttributeError(f"module 'faircube.rules' has no attribute {name!r}")
