"""--probability: each record's chance of being in the group, such as BISG gives."""

from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.indirect.areas import Areas, from_areas
from faircube.engine.indirect.proxy_bounds import ProxyBounds
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.probabilities import probability_column, whole_of
from faircube.engine.records.records import Records
from faircube.engine.settings.settings import Settings
from faircube.sql.items import band_items, coding_of
from faircube.sql.records import probability_sql

# Records of about the same probability are an area, whose share is their mean probability.
_BANDS = 20


def from_probability(
    records: Records, entry: str, settings: Settings, progress: Progress
) -> ProxyBounds:
    group, _, name = entry.rpartition("=")
    column = probability_column(records.schema, name)
    whole = whole_of(column, records.schema)
    edges = tuple(f"{whole * step / _BANDS:g}" for step in range(1, _BANDS))
    coding = coding_of(band_items(column, edges))
    bands = records.db.frame(
        probability_sql(
            records.relation, column, whole, coding.sql, records.adverse_sql, records.weight_sql
        ),
        shown=True,
    )
    if bands.is_empty() or bands["improper"].sum():
        raise InputError(
            f"--probability: {column.name} must be from 0 to 1, or to 100%. Scale it with "
            f"--define, as in 'p={column.sql} / 100'."
        )
    n, adverse, members, adverse_members = (
        bands[each].cast(pl.Float64).to_numpy() for each in ("n", "a", "k", "ak")
    )
    shares = np.full(len(coding.items) + 1, np.nan)
    shares[bands["band"].to_numpy()] = members / n
    key = BinnedColumn(column=column, coding=coding, values=len(coding.items))
    areas = Areas(group=group, basis="probability", keys=[key], exact=[], share_of=shares.take)
    rules = from_areas(records, areas, settings, progress)
    # For everyone the estimate can use each record's own probability, and not its band's mean.
    exact = {
        "p1_estimate": (adverse_members.sum(), members.sum()),
        "p2_estimate": (adverse.sum() - adverse_members.sum(), n.sum() - members.sum()),
    }
    labels = rules.labels.with_columns(
        pl.when(context="TRUE").then(pl.lit(top) / pl.lit(bottom)).otherwise(rate).alias(rate)
        for rate, (top, bottom) in exact.items()
    )
    where = ", in every context alike" if settings.knowledge.assume_shares else ""
    return replace(
        rules,
        labels=labels,
        assumptions=[
            f"The probabilities in {column.name} are right on average among these records{where}.",
            "The estimate takes the decision to be independent of the group, given the "
            "probability. It is biased towards no gap if the group itself affects the decision, "
            "and can overstate a gap otherwise. The verdict rests on the bounds alone.",
        ],
    )
