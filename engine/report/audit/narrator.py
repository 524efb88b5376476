"""What every kind of outcome says alike: who is compared, the gap, and the card of a finding."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np

from faircube.engine.report.audit import like_for_like, readings
from faircube.engine.report.blocks import Block, Bullets, Line, Table
from faircube.engine.report.charts import BLUE, ORANGE, Chart, Series
from faircube.engine.report.labels import Labels
from faircube.engine.report.wording import counted, in_units, points
from faircube.engine.result.finding import Figure, Finding, Side
from faircube.engine.result.findings import AuditFindings, Findings
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.settings.options import Judging, Roles


class Brief(NamedTuple):
    """A finding's sentences for a first page."""

    found: Sequence[str | None] = ()
    how_large: Sequence[str | None] = ()
    how_sure: Sequence[str | None] = ()
    caution: Sequence[str | None] = ()


@dataclass(frozen=True)
class Narrator(ABC):
    """Tells of one audit's findings. Each kind of outcome has its own, with its own words.

    Attributes:
        full: It writes a page, and not a screen.
        shows_ids: They are of use only once there is a case.
        parts_strata: A few strata each get a section, and not one table together.
        quoted: The columns of `figures` that may be the one to quote. The last one present is.
        ranked_by: What orders the strata of one verdict.
    """

    manifest: Manifest
    full: bool = True
    shows_ids: bool = True
    has_many_groups: bool = True
    parts_strata: ClassVar[bool] = False
    quoted: ClassVar[tuple[str, ...]] = ("gap", "raw gap", "like-for-like gap")
    ranked_by: ClassVar[str] = "the milder end of each interval"

    @property
    @abstractmethod
    def title(self) -> str:
        """The title of its page."""

    @abstractmethod
    def terms(self) -> list[str]:
        """Say what was asked: the outcome, the threshold, and what was held constant."""

    @abstractmethod
    def brief(self, finding: Finding) -> Brief:
        """Say how large a gap is and how sure, for a reader who is no statistician."""

    @abstractmethod
    def figures(self, finding: Finding) -> dict[str, str]:
        """Write a finding's cells for an examiner's table, each by the name of its column."""

    @abstractmethod
    def method(self) -> list[str]:
        """Say how the findings were estimated and judged."""

    @abstractmethod
    def told(self, finding: Finding, lead: like_for_like.Lead | None) -> Sequence[Block | None]:
        """Write the body of a finding's card."""

    @abstractmethod
    def table(self, rows: Findings, subject: str) -> Table:
        """Write a line for each finding. Its `subject` is a group, a stratum or a context."""

    @abstractmethod
    def chart(self, rows: Sequence[Finding], title: str, labels: list[str]) -> Chart:
        """Draw these findings, in this order."""

    @abstractmethod
    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        """Draw the pictures of a page."""

    @abstractmethod
    def recount(self, finding: Finding) -> str:
        """Write the SQL that counts a finding again."""

    @property
    def about(self) -> About:
        return self.manifest.about

    @cached_property
    def judging(self) -> Judging:
        return self.manifest.section(Judging)

    @cached_property
    def roles(self) -> Roles:
        return replace(self.manifest.section(Roles), cluster=self.manifest.cluster)

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.manifest.heading.label)

    @cached_property
    def reader(self) -> readings.Reader:
        return readings.Reader(self.about, self.judging, self.roles, self.manifest.thresholds)

    @property
    def bad(self) -> str:
        return "error" if self.about.truth else "adverse"

    @property
    def measures_errors(self) -> bool:
        """Are its ratios and gaps of errors? Not if those are favours."""
        return bool(self.about.truth) and not self.manifest.lets_off

    @property
    def measured(self) -> str:
        return "error" if self.measures_errors else "adverse"

    @property
    def is_favourable(self) -> bool:
        return self.manifest.is_favourable

    @property
    def shown(self) -> str:
        """The kind of rate that each side is told by."""
        return "favourable" if self.is_favourable else self.bad

    @property
    def harm(self) -> str:
        """What a shortfall counts."""
        more = "more error" if self.measures_errors else "more adverse decision"
        return "fewer favourable decision" if self.is_favourable else more

    def side(self, side: Side) -> Side:
        """Give a side with the count and the rate that it is told by."""
        if not self.is_favourable:
            return side
        return replace(side, count=side.n - side.count, rate=1 - side.rate)

    def rates(self, finding: Finding) -> list[float]:
        return [self.side(x).rate for x in finding.sides]

    def turned(self, gap: Figure) -> Figure:
        """Give a gap in the adverse rate as one in the rate that is told."""
        return Figure(-gap.value, -gap.upper, -gap.lower) if self.is_favourable else gap

    @property
    def noun(self) -> str:
        return self.labels.terms.get("records", "records")

    @property
    def basis(self) -> str:
        """How an answer opens, so that a raw gap is never taken for a like-for-like one."""
        return "like for like, " if self.about.controls else "with nothing held constant, "

    def read(self, rows: Findings) -> list[Finding]:
        """Read findings with every interval that is told."""
        return list(rows)

    def columns(self, rows: Sequence[Finding]) -> tuple[list[str], list[str]]:
        """Name the columns of an examiner's table of these findings, and say how to read them."""
        return [*dict.fromkeys(x for row in rows for x in self.figures(row))], []

    def mark(self, finding: Finding) -> str:
        """Give any mark on a verdict that `columns` explains."""
        return ""

    def gaps(self, finding: Finding) -> dict[str, str]:
        """Write the cells of the raw gap and of any like-for-like one."""
        cells = {"raw gap": self.estimate(finding, finding.raw.gap)}
        if like := finding.adjusted:
            cells["like-for-like gap"] = self.estimate(finding, like.gap)
            cells["records compared"] = f"{finding.controlled.records_compared or 0:,}"
        return cells

    def picture(self, rows: Sequence[Finding], part: str) -> Chart:
        """Draw a first page's findings. `part` names their step or their kind of error."""
        title = "Before and after controls" if self.about.controls else "The gaps"
        return self.chart(rows, title + f": {part}" * bool(part), [*map(self.who_and_where, rows)])

    def caveats(self) -> list[Block]:
        """Write what must be read beside any finding."""
        return []

    def of_strata(self, strata: Findings) -> list[tuple[str, list[Block]]]:
        """Write any further sections on the strata of --by, each with its title."""
        return []

    def lead(self, finding: Finding) -> like_for_like.Lead | None:
        """Give the whole like-for-like result, if it can be said in one sentence."""
        return None

    def where(self, finding: Finding) -> str:
        return "" if finding.is_overall else f", where {self.about.words(finding.context)}"

    def who(self, finding: Finding) -> str:
        words = self.about.words
        return f"{words(finding.protected)}, against {words(finding.reference)}"

    def who_and_where(self, finding: Finding) -> str:
        return self.about.words(finding.protected) + self.where(finding)

    def subject(self, finding: Finding) -> str:
        return self.who(finding) + self.where(finding)

    def label(self, finding: Finding) -> str:
        is_shown = finding.final.p <= 1 - self.judging.level
        if finding.verdict == "within" and is_shown and self.reader.is_past_reversed(finding):
            return "past the threshold in the group's favour"
        return readings.label(finding)

    def fitted(self, finding: Finding) -> str:
        """Say what a regression added, and what it did without."""
        forms = like_for_like.forms(finding, partial(self.gap, finding), full=self.full)
        return f"{forms} {like_for_like.left_out(finding)}".strip()

    @property
    def scale(self) -> str:
        """The units of a regression's coefficients."""
        return "logarithms" if self.roles.log else self.labels.column(self.about.outcome or "")

    def unjudged(self, rows: Findings, *, with_context: bool = True) -> list[Block]:
        """List those with no verdict. The figures of a handful of people would give them away."""
        small = [finding for finding in rows if not finding.caution]
        cautions = {like_for_like.caution(finding) for finding in rows if finding.caution}
        names = [
            f"{self.who_and_where(x) if with_context else self.about.words(x.protected)} "
            f"({x.sides[0].n:,.0f} against {x.sides[1].n:,.0f})"
            for x in small
        ]
        listed: list[Block] = [f"{self.why_unjudged}:", Bullets(names)] if names else []
        return [*sorted(cautions), *listed]

    def unjudged_strata(self, rows: Findings) -> list[Block]:
        """Tell of those with no verdict, among many strata."""
        return [f"{self.why_unjudged}: {counted(len(rows), 'comparison')}."] if rows else []

    @property
    def why_unjudged(self) -> str:
        return f"Too small to judge (under {self.judging.min_group} records on a side)"

    def gap(self, finding: Finding, gap: float) -> str:
        """Write a gap in points, in an amount's units, or under --log as a percentage."""
        if math.isnan(gap):
            return "-"
        if not self.about.outcome:
            return points(-gap if self.is_favourable else gap)
        if self.roles.log:
            return f"{points(math.expm1(min(gap, 700)))}%"
        return self.amount(finding, gap, "+")

    def amount(self, finding: Finding, value: float, sign: str = "") -> str:
        # Digits beyond an interval's width would say nothing.
        gap = finding.final.gap if finding.final.gap else finding.raw.gap
        reach = 0 if self.roles.log else np.fmax(abs(gap.value), (gap.upper - gap.lower) / 2)
        return in_units(value, max(abs(side.mean) for side in finding.sides), reach, sign)

    def limits(self, figure: Figure, write: Callable[[float], str]) -> str:
        """Write an interval in brackets, if there is one."""
        if not self.judging.level or any(map(math.isnan, figure[1:])):
            return ""
        lower, upper = write(figure.lower), write(figure.upper)
        return "" if self.about.outcome and lower == upper else f" ({lower} to {upper})"

    def estimate(self, finding: Finding, gap: Figure, unit: str = "") -> str:
        """Write a gap with its interval."""
        return (
            f"{self.gap(finding, gap.value)}{unit}{self.gap_limits(finding, gap)}" if gap else "-"
        )

    def gap_limits(self, finding: Finding, gap: Figure) -> str:
        ends = Figure(gap.value, gap.upper, gap.lower) if self.is_favourable else gap
        return self.limits(ends, partial(self.gap, finding))

    def gap_series(self, rows: Sequence[Finding]) -> list[Series]:
        """Give the raw gaps and any like-for-like ones, in points, in units or in percent."""

        def scaled(gap: Figure) -> list[float]:
            if self.roles.log:
                return [100 * math.expm1(min(x, 700)) for x in gap]
            return [x * (1 if self.about.outcome else 100) for x in self.turned(gap)]

        drawn = [series("raw", ORANGE, [scaled(x.raw.gap) for x in rows])]
        if self.about.controls:
            gaps = [scaled(x.adjusted.gap if x.adjusted else Figure()) for x in rows]
            drawn.append(series("like for like", BLUE, gaps))
        return drawn

    def in_brackets(self) -> list[str]:
        level = self.judging.level
        return [f"In brackets: {level * 100:g}% intervals"] if level else []

    def sure(self, finding: Finding) -> list[str | None]:
        """Say how sure a verdict is. A search's flag has no reading of its own."""
        is_found = finding.verdict == "flagged" and not finding.is_planned and self.judging.level
        said = "It is flagged even once the search is allowed for."
        if self.judging.multiplicity == "none":
            said = "Its verdict does not allow for the search, so it may be chance."
        return [self.reader.reading(finding) or (said if is_found else None)]

    def origin(self, finding: Finding) -> str:
        """Say how a finding came to be tested."""
        if finding.id in self.about.baseline:
            return "planned, as a headline of the baseline"
        if finding.is_planned:
            return "planned, and not picked out by a search"
        is_allowed = self.judging.multiplicity != "none" and self.judging.level
        found = f"by a search of {counted(self.manifest.comparisons, 'comparison')}"
        if finding.share > 0:
            return f"{found}; its share of the error budget is {finding.share:.2g}"
        return f"{found}, which the verdict {'allows' if is_allowed else 'does not allow'} for"


def strong(text: str) -> Line:
    return Line(text, "strong")


def series(name: str, colour: str, figures: Sequence[Sequence[float]]) -> Series:
    """Make a series from each row's value, and then any limits."""
    return Series(name, colour, *np.array(figures, dtype=float).T)
