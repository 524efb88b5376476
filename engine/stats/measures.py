"""The measures of Pedreschi, Ruggieri and Turini (2009), and the impact ratio."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from faircube.engine.stats.tables import ContingencyTables, Floats, divide

# Each is a quotient of integer products, divided once: in floats 0.15 / 0.1 < 1.5.
_QUOTIENTS: dict[str, Callable[[Any, Any, Any, Any], tuple[Any, Any]]] = {
    "elift": lambda a1, n1, a2, n2: (a1 * (n1 + n2), n1 * (a1 + a2)),
    "slift": lambda a1, n1, a2, n2: (a1 * n2, a2 * n1),
    "olift": lambda a1, n1, a2, n2: (a1 * (n2 - a2), a2 * (n1 - a1)),
    "elift_d": lambda a1, n1, a2, n2: (a1 * n2 - a2 * n1, n1 * (n1 + n2)),
    "slift_d": lambda a1, n1, a2, n2: (a1 * n2 - a2 * n1, n1 * n2),
    "impact": lambda a1, n1, a2, n2: ((n1 - a1) * n2, (n2 - a2) * n1),
}


def is_difference(measure: str) -> bool:
    return measure.removesuffix("_max").endswith("_d")


def value(measure: str, tables: ContingencyTables) -> Floats:
    return divide(*_QUOTIENTS[measure](*tables.counts))


def excess(measure: str, tables: ContingencyTables, threshold: Fraction) -> Floats:
    """The sign of measure - threshold, NaN if undefined. Near-ties are settled in integers."""
    values = value(measure, tables)
    sign: Floats = np.sign(values - float(threshold))
    close = np.abs(values - float(threshold)) <= 1e-9
    if close.any():
        # Python's integers, since the products can pass 64 bits.
        whole = [counts.astype(np.int64).astype(object) for counts in tables[close].counts]
        top, bottom = _QUOTIENTS[measure](*whole)
        exact = np.sign(top * threshold.denominator - bottom * threshold.numerator)
        # An estimated table has fractions, and is then taken to be at the threshold.
        sign[close] = np.where((np.array(tables[close].counts) % 1 == 0).all(axis=0), exact, 0)
    return sign


def shortfall(tables: ContingencyTables) -> Floats:
    """The group's adverse decisions beyond those expected at the reference's rate."""
    return divide(tables.a1 * tables.n2 - tables.a2 * tables.n1, tables.n2)
