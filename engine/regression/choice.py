"""Chooses each fit's added terms: in turn, the one that its residuals ask for most."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

import numpy as np

from faircube.engine import limits
from faircube.engine.regression import added
from faircube.engine.regression.added import Added, Parts, Round, design_of
from faircube.engine.regression.design import Design, absorbed_of
from faircube.engine.regression.fit import ROUGH, Fit, fit, flat_start, predicted
from faircube.engine.regression.overlap import undecided
from faircube.engine.regression.terms import BANDS, Control
from faircube.engine.stats import misfit
from faircube.engine.stats.tables import Bools, Floats, Ints, divide
from faircube.sql import regression as sql
from faircube.sql.regression import Factor

# A decision needs so many records for each level of an added term, and an amount so many.
_RECORDS_FOR_A_LEVEL = {True: 5, False: 2.5}
# A part of the records takes a term of the whole untested if it has so many events for each term.
_EVENTS_TO_INHERIT = 10
_LEVELS_IN_A_PAIR, _WIDER = 300, 400


@dataclass(frozen=True)
class Choice:
    """The added terms, and a rough fit with them."""

    rounds: list[Round]
    fit: Fit | None = None


@dataclass(frozen=True)
class _Candidate:
    """A term of so many `levels`. `make` builds it, from each fit's own `place` if it is a step."""

    gain: Floats
    levels: int
    make: Callable[..., Added]
    held: Floats | float = 0
    place: Ints | None = None
    is_slope: bool = False


def choose(
    rows: Design,
    controls: Sequence[Control],
    *,
    by_cluster: bool,
    inherited: Sequence[Added] = (),
    held: Round | None = None,
) -> Choice:
    """Add terms until none gains. `inherited` are those that all the records together needed."""
    everyone = np.ones(rows.fits, dtype=bool)
    lone = list(filter(None, map(added.lone_values, controls)))
    rounds: list[Round] = [*filter(None, [held]), *({term: everyone} for term in lone)]
    parts = [Parts(each) for each in controls if not each.is_fixed]
    parts = [each for each in parts if each.fine.levels > 1 or each.control.hour]
    if len(parts) < 2 and not any(each.control.line or each.control.hour for each in parts):
        return Choice(rounds)
    n, total = rows.sums(["1", "y"]).whole.T
    events = np.minimum(total, n - total) if rows.is_logistic else n
    if rows.is_survey:
        events = events * divide(replace(rows, weight="1").sums(["1"]).whole[:, 0], n)
    width = design_of(rows, controls).width
    for term in (term for term in inherited if term not in lone):
        more = len(term.levels.items) * (term.has_slopes + term.has_levels)
        if (can := events >= _EVENTS_TO_INHERIT * (width + more)).any():
            rounds, width = [*rounds, {term: can}], width + more
    sample, is_open, last = _sample(rows, controls, by_cluster, bool(held)), everyone, None
    if (
        sample.relation != rows.relation
        and rows.is_logistic
        and design_of(rows, controls).is_linked
    ):
        # A sample has too few records for so many levels. The terms are chosen without them.
        controls = [x for x in controls if not x.levels or len(x.levels.items) <= _LEVELS_IN_A_PAIR]
        parts = [each for each in parts if each.control in controls]
    for _ in range(limits.ADDED_TERMS):
        # A fit that needed nothing in one round needs nothing in the next.
        some = sample if is_open.all() else sample.where(f"{sample.lookup(1.0 * is_open)} = 1")
        design = undecided(design_of(some, controls, rounds))
        start = last.carried_to(design) if last else flat_start(design, total, n)
        found = fit(design, start, ROUGH)
        last = replace(found, coefficients=np.where(is_open[:, None], found.coefficients, start))
        if not (best := _best(found, parts, rounds, is_open, by_cluster)):
            break
        rounds, is_open = [*rounds, best], np.logical_or.reduce(list(best.values()))
    return Choice(rounds, last)


def _sample(rows: Design, controls: Sequence[Control], by_cluster: bool, is_held: bool) -> Design:
    """Merge like rows, and thin those of each long fit. A survey's weights play no part."""
    weight = "1" if rows.is_survey else rows.weight
    rows, lengths = replace(rows, weight=weight, is_survey=False), replace(rows, weight="1")
    if lengths.sums(["1"]).whole.max() <= limits.CHOSEN_ON:
        return rows
    numbers = ["g", "y", *(rows.rivals or ()), *(x for c in controls for x in _columns(c))]
    numbers = list(dict.fromkeys(numbers + ["stratum"] * is_held))
    select = sql.thinned_sql(
        rows.relation, numbers, ["unit"] * by_cluster, weight, limits.CHOSEN_ON
    )
    rows.db.store("thinned", select, shown=False)
    return replace(rows, relation="thinned", weight="w", amount="y", exposure="1")


