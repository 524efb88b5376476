"""`scorecard`: a model's scores, by group and at every cut-off."""

from dataclasses import replace

import polars as pl

from faircube.engine import limits
from faircube.engine.audit.columns import identify
from faircube.engine.audit.criteria import criteria_of
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.amount_sizes import check_codes
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.decision import Decision
from faircube.engine.records.records import Population, prepare
from faircube.engine.records.repeats import cluster_for, name_of, tell_of
from faircube.engine.records.schema import Schema
from faircube.engine.report.views import scorecard as view
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.scoring import tables
from faircube.engine.scoring.distribution import Distribution, Score
from faircube.engine.scoring.metrics import JUDGED, Asked, Metrics
from faircube.engine.scoring.sides import Sides
from faircube.engine.settings.chosen import Chosen
from faircube.engine.settings.model_specs import probability_column, sql_of
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict
from faircube.sql import quoting

_FIRST = ("id", "score", "cutoff", "group", "protected", "reference", "context", "among")
_DETAILS = ("adverse_sql", "truth_sql")


def run(settings: Settings, progress: Progress) -> ResultData:
    settings = _with_score(settings)
    criteria_of(settings)
    roles, cutoff = settings.roles, settings.scoring.cutoff
    with open_schema(settings, progress, narrow=True) as schema:
        scores = _scores(schema, settings)
        truth = read_condition(roles.truth, "--truth", schema) if roles.truth else None
        known = {"unknown_score": quoting.all_of(f"{each.sql} IS NOT NULL" for each in scores)}
        known |= {"unknown_truth": truth.known} if truth else {}
        population = Population.of(schema, settings)
        harm = f"{scores[0].harm} * {scores[0].sql}"
        if cutoff is not None:
            harm = quoting.indicator(scores[0].sides(cutoff)[0].sql)
        records = prepare(
            population, None, Grouping.of(roles), further=known, apart=False, ranked_by=harm
        )
        for score in scores:
            check_codes(records, score.column)
        cluster = cluster_for(records, settings)
        tell_of(cluster, records)
        asked = Asked(
            records=records,
            deserved=truth.holds.sql if truth else None,
            cluster=cluster,
            criteria=criteria_of(settings),
            judging=settings.judging,
        )
        progress("Counting the scores")
        sides, deserved = Sides.of(records), asked.deserved or "FALSE"
        every = [
            Distribution.of(records, sides, score, deserved, None if at else cutoff)
            for at, score in enumerate(scores)
        ]
        if truth:
            _check_truth(truth, every[0])
        found, figures = _tables(asked, every, cutoff)
        if records.is_survey:
            [(most,)] = schema.db.rows(f"SELECT MAX({records.weight_sql}) FROM {records.relation}")
            figures["heaviest_weight"] = most / records.steps
        rows = found["findings"].with_columns(context=pl.lit("TRUE"))
        rows = rows.with_columns(id=identify(rows["protected", "reference", "score"], schema.db))
        hidden = ("side", "against", "versus", *_DETAILS)
        found["findings"] = rows.select(*_FIRST, pl.exclude(*_FIRST, *hidden))
        if cutoff is not None:
            records = replace(records, decision=Decision(*scores[0].sides(cutoff), (), None))
        judged = rows.filter(score=scores[0].column.name).drop_nulls("reference")
        result = finish(
            settings,
            records,
            {**found, "details": rows.select(_DETAILS)},
            _about(judged, has_truth=bool(truth)),
            recount=[] if cutoff is None else judged["protected", "reference", "context"].rows(),
            figures=figures,
            derived={"thresholds": {each.measure: each.threshold for each in asked.criteria}},
            chosen=Chosen(cluster=name_of(cluster)),
        )
        about = replace(result.manifest.about, truth=truth.holds.words if truth else None)
        return replace(result, manifest=replace(result.manifest, about=about))


