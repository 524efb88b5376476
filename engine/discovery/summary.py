"""The totals of a search, which hold whichever of its rows are shown."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    """How much was searched, and what it found.

    Attributes:
        repeats: Contexts left untested, as they have the same records as a wider one.
        explained: Flagged contexts that are not flagged like for like.
        echoes: Leads that are not shown to differ from their group's overall gap.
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
