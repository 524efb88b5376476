"""The figures on a decision's card: its adverse-impact table, and what the controls did."""

import math

from faircube.engine.measures import one_way
from faircube.engine.report.audit import like_for_like
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.blocks import Block, Facts
from faircube.engine.report.wording import counted, p_phrase, ratio
from faircube.engine.result.finding import Figure, Finding, Impact, Step
from faircube.engine.stats import fisher
from faircube.engine.stats.tables import ContingencyTables

OPEN = "Like for like no gap is shown, but one past the threshold is not ruled out."


def is_estimated(finding: Finding) -> bool:
    """Say whether a decision has a like-for-like estimate."""
    is_compared = finding.adjusted and finding.controlled.records_compared
    return bool(is_compared) and not math.isnan(finding.final.shortfall)


def both(finding: Finding, measure: str) -> tuple[Figure, Figure]:
    """Give a measure's raw figure, and its like-for-like one."""
    raw = finding.size if measure == finding.measure else finding.raw.measures[measure]
    return raw, finding.adjusted.measures[one_way(measure)] if finding.adjusted else Figure()


def odds(narrator: Narrator, figure: Figure) -> Figure:
    """Give the odds ratio of the decision that is told. Unlike other ratios, it inverts."""
    if not narrator.is_favourable:
        return figure
    value, lower, upper = (1 / x if x else math.inf for x in figure)
    return Figure(value, upper, lower)


def _ratio(narrator: Narrator, figure: Figure) -> str:
    return ratio(figure.value) + narrator.limits(figure, ratio)


def raw(narrator: Narrator, finding: Finding, *, is_led: bool) -> list[tuple[str, str]]:
    """Write the adverse-impact table. A card that `is_led` has a regression's figures apart."""
    is_like, impact, like = is_estimated(finding), finding.impact, finding.final

    def beside(measure: str) -> str:
        before, after = finding.raw.measures[measure], like.measures[measure]
        if measure == "olift":
            before, after = odds(narrator, before), odds(narrator, after)
        said = _ratio(narrator, before)
        if not is_like:
            return said
        said = f"raw {said};" if narrator.full else f"{said:<21}"
        return f"{said} like for like {_ratio(narrator, after)}"

    entries = [(f"{narrator.measured} ratio", beside("slift")), ("impact ratio", beside("impact"))]
    gap = [f"{narrator.gap(finding, finding.raw.gap.value)} points", _test(narrator, finding)]
    shortfall = [f"{finding.raw.shortfall:z,.1f} to the reference's rate"]
    if impact:
        gap[1:1] = [] if math.isnan(impact.z) else [f"{abs(impact.z):.2f} standard deviations"]
        shortfall.append(f"{impact.shortfall_pooled:z,.1f} to the pooled rate")
    if is_like and not is_led:
        entries.append(("odds ratio", beside("olift")))
        shortfall.append(f"{like.shortfall:z,.1f} like for like")
    kind = "raw " if finding.adjusted else ""
    entries += [(f"{kind}gap", "; ".join(gap)), (f"{kind}shortfall", "; ".join(shortfall))]
    entries += like_for_like.clusters(finding, narrator.manifest)
    if is_like and narrator.about.estimator == "strata":
        tests = finding.controlled
        strata = f"CMH {tests.cmh:.2f}, {p_phrase(tests.cmh_p)}"
        if not math.isnan(tests.breslow_day_p):
            strata += f"; Breslow-Day {tests.breslow_day:.2f}, {p_phrase(tests.breslow_day_p)}"
        if tests.trusted is False and narrator.manifest.methods:
            strata = f"exact conditional test, {p_phrase(like.p)}"
        entries.append(("strata", strata))
    entries += _margin(narrator, impact) if impact else []
    return entries + (_origin(narrator, finding) if narrator.full else [])


