"""Gives the contexts of a search their verdicts, and chooses its headlines."""

from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.audit import amounts
from faircube.engine.audit.estimator import Family
from faircube.engine.audit.raw_rates import RawRates
from faircube.engine.counting.strata import count_within_strata
from faircube.engine.progress import Progress, Step
from faircube.engine.search.confirmation import against_overall, confirm
from faircube.engine.search.family import SearchFamily
from faircube.engine.search.headlines import MOST_CANDIDATES, HeadlineRule, candidates_of
from faircube.engine.search.screened import Screened
from faircube.engine.search.shortlist import Picked, pick
from faircube.engine.search.summary import SearchSummary
from faircube.engine.stats.contrast import critical_z
from faircube.engine.stats.evidence import value_past
from faircube.engine.stats.tables import Bools, Ints
from faircube.engine.stats.verdicts import Verdict

_FLAGGED = pl.col("rank") == Verdict.FLAGGED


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
        """A row's `position` is its place in the family."""
        question, family = self._question, self._family
        progress(Step.JUDGING.at(0.2))
        frame = self._raw()
        raw = self._marked(frame.filter(_FLAGGED))
        progress(Step.JUDGING.at(0.4))
        picked = None
        if question.confirms:
            picked = self._picked(raw)
            frame = self._confirmed(frame, picked.rows)
        flagged = standing = self._marked(frame.filter(_FLAGGED))
        if question.controlled and not picked and flagged.any():
            frame = self._beside_strata(frame, flagged)
            standing = self._marked(frame.filter(controlled_rank=Verdict.FLAGGED))
        progress(Step.JUDGING.at(0.6))
        strength = self._strengths(frame, standing).gather(frame["position"])
        leads = self._marked(frame.filter(rank=Verdict.LEAD))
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
            explained=int((raw & ~standing).sum()),
            leads=int(leads.sum()),
            headlines=strength.count(),
            echoes=self._echoes(leads),
            refined=family.refined,
            refined_depth=refinement.deepest if refinement else None,
            confirmed=len(picked.rows) if picked else None,
            untested=int(raw.sum() - raw[picked.rows].sum()) if picked else 0,
            left_over=picked.left_over if picked else 0,
        )

    def _marked(self, frame: pl.DataFrame) -> Bools:
        marked = np.zeros(len(self._family.rows), dtype=bool)
        marked[frame["position"].to_numpy()] = True
        return marked

    def _raw(self) -> pl.DataFrame:
        """A number has no test but the costly one, so it starts with no rows."""
        question, family = self._question, self._family
        kept = np.full(len(family.rows), not question.records.amount)
        if question.records.amount:
            frame = amounts.keys_of(family.rows[kept]).with_columns(p_value=pl.lit(1.0))
            return frame.with_columns(position=np.flatnonzero(kept))
        if self._is_brief:
            past = [value_past(each, family.rows.candidates) for each in question.criteria]
            kept = np.logical_or.reduce(past)
        tested = Family(
            rows=family.rows[kept],
            groups=family.groups,
            size=family.size,
            is_planned=False,
            shares=family.shares[kept] if question.refined_depth else None,
        )
        frame = RawRates().test(tested, question.criteria, question.judging)
        return frame.with_columns(position=np.flatnonzero(kept))

    def _picked(self, raw: Bools) -> Picked:
        if not self._rule:
            return Picked(np.zeros(0, dtype=np.int64), 0)
        overall, decided = self._screened.planned.filter(depth=0), []
        if "caution" in overall:
            # What the controls decide in all the records, they decide in any part of them.
            decided = overall.filter(caution="controls_decide")["group"].to_list()
        is_open = self._family.has_sums & ~np.isin(self._family.rows.group, decided)
        rows, size, is_wanted = self._family.rows, len(self._rule.contexts), is_open & False
        if self._wanted is not None:
            keys = self._wanted["group"] * size + self._wanted["context_row"]
            is_wanted = is_open & np.isin(rows.group * size + rows.context, keys)
        return pick(
            self._question, self._family, self._rule, is_open=is_open, raw=raw, is_wanted=is_wanted
        )

    def _confirmed(self, frame: pl.DataFrame, picked: Ints) -> pl.DataFrame:
        """A row that is not tested in full has no verdict, and no test that ignores clusters."""
        unknown, none = ["p_value", "p_adjusted"], ["rank"]
        if self._question.cluster:
            unknown, none = [*unknown, "lower", "upper", "p_gap"], [*none, "raw_rank"]
        others = frame.filter(~pl.col("position").is_in(picked.tolist())).with_columns(
            **dict.fromkeys(unknown, pl.lit(None, pl.Float64)),
            **dict.fromkeys(none, pl.lit(Verdict.NONE, pl.Int8)),
        )
        if self._question.controlled:
            others = others.with_columns(value_past=pl.lit(None, pl.Boolean))
        if not picked.size:
            return others
        tested = confirm(self._question, self._family, picked).with_columns(position=picked)
        return pl.concat([tested, others], how="diagonal_relaxed")

    def _beside_strata(self, frame: pl.DataFrame, flagged: Bools) -> pl.DataFrame:
        """In a complete search the flags are raw, and each is then tested alone by strata."""
        question, searched, rows = self._question, self._family.searched, self._family.rows[flagged]
        assert searched.layout and question.controlled
        contexts, places = searched.counts.contexts, np.unique(rows.context)
        strata = count_within_strata(question.records, searched.layout, contexts, places)
        groups = self._family.groups
        alone = Family(rows=rows, groups=groups, size=1, is_planned=True, stratified=strata)
        like = question.controlled.test(alone, question.criteria, question.judging)
        like = like.with_columns(position=np.flatnonzero(flagged))
        return frame.drop("gap_shown").join(like, on="position", how="left", maintain_order="left")

    def _echoes(self, leads: Bools) -> int:
        """Leads that do not differ from an overall gap that is itself past the threshold."""
        overall, echoes = self._screened.planned.filter(pl.col("rank") <= Verdict.LEAD, depth=0), 0
        for index in overall["group"]:
            own = np.flatnonzero(leads & (self._family.rows.group == index))
            if own.size and self._rule:
                each = candidates_of(self._family, own)
                z = self._rule.against(index, each, np.zeros_like(own))
                echoes += int((z < critical_z(self._rule.alpha, each.share)).sum())
        return echoes

    def _strengths(self, frame: pl.DataFrame, standing: Bools) -> pl.Series:
        """How far each headline stands out: -inf if it was not shown to, and null for others."""
        family, groups = self._family, self._family.rows.group
        strength, effects, refitted = np.full((3, len(groups)), np.nan)
        if self._question.confirms and standing.any():
            flags = frame.filter(_FLAGGED)
            refitted[flags["position"]] = against_overall(
                self._question, flags, self._screened.planned
            )
            if self._question.cluster:
                effects[flags["position"]] = flags["design_effect"].to_numpy().round(6)
        beyond = set(self._screened.planned.filter(_FLAGGED)["group"])
        for index in np.unique(groups[standing]):
            assert self._rule
            own = np.flatnonzero(standing & (groups == index))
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
            if not chosen.rows and index not in beyond:
                chosen = self._rule.strongest(index, candidates)
            strength[own[chosen.rows]] = chosen.strength
        return pl.Series(strength, nan_to_null=True)
