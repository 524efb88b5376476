"""A plan of raises, or of refunds, that would close a like-for-like gap.

There is one rule: the largest shortfalls, as shares of what is expected, come up to a common level.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import polars as pl
from scipy.optimize import brentq

from faircube.engine.errors import InputError
from faircube.engine.records.schema import Schema
from faircube.engine.regression.design import Design
from faircube.engine.regression.fit import Fit, fit, flat_start, predicted
from faircube.engine.regression.overlap import outside, overlap_of
from faircube.engine.stats.tables import Floats
from faircube.sql import quoting
from faircube.sql.challenges import sided_sql
from faircube.sql.expected import Terms
from faircube.sql.regression import Factor, Link, double

# A record is far from what is expected past so many standard deviations of the residuals.
_FAR, _REFITS = 3, 8


@dataclass(frozen=True, kw_only=True)
class Gap:
    """One finding of an amount, in SQL over `records`. `harm` is 1 if more of it is worse."""

    sides: tuple[str, str]
    context: str
    amount: str
    weight: str | None
    exposure: str | None
    terms: Terms
    harm: int
    is_geometric: bool
    link: Link


@dataclass(frozen=True)
class Remedy:
    """The group's records with their adjustments; the records to check first; and the totals.

    `alone` names the levels that hold some of the group, and none of its reference.
    """

    plan: pl.DataFrame
    outliers: pl.DataFrame
    figures: dict[str, float]
    alone: list[str]


def remedy(gap: Gap, schema: Schema, budget: float | None) -> Remedy:
    design = _design(gap, schema)
    overlap = overlap_of(design, design.factors)
    before = fit(overlap.design, flat_start(design, overlap.fitted.total, overlap.fitted.n))
    if not before.equations.kept[0, -1]:
        raise InputError("The controls give the group away, so there is no gap to close.")
    coefficients, own = before.coefficients.copy(), np.zeros_like(before.coefficients)
    coefficients[:, -1], own[:, -1] = 0, 1
    linear = design.linear(coefficients)
    is_like = quoting.all_of(outside(design, x) for x in (overlap.one_sided, overlap.set_aside))
    mean = f"EXP({linear})" if gap.is_geometric or gap.link == "log" else linear
    rows = design.with_columns(
        expected=f"CASE WHEN {is_like} THEN {mean} END",
        q=design.linear(before.equations.solve(own)),
    )
    group = rows.db.frame(f"SELECT x, expected, q, w, exposure FROM {rows.relation} WHERE g = 1")
    x, expected, q, w, exposure = (column.cast(pl.Float64).to_numpy() for column in group)
    # A share of an amount near or below 0 has no meaning, so shortfalls are then taken as they are.
    is_shared = not (expected <= 0).any()
    scale, short = expected if is_shared else 1, np.nan_to_num(gap.harm * (x - expected)).clip(0)

    def adjustments(level: float) -> Floats:
        return np.asarray(np.nan_to_num(short - level * scale).clip(0))

    def closed(level: float) -> float:
        new = x - gap.harm * adjustments(level)
        return float(-gap.harm * (w * q) @ (np.log(new / x) if gap.is_geometric else new - x))

    def cost(level: float) -> float:
        return float(np.nansum(adjustments(level) * w * exposure))

    def adjustment(level: float) -> str:
        allowed = double(level) + " * expected" * is_shared
        wanted = f"{gap.harm} * (x - expected) - {allowed}"
        return (
            f"CASE WHEN g = 1 AND {wanted} > 0 THEN {wanted} WHEN expected IS NOT NULL THEN 0 END"
        )

    widest = float(np.nanmax(short / scale, initial=0)) * (1 + 1e-9)
    afforded = 0.0 if budget is None else _level(cost, budget * (1 - 1e-9), widest)
    wanted = left = gap.harm * float(before.coefficients[0, -1])
    level = widest
    # Least squares closes at the first try. A Poisson fit is not linear, and takes a few.
    for _ in range(_REFITS * (wanted > 0)):
        level = max(_level(closed, wanted, widest), afforded)
        new = f"(x - {gap.harm} * COALESCE({adjustment(level)}, 0))"
        changed = replace(
            rows.where(outside(design, overlap.set_aside)),
            padded=f"LN{new}" if gap.is_geometric else new,
        )
        left = gap.harm * float(fit(changed, before.coefficients).coefficients[0, -1])
        if level in (afforded, 0) or abs(left) <= 1e-6 * wanted:
            break
        wanted += left
    figures = {
        **{"gap_before": float(before.coefficients[0, -1]), "gap_after": gap.harm * left},
        **{"cost": cost(level), "adjusted": float(w @ (adjustments(level) > 0))},
        **{"unmatched": float(w @ np.isnan(expected)), "level": level if is_shared else np.nan},
        "uncosted": float(w @ ((adjustments(level) > 0) & np.isnan(exposure))),
    }
    figures["r_squared"], spread = _fitness(before)
    apart = (
        "y - LN(expected)"
        if gap.is_geometric
        else "(x - expected) / SQRT(expected)"
        if gap.link == "log"
        else "x - expected"
    )
    rows = rows.with_columns(
        adjustment=adjustment(level), apart=f"({apart}) / {double(spread or 1)}"
    )
    plan = {"expected": "expected", "adjustment": "adjustment", "cost": "adjustment * exposure"}
    far = {"expected": "expected", "deviations": "apart"}
    return Remedy(
        _records(rows, schema, plan, "g = 1", "adjustment"),
        _records(
            rows,
            schema,
            far,
            f"ABS(apart) > {_FAR} AND {spread > 1e-9 * np.abs(x).max()}",
            "ABS(apart)",
        ),
        figures,
        _alone(gap, design),
    )


def _alone(gap: Gap, design: Design) -> list[str]:
    levels = (x for x in gap.terms if x["records"] is not None)
    controls = [[x["term"] for x in own] for _, own in groupby(levels, lambda x: x["control"])]
    selects = [
        f"SELECT {at}, l{at} FROM {design.relation} GROUP BY l{at} HAVING MIN(g) = 1"
        for at in range(len(controls))
    ]
    found = sorted(design.db.rows(" UNION ALL ".join(selects))) if selects else []
    return [controls[at][level] for at, level in found]


def _level(reached: Callable[[float], float], wanted: float, widest: float) -> float:
    """Find the level at which so much is reached. The lower it is, the more is."""
    if reached(0) <= wanted or wanted <= 0:
        return widest if wanted <= 0 else 0
    return float(brentq(lambda level: reached(level) - wanted, 0, widest, xtol=1e-15))


def _design(gap: Gap, schema: Schema) -> Design:
    """Store the finding's records with the terms that its case holds."""
    y = f"LN({gap.amount})" if gap.is_geometric else gap.amount
    numbers = [x["sql"] or "" for x in gap.terms if x["records"] is None and x["control"]]
    columns = {"y": y, "x": gap.amount, "w": gap.weight or "1", "exposure": gap.exposure or "1"}
    columns |= {f"raw{at}": f"CAST({x} AS DOUBLE)" for at, x in enumerate(numbers)}
    factors: list[Factor] = []
    for _, own in groupby(
        (x for x in gap.terms if x["records"] is not None), lambda x: x["control"]
    ):
        tests = [term["sql"] or "FALSE" for term in own]
        factors.append(Factor(f"l{len(factors)}", len(tests)))
        columns[factors[-1].sql] = quoting.first_match(tests, 0)
    columns |= {
        f"own{at}": x.as_text if x.kind == "nested" else x.sql
        for at, x in enumerate(schema.columns.values())
    }
    kept = [gap.context, f"{columns['w']} > 0", *(f"{x} IS NOT NULL" for x in numbers)]
    schema.db.check(select := sided_sql("records", 0, gap.sides, kept, columns))
    rows = Design(
        db=schema.db,
        relation=schema.db.new_table("remedied", select),
        fits=1,
        weight="w",
        link=gap.link,
    )
    # Centred, so that a year or an income does not swamp the intercept.
    n, *sums = rows.sums(["1", *(f"raw{at}" for at in range(len(numbers)))]).whole[0]
    centred = {f"z{at}": f"raw{at} - {double(x / n)}" for at, x in enumerate(sums)}
    return (rows.with_columns(**centred) if centred else rows).of(factors, list(centred))


def _fitness(found: Fit) -> tuple[float, float]:
    """Give R squared, and the residuals' standard deviation."""
    rows = predicted(found.design, found.coefficients)
    n, total, squares, left, scaled = rows.sums(["1", "y", "y * y", "e * e", "e * e / v"]).whole[0]
    freedom = max(n - found.equations.rank[0], 1)
    return float(1 - left / (squares - total**2 / n)), float(np.sqrt(scaled / freedom))


def _records(
    rows: Design, schema: Schema, added: dict[str, str], kept: str, order: str
) -> pl.DataFrame:
    own: Sequence[str] = [f"own{at}" for at in range(len(schema.columns))]
    more = (f"{sql} AS added{at}" for at, sql in enumerate([*added.values(), order]))
    frame = rows.db.frame(f"SELECT {', '.join([*own, *more])} FROM {rows.relation} WHERE {kept}")
    frame = frame.sort(-pl.nth(-1).round_sig_figs(9), *own, nulls_last=True)[:, :-1]
    frame.columns = [*schema.columns, *map(schema.unused_name, added)]
    return frame
