"""The words of `measure --probability`, for a decision or for an amount."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from faircube.engine.audit.estimates import flag_rule
from faircube.engine.report.audit import like_for_like
from faircube.engine.report.audit.amounts import Amounts
from faircube.engine.report.audit.narrator import Brief, Narrator
from faircube.engine.report.audit.rates import Rates
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import Block, Facts, Line, Table, marked_table
from faircube.engine.report.charts import Chart, Intervals, Series
from faircube.engine.report.wording import percent, points, ratio
from faircube.engine.result.finding import Estimate, Figure, Finding
from faircube.engine.result.findings import AuditFindings, Findings
from faircube.engine.result.manifest import About
from faircube.sql import quoting
from faircube.sql.expected import expected_sql, is_fitted, members_sql

_CHARTED, _WIDEST = 12, 100
_ASSUMPTION = (
    "These are estimates: no record names its group. They assume that the probabilities are "
    "calibrated (right on average), and tell nothing more of the outcome once the true group{} is "
    "known. If a neighbourhood or a name matters in itself, a gap can appear that is not the "
    "group's."
)
_CONTROLS = (
    "A control that also tells who is in the group pulls a like-for-like estimate towards no gap, "
    "so a small one is no clearance."
)
_FLAT = (
    "The probabilities do not vary enough here{} to tell the group from its reference, so there is "
    "no estimate."
)


def counting_sql(finding: Finding, outcome: str, weight: str | None, about: About) -> str:
    """Write the SQL that gives a finding's members, and its gap from its coefficients."""
    gap, terms = None, finding.coefficients
    if is_fitted(terms) and not about.has_zeros:
        residual = f"({outcome} - {expected_sql(terms, 'identity')})"
        gap = "controlled_gap" if finding.adjusted else "gap", residual
    return members_sql(finding.chances, finding.context, weight, gap)


