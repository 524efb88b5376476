"""The tables on which a rule may be discriminatory: its own, or those that it implies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.indirect.background import from_background
from faircube.engine.measures import PLAIN
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.ruleset import Rule
from faircube.engine.records.groups import UNKNOWN
from faircube.engine.records.records import Records
from faircube.engine.rules.patterns import Patterns
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import CandidateReferences
from faircube.engine.stats.measures import value
from faircube.engine.stats.rule_repair import Standard, direct_deltas, estimated, proxy_deltas
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, Ints
from faircube.sql import quoting


@dataclass(frozen=True, kw_only=True)
class Ground:
    """Why a rule is judged, and the Δ that it needs: NaN if none will do."""

    basis: str
    protected: str
    proxy: str | None
    context: str
    table: ContingencyTables
    delta: float = 0


def _items(rule: Rule, mask: int) -> str:
    return quoting.all_of(item for bit, item in enumerate(rule.premise) if mask >> bit & 1)


def direct_ground(
    rule: Rule,
    patterns: Patterns,
    protected: Mapping[str, int],
    records: Records,
    standard: Standard | None,
) -> Ground | None:
    """The rule's protected items against the rest, in the context of its other items."""
    attributes = sorted({protected[item] for item in rule.premise if item in protected})
    if not attributes:
        return None
    own = sum(1 << bit for bit, item in enumerate(rule.premise) if item in protected)
    inside = patterns.holding(patterns.whole)
    parts = records.cells.parts[:, attributes]
    known = (
        parts < [len(records.attributes[attribute].coding.items) for attribute in attributes]
    ).all(axis=1)
    outside = (patterns.holding(patterns.whole & ~own) - inside) * known
    (n1, a1), (n2, a2) = inside.sum(axis=1), outside.sum(axis=1)
    if not (n1 and n2):
        return None
    table = ContingencyTables.of(a1=a1, n1=n1, a2=a2, n2=n2)
    candidates, delta = CandidateReferences.single(table), 0.0
    if standard and standard.criteria[0].kind.picks_reference and len(attributes) == 1:
        sizes, adverse = (np.bincount(parts[:, 0], counts) for counts in outside)
        ones = np.ones(np.count_nonzero(sizes))
        each = ContingencyTables.of(
            a1=a1 * ones, n1=n1 * ones, a2=adverse[sizes > 0], n2=sizes[sizes > 0]
        )
        candidates = CandidateReferences.among(each, np.array([len(each)]))
    if standard:
        delta = float(direct_deltas(candidates, standard)[0])
    return Ground(
        basis="direct",
        protected=_items(rule, own),
        proxy=None,
        context=_items(rule, patterns.whole & ~own),
        table=table,
        delta=delta,
    )


def worst(deltas: Floats) -> int:
    """One with no solution, or else the largest."""
    return int(np.nan_to_num(np.abs(deltas), nan=np.inf).argmax())


class SemiIndirect:
    """Tries every split of a premise into a proxy and a context, for every group."""

    def __init__(self, records: Records, settings: Settings, standard: Standard) -> None:
        self._options, self._standard, self._notes = settings.correcting, standard, records.notes
        groups = [(p, part) for p in records.partitions for part in p.rests]
        self._names = [partition.parts[part].sql for partition, part in groups]
        # For each group its cells, and then the cells in which it is known whether one is in it.
        inside = [partition.part_of_cell == part for partition, part in groups]
        known = [partition.part_of_cell != UNKNOWN for partition, _ in groups]
        self._members = np.array([inside, known], dtype=float)

    def ground(self, rule: Rule, patterns: Patterns) -> Ground | None:
        if patterns.size > limits.SPLIT_ITEMS:
            self._notes.append(f"Rules of over {limits.SPLIT_ITEMS} items were not split.")
            return None
        covered = patterns.holding(patterns.whole)[0]
        frequent = np.flatnonzero(self._members[0] @ covered >= self._options.proxy_support)
        step = max(2**18 >> patterns.size, 1)
        batches = (frequent[first : first + step] for first in range(0, len(frequent), step))
        found = [each for groups in batches if (each := self._among(rule, patterns, groups))]
        return found[worst(np.array([each.delta for each in found]))] if found else None

    def _among(self, rule: Rule, patterns: Patterns, groups: Ints) -> Ground | None:
        everyone = np.ones((1, patterns.cells))
        sums = patterns.holding_each(np.vstack([*self._members[:, groups], everyone]).T)
        members, known = np.split(sums[:, 0, :-1], 2, axis=1)
        n, adverse = sums[:, :, -1].T
        # The last subset is the whole premise, and any other is a context.
        context, group = np.nonzero((n[:-1, None] > n[-1]) & (members[:-1] < known[:-1]))
        beta1 = members[-1, group] / members[context, group]
        beta2 = members[-1, group] / known[-1, group]
        m1, b1 = (np.full(len(context), counts[-1]) for counts in (n, adverse))
        proxy = ContingencyTables(a1=b1, n1=m1, a2=adverse[context] - b1, n2=n[context] - m1)
        rows = np.flatnonzero(stands_in(proxy, beta1, beta2, self._options.proxy_model))
        if not rows.size:
            return None
        arguments = proxy[rows], beta1[rows], beta2[rows], self._options.proxy_model
        deltas = proxy_deltas(*arguments, self._standard)
        chosen = worst(deltas)
        mask = int(context[rows[chosen]])
        return Ground(
            basis="semi-indirect",
            protected=self._names[groups[group[rows[chosen]]]],
            proxy=_items(rule, patterns.whole & ~mask),
            context=_items(rule, mask),
            table=estimated(*arguments)[chosen : chosen + 1],
            delta=float(deltas[chosen]),
        )