def _columns(control: Control) -> list[str]:
    number = control.number
    held: dict[str, object] = {"l{}": control.levels, "z{}": number, "n{}": number and number.lone}
    held |= {"b{}": number and number.edges, "c{}_": number and number.codes, "h{}_": control.hour}
    return [name.format(control.at) for name, is_held in held.items() if is_held]


def _best(
    found: Fit, parts: Sequence[Parts], rounds: Sequence[Round], is_open: Bools, by_cluster: bool
) -> Round:
    design = found.design
    rows = predicted(design, found.coefficients)
    n, squares, variance, size = rows.sums(["1", "e * e", "v", "y * y"]).whole.T
    # An exact fit leaves only rounding, which is no ground for a term.
    is_open = is_open & found.is_settled & ~found.is_separated & (squares > 1e-18 * size)
    if not is_open.any():
        return {}
    scale = np.ones((3, design.fits))
    if not design.is_logistic:
        spread = np.maximum(squares, 1e-300) / np.maximum(n - found.equations.rank, 1)
        scale = 1 / np.array(
            [np.sqrt(spread), np.maximum(variance, 1e-300) / np.maximum(n, 1), spread]
        )

    def summed(sets: Sequence[Sequence[Factor]]) -> Iterator[Floats]:
        # Related records err together, so their residuals are added up before they are squared.
        sums, unit = (["e", "v"], "unit") if by_cluster else (["e", "v", "e * e"], None)
        for each in rows.cells(sets, sums, unit):
            yield np.moveaxis(each, -1, 0) * scale.reshape(3, -1, *[1] * (each.ndim - 2))

    candidates = [x for x in _candidates(parts, summed) if _has_room(design, x)]
    gains = np.array([np.full(design.fits, -np.inf), *(each.gain for each in candidates)])
    for at, each in enumerate(candidates, start=1):
        gains[at, each.held * _RECORDS_FOR_A_LEVEL[design.is_logistic] > n] = -np.inf
    picks, best = misfit.tidy(gains).argmax(axis=0) * is_open, {}
    for pick in np.unique(picks[picks > 0]):
        each, own = candidates[pick - 1], picks == pick
        if each.place is None:
            best[each.make()] = own
        else:
            best |= {each.make(x): own & (each.place == x) for x in np.unique(each.place[own])}
    # Slopes are scored from bands, and so can ask again for what a fit already has.
    for earlier in rounds:
        best = {x: fits & ~earlier[x] if x in earlier else fits for x, fits in best.items()}
    return {term: fits for term, fits in best.items() if fits.any()}


def _has_room(design: Design, candidate: _Candidate) -> bool:
    sizes = [x.levels for x in design.factors if not x.is_slope]
    largest = max(
        design.absorbed, absorbed_of(sizes + [candidate.levels] * (not candidate.is_slope))
    )
    width = design.width + candidate.levels
    more = width - largest - (design.width - design.absorbed)
    cells = design.fits * width * (width - largest)
    return candidate.levels < 3 or (more <= _WIDER and cells <= 4 * limits.REGRESSION_CELLS)


def _candidates(
    parts: Sequence[Parts], summed: Callable[[Sequence[Sequence[Factor]]], Iterator[Floats]]
) -> Iterator[_Candidate]:
    lines = [each for each in parts if each.control.line]
    coded = {x: len(x.control.number.codes) for x in lines if x.control.number}
    coded = {x: size + 1 for x, size in coded.items() if size}
    sets = [*([x.fine] for x in lines), *([Factor(f"c{x.at}_", n)] for x, n in coded.items())]
    singles = summed(sets)
    for each in lines:
        yield from _of_one(each, next(singles))
    for (each, size), sums in zip(coded.items(), singles, strict=True):
        found = _of_levels(sums, 2, size, partial(added.codes, each))
        # Bands straddle the ends of months, so a few months that pass their test come first.
        is_first = each.number.is_date and size <= BANDS
        yield replace(found, gain=found.gain + 1e9 * is_first)
    timed = [each.control for each in parts if each.control.hour]
    for control, sums in zip(
        timed, summed([[Factor(f"h{x.at}_", 25)] for x in timed]), strict=True
    ):
        yield _of_levels(sums, 1, 25, partial(added.hours, control))
    paired = [each for each in parts if each.fine.levels > 1][: limits.PAIRED_CONTROLS]
    # A number comes first, so that a term of two is named for it.
    paired.sort(key=lambda each: not each.control.line)
    pairs = [pair for pair in combinations(paired, 2) if _can_cross(*pair)]
    for pair, sums in zip(pairs, summed([[a.fine, b.fine] for a, b in pairs]), strict=True):
        yield from _of_two(*pair, sums)


