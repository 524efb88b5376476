"""From records to a rule classifier."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.counting.columns import Selection, context_columns
from faircube.engine.errors import InputError
from faircube.engine.models.premises import readable_name
from faircube.engine.models.ruleset import Rule, RuleSet, score_of
from faircube.engine.progress import Progress
from faircube.engine.records.records import Records
from faircube.engine.rules.cpar import ClassMiner
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import Column
from faircube.sql.records import group_counts_sql


def mined(records: Records, target: Column, settings: Settings, progress: Progress) -> RuleSet:
    options, search = settings.training, settings.search
    selection = Selection.of(records.population.ignoring([target.name]), search)
    columns = context_columns(records, search, progress, selection=selection)
    columns = [c for c in columns if c.coding.items and c.column != target]
    if not columns:
        raise InputError("No column is left to learn from.")
    keys = {f"c{index}": column.coding.sql for index, column in enumerate(columns)}
    most = limits.TRAINING_ROWS
    query = group_counts_sql(
        records.relation, {**keys, "label": target.sql}, records.weight_sql, most + 1
    )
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
