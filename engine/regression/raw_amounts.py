"""Two sides' amounts as they are: their means, spreads, medians and quarters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.regression.analysis import FitResult
from faircube.engine.regression.design import Design
from faircube.engine.regression.regress import unadjusted
from faircube.engine.regression.samples import Pairing, samples
from faircube.engine.stats.means import welch
from faircube.engine.stats.tables import Floats
from faircube.engine.stats.wald import Estimate
from faircube.sql.amounts import LARGEST, PERCENTILES, QUARTERS, ranks_sql

_SIDES = ("g", "(1 - g)")


@dataclass(frozen=True, kw_only=True)
class Description:
    """The amounts of some comparisons. An array for both sides is [side, comparison].

    Attributes:
        received: The records whose amount is not 0.
        centres, squares: The means of what is averaged, and the sums of squares about them.
        quarters: The group's share of each quarter of both sides, lowest first.
        gap, standardised: By Welch's test or a Poisson fit; and in pooled standard deviations.
        fit: The same gap as a regression, which allows for any clusters.
    """

    received: Floats
    means: Floats
    centres: Floats
    squares: Floats
    percentiles: dict[str, Floats]
    largest: Floats
    quarters: Floats
    gap: Estimate
    standardised: Floats
    fit: FitResult


def describe(pairing: Pairing) -> Description:
    sums, ranked, amount = [], [], pairing.records.amount
    assert amount

    def batches() -> Iterator[Design]:
        for rows in samples(pairing, (), amount.link):
            sums.append(_moments(rows))
            ranked.append(rows.db.frame(ranks_sql(rows.relation, rows.weight)).sort("fit"))
            yield rows

    fit = unadjusted(pairing, batches())
    (n, means, centres, squares, received), ranks = np.concatenate(sums, axis=2), pl.concat(ranked)
    gap, standardised = welch(*n, *centres, *squares)
    if amount.has_zeros:
        gap = replace(fit.effects.coefficient, freedom=gap.freedom)
    return Description(
        received=received,
        means=means,
        centres=centres,
        squares=squares,
        percentiles={name: ranks[f"{name}1", f"{name}2"].to_numpy().T for name in PERCENTILES},
        largest=ranks.select(LARGEST).to_numpy().T,
        quarters=ranks.select(f"quarter{at + 1}" for at in range(QUARTERS)).to_numpy().T,
        gap=gap,
        standardised=standardised,
        fit=fit,
    )


def _moments(rows: Design) -> Floats:
    """Give the records, means, centres, squares and receivers, each as [side, fit]."""
    values = ("1", "x", "y", "ABS(SIGN(x))")
    sums = rows.sums([f"{side} * {value}" for value in values for side in _SIDES]).whole.T
    n, centres = sums[:2], sums[4:6] / sums[:2]
    apart = (f"(y - {rows.lookup(centre)})" for centre in centres)
    squares = rows.sums([f"{g} * {d} * {d}" for g, d in zip(_SIDES, apart, strict=True)]).whole.T
    return np.array([n, sums[2:4] / n, centres, squares, sums[6:]])
