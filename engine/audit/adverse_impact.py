"""The further figures of an adverse-impact table, and what it would take to alter a verdict."""

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.audit.estimates import Assessment
from faircube.engine.audit.estimators.rates import measure_of, rate_tests
from faircube.engine.audit.judge import judge
from faircube.engine.counting.comparisons import Group
from faircube.engine.stats import sensitivity
from faircube.engine.stats.evidence import CandidateReferences
from faircube.engine.stats.intervals import SMALL_TABLE
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints, divide
from faircube.engine.stats.verdicts import Verdict
from faircube.engine.stats.wald import Figures

_MOST_SMALL = 500


@dataclass(frozen=True, kw_only=True)
class AdverseImpact:
    """What `measure` adds for a decision. `changes` is the least step in a1 to alter a verdict."""

    ratios: dict[str, Figures]
    z: Floats
    shortfall_pooled: Floats
    changes: Floats


def adverse_impact(assessed: Assessment) -> AdverseImpact:
    comparisons, fit = assessed.comparisons, assessed.raw.estimates.fit
    tables = comparisons.rows.tables
    a1, n1, a2, n2 = tables.counts
    # The margin is about the plain verdict, which a controlled or clustered one replaces.
    is_plain = not (assessed.adjusted or fit)
    return AdverseImpact(
        ratios={name: measure_of(name, comparisons, fit) for name in ("slift", "impact")},
        z=sensitivity.pooled_z(tables) / np.sqrt(fit.design_effect if fit else 1),
        shortfall_pooled=divide(a1 * n2 - a2 * n1, n1 + n2),
        changes=_changes_to_alter(assessed) if is_plain else np.full(len(tables), np.nan),
    )


def _verdicts(assessed: Assessment, candidates: CandidateReferences) -> Ints:
    """Judge other counts in the comparisons' place."""
    tests = rate_tests(assessed.comparisons, candidates)
    return judge(tests, assessed.allowance).verdicts


def _changes_to_alter(assessed: Assessment) -> Floats:
    rows, verdicts = assessed.comparisons.rows, assessed.raw.judged.verdicts

    def verdict_after(which: Ints, steps: Floats) -> Ints:
        candidates = rows.candidates.take(which)
        a1 = candidates.tables.a1 + np.repeat(steps, candidates.sizes)
        return _verdicts(assessed, replace(candidates, tables=replace(candidates.tables, a1=a1)))

    a1, n1, a2, n2 = rows.tables.counts
    # A max variant is flagged on both sides of parity, so look before parity first.
    rooms = [-a1, n1 - a1]
    if assessed.comparisons.criteria[0].kind.is_max:
        rooms.append(np.rint(n1 * a2 / n2) - a1)
    # Each small table costs a scan, and among thousands the margin of an open one is of no use.
    is_idle = (verdicts == Verdict.INCONCLUSIVE) & (n1 + n2 <= SMALL_TABLE)
    rooms = [room * ~(is_idle & (is_idle.sum() > _MOST_SMALL)) for room in rooms]
    steps = np.array([sensitivity.least_change(verdict_after, verdicts, room) for room in rooms])
    least = np.nan_to_num(steps, nan=np.inf).argmin(axis=0)
    return np.asarray(np.choose(least, steps * np.sign(rooms)))


def warn_of_unknown_groups(assessed: Assessment) -> None:
    """Note where the records of unknown group could overturn a result, placed for the worst."""
    groups, rows = assessed.comparisons.groups, assessed.comparisons.rows
    unknowns, sizes = (
        [groups[at].split.partition.unknown for at in rows.group],
        rows.candidates.sizes,
    )
    if not any(size for size, _ in unknowns):
        return
    size, adverse = np.repeat(np.array(unknowns, dtype=float), sizes, axis=0).T
    (a1, n1, a2, n2), spared = rows.candidates.tables.counts, size - adverse
    widest = ContingencyTables(a1=a1 + adverse, n1=n1 + adverse, a2=a2, n2=n2 + spared)
    narrowest = ContingencyTables(a1=a1, n1=n1 + spared, a2=a2 + adverse, n2=n2 + adverse)
    now, *others = (
        _verdicts(assessed, replace(rows.candidates, tables=tables)) <= Verdict.LEAD
        for tables in (rows.candidates.tables, widest, narrowest)
    )
    overturned: list[Group] = [
        groups[at] for at in rows.group[np.not_equal(others, now).any(axis=0)]
    ]
    if overturned:
        words = [*dict.fromkeys(group.predicate.words for group in overturned)]
        which = f"where {', or where '.join(words)}"
        if len(words) > 2:
            which = f"for {len(words)} of the groups"
        assessed.comparisons.records.notes.append(
            "At worst, the records whose group is unknown are enough to overturn the "
            f"{'raw result' if assessed.adjusted else 'result'} {which}."
        )
