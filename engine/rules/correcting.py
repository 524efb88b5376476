"""`rules correct`: the least change to each rule, and then a second audit of the output."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from faircube.engine.discovery.criteria import criteria_of
from faircube.engine.errors import InputError, listed
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.ruleset import Rule, RuleSet
from faircube.engine.progress import Progress
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.records import Records, prepare, require_groups
from faircube.engine.records.schema import Schema
from faircube.engine.result import Result, finish
from faircube.engine.rules import rule_tables
from faircube.engine.rules.labels import labelled
from faircube.engine.rules.patterns import RuleCounter
from faircube.engine.rules.rule_list import as_result, given_rules, rule_table
from faircube.engine.rules.rule_tables import Ground
from faircube.engine.rules.screens import Correction, correction_screen
from faircube.engine.rules.second_audit import audited_again
from faircube.engine.rules.sides import Sides, read_sides
from faircube.engine.rules.split import Division, divided
from faircube.engine.settings.model_options import Modelling
from faircube.engine.settings.options import Output
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.readers import read_source
from faircube.engine.stats.rule_repair import Standard

_HELD_OUT = 0.3


def correct(settings: Settings, progress: Progress) -> Result:
    ruleset, files = given_rules(settings)
    method, judging = _method(settings), settings.judging
    standard = Standard(criteria_of(settings), judging.level, judging.interval)
    plain = replace(settings, modelling=Modelling(), output=Output())
    with open_source(replace(settings, files=(*settings.files, *files)), progress) as (db, table):
        schema = derive(db.require_local("rules correct"), table, plain)
        sides = read_sides(ruleset, schema, settings)
        population = labelled(schema, plain, sides.target)
        shares, held_out, seed = _division(ruleset, population, settings)
        counted, counting = shares.learning.opened(plain) if shares else (schema, plain)
        records = prepare(counted, sides.deciding(counting, sides.target), keep_unknown=True)
        progress("Correcting the rules")
        corrector = _Corrector(Applied.to(ruleset, counted), records, sides, settings, standard)
        corrected, findings, proxies = corrector.corrected(method)

        tested = shares.testing.opened(plain) if shares else (schema, plain)
        tested_on = "held-out" if shares else "training"
        if settings.correcting.test is not None:
            tested, tested_on = (_test_schema(schema, plain), plain), "test"
        protected = settings.roles.protected or tuple(proxies)
        if not settings.roles.protected:
            schema.notes.append(
                "The group is not recorded, so its proxies are audited in its place."
            )
        tested_study = replace(
            tested[1],
            roles=replace(tested[1].roles, protected=protected),
            output=Output(save_records=settings.output.save_records),
        )
        again = audited_again(ruleset, corrected, sides, tested[0], tested_study, progress)
        figures = {
            "changed": findings.filter(status="corrected").height,
            "unsolved": findings.filter(status="no solution").height,
            "training_records": records.ledger.used,
            **again.figures,
        }
        summary = Correction(
            findings=findings,
            tables=again.tables,
            figures=figures,
            adverse=f"{sides.target.name} is {' or '.join(map(str, sides.adverse))}",
            criteria=standard.criteria,
            tested_on=tested_on,
            settings=settings,
            ledger=population.ledger,
        )
        overall = again.tables["audit"].filter(stage="after")
        return finish(
            settings,
            replace(again.records, ledger=population.ledger),
            findings.lazy(),
            partial(correction_screen, summary),
            recount=overall["protected", "reference", "context"].rows(),
            tables=again.tables,
            figures=figures,
            worst=again.worst,
            extra={
                "method": method,
                "holdout": held_out,
                "seed": seed,
                "thresholds": {each.measure: each.threshold for each in standard.criteria},
            },
            **as_result(corrected),
        )


def _method(settings: Settings) -> str:
    background, method = settings.knowledge.background, settings.correcting.method
    if method and (method == "indirect") != bool(background):
        raise InputError("--method indirect and --background go together.")
    if not background:
        require_groups(settings)
    return method or ("indirect" if background else "semi-indirect")


def _division(
    ruleset: RuleSet, population: Records, settings: Settings
) -> tuple[Division | None, float, int]:
    """With its share and seed. By default it holds out the very records that training did."""
    given, trained = settings.training.holdout, ruleset.training
    if settings.correcting.test is not None:
        if given:
            raise InputError("Give --test or --holdout, not both.")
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
    options = settings.source
    if settings.is_remote:
        options = replace(options, table=None, query=None, pull=False)
    try:
        tested = derive(
            schema.db, read_source(schema.db.local, settings.correcting.test, options), settings
        )
    except InputError as error:
        raise InputError(f"--test: {error}") from error
    schema.files += tested.files
    schema.notes += tested.notes
    tested.files, tested.notes = schema.files, schema.notes
    return tested


class _Corrector:
    def __init__(
        self,
        applied: Applied,
        records: Records,
        sides: Sides,
        settings: Settings,
        standard: Standard,
    ) -> None:
        self._applied, self._records, self._sides = applied, records, sides
        self._study, self._standard, self._ruleset = settings, standard, applied.ruleset
        if not records.cells.adverse.any():
            raise InputError(
                f"No record has an adverse class in {sides.target.name}. The rules' classes must "
                "be written as that column writes them."
            )

    def corrected(self, method: str) -> tuple[RuleSet, pl.DataFrame, Sequence[str]]:
        ruleset, settings = self._ruleset, self._study
        hits, covered, found = self._grounds(method)
        proxies: list[str] = []
        if method == "indirect":
            known, proxies = rule_tables.indirect_grounds(
                self._applied, covered, self._records, settings, self._standard
            )
            found = [own or known.get(index) for index, own in enumerate(found)]
        rules = list(map(self._changed, ruleset.rules, hits, covered, found))
        deltas = pl.Series([each.delta if each else 0 for each in found], dtype=pl.Float64)
        findings = (
            rule_table(ruleset)
            .select("id", "premise", "class", score_before="score")
            .with_columns(
                score_after=pl.Series([rule.score for rule in rules], dtype=pl.Float64),
                hits=pl.Series(hits, dtype=pl.Int64),
                covered=pl.Series(covered, dtype=pl.Int64),
                delta=deltas.fill_nan(None).cast(pl.Int64),
            )
            .with_columns(
                status=pl.when(pl.col("delta").is_null())
                .then(pl.lit("no solution"))
                .when(pl.col("score_after") != pl.col("score_before"))
                .then(pl.lit("corrected"))
                .otherwise(pl.lit("unchanged"))
            )
            .hstack(rule_tables.ground_table(found))
            .sort(pl.col("status") == "unchanged", -pl.col("delta").abs(), maintain_order=True)
        )
        made = {
            "method": method,
            "protected": settings.roles.protected,
            "thresholds": {each.measure: each.threshold for each in self._standard.criteria},
            "level": settings.judging.level,
        }
        corrections = (*ruleset.corrections, made)
        return replace(ruleset, rules=tuple(rules), corrections=corrections), findings, proxies

    def _grounds(self, method: str) -> tuple[list[int], list[int], list[Ground | None]]:
        ruleset, records = self._ruleset, self._records
        counter = RuleCounter(records, self._applied, self._sides.target)
        protected, everyone = counter.protected_items(), next(counter.each([()]))
        absent = [label for index, label in enumerate(ruleset.classes) if not everyone.hits(index)]
        if absent:
            records.notes.append(
                f"No record has the class {listed(absent)}. If {self._sides.target.name} writes it "
                "otherwise, the counts and the accuracy are wrong: mend the rules."
            )
        splits = rule_tables.SemiIndirect(records, self._study, self._standard)
        hits, covered = [], []
        found: list[Ground | None] = []
        counted = counter.each([rule.premise for rule in ruleset.rules])
        for rule, patterns in zip(ruleset.rules, counted, strict=True):
            hits.append(patterns.hits(ruleset.classes.index(rule.label)))
            covered.append(int(patterns.holding(patterns.whole)[0].sum()))
            if protected.keys() & rule.premise:
                found.append(
                    rule_tables.direct_ground(rule, patterns, protected, records, self._standard)
                )
            else:
                found.append(splits.ground(rule, patterns) if method == "semi-indirect" else None)
        return hits, covered, found

    def _changed(self, rule: Rule, hits: int, covered: int, ground: Ground | None) -> Rule:
        if ground is None or not ground.delta or math.isnan(ground.delta):
            return rule
        # Fewer adverse decisions are more hits for a rule that grants.
        fewer = int(ground.delta) * (1 if rule.label in self._sides.adverse else -1)
        score = self._ruleset.scored(min(max(hits - fewer, 0), covered), covered)
        # A score that was not counted in these records may already be past the corrected one.
        if (score - rule.score) * fewer >= 0:
            return rule
        return replace(rule, score=score, hits=hits, covered=covered, delta=fewer)