def stands_in(proxy: ContingencyTables, beta1: Floats, beta2: Floats, model: str) -> Bools:
    """In a mixture, only items that are commoner in the group than outside it stand in for it."""
    share = beta2 * proxy.n1 / beta1 / (proxy.n1 + proxy.n2)
    possible = (
        (proxy.n2 > 0) & (share < 1) & (beta2 * proxy.n1 * (1 / beta1 - 1) <= proxy.n2 + 1e-6)
    )
    return np.asarray(possible & ((beta2 > share + 1e-12) | (model == "paper")))


def indirect_grounds(
    applied: Applied,
    covered: Sequence[int],
    records: Records,
    settings: Settings,
    standard: Standard,
) -> tuple[dict[int, Ground], list[str]]:
    """A row of --background is about the rules that cover the same records as it does.

    Also gives the rows' proxies.
    """
    known, model = from_background(records, settings.knowledge), settings.correcting.proxy_model
    usable = np.flatnonzero(stands_in(known.tables, known.beta1, known.beta2, model))
    arguments = known.tables[usable], known.beta1[usable], known.beta2[usable], model
    deltas, tables = proxy_deltas(*arguments, standard), estimated(*arguments)
    labels = known.labels[usable].rows(named=True)
    pairs = (
        pl.DataFrame({"n": known.tables.n1[usable].astype(np.int64)})
        .with_row_index("row")
        .join(pl.DataFrame({"n": covered}, {"n": pl.Int64}).with_row_index("rule"), on="n")
        .sort("row", "rule")
    )
    grounds: dict[int, Ground] = {}
    for batch in pairs.iter_slices(200):
        shared = [
            quoting.all_of(
                [labels[row]["proxy"], labels[row]["context"]]
                + [applied.items[item].sql for item in applied.ruleset.rules[rule].premise]
            )
            for row, _, rule in batch.iter_rows()
        ]
        totals = ", ".join(quoting.total(records.weight_sql, both) for both in shared)
        [counts] = records.db.rows(f"SELECT {totals} FROM {records.relation}")
        for row, _, rule in batch.filter(pl.col("n") == pl.Series(counts)).iter_rows():
            if rule not in grounds or worst(np.array([grounds[rule].delta, deltas[row]])):
                grounds[rule] = Ground(
                    basis="indirect",
                    protected=labels[row]["group"],
                    proxy=labels[row]["proxy"],
                    context=labels[row]["context"],
                    table=tables[row : row + 1],
                    delta=float(deltas[row]),
                )
    if not grounds:
        records.notes.append(
            "No row of --background is about a rule: its proxy and its context together must "
            "cover the same records as the rule's premise."
        )
    return grounds, known.labels["proxy"].unique(maintain_order=True).to_list()


def ground_table(grounds: Sequence[Ground | None]) -> pl.DataFrame:
    nothing = ContingencyTables.of(a1=np.nan, n1=np.nan, a2=np.nan, n2=np.nan)
    tables = ContingencyTables.joined(
        [nothing[:0], *(each.table if each else nothing for each in grounds)]
    )
    names = ("basis", "protected", "proxy", "context")
    labels = {name: [each and getattr(each, name) for each in grounds] for name in names}
    figures = dict(zip(("a1", "n1", "a2", "n2"), tables.counts, strict=True))
    figures |= {measure: value(measure, tables) for measure in PLAIN}
    return pl.DataFrame(labels, dict.fromkeys(names, pl.String)).hstack(
        pl.DataFrame(figures, nan_to_null=True)
    )
