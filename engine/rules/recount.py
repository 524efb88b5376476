"""A classifier's rules, counted again in some records."""

from __future__ import annotations

import polars as pl

from faircube.engine.models.applied_rules import Applied
from faircube.engine.records.records import Records
from faircube.engine.rules.patterns import RuleCounter
from faircube.engine.rules.rule_list import with_measures
from faircube.engine.rules.rule_tables import direct_ground, ground_table
from faircube.sql.columns import Column


def recounted(
    rules: pl.DataFrame, applied: Applied, records: Records, target: Column
) -> pl.DataFrame:
    ruleset, counter = applied.ruleset, RuleCounter(records, applied, target)
    protected = counter.protected_items() if records.attributes else {}
    everyone = next(counter.each([()]))
    sizes = {str(label): everyone.hits(index) for index, label in enumerate(ruleset.classes)}
    sizes[""] = records.ledger.used - sum(sizes.values())
    hits, covered, grounds = [], [], []
    for rule, patterns in zip(
        ruleset.rules, counter.each([rule.premise for rule in ruleset.rules]), strict=True
    ):
        hits.append(patterns.hits(ruleset.classes.index(rule.label)))
        covered.append(int(patterns.holding(patterns.whole)[0].sum()))
        is_direct = protected.keys() & rule.premise
        grounds.append(
            direct_ground(rule, patterns, protected, records, None) if is_direct else None
        )
    counts = pl.DataFrame({"hits": hits, "covered": covered}).cast(pl.Int64)
    rules = with_measures(rules.with_columns(counts), sizes)
    return (
        rules.hstack(ground_table(grounds).drop("basis", "proxy")) if records.attributes else rules
    )
