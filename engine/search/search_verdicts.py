"""Gives the contexts of a search their verdicts, and chooses its headlines."""

from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.audit import columns
from faircube.engine.audit.estimates import Assessment
from faircube.engine.audit.judge import Allowance
from faircube.engine.audit.question import assess
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress, Step
from faircube.engine.search.confirmation import against_overall, confirm
from faircube.engine.search.family import SearchFamily
from faircube.engine.search.headlines import MOST_CANDIDATES, HeadlineRule, candidates_of
from faircube.engine.search.holding import hold, pooling
from faircube.engine.search.screened import Screened
from faircube.engine.search.shortlist import Picked, pick
from faircube.engine.search.summary import SearchSummary
from faircube.engine.stats.contrast import critical_z
from faircube.engine.stats.evidence import value_past
from faircube.engine.stats.tables import Bools, Floats, Ints
from faircube.engine.stats.verdicts import Caution, Verdict

# What a comparison takes while it is judged and written.
_ROW_BYTES = 700


class SearchJudge:
    """Gives a family its verdicts. If it `is_brief`, rows that cannot be adverse are left out."""

    def __init__(
        self,
        screened: Screened,
        family: SearchFamily,
        wanted: pl.DataFrame | None,
        *,
        is_brief: bool,
    ) -> None:
        self._screened, self._question, self._family = screened, screened.question, family
        self._wanted, self._is_brief, self._rule = wanted, is_brief, None
        if layout := family.searched.layout:
            self._rule = HeadlineRule(
                db=self._question.records.db,
                layout=layout,
                contexts=family.searched.counts.contexts,
                groups=family.groups,
                screening=screened.screening,
                alpha=1 - (self._question.judging.level or 0.95),
                parts=screened.parts,
            )

    def findings(self, progress: Progress) -> tuple[pl.DataFrame, SearchSummary]:
        """Write the rows, headlines first. A row's `position` is its place in the family."""
        question, family = self._question, self._family
        progress(Step.JUDGING.at(0.2))
        verdicts, picked = np.full(len(family.rows), Verdict.NONE, dtype=np.int8), None
        effects, refitted = np.full((2, len(family.rows)), np.nan)
        kept, screened = self._raw()
        if screened:
            frame, verdicts[kept] = columns.findings_of(screened), screened.raw.judged.verdicts
        else:
            frame = columns.untested(family.rows[kept], question.records)
        frame, raw = frame.with_columns(position=np.flatnonzero(kept)), verdicts == Verdict.FLAGGED
        progress(Step.JUDGING.at(0.4))
        if question.confirms:
            picked, verdicts[:] = self._picked(raw), Verdict.NONE
            frame = frame.filter(~pl.col("position").is_in(picked.rows.tolist()))
            frame = columns.only_screened(frame, question)
        if picked and (own := picked.rows).size:
            tested = confirm(question, family, own, self._screened.planned.overall)
            verdicts[own] = tested.final.judged.verdicts
            refitted[own] = against_overall(tested, self._screened.planned.overall)
            if fit := tested.final.estimates.fit:
                effects[own] = fit.design_effect.round(6)
            confirmed = columns.findings_of(tested).with_columns(position=own)
            frame = pl.concat([confirmed, frame], how="diagonal_relaxed")
        progress(Step.JUDGING.at(0.6))
        before = verdicts == Verdict.FLAGGED
        frame, strength = self._held(frame, verdicts, effects, refitted)
        flagged, leads = verdicts == Verdict.FLAGGED, verdicts == Verdict.LEAD
        # Sums of fractions differ in their last digits from run to run.
        p = pl.col("p_value").round_sig_figs(6) if picked else pl.col("p_value")
        frame = frame.with_columns(
            strength=strength,
            headline=strength.is_not_null(),
            planned=False,
            share=np.exp(family.shares[frame["position"].to_numpy()])
            if question.refined_depth
            else pl.lit(None, pl.Float64),
        ).sort(-pl.col("strength"), "rank", p, "group", "context_row", nulls_last=True)
        refinement = self._screened.refinement
        return frame, SearchSummary(
            columns=len(family.searched.columns),
            depth=family.searched.depth,
            tested=family.size,
            repeats=family.repeats,
            flagged=int(flagged.sum()),
            explained=int((raw & ~before).sum()),
            pooled=int((before & ~flagged).sum()),
            leads=int(leads.sum()),
            headlines=strength.count(),
            echoes=self._echoes(leads),
            refined=family.refined,
            refined_depth=refinement.deepest if refinement else None,
            confirmed=len(picked.rows) if picked else None,
            untested=int(raw.sum() - raw[picked.rows].sum()) if picked else 0,
            left_over=picked.left_over if picked else 0,
        )

    def _held(
        self, frame: pl.DataFrame, verdicts: Ints, effects: Floats, refitted: Floats
    ) -> tuple[pl.DataFrame, pl.Series]:
        """Hold what refined flags and headlines pool. Change their `verdicts`; give strengths."""
        family, parts, question = self._family, self._screened.parts, self._question
        contexts, rows = family.searched.counts.contexts, family.rows.context
        is_open, strength = verdicts == Verdict.FLAGGED, None
        wanted = np.flatnonzero(is_open)[contexts.has_refined_item(rows[is_open])]
        while strength is None or wanted.size:
            is_open[wanted] = False
            pooled = pooling(question, parts, contexts, rows[wanted]) if parts else {}
            own = wanted[np.isin(contexts.items[rows[wanted]], list(pooled)).any(axis=1)]
            if parts and own.size:
                is_own, overall = pl.col("position").is_in(own), self._screened.planned.overall
                p = frame.filter(is_own).sort("position")["p_value"].to_numpy()
                tested = hold(question, family, parts, pooled, picked=own, p=p, overall=overall)
                verdicts[own] = tested.final.judged.verdicts
                held = columns.findings_of(tested).with_columns(position=own)
                frame = pl.concat([held, frame.filter(~is_own)], how="diagonal_relaxed")
            if strength is None or (verdicts[own] != Verdict.FLAGGED).any():
                strength, standing = self._strengths(verdicts == Verdict.FLAGGED, effects, refitted)
            is_new = (is_open & ~np.isnan(strength)).any()
            wanted = np.flatnonzero(is_open & standing & is_new)
        return frame, pl.Series(strength, nan_to_null=True).gather(frame["position"])

    def _raw(self) -> tuple[Bools, Assessment | None]:
        """Test the raw counts of the rows that are kept. An amount has no such quick test."""
        question, family = self._question, self._family
        kept = np.full(len(family.rows), not question.records.amount)
        if question.records.amount:
            return kept, None
        if self._is_brief:
            past = [value_past(each, family.rows.candidates) for each in question.criteria]
            kept = np.logical_or.reduce(past)
        if (needed := 2 * kept.sum() * _ROW_BYTES) > 2 * question.records.db.local.room:
            raise InputError(
                f"A table of {kept.sum():,} comparisons needs a --memory-limit of about "
                f"{needed / 1e9:.2g}GB. Or ask for fewer: --show flagged, a lower --depth, or a "
                "higher --min-support."
            )
        every = question.comparisons(family.searched.counts, family.groups, family.rows[kept])
        shares = family.shares[kept] if question.refined_depth else None
        allowance = Allowance(question.judging, family.size, "stepwise", shares)
        return kept, assess(replace(every, cluster=None, is_screened=True), None, allowance)

    def _picked(self, raw: Bools) -> Picked:
        if not self._rule:
            return Picked(np.zeros(0, dtype=np.int64), 0)
        decided = []
        if overall := self._screened.planned.overall:
            # What the controls decide in all the records, they decide in any part of them.
            is_decided = overall.final.judged.caution == Caution.CONTROLS_DECIDE
            decided = overall.comparisons.rows.group[is_decided].tolist()
        is_open = self._family.has_sums & ~np.isin(self._family.rows.group, decided)
        rows, size, is_wanted = self._family.rows, len(self._rule.contexts), is_open & False
        if self._wanted is not None:
            keys = self._wanted["group"] * size + self._wanted["context_row"]
            is_wanted = is_open & np.isin(rows.group * size + rows.context, keys)
        return pick(
            self._question, self._family, self._rule, is_open=is_open, raw=raw, is_wanted=is_wanted
        )

    def _echoes(self, leads: Bools) -> int:
        """Count the leads that do not differ from an overall gap that is past the threshold."""
        if not (overall := self._screened.planned.overall):
            return 0
        echoes = 0
        for index in overall.comparisons.rows.group[overall.final.judged.verdicts <= Verdict.LEAD]:
            own = np.flatnonzero(leads & (self._family.rows.group == index))
            if own.size and self._rule:
                each = candidates_of(self._family, own)
                z = self._rule.against(index, each, np.zeros_like(own))
                echoes += int((z < critical_z(self._rule.alpha, each.share)).sum())
        return echoes

    def _strengths(self, flagged: Bools, effects: Floats, refitted: Floats) -> tuple[Floats, Bools]:
        """Say how far each headline stands out (-inf if not shown to), and mark the next best."""
        family, groups = self._family, self._family.rows.group
        strength, standing = np.full(len(groups), np.nan), np.zeros_like(flagged)
        for index in np.unique(groups[flagged]):
            assert self._rule
            own = np.flatnonzero(flagged & (groups == index))
            candidates = replace(
                candidates_of(family, own), design_effect=effects[own], refitted=refitted[own]
            )
            chosen = self._rule.choose(index, candidates)
            if chosen.rows and len(chosen.standing) > MOST_CANDIDATES:
                self._question.records.notes.append(
                    f"More than {MOST_CANDIDATES} contexts stand out where "
                    f"{family.groups[index].predicate.words}. Headlines come from the strongest "
                    "of them."
                )
            if not chosen.rows and index not in self._screened.planned.flagged:
                chosen = self._rule.strongest(index, candidates)
            strength[own[chosen.rows]] = chosen.strength
            standing[own[chosen.rows + chosen.standing[:MOST_CANDIDATES]]] = True
        return strength, standing
