"""Rule classifiers: train one with CPAR, list its rules, and correct those that discriminate.

A model is a rules file, a table of premise, class and confidence, or a fitted `Classifier`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from faircube.engine import running as _running
from faircube.engine.settings import commands as _commands
from faircube.engine.settings import keywords as _keywords

if TYPE_CHECKING:
    from faircube.engine.result import Result
    from faircube.engine.rules.classifier import Classifier

__all__ = ["Classifier", "correct", "show", "train"]


@_keywords.takes_options_of(_commands.RULES_TRAIN)
def train(source: object, **options: Any) -> Result:
    """Learn rules. The result's `.model` is the classifier, and `.write("m.json")` its file."""
    return _running.run(_keywords.python_settings(_commands.RULES_TRAIN, source, options))


@_keywords.takes_options_of(_commands.RULES_SHOW)
def show(model: object, source: object = None, **options: Any) -> Result:
    """List the rules, counted again in a source if one is given. `.sql` is the classifier."""
    options["model"] = model
    return _running.run(_keywords.python_settings(_commands.RULES_SHOW, source, options))


@_keywords.takes_options_of(_commands.RULES_CORRECT)
def correct(model: object, source: object, **options: Any) -> Result:
    """Change discriminatory rules by the least that will do, and audit the output again."""
    options["model"] = model
    return _running.run(_keywords.python_settings(_commands.RULES_CORRECT, source, options))


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "Classifier":
            from faircube.engine.rules.classifier import Classifier

            return Classifier
        raise AttributeError(f"module 'faircube.rules' has no attribute {name!r}")
