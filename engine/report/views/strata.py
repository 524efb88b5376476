"""The strata of --by as one table and one picture, and whether the gap differs among them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from faircube.engine.audit.heterogeneity import LEAST_SIDE
from faircube.engine.report import charts
from faircube.engine.report.blocks import Block, Card, Charts, Section
from faircube.engine.report.sentences import Narrator
from faircube.engine.report.wording import Row, counted, hint, p_phrase

# Up to so many strata are each told in full.
FEW = 4
# On a screen and on a page, at most so many of each.
_RANKED, _DATED, _CARDS, _TESTS = (15, 100), (36, 240), (3, 10), (5, 100)
_CHARTED, _CHARTED_DATES, _CHARTS = 20, 60, 4
_VERDICTS = ("flagged", "lead", "inconclusive", "within")
_ADVERSE = pl.col("verdict").is_in(_VERDICTS[:2])
_RANKING = (
    "They are ranked by verdict, and then by the milder end of each interval. Among many, some "
    "come first by chance."
)
_SCALES = {
    "odds_ratio": "an odds ratio",
    "difference": "a difference in means",
    "log_difference": "a percentage",
}
_METHODS = {
    "likelihood_ratio": "likelihood ratio",
    "conditional_score": "conditional score",
    "cochran_q": "Cochran's Q",
}
_WITHHELD = {
    "too_few_strata": "under two of them can inform a test",
    "too_few_records": "they hold too few records",
    "separation": "in each the odds ratio is 0, or in each it is infinite",
    "mixed_bases": "their amounts are on different bases",
    "reference_varies": "under --reference best each has its own reference",
}


@dataclass(frozen=True)
class StrataView(ABC):
    """What depends on the kind of outcome is left to a subclass."""

    narrator: Narrator
    full: bool
    card: Callable[[Row], Card]

    @abstractmethod
    def table(self, rows: pl.DataFrame, has_many_groups: bool) -> list[Block]:
        """A line for each of these rows."""

    @abstractmethod
    def harm(self) -> pl.Expr:
        """The least gap against the group that a row's interval allows."""

    @abstractmethod
    def chart(self, rows: pl.DataFrame, title: str, labels: list[str]) -> charts.Intervals:
        """Of their intervals, in this order."""

    @property
    def title(self) -> str:
        return f"By {', '.join(map(self.narrator.labels.column, self.narrator.roles.by))}"

    def section(self, overall: pl.DataFrame, strata: pl.DataFrame) -> Section:
        full, dates = self.full, self.narrator.about.timeline
        place = pl.col("verdict").replace_strict(_VERDICTS, range(4), return_dtype=pl.Int8)
        ranked = strata.drop_nulls("verdict").sort(
            place, -self.harm(), "context", "protected", nulls_last=True
        )
        shown = ranked.head(_RANKED[full])
        if dates:
            # Each group's dates stay together, and those that are cut are the mildest.
            shown = self._dated(ranked.head(_DATED[full]))
        blocks: list[Block] = [*self.tests(overall)]
        if shown.height:
            blocks.append(_tally(ranked, "In order of date" if dates else "Worst first"))
            blocks += self.table(shown, overall.height > 1)
        if (rest := ranked.slice(shown.height)).height:
            flags = rest.filter(verdict="flagged").height
            blocks.append(
                f"{rest.height:,} more, {flags or 'none'} of them flagged, in the "
                f"findings{hint(' (--output)', full)}."
            )
        if small := strata.height - ranked.height:
            blocks.append(
                f"Too small to judge (under {self.narrator.judging.min_group} records on a side): "
                f"{counted(small, 'comparison')}."
            )
        if shown.height and not dates:
            blocks.append(_RANKING)
        if full and ranked.height:
            blocks.append(Charts(self._charts(ranked, overall.height > 1)))
        told = ranked.filter(_ADVERSE).head(_CARDS[full])
        return Section(self.title, [*blocks, *map(self.card, told.iter_rows(named=True))])

    def tests(self, overall: pl.DataFrame) -> list[str]:
        """A sentence for each group."""
        if "heterogeneity" not in overall or not self.narrator.judging.level:
            return []
        tests = overall.select(pl.col("heterogeneity").list.first()).drop_nulls().to_series()
        rows = tests.struct.unnest().sort("p", nulls_last=True, maintain_order=True)
        shown = rows.head(_TESTS[self.full]).iter_rows(named=True)
        said = [self._test(row, rows.height > 1) for row in shown]
        if more := rows.height - len(said):
            said.append(f"The table heterogeneity has {counted(more, 'more group')}.")
        return said

    def _test(self, test: Row, is_named: bool) -> str:
        about, judging = self.narrator.about, self.narrator.judging
        gap = "like-for-like gap" if about.controls else "gap"
        gap += f" where {about.words(test['protected'])}" if is_named else ""
        if test["withheld"]:
            why = _WITHHELD[test["withheld"]]
            return f"Whether the {gap} differs among the strata is not tested, as {why}."
        figures = (
            f"{_METHODS[test['method']]} {test['statistic']:,.2f} on {round(test['df'], 1):,g} "
            f"degree{'' if test['df'] == 1 else 's'} of freedom, {p_phrase(test['p'])}"
        )
        if test["p_adjusted"] != test["p"]:
            figures += f"; {p_phrase(test['p_adjusted'])} allowing for the other groups"
        among = f"among {test['strata']:,} strata ({figures})"
        said = f"As {_SCALES[test['scale']]}, the {gap} "
        if test["p_adjusted"] <= 1 - judging.level:
            said += f"differs {among}."
        else:
            said += f"is not shown to differ {among}. It may still do so."
        if not test["left_out"]:
            return said
        why = "only one side or one decision"
        if test["method"] == "cochran_q":
            why = (
                f"under {max(LEAST_SIDE, judging.min_group)} records on a side or no sound estimate"
            )
        return f"{said} The test leaves out {test['left_out']:,} more, with {why}."

    def _dated(self, rows: pl.DataFrame) -> pl.DataFrame:
        dates = {context: at for at, context in enumerate(self.narrator.about.timeline)}
        return rows.sort("protected", pl.col("context").replace_strict(dates, default=None))

    def _charts(self, ranked: pl.DataFrame, has_many_groups: bool) -> list[charts.Chart]:
        narrator, words = self.narrator, self.narrator.about.words
        if not narrator.about.timeline:
            rows = ranked.head(_CHARTED)
            labels = [
                narrator.who_and_where(row) if has_many_groups else words(row["context"])
                for row in rows.iter_rows(named=True)
            ]
            cut = f": {rows.height} of {ranked.height:,}" if rows.height < ranked.height else ""
            return [self.chart(rows, f"Worst first{cut}", labels)]
        drawn: list[charts.Chart] = []
        for own in ranked.partition_by("protected", maintain_order=True)[:_CHARTS]:
            rows = self._dated(own).tail(_CHARTED_DATES)
            title = f"The gap over time: {words(own['protected'][0])}"
            title += f" (the last {rows.height})" if rows.height < own.height else ""
            drawn.append(self.chart(rows, title, list(map(words, rows["context"]))))
        return drawn


def _tally(judged: pl.DataFrame, order: str) -> str:
    counts = dict(judged.group_by("verdict").len().rows())
    said = ", ".join(f"{counts[name]:,} {name}" for name in _VERDICTS if name in counts)
    return f"{counted(judged.height, 'comparison')}: {said}. {order}:"
