"""Chooses the columns that a search runs over."""

from __future__ import annotations

from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.itemising import Itemised
from faircube.engine.records.records import Records
from faircube.engine.study.options import Search


def context_columns(
    records: Records, search: Search, least: int, progress: Progress
) -> list[Itemised]:
    """The columns in the source's order, so that a context's predicate is always the same."""
    schema = records.schema
    named = schema.several(search.context, "--context")
    ignored = schema.several(search.ignore, "--ignore")
    in_roles = schema.lineage(
        [
            *(records.decision.columns if records.decision else ()),
            *([records.weight.column] if records.weight else ()),
        ]
    ).union(*(axis.lineage for axis in records.axes))
    chosen, left_out = [], []
    for column in schema.columns.values():
        if column in ignored or (column not in named if named else column.name in in_roles):
            continue
        if column.kind == "nested":
            if named:
                raise InputError(
                    f"--context: {column.name} holds nested values. Use --define to pick one out."
                )
            left_out.append(f"{column.name} (nested values)")
            continue
        progress(f"Choosing the items of {column.name}")
        itemised = records.itemiser.itemise(column, least, may_identify=not named)
        if itemised.is_identifier and not named:
            left_out.append(f"{column.name} (an identifier)")
        else:
            chosen.append(itemised)
    if left_out:
        records.notes.append(f"Not searched: {', '.join(left_out)}.")
    return chosen
