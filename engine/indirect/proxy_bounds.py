"""What every form of background knowledge comes to: rules with bounds on a hidden group."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from faircube.engine.settings.options import Knowledge
from faircube.engine.stats import bounds
from faircube.engine.stats.bounds import Bounds
from faircube.engine.stats.tables import ContingencyTables, Floats
from faircube.sql.quoting import Predicate


@dataclass(frozen=True, kw_only=True)
class ProxyBounds:
    """Bounds on a hidden group's rates: a row for each proxy in each context.

    Attributes:
        labels: The group, proxy, context and basis, and any estimate's rates.
        predicates: What the proxies and contexts are made of.
        tables: b1 of the m1 records with the proxy were adverse, and b2 of the other m2.
    """

    labels: pl.DataFrame
    predicates: Sequence[Predicate]
    tables: ContingencyTables
    beta1: Floats
    beta2: Floats
    bounds: Bounds
    assumptions: list[str] = field(default_factory=list)
    # Records that the knowledge does not reach.
    unreached: int = 0


def bounded(
    tables: ContingencyTables, beta1: Floats, beta2: Floats, knowledge: Knowledge
) -> Bounds:
    method = bounds.sharp if knowledge.bounds == "sharp" else bounds.paper
    return method(tables, beta1, beta2, knowledge.beta_error)