def _with_score(settings: Settings) -> Settings:
    """A model's score is its probability. An expression has none, and is a score itself."""
    model, column = settings.modelling.model, settings.modelling.model_column
    if model is None or settings.scoring.score:
        return settings
    return settings.with_defaults(
        {"score": column if sql_of(model) else probability_column(column)}
    )


def _scores(schema: Schema, settings: Settings) -> list[Score]:
    columns = schema.several(settings.scoring.score, "--score")
    if len(columns) > 1 and settings.scoring.cutoff is None:
        raise InputError(
            "Several scores are compared at one approval rate. Give the first one's --cutoff."
        )
    for column in columns:
        if column.kind not in ("integer", "real", "mixed"):
            raise InputError(
                f"--score: {column.name} holds no numbers: it is {column.kind}, or empty. Make a "
                "number of it with --define; or if it is a decision, audit it with measure."
            )
        if column.kind == "mixed":
            schema.note_words(column, "--score")
    return [Score(column, 1 if settings.roles.worse == "higher" else -1) for column in columns]


def _check_truth(truth: Condition, scores: Distribution) -> None:
    others, deserving = scores.by_bin(0).sum(axis=1)
    if not (others and deserving):
        raise InputError(
            f"--truth: {truth.holds.words} holds for {'every' if deserving else 'no'} record, so "
            "no score can be right or wrong. Check its value, or leave --truth out."
        )


def _tables(
    asked: Asked, every: list[Distribution], cutoff: float | None
) -> tuple[dict[str, pl.DataFrame], dict[str, float | None]]:
    """And the first score's figures. Each other gets the cut-off that selects about as many."""
    first, cutoffs, found = every[0], [cutoff], {}
    if len(every) > 1 and cutoff is not None:
        selected = first.selected[first.first_adverse(cutoff)]
        cutoffs += [tables.matching_cutoff(scores, selected) for scores in every[1:]]
        found["candidates"] = tables.candidates(asked, every, selected)
    pairs = list(zip(every, cutoffs, strict=True))
    metrics = [Metrics(asked, *pair) for pair in pairs]
    findings = pl.concat(each.findings() for each in metrics)
    found["parity"] = tables.parity(findings, asked.judging.min_group)
    found["sweep"] = pl.concat(tables.sweep(asked, *pair) for pair in pairs)
    if asked.deserved:
        found["calibration"] = pl.concat(tables.calibration(asked, scores) for scores in every)
    for scores, each in zip(every, metrics, strict=True):
        asked.records.notes.extend(_notes(scores, each.overall()["auc"]))
    return {"findings": findings, **found}, metrics[0].overall()


def _notes(scores: Distribution, area: float | None) -> list[str]:
    name, notes = scores.score.column.name, []
    if area is not None and area < 0.5:
        notes.append(f"{name} has an AUC of {area:.2f}, which is worse than chance. Check --worse.")
    if not scores.is_exact:
        notes.append(
            f"{name} has over {limits.EXACT_SCORES:,} values, so its AUC takes the scores in each "
            f"of {limits.SCORE_BINS:,} narrow bands as tied. All counts are exact."
        )
    return notes


def _about(judged: pl.DataFrame, *, has_truth: bool) -> About:
    columns = list(JUDGED.values())[: None if has_truth else 1]
    verdicts = {each for column in columns for each in judged[column].drop_nulls()}
    words = {
        "verdict": "selection",
        "fpr_verdict": "false positives",
        "fnr_verdict": "false negatives",
    }
    significant = (judged[column.replace("verdict", "significant")] for column in columns)
    return About(
        phrases=dict(judged["reference", "versus"].rows())
        | dict(judged["protected", "group"].rows()),
        worst=min((Verdict[each.upper()] for each in verdicts), default=Verdict.NONE).name.lower(),
        significant=int(sum(each.sum() for each in significant)),
        unjudged=[
            f"{group} ({words[column]})"
            for column in columns
            for group in judged.filter(pl.col(column).is_null())["group"]
        ],
    )


IMPLEMENTATION = Implementation(run, view.view, view.recount, view.card)
