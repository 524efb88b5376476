"""The words of `measure --benchmark`: of a group's share of the records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from faircube.engine.limits import FEWEST_PEERS
from faircube.engine.report.audit import like_for_like
from faircube.engine.report.audit.like_for_like import Lead
from faircube.engine.report.audit.narrator import Brief, Narrator, series, strong
from faircube.engine.report.blocks import Block, Bullets, Facts, Line, Table
from faircube.engine.report.charts import GREY, ORANGE, Bars, Chart
from faircube.engine.report.wording import counted, p_phrase, percent, ratio, versus
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import AuditFindings, Findings
from faircube.engine.result.manifest import About
from faircube.engine.settings.parsers import share_in
from faircube.sql import quoting
from faircube.sql.records import counts_sql, peers_sql

_CHARTED = 12
_CAVEAT = (
    "The result is only as good as the benchmark: it must be the group's share of those who "
    "could have been in these records."
)


def counting_sql(finding: Finding, about: About, peers: str | None, weight: str | None) -> str:
    """Write the SQL that counts a finding. `peers` marks their rows, if the source holds them."""
    ours, group = [f"({peers}) IS NOT TRUE"] if peers else [], finding.protected
    counted = {"observed": quoting.all_of([*ours, group]), "n": quoting.all_of(ours)}
    if peers:
        counted |= {"peers_observed": quoting.all_of([peers, group]), "peers": peers}
    where = quoting.all_of([finding.context, finding.presence.among])
    strata = [context for context in about.planned if context != "TRUE"]
    if peers and strata and finding.is_overall:
        return peers_sql(counted, strata, where, weight)
    return counts_sql(counted, where, weight)


def why_unjudged(about: About, finding: Finding, least: int) -> str:
    why = f"too few records ({finding.sides[0].n:,}; --min-group is {least:,})"
    why = "it has no benchmark" if math.isnan(finding.presence.expected) else why
    if (peers := finding.presence.peer_lenders) is not None and peers < FEWEST_PEERS:
        why = f"it has {counted(peers, 'peer')}, and {FEWEST_PEERS} in one market are needed"
    if finding.caution:
        why = "allowing for repeated people or survey weights would change the verdict"
    where = "" if finding.is_overall else f", where {about.words(finding.context)}"
    return f"{about.words(finding.protected)}{where}: {why}"


@dataclass(frozen=True)
class Presence(Narrator):
    """Tells how much of the records a group is, against its benchmark."""

    quoted = ("share",)
    ranked_by = "the exact test"

    @property
    def title(self) -> str:
        return "Audit against a benchmark"

    @property
    def why_unjudged(self) -> str:
        return f"Not judged, with no benchmark or under {self.judging.min_group} records"

    @property
    def _is_sample(self) -> bool:
        return bool(self.manifest.settings["basis"] != "shares")

    def terms(self) -> list[str]:
        given, basis = str(self.roles.benchmark), self.manifest.settings["basis"]
        what = f"the {basis} in {PurePath(given).name}"
        if basis == "peers":
            about = self.manifest.about
            what = f"the peers, where {about.adverse} ({about.adverse_records:,} of the records)"
        elif share := share_in(given):
            what = f"a share of {share * 100:g}%"
        how = "tested as a sample" if self._is_sample else "taken as exact"
        return [f"Benchmark: {what}; {how}", f"Worse: a {self.roles.worse or 'lower'} share"]

    def method(self) -> list[str]:
        test = "Fisher's exact test" if self._is_sample else "the exact binomial test"
        allowed = "" if self.judging.multiplicity == "none" else ", allowing for the other rows"
        lines = [
            f"A share is flagged if {test} shows that it is worse than its benchmark, by any "
            f"amount{allowed}. The test is two-sided, by doubling the smaller tail."
            if self.judging.level
            else "A share is judged by its value alone, with no allowance for chance."
        ]
        if self.roles.by:
            lines.append(
                "Where the benchmark differs by stratum, the overall count is set against the sum "
                "of what each stratum expects, by the exact law of that sum."
            )
        return lines

    @property
    def basis(self) -> str:
        return ""

    def brief(self, finding: Finding) -> Brief:
        if not finding.verdict:
            return Brief([str(x) for x in self.told(finding, None)])
        ours, expected = finding.sides[0].count, finding.presence.expected
        way = "fewer" if ours < expected else "more"
        size = f"That is about {abs(ours - expected):,.0f} {way} than the {expected:,.0f} expected."
        sizes = [size] * (abs(ours - expected) > 0.5)
        left_out = [str(x) for x in self._not_counted(finding)]
        return Brief([self._sentence(finding).text], sizes, [self._reading(finding)], left_out)

    def figures(self, finding: Finding) -> dict[str, str]:
        (ours, peers), test = finding.sides, finding.presence
        return {
            "observed": f"{ours.count:,} of {ours.n:,}",
            "share": percent(ours.rate) + self.limits(finding.size, percent),
            "benchmark": percent(peers.rate),
            "expected": f"{test.expected:,.1f}",
            "shortfall": f"{finding.raw.shortfall:z,.1f}",
            "z": "-" if math.isnan(test.z) else f"{test.z:+.1f}",
        }

    def picture(self, rows: Sequence[Finding], part: str) -> Chart:
        return self.chart(rows, "Shares", list(map(self.subject, rows)))

    def caveats(self) -> list[Block]:
        return [Line(_CAVEAT, "warning")]

    def recount(self, finding: Finding) -> str:
        of = self.manifest.recount
        assert of
        peers = of.adverse if self.manifest.settings["basis"] in ("peers", "lenders") else None
        return counting_sql(finding, self.about, peers, of.weight)

    def who(self, finding: Finding) -> str:
        return self.about.words(finding.protected)

    def unjudged(self, rows: Findings, *, with_context: bool = True) -> list[Block]:
        reasons = [why_unjudged(self.about, row, self.judging.min_group) for row in rows]
        return ["Not judged:", Bullets(reasons)] if reasons else []

    def told(self, finding: Finding, lead: Lead | None) -> Sequence[Block | None]:
        if not finding.verdict:
            why = why_unjudged(self.about, finding, self.judging.min_group)
            return [f"Not judged. {why}.", *self._not_counted(finding)]
        said = self._sentence(finding), Facts(self._facts(finding)), self._reading(finding)
        return [*said, *self._not_counted(finding)]

    def _sentence(self, finding: Finding) -> Line:
        ours, peers = finding.sides
        theirs = f"a benchmark of {percent(peers.rate)}"
        if peers.n > 0:
            is_pooled = math.isclose(peers.count / peers.n, peers.rate)
            among = f"({peers.count:,} of {peers.n:,})" if is_pooled else "in the same strata"
            theirs = f"{percent(peers.rate)} of the peers' {among}"
        return strong(
            f"Of the records{self.where(finding).removeprefix(',')}, {self.who(finding)} in "
            f"{percent(ours.rate)} ({ours.count:,} of {ours.n:,}), against {theirs}."
        )

    def _not_counted(self, finding: Finding) -> list[Block]:
        left = finding.presence.left_out
        return [f"It leaves out {counted(left, 'record')} in strata with no benchmark."] * bool(
            left
        )

    def _facts(self, finding: Finding) -> list[tuple[str, str]]:
        test, shortfall = finding.presence, finding.raw.shortfall
        tail = "at least" if self.roles.worse == "higher" else "at most"
        entries = [
            ("observed", f"{finding.sides[0].count:,}"),
            ("expected", f"{test.expected:,.1f}; the observed is {ratio(test.ratio)} times that"),
            ("shortfall" if shortfall >= 0 else "excess", f"{abs(shortfall):,.1f}"),
        ]
        if not math.isnan(test.z):
            entries.append(("z", f"{test.z:+.2f} standard deviations"))
        return [*entries, ("exact test", f"{p_phrase(test.p_exact)} for {tail} this many")]

    def _reading(self, finding: Finding) -> str:
        side = "below" if finding.raw.shortfall > 0 else "above"
        if not self.judging.level:
            return "It is judged by its value alone. Chance is not allowed for."
        if finding.caution:
            return like_for_like.caution(finding)
        p = f"two-sided {p_phrase(finding.raw.p)}"
        return {
            "flagged": f"The share is {side} its benchmark, and that is statistically "
            f"significant ({p}).",
            "lead": f"The share is {side} its benchmark taken alone ({p}), but not once the other "
            "comparisons are allowed for.",
            "within": f"The gap runs the other way ({p}).",
        }.get(str(finding.verdict), f"The records do not show a gap against the group ({p}).")

    def table(self, rows: Findings, subject: str) -> Table:
        def cells(row: Finding) -> list[str]:
            (ours, peers), test = row.sides, row.presence
            z = "-" if math.isnan(test.z) else f"{test.z:+.1f}"
            counts = f"{ours.count:,} v {test.expected:,.1f}"
            return [self.subject(row), versus(ours.rate, peers.rate), counts, z, str(row.verdict)]

        return Table(["group", "v benchmark", "v expected", "z", "verdict"], list(map(cells, rows)))

    def chart(self, rows: Sequence[Finding], title: str, labels: list[str]) -> Chart:
        drawn = [
            series("the records", ORANGE, [row.size for row in rows]),
            series("the benchmark", GREY, [[row.sides[1].rate] for row in rows]),
        ]
        caption = "A line is an interval for the share of the records."
        return Bars(title, labels, drawn, "the group's share", caption)

    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        rows = planned.judged[:_CHARTED]
        return [self.picture(list(rows), "")] if rows else []
