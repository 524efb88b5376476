"""What is said of an audit as a whole, beyond its rows."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import polars as pl

from faircube.engine.discovery.summary import Search, Summary
from faircube.engine.records.records import Records
from faircube.engine.settings.settings import Settings
from faircube.sql.records import excess_sql


def shortfall_once(records: Records, search: Search) -> float:
    """A person in several headlines is counted in the first, against its reference's rate."""
    rows = search.headlines.filter(pl.col("shortfall") > 0)
    if rows.height < 2:
        return float(rows["shortfall"].sum())
    query = excess_sql(rows["protected", "context"].rows(), records.adverse_sql, records.weight_sql)
    counts = records.db.frame(query, shown=True).drop_nulls().sort("place", "adverse")
    excess = counts["adverse"].cast(int) - rows["p2"].gather(counts["place"])
    return float((counts["n"] * excess).sum())


def compared_columns(records: Records, settings: Settings, search: Search | None) -> list[str]:
    """The columns by which two records are alike: those searched or controlled, or else all."""
    schema = records.schema
    chosen = [column.name for column in schema.several(settings.roles.control, "--control")]
    chosen += [each.column.name for each in search.contexts.columns] if search else []
    return [n for n in schema.columns if n not in records.in_roles and (n in chosen or not chosen)]


def about(summary: Summary, compared: list[str]) -> dict[str, Any]:
    search = summary.search
    frames = [summary.planned, *([search.rows] if search else [])]
    phrases = {item.sql: item.words for item in search.contexts.item_predicates} if search else {}
    for frame in frames:
        for side in ("reference", "protected"):
            phrases |= dict(frame[side, f"{side}_words"].unique().sort(side).rows())
    phrases |= {item.sql: item.words for item in summary.strata}
    items = [*(search.contexts.item_predicates[1:] if search else ()), *summary.strata]
    found = {
        "phrases": phrases,
        "items": list(dict.fromkeys(item.sql for item in items)),
        "planned": summary.planned["context"].unique(maintain_order=True).to_list(),
        "controls": summary.controls,
        "compared": compared,
        "strongest": [],
    }
    if search is None:
        return found
    counts = asdict(search.summary)
    strongest = search.rows.filter(pl.col("strength") == float("-inf"))["id"].to_list()
    return found | {"search": counts.pop("extent") | counts, "strongest": strongest}
