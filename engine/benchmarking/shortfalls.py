"""Each group's count beside the count that its benchmark expects, with an exact test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr

from faircube.engine import limits
from faircube.engine.audit.columns import identify, spread_over, verdicts_of
from faircube.engine.audit.judge import Allowance, Tests, judge
from faircube.engine.audit.unclustered import with_repeats
from faircube.engine.benchmarking.spread import against_spread
from faircube.engine.benchmarking.tallies import Benchmark, part_names, tallied
from faircube.engine.counting.contexts import Counts
from faircube.engine.errors import InputError
from faircube.engine.records.groups import crossings
from faircube.engine.records.records import Records
from faircube.engine.settings.options import Judging
from faircube.engine.stats.evidence import Evidence
from faircube.engine.stats.outside_share import Benchmarked, share_interval
from faircube.engine.stats.tables import divide
from faircube.sql import quoting

COLUMNS = (
    *("id", "protected", "context", "depth", "observed", "n", "share", "lower", "upper"),
    *("benchmark", "peers_observed", "peers", "expected", "shortfall", "ratio", "z"),
    *("p_exact", "p_gap", "p_adjusted", "significant", "verdict"),
)
_GROUP = ("protected", "protected_words", "known")
_SUMMED = ("observed", "n", "peers_observed", "peers", "expected", "score", "variance")
_TAILS = ("at_most", "at_least")


@dataclass(frozen=True, kw_only=True)
class Shortfalls:
    """`harm` is -1 if a lower share is worse, and 1 if a higher one is."""

    records: Records
    counts: Counts
    benchmark: Benchmark
    judging: Judging
    depth: int
    harm: int
    design_effect: float

    def findings(self) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """Give the findings, and the figures of any lenders that are their peers.

        `among` is the SQL of the records that a row counts, within its context.
        """
        counted, lenders = zip(*self._counted(), strict=True)
        rows = pl.concat(counted).unique(
            ["protected", "context"], keep="first", maintain_order=True
        )
        has_lenders, peers = self.benchmark.basis == "lenders", None
        if rows["share"].is_null().all() and not has_lenders:
            raise InputError(
                "--benchmark has a share for none of the groups and strata of these records. Check "
                "that both spell them alike."
            )
        is_whole = pl.col("context") == 0
        overall, strata = (self._tested(rows.filter(x)) for x in (is_whole, ~is_whole))
        if self.benchmark.is_stratified:
            overall = self._summed(overall, strata)
        frame = pl.concat([overall, strata], how="diagonal_relaxed")
        if has_lenders:
            frame, peers = against_spread(
                frame,
                pl.concat(lenders).unique(["protected", "context", "lender"]),
                self.harm,
                is_stratified=self.benchmark.is_stratified,
            )
        families = (self._judged(frame.filter(x)) for x in (is_whole, ~is_whole))
        frame = pl.concat(families, how="diagonal_relaxed")
        frame = frame.sort("context", "rank", "p_exact", "protected", nulls_last=True)
        contexts, places = self.counts.contexts, frame["context"].to_numpy()
        frame = frame.with_columns(
            place="context",
            context=contexts.predicates(places),
            context_words=contexts.words(places),
            depth=pl.Series(contexts.depth[places], dtype=pl.Int64),
        ).cast(dict.fromkeys(("observed", "n", "peers_observed", "peers"), pl.Int64))
        frame = frame.with_columns(id=identify(frame["protected", "context"], self.records.db))
        if peers is not None:
            peers = frame.select("id", "protected", context="place").join(
                peers, ["protected", "context"]
            )
            peers = peers.drop("protected", "context").cast({"observed": pl.Int64, "n": pl.Int64})
            peers = peers.sort("id", "ratio", "lender")
        return frame, peers

    def _counted(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """For each protected column and crossing: a row for every group and context, and lender."""
        ours, benchmark = tallied(self.records, self.counts, of_peers=False), self.benchmark
        for chosen in crossings(self.records.attributes, self.depth):
            keys = [part_names(self.records)[at] for at in chosen]
            own, theirs = (x.drop_nulls(keys) for x in (ours, benchmark.rows))
            if benchmark.basis == "lenders":
                enough = pl.col("lender").n_unique().over("context") >= limits.FEWEST_PEERS
                theirs = theirs.filter(enough)
            groups = self._groups(pl.concat([own.select(keys), theirs.select(keys)]), chosen)
            if groups.height * len(self.counts.contexts) > limits.BENCHMARK_ROWS:
                raise InputError(
                    f"The groups and the strata make over {limits.BENCHMARK_ROWS:,} comparisons, "
                    "which is the limit. Lower --protected-depth, or name fewer columns in --by."
                )
            within = ["context", *keys]
            rows = _total(own, ["context"], "n").join(groups, how="cross")
            for side, on, name in (
                (own, within, "observed"),
                (theirs, within, "peers_observed"),
                (theirs, ["context"], "peers"),
            ):
                rows = rows.join(_total(side, on, name), on=on, how="left")
            if benchmark.basis == "shares":
                none = pl.lit(None, pl.Float64)
                rows = rows.with_columns(
                    share=pl.col("peers_observed").clip(0, 1), peers_observed=none, peers=none
                )
            else:
                count = pl.when(pl.col("peers") > 0).then(pl.col("peers_observed").fill_null(0))
                rows = rows.with_columns(peers_observed=count, share=count / pl.col("peers"))
            rows = rows.with_columns(pl.col("observed").fill_null(0), among="known")
            each = pl.DataFrame()
            if benchmark.basis == "lenders":
                each = _total(theirs, ["context", "lender"], "n").join(groups, how="cross")
                on = [*within, "lender"]
                each = each.join(_total(theirs, on, "observed"), on, "left").drop(keys).fill_null(0)
            yield rows.drop(keys).sort("context", "protected"), each

    def _groups(self, parts: pl.DataFrame, chosen: list[int]) -> pl.DataFrame:
        """Those that either side has. A condition has one group, which is its first part."""
        attributes = [self.records.attributes[at] for at in chosen]
        named = (
            pl.col(k) == 0 for k, x in zip(parts.columns, attributes, strict=True) if x.is_condition
        )
        if all(attribute.is_condition for attribute in attributes):
            parts = pl.DataFrame({name: [0] for name in parts.columns})
        parts = parts.filter(True, *named).unique()
        items = [
            [self.benchmark.parts[at][code] for at, code in zip(chosen, row, strict=True)]
            for row in parts.rows()
        ]
        return parts.with_columns(
            protected=pl.Series(
                [quoting.all_of(x.sql for x in each) for each in items], dtype=pl.String
            ),
            protected_words=pl.Series(
                [" and ".join(x.words for x in each) for each in items], dtype=pl.String
            ),
            known=pl.lit(quoting.all_of(attribute.known for attribute in attributes)),
        )

    def _tested(self, rows: pl.DataFrame) -> pl.DataFrame:
        covered = rows.drop_nulls("share")
        each = _benchmarked(covered)
        values = each.n * each.share, *each.score(), *each.tails()
        columns = dict(zip(("expected", "score", "variance", *_TAILS), values, strict=True))
        uncovered = rows.filter(pl.col("share").is_null())
        return pl.concat([covered.with_columns(**columns), uncovered], how="diagonal")

    def _summed(self, overall: pl.DataFrame, strata: pl.DataFrame) -> pl.DataFrame:
        """Each group's count in the strata that have a benchmark, against the sum of theirs."""
        parts = []
        for (protected,), own in strata.group_by("protected", maintain_order=True):
            if (covered := own.drop_nulls("share")).is_empty():
                parts.append(overall.filter(protected=protected))
                continue
            others = np.setdiff1d(np.arange(1, len(self.counts.contexts)), covered["context"])
            among = [own["known"][0]]
            if others.size:
                left_out = quoting.any_of(self.counts.contexts.predicates(others))
                among.append(f"({left_out}) IS NOT TRUE")
            tails = dict(zip(_TAILS, _benchmarked(covered).tails_of_sum(), strict=True))
            sums = (pl.when(pl.col(x).count() > 0).then(pl.col(x).sum()).alias(x) for x in _SUMMED)
            whole = covered.select(pl.col(_GROUP).first(), *sums, **tails)
            parts.append(
                whole.with_columns(
                    context=0,
                    among=pl.lit(quoting.all_of(among)),
                    share=pl.col("expected") / pl.col("n"),
                    left_out=own["n"].sum() - pl.col("n"),
                )
            )
        return pl.concat(parts, how="diagonal_relaxed")

    def _judged(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Judge these rows as one family."""
        level = self.judging.level
        observed, n, expected, score, variance, at_most, at_least = (
            rows.select("observed", "n", "expected", "score", "variance", *_TAILS)
            .cast(pl.Float64)
            .to_numpy()
            .T
        )
        is_judged = ~np.isnan(expected) & (n >= self.judging.min_group)
        effect, sampled = self.design_effect, 1.0
        if self.records.weight and self.records.weight.kind == "survey":
            # A sample has no exact test, and is worth so many fewer independent records.
            effect, sampled, variance = 1, effect, variance * effect
            at_most, at_least = ndtr(np.array([[1], [-1]]) * divide(score, np.sqrt(variance)))
        p_exact = at_least if self.harm > 0 else at_most
        if "peers_at_most" in rows:
            at_most, at_least = np.maximum(
                [at_most, at_least], rows["peers_at_most", "peers_at_least"].to_numpy().T
            )
        against, towards = (at_least, at_most) if self.harm > 0 else (at_most, at_least)
        p_gap = np.minimum(2 * np.minimum(at_most, at_least), 1)
        # Strata of unlike sizes can turn a sum's test against its plain shortfall.
        is_worse = (self.harm * (observed - expected) > 1e-9 * n) & (against <= towards)
        lower, upper = share_interval(observed / sampled, n / sampled, level)
        evidence = Evidence(
            criterion=np.zeros(len(n), int),
            value=observed / n,
            lower=lower,
            upper=upper,
            p_value=p_gap,
            value_past=is_worse,
            past=is_worse & (p_gap <= 1 - level),
            safe=(towards < against) & (p_gap <= 1 - level),
            defined=is_judged,
        )
        allowance = Allowance(self.judging, int(is_judged.sum()), "stepwise")
        tests = Tests(
            evidence=evidence[is_judged], two_sided=p_gap[is_judged], is_against=is_worse[is_judged]
        )
        judged = judge(with_repeats(tests, effect, allowance.alpha, ()), allowance)
        verdicts = verdicts_of(judged).with_columns(p_adjusted=judged.p_adjusted)
        columns = {
            **{"share": observed / n, "lower": lower, "upper": upper, "benchmark": expected / n},
            **{"shortfall": expected - observed, "ratio": divide(observed, expected)},
            **{"z": divide(score, np.sqrt(variance)), "p_exact": p_exact, "p_gap": p_gap},
        }
        rows = rows.with_columns(pl.DataFrame(columns, nan_to_null=True))
        return rows.hstack(spread_over(verdicts, is_judged))


def _total(rows: pl.DataFrame, keys: list[str], name: str) -> pl.DataFrame:
    return rows.group_by(keys).agg(pl.col("amount").sum().alias(name))


def _benchmarked(rows: pl.DataFrame) -> Benchmarked:
    columns = rows.select("observed", "n", "share", pl.col("peers").fill_null(np.inf))
    return Benchmarked(**{column.name: column.cast(float).to_numpy() for column in columns})
