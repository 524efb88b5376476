"""Is a gap stronger in one set of records than in another? The test behind headlines."""

import numpy as np
from scipy.special import ndtri

from faircube.engine.stats.tables import ContingencyTables, Floats


def contrast(inside: ContingencyTables, outside: ContingencyTables) -> Floats:
    """The smaller of the z-scores on the adverse and the favourable scale, for disjoint records.

    A constant ratio, odds ratio or difference cannot make both large.
    """
    adverse = _z(inside, outside)
    favourable = _z(inside.favourable().swapped(), outside.favourable().swapped())
    comparable = (inside.n1 > 0) & (inside.n2 > 0) & (outside.n1 > 0) & (outside.n2 > 0)
    return np.where(comparable, np.minimum(adverse, favourable), -np.inf)


def critical_contrast(alpha: float, family: int) -> float:
    return -float(ndtri(alpha / family))


def _z(inside: ContingencyTables, outside: ContingencyTables) -> Floats:
    (s_in, v_in), (s_out, v_out) = _strength(inside), _strength(outside)
    return (s_in - s_out) / np.sqrt(v_in + v_out)


def _strength(tables: ContingencyTables) -> tuple[Floats, Floats]:
    x1, n1, x2, n2 = tables.padded(0.5).counts
    return np.log(x1 * n2 / (x2 * n1)), 1 / x1 - 1 / n1 + (1 / x2 - 1 / n2)
