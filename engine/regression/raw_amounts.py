"""Two sides' amounts as they are: their means, spreads, medians and quarters."""

import polars as pl

from faircube.engine.records.amount import Amount
from faircube.engine.regression.design import Design
from faircube.engine.regression.samples import Compared, samples
from faircube.sql.amounts import ranks_sql

_SIDES = ("g", "(1 - g)")


def describe(compared: Compared, amount: Amount) -> pl.DataFrame:
    """A row for each comparison. `centre` and `squares` are on the scale of the gap."""
    outcome = {"y": amount.compared, "x": amount.sql}
    return pl.concat(map(_described, samples(compared, outcome, (), is_logistic=False)))


def _described(rows: Design) -> pl.DataFrame:
    sums = rows.sums([f"{side} * {value}" for value in ("1", "x", "y") for side in _SIDES]).whole
    n = sums[:, :2]
    means, centres = sums[:, 2:4] / n, sums[:, 4:] / n
    apart = (f"(y - {rows.lookup(centres[:, at])})" for at in range(2))
    squares = rows.sums([f"{g} * {d} * {d}" for g, d in zip(_SIDES, apart, strict=True)]).whole
    figures = {"mean": means, "centre": centres, "squares": squares}
    columns = {f"{name}{at + 1}": x[:, at] for name, x in figures.items() for at in range(2)}
    ranks = rows.db.frame(ranks_sql(rows.relation, rows.weight)).sort("fit").drop("fit")
    return ranks.with_columns(**columns)
