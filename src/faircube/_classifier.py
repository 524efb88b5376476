"""The rule classifier for Python, in the manner of scikit-learn."""

import os
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from faircube._keywords import python_settings
from faircube.engine.commands.on_sources import RULES_TRAIN
from faircube.engine.commands.source import open_locally
from faircube.engine.errors import InputError
from faircube.engine.files import check_destination, local_path, written_whole
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.rules_file import read_rules, rules_text
from faircube.engine.models.ruleset import RuleSet, chances_of
from faircube.engine.progress import silent
from faircube.engine.records.records import Population
from faircube.engine.rules.labels import labelled
from faircube.engine.rules.learner import mined
from faircube.engine.rules.rule_list import rule_table
from faircube.engine.sources.frames import with_values
from faircube.engine.stats.tables import Floats
from faircube.sql import quoting


class Classifier:
    """A CPAR classifier. Its keywords are those of `faircube.rules.train`, such as `decay`."""

    def __init__(self, **options: Any) -> None:
        if options.keys() & {"holdout", "output", "format", "where"}:
            raise InputError("holdout, where, output and format are for faircube.rules.train.")
        python_settings(RULES_TRAIN, None, options)
        self._options = options
        self._rules: RuleSet | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a rules file, or a table of premise, class and confidence."""
        return cls._of(read_rules(local_path(path)))

    @classmethod
    def _of(cls, ruleset: RuleSet) -> Self:
        classifier = cls()
        classifier._rules = ruleset
        return classifier

    def fit(self, X: object, y: Any = None) -> Self:
        """Learn from a source. `y` is a column's name, or one class for each row of a frame."""
        target = self._options.get("target") if y is None else y
        if target is None:
            raise InputError("fit needs the classes: a column's name, or one for each row.")
        if not isinstance(target, str):
            X, target = with_values(X, y, str(getattr(y, "name", None) or "class"))
        settings = python_settings(RULES_TRAIN, X, {**self._options, "target": target})
        with open_locally(settings, silent) as schema:
            column = schema.column(target, "target")
            self._rules = mined(
                labelled(Population.of(schema, settings), column), column, settings, silent
            )
        return self

    def predict(self, X: object) -> NDArray[Any]:
        """The class of each row, in the source's order."""
        labels: NDArray[Any] = np.array(self._fitted.classes)[self._scores(X).argmax(axis=1)]
        return labels

    def predict_proba(self, X: object) -> Floats:
        """Each class's mean score, scaled to add up to 1, in the order of `classes_`.

        These rank the classes, and are not calibrated probabilities.
        """
        return chances_of(self._scores(X))[:, np.argsort(self._fitted.classes)]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a rules file."""
        check_destination(local_path(path), ())
        with written_whole(local_path(path)) as draft:
            draft.write_text(rules_text(self._fitted), encoding="utf-8")

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in sorted order."""
        return np.sort(self._fitted.classes)

    @property
    def rules_(self) -> pl.DataFrame:
        """The rules, with their counts and scores."""
        return rule_table(self._fitted)

    @property
    def _fitted(self) -> RuleSet:
        if self._rules is None:
            raise InputError("This classifier has no rules yet. Call fit or Classifier.load.")
        return self._rules

    def _scores(self, source: object) -> Floats:
        ruleset, settings = self._fitted, python_settings(RULES_TRAIN, source, self._options)
        with open_locally(settings, silent, in_order=True) as schema:
            applied = Applied.to(ruleset, schema)
            rows = schema.db.frame(
                f"SELECT {quoting.names(applied.inputs)} FROM ({applied.schema.scan})"
            )
            return np.concatenate(list(map(applied.class_scores, rows.iter_slices(50_000))))
