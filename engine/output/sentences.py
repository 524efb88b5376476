"""Findings in plain words."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from faircube.engine.discovery.summary import SearchSummary, Summary
from faircube.engine.measures import MEASURES
from faircube.engine.output.wording import counted, p_phrase, percent, ratio
from faircube.engine.stats.evidence import Criterion

Row = Mapping[str, Any]

_MEANINGS = {
    "slift": "{amount} times the {bad} rate",
    "impact": "{amount} times the {good} rate",
    "olift": "{amount} times the {bad} odds",
    "elift": "{amount} times everyone's {bad} rate",
    "clift": "{amount} times the lowest other {bad} rate",
    "slift_d": "{amount} points on the {bad} rate",
    "elift_d": "{amount} points on everyone's {bad} rate",
}


@dataclass(frozen=True)
class Narrator:
    """Speaks of adverse decisions or, under --truth, of errors."""

    summary: Summary

    @property
    def of_errors(self) -> bool:
        return self.summary.decision.truth is not None

    @property
    def level(self) -> float:
        return self.summary.settings.judging.level

    @property
    def bad(self) -> str:
        return "error" if self.of_errors else "adverse"

    def question(self) -> str:
        decision, n, used = (
            self.summary.decision,
            self.summary.adverse_records,
            self.summary.ledger.used,
        )
        share = f"({n:,} of {used:,} records, {percent(n / used)})"
        if decision.truth is None:
            return f"Adverse decision: {decision.adverse.words} {share}"
        return (
            f"Error ({decision.truth.errors}): {decision.counted.words}, among those where "
            f"{decision.truth.base.words} {share}"
        )

    def counts(self, row: Row) -> str:
        group, reference = (
            f"{row[f'a{side}']:,} of {row[f'n{side}']:,} ({percent(row[f'p{side}'])})"
            for side in "12"
        )
        return f"{'Wrong' if self.of_errors else 'Adverse'} for {group}, against {reference}."

    def size(self, row: Row) -> str:
        """The measure that was judged, with its interval."""
        measure = row["measure"]
        if row["value"] is None:
            return f"{measure} is 0 / 0 here, which is undefined."
        lower, upper = (amount(measure, row[limit]) for limit in ("lower", "upper"))
        limits = f"; {self.level * 100:g}% interval {lower} to {upper}" if self.level else ""
        return f"{self._meaning(measure, amount(measure, row['value']))} ({measure}{limits})."

    def people(self, row: Row) -> str | None:
        if row["shortfall"] >= 0.5:
            noun = "more error" if self.of_errors else "more adverse decision"
            return f"About {counted(round(row['shortfall']), noun)} than at the reference's rate."
        return self.direction(row)

    def direction(self, row: Row) -> str | None:
        if row["shortfall"] >= 0:
            return None
        better = "met with fewer errors" if self.of_errors else "was treated better"
        return f"In these records the group {better} than its reference."

    def like_for_like(self, row: Row) -> str | None:
        """The controlled result in one sentence."""
        if row.get("cmh_p") is None or row["records_lost"] == row["n1"] + row["n2"]:
            return None
        measure = row["measure"].removesuffix("_max")
        value = ratio_and_interval(row, f"mh_{measure}", self.level)
        return f"Like for like: {self._meaning(measure, value)}; {p_phrase(row['cmh_p'])}."

    def effect_of_controls(self, row: Row) -> str | None:
        if row.get("cmh_p") is None:
            return None
        if row["records_lost"] == row["n1"] + row["n2"]:
            return "No stratum holds both sides, so like cannot be compared with like."
        if not row["mh_informative"]:
            return (
                "The controls fix the decision: no stratum holds both. Leave out any control "
                "that follows from the decision."
            )
        if not row["mh_trusted"]:
            return "Too few comparable records remain for the controlled test to confirm a gap."
        alpha = 1 - (self.level or 0.95)
        raw, like = row["p_gap"] <= alpha, row["cmh_p"] <= alpha
        turned = row["shortfall"] * (row["mh_olift"] - 1) < 0
        if raw and not like:
            if turned or _log_size(row["mh_olift"]) < _log_size(row["olift"]) / 2:
                reverses = ", and its direction reverses" * turned
                return f"The controls remove the gap: none is shown like for like{reverses}."
            return "Most of the gap remains like for like, but it is no longer significant."
        if like and turned:
            return "The controls reverse the gap: like for like it runs the other way."
        if like and not raw:
            return "The controls reveal a gap that the raw counts hide."
        if row["raw_verdict"] != row["verdict"]:
            return f"The verdict is the controlled one. Without controls: {row['raw_verdict']}."
        return None

    def caveat(self, row: Row) -> str | None:
        """What the verdict does and does not say."""
        if not row["planned"]:
            if row["strength"] == float("-inf"):
                return "The strongest flag, not shown to differ from its surroundings."
            return None
        like = row.get("cmh_p") is not None
        # The verdict's test of a gap is one-sided; "no accident" is kept for the two-sided one.
        p = row["cmh_p" if like else "p_gap"]
        one_sided = row["mh_gap_shown" if like else "gap_shown"]
        shown = self.level and one_sided and p <= 1 - self.level
        accident = f"{'Like for like, the' if like else 'The'} gap is no accident ({p_phrase(p)})"
        if row["verdict"] == "lead" and shown:
            return (
                f"{accident} and its size is past the threshold, which US practice calls evidence "
                "of adverse impact. That the true gap is past the threshold too is not confirmed."
            )
        if row["verdict"] == "lead" and one_sided:
            return "Its size is past the threshold, but only a one-sided test shows a gap at all."
        if row["verdict"] == "lead":
            return "Its own interval is past the threshold, but the test does not confirm it."
        if row["verdict"] == "inconclusive":
            cannot = "these records cannot tell which side of the threshold it is on."
            return f"{accident}, but {cannot}" if shown else f"If there is a gap, {cannot}"
        if row["verdict"] == "within" and shown:
            return f"{accident}, but it is within the threshold."
        return None

    def _meaning(self, measure: str, size: str) -> str:
        return measure_in_words(measure, size, of_errors=self.of_errors)


def thresholds(criteria: Sequence[Criterion], *, of_errors: bool = False) -> str:
    def threshold(each: Criterion) -> str:
        size = f"{each.threshold * (100 if MEASURES[each.measure].is_difference else 1):g}"
        return measure_in_words(
            each.measure, "under " * (each.measure == "impact") + size, of_errors=of_errors
        )

    return "Threshold: " + ", or ".join(map(threshold, criteria))


def measure_in_words(measure: str, size: str, *, of_errors: bool) -> str:
    bad, good = ("error", "correct") if of_errors else ("adverse", "favourable")
    bad = f"{bad} or {good}" if measure.endswith("_max") else bad
    return _MEANINGS[measure.removesuffix("_max")].format(amount=size, bad=bad, good=good)


def _log_size(odds_ratio: float | None) -> float:
    return abs(math.log(odds_ratio)) if odds_ratio else math.inf


def who(row: Row) -> str:
    return f"{row['protected_words']}, against {row['reference_words']}"


def amount(measure: str, value: float | None) -> str:
    return (
        f"{value * 100:+.1f}"
        if MEASURES[measure].is_difference and value is not None
        else ratio(value)
    )


def ratio_and_interval(row: Row, column: str, level: float) -> str:
    if not level or row[f"{column}_lower"] is None:
        return ratio(row[column])
    return (
        f"{ratio(row[column])} ({ratio(row[f'{column}_lower'])} to {ratio(row[f'{column}_upper'])})"
    )


def other_contexts(search: SearchSummary, shown: int) -> list[str]:
    """What there is beyond the headlines shown, and how to read it."""
    if not search.extent.tested:
        return ["No context is large enough to test."]
    sentences = []
    others = search.flagged - search.explained - search.headlines
    if search.headlines > shown:
        sentences.append(f"{counted(search.headlines - shown, 'more headline')}: raise --top.")
    if not search.flagged:
        sentences.append("No context is flagged.")
    elif others and not search.headlines:
        sentences.append(
            f"None stands out from its surroundings. Read the {counted(others, 'flagged context')} "
            "as the overall gap, seen again (--show flagged)."
        )
    elif others:
        sentences.append(
            f"{counted(others, 'other flagged context')}, not shown to add to these or to the "
            "overall gap (--show flagged)."
        )
    if search.explained:
        sentences.append(
            f"{counted(search.explained, 'flagged context')} not confirmed like for like: the "
            "controls may explain them, so none is a headline."
        )
    if search.leads:
        sentences.append(
            f"{counted(search.leads, 'lead')}: past the threshold taken alone, but a search this "
            "wide finds such contexts by chance (--show all)."
        )
    elif not search.flagged:
        sentences.append("No leads either: none is past the threshold even when taken alone.")
    return sentences
