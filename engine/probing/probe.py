"""`probe`: from records and a model to its scores."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import polars as pl

from faircube.engine.discovery.findings import identify
from faircube.engine.errors import InputError
from faircube.engine.models.gower import column_weights
from faircube.engine.models.loader import load_model
from faircube.engine.probing import flips, group_metrics, scores
from faircube.engine.probing.counterfactuals import question
from faircube.engine.probing.individuals import individual_figures
from faircube.engine.probing.profiles import read_profiles
from faircube.engine.probing.sample import Draw, draw
from faircube.engine.probing.sample_records import Drawn
from faircube.engine.probing.screen import Probe, probe_screen
from faircube.engine.progress import Progress
from faircube.engine.records.opening import open_records
from faircube.engine.records.records import Records, require_roles
from faircube.engine.result import Result, finish
from faircube.engine.settings.model_options import Modelling
from faircube.engine.settings.options import Output, Roles
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting


def probe(settings: Settings, progress: Progress) -> Result:
    _check(settings)
    with open_records(_without_model(settings), progress) as population:
        profiles = read_profiles(population, settings.roles.protected)
        model = load_model(settings, population.schema)
        population.files.extend([model.file] if model.file else [])
        progress("Drawing the records")
        drawn = draw(population, model, profiles, settings)
        weights = _distance_weights(population, drawn, settings)
        probed = Drawn(population, drawn, profiles, settings)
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
        drawn.db.script.clear()
        records = probed.by_group()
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
        tables["proxies"] = group_metrics.proxy_table(records, tables, drawn, settings.running.seed)
        figures = {
            **scores.main_figures(gains, profiles, settings),
            **class_figures,
            **individual_figures(few, 0.5 + trust * (own - 0.5), weights, settings.probing),
            "calls": answers.calls,
        }
        findings = scores.gain_table(gains, profiles, settings)
        findings = findings.insert_column(0, identify(findings.select("protected"), drawn.db))
        records.notes.extend(scores.doubts(answers, profiles, findings, tables))
        summary = Probe(
            findings=findings,
            columns=", ".join(each.column.name for each in profiles.columns),
            tables=tables,
            figures=figures,
            favourable=answers.decision.favourable.words,
            settings=settings,
            ledger=population.ledger,
        )
        return finish(
            settings,
            replace(records, ledger=population.ledger),
            findings.lazy().drop("values"),
            partial(probe_screen, summary),
            recount=[(one, rest, "TRUE") for one, rest in groups["protected", "reference"].rows()],
            tables=tables,
            figures=figures,
            about=lambda: {"favourable": summary.favourable},
        )


def _check(settings: Settings) -> None:
    if settings.modelling.model is None:
        raise InputError("Name the classifier with --model, as in --model model.py:predict.")
    require_roles(settings)
    if not settings.judging.level:
        raise InputError("probe gives intervals, so --level must be above 0.")


def _without_model(settings: Settings) -> Settings:
    """Any record can be probed, whatever its own group."""
    return replace(
        settings,
        roles=Roles(weight=settings.roles.weight, bins=settings.roles.bins),
        modelling=Modelling(),
        output=Output(output=settings.output.output),
    )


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
