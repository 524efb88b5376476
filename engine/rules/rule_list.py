"""A rule classifier as part of a result."""

import hashlib
from pathlib import Path

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.rules_file import read_rules
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.records.records import Records
from faircube.engine.rules.patterns import RuleCounter
from faircube.engine.rules.rule_tables import direct_ground, ground_table
from faircube.engine.settings.settings import Settings
from faircube.engine.stamps import Stamps, stamped
from faircube.sql.columns import Column


def given_rules(settings: Settings) -> tuple[RuleSet, Stamps]:
    """The classifier that a `rules` command was given, and its file if it has one."""
    model = settings.modelling.model
    if isinstance(model, str):
        path = Path(model).expanduser().absolute()
        stamps = stamped([path])
        return read_rules(path), stamps
    if isinstance(ruleset := getattr(model, "_rules", None), RuleSet):
        return ruleset, {}
    raise InputError(
        "The model must be a rules file, or a faircube.rules.Classifier that is fitted."
    )


def rule_table(ruleset: RuleSet) -> pl.DataFrame:
    rows = [
        (
            "r" + hashlib.sha256(f"{index}\n{rule.sql}\n{rule.label}".encode()).hexdigest()[:12],
            *(rule.sql, str(rule.label), len(rule.premise), rule.hits, rule.covered, rule.score),
        )
        for index, rule in enumerate(ruleset.rules)
    ]
    schema = {
        **dict.fromkeys(["id", "premise", "class"], pl.String),
        **dict.fromkeys(["size", "hits", "covered"], pl.Int64),
        "score": pl.Float64,
    }
    sizes = dict(zip(map(str, ruleset.classes), ruleset.training.get("records", ()), strict=False))
    return _with_measures(pl.DataFrame(rows, schema, orient="row"), sizes)


def _with_measures(rules: pl.DataFrame, sizes: dict[str, int]) -> pl.DataFrame:
    """`sizes` has the records of each class."""
    total = sum(sizes.values()) or None
    size = pl.col("class").replace_strict(sizes, default=None, return_dtype=pl.Int64)
    confidence = (pl.col("hits") / pl.col("covered")).fill_nan(None)
    return rules.with_columns(
        support=pl.col("hits") / pl.lit(total, pl.Int64),
        confidence=confidence,
        lift=(confidence * pl.lit(total, pl.Int64) / size).fill_nan(None),
    )


def recounted(
    rules: pl.DataFrame, applied: Applied, records: Records, target: Column
) -> pl.DataFrame:
    """The rules' table, with its counts and measures taken in these records."""
    counter, counts, grounds = RuleCounter(records, applied, target), [], []
    protected = counter.protected_items() if records.attributes else {}
    sizes = dict(zip(map(str, applied.ruleset.classes), counter.class_sizes(), strict=True))
    sizes[""] = records.ledger.used - sum(sizes.values())
    for rule, patterns, hits, covered in counter.rules():
        counts.append((hits, covered))
        grounds.append(direct_ground(rule, patterns, protected, records, None))
    counted = pl.DataFrame(counts, {"hits": pl.Int64, "covered": pl.Int64}, orient="row")
    rules = _with_measures(rules.with_columns(counted), sizes)
    return (
        rules.hstack(ground_table(grounds).drop("basis", "proxy")) if records.attributes else rules
    )
