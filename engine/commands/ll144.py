"""`ll144`: the bias-audit tables of New York City's Local Law 144."""

from dataclasses import replace
from typing import Any

from faircube.engine.audit.columns import identify
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.counting.strata import count_planned, reported_apart
from faircube.engine.errors import InputError
from faircube.engine.ll144.tables import COLUMNS, above_median, category_columns, rate_rows
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import decision_of, read_decision
from faircube.engine.records.records import Population, prepare
from faircube.engine.report.views import ll144
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.settings import Settings


def run(settings: Settings, progress: Progress) -> ResultData:
    law, roles, score = settings.law, settings.roles, next(iter(settings.scoring.score), None)
    sex, race = category_columns(settings)
    with open_schema(settings, progress, narrow=True) as schema:
        names = schema.column(sex, "--sex").name, schema.column(race, "--race").name
        if names[0] == names[1]:
            raise InputError("--sex and --race must name two different columns.")
        population, median = Population.of(schema, settings), None
        population = replace(population, bins={**population.bins, **dict.fromkeys(names, "values")})
        decision, derived = (
            decision_of(roles, schema),
            dict[str, Any](sex=sex, race=race, score=score),
        )
        if score:
            above, median = above_median(prepare(population, name="scored"), score, law)
            decision, derived["median"] = read_decision(schema, None, above), float(median[0])
        records = prepare(
            population, decision, Grouping(names, declined_is_unknown=True), keep_unknown=True
        )
        counts, _ = count_planned(
            records, reported_apart(records, roles.by, held_constant=True), ()
        )
        rows = rate_rows(counts, records, exclude_small=law.exclude_small)
        known = rows.drop_nulls("protected")
        if known.is_empty():
            raise InputError(f"There is nothing to audit: {sex} and {race} are all unknown.")
        known = known.with_columns(id=identify(known["protected", "context"], schema.db))
        sets = rows["context", "table", "unknown"].unique(maintain_order=True)
        return finish(
            settings,
            records,
            {"findings": known.select(COLUMNS), "sets": sets},
            About(median=median, phrases=dict(rows["context", "context_words"].rows())),
            recount=[(p, f"NOT ({p})", c) for p, c in known["protected", "context"].rows()],
            derived=derived,
        )


IMPLEMENTATION = Implementation(run, ll144.view, ll144.recount)
