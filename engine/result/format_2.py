"""Brings a case of format 1 or 2 into today's layout."""

from dataclasses import replace

import polars as pl

from faircube.engine.result.data import ResultData


def completed(data: ResultData) -> ResultData:
    """Add the detail `shows_gap`, which those releases worked out each time that they showed it."""
    names, about = data.detailed.collect_schema().names(), data.manifest.about
    if "gap_shown" not in names or "shows_gap" in names:
        return data
    level, p = data.manifest.settings["level"], pl.col("p_gap")
    if about.controls:
        p = pl.col("controlled_p")
    shows = pl.col("gap_shown") & (p <= 1 - level) & bool(level)
    if about.search:
        shows &= pl.col("context").is_in(about.planned) | pl.col("id").is_in(about.baseline)
    details = data.detailed.select(*data.tables["details"].collect_schema(), shows_gap=shows)
    return replace(data, tables={**data.tables, "details": details})