@dataclass(frozen=True)
class Probabilities(Narrator):
    """Tells of groups that no record names, and so of estimates."""

    @property
    def title(self) -> str:
        return f"Estimated audit of {self.about.outcome or 'decisions'}"

    @property
    def scale(self) -> str:
        return super().scale or "shares of the records"

    def terms(self) -> list[str]:
        return (Amounts if self.about.outcome else Rates)(self.manifest).terms()

    def brief(self, finding: Finding) -> Brief:
        if not (finding.verdict and (gap := finding.final.gap)):
            return Brief([self._reading(finding)])
        of = self.labels.column(self.about.outcome or f"the {self.shown} rate")
        said = f"For about {finding.sides[0].n:,.0f} members, the raw gap in {of} is estimated at "
        said += self._gap(finding, finding.raw.gap)
        said += f"; like for like, at {self._gap(finding, gap)}" * bool(finding.adjusted)
        return Brief([f"{said}."], [], [self._reading(finding)], [self._doubt(finding)])

    def figures(self, finding: Finding) -> dict[str, str]:
        cells = {"members": " v ".join(f"{side.n:,.0f}" for side in finding.sides)}
        cells["raw gap"] = self._gap(finding, finding.raw.gap)
        if finding.adjusted:
            cells["like-for-like gap"] = self._gap(finding, finding.adjusted.gap)
        return cells

    def caveats(self) -> list[Block]:
        assumed = _ASSUMPTION.format(", with the controls," if self.about.controls else "")
        return [Line(f"{assumed} {_CONTROLS}" if self.about.controls else assumed, "warning")]

    def method(self) -> list[str]:
        lines = [
            "The outcome is regressed by least squares on each group's probability, with the "
            "reference's left out, and on any controls, with HC3 errors. A group's coefficient is "
            f"its gap. It {flag_rule(self.judging, 'a large-sample test')}"
        ]
        if not self.about.outcome:
            lines.append(
                "The bounds hold however the groups are placed among records of about the same "
                "probability. They need only that the probabilities are right on average, and do "
                "not allow for chance."
            )
        return lines

    def recount(self, finding: Finding) -> str:
        of = self.manifest.recount
        assert of
        outcome = of.amount or quoting.indicator(of.adverse)
        outcome = f"LN({outcome})" if self.roles.log else outcome
        return counting_sql(finding, outcome, of.weight, self.about)

    def label(self, finding: Finding) -> str:
        return f"estimate, {super().label(finding)}"

    def told(self, finding: Finding, lead: like_for_like.Lead | None) -> Sequence[Block | None]:
        if not finding.verdict:
            return [self._reading(finding)]
        forms = like_for_like.forms(finding, partial(self.gap, finding), full=self.full)
        doubt = self._doubt(finding)
        said = [doubt and Line(doubt, "warning"), forms if finding.adjusted else None]
        return [Facts(self._facts(finding)), *said, self._reading(finding)]

    def _reading(self, finding: Finding) -> str | None:
        if not finding.verdict:
            return "There are too few records to judge."
        if finding.caution == "group_given_away" and not finding.withheld:
            return _FLAT.format(", beside the controls," if finding.raw.gap else "")
        return self.reader.reading(finding)

    def _doubt(self, finding: Finding) -> str | None:
        gap, bounds = finding.raw.gap, finding.bounds
        is_outside = gap.lower > bounds.upper + 1e-9 or gap.upper < bounds.lower - 1e-9
        said = "The estimate lies outside the bounds, so its assumptions do not hold here."
        return said if is_outside else None

    def _facts(self, finding: Finding) -> list[tuple[str, str]]:
        sides, bounds = finding.sides, self.turned(finding.bounds)
        entries = [("members", f"about {sides[0].n:,.0f} against {sides[1].n:,.0f}")]
        if not finding.raw.gap:
            return entries
        if self.about.outcome:
            entries += like_for_like.unused_amounts(finding, is_logged=self.roles.log)
            entries.append(("mean", " against ".join(self.amount(finding, x.mean) for x in sides)))
        else:
            rates = " against ".join(map(percent, self.rates(finding)))
            entries.append((f"{self.shown} rate", rates))
        entries += self._of(finding, finding.raw, "")
        if finding.adjusted and finding.adjusted.gap:
            entries += self._of(finding, finding.adjusted, " like for like")
        if not self.about.outcome:
            ends = f"{points(bounds.lower)} to {points(bounds.upper)} points"
            entries.append(
                ("bounds", f"{ends} for the raw gap, if the probabilities are calibrated")
            )
        if finding.adjusted:
            entries.append(("records compared", f"{finding.controlled.records_compared:,}"))
        return entries + like_for_like.clusters(finding, self.manifest)

    def _of(self, finding: Finding, estimate: Estimate, kind: str) -> list[tuple[str, str]]:
        entries = [(f"gap{kind}", self._gap(finding, estimate.gap))]
        for name, measure in (
            () if self.about.outcome else (("adverse", "slift"), ("impact", "impact"))
        ):
            figure = estimate.measures[measure]
            entries.append(
                (f"{name} ratio{kind}", ratio(figure.value) + self.limits(figure, ratio))
            )
        return entries

    def _is_impossible(self, gap: Figure) -> bool:
        """Least squares can go past what two rates can differ by, for a group with few members."""
        return not self.about.outcome and abs(gap.value) > 1

    def _gap(self, finding: Finding, gap: Figure) -> str:
        if self._is_impossible(gap):
            return "an impossible value"
        return self.estimate(finding, gap, "" if self.about.outcome else " points")

    def table(self, rows: Findings, subject: str) -> Table:
        # A page has room for the raw gap beside the controlled one.
        both = bool(self.full and self.about.controls)
        lines = [
            [
                *(self.subject(row), f"{row.sides[0].n:,.0f}"),
                *(self._gap(row, x.gap) for x in [*[row.raw] * both, row.final]),
                marked(row),
            ]
            for row in rows
        ]
        gaps = [*["raw gap"] * both, "like for like" if self.about.controls else "gap"]
        return replace(
            marked_table(["estimate", "members", *gaps, "verdict"], lines), bold=2 + both
        )

    def chart(self, rows: Sequence[Finding], title: str, labels: list[str]) -> Chart:
        outcome, drawn = self.about.outcome, self.gap_series(rows)
        axis = f"gap in {outcome}{', %' if self.roles.log else ''}"
        caption = "A line is an interval."
        if not outcome:
            axis = f"gap in the {self.shown} rate, points"
            if any((abs(x.values) > _WIDEST).any() for x in drawn):
                caption += " An estimate that is impossible for two rates is not drawn."
            drawn = list(map(_possible, drawn))
        return Intervals(title, labels, drawn, axis, 0, False, caption)

    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        rows = list(planned.estimated[:_CHARTED])
        return [self.picture(rows, "")] if rows else []

    def picture(self, rows: Sequence[Finding], part: str) -> Chart:
        return self.chart(rows, "Estimated gaps", list(map(self.subject, rows)))


def _possible(gaps: Series) -> Series:
    """Leave out the gaps that two rates cannot have, and end each interval where they must."""
    ends = (gaps.values, gaps.lower, gaps.upper)
    kept = np.where(abs(gaps.values) > _WIDEST, np.nan, np.clip(np.array(ends), -_WIDEST, _WIDEST))
    return Series(gaps.name, gaps.colour, *kept)
