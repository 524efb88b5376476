"""The options that an audit settles from its records, where the user leaves them open."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from faircube.engine.settings.parsers import join_row

NO_CLUSTER = "none"
# The values of --reference that name no column.
REFERENCE_WORDS = ("auto", "rest", "best")


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """What an audit took for each of them. The defaults are those of releases that chose nothing.

    Attributes:
        reference: By column, the value that `auto` chose, and then that value's own reference.
        cluster: The column that the tests were clustered by.
        weight_kind: What the numbers of --weight were taken for: counts, survey, or either.
    """

    reference: dict[str, list[str]] = field(default_factory=dict)
    cluster: str = NO_CLUSTER
    weight_kind: str = "counts"

    def references(self, given: Sequence[str]) -> list[str]:
        """Spell out --reference, with the values that were chosen in the place of `auto`."""
        named = {entry for entry in given if entry not in ("auto", "rest")}
        if not {"rest", "best"} & set(given):
            columns = {entry.partition("=")[0].strip() for entry in named}
            own = (each for each in self.reference.items() if each[0] not in columns)
            named |= {f"{column}={join_row(values[:1])}" for column, values in own}
        return sorted(named) or ["rest"]
