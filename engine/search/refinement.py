"""Refinement: from the best contexts of the cube, a greedy climb to ranges and sets of values.

A pocket's score is Z²/2 + ln w, where Z is its contrast with all other records and w its share of
the error budget. The threshold is no part of it, since a diluted pocket is not yet past that.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import NO_PARENT, Contexts
from faircube.engine.counting.drawn import Samples
from faircube.engine.counting.parts import PartCounts, Parts, Pocket
from faircube.engine.progress import Progress, Step
from faircube.engine.search.moves import Moves
from faircube.engine.search.screening import Screening
from faircube.engine.stats.budget import column_shares, score
from faircube.engine.stats.screens import turned
from faircube.engine.stats.tables import Bools, Floats, Ints

_ROUNDS = 4
# Climbs start from so many contexts and so many single items, and two more for each further group.
_STARTS, _MOST_STARTS, _FIRST_ITEMS = 10, 30, 4
# The contexts of one pocket must not take every start.
_STARTS_IN_COLUMNS, _RANKED = 2, 2_000
_GROUPS, _LIKELY = 50, 2
# Under this score a pocket is far from standing out, and is not reported.
_LEAST_SCORE = -2
_EVERYONE = np.zeros(1, dtype=np.int64)


@dataclass(frozen=True, order=True)
class _Climber:
    """A pocket, for one group. If it `is_turned`, it seeks where the group is treated better."""

    group: int
    is_turned: bool
    pocket: Pocket = ()


class Refinement:
    """The refined contexts that a search could report, and the climb among them."""

    def __init__(
        self,
        parts: Parts,
        groups: dict[int, Group],
        screening: Screening,
        *,
        deepest: int,
        min_group: int,
    ) -> None:
        """Prepare the climb for these `groups`, which share the budget."""
        self.parts, self.deepest = parts, min(deepest, len(parts.fine))
        self._groups, self._screening, self._min_group = groups, screening, min_group
        self._moves = Moves(parts.fine, parts.starts)
        self._column_shares = column_shares(len(parts.fine), self.deepest, len(groups))
        self._counts: dict[Pocket, PartCounts] = {}
        # In a long table a pocket is counted only in some columns.
        self._columns: dict[Pocket, set[int]] = {}
        self._likely: dict[_Climber, set[int]] = {}
        self._by_part, self._extended = cache(self._summed), cache(self._best_by_column)

    def share(self, pocket: Pocket) -> float:
        return float(self._column_shares[len(pocket)] + sum(map(self._moves.share, pocket)))

    def pockets(self, peaks: list[tuple[float, _Climber]], progress: Progress) -> set[Pocket]:
        """Find where the climbs end, from the best `peaks` and from the best single items."""
        progress(Step.REFINING.at(0))
        samples = Samples(self.parts) if Samples.are_needed(self.parts) else None
        self._count({self._roots[0]: set(range(len(self.parts.fine)))}, samples)
        firsts = [
            (s, replace(x, pocket=p)) for x in self._roots for s, p in self._extended(x).values()
        ]
        firsts.sort(key=lambda first: -first[0])
        scores = {x: s for s, x in firsts[: _FIRST_ITEMS + self._further_starts]}
        starts = list(dict.fromkeys(x for _, x in sorted(peaks, key=lambda peak: -peak[0])))
        starts = starts[: _STARTS + self._further_starts]
        scores |= {x: -np.inf for x in starts if self.share(x.pocket) > -np.inf}
        climbing, ended = set(scores), set()
        for done in range(_ROUNDS):
            progress(Step.REFINING.at(done + 1, _ROUNDS + 1))
            holds: dict[_Climber, set[int]] = {}
            for climber in sorted(climbing):
                for hold in self._holds(climber.pocket):
                    own = holds.setdefault(replace(climber, pocket=hold), set())
                    own |= {column for column, _ in {*climber.pocket} - {*hold}}
            self._count(holds, samples)
            moved = set()
            for climber in sorted(climbing):
                scores[climber] = here = self._score(climber)
                near, far = self._options(climber)
                # A change of column can lead to another pocket, so this one is climbed first.
                if near[0] <= here:
                    ended.add(climber)
                best, pocket = near if near[0] > here else far
                if best > here and (after := replace(climber, pocket=pocket)) not in scores:
                    scores[after] = best
                    moved.add(after)
            climbing = moved
        return {x.pocket for x in ended | climbing if scores[x] >= _LEAST_SCORE}

    def _count(self, holds: dict[_Climber, set[int]], samples: Samples | None) -> None:
        """Count these pockets on all the records: in every column, or with `samples` in a few.

        Those are the columns given for each, and the likeliest in its sample.
        """
        if not samples:
            self._counts |= self.parts.count(sorted({x.pocket for x in holds} - {*self._counts}))
            return
        new = [x for x in holds if x.pocket and x not in self._likely]
        for pocket, counts in samples.count(sorted({x.pocket for x in new})):
            self._likely |= {x: self._likeliest(x, counts) for x in new if x.pocket == pocket}
        wanted = []
        for held, columns in holds.items():
            done = self._columns.setdefault(held.pocket, set())
            more = (columns | self._likely.get(held, set())) - done
            wanted += [(held.pocket, column) for column in sorted(more)]
            done |= more
        for pocket, counts in self.parts.count_in(wanted).items():
            self._counts[pocket] = (
                counts + self._counts[pocket] if pocket in self._counts else counts
            )
        self._by_part.cache_clear()
        self._extended.cache_clear()

    def _likeliest(self, held: _Climber, sample: PartCounts) -> set[int]:
        """Pick the columns whose best items stand out most from the rest of a pocket's sample."""
        by_part, strength = self._sums_of(held, sample), self._screening.screen.strength
        total = by_part[:, :, : self.parts.starts[1]].sum(axis=2, keepdims=True)
        tried = self._moves.tried(by_part, lambda own: strength(own, total - own))
        own = np.flatnonzero(tried.sums[0].min(axis=0) * np.isfinite(tried.share))
        inside, best = tried.sums.take(own, axis=2), np.full(len(self.parts.fine), -1e300)
        scores = score(strength(inside, total - inside), tried.share[own]).round(9)
        np.fmax.at(best, tried.column[own], scores)
        best[~self._is_free(held)] = -np.inf
        return set(np.argsort(-best, kind="stable")[:_LIKELY].tolist())

    @cached_property
    def _roots(self) -> list[_Climber]:
        """Start a climb from everyone, for each of the largest groups."""
        sizes = {at: -group.split.n[group.part, 0] for at, group in self._groups.items()}
        ways = (False, True) if self._screening.either_way else (False,)
        return [
            _Climber(at, way)
            for at in sorted(sizes, key=sizes.__getitem__)[:_GROUPS]
            for way in ways
        ]

    @property
    def _further_starts(self) -> int:
        return min(2 * len(self._roots) - 2, _MOST_STARTS - _STARTS)

    def peaks(
        self, contexts: Contexts, depth: int, groups: Sequence[Group]
    ) -> list[tuple[float, _Climber]]:
        """Score the best contexts of up to `depth` items, by the counts that `groups` have."""
        rows = np.flatnonzero(contexts.depth <= min(depth, self.deepest))
        sizes = np.array([0.5, *(len(column.coding.items) for column in contexts.columns)])
        of_items = -np.log(2 * sizes)[contexts.column_of_item + 1]
        shares = self._column_shares[contexts.depth[rows]] + of_items[contexts.items[rows]].sum(
            axis=1
        )
        each = (self._peaks(x, groups[x.group], contexts, rows, shares) for x in self._roots)
        peaks = [peak for own in each for peak in own]
        best = sorted(peaks, key=lambda peak: -peak[0])[: _STARTS + self._further_starts]
        pockets = self.parts.of_contexts(contexts, np.array([row for *_, row in best], dtype=int))
        return [(s, replace(root, pocket=x)) for (s, root, _), x in zip(best, pockets, strict=True)]

    def _peaks(
        self, root: _Climber, group: Group, contexts: Contexts, rows: Ints, shares: Floats
    ) -> Iterator[tuple[float, _Climber, int]]:
        """Pick the best contexts that score more than each of their parents."""
        references = group.references(_EVERYONE).repeat(len(rows))
        scores = self._scores(root, turned(group.sums(rows, references), root.is_turned), shares)
        scores[contexts.using(group.split.partition.lineage)[rows]] = -np.inf
        ranked = np.argsort(-scores, kind="stable")[:_RANKED]
        parents = contexts.parents[ranked]
        above = np.where(parents == NO_PARENT, -np.inf, scores[parents]).max(
            axis=1, initial=-np.inf
        )
        taken: Counter[bytes] = Counter()
        for row in ranked[scores[ranked] > above][: 10 * _STARTS]:
            columns = contexts.column_of_item[contexts.items[row]].tobytes()
            taken[columns] += 1
            if taken[columns] <= _STARTS_IN_COLUMNS:
                yield scores[row], root, int(row)

    def _holds(self, pocket: Pocket) -> list[Pocket]:
        """List the pocket less each item in turn, and then itself if it may grow."""
        fewer = [pocket[:at] + pocket[at + 1 :] for at in range(len(pocket))]
        return [*fewer, pocket] if len(pocket) < self.deepest else fewer

    def _options(self, climber: _Climber) -> list[tuple[float, Pocket]]:
        """Find the best move that keeps its columns or adds one, and the best that swaps one."""
        nowhere: tuple[float, Pocket] = (-np.inf, ())
        near, far, own = [nowhere], [nowhere], {column for column, _ in climber.pocket}
        for hold in self._holds(climber.pocket):
            held, is_whole = replace(climber, pocket=hold), hold == climber.pocket
            if hold and not is_whole:
                near.append((self._score(held), hold))
            for column, option in self._extended(held).items():
                if is_whole or column in own:
                    near.append(option)
                elif hold:
                    far.append(option)
        return [max(options, key=lambda option: option[0]) for options in (near, far)]

    def _score(self, climber: _Climber) -> float:
        if climber.pocket in self._counts:
            sums = self._total(climber)
        else:
            (column, parts), *others = climber.pocket
            by_part = self._by_part(replace(climber, pocket=tuple(others)))
            sums = by_part[:, :, self.parts.starts[column] + parts].sum(axis=2, keepdims=True)
        return float(self._scores(climber, sums, np.array([self.share(climber.pocket)]))[0])

    def _best_by_column(self, held: _Climber) -> dict[int, tuple[float, Pocket]]:
        """Add to the pocket, in turn, the best item that each column has."""
        total, screen = self._total(held), self._screening.screen
        tried = self._moves.tried(
            self._by_part(held), lambda own: screen.strength(own, total - own)
        )
        size = len(held.pocket)
        rest = self.share(held.pocket) - self._column_shares[size] + self._column_shares[size + 1]
        is_narrower = tried.sums[0].sum(axis=0) < total[0].sum()
        is_open = is_narrower & self._is_free(held)[tried.column]
        scores = self._scores(held, tried.sums, np.where(is_open, tried.share + rest, -np.inf))
        best = np.full(len(self.parts.fine), -np.inf)
        np.maximum.at(best, tried.column, scores)
        tops = np.flatnonzero((scores == best[tried.column]) & (scores > -np.inf))
        columns, first = np.unique(tried.column[tops], return_index=True)
        pockets = (tuple(sorted([*held.pocket, tried.item(at)])) for at in tops[first])
        scored = zip(best[columns].tolist(), pockets, strict=True)
        return dict(zip(columns.tolist(), scored, strict=True))

    def _is_free(self, held: _Climber) -> Bools:
        lineage = self._groups[held.group].split.partition.lineage
        is_free = np.array([each.column.name not in lineage for each in self.parts.fine])
        is_free[[column for column, _ in held.pocket]] = False
        return is_free

    def _scores(self, climber: _Climber, sums: Floats, shares: Floats) -> Floats:
        least, n = self.parts.layout.min_supports[0].least, sums[0]
        tried = np.flatnonzero(
            (n.min(axis=0) >= self._min_group) & (n.sum(axis=0) >= least) & (shares > -np.inf)
        )
        inside, everyone = sums.take(tried, axis=2), self._everyone(climber)
        scores = np.full(len(shares), -np.inf)
        sides = self._screening.deflated(climber.group, inside, everyone - inside)
        z = self._screening.screen.strength(*sides)
        # Rounded, so that no move gains by the order in which shares were added.
        scores[tried] = score(z, shares[tried]).round(9)
        return scores

    def _everyone(self, climber: _Climber) -> Floats:
        group = self._groups[climber.group]
        return turned(group.sums(_EVERYONE, group.references(_EVERYONE)), climber.is_turned)

    def _total(self, climber: _Climber) -> Floats:
        column = min(self._columns.get(climber.pocket, [0]))
        by_part = self._by_part(climber)[:, :, slice(*self.parts.starts[column : column + 2])]
        return np.asarray(by_part.sum(axis=2, keepdims=True))

    def _summed(self, climber: _Climber) -> Floats:
        return self._sums_of(climber, self._counts[climber.pocket])

    def _sums_of(self, climber: _Climber, counts: PartCounts) -> Floats:
        """Sum the records by part, as a screen takes them."""
        group = self._groups[climber.group]
        sides, size = group.sides(counts.cell, group.references(_EVERYONE)), self.parts.starts[-1]
        sums = [
            [np.bincount(counts.part, kind * side, size) for side in sides] for kind in counts.kinds
        ]
        return turned(np.array(sums, dtype=float), climber.is_turned)
