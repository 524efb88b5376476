"""`rules show`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.models.applied_rules import Applied
from faircube.engine.progress import Progress
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.records import Records, prepare
from faircube.engine.result import Result, finish, packaged
from faircube.engine.rules.labels import labelled
from faircube.engine.rules.patterns import RuleCounter
from faircube.engine.rules.rule_list import given_rules, rule_table, with_measures
from faircube.engine.rules.rule_tables import direct_ground, ground_table
from faircube.engine.rules.screens import rules_screen
from faircube.engine.rules.sides import read_sides
from faircube.engine.settings.model_options import Modelling
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.user_sql import UnreadableSQLError, read_expression


def show(settings: Settings, progress: Progress) -> Result:
    ruleset, files = given_rules(settings)
    rules, top = rule_table(ruleset), settings.output.top
    if settings.data is None:
        if settings.roles.protected:
            raise InputError("--protected needs records to count: add a SOURCE after the model.")
        query = _query(ruleset.expression(_unresolved(list(ruleset.items))), "prediction")
        screen = partial(rules_screen, ruleset, rules, top, None)
        return packaged(
            settings, {}, files, {"findings": rules.lazy().slice(0, top)}, screen, query
        )
    with open_source(replace(settings, files=(*settings.files, *files)), progress) as (db, table):
        plain = replace(settings, modelling=Modelling())
        schema = derive(db.require_local("rules show"), table, plain)
        applied = Applied.to(ruleset, schema)
        if settings.roles.protected or ruleset.target is None:
            sides = read_sides(ruleset, schema, settings)
            target = sides.target
            records = prepare(schema, sides.deciding(plain, target), keep_unknown=True)
        else:
            target = schema.column(ruleset.target, "The recorded class")
            records = labelled(schema, plain, target)
        rules = _recounted(rules, applied, records, target)
        screen = partial(rules_screen, ruleset, rules, top, records.ledger)
        query = _query(applied.model.recipe or "", schema.unused_name("prediction"))
        return replace(finish(settings, records, rules.lazy().slice(0, top), screen), sql=query)


def _query(expression: str, name: str) -> str:
    return f"SELECT *, {expression} AS {quoting.name(name)}\nFROM records;\n"


def _unresolved(items: list[str]) -> dict[str, str]:
    """With no source to check them against, items must still be tests of a record's values."""
    spelled = {}
    for item in items:
        try:
            read = read_expression(item, lambda name: Column(name, "text"), lambda _, value: value)
        except UnreadableSQLError as error:
            raise InputError(f"A rule: cannot read {item!r} as SQL: {error}.") from error
        if read.sees_other_rows:
            raise InputError(f"A rule has {item!r}, which is not a test of a record's values.")
        spelled[item] = read.sql
    return spelled


def _recounted(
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
