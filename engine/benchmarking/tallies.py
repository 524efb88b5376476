"""The records and their benchmark, each as amounts by context and protected value."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from faircube.engine.counting.contexts import Counts
from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.stats.tables import Ints
from faircube.sql.quoting import Predicate


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """Rows of `context`, a `part` column for each attribute (null if unknown), and `amount`.

    Attributes:
        basis: Whether the amounts are known shares, a file's counts, or the source's own peers.
            Peers that are "lenders" are told apart by a column `lender`.
        parts: Each attribute's, with any that only the benchmark has.
        is_stratified: It differs by stratum, so the whole is judged by the sum of the strata.
    """

    rows: pl.DataFrame
    basis: Literal["shares", "counts", "peers", "lenders"]
    parts: list[list[Predicate]]
    is_stratified: bool


def part_names(records: Records) -> list[str]:
    return [f"part{at}" for at in range(len(records.attributes))]


def parts_of(records: Records) -> list[list[Predicate]]:
    return [list(attribute.coding.items) for attribute in records.attributes]


def parts_in(records: Records, cells: Ints) -> pl.DataFrame:
    """Give each of these cells' part of each attribute, or null where that is unknown."""
    names = part_names(records)
    rows = pl.DataFrame(records.cells.parts[cells], names, orient="row").cast(pl.Int64)
    return rows.select(
        pl.when(pl.col(name) < len(parts)).then(name)
        for name, parts in zip(names, parts_of(records), strict=True)
    )


def tallied(records: Records, counts: Counts, *, of_peers: bool) -> pl.DataFrame:
    """The peers are counted as the adverse decision, so that one pass counts both sides."""
    tally = counts.tally
    amount = tally.adverse if of_peers else tally.n - tally.adverse
    context = pl.Series(tally.row, dtype=pl.Int64)
    rows = parts_in(records, tally.cell).with_columns(context=context, amount=amount)
    return rows.filter(pl.col("amount") > 0)


def of_peers(records: Records, counts: Counts) -> Benchmark:
    peers, everyone = records.cells.adverse.sum(), records.cells.n.sum()
    if peers in (0, everyone):
        raise InputError(
            f"--benchmark: {'every' if peers else 'no'} record is a peer's. The records must hold "
            "both the peers and those to audit, so check --where too."
        )
    return Benchmark(
        rows=tallied(records, counts, of_peers=True),
        basis="peers",
        parts=parts_of(records),
        is_stratified=len(counts.contexts) > 1,
    )


def of_share(records: Records, counts: Counts, share: float) -> Benchmark:
    first, *others = records.attributes
    if others or not first.is_condition:
        raise InputError(
            "One share is the benchmark of one group. Name it, as in --protected race=Black; or "
            "give a file with a share for each group."
        )
    rows = pl.DataFrame({"context": range(len(counts.contexts))})
    return Benchmark(
        rows=rows.with_columns(part0=pl.lit(0, pl.Int64), amount=share),
        basis="shares",
        parts=parts_of(records),
        is_stratified=False,
    )
