"""`rules show`: a classifier's rules, and the query that applies them."""

from dataclasses import replace

from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish, packaged
from faircube.engine.commands.source import open_locally
from faircube.engine.errors import InputError
from faircube.engine.models.applied_rules import Applied
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.records import Population, prepare
from faircube.engine.report.views import rules
from faircube.engine.result.data import ResultData
from faircube.engine.rules.labels import labelled
from faircube.engine.rules.rule_list import given_rules, recounted, rule_table
from faircube.engine.rules.sides import read_sides
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.user_sql import UnreadableSQLError, read_expression


def run(settings: Settings, progress: Progress) -> ResultData:
    ruleset, files = given_rules(settings)
    table, roles, top = rule_table(ruleset), settings.roles, settings.output.top
    if settings.data is None:
        query = _query(ruleset.expression(_unresolved(list(ruleset.items))), "prediction")
        data = packaged(settings, {"findings": table.slice(0, top)}, query, guarded=files)
        return replace(data, ruleset=ruleset)
    with open_locally(settings, progress, files) as schema:
        applied, population = Applied.to(ruleset, schema), Population.of(schema, settings)
        if roles.protected or ruleset.target is None:
            sides = read_sides(ruleset, schema, roles)
            target, decision = sides.target, sides.decision(schema, sides.target)
            records = prepare(population, decision, Grouping.of(roles), keep_unknown=True)
        else:
            target = schema.column(ruleset.target, "The recorded class")
            records = labelled(population, target)
        table = recounted(table, applied, records, target).slice(0, top)
        query = _query(applied.model.recipe or "", schema.unused_name("prediction"))
        return replace(finish(settings, records, {"findings": table}), sql=query, ruleset=ruleset)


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


IMPLEMENTATION = Implementation(run, rules.listing_view)
