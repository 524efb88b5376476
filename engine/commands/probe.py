"""`probe`: from records and a model to its scores."""

from dataclasses import replace

import polars as pl

from faircube.engine.audit.columns import identify
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_table
from faircube.engine.models.batching import asking
from faircube.engine.models.gower import column_weights
from faircube.engine.models.loader import load_model
from faircube.engine.models.model import Model
from faircube.engine.models.outputs import decided_column, of_probability
from faircube.engine.probing import drivers, flips, group_metrics, scores
from faircube.engine.probing.counterfactuals import Answers, question
from faircube.engine.probing.decisions import Decider
from faircube.engine.probing.individuals import individual_figures
from faircube.engine.probing.profiles import read_profiles
from faircube.engine.probing.sample import Draw, draw
from faircube.engine.probing.sample_records import SampleRecords
from faircube.engine.progress import Progress
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.schema import Schema, derive
from faircube.engine.report.views import probe
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting


def run(settings: Settings, progress: Progress) -> ResultData:
    with open_table(settings, progress) as (db, table):
        schema = derive(Schema(db, table), settings.source.define)
        # Any record can be probed, whatever its own group.
        population = prepare(Population.of(schema, settings), name="population")
        profiles = read_profiles(population, settings.roles.protected)
        model = load_model(settings, schema)
        if decided_column(settings) != settings.modelling.model_column:
            model = of_probability(model, settings, schema.notes)
        progress("Drawing the records")
        drawn = draw(population, model, profiles, settings)
        weights = _distance_weights(population, drawn, settings)
        probed = SampleRecords(population, drawn, profiles, settings.search)
        answers = question(drawn, model, profiles, settings, progress, lambda: probed.columns)

        progress("Scoring the answers")
        gains, few = answers.gains, _small_sample(drawn)
        own, trust = (few[name].to_numpy() for name in ("favourable", "confidence"))
        few = few.select(pl.col(place).alias(name) for name, place in drawn.places.items())
        contexts = pl.DataFrame(schema=flips.SCHEMA)
        if 0 < gains.flipped < gains.k:
            columns = probed.columns
            contexts = flips.flip_contexts(probed.by_flip(), columns, settings, progress)
        # The search for flips is not part of the script, which recounts the unchanged records.
        drawn.db.log.statements.clear()
        records = probed.by_group(settings.roles.protected_depth)
        groups = group_metrics.group_table(records, settings.judging.level)
        classes, class_figures = scores.class_scores(answers, profiles, settings)
        tables = {
            "partial": scores.partial_table(gains, profiles, settings.roles.protected_depth),
            "classes": classes,
            "examples": answers.examples,
            "contexts": contexts,
            "groups": groups,
            "influence": group_metrics.influence_table(drawn, few, own, answers.variants, groups),
        }
        tables["drivers"], calls = _drivers(
            records, groups, drawn, model, answers, settings, progress
        )
        tables["proxies"] = group_metrics.proxy_table(records, tables, drawn, settings.running.seed)
        figures = {
            **scores.main_figures(gains, profiles, settings),
            **class_figures,
            **individual_figures(few, 0.5 + trust * (own - 0.5), weights, settings.probing),
            "calls": answers.calls + calls,
        }
        findings = scores.gain_table(gains, profiles, settings)
        findings = findings.insert_column(0, identify(findings.select("protected"), drawn.db))
        records.notes.extend(scores.doubts(answers, profiles, findings, tables))
        return finish(
            settings,
            replace(records, ledger=population.ledger),
            {"findings": findings.drop("values"), "details": findings.select("values"), **tables},
            About(favourable=answers.decision.favourable.words),
            recount=[(one, rest, "TRUE") for one, rest in groups["protected", "reference"].rows()],
            figures=figures,
        )


def _drivers(
    records: Records,
    groups: pl.DataFrame,
    drawn: Draw,
    model: Model,
    answers: Answers,
    settings: Settings,
    progress: Progress,
) -> tuple[pl.DataFrame, int]:
    """Give the drivers of the gap of each column's groups, and the calls that they took."""
    groups = groups.filter(pl.col("columns").is_in([x.label for x in records.attributes]))
    spare = min(settings.modelling.max_calls - answers.calls, drivers.MOST_CALLS)
    decider, level, seed = (
        Decider(drawn.db, settings),
        settings.judging.level,
        settings.running.seed,
    )
    with asking(model, settings, spare, progress) as asker:

        def ask(questions: pl.DataFrame) -> pl.Series:
            return ~decider.decided(asker.ask(drawn.inputs(questions)))["favourable"]

        table = drivers.driver_table(drawn, groups, ask, calls=spare, level=level, seed=seed)
    if table.is_empty() and spare < drivers.MOST_CALLS and groups["gap_shown"].any():
        records.notes.append("--max-calls leaves too few calls to find what drives the gap.")
    return table, asker.calls


def _distance_weights(population: Records, drawn: Draw, settings: Settings) -> dict[str, float]:
    schema = population.schema
    ignored = schema.several(settings.search.ignore, "--ignore")
    ignored += [population.weight.column] if population.weight else []
    columns = [c for c in map(schema.columns.__getitem__, drawn.regular) if c not in ignored]
    return column_weights(settings.probing.distance_weights, columns, schema)


def _small_sample(drawn: Draw) -> pl.DataFrame:
    places = quoting.names(drawn.places.values())
    return drawn.db.frame(
        f"SELECT {places}, favourable, confidence "
        "FROM pairs JOIN drawn USING (row) JOIN outcomes USING (row) ORDER BY position"
    )


IMPLEMENTATION = Implementation(run, probe.view, figures=probe.FIGURES)
