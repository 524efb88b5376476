"""Regresses an outcome on the group and the controls, for each of some comparisons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.regression.analysis import Analysis, FitResult
from faircube.engine.regression.coefficients import coefficients_of
from faircube.engine.regression.design import Design
from faircube.engine.regression.samples import Pairing, samples
from faircube.engine.regression.terms import Control


@dataclass(frozen=True)
class Regressed:
    """The fits of some comparisons. `parts` are their coefficients and steps, as lists.

    `predictor` is the SQL of the largest overall fit that worked, with that fit's number.
    """

    main: FitResult
    flexible: FitResult
    parts: list[pl.Series]
    predictor: tuple[str, int] | None


def regress(compared: Pairing, controls: Sequence[Control]) -> Regressed:
    mains: list[FitResult] = []
    flexibles, parts, predictors = [], [], []

    def report(share: float) -> None:
        """`share` of the latest batch is done."""
        done = sum(map(len, mains)) - (1 - share) * len(mains[-1]) if mains else 0
        compared.progress(f"Fitting regressions: {done / len(compared.group):.0%}")

    report(0)
    for rows in samples(compared, controls, is_logistic=not compared.records.amount):
        analysis = Analysis.of(
            rows, controls, by_cluster=bool(compared.cluster), by_likelihood=bool(compared.layout)
        )
        mains.append(analysis.finding)
        report(0.4)
        flexible = (
            analysis.flexible() if analysis.is_fitted.any() or compared.layout else None
        ) or analysis
        flexibles.append(flexible.finding)
        report(0.7)
        part = pl.DataFrame(as_lists("coefficients", coefficients_of(analysis)))
        if not compared.context.any():
            part = part.with_columns(as_lists("steps", _steps(analysis)))
            predictors += _predictor(analysis, flexible)
        parts.append(part)
    return Regressed(
        FitResult.joined(mains),
        FitResult.joined(flexibles),
        pl.concat(parts).get_columns(),
        max(predictors, key=lambda each: each[0])[1:] if predictors else None,
    )


def unadjusted(compared: Pairing, batches: Iterable[Design] | None = None) -> FitResult:
    """The difference of two means, which is a regression with no controls."""
    batches, cluster = batches or samples(compared, (), is_logistic=False), compared.cluster
    found = FitResult.joined(
        [Analysis.of(x, (), by_cluster=bool(cluster)).finding for x in batches]
    )
    if (unplaced := found.effects.unplaced.max()) and cluster and not compared.context.any():
        compared.records.notes.append(
            f"{cluster.name} is unknown for up to {unplaced:,.0f} records in a "
            "comparison. They are taken as one cluster, which makes its test cautious."
        )
    return found


def _predictor(main: Analysis, flexible: Analysis) -> list[tuple[float, str, int]]:
    """Give the records, the SQL and the number of the largest fit, if any worked."""
    largest = int(np.argmax(main.finding.n * main.is_fitted))
    if not main.is_fitted[largest]:
        return []
    sql = (flexible if flexible.is_fitted[largest] else main).predictor()
    return [(main.finding.n[largest], sql, largest)]


def _steps(analysis: Analysis) -> pl.DataFrame:
    gaps, coefficients = analysis.steps()
    if analysis.fit.design.is_logistic:
        more = {"olift": np.exp(coefficients)}
    else:
        more = {"explained": np.column_stack([np.full(len(gaps), np.nan), analysis.explained()])}
    return steps_table([each.column.name for each in analysis.controls], gap=gaps, **more)


def steps_table(controls: Sequence[str], **values: np.ndarray) -> pl.DataFrame:
    """From arrays of [fit, step]. The first step has no control."""
    fits, steps = np.indices(values["gap"].shape).reshape(2, -1)
    columns = {"fit": fits, "control": pl.Series([None, *controls]).gather(steps)}
    return pl.DataFrame(columns | {k: x.ravel() for k, x in values.items()}, nan_to_null=True)


def as_lists(name: str, rows: pl.DataFrame) -> pl.Series:
    """Each fit's rows as one list."""
    return rows.group_by("fit").agg(pl.struct(pl.exclude("fit")).alias(name)).sort("fit")[name]
