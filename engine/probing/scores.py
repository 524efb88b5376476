"""A probe's sums as its figures and tables."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.errors import InputError, listed
from faircube.engine.models.validation import label_key
from faircube.engine.probing.counterfactuals import Answers
from faircube.engine.probing.group_metrics import relied_on
from faircube.engine.probing.profiles import Profiles
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.gains import Gains, binomial_interval, mean_interval
from faircube.engine.stats.tables import Floats, Ints


def extremes(gains: Floats) -> tuple[Ints, Ints]:
    """The places of the best and of the worst treated. There are none if all are treated alike."""
    differ = np.ptp(gains) > 0
    best, worst = (np.flatnonzero((gains == end) & differ) for end in (gains.max(), gains.min()))
    return best, worst


def gain_table(gains: Gains, profiles: Profiles, settings: Settings) -> pl.DataFrame:
    predicates, places = profiles.predicates(), np.arange(gains.size)
    best, worst = extremes(gains.favourable)
    lower, upper = binomial_interval(gains.favourable, gains.k, 1 - settings.judging.level)
    trusted = gains.confidence_gains if settings.probing.confidence else np.full(gains.size, np.nan)
    columns = {
        "protected": [predicate.sql for predicate in predicates],
        "profile": [predicate.words for predicate in predicates],
        "values": [", ".join(values) for values in product(*(c.values for c in profiles.columns))],
        "k": np.full(gains.size, int(gains.k)),
        "favourable": gains.favourable.astype(np.int64),
        "gain": gains.gains,
        "lower": lower,
        "upper": upper,
        "confidence_gain": trusted,
        "records": profiles.records,
        "occurs": profiles.records > 0,
        "best": np.isin(places, best),
        "worst": np.isin(places, worst),
    }
    return pl.DataFrame(columns, nan_to_null=True).sort("gain", maintain_order=True)


def main_figures(gains: Gains, profiles: Profiles, settings: Settings) -> dict[str, Any]:
    alpha = 1 - settings.judging.level
    best, worst = extremes(gains.favourable)
    occurring = gains.favourable[profiles.records > 0]
    figures = {
        "fairness": gains.fairness,
        "fairness_interval": list(gains.fairness_interval(alpha)),
        "fairness_margin": gains.margin(alpha),
        "fairness_occurring": float(np.ptp(occurring) / gains.k) if occurring.size else None,
        "stability": gains.stability,
        "stability_interval": list(mean_interval(gains.stability, gains.k, alpha)),
        "best": profiles.described(best) if best.size else None,
        "worst": profiles.described(worst) if worst.size else None,
        "k": int(gains.k),
        "flipped": int(gains.flipped),
    }
    if settings.probing.confidence:
        figures["confidence_fairness"] = float(np.ptp(gains.confidence_gains))
        figures["confidence_stability"] = gains.confidence_stability
    return figures


def partial_table(gains: Gains, profiles: Profiles, depth: int) -> pl.DataFrame:
    """Each column, and each small set of them, with the others averaged out."""
    rows, every = [], range(len(profiles.columns))
    for size in range(1, max(min(depth, len(every) - 1), 1) + 1):
        for axes in combinations(every, size):
            averaged, predicates = gains.partial_gains(axes), profiles.predicates(axes)
            best, worst = (predicates[p[0]].words if p.size else None for p in extremes(averaged))
            names = ", ".join(profiles.columns[axis].column.name for axis in axes)
            flipped = int(gains.flipped_by[axes[0]]) if size == 1 else None
            rows.append((names, size, float(np.ptp(averaged)), best, worst, flipped))
    schema = {
        **{"columns": pl.String, "size": pl.Int64, "gap": pl.Float64},
        **{"best": pl.String, "worst": pl.String, "flipped": pl.Int64},
    }
    table = pl.DataFrame(rows, schema, orient="row")
    return table.sort("size", -pl.col("gap"), maintain_order=True)


def doubts(
    answers: Answers, profiles: Profiles, gains: pl.DataFrame, tables: Mapping[str, pl.DataFrame]
) -> Iterator[str]:
    """Reasons why low scores may say less than they seem to."""
    if not gains["favourable"].sum():
        yield (
            f"No answer was favourable ({answers.decision.favourable.words}), so both scores are "
            "0. Check that this is how the model writes that decision."
        )
    used = relied_on(tables["influence"])
    for axis, each in enumerate(profiles.columns):
        name = each.column.name
        held = np.moveaxis(profiles.records.reshape(profiles.shape), axis, 0)
        absent = [value for value, n in zip(each.values, held, strict=True) if not n.any()]
        if absent and (each.column.is_text or len(absent) == len(each.values)):
            yield f"{name} is {listed(absent)} in no record that has a probed profile."
        if name in used["columns"] and not answers.gains.flipped_by[axis]:
            yield (
                f"The model does use {name}, though not between the probed values "
                f"({listed(each.values)}). Probe others, with --protected {name}=A,B."
            )


def class_scores(
    answers: Answers, profiles: Profiles, settings: Settings
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Fairness by label; and figures over the labels if there are over two, or they are ordered."""
    gains, seen, ordered = answers.gains, answers.classes, settings.probing.ordered
    if ordered and seen is None:
        raise InputError(f"--ordered takes at most {limits.CLASSES} labels. Round the scores.")
    if ordered and not settings.modelling.labels and any(isinstance(x, str) for x in seen or ()):
        raise InputError("--ordered needs the labels' order. List them with --labels.")
    counts = dict(zip(map(label_key, seen or ()), gains.by_class, strict=False))
    labels = list(answers.declared or sorted(seen or ())) if seen else []  # type: ignore[type-var]
    shares = np.array([counts.get(label_key(x), np.zeros(gains.size)) for x in labels])
    rows = []
    for label, share in zip(labels, shares, strict=True):
        most, least = (profiles.described(p) if p.size else None for p in extremes(share))
        rows.append((str(label), float(np.ptp(share) / gains.k), most, least))
    schema = {"label": pl.String, "fairness": pl.Float64, "most": pl.String, "least": pl.String}
    table, figures = pl.DataFrame(rows, schema, orient="row"), {}
    if len(labels) > 2:
        figures["class_fairness"] = table["fairness"].max()
        figures["class_stability"] = gains.class_stability(len(labels))
    if ordered:
        figures["ordered_fairness"] = float(np.ptp(shares.cumsum(axis=0), axis=1).max() / gains.k)
    return table, figures
