"""The words of an amount: in its own units, or under --log as percentages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from faircube.engine.audit.criteria import amount_threshold
from faircube.engine.audit.estimators import ESTIMATORS
from faircube.engine.records.exposure import UNITS, is_named_a_rate
from faircube.engine.report.audit import like_for_like
from faircube.engine.report.audit.narrator import Brief, Narrator, series
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import Block, Facts, Table, marked_table
from faircube.engine.report.charts import ORANGE, Bars, Boxes, Chart, Intervals
from faircube.engine.report.references import chosen_references
from faircube.engine.report.wording import in_units, p_phrase, percent, points
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding, Step
from faircube.engine.result.findings import AuditFindings, Findings
from faircube.sql.amounts import PERCENTILES, recount_sql
from faircube.sql.expected import with_expected

_CHARTED = 12
# A larger percentage says only that its base is near 0.
_MOST_PERCENT = 1000
# On a screen and on a page.
_CATEGORIES = (30, 100)


@dataclass(frozen=True)
class Amounts(Narrator):
    """Tells how each side's amounts differ."""

    @property
    def name(self) -> str:
        return self.labels.column(self.about.outcome or "")

    @property
    def title(self) -> str:
        return f"Audit of {self.name}"

    @property
    def _bar(self) -> tuple[float, bool]:
        return amount_threshold(self.judging, is_logged=self.roles.log)

    @property
    def _threshold(self) -> str | None:
        size, is_percentage = self._bar
        return f"{size:,.12g}{'%' if is_percentage else ''}" if size else None

    def terms(self) -> list[str]:
        logs = ", in logarithms, so a gap is between geometric means" if self.roles.log else ""
        if self.about.has_zeros:
            logs = ", as a ratio of plain means, since some are 0"
        return [
            f"Outcome: {self.name}{logs}; {self.roles.worse} is worse",
            f"Threshold: {f'a gap of {self._threshold}' if self._threshold else 'any gap'}",
            *chosen_references(self.about),
            *self._exposure(),
            *like_for_like.held_constant(self.manifest),
        ]

    def _exposure(self) -> list[str]:
        if not self.about.exposure:
            return []
        said = f"Cost: the gap times {self.labels.column(self.about.exposure)}"
        if unit := self.about.rate_unit:
            example = f"{0.065 / UNITS[unit]:g} is 6.5%"
            said += f", for the first year; the rate's unit is {unit}, so {example}"
        return [said]

    def method(self) -> list[str]:
        method = [ESTIMATORS["amount", None].method(self.judging)]
        if self.about.has_zeros:
            method.append(
                "Some amounts are 0, so a gap is the percentage between two plain means, by "
                "Poisson pseudo-likelihood."
            )
        elif self.roles.log:
            method.append("In logarithms, a gap is the percentage between two geometric means.")
        if self.about.controls:
            method.append(ESTIMATORS["amount", self.about.estimator].method(self.judging))
        if self.judging.level:
            method.append("A gap must also survive Hall's correction for skew.")
        return method

    def brief(self, finding: Finding) -> Brief:
        reader, (one, other), words = self.reader, finding.sides, self.about.words
        if finding.withheld or not finding.raw.gap:
            return Brief([reader.reading(finding) or "There are too few records to judge."])
        own, theirs, _ = self._means(finding)
        means = (
            f"Mean {self.name} is {own} for the {one.n:,} {self.noun} where "
            f"{words(finding.protected)}, against {theirs} for the {other.n:,} of the reference."
        )
        lead = self.lead(finding) if like_for_like.is_sound(finding) else None
        raw = f"The raw gap is {self.estimate(finding, finding.raw.gap)}."
        is_geometric = self.roles.log and not self.about.has_zeros
        lost = like_for_like.unused_amounts(finding, is_logged=self.roles.log)
        received = like_for_like.received(finding, has_zeros=self.about.has_zeros)
        cost = self._cost(finding) if like_for_like.is_sound(finding) else None
        gaps = [
            str(lead or raw),
            "Gaps are between geometric means, not the plain ones above." if is_geometric else None,
        ]
        return Brief(
            [means, *(f"Received any: {said}." for _, said in received)],
            [*gaps, cost and f"About {cost}."],
            [*self.sure(finding), reader.raw_verdict(finding)],
            [
                like_for_like.uncompared(finding),
                like_for_like.idle(finding),
                reader.edges(finding),
                *(f"Left out: {said}." for _, said in lost),
            ],
        )

    def recount(self, finding: Finding) -> str:
        of, sides = self.manifest.recount, (finding.protected, finding.reference)
        assert of and of.amount
        scale = {"is_logged": self.roles.log, "has_zeros": self.about.has_zeros}
        means = recount_sql(sides, finding.context, of.amount, of.weight, **scale)
        return with_expected(means, finding.coefficients, sides[0], of.weight, self.about.link)

    def lead(self, finding: Finding) -> like_for_like.Lead | None:
        limits = self.gap_limits(finding, finding.final.gap)
        return like_for_like.lead(finding, partial(self.gap, finding), limits)

    def told(self, finding: Finding, lead: like_for_like.Lead | None) -> Sequence[Block | None]:
        reader, (one, other) = self.reader, finding.sides
        records = ("records", f"{one.n:,} against {other.n:,}")
        if finding.withheld:
            return [Facts([records]), reader.reading(finding)]
        if not (finding.verdict or finding.raw.gap):
            too_few = "There are too few records to judge."
            return [like_for_like.caution(finding) if finding.caution else too_few]
        facts = [records, *self._facts(finding)]
        if self.full and not finding.is_planned:
            test = f"{p_phrase(finding.p_adjusted, finding.rounded)}, adjusted for the search"
            facts += [("test", test), ("how found", self.origin(finding))]
        return [
            *(lead.blocks(self.full) if lead else ()),
            *(Facts(facts), *self._steps(finding), self.fitted(finding)),
            *(reader.raw_verdict(finding), reader.reading(finding), reader.edges(finding)),
        ]

    def _means(self, finding: Finding, *, of_medians: bool = False) -> list[str]:
        """Write each side's mean, and the gap between them."""
        if finding.withheld:
            return ["withheld"] * 3
        one, other = (side.median if of_medians else side.mean for side in finding.sides)
        spread, write = finding.spread, partial(self.amount, finding)
        share = spread.median_gap_percent if of_medians else spread.mean_gap_percent
        gap = f"{points(share / 100)}%" if abs(share) < _MOST_PERCENT else write(one - other, "+")
        return [write(one), write(other), gap]

    def _facts(self, finding: Finding) -> list[tuple[str, str]]:
        raw, spread = [self.estimate(finding, finding.raw.gap)], finding.spread
        if not math.isnan(spread.standardised):
            raw.append(f"effect size {abs(spread.standardised):.2f} (Cohen's d)")
        if not math.isnan(p := finding.raw.p):
            test = "Poisson" if self.about.has_zeros else "Welch"
            test = "clustered" if self.roles.cluster else "survey" if finding.clusters else test
            raw.append(f"{test} {p_phrase(p, finding.rounded)}")
        quarters = ", ".join(map(percent, spread.quarters))
        share = percent(finding.sides[0].n / finding.n)
        entries = [
            *like_for_like.unused_amounts(finding, is_logged=self.roles.log),
            ("mean", "{} against {} ({})".format(*self._means(finding))),
            ("median", "{} against {} ({})".format(*self._means(finding, of_medians=True))),
            *like_for_like.received(finding, has_zeros=self.about.has_zeros),
            ("raw gap", "; ".join(raw)),
            ("quarters", f"from lowest to highest, the group is {quarters}; overall {share}"),
            *like_for_like.clusters(finding, self.manifest),
            *[("figures", "rounded; explain gives the exact ones")] * bool(finding.rounded),
        ]
        if (unit := self.about.rate_unit) and finding.final.gap and not self.roles.log:
            gap, *ends = (f"{x * UNITS[unit] * 1e4:+z,.1f}" for x in finding.final.gap)
            which = " like for like" * bool(finding.adjusted)
            entries.append(("basis points", f"{gap} ({' to '.join(ends)}){which}"))
        return [*entries, ("cost", cost)] if (cost := self._cost(finding)) else entries

    def _cost(self, finding: Finding) -> str | None:
        total = finding.spread.cost_to_close
        if not abs(total) > 0 or finding.caution == "too_few_comparable":
            return None
        is_rate = self.roles.worse == "higher" and is_named_a_rate(self.about.outcome or "")
        if is_rate and not self.about.exposure:
            # A sum of interest rates is no cost.
            return None
        n, who = finding.controlled.group_compared, "the group"
        if n and n < finding.sides[0].n:
            who = f"the group's {n:,} compared records"
        # It is an estimate, and a case may hold it rounded.
        total = float(f"{total:.3g}")
        cost = f"{self.amount(finding, total)} of {self.name}"
        if self.about.exposure:
            cost = in_units(total, total, 0) + " in the first year" * bool(self.about.rate_unit)
        which = "like-for-like" if finding.adjusted else "raw"
        said = f"{cost}, summed over {who}, would close the {which} gap"
        is_shown = finding.significant or finding.verdict == "flagged" or not self.judging.level
        return said if is_shown else f"{said}, if it is real"

    def _steps(self, finding: Finding) -> list[Block]:
        whole = finding.controlled.compared_gap
        has_shares = abs(whole) > 0

        def cells(step: Step) -> list[str]:
            share = 100 * step.explained / whole if has_shares else math.nan
            written = "-" if math.isnan(share) else f"{round(share)}%"
            return [self.gap(finding, step.gap), *[written] * has_shares]

        titles = ["gap", *["share of the raw gap it explains"] * has_shares]
        blocks = like_for_like.steps(finding, titles, cells)
        if blocks and has_shares and len(self.about.controls) > 1:
            blocks.append("Each share is from the fit with every control, whatever their order.")
        return blocks

    def figures(self, finding: Finding) -> dict[str, str]:
        return {
            self.noun: " v ".join(f"{side.n:,}" for side in finding.sides),
            "mean": " v ".join(self._means(finding)[:2]),
            "left out": " v ".join(like_for_like.left_out_shares(finding)) or "-",
            **self.gaps(finding),
        }

    def _named(self, finding: Finding) -> str:
        is_plain = not (self.has_many_groups or finding.is_overall)
        return self.about.words(finding.context) if is_plain else self.who_and_where(finding)

    def table(self, rows: Findings, subject: str) -> Table:
        has_left_out, is_like = rows.leave_amounts_out, bool(self.about.controls)

        def cells(row: Finding) -> list[str]:
            gap = row.final.gap.value if row.adjusted or not is_like else math.nan
            lost = [" v ".join(like_for_like.left_out_shares(row)) or "-"] * has_left_out
            gaps = self._means(row)[2], self.gap(row, gap)
            return [self._named(row), f"{row.sides[0].n:,}", *lost, *gaps, marked(row)]

        first = "group" if self.has_many_groups else "context" if self.about.search else "category"
        judged = ("like for like" if is_like else "gap") + ("" if self.roles.log else " (amount)")
        header = [first, "size", *["left out"] * has_left_out, "mean gap", judged, "verdict"]
        return marked_table(header, list(map(cells, rows)))

    def of_strata(self, strata: Findings) -> list[tuple[str, list[Block]]]:
        """List the categories past the threshold either way and with no test, as pay rules ask."""
        if not self._threshold:
            return []
        judged, most = strata.judged, _CATEGORIES[self.full]
        shown, past = judged.past_threshold(most, in_percent=self._bar[1])
        cells = [[self._named(x), *(f"{y.n:,}" for y in x.sides), *self._means(x)] for x in shown]
        said = f"{past:,} of {len(judged):,}, either way, by the plain means with no control "
        said += "and no test."
        if small := len(strata) - len(judged):
            said += f" {small:,} more {'is' if small == 1 else 'are'} under --min-group."
        cut = f"These are the {most} widest; the findings have all." * (len(shown) < past)
        header = ["category", "group", "reference", "mean", "against", "gap"]
        table = [Table(header, cells, caption=cut)] if cells else []
        return [(f"Categories whose mean gap is {self._threshold} or more", [said, *table])]

    def chart(self, rows: Sequence[Finding], title: str, labels: list[str]) -> Chart:
        axis = f"gap in {self.name}{', %' if self.roles.log else ''}; {self.roles.worse} is worse"
        size, is_percentage = self._bar
        # A percentage of each row's own mean is no one place on an axis of amounts.
        bar = size * (is_percentage == self.roles.log) * (1 if self.roles.worse == "higher" else -1)
        caption = "A line is an interval."
        return Intervals(title, labels, self.gap_series(rows), axis, bar or 0, False, caption)

    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        room = _CHARTED - min(len(found.headlines), _CHARTED // 2)
        rows = (planned.estimated[:room] + found.headlines.estimated)[:_CHARTED]
        if not rows:
            return self._distribution(found.data)
        quarters = Bars(
            f"Each quarter of {self.name}",
            ["lowest", "second", "third", "highest"],
            [series("the group", ORANGE, [[x] for x in rows.first.spread.quarters])],
            f"share where {self.who_and_where(rows.first)}",
        )
        title = "Before and after controls" if self.about.controls else "The gaps"
        gaps = self.chart(list(rows), title, list(map(self.who_and_where, rows)))
        return [gaps, quarters, *self._distribution(found.data)]

    def _distribution(self, data: ResultData) -> list[Chart]:
        if "distributions" not in data.tables or not (rows := data.table("distributions")).height:
            return []
        # Under the rest, every group has a reference of its own, and those would crowd it.
        groups = rows.filter(
            pl.col("who").is_in([x for xs in self.about.axes.values() for x in xs])
        )
        rows = (groups if groups.height > 1 else rows).sort(
            "n", descending=True, maintain_order=True
        )
        rows = rows.head(_CHARTED).sort("who")
        labels = [f"{self.about.words(who)} ({n:,})" for who, n in rows["who", "n"].rows()]
        caption = (
            "With no controls. A box holds the middle half, and its bar is the median. The line "
            "runs from the 10th percentile to the 90th."
        )
        values = rows.select(list(PERCENTILES)).to_numpy()
        return [Boxes(f"The distribution of {self.name}", labels, values, self.name, caption)]
