"""The least change to each rule that leaves it not discriminatory."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.ruleset import Rule, RuleSet
from faircube.engine.records.records import Records
from faircube.engine.rules import rule_tables
from faircube.engine.rules.patterns import RuleCounter
from faircube.engine.rules.rule_list import rule_table
from faircube.engine.rules.rule_tables import Ground
from faircube.engine.rules.sides import Sides
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.rule_repair import Standard


class Corrector:
    """Judges each rule of a classifier in some records, and corrects its score."""

    def __init__(
        self,
        applied: Applied,
        records: Records,
        sides: Sides,
        settings: Settings,
        standard: Standard,
    ) -> None:
        self._applied, self._records, self._sides = applied, records, sides
        self._settings, self._standard, self._ruleset = settings, standard, applied.ruleset
        if not records.cells.adverse.any():
            raise InputError(
                f"No record has an adverse class in {sides.target.name}. The rules' classes must "
                "be written as that column writes them."
            )

    def corrected(self, method: str) -> tuple[RuleSet, pl.DataFrame, Sequence[str]]:
        ruleset, settings = self._ruleset, self._settings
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
        protected, sizes = counter.protected_items(), counter.class_sizes()
        absent = [label for label, n in zip(ruleset.classes, sizes, strict=True) if not n]
        if absent:
            records.notes.append(
                f"No record has the class {listed(absent)}. If {self._sides.target.name} writes it "
                "otherwise, the counts and the accuracy are wrong: mend the rules."
            )
        splits = rule_tables.SemiIndirect(records, self._settings, self._standard)
        hits, covered = [], []
        found: list[Ground | None] = []
        for rule, patterns, right, n in counter.rules():
            hits.append(right)
            covered.append(n)
            if method == "semi-indirect" and not protected.keys() & rule.premise:
                found.append(splits.ground(rule, patterns))
            else:
                found.append(
                    rule_tables.direct_ground(rule, patterns, protected, records, self._standard)
                )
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
