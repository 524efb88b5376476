"""The totals of a search, which hold whichever of its rows are shown."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    """How much was searched, and what it found.

    Attributes:
        repeats: Contexts left untested, as they have the same records as a wider one.
        explained: Flags of the raw counts that are not flagged like for like, or by cluster.
        pooled: Flags that fell once their own sets and ranges were held constant.
        echoes: Leads that are not shown to differ from their group's overall gap.
        refined: The comparisons, among those `tested`, that came from refinement.
        refined_depth: The most items that one of those could have. None in a complete search.
        confirmed: How many were tested in full, if only those have a verdict.
        untested: Those of the `explained` that were not tested in full.
        left_over: How many more passed the screen, but were past the limit on those tests.
    """

    columns: int
    depth: int
    tested: int
    repeats: int
    flagged: int
    explained: int
    leads: int
    headlines: int
    echoes: int | None = None
    refined: int = 0
    refined_depth: int | None = None
    confirmed: int | None = None
    untested: int = 0
    left_over: int = 0
    pooled: int = 0
