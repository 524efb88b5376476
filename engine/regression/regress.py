"""Regresses an outcome on the group and the controls, for each of some comparisons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.regression.added import Added
from faircube.engine.regression.analysis import Analysis, FitResult, Predictor
from faircube.engine.regression.coefficients import coefficients_of, terms_of
from faircube.engine.regression.design import Design
from faircube.engine.regression.samples import Pairing, samples
from faircube.engine.regression.terms import Control
from faircube.engine.stats.tables import Bools, Floats


@dataclass(frozen=True)
class Regressed:
    """The fits of some comparisons. `parts` are their terms, coefficients and steps, as lists.

    `plain_gap` is NaN where no term was added. `predictor` is that of the largest overall fit.
    """

    main: FitResult
    plain_gap: Floats
    parts: list[pl.Series]
    predictor: Predictor | None


def regress(
    compared: Pairing, controls: Sequence[Control], inherited: Sequence[Added] = ()
) -> Regressed:
    mains: list[FitResult] = []
    plain, parts, predictors = [], [], []

    def report(share: float) -> None:
        """`share` of the latest batch is done."""
        done = sum(map(len, mains)) - (1 - share) * len(mains[-1]) if mains else 0
        compared.progress(f"Fitting regressions: {done / len(compared.group):.0%}")

    report(0)
    amount = compared.records.amount
    for rows in samples(compared, controls, amount.link if amount else "logit"):
        contexts = compared.context[sum(map(len, mains)) :][: rows.fits]
        held: dict[Added, Bools] = {}
        for context in np.intersect1d(contexts, list(compared.held)):
            term = compared.held[context]
            held[term] = held.get(term, False) | (contexts == context)
        analysis = Analysis.of(
            rows,
            controls,
            by_cluster=bool(compared.cluster),
            by_likelihood=bool(compared.layout),
            inherited=inherited,
            held=held,
        )
        mains.append(analysis.finding)
        report(0.6)
        plain.append(analysis.plain_gap())
        part = pl.DataFrame(parts_of(analysis))
        if not compared.context.any():
            part = part.with_columns(as_lists("steps", _steps(analysis)))
            predictors.append(analysis.predictor())
        parts.append(part)
    return Regressed(
        FitResult.joined(mains),
        np.concatenate(plain),
        pl.concat(parts).get_columns(),
        max(filter(None, predictors), key=lambda each: each.records, default=None),
    )


def parts_of(analysis: Analysis) -> list[pl.Series]:
    tables = {"coefficients": coefficients_of(analysis), "terms": terms_of(analysis)}
    return [as_lists(name, rows) for name, rows in tables.items() if rows.height]


def unadjusted(compared: Pairing, batches: Iterable[Design] | None = None) -> FitResult:
    """The difference of two means, which is a regression with no controls."""
    batches, cluster = batches or samples(compared, (), "identity"), compared.cluster
    return FitResult.joined([Analysis.of(x, (), by_cluster=bool(cluster)).finding for x in batches])


def _steps(analysis: Analysis) -> pl.DataFrame:
    gaps, coefficients = analysis.steps()
    if analysis.fit.design.is_logistic:
        more = {"olift": np.exp(coefficients)}
    else:
        each = [explained := analysis.explained(), *analysis.benchmark(explained)]
        padded = np.pad(each, [(0, 0), (0, 0), (1, 0)], constant_values=np.nan)
        more = dict(zip(("explained", "of_outcome", "of_group"), padded, strict=True))
    return steps_table([each.column.name for each in analysis.controls], gap=gaps, **more)


def steps_table(controls: Sequence[str], **values: np.ndarray) -> pl.DataFrame:
    """From arrays of [fit, step]. The first step has no control."""
    fits, steps = np.indices(values["gap"].shape).reshape(2, -1)
    columns = {"fit": fits, "control": pl.Series([None, *controls]).gather(steps)}
    return pl.DataFrame(columns | {k: x.ravel() for k, x in values.items()}, nan_to_null=True)


def as_lists(name: str, rows: pl.DataFrame) -> pl.Series:
    """Each fit's rows as one list."""
    return rows.group_by("fit").agg(pl.struct(pl.exclude("fit")).alias(name)).sort("fit")[name]
