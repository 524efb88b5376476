"""`rules correct`: the least change to each rule, and then a second audit of the output."""

from dataclasses import replace

from faircube.engine.audit.criteria import criteria_of
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_locally
from faircube.engine.commands.unjudged import left_open, unjudged_rows
from faircube.engine.errors import InputError
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.schema import Schema, derive
from faircube.engine.report.views import correction
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.rules.correction import Corrector
from faircube.engine.rules.labels import labelled
from faircube.engine.rules.rule_list import given_rules
from faircube.engine.rules.second_audit import audited_again
from faircube.engine.rules.sides import read_sides
from faircube.engine.rules.split import Division, divided
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.connection import is_remote
from faircube.engine.sources.readers import read_source
from faircube.engine.stats.rule_repair import Standard

_HELD_OUT = 0.3


def run(settings: Settings, progress: Progress) -> ResultData:
    ruleset, files = given_rules(settings)
    usual = "indirect" if settings.knowledge.background else "semi-indirect"
    method = settings.correcting.method or usual
    judging, grouping = settings.judging, Grouping.of(settings.roles)
    standard = Standard(criteria_of(settings), judging.level, judging.interval)
    with open_locally(settings, progress, files) as schema:
        sides = read_sides(ruleset, schema, settings.roles)
        everyone = Population.of(schema, settings)
        whole = labelled(everyone, sides.target, "population")
        shares, held_out, seed = _division(ruleset, whole, settings)
        learning, tested = (shares.learning, shares.testing) if shares else (everyone, everyone)
        decision = sides.decision(learning.schema, sides.target)
        records = prepare(learning, decision, grouping, name="learning", keep_unknown=True)
        progress("Correcting the rules")
        applied = Applied.to(ruleset, learning.schema)
        corrector = Corrector(applied, records, sides, settings, standard)
        corrected, findings, proxies = corrector.corrected(method)

        if settings.correcting.test is not None:
            tested = Population.of(_test_schema(schema, settings), settings)
        if not grouping.protected:
            grouping = replace(grouping, protected=tuple(proxies))
            schema.notes.append(
                "The group is not recorded, so its proxies are audited in its place."
            )
        again = audited_again(ruleset, corrected, sides, tested, grouping, settings, progress)
        figures = {
            "changed": findings.filter(status="corrected").height,
            "unsolved": findings.filter(status="no solution").height,
            "training_records": records.ledger.used,
            **again.figures,
        }
        thresholds = {each.measure: each.threshold for each in standard.criteria}
        adverse = f"{sides.target.name} is {' or '.join(map(str, sides.adverse))}"
        overall = again.tables["audit"].filter(stage="after")
        unjudged = unjudged_rows(overall, judging.min_group)
        if overall.is_empty():
            unjudged = ["every group, as the corrected rules give everyone the same decision"]
        data = finish(
            settings,
            replace(again.records, ledger=whole.ledger),
            {"findings": findings, **again.tables},
            About(
                adverse=adverse, worst=again.worst, unjudged=unjudged, caveats=left_open(overall)
            ),
            recount=overall["protected", "reference", "context"].rows(),
            figures=figures,
            derived={"method": method, "holdout": held_out, "seed": seed, "thresholds": thresholds},
        )
        return replace(data, ruleset=corrected)


def _division(
    ruleset: RuleSet, population: Records, settings: Settings
) -> tuple[Division | None, float, int]:
    """With its share and seed. By default it holds out the very records that training did."""
    given, trained = settings.training.holdout, ruleset.training
    if settings.correcting.test is not None:
        return None, 0, settings.running.seed
    split = trained.get("split") or {}
    share = float(trained.get("holdout") or _HELD_OUT) if given is None else given
    seed = int(trained["seed"]) if split and "seed" not in settings.given else settings.running.seed
    division = divided(population, share, seed, split.get("columns", ())) if share else None
    if division is None or (trained and division.split != split):
        population.notes.append(
            "The audited records may be among those that the rules were learned from, which "
            "flatters their accuracy. Give --test; or train with --holdout, on the same records."
        )
    return division, share, seed


def _test_schema(schema: Schema, settings: Settings) -> Schema:
    """The test file is read as the source is, less what only a warehouse takes."""
    db, options = schema.db.local, replace(settings.source, pull=False)
    if is_remote(settings.data, settings.source):
        options = replace(options, table=None, query=None)
    try:
        table = read_source(db, settings.correcting.test, options)
        db.log.will_read(table.files)
        return derive(Schema(db, table), options.define)
    except InputError as error:
        raise InputError(f"--test: {error}") from error


IMPLEMENTATION = Implementation(run, correction.view, figures=correction.FIGURES)
