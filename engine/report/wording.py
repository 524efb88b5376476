"""Numbers and measures as words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from faircube.engine.measures import MEASURES, one_way

Row = Mapping[str, Any]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def enumerated(names: Iterable[str]) -> str:
    *first, last = [*names] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def some(names: Sequence[str], most: int = 3) -> str:
    """List the first few, and count the rest."""
    return "; ".join([*names[:most], *[f"and {len(names) - most:,} more"] * (len(names) > most)])


def percent(rate: float | None) -> str:
    if rate is None or math.isnan(rate):
        return "-"
    nearest = 100 * min(rate, 1 - rate)
    return f"{rate:z.{max(_decimals(nearest), 2 if 1e-9 < nearest < 0.1 else 1)}%}"


def _decimals(value: float) -> int:
    """Give one, or as many as show a small figure's first digit. Beyond four it counts as 0."""
    return next((n for n in range(1, 5) if round(value, n)), 1)


def ratio(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "undefined"
    return "inf" if math.isinf(value) else f"{value:,.2f}" if value < 100 else f"{value:,.0f}"


def points(gap: float) -> str:
    return f"{gap * 100:+z.{_decimals(gap * 100)}f}"


def in_units(value: float, size: float, gap: float, sign: str = "") -> str:
    """Write an amount, with the decimals that amounts of that size, and such a gap, call for."""
    decimals = 0 if size >= 1000 else 2 if size >= 5 else 3
    if 0 < size < 0.01:
        decimals = 2 - math.floor(math.log10(size))
    # A smaller gap is rounding.
    if 1e-9 * size < gap < math.inf:
        decimals = max(decimals, 1 - math.floor(math.log10(gap)))
    return f"{value:{sign}z,.{decimals}f}" if decimals < 12 else f"{value:{sign}z.3g}"


def p_phrase(p: float, is_bound: bool | None = False) -> str:
    if is_bound and p >= 1e-15:
        return "p > 0.1" if p == 1 else f"p ≤ {p:.3g}"
    return "p < 1e-15" if p < 1e-15 else f"p = {p:.3g}"


def versus(rate: float | None, other: float | None) -> str:
    return f"{percent(rate)} v {percent(other)}"


def amount(measure: str, value: float | None) -> str:
    if MEASURES[measure].is_difference and value is not None and not math.isnan(value):
        return points(value)
    return ratio(value)


def ratio_and_interval(row: Row, column: str, level: float) -> str:
    if not level or row.get(f"{column}_lower") is None:
        return ratio(row[column])
    lower, upper = (ratio(row[f"{column}_{limit}"]) for limit in ("lower", "upper"))
    return f"{ratio(row[column])} ({lower} to {upper})"


def measure_in_words(measure: str, size: str, *, of_errors: bool = False) -> str:
    bad, good = ("error", "correct") if of_errors else ("adverse", "favourable")
    either = f"{bad} or {good}" if MEASURES[measure].is_max else bad
    words = MEASURES[measure].words
    if size in ("inf", "undefined"):
        words = words.replace("{amount} times", "No finite multiple of")
    return words.format(amount=size, bad=either, good=good)


def thresholds(criteria: Mapping[str, float], *, of_errors: bool = False) -> str:
    def threshold(name: str, value: float) -> str:
        size = f"{value * 100 if MEASURES[name].is_difference else value:g}"
        size = f"under {size}" if MEASURES[name].lower_is_worse else size
        return measure_in_words(name, size, of_errors=of_errors)

    return "Threshold: " + ", or ".join(threshold(*each) for each in criteria.items())


def hint(text: str, full: bool) -> str:
    """How to see more at the command line, which is no use to a report's reader."""
    return "" if full else text


def measure_name(measure: str, *, of_errors: bool = False) -> str:
    names = {
        "slift": "error ratio" if of_errors else "adverse ratio",
        "impact": "impact ratio",
        "olift": "odds ratio",
        "slift_d": "gap in points",
        "elift": "ratio to everyone",
        "elift_d": "points from everyone",
        "clift": "ratio to the lowest",
    }
    return names[one_way(measure)] + " either way" * MEASURES[measure].is_max


def scale_of(measure: str, threshold: float) -> tuple[str, float, bool]:
    """A chart's axis, its threshold, and whether it is logarithmic."""
    name = measure_name(measure)
    worse = "lower" if MEASURES[measure].lower_is_worse else "higher"
    return f"{name}; {worse} is worse", threshold, not MEASURES[measure].is_difference
