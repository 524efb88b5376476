"""--reference auto: the value that a column's groups are compared with, chosen once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from faircube.engine.records.attributes import ProtectedAttribute
from faircube.engine.records.totals import Cells
from faircube.engine.settings import role_hints
from faircube.engine.stats.tables import Bools, Floats

# A value is picked for how it was treated only if it holds one in so many of the records.
_ONE_IN = 10


@dataclass(frozen=True)
class Choosing:
    """`least` is --min-group. `kept` is what an earlier audit chose, if one is to be followed."""

    least: int
    kept: Mapping[str, Sequence[str]] | None


@dataclass(frozen=True)
class Ranking:
    """A column's values, in the order in which they serve as the reference.

    Attributes:
        contenders: Those that could have come first, had they been treated best.
        why: The first is the `best` treated, the `largest`, or was `kept`.
    """

    values: tuple[str, ...]
    contenders: frozenset[str]
    why: str


def rankings_of(
    attributes: Sequence[ProtectedAttribute],
    cells: Cells,
    harm: Callable[[], Floats],
    choosing: Choosing,
) -> dict[str, Ranking]:
    """Rank the values of each column that needs it. `harm` gives each cell's total."""
    by_column: dict[str, dict[str, Bools]] = {}
    least = {}
    for parts, attribute in zip(cells.parts.T, attributes, strict=True):
        column, size = attribute.label, len(attribute.coding.items)
        is_open = size > 2 if choosing.kept is None else column in choosing.kept
        if is_open and attribute.reference is None:
            values = (x for x in attribute.values.items() if role_hints.names_a_group(x[0]))
            by_column.setdefault(column, {}).update({x: parts == part for x, part in values})
            least[column] = max(cells.n[parts < size].sum() / _ONE_IN, choosing.least)
    rankings = {}
    for column, own in by_column.items():
        n = {value: cells.n[own[value]].sum() for value in sorted(own)}
        order = sorted(n, key=n.__getitem__, reverse=True)
        large = [value for value in order if n[value] >= least[column]]
        if large[1:]:
            # Sums of fractions differ in their last digits from run to run.
            means = {x: float(f"{harm()[own[x]].sum() / n[x]:.10g}") for x in large}
            order[: len(large)] = sorted(large, key=means.__getitem__)
        kept = [value for value in (choosing.kept or {}).get(column, ()) if value in own]
        if ranked := tuple(dict.fromkeys([*kept, *order])):
            why = "kept" if ranked[0] != order[0] else "best" if large[1:] else "largest"
            rankings[column] = Ranking(ranked, frozenset(large), why)
    return rankings


def references_of(attribute: ProtectedAttribute, ranking: Ranking) -> dict[int, tuple[int, int]]:
    """Give each group the first other value, and count the others that it could have had."""
    parts = attribute.values if attribute.reference is None else {}
    ranked = [parts[value] for value in ranking.values if value in parts][:2]
    own = {part for value, part in parts.items() if value in ranking.contenders}
    return {
        group: (others[0], max(len(ranking.contenders) - (group in own), 1))
        for group in attribute.rests
        if (others := [part for part in ranked if part != group])
    }
