"""What is said of a finding's cross-examination."""

import math

from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.blocks import Block, Table
from faircube.engine.report.wording import enumerated, percent, ratio
from faircube.engine.result.finding import Challenge, Figure, Finding

# A column that takes this share of a gap takes much of it.
_MUCH = 0.25
_UNJUSTIFIED = (
    "Explained is not justified: a column may be a proxy for the group, or a consequence of its "
    "treatment."
)
LIMIT = f"{_UNJUSTIFIED} No challenge changes a verdict."


def told(narrator: Narrator, finding: Finding) -> list[Block | None]:
    """Write two or three lines, and on a page the table of challenges."""
    if finding.withheld:
        return []
    is_shown = finding.verdict == "flagged" or finding.final.p <= 1 - narrator.judging.level
    blocks: list[Block | None] = [_luck(narrator, finding), _challenged(narrator, finding)]
    if finding.challenges and (narrator.full or len(narrator.roles.challenge) > 3):
        blocks.append(_table(narrator, finding))
    return [*blocks, _unrecorded(narrator, finding) if is_shown else _unseen(narrator, finding)]


def briefly(narrator: Narrator, finding: Finding) -> list[str | None]:
    """Write only what was asked for, or what changes how a finding should be read."""
    if finding.withheld:
        return []
    is_shaken = any(x.explained >= _MUCH or not x.survives for x in finding.challenges)
    is_told = narrator.roles.challenge or is_shaken
    is_open = finding.verdict == "inconclusive" and finding.final.p > 1 - narrator.judging.level
    challenged = _challenged(narrator, finding) if is_told else None
    return [
        *(_luck(narrator, finding), challenged, challenged and _UNJUSTIFIED),
        _unseen(narrator, finding) if is_open else None,
    ]


def _gap(narrator: Narrator, finding: Finding, each: Challenge) -> str:
    return narrator.estimate(finding, each.size, "" if narrator.about.outcome else " points")


def _is_clear(gap: Figure) -> bool:
    return gap.lower > 0 or gap.upper < 0


def _challenged(narrator: Narrator, finding: Finding) -> str | None:
    if not finding.challenges:
        return None
    named, alpha = narrator.labels.column, 1 - narrator.judging.level
    if not finding.final.p <= alpha:
        # Its p-value allows for the choice of a reference, and these intervals do not.
        if _is_clear(finding.final.gap):
            return None
        shown = [x for x in finding.challenges if _is_clear(x.size)]
        if not shown:
            return "With any one of the columns tried held constant too, still no gap is shown."
        gaps = (f"{named(x.column)}, {_gap(narrator, finding, x)}" for x in shown)
        return f"A gap is shown with one more column held constant: {'; '.join(gaps)}."
    strong = [x for x in finding.challenges if x.explained >= _MUCH or not x.survives]
    if not strong:
        first, said = finding.challenges[0], "It survives each column tried, one at a time"
        if first.explained < 0.005:
            return f"{said}, and none narrows it."
        most = f"{named(first.column)} explains most, {first.explained:.0%}"
        return f"{said}; {most}, and leaves {_gap(narrator, finding, first)}."

    def effect(each: Challenge) -> str:
        said = f"{named(each.column)} leaves {_gap(narrator, finding, each)}"
        if each.explained > 1 and _is_clear(each.size):
            return f"{said}, the other way"
        share = f", {each.explained:.0%} less" if _MUCH <= each.explained <= 1 else ""
        return f"{said}{share}{'' if each.survives else ', no longer significant'}"

    return f"Held constant too, one at a time: {'; '.join(map(effect, strong[:3]))}."


def _table(narrator: Narrator, finding: Finding) -> Table:
    cells = [
        [
            narrator.labels.column(each.column),
            _gap(narrator, finding, each),
            "-" if math.isnan(each.explained) else f"{each.explained:z.0%}",
            "yes" if each.survives else "no",
        ]
        for each in finding.challenges
    ]
    header = ["one more control", "gap", "explained", "still significant"]
    is_shown = finding.final.p <= 1 - narrator.judging.level
    return Table(header, cells) if is_shown else Table(header[:2], [x[:2] for x in cells])


def _luck(narrator: Narrator, finding: Finding) -> str | None:
    if math.isnan(least := finding.firmness.at_least):
        return None
    if narrator.about.outcome:
        size, is_kept = narrator.gap(finding, least), least * finding.final.gap.value > 0
        said = f"at least as wide as {size}" if is_kept else "not sure to be on this side of 0"
        return f"Allowing for the search's luck, the gap is {said}."
    end = "least" if finding.final.measures["slift"].value >= 1 else "most"
    rate = f"{ratio(least)} times the {narrator.measured} rate"
    return f"Allowing for the search's luck, it is at {end} {rate}."


def _unrecorded(narrator: Narrator, finding: Finding) -> str | None:
    firm, start = finding.firmness, "To remove the gap, something unrecorded would have to"
    if math.isfinite(firm.e_value):
        limit = f"; {ratio(firm.e_value_limit)} to leave it in doubt" * (firm.e_value_limit > 1)
        return (
            f"{start} be {ratio(firm.e_value)} times as common on one side, and multiply the "
            f"{narrator.measured} rate by as much (the E-value{limit})."
        )
    if math.isnan(firm.robustness_value):
        return None
    outcome = narrator.labels.column(narrator.about.outcome or "")
    said = f"{start} explain {percent(firm.robustness_value)} of what is unexplained in both "
    said += f"{outcome} and the group (the robustness value)"
    for step in (x for x in finding.steps if not math.isnan(x.of_outcome + x.of_group)):
        both = enumerated(map(percent, (step.of_outcome, step.of_group)))
        name = narrator.labels.column(step.control or "")
        said += f"; the strongest control, {name}, explains {both}"
    return f"{said}."


def _unseen(narrator: Narrator, finding: Finding) -> str | None:
    gap = finding.firmness.detectable_gap
    if math.isnan(gap):
        is_hopeless = finding.impact and finding.verdict == "inconclusive" and not finding.caution
        return (
            "These records are too few to show any gap four times in five." if is_hopeless else None
        )
    return f"These records would show a gap of {size(narrator, finding, gap)} four times in five."


def size(narrator: Narrator, finding: Finding, gap: float) -> str:
    """Write the size of a gap against the group."""
    harm = -1 if narrator.about.outcome and narrator.roles.worse == "lower" else 1
    written = narrator.gap(finding, harm * gap).lstrip("+-")
    return written if narrator.about.outcome else f"{written} points"
