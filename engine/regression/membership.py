"""Regresses an outcome on the probabilities of the groups, with the reference's left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faircube.engine import limits
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.strata import stratum_sql
from faircube.engine.errors import InputError
from faircube.engine.records.records import Records
from faircube.engine.regression.analysis import Analysis
from faircube.engine.regression.design import Design
from faircube.engine.regression.samples import cells_of_fit, rows_of, strata_of, working_columns
from faircube.engine.regression.terms import Control, Number
from faircube.engine.stats.bounds import summed
from faircube.engine.stats.tables import Floats
from faircube.sql import quoting
from faircube.sql import regression as sql
from faircube.sql.columns import Column

# For the bounds, records of about the same probability are taken together.
_BANDS = 20


@dataclass(frozen=True, kw_only=True)
class Memberships:
    """A working table with each record's probabilities, and a fit for each of some contexts."""

    rows: Design
    chances: dict[str, str]
    controls: Sequence[Control]
    carried: list[str]
    by_cluster: bool

    @classmethod
    def of(
        cls,
        records: Records,
        chances: dict[str, str],
        contexts: Contexts,
        controls: Sequence[Control],
        cluster: Column | None,
    ) -> list[Memberships]:
        """For everyone, and then for any strata. `chances` has each probability's SQL."""
        _check_size(len(contexts), len(chances), controls)
        working, weight = working_columns(records, controls, cluster), records.weight_sql
        columns = {**working.columns, **{f"m{at}": x for at, x in enumerate(chances.values())}}
        strata = strata_of(contexts).tolist()[1:] or [0]
        select = sql.paired_sql(
            records.relation,
            columns,
            (stratum_sql(contexts.columns), "0"),
            [f"{weight} > 0"] if weight else [],
            [(stratum, 0, fit, 0) for fit, stratum in enumerate(strata)],
        )
        if bands := working.layers[0]:
            select = f"SELECT * FROM {sql.extended(f'({select}) AS paired', bands, '')}"
        table = records.db.new_table("modelled", select)
        names = [*columns, *bands]
        whole = f"(SELECT 0 AS fit, {', '.join(names)} FROM {table}) AS whole"
        return [
            cls(
                rows=rows_of(records, relation, fits, "identity"),
                chances=chances,
                controls=controls,
                carried=names,
                by_cluster=bool(cluster),
            )
            for relation, fits in ((whole, 1), (table, len(contexts) - 1))
            if fits
        ]

    def totals(self) -> tuple[Floats, Floats, Floats]:
        """[group, fit]: the members expected, and the least and most adverse rate that can be.

        Those limits need only that the probabilities are right on average in each band.
        """
        names, fits = [f"m{at}" for at in range(len(self.chances))], self.rows.fits
        edges = np.arange(1, _BANDS) / _BANDS
        bands = [sql.Factor(sql.band_sql(name, edges.tolist()), _BANDS) for name in names]
        sums = self.rows.of(bands, []).sums(names, ["1", "y", *names])
        owner, bounds = np.repeat(np.arange(fits), _BANDS), []
        for at, own in enumerate(sums.by_level):
            n, adverse, members = (own[:, :, place].ravel() for place in (0, 1, at + 2))
            bounds.append(summed(n, adverse, members, members, members, owner, fits))
        return sums.whole.T, np.array([x.l1 for x in bounds]), np.array([x.u1 for x in bounds])

    def analysis(self, group: str, rivals: Sequence[str], *, is_controlled: bool) -> Analysis:
        """The `rivals` enter as numbers after the controls."""
        controls, place = list(self.controls if is_controlled else ()), list(self.chances).index
        terms = {f"z{len(controls) + at}": f"m{place(x)}" for at, x in enumerate(rivals)}
        kept = [f"z{control.at} IS NOT NULL" for control in controls if control.line]
        selected = [
            *(name for name in ("fit", *self.carried) if name not in terms),
            *(f"{x} AS {name}" for name, x in (terms | {"g": f"m{place(group)}"}).items()),
        ]
        relation = (
            f"(SELECT {', '.join(selected)} FROM {self.rows.relation} "
            f"WHERE {quoting.all_of(kept)}) AS own"
        )
        controls += [
            Control(
                column=Column(f"the probability of {name}", "real"),
                at=at,
                number=Number(sql=self.chances[name], centre=0, scale=1),
                line=self.chances[name],
                is_fixed=True,
            )
            for at, name in enumerate(rivals, start=len(controls))
        ]
        rows = replace(self.rows, relation=relation, rivals=tuple(terms))
        return Analysis.of(rows, controls, by_cluster=self.by_cluster)


def _check_size(fits: int, groups: int, controls: Sequence[Control]) -> None:
    if fits > 1 and fits * cells_of_fit(controls, groups) > limits.REGRESSION_CELLS:
        raise InputError(
            "--by makes too many strata for a regression in each (the limit is "
            f"{limits.REGRESSION_CELLS:,} for the strata times the terms squared). Name fewer."
        )
