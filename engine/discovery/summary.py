"""What a screen or a report needs to know of an audit."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from faircube.engine.counting.contexts import Contexts
from faircube.engine.discovery.family import Extent
from faircube.engine.records.census import Ledger
from faircube.engine.stats.evidence import Criterion
from faircube.engine.study.study import Study


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    extent: Extent
    flagged: int
    leads: int
    headlines: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`rows` is the findings with their private columns. `search` is None for a planned test."""

    rows: pl.DataFrame
    contexts: Contexts
    adverse: str
    adverse_records: int
    criteria: list[Criterion]
    study: Study
    ledger: Ledger
    search: SearchSummary | None

    def worded(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(context_words=self.contexts.words(rows["context_row"].to_numpy()))
