"""The values of the measures, for many tables at once."""

from fractions import Fraction

import numpy as np

from faircube.engine.measures import MEASURES, shortfall_quotient
from faircube.engine.stats.tables import ContingencyTables, Floats, divide


def value(measure: str, tables: ContingencyTables) -> Floats:
    return divide(*MEASURES[measure].quotient(*tables.counts))


def excess(measure: str, tables: ContingencyTables, threshold: Fraction) -> Floats:
    """The sign of measure - threshold, NaN if undefined. Near-ties are settled in integers."""
    values = value(measure, tables)
    sign: Floats = np.sign(values - float(threshold))
    close = np.abs(values - float(threshold)) <= 1e-9
    if close.any():
        # Python's integers, since the products can pass 64 bits.
        whole = [counts.astype(np.int64).astype(object) for counts in tables[close].counts]
        top, bottom = MEASURES[measure].quotient(*whole)
        exact = np.sign(top * threshold.denominator - bottom * threshold.numerator)
        # An estimated table has fractions, and is then taken to be at the threshold.
        sign[close] = np.where((np.array(tables[close].counts) % 1 == 0).all(axis=0), exact, 0)
    return sign


def shortfall(tables: ContingencyTables) -> Floats:
    return divide(*shortfall_quotient(*tables.counts))