def _margin(narrator: Narrator, impact: Impact) -> list[tuple[str, str]]:
    entries = []
    if impact.changes_to_alter is not None:
        bad = narrator.measured
        way = {True: f"more {bad}", False: f"fewer {bad}", None: "changed"}
        noun = "" if narrator.measures_errors and impact.takes_more is not None else " decision"
        decisions = counted(impact.changes_to_alter, way[impact.takes_more] + noun)
        entries.append(("margin", f"{decisions} in this group would alter the verdict"))
    return entries


def _test(narrator: Narrator, finding: Finding) -> str:
    if math.isnan(p := finding.raw.p):
        return "not tested"
    if design := narrator.manifest.allows_for:
        return f"{p_phrase(p)}, allowing for {design}"
    if not ("best" in narrator.roles.reference or finding.protected in narrator.about.choices):
        return f"Fisher {p_phrase(p)}"
    one, other = finding.sides
    table = ContingencyTables.of(a1=one.count, n1=one.n, a2=other.count, n2=other.n)
    alone = p_phrase(fisher.two_sided(table)[0])
    return f"Fisher {alone} ({p_phrase(p)} adjusted for the choice of reference)"


def _origin(narrator: Narrator, finding: Finding) -> list[tuple[str, str]]:
    controls, entries = narrator.about.controls, []
    is_confirmed = narrator.reader.is_confirmed and not finding.is_planned
    if not math.isnan(finding.p_adjusted):
        is_adjusted = narrator.judging.multiplicity != "none"
        test = p_phrase(finding.p_adjusted) + ", adjusted for the other comparisons" * is_adjusted
        entries.append((f"{'raw ' if controls and not is_confirmed else ''}threshold test", test))
    if not finding.adjusted:
        why = "only the screen's best are" if is_confirmed else "only flagged contexts are"
        why = why if controls else "nothing was held constant"
        entries.append(("like for like", f"not tested, as {why}"))
    return [*entries, ("how found", narrator.origin(finding))]


def controlled(narrator: Narrator, finding: Finding) -> list[Block]:
    """Write a regression's own figures, and its steps."""
    like, noun = finding.final, "errors" if narrator.measures_errors else "adverse decisions"
    effect = narrator.gap(finding, finding.controlled.marginal_effect)
    entries = [
        ("odds ratio", f"{_ratio(narrator, odds(narrator, like.measures['olift']))} like for like"),
        ("marginal effect", f"{effect} points, averaged over both sides"),
        ("excess", f"{like.shortfall:z,.1f} {noun} like for like"),
    ]

    def cells(step: Step) -> list[str]:
        return [
            narrator.gap(finding, step.gap),
            "-" if math.isnan(step.olift) else ratio(odds(narrator, Figure(step.olift)).value),
        ]

    return [Facts(entries), *like_for_like.steps(finding, ["gap in points", "odds ratio"], cells)]


def effect_of_controls(finding: Finding, alpha: float) -> str | None:
    """Say whether the controls remove, reverse or reveal a gap."""
    how, raw, like = finding.controlled, finding.raw, finding.final
    if is_estimated(finding) and how.informative is False:
        return (
            "The controls fix the decision: no stratum holds both. Leave out any control that "
            "follows from the decision."
        )
    if finding.caution:
        return None
    if how.trusted is False:
        return "Too few comparable records remain to confirm the size of a gap."
    before, after, turned = raw.p <= alpha, like.p <= alpha, raw.shortfall * like.shortfall < 0
    if before and not (after or finding.gap_shown):
        # Only the interval, on the verdict's own scale, can say that a gap is gone.
        if finding.controlled_verdict != "within":
            return OPEN
        if 2 * how.records_compared < finding.n:
            return "Among the few records compared, no gap is shown."
        if how.compared_gap / raw.gap.value < 0.5:
            return (
                "Among the records compared no gap is shown, but they had under half of the raw "
                "gap to begin with. Look at those that were left out."
            )
        return "The controls remove the gap: none is shown like for like."
    if after and before and turned:
        return "The controls reverse the gap: like for like it runs the other way."
    is_revealed = not before and (finding.shows_gap or finding.controlled_verdict == "flagged")
    return "The controls reveal a gap that the raw counts hide." if is_revealed else None
