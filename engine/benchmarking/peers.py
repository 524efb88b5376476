"""The lenders of about one lender's size in each market, as its benchmark."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.benchmarking.tallies import Benchmark, parts_in, parts_of
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.strata import stratum_sql
from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.regression.samples import strata_of
from faircube.sql.columns import Column
from faircube.sql.records import group_counts_sql


@dataclass(frozen=True)
class Peers:
    """`markets` has each context's number of `peer_lenders`, and the SQL of their `rows`."""

    benchmark: Benchmark
    markets: pl.DataFrame


def peers_in(
    records: Records, contexts: Contexts, lender: Column, volumes: tuple[float, float]
) -> Peers:
    """Find each market's peers. `volumes` are their least and most, as percentages."""
    if records.cells.adverse.sum() == records.cells.n.sum():
        raise InputError("--peers-of: the lender has none of the records that are left to audit.")
    keys = {"stratum": stratum_sql(contexts.columns), "cell": records.encoding.cell}
    keys["lender"] = f"CASE WHEN {records.adverse_sql} THEN {lender.as_text} END"
    rows = records.db.frame(
        group_counts_sql(records.relation, keys, records.weight_sql), shown=True
    )
    places = pl.DataFrame({"stratum": strata_of(contexts)}).with_row_index("context")
    for at, each in enumerate(contexts.columns):
        # Records with no market are not in one together.
        unknown = each.kept.index(None) if None in each.kept else -1
        places = places.with_columns(
            pl.when(pl.Series(contexts.code_of_item[contexts.items[:, at]] != unknown)).then(
                "stratum"
            )
        )
    places = places[int(bool(contexts.columns)) :].cast(pl.Int64)
    rows = rows.cast({"stratum": pl.Int64, "n": pl.Float64}).join(places, on="stratum")
    own = pl.col("n").filter(pl.col("lender").is_null()).sum().over("context")
    volume = 100 * pl.col("n").sum().over("context", "lender")
    rows = rows.filter(volume.is_between(volumes[0] * own, volumes[1] * own), own > 0)
    rows = rows.filter(pl.col("n") > 0).drop_nulls("lender")
    markets = rows.group_by("context").agg(pl.col("lender").unique().sort())
    literals = {x: lender.literal(x) for x in rows["lender"].unique()}
    listed = pl.col("lender").list.eval(
        pl.element().replace_strict(literals, return_dtype=pl.String)
    )
    markets = markets.select(
        "context",
        peer_lenders=pl.col("lender").list.len().cast(pl.Int64),
        rows=pl.lit(f"{lender.sql} IN (") + listed.list.join(", ") + ")",
    )
    cells = np.searchsorted(records.cells.numbers, rows["cell"].to_numpy())
    benchmark = Benchmark(
        rows=parts_in(records, cells).hstack(rows.select("context", "lender", amount="n")),
        basis="lenders",
        parts=parts_of(records),
        is_stratified=bool(contexts.columns),
    )
    return Peers(benchmark, markets)


def with_peers(findings: pl.DataFrame, peers: Peers, own: str) -> pl.DataFrame:
    """Give each finding its number of peers, and count it `among` them and the lender."""
    markets = peers.markets.rename({"context": "place", "peer_lenders": "found"})
    rows = findings.join(markets, "place", "left", maintain_order="left")
    side = pl.format("({} OR {})", pl.lit(own), "rows").fill_null(own)
    is_total = (pl.col("place") == 0) & peers.benchmark.is_stratified
    used = rows.filter(~is_total, pl.col("benchmark").is_not_null())
    every = used.select("protected", whole=pl.format("({} AND {})", "context", side))
    every = every.group_by("protected").agg(pl.col("whole").sort().str.join(" OR "))
    side = pl.when(is_total).then(pl.format("({})", "whole").fill_null(own)).otherwise(side)
    # A total with no market to go by is told how near the best one came.
    most = pl.when(is_total).then(pl.col("found").max())
    return rows.join(every, "protected", "left", maintain_order="left").with_columns(
        among=pl.format("{} AND {}", "known", side),
        peer_lenders=pl.coalesce("peer_lenders", "found", most, 0),
    )
