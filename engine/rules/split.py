"""Divides the records into those to learn from and those to test on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from faircube.engine.errors import InputError
from faircube.engine.records.records import Population, Records
from faircube.engine.records.weights import Weight
from faircube.sql import probe, quoting


@dataclass(frozen=True)
class Division:
    """The records in two shares. `split` identifies it: its columns, and a checksum."""

    learning: Population
    testing: Population
    split: dict[str, Any]


def divided(records: Records, held_out: float, seed: int, by: Sequence[str] = ()) -> Division:
    """The same records and seed give the same shares, whatever the order of the rows.

    Columns beyond `by`, such as newly derived ones, play no part.
    """
    every, used = list(records.schema.columns), records.ledger.used
    first = list(by) if by and set(by) <= set(every) else every
    names = [*first, *(name for name in every if name not in first)]
    tested = round(held_out * used)
    if not 0 < tested < used:
        raise InputError(f"--holdout {held_out:g} of {used:,} records leaves one side empty.")
    query = probe.stepped_sql(
        records.relation, names, records.weight_sql, tested, used, seed, len(first)
    )
    records.db.store("divided", query, shown=False)
    weight = records.schema.unused_name("times")
    columns = ", ".join(f"u{names.index(name)} AS {quoting.name(name)}" for name in every)
    [(checksum,)] = records.db.rows(probe.split_print_sql(len(first)))

    def share(count: str) -> Population:
        scan = f"SELECT {columns}, {count} AS {quoting.name(weight)} FROM divided WHERE {count} > 0"
        schema, whole = records.schema.over(scan, weight), records.population
        part = replace(whole, schema=schema, where=(), weight=Weight(schema.columns[weight]))
        return part.ignoring([whole.weight.column.name] if whole.weight else [])

    return Division(share("n - times"), share("times"), {"columns": first, "checksum": checksum})
