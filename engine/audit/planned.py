"""The planned comparisons: each group in the whole population, and in each stratum of --by."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.audit import findings
from faircube.engine.audit.baseline import with_baseline
from faircube.engine.audit.decisions import decision_rows
from faircube.engine.audit.estimator import Family
from faircube.engine.audit.heterogeneity import with_heterogeneity
from faircube.engine.audit.mantel_haenszel import steps_of
from faircube.engine.audit.question import Question
from faircube.engine.audit.raw_rates import clustered_rates
from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group
from faircube.engine.stats import sensitivity
from faircube.engine.stats.evidence import CandidateReferences, Criterion, gap_p, weigh
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints, divide
from faircube.engine.stats.verdicts import Verdict, judge_planned

# What `measure` adds to the columns of `discover`.
COLUMNS = (
    *("slift_lower", "slift_upper", "impact_lower", "impact_upper", "z", "shortfall_pooled"),
    *("changes_to_alter", "detectable_gap"),
)


def planned_findings(question: Question, *, in_full: bool) -> pl.DataFrame:
    """The families are everyone, the strata, and a baseline's headlines. `in_full` adds COLUMNS."""
    counts = question.controlling.counts
    groups = question.groups(counts)

    def judge(family: Family, small: Rows) -> pl.DataFrame:
        frame = _Planned(question, groups, in_full).findings(family)
        frame = pl.concat([frame, findings.add_measures(small)], how="diagonal")
        return frame.sort("context_row", "rank", "p_value", "group", nulls_last=True)

    frames = [judge(*each) for each in question.families(counts, groups)]
    frame = findings.named_planned(frames, groups, counts.contexts, question.records.db)
    return with_baseline(question, with_heterogeneity(question, frame), judge)


@dataclass(frozen=True)
class _Planned:
    question: Question
    groups: list[Group]
    in_full: bool

    def findings(self, family: Family) -> pl.DataFrame:
        question, tested = self.question, family.rows
        frame, controlling = decision_rows(question, family), question.controlling
        verdicts = frame["raw_rank"].to_numpy()
        if self.in_full:
            frame = frame.with_columns(self._adverse_impact(family, verdicts))
        if is_overall := not tested.context.any():
            if family.clustered:
                verdicts = self._verdicts(tested.candidates, family.size)
            self._warn_of_unknowns(family, verdicts)
        p, against = pl.col("p_gap"), pl.col("shortfall")
        if len(tested) and question.controlled:
            if is_overall and not controlling.terms:
                frame = frame.with_columns(steps_of(family, controlling.strata, controlling.names))
            p, against = pl.col("controlled_p"), pl.col("controlled_shortfall")
        significant = findings.is_significant(p, against, question.judging.level)
        return frame.with_columns(significant=significant)

    def _verdicts(self, candidates: CandidateReferences, family: int) -> Ints:
        criteria, judging = self.question.criteria, self.question.judging
        evidence = weigh(criteria, candidates, judging.level, judging.interval)
        gaps = gap_p(criteria, candidates)
        return judge_planned(evidence, gaps, family, judging.level, judging.multiplicity)[1]

    def _adverse_impact(self, family: Family, verdicts: Ints) -> pl.DataFrame:
        judging, rows, tables = self.question.judging, family.rows, family.rows.tables
        clustered = clustered_rates(family)
        weighing = clustered.weigh if clustered else weigh
        single = CandidateReferences.single(tables)
        candidates = single if self.question.by_clift else rows.candidates
        columns: dict[str, Floats] = {}
        for measure in ("slift", "impact"):
            evidence = weighing(
                [Criterion(measure, 1)], candidates, judging.level, judging.interval
            )
            columns |= {f"{measure}_lower": evidence.lower, f"{measure}_upper": evidence.upper}
        a1, n1, a2, n2 = tables.counts
        gap = sensitivity.detectable_gap(tables, 1 - (judging.level or 0.95))
        # Both are about the plain verdict, which a controlled or clustered one replaces.
        raw = not (self.question.controlled or clustered)
        z = sensitivity.pooled_z(tables)
        if family.clustered:
            z = z / np.sqrt(family.clustered.effects.design_effect)
        changes = self._changes_to_alter(family, verdicts) if raw else np.full(len(rows), np.nan)
        return pl.DataFrame(
            {
                **columns,
                "z": z,
                "shortfall_pooled": divide(a1 * n2 - a2 * n1, n1 + n2),
                "changes_to_alter": np.abs(changes),
                "takes_more": np.sign(changes),
                "detectable_gap": np.where(raw & (verdicts == Verdict.INCONCLUSIVE), gap, np.nan),
            },
            nan_to_null=True,
        ).with_columns(pl.col("changes_to_alter").cast(pl.Int64), pl.col("takes_more") > 0)

    def _changes_to_alter(self, family: Family, verdicts: Ints) -> Floats:
        """The least step in a1, up or down, that alters each verdict."""
        rows = family.rows

        def verdict_after(which: Ints, steps: Floats) -> Ints:
            candidates = rows.candidates.take(which)
            a1 = candidates.tables.a1 + np.repeat(steps, candidates.sizes)
            moved = replace(candidates.tables, a1=a1)
            return self._verdicts(CandidateReferences(moved, candidates.sizes), family.size)

        a1, n1, a2, n2 = rows.tables.counts
        # A max variant is flagged on both sides of parity, so look before parity first.
        rooms = [-a1, n1 - a1]
        if self.question.criteria[0].kind.is_max:
            rooms.append(np.rint(n1 * a2 / n2) - a1)
        steps = np.array([sensitivity.least_change(verdict_after, verdicts, r) for r in rooms])
        least = np.nan_to_num(steps, nan=np.inf).argmin(axis=0)
        return np.asarray(np.choose(least, steps * np.sign(rooms)))

    def _warn_of_unknowns(self, family: Family, verdicts: Ints) -> None:
        """Place the records of unknown group where they hurt most, and where they help most."""
        rows = family.rows
        unknowns = [self.groups[index].split.partition.unknown for index in rows.group]
        if not any(size for size, _ in unknowns):
            return
        size, adverse = np.repeat(np.array(unknowns, dtype=float), rows.candidates.sizes, axis=0).T
        a1, n1, a2, n2 = rows.candidates.tables.counts
        spared = size - adverse
        widest = ContingencyTables(a1=a1 + adverse, n1=n1 + adverse, a2=a2, n2=n2 + spared)
        narrowest = ContingencyTables(a1=a1, n1=n1 + spared, a2=a2 + adverse, n2=n2 + adverse)
        adverse_verdict = verdicts <= Verdict.LEAD
        overturned = np.zeros(len(rows), dtype=bool)
        for tables in (widest, narrowest):
            after = self._verdicts(CandidateReferences(tables, rows.candidates.sizes), family.size)
            overturned |= (after <= Verdict.LEAD) != adverse_verdict
        by_partition: dict[int, list[Group]] = {}
        for group in (self.groups[index] for index in rows.group[overturned]):
            by_partition.setdefault(id(group.split.partition), []).append(group)
        result = "raw result" if self.question.controlled else "result"
        if by_partition:
            places = "; or where ".join(map(_any_of, by_partition.values()))
            self.question.records.notes.append(
                f"The records whose group is unknown are enough to overturn the {result} where "
                f"{places}."
            )


def _any_of(groups: list[Group]) -> str:
    """Groups of one column, whose name is said once."""
    first, *others = (group.predicate.words for group in groups)
    start = "".join(first.partition(" is ")[:2])
    return "; ".join([first, *(words.removeprefix(start) for words in others)])
