"""What a verdict means, in words: whether there is a gap, and where its size stands."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from faircube.engine.audit.criteria import amount_threshold
from faircube.engine.measures import MEASURES
from faircube.engine.report.audit import like_for_like
from faircube.engine.report.wording import p_phrase
from faircube.engine.result.finding import Finding
from faircube.engine.result.manifest import About
from faircube.engine.settings.options import Judging, Roles

_SIZES = {
    "flagged": "Its size is past the threshold, and that is confirmed.",
    "inconclusive": "These records cannot tell which side of the threshold its size is on.",
    "within": "Its size is within the threshold.",
}


def label(finding: Finding) -> str:
    """Name a verdict. A mild one is about the gap's size, and must not be read as no gap."""
    if _hides_a_gap(finding):
        return f"significant gap, size {finding.verdict}"
    return finding.verdict or "no verdict"


def marked(finding: Finding) -> str:
    """Name a verdict briefly enough for a table."""
    return (finding.verdict or "none") + "*" * _hides_a_gap(finding)


def _hides_a_gap(finding: Finding) -> bool:
    return finding.verdict in ("inconclusive", "within") and bool(finding.shows_gap)


@dataclass(frozen=True)
class Reader:
    """Reads one audit's verdicts out. A method gives None where it has nothing to say."""

    about: About
    judging: Judging
    roles: Roles
    thresholds: Mapping[str, float]

    @property
    def is_confirmed(self) -> bool:
        """Is it a search whose contexts have a verdict only once they are tested in full?"""
        return self.about.search is not None and self.about.search.confirmed is not None

    def is_like(self, finding: Finding) -> bool:
        """Is its verdict the like-for-like one?"""
        return bool(finding.adjusted and (finding.is_planned or finding.held or self.is_confirmed))

    @property
    def has_threshold(self) -> bool:
        return bool(self.judging.threshold or not self.about.outcome)

    def _harm(self, finding: Finding) -> float:
        """Give a figure that is above 0 if the gap is against the group."""
        final = finding.final
        gap = -final.gap.value if self.roles.worse == "lower" else final.gap.value
        return gap if math.isnan(final.shortfall) else final.shortfall

    def is_past_reversed(self, finding: Finding) -> bool:
        """Say whether a gap that favours the group is as large as the threshold."""
        if not self._harm(finding) < 0:
            return False
        gap = finding.final.gap.value
        if self.about.outcome:
            size, is_percentage = amount_threshold(self.judging, is_logged=self.roles.log)
            if self.roles.log:
                return 0 < size <= 100 * abs(math.expm1(min(gap, 700)))
            return 0 < size * (abs(finding.sides[1].mean) / 100 if is_percentage else 1) <= abs(gap)
        for name, bar in self.thresholds.items():
            kind, value = MEASURES[name], finding.final.measures[name].value
            if kind.is_difference:
                is_past = -value >= bar
            else:
                is_past = value * bar > 1 if kind.lower_is_worse else value * bar <= 1
            if is_past and not kind.against_everyone:
                return True
        return False

    def _size(self, finding: Finding) -> str | None:
        """Say where a gap's size stands. `within` is only about harm to the group."""
        is_either_way = any(MEASURES[name].is_max for name in self.thresholds)
        if finding.verdict != "within" or is_either_way or not self._harm(finding) < 0:
            return _SIZES.get(finding.verdict or "")
        if not self.is_past_reversed(finding):
            return "Any gap against the group is within the threshold."
        whom = self.about.words(finding.reference)
        return f"In these records its size is past the threshold, against the reference ({whom})."

    def reading(self, finding: Finding) -> str | None:
        if not finding.verdict and finding.caution:
            return like_for_like.caution(finding)
        if not finding.verdict:
            is_untested = self.is_confirmed and not finding.is_planned
            return "It was only screened, and so has no verdict." if is_untested else None
        if finding.withheld:
            return like_for_like.WITHHELD
        if finding.caution:
            return self._with_caution(finding, like_for_like.caution(finding))
        if not self.judging.level:
            side = {"flagged": "past", "within": "within"}.get(finding.verdict)
            said = f"In these records it is {side} the threshold. Chance is not allowed for."
            if side == "within" and self._harm(finding) < 0:
                return f"{self._size(finding)} Chance is not allowed for."
            return said if side else None
        if not finding.is_planned:
            return self._of_context(finding)
        size = self._size(finding)
        if finding.adjusted and not finding.controlled.records_compared:
            # Nothing was compared, so there is no test of a gap to report.
            return size
        if not self.has_threshold:
            return self._whether(finding)
        if finding.verdict == "lead" and finding.shows_gap:
            is_evidence = finding.final.measures["impact"].value < 0.8 and not self.about.truth
            legal = ", which US practice calls evidence of adverse impact" if is_evidence else ""
            size = (
                f"In these records its size is past the threshold{legal}. The true gap may "
                "fall short of it."
            )
        elif finding.verdict == "lead":
            size = "Its size looks past the threshold, but the test does not confirm that."
        return f"{self._whether(finding)} {size}"

    def _with_caution(self, finding: Finding, caution: str) -> str:
        p = finding.final.p
        said = p_phrase(p, finding.rounded)
        if finding.caution == "separation" and finding.verdict == "flagged":
            return (
                "The group and the controls together leave no doubt of some decisions "
                "(separation), so the regression has no estimate. Its likelihood-ratio test shows "
                f"a gap ({said}), and within bands of the controls it is past the threshold."
            )
        if finding.caution == "separation" and not math.isnan(p):
            way = " against the group" if finding.verdict == "lead" else ""
            return f"{caution} The likelihood-ratio test of a gap{way} gives {said}."
        if finding.caution in ("may_hide_gap", "lopsided") and finding.shows_gap:
            return f"{self._whether(finding)} {caution}"
        if finding.caution not in ("flexible_fit", "skewed"):
            return caution
        if finding.shows_gap:
            is_sized = self.has_threshold
            claim = "Its size looks past the threshold" if is_sized else "Its interval leaves out 0"
            return f"{self._whether(finding)} {claim}. {caution}"
        finds = f"finds a gap ({said})"
        if p > 1 - self.judging.level:
            finds = f"finds a gap only one-sided (two-sided {said})"
        return f"The {'regression' if finding.adjusted else 'test'} {finds}. {caution}"

    def _whether(self, finding: Finding) -> str:
        final, is_like = finding.final, finding.adjusted is not None
        the, p = "Like for like, the" if is_like else "The", p_phrase(final.p, finding.rounded)
        if "best" in self.roles.reference or finding.protected in self.about.choices:
            p += ", adjusted for the choice of reference"
        if finding.shows_gap:
            return f"{the} gap is statistically significant ({p})."
        if finding.gap_shown:
            return f"{the} gap is shown only by a one-sided test (two-sided {p})."
        if not final.p <= 1 - self.judging.level:
            return f"{the} records do not show a gap ({p})."
        if self._harm(finding) < 0:
            return f"{the} gap runs the other way ({p})."
        alone = f"{the} gap is significant taken alone ({p})"
        if finding.gap_shown is False:
            return f"{alone}, but not once the other comparisons are allowed for."
        return f"{alone}."

    def _of_context(self, finding: Finding) -> str | None:
        if finding.id in self.about.strongest:
            return "The strongest flag, not shown to differ from its surroundings."
        if finding.verdict == "flagged":
            said = "It is flagged on the raw counts, but that is not confirmed like for like."
            return said if finding.adjusted and finding.controlled_verdict != "flagged" else None
        if finding.verdict == "lead":
            return "Its own interval is past the threshold, but not once the search is allowed for."
        if not self.has_threshold:
            return "The records do not show a gap against the group."
        return self._size(finding)

    def raw_verdict(self, finding: Finding) -> str | None:
        if self.is_like(finding) and finding.raw_verdict != finding.verdict:
            raw = f": {finding.raw_verdict}" if finding.raw_verdict else " there is none"
            return f"The verdict is the controlled one. Without controls{raw}."
        return None

    def edges(self, finding: Finding) -> str | None:
        """Say what a context pools, and whether refinement chose its edges from the outcomes."""
        said = []
        if finding.held:
            said.append(f"Like for like compares within the values or bands of {finding.held}.")
        if not set(self.about.refined).isdisjoint(self.about.items_of(finding.context)):
            said.append("The search chose its edges or its values, so they are estimates.")
        return " ".join(said) or None
