"""Bounds summed over areas in which the group's share is known: for --shares and --probability."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.counting.columns import context_columns
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.search import count_columns
from faircube.engine.counting.strata import Stratified, count_planned, count_within_strata
from faircube.engine.indirect.proxy_bounds import ProxyBounds
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.bounds import Bounds, summed
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints, divide


@dataclass(frozen=True, kw_only=True)
class Areas:
    """Places in which the group's share is known.

    An area is a stratum of `keys`. `share_of` is NaN for one whose share is not known. Shares are
    known within the contexts that are made of `exact` columns alone.
    """

    group: str
    basis: str
    keys: Sequence[BinnedColumn]
    exact: Sequence[BinnedColumn]
    share_of: Callable[[Ints], Floats]


def from_areas(
    records: Records, areas: Areas, settings: Settings, progress: Progress
) -> ProxyBounds:
    _, everyone = count_planned(records, (), areas.keys)
    assert everyone
    whole = _rules(everyone, Contexts.everyone(), areas, settings)
    reached = int(whole.tables.n1.sum() + whole.tables.n2.sum())
    whole = replace(whole, unreached=records.ledger.used - reached)

    columns = list(areas.exact)
    if settings.knowledge.assume_shares:
        keys = [key.column for key in areas.keys if key not in areas.exact]
        found = context_columns(records, settings.search, progress)
        columns = [each for each in found if each.column not in keys]
    searched = count_columns(records, columns, settings.search, progress, controls=areas.keys)
    contexts = searched.counts.contexts
    narrower = np.arange(1, len(contexts))
    wanted = narrower[~contexts.repeats(narrower, searched.counts.support)]
    if not (searched.layout and wanted.size):
        return whole
    progress("Counting the contexts by area")
    within = _rules(
        count_within_strata(records, searched.layout, contexts, wanted), contexts, areas, settings
    )
    return replace(
        whole,
        predicates=within.predicates,
        labels=pl.concat([whole.labels, within.labels]),
        tables=ContingencyTables.joined([whole.tables, within.tables]),
        beta1=np.concatenate([whole.beta1, within.beta1]),
        beta2=np.concatenate([whole.beta2, within.beta2]),
        bounds=Bounds.joined([whole.bounds, within.bounds]),
    )


def _rules(
    stratified: Stratified, contexts: Contexts, areas: Areas, settings: Settings
) -> ProxyBounds:
    tally, share = stratified.tally, areas.share_of(stratified.stratum)
    known = ~np.isnan(share)
    n, adverse = (
        np.bincount(tally.row, each, tally.size)[known].astype(float)
        for each in (tally.n, tally.adverse)
    )
    places, owner = np.unique(stratified.context[known], return_inverse=True)
    share, error = share[known], settings.knowledge.beta_error
    least, most = (n * np.clip(share + shift, 0, 1) for shift in (-error, error))
    bounds = summed(n, adverse, n * share, least, most, owner, len(places))

    def total(values: Floats) -> Floats:
        return np.bincount(owner, values, len(places)).astype(float)

    # To say how good a proxy the areas are, those above the overall share are taken as one.
    rich = share > (bounds.n1 / total(n))[owner] + 1e-12
    tables = ContingencyTables(
        a1=total(adverse * rich), n1=total(n * rich), a2=total(adverse * ~rich), n2=total(n * ~rich)
    )
    inside = total(n * share * rich)
    names = ", ".join(k.column.name for k in areas.keys if k not in areas.exact)
    labels = pl.DataFrame(
        {
            "context": contexts.predicates(places),
            "p1_estimate": divide(total(adverse * share), bounds.n1),
            "p2_estimate": divide(total(adverse * (1 - share)), bounds.n2),
        }
    ).with_columns(group=pl.lit(areas.group), basis=pl.lit(areas.basis), proxy=pl.lit(names))
    large = np.minimum(bounds.n1, bounds.n2) >= np.where(
        places > 0, settings.judging.min_group, 1e-9
    )
    return ProxyBounds(
        labels=labels.filter(large)
        if areas.basis == "probability"
        else labels.filter(large).drop("^p._estimate$"),
        predicates=contexts.item_predicates,
        tables=tables[large],
        beta1=divide(inside, bounds.n1)[large],
        beta2=divide(inside, tables.n1)[large],
        bounds=bounds[large],
    )
