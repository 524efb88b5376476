"""Takes out of a result, before it is saved, whatever gives the amount or score of a few people."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from faircube.engine.case import remainders, rounding
from faircube.engine.limits import FEWEST_PEOPLE
from faircube.engine.pay import small_categories
from faircube.engine.result.data import THIN, ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.options import Judging, Roles
from faircube.sql.amounts import LARGEST

Tables = dict[str, pl.DataFrame]

_LEFT_OUT = "-- The working queries are left out, as they hold figures that are withheld.\n"
_FIGURES = cs.float() - cs.by_name("n1", "n2", "left_out1", "left_out2", require_all=False)
# Not every audit of an amount has these columns.
_OPTIONAL = (
    *(*LARGEST, "received1", "received2", "group_compared", "plain_gap", "clusters", "at_least"),
    *("records_compared", "compared_gap", "cost_to_close", "standardised"),
    *("mean_gap_percent", "p_value", "p_adjusted", "controlled_p"),
    *(f"controlled_gap{end}" for end in ("", "_lower", "_upper", "_percent")),
)


def withheld(data: ResultData) -> ResultData:
    """Give the result as its case holds it."""
    manifest, sql = data.manifest, data.sql
    if not (manifest.about.outcome or manifest.command == "scorecard"):
        return data
    tables = {name: data.table(name) for name in data.tables}
    if manifest.command == "scorecard":
        # Under survey weights, only so many are sure to be enough people.
        heaviest = manifest.figures.get("heaviest_weight", 1)
        tables |= _of_scores(tables, (FEWEST_PEOPLE - 1) * heaviest + 1)
    elif manifest.command == "paygap":
        tables["findings"] = small_categories.withheld(tables["findings"])
    elif manifest.command == "compare":
        tables["findings"] = _blanked(tables["findings"], _is_few("^n[12]_(old|new)$"), _FIGURES)
    else:
        tables |= _of_amounts(tables, manifest)
        if tables["details"].select((pl.col("withheld") | pl.col("rounded")).any()).item():
            sql = _LEFT_OUT + data.recount_sql
    return replace(data, tables={name: rows.lazy() for name, rows in tables.items()}, sql=sql)


def is_withheld(finding: Mapping[str, Any]) -> bool:
    """Does a case lack any exact figure of this finding, which is given with its details?"""
    return bool(finding.get("withheld") or finding.get("rounded"))


def _is_few(*counts: str) -> pl.Expr:
    return (pl.min_horizontal(pl.col(x) for x in counts) < FEWEST_PEOPLE).fill_null(False)


def _blanked(
    rows: pl.DataFrame, is_secret: pl.Expr | pl.Series, figures: cs.Selector
) -> pl.DataFrame:
    return rows.with_columns(pl.when(~is_secret).then(figures.as_expr()))


def _of_amounts(tables: Tables, manifest: Manifest) -> Tables:
    findings, details, terms = tables["findings"], tables["details"], tables.get("coefficients")
    is_logged, rows = manifest.section(Roles).log, _with_people(findings.hstack(details))
    # With controls that rest on a few people, the raw gap less the like-for-like one is theirs.
    is_exposed = remainders.is_few(pl.col("n1") + pl.col("n2") - pl.col("records_compared"))
    is_exposed |= remainders.is_few(pl.col("n1") - pl.col("group_compared"))
    if terms is not None:
        terms = terms.with_columns(secret=_is_secret_term())
        is_exposed |= pl.col("id").is_in(terms.filter("secret")["id"].implode())
    rows = rows.with_columns(remainder=remainders.leaves_few(rows, manifest.about.planned))
    rows = rows.with_columns(
        rounded=pl.col("remainder") | (pl.col("shown") & is_exposed.fill_null(False))
    )
    level = manifest.section(Judging).level
    rows = rounding.with_steps(rows, level, is_logged=is_logged)
    rows = rounding.of_findings(
        rows, level, is_logged=is_logged, has_exposure=bool(manifest.about.exposure)
    )
    is_hidden = pl.col("withheld")
    details = rows.select(*details.drop(LARGEST, strict=False).columns, "withheld", "rounded")
    kept = {
        "findings": _blanked(rows, is_hidden, _FIGURES).select(findings.columns),
        "details": _blanked(details, is_hidden, cs.float() | cs.by_name("gap_shown", "shows_gap")),
    }
    owners = rows.select(
        *("id", "withheld", "rounded", "remainder", "step", "controlled_gap"),
        own_step=rounding.usual_step(is_logged=is_logged),
        judged=pl.coalesce("controlled_gap", "gap"),
        smaller=pl.min_horizontal("n1", "n2"),
    ).unique("id")

    def of_part(part: pl.DataFrame, rounded: list[pl.Expr], is_secret: pl.Expr) -> pl.DataFrame:
        part = part.join(owners, "id", "left", maintain_order="left").with_columns(rounded)
        return _blanked(part.with_columns(secret=is_secret), pl.col("secret"), _FIGURES)

    if "steps" in tables:
        kept["steps"] = of_part(tables["steps"], rounding.of_steps(), is_hidden)
    if "challenges" in tables:
        kept["challenges"] = of_part(tables["challenges"], rounding.of_challenges(), is_hidden)
    if "surroundings" in tables:
        is_small = is_hidden | _is_few("^n[12]$")
        kept["surroundings"] = of_part(tables["surroundings"], rounding.of_surroundings(), is_small)
    if terms is not None:
        # With the intercept, the other coefficients give back the total.
        is_intercept = pl.col("role") == "intercept"
        is_secret = pl.col("secret") | is_hidden | (is_intercept & pl.col("rounded"))
        terms = of_part(terms, rounding.of_terms(), is_secret & pl.col("estimate").is_not_null())
        role = pl.when("secret").then(pl.lit("withheld")).otherwise("role")
        kept["coefficients"] = terms.with_columns(role=role)
    for name in kept.keys() - {"findings", "details"}:
        kept[name] = kept[name].select(tables[name].drop(THIN, strict=False).columns)
    if "distributions" in tables:
        # Only a side of many records is drawn. But under --cluster those may be a few people's.
        overall, is_few = rows.filter(context="TRUE"), _is_few("fewest_clusters")
        few, many = (overall.filter(x)["protected", "reference"] for x in (is_few, ~is_few))
        hidden = {*few.unpivot()["value"]} - {*many.unpivot()["value"]}
        kept["distributions"] = tables["distributions"].filter(~pl.col("who").is_in(hidden))
    return kept


def _is_secret_term() -> pl.Expr:
    is_rare = _is_few("^(records|clusters)$")
    # The other levels are told against the base.
    has_rare_base = (is_rare & (pl.col("role") == "base")).any().over("id", "control")
    return (is_rare | has_rare_base | pl.col(THIN)) & pl.col("estimate").is_not_null()


def _with_people(rows: pl.DataFrame) -> pl.DataFrame:
    """Mark the findings of a `few` people, and add the records that `each` person has."""
    lacking = (pl.lit(None, pl.Float64).alias(x) for x in _OPTIONAL if x not in rows)
    few = _is_few("^(n[12]|fewest_clusters|records_compared)$")
    # A mean of many, of whom a few received anything, gives what those few received.
    each = ((pl.col("n1") + pl.col("n2")) / pl.col("clusters")).fill_null(1).clip(1)
    receivers = (pl.col(f"received{x}").is_between(0, FEWEST_PEOPLE * each, "none") for x in "12")
    few |= pl.any_horizontal(receivers).fill_null(False)
    return rows.with_columns(
        *lacking, **{} if "protected" in rows else {"protected": pl.col("group")}
    ).with_columns(
        few=few & (pl.min_horizontal("n1", "n2") > 0),
        withheld=few & pl.col("verdict").is_not_null(),
        shown=~few & pl.col("mean1").is_not_null(),
        each=each,
    )


def _of_scores(tables: Tables, fewest: float) -> Tables:
    findings, key = tables["findings"], ["score", "protected"]
    sizes = findings.select(*key, size="n").unique(key)
    against = sizes.rename({"protected": "reference"})
    other = findings.join(against, ["score", "reference"], "left", maintain_order="left")["size"]
    findings = _blanked(findings, pl.col("n") < fewest, cs.float() - cs.by_name("cutoff"))
    findings = _blanked(findings, other.fill_null(fewest) < fewest, cs.contains("auc_gap"))
    kept = {"findings": findings, "sweep": _thinned(tables["sweep"], sizes, fewest)}
    if "calibration" in tables:
        low, high = pl.col("low"), pl.col("high")
        # The outermost edges are the scores of the one lowest and the one highest.
        kept["calibration"] = (
            tables["calibration"]
            .with_columns(
                low=pl.when((low > low.min().over("score")) | (low == high)).then(low),
                high=pl.when((high < high.max().over("score")) | (low == high)).then(high),
            )
            .filter(pl.col("n") >= fewest)
        )
    return kept


def _thinned(sweep: pl.DataFrame, sizes: pl.DataFrame, fewest: float) -> pl.DataFrame:
    """Keep a group's cut-offs only where enough of it lies between each two, and past the ends."""
    parts = []
    for rows in sweep.partition_by("score", maintain_order=True):
        n = rows.join(sizes, ["score", "protected"], "left", maintain_order="left")["size"]
        shape = (-1, rows["cutoff"].n_unique())
        size = n.to_numpy().reshape(shape)[:, 0]
        selected = np.rint((rows["selection_rate"] * n).to_numpy()).reshape(shape)
        is_kept, last = np.zeros(selected.shape, dtype=bool), np.zeros(len(size))
        for cutoff, now in enumerate(selected.T):
            is_kept[:, cutoff] = np.minimum(now - last, size - now) >= fewest
            last = np.where(is_kept[:, cutoff], now, last)
        parts.append(rows.filter(is_kept.ravel()))
    return pl.concat(parts)
