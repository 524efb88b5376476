"""The groups to audit: each attribute's, and their intersections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.attributes import Grouping, ProtectedAttribute
from faircube.engine.records.references import Ranking, references_of
from faircube.engine.records.totals import Totals
from faircube.engine.stats.tables import Ints
from faircube.sql import quoting
from faircube.sql.quoting import Predicate

UNKNOWN = -1


@dataclass(frozen=True, kw_only=True)
class Partition:
    """The records whose values on some attributes are all known, divided by those values.

    `rests` has an entry for each part that is a group. `part_of_cell` is UNKNOWN for a cell
    outside the partition, and len(parts) for one that matters only as part of the rest.
    `unknown` is the records that one attribute cannot place, and how many of them were adverse.
    `chosen` has a group's reference under `auto`, and how many it was picked from.
    """

    parts: tuple[Predicate, ...]
    rests: dict[int, Predicate]
    reference: int | None
    part_of_cell: Ints
    is_intersection: bool
    lineage: frozenset[str]
    unknown: tuple[int, int] = (0, 0)
    chosen: dict[int, tuple[int, int]] = field(default_factory=dict)


def partitions(
    totals: Totals, grouping: Grouping, rankings: Mapping[str, Ranking]
) -> list[Partition]:
    attributes, cells = totals.attributes, totals.cells
    found: list[Partition] = []
    seen: set[str] = set()
    for chosen in crossings(attributes, grouping.depth):
        crossed = [attributes[index] for index in chosen]
        ranking = rankings.get(crossed[0].label) if len(chosen) == 1 else None
        picked = references_of(crossed[0], ranking) if ranking else {}
        partition = _partition(crossed, cells.parts[:, chosen], grouping.is_best, seen, picked)
        if len(chosen) == 1:
            partition = replace(partition, unknown=totals.unknowns[chosen[0]])
        seen.update(partition.parts[group].sql for group in partition.rests)
        if len(seen) > limits.GROUPS:
            raise InputError(
                f"The protected columns and their intersections make more than {limits.GROUPS:,} "
                "groups, which is the limit. Lower --protected-depth, or name fewer."
            )
        if partition.rests:
            found.append(partition)
    return found


def crossings(attributes: Sequence[ProtectedAttribute], depth: int) -> Iterator[list[int]]:
    for size in range(1, min(depth, len(attributes)) + 1):
        for chosen in combinations(range(len(attributes)), size):
            lineages = [attributes[index].lineage for index in chosen]
            if all(one.isdisjoint(other) for one, other in combinations(lineages, 2)):
                yield list(chosen)


def _partition(
    attributes: list[ProtectedAttribute],
    cells: Ints,
    best: bool,
    seen: set[str],
    picked: Mapping[int, tuple[int, int]],
) -> Partition:
    single = len(attributes) == 1
    known = np.asarray(
        (cells < [len(attribute.coding.items) for attribute in attributes]).all(axis=1)
    )
    keys = [tuple(cell) for cell in cells.tolist()]
    occurring = {key for key, is_known in zip(keys, known, strict=True) if is_known}
    references = tuple(
        attribute.reference for attribute in attributes if attribute.reference is not None
    )
    reference = references if len(references) == len(attributes) else None

    def is_group(key: tuple[int, ...]) -> bool:
        # A column's reference value still crosses with others: White women against White men.
        return key != reference and all(
            part in attribute.rests or (part == attribute.reference and not attribute.is_condition)
            for attribute, part in zip(attributes, key, strict=True)
        )

    wanted = {key for key in occurring if single or best or is_group(key)}
    if single and attributes[0].is_condition:
        wanted.add((0,))
    ordered = sorted(wanted | ({reference} if reference else set()))
    position = {key: index for index, key in enumerate(ordered)}
    parts = [_predicate(attributes, key) for key in ordered]
    return Partition(
        parts=tuple(parts),
        rests={
            index: attributes[0].rests[key[0]] if single else _rest(attributes, parts[index])
            for index, key in enumerate(ordered)
            if is_group(key) and parts[index].sql not in seen
        },
        reference=position[reference] if reference else None,
        part_of_cell=np.where(known, [position.get(key, len(parts)) for key in keys], UNKNOWN),
        is_intersection=not single,
        chosen={
            position[(group,)]: (position[(other,)], choices)
            for group, (other, choices) in picked.items()
            if (group,) in position
        },
        lineage=frozenset().union(*(attribute.lineage for attribute in attributes)),
    )


def _predicate(attributes: list[ProtectedAttribute], key: tuple[int, ...]) -> Predicate:
    items = [attribute.coding.items[part] for attribute, part in zip(attributes, key, strict=True)]
    return Predicate(
        quoting.all_of(item.sql for item in items), " and ".join(i.words for i in items)
    )


def _rest(attributes: list[ProtectedAttribute], group: Predicate) -> Predicate:
    known = (attribute.known for attribute in attributes)
    return Predicate(quoting.all_of([f"({group.sql}) IS NOT TRUE", *known]), "everyone else")
