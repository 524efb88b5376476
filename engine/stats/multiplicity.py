"""p-values adjusted for the number of comparisons."""

import numpy as np
from scipy.special import digamma

from faircube.engine.stats.tables import Floats


def adjusted(p: Floats, method: str, family: int) -> Floats:
    """Adjust `p` within a family of that size, whose other members have p = 1."""
    if method == "none":
        return p
    order = np.argsort(p, kind="stable")
    rank = np.arange(1, len(p) + 1)
    if method == "holm":
        ordered = np.maximum.accumulate((family - rank + 1) * p[order])
    else:
        ordered = np.minimum.accumulate((family * p[order] / rank)[::-1])[::-1]
        if method == "by":
            ordered = ordered * (digamma(family + 1) + np.euler_gamma)
    result = np.empty(len(p))
    result[order] = np.minimum(ordered, 1)
    return result