def _can_cross(one: Parts, other: Parts) -> bool:
    """Hundreds of jobs can be crossed with grades, though not with the bands of a number."""
    sizes = one.fine.levels, other.fine.levels
    if one.control.line:
        return max(sizes) <= _LEVELS_IN_A_PAIR
    return sizes[0] * sizes[1] <= _LEVELS_IN_A_PAIR**2


def _of_levels(
    sums: Floats, fitted: Floats | int, size: int, make: Callable[[], Added]
) -> _Candidate:
    """Score a level for each part, where the fit already has so many terms in their place."""
    statistic, held = misfit.chi_square(sums)
    return _Candidate(misfit.gain(statistic, held - fitted), size, make, held)


def _of_one(parts: Parts, sums: Floats) -> Iterator[_Candidate]:
    starts, every = parts.starts, np.arange(parts.fine.levels)
    coarse = np.add.reduceat(sums, starts, axis=2)
    yield _of_levels(coarse, 2, len(starts), partial(added.bands, parts, starts))
    has_few_codes = 0 < len(parts.number.codes) < len(every) and not parts.number.is_date
    if len(every) > len(starts) and not has_few_codes:
        yield _of_levels(sums, 2, len(every), partial(added.bands, parts, every))
    if len(every) > 3 * len(starts):
        within = sums[:, :, None] * (
            np.searchsorted(starts, every, "right") - 1 == np.c_[: len(starts)]
        )
        make = partial(added.bands, parts, starts, has_slopes=True)
        yield _of_slopes(within, parts, make, has_levels=True, fitted=2)
    yield from _corners([parts], sums)


def _of_two(one: Parts, other: Parts, sums: Floats) -> Iterator[_Candidate]:
    coarse = np.add.reduceat(np.add.reduceat(sums, one.starts, axis=2), other.starts, axis=3)
    fitted = sum(
        2 if each.control.line else misfit.chi_square(coarse.sum(axis=axis))[1]
        for each, axis in ((one, 3), (other, 2))
    )
    size = len(one.starts) * len(other.starts)
    yield _of_levels(coarse, fitted - 1, size, partial(added.cells, one, other))
    for by, of, own in ((one, other, sums), (other, one, sums.swapaxes(2, 3))):
        if of.edges:
            within, make = np.add.reduceat(own, by.starts, axis=2), partial(added.slopes, of, by)
            is_banded = bool(by.control.line)
            yield _of_slopes(within, of, make, has_levels=is_banded, fitted=1 + 2 * is_banded)
    if one.edges or other.edges:
        yield from _corners([one, other], sums)


def _of_slopes(
    sums: Floats, of: Parts, make: Callable[[], Added], *, has_levels: bool, fitted: int
) -> _Candidate:
    every = misfit.along(sums, of.positions)
    every = np.concatenate([every, sums.sum(axis=3)], axis=2) if has_levels else every
    statistic, held = misfit.chi_square(every)
    # A missing slope itself swells the squares at its ends. So once it has passed its test, it is
    # ranked without them.
    gain = (
        misfit.gain(statistic, held - fitted) + misfit.chi_square(every[[0, 1, 1]])[0] - statistic
    )
    return _Candidate(gain, every.shape[2], make, held, is_slope=True)


def _corners(parts: Sequence[Parts], sums: Floats) -> Iterator[_Candidate]:
    lines = [each.positions if each.edges else None for each in parts]
    shape = [each.fine.levels - bool(each.edges) for each in parts]

    def make(ways: Sequence[int], place: int) -> Added:
        return added.corner(parts, ways, [int(x) for x in np.unravel_index(place, shape)])

    for ways in product(*((1, -1) if each.edges else (0,) for each in parts)):
        gain, place = misfit.best_step(sums, ways, lines)
        yield _Candidate(gain, 2, partial(make, ways), place=place)
