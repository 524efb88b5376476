"""The groups to audit: each axis's, and their intersections."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.records.axes import Axis
from faircube.engine.records.census import Census
from faircube.engine.stats.tables import Ints
from faircube.engine.study.options import Roles
from faircube.sql import text
from faircube.sql.text import Phrase

UNKNOWN = -1


@dataclass(frozen=True, kw_only=True)
class Partition:
    """The records whose values on some axes are all known, divided by those values.

    `rests` has an entry for each part that is a group. `part_of_cell` is UNKNOWN for a cell
    outside the partition, and len(parts) for one that matters only as part of the rest.
    `unknown` is the records that one axis cannot place, and how many of them were adverse.
    """

    parts: tuple[Phrase, ...]
    rests: dict[int, Phrase]
    reference: int | None
    part_of_cell: Ints
    is_intersection: bool
    lineage: frozenset[str]
    unknown: tuple[int, int] = (0, 0)


def partitions(census: Census, roles: Roles) -> list[Partition]:
    axes, cells = census.axes, census.cells
    found: list[Partition] = []
    seen: set[str] = set()
    for chosen in _crossings(axes, roles.protected_depth):
        crossed = [axes[index] for index in chosen]
        partition = _partition(crossed, cells.parts[:, chosen], "best" in roles.reference, seen)
        if len(chosen) == 1:
            partition = replace(partition, unknown=census.unknowns[chosen[0]])
        seen.update(partition.parts[group].sql for group in partition.rests)
        if len(seen) > limits.GROUPS:
            raise InputError(
                f"The protected columns and their intersections make more than {limits.GROUPS:,} "
                "groups, which is the limit. Lower --protected-depth, or name fewer."
            )
        found += [partition] if partition.rests else []
    return found


def _crossings(axes: Sequence[Axis], depth: int) -> Iterator[list[int]]:
    for size in range(1, min(depth, len(axes)) + 1):
        for chosen in combinations(range(len(axes)), size):
            lineages = [axes[index].lineage for index in chosen]
            if all(one.isdisjoint(other) for one, other in combinations(lineages, 2)):
                yield list(chosen)


def _partition(axes: list[Axis], cells: Ints, best: bool, seen: set[str]) -> Partition:
    single = len(axes) == 1
    known = np.asarray((cells < [len(axis.coding.items) for axis in axes]).all(axis=1))
    keys = [tuple(cell) for cell in cells.tolist()]
    occurring = {key for key, is_known in zip(keys, known, strict=True) if is_known}
    references = tuple(axis.reference for axis in axes if axis.reference is not None)
    reference = references if len(references) == len(axes) else None

    def is_group(key: tuple[int, ...]) -> bool:
        # A column's reference value still crosses with others: White women against White men.
        return key != reference and all(
            part in axis.rests or (part == axis.reference and not axis.is_condition)
            for axis, part in zip(axes, key, strict=True)
        )

    wanted = {key for key in occurring if single or best or is_group(key)}
    if single and axes[0].is_condition:
        wanted.add((0,))
    ordered = sorted(wanted | ({reference} if reference else set()))
    position = {key: index for index, key in enumerate(ordered)}
    parts = [_phrase(axes, key) for key in ordered]
    return Partition(
        parts=tuple(parts),
        rests={
            index: axes[0].rests[key[0]] if single else _rest(axes, parts[index])
            for index, key in enumerate(ordered)
            if is_group(key) and parts[index].sql not in seen
        },
        reference=position[reference] if reference else None,
        part_of_cell=np.where(known, [position.get(key, len(parts)) for key in keys], UNKNOWN),
        is_intersection=not single,
        lineage=frozenset().union(*(axis.lineage for axis in axes)),
    )


def _phrase(axes: list[Axis], key: tuple[int, ...]) -> Phrase:
    items = [axis.coding.items[part] for axis, part in zip(axes, key, strict=True)]
    return Phrase(text.all_of(item.sql for item in items), " and ".join(i.words for i in items))


def _rest(axes: list[Axis], group: Phrase) -> Phrase:
    known = (axis.known for axis in axes)
    return Phrase(text.all_of([f"({group.sql}) IS NOT TRUE", *known]), "everyone else")
