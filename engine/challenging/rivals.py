"""Ranks other columns by how much of a gap each would take, from one pass of residual sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.challenging.targets import Target, modelled
from faircube.engine.records.binning import Binner
from faircube.engine.records.leakage import find_leakage
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import ValueCounter, batch_size, is_short
from faircube.engine.regression.added import design_of
from faircube.engine.regression.choice import choose
from faircube.engine.regression.fit import ROUGH, fit, flat_start, predicted
from faircube.engine.regression.overlap import undecided
from faircube.engine.regression.terms import Control
from faircube.engine.stats.tables import Floats, divide
from faircube.sql.challenges import DRAW, drawn_sql, omitted_sql
from faircube.sql.columns import Column
from faircube.sql.regression import double
from faircube.sql.value_counts import stacked_sql

_ON_A_SIDE, _LEAST_ON_A_SIDE = 20_000, 4_000
# A gap that keeps this z-score is in no danger from a wider interval alone.
_SAFE_Z = 4


@dataclass(frozen=True)
class Rivals:
    """The columns that can be tried, their `scores` as [target, column], and why others cannot."""

    columns: list[Column]
    scores: Floats
    untried: dict[str, str]


def rivals_of(
    records: Records,
    targets: Sequence[Target],
    controls: Sequence[Control],
    columns: Sequence[Column],
) -> Rivals:
    """A score is about the share that a column would take of a gap, or of a weak one's z-score."""
    records, kept = _sampled(records, targets, len(columns))
    binner, most = records.binner, limits.CODES
    binner.count(columns, 1, most)
    untried = {x.name: "an identifier" for x in columns if binner.is_identifier(x, 1, most)}
    binned = [binner.items_of(x, 1, most) for x in columns if x.name not in untried]
    binned = [each for each in binned if each.values > 1]
    leaks = find_leakage(records, [each for each in binned if each.coding.items])
    untried |= {name: leak.words for name, leak in leaks.items()}
    binned = [each for each in binned if each.column.name not in untried]
    keys: list[tuple[int, str]] = []
    for at, each in enumerate(binned):
        numbers = binner.numbers_of(each.column) if each.column.kind == "integer" else None
        if each.supports is None:
            keys.append((at, f"CAST({each.coding.sql} AS VARCHAR)"))
        if each.supports is not None or (numbers and numbers.n_values <= most):
            keys.append((at, each.column.as_text))
    scores = np.zeros((len(targets), len(binned)))
    if keys:
        owners, texts = zip(*keys, strict=True)
        np.maximum.at(
            scores.T, np.array(owners), _scores(records, targets, controls, texts, kept).T
        )
    return Rivals([each.column for each in binned], scores, untried)


def _sampled(records: Records, targets: Sequence[Target], width: int) -> tuple[Records, list[str]]:
    """Draw from each side of each target, whatever the rows' order, and give each its own rows."""
    db, used = records.db, records.ledger.used
    if db is not db.local or records.weight or used * width <= limits.SAMPLED_CELLS:
        return records, []
    most = max(_ON_A_SIDE / len(targets), _LEAST_ON_A_SIDE)
    sides = [
        {
            f"{who} AND {x.context}": most / n
            for who, n in ((x.protected, x.n1), (x.reference, x.n2))
        }
        for x in targets
    ]
    rates = {"TRUE": most / used} | {test: rate for each in sides for test, rate in each.items()}
    names = [name for name, x in records.schema.columns.items() if x.kind != "nested"]
    names = [name for name in names if not records.schema.doubt(records.schema.columns[name])]
    table = db.new_table("drawn", drawn_sql(records.relation, names, rates))
    [(rows, distinct)] = db.rows(f"SELECT COUNT(*), COUNT(DISTINCT {DRAW}) FROM {table}")
    # Like rows are drawn together, so a table of a few kinds of row cannot be drawn from.
    if distinct <= rows / 2:
        return records, []
    counter = ValueCounter(db, table, None, rows)
    binner = Binner(records.schema, counter, records.binner.bins, dict(records.binner.chosen))
    kept = [" OR ".join(f"({DRAW} < {double(r)} AND {x})" for x, r in y.items()) for y in sides]
    ledger = replace(records.ledger, used=rows)
    return replace(records, relation=table, binner=binner, ledger=ledger), [f"({x})" for x in kept]


def _scores(
    records: Records,
    targets: Sequence[Target],
    controls: Sequence[Control],
    keys: Sequence[str],
    kept: Sequence[str],
) -> Floats:
    """Give [target, key], by the formula for an omitted variable."""
    db, named = records.db, {f"rival{at}": key for at, key in enumerate(keys)}
    rows, held = modelled(records, targets, controls, None, named, kept)
    chosen = choose(rows, controls, by_cluster=False, held=held)
    design = undecided(design_of(rows, controls, chosen.rounds))
    n, total = design.sums(["1", "y"]).whole.T
    start = chosen.fit.carried_to(design) if chosen.fit else flat_start(design, total, n)
    found, own = fit(design, start, ROUGH), np.zeros_like(start)
    own[:, -1] = 1
    rows = predicted(design, found.coefficients)
    rows = rows.with_columns(qv=f"v * {design.linear(found.equations.solve(own))}", s="v")
    squares, variance, length = rows.sums(["e * e", "v", f"1e0 / {rows.weight}"]).whole.T
    listed = ", ".join(["fit", "e", "s", "qv", *named, *["w"] * bool(records.weight)])
    db.store("residuals", f"SELECT {listed} FROM {rows.relation}", shown=False)
    sums, step = np.zeros((4, len(targets), len(keys))), batch_size(db, int(length.sum()))
    for first in range(0, len(keys), step):
        stacked = stacked_sql(
            db.dialect,
            "residuals",
            list(named)[first : first + step],
            "w" if records.weight else None,
            ["fit"],
            is_short=is_short(db, int(length.sum())),
            sums=["e", "s", "qv"],
        )
        each = db.frame(omitted_sql(stacked))
        figures = each.select(pl.exclude("fit", "place").cast(pl.Float64)).to_numpy().T
        sums[:, each["fit"].to_numpy(), each["place"].to_numpy() + first] = figures
    levels, moved, of_group, of_outcome = sums
    chance = divide(levels - 1, (length / 2 if records.is_survey else n)[:, None])
    of_outcome = divide(of_outcome, divide(squares * n, variance)[:, None])
    of_group = divide(of_group, found.equations.inverse[:, -1, -1:]).clip(0, 0.95)
    # A column that seems to tell no more of the outcome than chance would is taken to tell nothing.
    moved = moved / (1 - of_group) * (1 - divide(chance, of_outcome)).clip(0)
    share = divide(moved, np.array([[each.effect] for each in targets]))
    taken = 1 - (1 - share) * np.sqrt(1 - (of_group - chance).clip(0))
    is_safe = np.array([[each.z] for each in targets]) * (1 - taken) > _SAFE_Z
    taken = np.where(is_safe, share, taken)
    scores = np.where([[each.is_significant] for each in targets], taken, np.abs(share))
    # Rounded, so that the order in which rows were added up never breaks a tie.
    return np.asarray(np.nan_to_num(scores, posinf=0, neginf=0).round(5))
