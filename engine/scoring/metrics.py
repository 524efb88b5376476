"""A scorecard's findings: each group's rates and AUC, their gaps to its reference, and verdicts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.audit.columns import of_figures, spread_over, verdicts_of
from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.estimators.rates import measure_of
from faircube.engine.audit.judge import Allowance
from faircube.engine.audit.question import assess
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.counting.comparisons import groups_of
from faircube.engine.counting.strata import count_everyone
from faircube.engine.records.decision import Decision
from faircube.engine.records.records import Records
from faircube.engine.scoring.distribution import Distribution
from faircube.engine.settings.options import Judging
from faircube.engine.stats import classification as stats
from faircube.engine.stats.clusters import MANY_CLUSTERS
from faircube.engine.stats.evidence import CandidateReferences, Criterion
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats, divide
from faircube.sql import scores as sql
from faircube.sql.columns import Column

# The rates that are judged, each with its verdict's column. Harm is more adverse decisions in all
# three, so a false negative rate is flagged for being low.
JUDGED = {"selection_rate": "verdict", "fpr": "fpr_verdict", "fnr": "fnr_verdict"}
_ENDS = ("", "_lower", "_upper")


@dataclass(frozen=True, kw_only=True)
class Asked:
    """What a scorecard asks of every score. `deserved` is None without --truth."""

    records: Records
    deserved: str | None
    cluster: Column | None
    criteria: list[Criterion]
    judging: Judging


class Metrics:
    """One score, at a cut-off or at none."""

    def __init__(self, asked: Asked, scores: Distribution, cutoff: float | None) -> None:
        self._asked, self._scores, self._cutoff = asked, scores, cutoff
        first = len(scores.low) if cutoff is None else scores.first_adverse(cutoff)
        self._confusion = scores.confusion(np.array([first]))[:, 0]
        self._adverse = "FALSE" if cutoff is None else scores.score.sides(cutoff)[0].sql
        rows = scores.sides.rows
        self._own, self._other = (rows[x].fill_null(0).to_numpy() for x in ("side", "against"))
        self._is_compared = rows["against"].is_not_null().to_numpy()
        self._clusters = self._by_cluster(asked.cluster) if asked.cluster else None

    def findings(self) -> pl.DataFrame:
        """A row for each of the sides' rows. What cannot be known is null."""
        scores, own = self._scores, self._confusion[self._own]
        has_truth, has_cutoff = self._asked.deserved is not None, self._cutoff is not None
        columns: dict[str, Any] = {"n": own.sum(axis=1), "selected": own[:, :2].sum(axis=1)}
        columns["selected"] *= 1 if has_cutoff else np.nan
        for name in ("tp", "fp", "fn", "tn"):
            columns[name] = own[:, sql.CONFUSION.index(name)] * (
                1 if has_truth and has_cutoff else np.nan
            )
        counts = list(columns)
        for name in stats.RATES:
            columns |= self._estimates(name, self._rate(name), self._effective(name))
        areas, sizes = self.areas()
        columns |= self._estimates("auc", areas, sizes / self._design_effect(None))
        columns |= {"brier": self.brier()[self._own]}
        if self._clusters:
            columns["clusters"], counts = self._clusters[0][self._own], [*counts, "clusters"]
        for name, verdict in JUDGED.items():
            columns |= self._judged(name, verdict)
        frame = pl.DataFrame(columns, nan_to_null=True).cast(dict.fromkeys(counts, pl.Int64))
        return scores.sides.rows.hstack(frame).with_columns(
            score=pl.lit(scores.score.column.name),
            cutoff=pl.lit(self._cutoff, pl.Float64),
            adverse_sql=pl.lit(self._adverse if has_cutoff else None, pl.String),
            truth_sql=pl.lit(self._asked.deserved, pl.String),
        )

    def overall(self) -> dict[str, float | None]:
        figures = {
            name: self._rate(name)[0] for name in ("base_rate", "selection_rate", "accuracy")
        }
        figures |= {"auc": self.areas(1)[0][0], "brier": self.brier(1)[0]}
        return {name: None if np.isnan(x) else float(x) for name, x in figures.items()}

    def areas(self, sides: int | None = None) -> Floats:
        """Each side's AUC, and the size that gives its interval."""
        each = [stats.auc(*self._scores.by_bin(x)) for x in range(sides or len(self._confusion))]
        return np.array(each).T

    def brier(self, sides: int | None = None) -> Floats:
        scores, count = self._scores, sides or len(self._confusion)
        if not (self._asked.deserved and scores.is_probability):
            return np.full(count, np.nan)
        # Where lower is worse, the chance of deserving it is 1 + the risk, which is negative.
        miss = (scores.score.harm < 0) - pl.col("deserved")
        squares = pl.col("squares") + 2 * miss * pl.col("total") + miss**2 * pl.col("n")
        errors = scores.rows.select(squares).to_series().to_numpy()
        by_cell = np.bincount(scores.rows["cell"].to_numpy(), errors, scores.sides.cells.shape[1])
        return divide(np.maximum(scores.sides.cells @ by_cell, 0), self._confusion.sum(axis=1))[
            :count
        ]

    def _rate(self, name: str) -> Floats:
        lacks_truth = self._asked.deserved is None and name != "selection_rate"
        lacks_cutoff = self._cutoff is None and name != "base_rate"
        return stats.rate(name, self._confusion) * (np.nan if lacks_truth or lacks_cutoff else 1)

    def _effective(self, name: str) -> Floats:
        """A rate's records, counted as so many independent ones."""
        return stats.counted(name, self._confusion)[1] / self._design_effect(name)

    def _design_effect(self, name: str | None) -> Floats:
        """With no rate named, that of clusters whose records are all alike."""
        if self._clusters is None:
            return np.ones(len(self._confusion))
        clusters, products = self._clusters
        is_measured = (clusters >= MANY_CLUSTERS) & (name is not None)
        return stats.design_effect(name or "base_rate", self._confusion, products, is_measured)

    def _estimates(self, name: str, values: Floats, sizes: Floats) -> dict[str, Floats]:
        each = np.array([values, *stats.wilson(values, sizes, self._asked.judging.level)])
        gaps = stats.difference(each[:, self._own], each[:, self._other])
        gaps[:, ~self._is_compared] = np.nan
        names = (f"{name}{part}{end}" for part in ("", "_gap") for end in _ENDS)
        return dict(zip(names, (*each[:, self._own], *gaps), strict=True))

    def _judged(self, name: str, column: str) -> dict[str, pl.Series | Floats]:
        """Judge a rate as `measure` would judge the adverse decision among that rate's records."""
        judging, rate, own, other = self._asked.judging, self._rate(name), self._own, self._other
        n = np.where(np.isnan(rate), 0, stats.counted(name, self._confusion)[1])
        a = np.rint(np.nan_to_num(rate if name == "fpr" else 1 - rate) * n)
        tables = ContingencyTables(a1=a[own], n1=n[own], a2=a[other], n2=n[other])
        is_large = self._is_compared & reach(tables, judging.min_group)
        found = pl.DataFrame(schema={"rank": pl.Int8, "significant": pl.Boolean})
        figures = {"impact": np.full((3, len(own)), np.nan)} if name == "selection_rate" else {}
        if figures:
            figures["impact"][0] = np.where(
                self._is_compared, impact(rate[own], rate[other]), np.nan
            )
        if is_large.any():
            comparisons = self._comparisons(name, tables, is_large)
            assessed = assess(comparisons, None, Allowance(judging, int(is_large.sum())))
            found, fit = verdicts_of(assessed.raw.judged), assessed.raw.estimates.fit
            if figures:
                figures["impact"][1:, is_large] = measure_of("impact", comparisons, fit)[1:]
            if fit:
                # The gap's own interval must allow for clusters as its verdict does.
                gap, ends = self._estimates(name, rate, self._effective(name)), _ENDS
                figures[f"{name}_gap"] = np.array([gap[f"{name}_gap{end}"] for end in ends])
                limits = np.array(measure_of("slift_d", comparisons, fit)[1:])
                figures[f"{name}_gap"][1:, is_large] = limits if name == "fpr" else -limits[::-1]
        found = spread_over(found, is_large)
        significant = column.replace("verdict", "significant")
        return {**of_figures(figures), column: found["verdict"], significant: found["significant"]}

    def _comparisons(self, name: str, tables: ContingencyTables, kept: Bools) -> Comparisons:
        asked, records, counts = (
            self._asked,
            self._asked.records,
            count_everyone(self._asked.records),
        )
        groups, everyone = list(groups_of(counts, records.partitions, None)), np.zeros(1, int)
        rows = Rows.joined(
            [Rows.of(at, x, everyone, by_clift=False) for at, x in enumerate(groups)]
        )
        tables = tables[self._is_compared]
        candidates = CandidateReferences.single(tables, rows.candidates.choices)
        rows = replace(rows, tables=tables, candidates=candidates)
        if asked.cluster and self._cutoff is not None:
            pool = {"fpr": f"NOT ({asked.deserved})", "fnr": asked.deserved}.get(name) or "TRUE"
            records = replace(
                records,
                relation=records.db.new_view(
                    "pool", f"SELECT * FROM {records.relation} WHERE {pool}"
                ),
                decision=Decision(*self._scores.score.sides(self._cutoff), (), None),
            )
        return Comparisons(
            records=records,
            counts=counts,
            groups=groups,
            rows=rows[kept[self._is_compared]],
            criteria=asked.criteria,
            judging=asked.judging,
            cluster=asked.cluster,
        )

    def _by_cluster(self, cluster: Column) -> tuple[Floats, Floats]:
        records, cells = self._asked.records, self._scores.sides.cells
        side, cell = np.nonzero(cells)
        members = np.column_stack([records.cells.numbers[cell], side]).tolist()
        scored = self._scores.score.scored(records, self._asked.deserved or "FALSE")
        rows = records.db.frame(sql.clusters_sql(scored, self._adverse, cluster.sql, members))
        sums, products = np.zeros((len(cells), rows.width - 1)), np.zeros((len(cells), 4, 4))
        sums[rows["side"].to_numpy()] = rows.drop("side").to_numpy()
        first, second = np.triu_indices(4)
        products[:, first, second] = products[:, second, first] = sums[:, 1:]
        return sums[:, 0], products


def impact(own: Floats, reference: Floats) -> Floats:
    """NaN where nobody of the reference is selected."""
    return np.where(reference > 0, divide(own, reference), np.nan)
