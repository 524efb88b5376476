"""What a screen or a report needs to know of an audit."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from faircube.engine.counting.contexts import Contexts
from faircube.engine.discovery.family import Extent
from faircube.engine.records.decision import Decision
from faircube.engine.records.totals import Ledger
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.verdicts import Verdict
from faircube.sql.quoting import Predicate


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    """`explained` counts the flagged contexts that are not flagged like for like."""

    extent: Extent
    flagged: int
    explained: int
    leads: int
    headlines: int

    @property
    def verdicts(self) -> list[Verdict]:
        """The adverse verdicts that occur, whether or not their rows are shown."""
        return [Verdict.FLAGGED] * (self.flagged > 0) + [Verdict.LEAD] * (self.leads > 0)


@dataclass(frozen=True)
class Search:
    """`headlines` has them all, even if --top left some out of `rows`."""

    rows: pl.DataFrame
    headlines: pl.DataFrame
    contexts: Contexts
    summary: SearchSummary


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The recorded adverse decision in words, the rows to show, and the contexts by `change`."""

    recorded: str
    rows: pl.DataFrame
    contexts: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The frames are the findings with their private columns. `search` is None for `measure`."""

    planned: pl.DataFrame
    search: Search | None
    comparison: Comparison | None
    # Over all the headlines, with each person counted once.
    shortfall: float | None
    decision: Decision
    adverse_records: int
    criteria: list[Criterion]
    controls: list[str]
    # The items of --by.
    strata: list[Predicate]
    settings: Settings
    ledger: Ledger
