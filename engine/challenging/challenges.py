"""Refits a finding with another column as one more control."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.audit.question import Question
from faircube.engine.challenging.rivals import rivals_of
from faircube.engine.challenging.targets import Target, modelled
from faircube.engine.counting.columns import Selection
from faircube.engine.progress import Step
from faircube.engine.records.records import Records
from faircube.engine.regression.added import Added
from faircube.engine.regression.analysis import Analysis
from faircube.engine.regression.coefficients import coefficients_of
from faircube.engine.regression.terms import TooManyTerms, controls_of
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.tables import Bools, divide
from faircube.engine.stats.verdicts import Caution
from faircube.sql.columns import Column

SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["id", "column"], pl.String),
        **dict.fromkeys(["gap", "lower", "upper", "explained"], pl.Float64),
        **dict.fromkeys(["survives", "thin"], pl.Boolean),
    }
)
ALL = "all"
# The ranking understates a column that the controls partly hold, so its bar is low.
_LIKELY, _FEW, _SHORT = 0.03, 3, 100_000
# In a long table, a search refits only so many columns for its first headlines.
_UNASKED_COLUMNS, _UNASKED_HEADLINES = 2, 5
_RECORDS_AT_ONCE = 2_000_000
# With so many records to a term, a gap in rates is sound even where few of them are adverse.
_RECORDS_FOR_A_TERM = 10
_REASONS = {
    Caution.TOO_FEW_COMPARABLE: "leaves too few comparable records",
    Caution.CONTROLS_DECIDE: "leaves no estimate of the gap",
    Caution.GROUP_GIVEN_AWAY: "gives the group away",
    Caution.TOO_MANY_TERMS: "makes too many terms",
    Caution.SEPARATION: "leaves no estimate of the gap",
    Caution.FEW_CLUSTERS: "leaves too few clusters",
    Caution.FEW_EVENTS: "leaves too few of the rarer decision",
}


class Challenger:
    """Challenges an audit's findings. `held` are more controls, and `added` the whole's terms."""

    def __init__(
        self,
        question: Question,
        settings: Settings,
        added: Sequence[Added] = (),
        held: Sequence[str] = (),
    ) -> None:
        # The bands that a rival needs are no part of the audit's own.
        binner = copy(question.records.binner)
        binner.chosen = dict(binner.chosen)
        self._records: Records = replace(question.records, binner=binner)
        self._question, self._settings, self._added = question, settings, added
        self._is_textbook = question.controls.method == "linear"
        columns = self._records.schema.columns
        self._controls = [columns[name] for name in (*question.controls.names, *held)]
        # A test allows for the values that its reference was picked from, as the finding's did.
        self._choices = {
            part.sql: max(len(each.parts) - 1, 1)
            if question.is_best
            else each.chosen.get(at, (0, 1))[1]
            for each in self._records.partitions
            for at, part in enumerate(each.parts)
        }

    def table(self, targets: Sequence[Target], *, is_asked: bool) -> pl.DataFrame:
        """Refit the columns that --challenge names, or else the likeliest few of all."""
        records, listed = self._records, [x for x in self._settings.roles.challenge if x != ALL]
        named = records.schema.several(listed, "--challenge")
        is_every = not named or ALL in self._settings.roles.challenge
        columns, untried = self._candidates(named, is_every=is_every)
        found = pl.DataFrame(schema=SCHEMA)
        if targets and columns:
            self._question.progress(Step.CHALLENGING.at(0))
            is_short = records.ledger.used <= _SHORT * records.steps
            least = _FEW if is_asked and is_short else 1
            most = limits.CHALLENGES
            if not (is_asked or is_short):
                most, targets = _UNASKED_COLUMNS, targets[:_UNASKED_HEADLINES]
            with records.db.log.muted():
                found, leaks, unfit = self._tried(
                    targets, columns, named, least * is_every, most * is_every
                )
            # A search has already said what it left out.
            untried |= (leaks if is_asked else {}) | unfit
        if untried:
            by_reason: dict[str, list[str]] = {}
            for name, why in untried.items():
                some = "for some findings, " * (name in found["column"])
                by_reason.setdefault(some + why, []).append(name)
            listing = "; ".join(f"{', '.join(names)} ({why})" for why, names in by_reason.items())
            records.notes.append(f"Not tried as one more control: {listing}.")
        is_first = pl.col("explained").round(6)
        order = pl.col("id").replace_strict([x.id for x in targets], range(len(targets)), default=0)
        return found.sort(order, -is_first, "column", nulls_last=True)

    def _candidates(
        self, named: Sequence[Column], *, is_every: bool
    ) -> tuple[list[Column], dict[str, str]]:
        records, schema = self._records, self._records.schema
        taken = records.in_roles | {each.name for each in self._controls}
        ignored = Selection.of(records.population, self._settings.search).ignored
        # What --define made of the outcome or of a group restates it.
        others = [x for x in schema.columns.values() if not schema.lineage([x]) & records.in_roles]
        others = [x for x in others if x.name not in taken | ignored and not schema.doubt(x)]
        untried = {x.name: "already in the audit" for x in named if x.name in taken}
        untried |= {x.name: "nested values" for x in named if x.kind == "nested"}
        columns = dict.fromkeys([*named, *(others if is_every else ())])
        return [x for x in columns if x.name not in untried and x.kind != "nested"], untried

    def _tried(
        self,
        targets: Sequence[Target],
        columns: list[Column],
        named: Sequence[Column],
        least: int,
        most: int,
    ) -> tuple[pl.DataFrame, dict[str, str], dict[str, str]]:
        """Give the refits; the columns that leak; and those that could not be fitted."""
        records, parts, unfit = self._records, [pl.DataFrame(schema=SCHEMA)], dict[str, str]()
        if not self._is_textbook:
            records.binner.keep_labels(columns)
        try:
            controls = controls_of(records, self._controls, is_textbook=self._is_textbook)
        except TooManyTerms:
            return parts[0], {}, {"any column": "the controls have too many terms for a regression"}
        rivals = rivals_of(records, targets, controls, columns)
        is_named = np.array([each in named for each in rivals.columns], dtype=bool)
        ranked = np.argsort(-np.where(is_named, np.inf, rivals.scores), axis=1, kind="stable")
        fitted = np.zeros(len(targets))
        for done, picks in enumerate(rounds := ranked.T[: is_named.sum() + most]):
            self._question.progress(Step.CHALLENGING.at(done + 1, len(rounds) + 1))
            scores = rivals.scores[np.arange(len(targets)), picks]
            is_wanted = is_named[picks] | (scores >= _LIKELY) | (fitted < least)
            for pick in np.unique(picks[is_wanted]):
                own, column = np.flatnonzero(is_wanted & (picks == pick)), rivals.columns[pick]
                sizes = (
                    np.cumsum(np.array([each.n1 + each.n2 for each in targets])[own])
                    / records.steps
                )
                for batch in np.split(own, np.flatnonzero(np.diff(sizes // _RECORDS_AT_ONCE)) + 1):
                    rows, cautions = self._refitted([targets[at] for at in batch], column)
                    parts.append(rows)
                    fitted[batch] += cautions == Caution.NONE
                    if reason := _REASONS.get(cautions.min()):
                        unfit[column.name] = reason
        varied = {*rivals.untried, *(each.name for each in rivals.columns)}
        unfit |= {x.name: "has one value" for x in named if x in columns and x.name not in varied}
        return pl.concat(parts), rivals.untried, unfit

    def _refitted(self, targets: list[Target], column: Column) -> tuple[pl.DataFrame, np.ndarray]:
        records, question, columns = self._records, self._question, [*self._controls, column]
        try:
            controls = controls_of(records, columns, is_textbook=self._is_textbook)
        except TooManyTerms:
            return pl.DataFrame(schema=SCHEMA), np.full(len(targets), Caution.TOO_MANY_TERMS)
        rows, held = modelled(records, targets, controls, question.cluster)
        by_cluster = bool(question.cluster)
        analysis = Analysis.of(
            rows, controls, by_cluster=by_cluster, inherited=self._added, held=held
        )
        fit, level = analysis.finding, question.judging.level
        n1, before = np.array([[each.n1, each.gap] for each in targets]).T
        choices = np.array([self._choices.get(each.protected, 1) for each in targets])
        gap = coefficient = fit.effects.coefficient
        if rows.is_logistic:
            gap = fit.effects.rates(fit.compared1, fit.compared).estimate("slift_d")
        value, lower, upper = gap.figures(level)
        is_shown = (choices * coefficient.two_sided <= 1 - level) & (value * before > 0)
        table = {
            **{"id": [each.id for each in targets], "column": column.name},
            **{"gap": value, "lower": lower, "upper": upper},
            "explained": 1 - divide(value, before),
            "survives": is_shown & [each.is_significant for each in targets],
            "thin": _rests_on_few(analysis, n1),
        }
        is_roomy = fit.n / records.steps >= _RECORDS_FOR_A_TERM * analysis.fit.equations.rank
        is_roomy &= (fit.caution == Caution.TOO_MANY_TERMS) & np.isfinite(lower + upper)
        cautions = np.where(is_roomy & ~fit.effects.has_few_clusters, Caution.NONE, fit.caution)
        is_few = (2 * fit.compared1 < n1) & (fit.caution > Caution.GROUP_GIVEN_AWAY)
        cautions = np.where(is_few, Caution.TOO_FEW_COMPARABLE, cautions)
        frame = pl.DataFrame(table, SCHEMA, nan_to_null=True)
        return frame.filter(cautions == Caution.NONE), cautions


def _rests_on_few(analysis: Analysis, n1: np.ndarray) -> Bools:
    """Could the change in an amount's gap be that of a few people?"""
    if analysis.rows.is_logistic:
        return np.zeros(len(n1), dtype=bool)
    terms, lost = coefficients_of(analysis), n1 - analysis.finding.n1
    is_rare = pl.min_horizontal(pl.col("^(records|clusters)$")) < limits.FEWEST_PEOPLE
    exposed = terms.filter(pl.col("thin") | is_rare)["fit"]
    return np.asarray(np.isin(np.arange(len(n1)), exposed) | (lost > 0))
