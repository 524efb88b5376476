"""Takes out of a result, before it is saved, whatever gives the amount or score of a few people."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from faircube.engine.limits import FEWEST_PEOPLE
from faircube.engine.result.data import ResultData

Tables = dict[str, pl.DataFrame]

_LEFT_OUT = "-- The working queries are left out, as they hold coefficients that are withheld.\n"
_FIGURES = cs.float() - cs.by_name("n1", "n2", "left_out1", "left_out2", require_all=False)


def withheld(data: ResultData) -> ResultData:
    """Give the result as its case holds it."""
    manifest, sql = data.manifest, data.sql
    if not (manifest.about.outcome or manifest.command == "scorecard"):
        return data
    tables = {name: data.table(name) for name in data.tables}
    if manifest.command == "scorecard":
        tables |= _of_scores(tables)
    elif manifest.command == "compare":
        tables["findings"] = _blanked(tables["findings"], _is_few("^n[12]_(old|new)$"), _FIGURES)
    else:
        tables |= _of_amounts(tables)
        if "coefficients" in tables and "withheld" in tables["coefficients"]["role"]:
            sql = _LEFT_OUT + data.recount_sql
    return replace(data, tables={name: rows.lazy() for name, rows in tables.items()}, sql=sql)


def is_withheld(finding: Mapping[str, Any]) -> bool:
    """Does a case lack any figure of this finding, which is given with its parts?"""
    terms = finding.get("coefficients") or ()
    return bool(finding.get("withheld")) or any(term["role"] == "withheld" for term in terms)


def _is_few(*counts: str) -> pl.Expr:
    return (pl.min_horizontal(pl.col(x) for x in counts) < FEWEST_PEOPLE).fill_null(False)


def _blanked(
    rows: pl.DataFrame, is_secret: pl.Expr | pl.Series, figures: cs.Selector
) -> pl.DataFrame:
    return rows.with_columns(pl.when(~is_secret).then(figures.as_expr()))


def _of_amounts(tables: Tables) -> Tables:
    findings, details = tables["findings"], tables["details"]
    is_few = _is_few("^(n[12]|fewest_clusters|records_compared)$")
    few = findings.hstack(details).select(is_few & pl.col("verdict").is_not_null()).to_series()
    is_of_few = pl.col("id").is_in(findings["id"].filter(few).implode())
    details = _blanked(details, few, cs.float() | cs.by_name("gap_shown", "shows_gap"))
    kept = {
        "findings": _blanked(findings, few, _FIGURES),
        "details": details.with_columns(withheld=few),
    }
    if "steps" in tables:
        kept["steps"] = _blanked(tables["steps"], is_of_few, _FIGURES)
    if "surroundings" in tables:
        kept["surroundings"] = _blanked(
            tables["surroundings"], is_of_few | _is_few("^n[12]$"), _FIGURES
        )
    if "distributions" in tables:
        sides = findings.filter(few, context="TRUE")["protected", "reference"].unpivot()["value"]
        kept["distributions"] = tables["distributions"].filter(
            ~pl.col("who").is_in(sides.implode())
        )
    if "coefficients" in tables:
        kept["coefficients"] = _of_terms(tables["coefficients"], is_of_few)
    return kept


def _of_terms(terms: pl.DataFrame, is_of_few: pl.Expr) -> pl.DataFrame:
    role, is_rare = pl.col("role"), _is_few("^(records|clusters)$")
    # The other levels are told against the base; and with the intercept, the means give back one
    # level that is missing.
    is_secret = is_rare | (is_rare & (role == "base")).any().over("id", "control")
    is_secret |= is_of_few | ((role == "intercept") & is_rare.any().over("id"))
    secret = terms.select(is_secret & pl.col("estimate").is_not_null()).to_series()
    role = pl.when(secret).then(pl.lit("withheld")).otherwise(role)
    return _blanked(terms, secret, _FIGURES).with_columns(role=role)


def _of_scores(tables: Tables) -> Tables:
    findings, key = tables["findings"], ["score", "protected"]
    sizes = findings.select(*key, size="n").unique(key)
    against = sizes.rename({"protected": "reference"})
    other = findings.join(against, ["score", "reference"], "left", maintain_order="left")["size"]
    findings = _blanked(findings, _is_few("n"), cs.float() - cs.by_name("cutoff"))
    findings = _blanked(
        findings, other.fill_null(FEWEST_PEOPLE) < FEWEST_PEOPLE, cs.contains("auc_gap")
    )
    kept = {"findings": findings, "sweep": _thinned(tables["sweep"], sizes)}
    if "calibration" in tables:
        low, high = pl.col("low"), pl.col("high")
        # The outermost edges are the scores of the one lowest and the one highest.
        kept["calibration"] = (
            tables["calibration"]
            .with_columns(
                low=pl.when((low > low.min().over("score")) | (low == high)).then(low),
                high=pl.when((high < high.max().over("score")) | (low == high)).then(high),
            )
            .filter(~_is_few("n"))
        )
    return kept


def _thinned(sweep: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
    """Keep a group's cut-offs only where enough of it lies between each two, and past the ends."""
    parts = []
    for rows in sweep.partition_by("score", maintain_order=True):
        n = rows.join(sizes, ["score", "protected"], "left", maintain_order="left")["size"]
        shape = (-1, rows["cutoff"].n_unique())
        size = n.to_numpy().reshape(shape)[:, 0]
        selected = np.rint((rows["selection_rate"] * n).to_numpy()).reshape(shape)
        is_kept, last = np.zeros(selected.shape, dtype=bool), np.zeros(len(size))
        for cutoff, now in enumerate(selected.T):
            is_kept[:, cutoff] = np.minimum(now - last, size - now) >= FEWEST_PEOPLE
            last = np.where(is_kept[:, cutoff], now, last)
        parts.append(rows.filter(is_kept.ravel()))
    return pl.concat(parts)
