"""A rule classifier, and how it decides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from faircube.engine.stats.tables import Bools, Floats
from faircube.sql import quoting
from faircube.sql import rules as rules_sql

Label = str | int | float | bool

# Scores are summed as whole numbers, so that SQL and NumPy agree on every tie.
_UNITS = 10**9
NO_MATCH = -1


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One rule of a classifier.

    `premise` is SQL predicates. Of the `covered` training records, `hits` had the label.
    """

    premise: tuple[str, ...]
    label: Label
    score: float
    hits: int | None = None
    covered: int | None = None
    delta: int = 0

    @property
    def sql(self) -> str:
        return quoting.all_of(self.premise)


@dataclass(frozen=True, kw_only=True)
class RuleSet:
    """A rule classifier.

    `classes` is commonest first: the first wins a tie, and is given when no rule matches.
    """

    rules: tuple[Rule, ...]
    classes: tuple[Label, ...]
    target: str | None = None
    best_k: int = 5
    score: str = "confidence"
    bands: Mapping[str, Any] = field(default_factory=dict)
    training: Mapping[str, Any] = field(default_factory=dict)
    corrections: tuple[Mapping[str, Any], ...] = ()

    @cached_property
    def items(self) -> dict[str, int]:
        distinct = dict.fromkeys(item for rule in self.rules for item in rule.premise)
        return {item: index for index, item in enumerate(distinct)}

    @cached_property
    def _ranked(self) -> list[list[tuple[Rule, int]]]:
        ranked = sorted(self.rules, key=lambda rule: -rule.score)
        return [
            [(rule, round(rule.score * _UNITS)) for rule in ranked if rule.label == label]
            for label in self.classes
        ]

    def scored(self, hits: float, covered: float) -> float:
        return score_of(hits, covered, len(self.classes), self.score)

    def class_scores(self, held: Bools) -> Floats:
        """From [item, record], each [record, class]'s mean score of its best matching rules."""
        scores = np.empty((held.shape[1], len(self.classes)))
        words = np.packbits(held, axis=1)
        for index, ranked in enumerate(self._ranked):
            total, matched = np.zeros((2, held.shape[1]), dtype=np.int64)
            for rule, units in ranked:
                bits = np.bitwise_and.reduce(words[[self.items[item] for item in rule.premise]])
                rows = np.flatnonzero(np.unpackbits(bits, count=held.shape[1]))
                rows = rows[matched[rows] < self.best_k]
                total[rows] += units
                matched[rows] += 1
            scores[:, index] = np.where(matched, total / np.maximum(matched, 1), NO_MATCH)
        return scores

    def expression(self, items: Mapping[str, str] | None = None) -> str:
        """The same decision in SQL. `items` has each item as a source's columns spell it."""
        spelled = items or {item: item for item in self.items}
        ranked = [
            [(quoting.all_of(spelled[item] for item in rule.premise), units) for rule, units in own]
            for own in self._ranked
        ]
        return rules_sql.classifier_sql(self.classes, ranked, self.best_k)


def score_of(hits: float, covered: float, classes: int, score: str) -> float:
    return (hits + 1) / (covered + classes) if score == "laplace" else hits / covered


def chances_of(scores: Floats) -> Floats:
    """Class scores scaled to add up to 1. With nothing to go by, the first class has it all."""
    weights = np.where(scores < 0, 0, scores + 1e-3)
    weights[:, 0] += weights.sum(axis=1) == 0
    chances: Floats = weights / weights.sum(axis=1, keepdims=True)
    return chances
