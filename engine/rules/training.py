"""`rules train`."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.counting.columns import context_columns
from faircube.engine.counting.search import least_records
from faircube.engine.errors import InputError
from faircube.engine.models.premises import readable_name
from faircube.engine.models.ruleset import Rule, RuleSet, score_of
from faircube.engine.progress import Progress
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.records import Records
from faircube.engine.result import Result, finish
from faircube.engine.rules.cpar import ClassMiner
from faircube.engine.rules.labels import accuracy, labelled, predicted
from faircube.engine.rules.rule_list import as_result, rule_table
from faircube.engine.rules.screens import training_screen
from faircube.engine.rules.split import divided
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import Column
from faircube.sql.records import group_counts_sql


def train(settings: Settings, progress: Progress) -> Result:
    if settings.training.target is None:
        raise InputError("Name the column to predict with --target, as in --target credit.")
    with open_source(settings, progress) as (db, table):
        schema = derive(db.require_local("rules train"), table, settings)
        target = schema.column(settings.training.target, "--target")
        records = population = labelled(schema, settings, target)
        tested = schema, settings
        if held_out := settings.training.holdout:
            division = divided(population, held_out, settings.running.seed)
            learning_schema, learning_study = division.learning.opened(settings)
            records = labelled(learning_schema, learning_study, target)
            ruleset = mined(records, target, learning_study, progress)
            ruleset = replace(ruleset, training={**ruleset.training, "split": division.split})
            tested = division.testing.opened(settings)
        else:
            ruleset = mined(records, target, settings, progress)
        prediction = predicted(ruleset, *tested, "prediction", progress)
        test = labelled(*tested, target)
        scores = accuracy(test, target, prediction, ruleset)
        figures = dict(zip(("accuracy", "balanced_accuracy"), scores, strict=True))
        figures |= {"training_records": records.ledger.used, "test_records": test.ledger.used}
        rules = rule_table(ruleset)
        return finish(
            settings,
            replace(records, ledger=population.ledger),
            rules.lazy(),
            partial(training_screen, ruleset, figures, population.ledger),
            figures=figures,
            **as_result(ruleset),
        )


def mined(records: Records, target: Column, settings: Settings, progress: Progress) -> RuleSet:
    options, search = settings.training, settings.search
    search = replace(search, ignore=(*search.ignore, target.name))
    columns = context_columns(records, search, least_records(search, records), progress)
    columns = [c for c in columns if c.coding.items and c.column != target]
    if not columns:
        raise InputError("No column is left to learn from.")
    keys = {f"c{index}": column.coding.sql for index, column in enumerate(columns)}
    most = limits.TRAINING_ROWS
    query = group_counts_sql("records", {**keys, "label": target.sql}, records.weight_sql, most + 1)
    rows = records.db.frame(query).filter(pl.col("n") > 0).sort(pl.all())
    if rows.height > most:
        raise InputError(
            f"There are over {most:,} distinct rows to learn from, which is the limit. Take a "
            "sample with --query, or fewer columns."
        )
    if rows["label"].dtype.is_temporal() or rows["label"].dtype.is_decimal():
        rows = rows.cast({"label": pl.String})
    sizes = rows.group_by("label").agg(pl.col("n").sum()).sort(-pl.col("n"), "label")
    if not 1 < sizes.height <= limits.CLASSES:
        raise InputError(
            f"--target {target.name} has {sizes.height:,} classes, and must have from 2 to "
            f"{limits.CLASSES}. For a number, --define a class from it."
        )
    items = [
        item.sql.replace(column.column.sql, readable_name(column.column.name))
        if column.column.sql not in item.words
        else item.sql
        for column in columns
        for item in column.coding.items
    ]
    widths = np.array([len(column.coding.items) for column in columns])
    codes = rows.select(list(keys)).to_numpy().astype(np.intp)
    numbered = np.ascontiguousarray(
        np.where(codes < widths, codes + widths.cumsum() - widths, len(items))
    )
    counts, rules = rows["n"].to_numpy().astype(float), []
    for label in sizes["label"]:
        progress(f"Finding the rules of {label}")
        is_positive = (rows["label"] == label).to_numpy()
        for premise, hits, covered in ClassMiner(
            numbered, len(items), counts, is_positive, options
        ).rules():
            score = score_of(hits, covered, sizes.height, options.rule_score)
            named = tuple(items[item] for item in premise)
            rules.append(Rule(premise=named, label=label, score=score, hits=hits, covered=covered))
    training: dict[str, Any] = {"records": sizes["n"].to_list(), **asdict(options)}
    for name in ("target", "best_k", "rule_score"):
        del training[name]
    return RuleSet(
        rules=tuple(sorted(rules, key=lambda rule: -rule.score)),
        classes=tuple(sizes["label"]),
        target=target.name,
        best_k=options.best_k,
        score=options.rule_score,
        bands=dict(records.binner.chosen),
        training=training | {"seed": settings.running.seed},
    )
