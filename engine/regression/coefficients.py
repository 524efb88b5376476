"""A fit's coefficients as a reader expects them: in the controls' units, against a base level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from faircube.engine.limits import FEWEST_PEOPLE
from faircube.engine.regression.added import own_terms, slots
from faircube.engine.regression.analysis import Analysis
from faircube.engine.regression.design import Design
from faircube.engine.regression.terms import Control
from faircube.engine.stats.tables import Bools, Floats, divide
from faircube.sql.quoting import Predicate
from faircube.sql.regression import INTERCEPT, Factor, literal, sums_sql

SCHEMA = {
    **dict.fromkeys(["control", "term", "sql", "role"], pl.String),
    **dict.fromkeys(["estimate", "error", "robust_error"], pl.Float64),
    "records": pl.Int64,
    **dict.fromkeys(["one_sided", "thin"], pl.Boolean),
}


def coefficients_of(analysis: Analysis) -> pl.DataFrame:
    """A row for each `fit` and term. `error` is the model's own.

    A term of an amount is `thin` if, given the others, it rests on a few people.
    """
    found, overlap, effects = analysis.fit, analysis.overlap, analysis.finding.effects
    design, equations, fits = found.design, found.equations, np.arange(found.design.fits)
    absorbed, estimates = design.absorbed, found.coefficients.copy()
    is_kept = np.hstack([equations.per_level > 0, equations.kept])
    variances = np.hstack([equations.per_level, equations.inverse.diagonal(axis1=1, axis2=2)])
    one = design.places[INTERCEPT].start
    # The intercept is the prediction at this point: base levels, and every number at 0.
    origin = np.zeros_like(estimates)
    origin[:, one] = 1
    for control in analysis.controls:
        if control.line and (number := control.number):
            origin[:, design.places[f"z{control.at}"]] = -number.centre / number.scale
    if absorbed:
        first = design.places[design.factors[0]]
        base = is_kept[:, first].argmax(axis=1)
        origin[fits, base], is_kept[fits, base] = 1, False
        apart = equations.means[:, first] - equations.means[fits, base][:, None]
        variances[:, first] += equations.per_level[fits, base][:, None]
        variances[:, first] += (apart @ equations.inverse * apart).sum(axis=2)
        estimates[:, first] -= estimates[fits, base][:, None]
    estimates[:, one] = (origin * found.coefficients).sum(axis=1)
    variances[:, one] = (origin * equations.solve(origin)).sum(axis=1)
    is_thin = np.zeros_like(is_kept)
    if not design.is_logistic:
        is_thin = _is_thin(analysis, variances)
        variances *= divide(effects.squares, overlap.fitted.n - equations.rank)[:, None]
    if design.is_linked:
        # Their errors are not worked out, so none of them is known to rest on enough people.
        variances[:, :absorbed], is_thin[:, :absorbed] = np.nan, not design.is_logistic
    unknown = np.where(is_kept, 0, np.nan)
    unknown[:, one] = 0
    unknown += effects.b[:, None] * 0
    estimates, errors = (
        estimates + unknown,
        np.sqrt(np.where((variances > 0) & (not design.is_survey), variances + unknown, np.nan)),
    )

    def rows(place: slice, scale: float, **columns: object) -> pl.DataFrame:
        count = place.stop - place.start
        values = {"estimate": estimates[:, place] / scale, "error": errors[:, place] / scale}
        values |= {"thin": is_thin[:, place]}
        shape = (design.fits, count)
        cells = {k: np.broadcast_to(np.asarray(x), shape) for k, x in (values | columns).items()}
        flat = {"fit": fits.repeat(count), **{k: x.ravel() for k, x in cells.items()}}
        return pl.DataFrame(flat, nan_to_null=True)

    own = {"robust_error": effects.coefficient.error[:, None] + unknown[:, -1:]}
    parts = [
        rows(slice(design.width - 1, design.width), 1, term="the group", role="group", **own),
        rows(design.places[INTERCEPT], 1, term="intercept", role="intercept", sql="1"),
    ]
    clusters = _clusters(design) if analysis.by_cluster and not design.is_logistic else {}

    def levels(factor: Factor, control: str, items: Sequence[Predicate]) -> pl.DataFrame:
        start, held = design.places[factor].start, np.s_[:, : len(items)]
        place, records = slice(start, start + len(items)), overlap.records[factor][held]
        aside = overlap.set_aside[factor][held]
        return rows(
            place,
            1,
            control=control,
            term=[item.words for item in items],
            sql=[item.sql for item in items],
            role=_roles(records, aside, is_kept[:, place]),
            records=(records + aside).round(),
            one_sided=overlap.one_sided[factor][held] > 0,
            **({"clusters": clusters[factor][held].astype(np.int64)} if clusters else {}),
        ).filter(pl.col("records") > 0)

    for control in analysis.controls:
        name = control.column.name
        if control.line and control.number:
            place, scale = design.places[f"z{control.at}"], control.number.scale
            role = np.where(is_kept[:, place], "number", "collinear")
            parts.append(rows(place, scale, control=name, term=name, sql=control.line, role=role))
        if control.levels and isinstance(factor := own_terms(control)[-1], Factor):
            parts.append(levels(factor, name, control.levels.items))
    for factor, terms in slots(analysis.rounds):
        for term, has_it in terms.items():
            of, items = term.named(analysis.controls), term.levels.items
            name = f"{of}, {term.form}" if term.places else of
            if factor.is_slope and (number := analysis.controls[term.places[0]].number):
                start = design.places[factor].start
                x = f"{number.ordinary(number.sql)} - {literal(number.centre)}"
                part = rows(
                    slice(start, start + len(items)),
                    number.scale,
                    control=name,
                    term=[f"{of}, where {item.words}" for item in items],
                    sql=[f"COALESCE(CASE WHEN {item.sql} THEN {x} END, 0)" for item in items],
                    role="number",
                ).drop_nulls("estimate")
            else:
                part = levels(factor, name, items)
            parts.append(part.filter(pl.col("fit").is_in(np.flatnonzero(has_it).tolist())))
    every = pl.concat([pl.DataFrame(schema=SCHEMA), *parts], how="diagonal_relaxed")
    return every.cast(pl.Schema(SCHEMA)).sort("fit", maintain_order=True)


def terms_of(analysis: Analysis) -> pl.DataFrame:
    """Say how each control entered each `fit`, and what was added, in the order of adding."""
    controls, everyone = analysis.controls, np.ones(analysis.rows.fits, dtype=bool)
    terms = [(each.column.name, _form(each), False, everyone) for each in controls]
    for added in analysis.rounds:
        terms += ((x.named(controls), x.form, bool(x.places), y) for x, y in added.items())
    rows = [(*said, np.flatnonzero(fits).tolist()) for *said, fits in terms]
    table = pl.DataFrame(rows, ["control", "form", "added", "fit"], orient="row")
    return table.explode("fit") if rows else table


def _form(control: Control) -> str:
    items = control.levels.items if control.levels else ()
    if not control.line:
        return f"as {len(items):,} level{'s' * (len(items) != 1)}"
    others = [item.words.removeprefix(f"{control.column.name} is ") for item in items[1:]]
    return "as a line" + f", with a level for {', '.join(others)}" * bool(others)


def _is_thin(analysis: Analysis, variances: Floats) -> Bools:
    """Mark the controls' terms that are as unsure as a mean of a few people, as [fit, term].

    `variances` are in those of one record, so that of a mean of k records is 1 / k.
    """
    design, n = analysis.fit.design, analysis.overlap.fitted.n
    each = np.fmax(divide(n, analysis.finding.effects.clusters), 1)
    reach = np.zeros_like(variances)
    reach[:, : design.places[INTERCEPT].start] = FEWEST_PEOPLE - 1
    if numbers := [f"z{control.at}" for control in analysis.controls if control.line]:
        powers = [" * ".join([z] * power) for z in numbers for power in range(1, 5)]
        moments = divide(design.sums(powers).whole, n[:, None]).reshape(design.fits, -1, 4)
        for z, (m, m2, m3, m4) in zip(numbers, moments.transpose(1, 2, 0), strict=True):
            # A slope counts at the distance from the mean of the records that bear it. That falls
            # a little short of the farthest, so it is allowed more people.
            far = divide(m4 - 4 * m * m3 + 6 * m * m * m2 - 3 * m**4, m2 - m * m)
            reach[:, design.places[z].start] = far * (FEWEST_PEOPLE + 1)
    if design.link == "log":
        # There a record weighs as much as its amount, so a person is one usual receipt.
        each = each * divide(design.sums(["y * y"]).whole[:, 0], analysis.overlap.fitted.total)
    return np.asarray(variances * reach * each[:, None] > 1 + 1e-6)


def _clusters(design: Design) -> dict[Factor, Floats]:
    """Count the clusters in each level of each factor, as [fit, level]."""
    design = design.of([each for each in design.factors if not each.is_slope], [])
    if not design.factors:
        return {}
    keys = {name: name for name in ("fit", "unit", *(each.sql for each in design.factors))}
    sets = [["fit", "unit", each.sql] for each in design.factors]
    once = f"({sums_sql(design.relation, keys, sets, [])}) AS once"
    counts = replace(design, relation=once, weight="1").cells([[x] for x in design.factors], ["1"])
    return {factor: each[:, :, 0] for factor, each in zip(design.factors, counts, strict=True)}


def _roles(records: Floats, set_aside: Floats, is_kept: Bools) -> NDArray[np.str_]:
    is_dropped = (records > 0) & ~is_kept
    is_base = is_dropped & (is_dropped.cumsum(axis=1) == 1)
    return np.select(
        [set_aside > 0, is_base, is_dropped], ["decides", "base", "collinear"], "level"
    )
