"""How much of a protected column another gives away, as I(X;S) / H(S)."""

import numpy as np
from scipy.special import xlogy

from faircube.engine.stats.tables import Floats, Ints

HELD_OUT = 0.3


def given_away(counts: Ints, seed: int) -> tuple[float, float]:
    """The share of entropy removed on the training records, and on held-out ones.

    `counts` is [value of X, value of S]. Thinning each count is the same as splitting the records
    at random, and does not depend on their order.
    """
    held = np.random.default_rng(seed).binomial(counts, HELD_OUT)
    training = counts - held
    prior = (training.sum(axis=0) + 0.5) / (training.sum() + 0.5 * counts.shape[1])
    # One record's worth of the prior keeps a value that training never saw from being ruled out.
    learned = (training + prior) / (training.sum(axis=1, keepdims=True) + 1)

    def removed(records: Ints) -> float:
        blind = float(xlogy(records, prior).sum())
        return 1 - float(xlogy(records, learned).sum()) / blind if blind else 0.0

    return removed(training), removed(held)


def contributions(counts: Ints) -> Floats:
    """Each cell's term of the mutual information: positive where the two occur together."""
    joint = counts / counts.sum()
    independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0)
    terms: Floats = xlogy(joint, joint) - xlogy(joint, independent)
    return terms
