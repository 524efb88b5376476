"""Regresses an outcome on the group and the controls, for each of some comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.regression.analysis import Analysis, Finding
from faircube.engine.regression.coefficients import coefficients_of
from faircube.engine.regression.samples import Compared, samples
from faircube.engine.regression.terms import Control


@dataclass(frozen=True)
class Regressed:
    """`parts` has a row for each comparison, with lists of its `coefficients` and its `steps`."""

    main: Finding
    flexible: Finding
    parts: pl.DataFrame


def regress(
    compared: Compared, outcome: str, controls: Sequence[Control], *, is_logistic: bool
) -> Regressed:
    mains: list[Finding] = []
    flexibles, parts = [], []

    def report(share: float) -> None:
        """`share` of the latest batch is done."""
        done = sum(map(len, mains)) - (1 - share) * len(mains[-1]) if mains else 0
        compared.progress(f"Fitting regressions: {done / len(compared.group):.0%}")

    report(0)
    for rows in samples(compared, {"y": outcome}, controls, is_logistic=is_logistic):
        analysis = Analysis.of(rows, controls, by_cluster=compared.cluster is not None)
        main = analysis.finding
        is_fitted = not np.isnan(main.effects.b).all()
        mains.append(main)
        report(0.4)
        flexibles.append((analysis.flexible() if is_fitted else None) or main)
        report(0.7)
        lists = {"coefficients": coefficients_of(analysis)}
        if not compared.context.any():
            lists["steps"] = _steps(analysis)
        parts.append(pl.DataFrame([as_lists(name, each) for name, each in lists.items()]))
    return Regressed(Finding.joined(mains), Finding.joined(flexibles), pl.concat(parts))


def unadjusted(compared: Compared, outcome: str) -> Finding:
    """The difference of two means, which is a regression with no controls."""
    batches = samples(compared, {"y": outcome}, (), is_logistic=False)
    by_cluster = compared.cluster is not None
    found = Finding.joined([Analysis.of(x, (), by_cluster=by_cluster).finding for x in batches])
    if (
        (unplaced := found.effects.unplaced.max())
        and compared.cluster
        and not compared.context.any()
    ):
        compared.records.notes.append(
            f"{compared.cluster.name} is unknown for up to {unplaced:,.0f} records in a "
            "comparison. They are taken as one cluster, which makes its test cautious."
        )
    return found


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
