"""Brings a case of format 1 into today's layout. What it never held is left unknown."""

from dataclasses import replace
from typing import Any

import polars as pl

from faircube.engine.measures import MEASURES
from faircube.engine.result.data import CHANGES, ResultData


def manifest(stored: dict[str, Any]) -> dict[str, Any]:
    about, settings = stored.get("about"), stored.get("settings")
    if stored.get("command") == "discover" and isinstance(settings, dict):
        # It had no other search.
        settings.setdefault("search", "complete")
    if isinstance(about, dict):
        if isinstance(about.get("search"), dict):
            about["search"].pop("possible", None)
        if flagged := about.pop("flagged", 0):
            about["verdicts"] = {"flagged": flagged}
        if about.get("controls"):
            about["estimator"] = "strata"
    return stored


def completed(data: ResultData) -> ResultData:
    """With the private tables and the tallies that its findings imply."""
    findings, about, added = data.tables["findings"], data.manifest.about, {}
    names, is_planned = findings.collect_schema().names(), pl.col("context").is_in(about.planned)

    def tally(rows: pl.LazyFrame, column: str) -> dict[str, int]:
        return dict(rows.group_by(column).len().drop_nulls().sort(column).collect().rows())

    if about.planned:
        added["details"] = _details(findings, data.manifest.thresholds, bool(about.controls))
    if "change" in names:
        added["changes"] = findings.filter(is_planned).drop_nulls("measure").select(CHANGES)
        changes = {} if data.manifest.is_partial else tally(findings.filter(~is_planned), "change")
        about = replace(about, recorded=data.manifest.settings["compare"], changes=changes)
        if not data.manifest.settings["adverse"]:
            about = replace(about, recorded=f"not ({about.recorded})")
    if "beta_needed" in names:
        about = replace(about, verdicts=tally(findings, "verdict") | about.verdicts)
    if "profile" in names:
        added["details"] = findings.select(values="profile")
    if "applicants" in names:
        added["sets"] = findings.select("context", "table", "unknown").unique(maintain_order=True)
    return replace(
        data, manifest=replace(data.manifest, about=about), tables={**data.tables, **added}
    )


def _details(
    findings: pl.LazyFrame, thresholds: dict[str, float], controlled: bool
) -> pl.LazyFrame:
    a1, n1, a2, n2 = (pl.col(name).cast(pl.Float64) for name in ("a1", "n1", "a2", "n2"))
    values = []
    for name in thresholds:
        measure, value = MEASURES[name], pl.col(name)
        if measure.is_max:
            sides = [measure.quotient(*t) for t in ((a1, n1, a2, n2), (n1 - a1, n1, n2 - a2, n2))]
            value = pl.max_horizontal(top / bottom for top, bottom in sides).fill_nan(None)
        # clift_max needs the counts of every other group.
        if not (measure.is_max and measure.picks_reference):
            values.append(pl.when(measure=name).then(value))
    # Bonferroni over every row is at least as strict as the test that was made.
    is_shown = (pl.col("p_gap") * pl.len() <= 0.001) & (pl.col("shortfall") > 0) & (not controlled)
    implied: dict[str, pl.Expr] = {}
    if controlled:
        names = findings.collect_schema().names()
        implied = {f"controlled_{x[3:]}": pl.col(x) for x in names if x.startswith("mh_")} | {
            "controlled_p": pl.col("cmh_p"),
            "records_compared": pl.col("n1") + pl.col("n2") - pl.col("records_lost"),
        }
    return findings.select(
        value=pl.coalesce(*values, pl.lit(None, pl.Float64)),
        gap_shown=pl.when(is_shown | (pl.col("verdict") == "flagged")).then(True),
        **implied,
    )
