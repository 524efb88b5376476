"""`probe`: from records and a model to its scores."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import polars as pl

from faircube.engine.discovery.findings import identify
from faircube.engine.errors import InputError
from faircube.engine.models.likeness import column_weights
from faircube.engine.models.loading import load_model
from faircube.engine.probing import flips, scores, unchanged
from faircube.engine.probing.drawing import Draw, draw
from faircube.engine.probing.drawn import Drawn
from faircube.engine.probing.individuals import individual_figures
from faircube.engine.probing.profiles import read_profiles
from faircube.engine.probing.questioning import question
from faircube.engine.probing.screen import Probe, probe_screen
from faircube.engine.progress import Progress
from faircube.engine.records.opening import open_records
from faircube.engine.records.records import Records, require_roles
from faircube.engine.result import Result, finish
from faircube.engine.study.model_options import Modelling
from faircube.engine.study.options import Output, Roles
from faircube.engine.study.study import Study
from faircube.sql import text


def probe(study: Study, progress: Progress) -> Result:
    _check(study)
    with open_records(_without_model(study), progress) as population:
        profiles = read_profiles(population, study.roles.protected)
        model = load_model(study, population.schema)
        population.files.extend([model.file] if model.file else [])
        progress("Drawing the records")
        drawn = draw(population, model, profiles, study)
        weights = _distance_weights(population, drawn, study)
        probed = Drawn(population, drawn, profiles, study)
        answers = question(drawn, model, profiles, study, progress, lambda: probed.columns)

        progress("Scoring the answers")
        gains, few = answers.gains, _small_sample(drawn)
        own, trust = (few[name].to_numpy() for name in ("favourable", "confidence"))
        few = few.select(pl.col(place).alias(name) for name, place in drawn.places.items())
        contexts = pl.DataFrame(schema=flips.SCHEMA)
        if 0 < gains.flipped < gains.k:
            columns = probed.columns
            contexts = flips.flip_contexts(probed.by_flip(), columns, study, progress)
        # The search for flips is not part of the script, which recounts the unchanged records.
        drawn.db.script.clear()
        records = probed.by_group()
        groups = unchanged.group_table(records, study.judging.level)
        classes, class_figures = scores.class_scores(answers, profiles, study)
        tables = {
            "partial": scores.partial_table(gains, profiles, study.roles.protected_depth),
            "classes": classes,
            "examples": answers.examples,
            "contexts": contexts,
            "groups": groups,
            "influence": unchanged.influence_table(drawn, few, own, answers.variants, groups),
        }
        tables["proxies"] = unchanged.proxy_table(records, tables, drawn, study.running.seed)
        figures = {
            **scores.main_figures(gains, profiles, study),
            **class_figures,
            **individual_figures(few, 0.5 + trust * (own - 0.5), weights, study.probing),
            "calls": answers.calls,
        }
        findings = scores.gain_table(gains, profiles, study)
        findings = findings.insert_column(0, identify(findings.select("protected"), drawn.db))
        records.notes.extend(scores.doubts(answers, profiles, findings, tables))
        summary = Probe(
            findings=findings,
            columns=", ".join(each.column.name for each in profiles.columns),
            tables=tables,
            figures=figures,
            favourable=answers.decision.favourable.words,
            study=study,
            ledger=population.ledger,
        )
        return finish(
            study,
            replace(records, ledger=population.ledger),
            findings.lazy().drop("values"),
            partial(probe_screen, summary),
            recount=[(one, rest, "TRUE") for one, rest in groups["protected", "reference"].rows()],
            tables=tables,
            figures=figures,
            about=lambda: {"favourable": summary.favourable},
        )


def _check(study: Study) -> None:
    if study.modelling.model is None:
        raise InputError("Name the classifier with --model, as in --model model.py:predict.")
    require_roles(study)
    if not study.judging.level:
        raise InputError("probe gives intervals, so --level must be above 0.")


def _without_model(study: Study) -> Study:
    """Any record can be probed, whatever its own group."""
    return replace(
        study,
        roles=Roles(weight=study.roles.weight, bins=study.roles.bins),
        modelling=Modelling(),
        output=Output(output=study.output.output),
    )


def _distance_weights(population: Records, drawn: Draw, study: Study) -> dict[str, float]:
    schema = population.schema
    ignored = schema.several(study.search.ignore, "--ignore")
    ignored += [population.weight.column] if population.weight else []
    columns = [c for c in map(schema.columns.__getitem__, drawn.regular) if c not in ignored]
    return column_weights(study.probing.distance_weights, columns, schema)


def _small_sample(drawn: Draw) -> pl.DataFrame:
    places = text.names(drawn.places.values())
    return drawn.db.frame(
        f"SELECT {places}, favourable, confidence "
        "FROM pairs JOIN drawn USING (row) JOIN outcomes USING (row) ORDER BY position"
    )
