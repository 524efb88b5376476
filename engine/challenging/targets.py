"""The findings that are challenged, and their rows in a working table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faircube.engine.records.records import Records
from faircube.engine.regression.added import Held, Round
from faircube.engine.regression.design import Design
from faircube.engine.regression.samples import rows_of, working_columns
from faircube.engine.regression.terms import Control
from faircube.sql.challenges import sided_sql
from faircube.sql.columns import Column
from faircube.sql.items import Coding
from faircube.sql.quoting import Predicate
from faircube.sql.regression import extended


@dataclass(frozen=True, kw_only=True)
class Target:
    """A finding, by its predicates and the figures that were judged.

    Attributes:
        effect: Its gap on a regression's scale: the log odds ratio, for a decision.
        z: How many standard errors its gap is from 0.
        stratum, strata: Over the records, what a search held constant in it; and its levels.
    """

    id: str
    protected: str
    reference: str
    context: str
    n1: float
    n2: float
    gap: float
    effect: float
    z: float
    is_significant: bool
    stratum: str = "0"
    strata: int = 1


def modelled(
    records: Records,
    targets: Sequence[Target],
    controls: Sequence[Control],
    cluster: Column | None,
    more: Mapping[str, str] | None = None,
    kept: Sequence[str] = (),
) -> tuple[Design, Round]:
    """Store a fit's rows for each target, and give the round that holds their strata.

    `kept` has a further condition for each.
    """
    working, weight = working_columns(records, controls, cluster), records.weight_sql
    known = [f"{weight} > 0"] if weight else []
    known += [f"{x.line} IS NOT NULL" for x in controls if x.line and x.is_fixed]
    select = "\nUNION ALL ".join(
        sided_sql(
            records.relation,
            fit,
            (each.protected, each.reference),
            [each.context, *known, *kept[fit : fit + 1]],
            {**working.columns, "stratum": each.stratum, **(more or {})},
        )
        for fit, each in enumerate(targets)
    )
    if bands := working.layers[0]:
        select = f"SELECT * FROM {extended(f'({select}) AS sided', bands, '')}"
    records.db.store("modelled", select, shown=False)
    link = records.amount.link if records.amount else "logit"
    rows, most = rows_of(records, "modelled", len(targets), link), max(x.strata for x in targets)
    levels = Coding((Predicate("TRUE", ""),) * most, "stratum")
    held = Held((), "", levels, name="", stratum="", over_records="")
    return rows, {held: np.ones(len(targets), dtype=bool)} if most > 1 else {}
