"""Findings in plain words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from faircube.engine.discovery.summary import SearchSummary
from faircube.engine.output.wording import counted, p_phrase, percent, ratio
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.measures import is_difference

Row = Mapping[str, Any]

_MEANINGS = {
    "slift": "{} times the adverse rate",
    "impact": "{} times the favourable rate",
    "olift": "{} times the adverse odds",
    "elift": "{} times everyone's adverse rate",
    "clift": "{} times the lowest other adverse rate",
    "slift_d": "{} points on the adverse rate",
    "elift_d": "{} points on everyone's adverse rate",
}


def thresholds(criteria: Sequence[Criterion]) -> str:
    def threshold(criterion: Criterion) -> str:
        points = is_difference(criterion.measure)
        amount = f"{criterion.threshold * (100 if points else 1):g}"
        return _meaning(
            criterion.measure, f"under {amount}" if criterion.measure == "impact" else amount
        )

    return ", or ".join(map(threshold, criteria))


def who(row: Row) -> str:
    return f"{row['protected_words']}, against {row['reference_words']}"


def finding(row: Row, level: float) -> list[str]:
    """Who, the counts, the measure with its interval, the people affected, and what it means."""
    measure = row["measure"]
    sentences = [f"{who(row)}."] if row["context_row"] else []
    sentences.append(
        f"Adverse for {row['a1']:,} of {row['n1']:,} ({percent(row['p1'])}), "
        f"against {row['a2']:,} of {row['n2']:,} ({percent(row['p2'])})."
    )
    if row["value"] is None:
        return [*sentences, f"{measure} is 0 / 0 here, which is undefined."]
    limits = f"; {level * 100:g}% interval {_span(row, ' to ')}" if level else ""
    sentences.append(f"{_meaning(measure, _amount(measure, row['value']))} ({measure}{limits}).")
    if row["shortfall"] >= 0.5:
        people = counted(round(row["shortfall"]), "more adverse decision")
        sentences.append(f"About {people} than at the reference's rate.")
    elif row["shortfall"] < 0:
        sentences.append("This group was treated better than its reference.")
    if caveat := _caveat(row):
        sentences.append(caveat)
    return sentences


def brief_measure(row: Row) -> str:
    return f"{row['measure']} {_amount(row['measure'], row['value'])}"


def other_contexts(search: SearchSummary, shown: int) -> list[str]:
    """What there is beyond the headlines shown, and how to read it."""
    sentences = []
    others = search.flagged - search.headlines
    if search.headlines > shown:
        sentences.append(f"{counted(search.headlines - shown, 'more headline')}: raise --top.")
    if not search.flagged:
        tested = search.extent.tested
        sentences.append(
            "No context is flagged." if tested else "No context is large enough to test."
        )
    elif not search.headlines:
        sentences.append(
            f"None stands out from its surroundings. Read the {counted(others, 'flagged context')} "
            "as the overall gap, seen again (--show flagged)."
        )
    elif others:
        sentences.append(
            f"{counted(others, 'other flagged context')}, not shown to add to these or to the "
            "overall gap (--show flagged)."
        )
    if search.leads or not search.flagged:
        sentences.append(
            f"{counted(search.leads, 'lead')}: past the threshold taken alone, but a search this "
            "wide finds such contexts by chance (--show all)."
            if search.leads
            else "No leads either: none is past the threshold even when taken alone."
        )
    return sentences if search.extent.tested else sentences[:1]


def _caveat(row: Row) -> str | None:
    if row["context_row"]:
        undistinguished = row["strength"] == float("-inf")
        return (
            "The strongest flag, not shown to differ from its surroundings."
            if undistinguished
            else None
        )
    accident = f"The gap is no accident ({p_phrase(row['p_gap'])})"
    if row["verdict"] == "lead" and row["gap_shown"]:
        return (
            f"{accident} and its size is past the threshold, which US practice calls evidence of "
            "adverse impact. That the true gap is past the threshold too is not confirmed."
        )
    if row["verdict"] == "lead":
        return (
            "Past the threshold taken alone, but not confirmed by the exact test over all groups."
        )
    if row["verdict"] == "inconclusive":
        cannot = "these records cannot tell which side of the threshold it is on."
        return f"{accident}, but {cannot}" if row["gap_shown"] else f"If there is a gap, {cannot}"
    if row["verdict"] == "within" and row["gap_shown"] and row["lower"] != row["upper"]:
        return f"{accident}, but it is within the threshold."
    return None


def _meaning(measure: str, amount: str) -> str:
    meaning = _MEANINGS[measure.removesuffix("_max")].format(amount)
    return (
        meaning.replace("adverse", "adverse or favourable") if measure.endswith("_max") else meaning
    )


def _amount(measure: str, value: float | None) -> str:
    return f"{value * 100:+.1f}" if is_difference(measure) and value is not None else ratio(value)


def _span(row: Row, joint: str) -> str:
    return joint.join(_amount(row["measure"], row[limit]) for limit in ("lower", "upper"))
