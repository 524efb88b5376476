"""What is said of controls and clusters, whether the outcome is a decision or a number."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from faircube.engine import limits
from faircube.engine.challenging.firmness import UNSOUND
from faircube.engine.regression.effects import LEAST_CLUSTERS
from faircube.engine.report.blocks import Block, Line, Table
from faircube.engine.report.labels import Labels
from faircube.engine.report.wording import counted, enumerated, percent
from faircube.engine.result.finding import Finding, Step
from faircube.engine.result.manifest import About, Manifest
from faircube.sql.expected import Term

_NAMED, _COEFFICIENTS = 4, 40
_NOISE, _MOST = 0.05, 0.9
_CAUTIONS = {
    "too_few_comparable": "Too few comparable records: a verdict needs half of the group, and "
    "--min-group records on each side.",
    "controls_decide": "The controls decide every case{}, so nothing is left for the group to "
    "explain. That fits a fixed rule, such as a cut-off. It also fits a control that was recorded "
    "after the outcome, which should be left out.",
    "group_given_away": "The controls give the group away{}, so no record is like one on the other "
    "side. Leave out any control that is made from the group.",
    "too_many_terms": "The controls have more terms than these records can bear, so nothing is "
    "confirmed or ruled out. Use fewer controls, or merge their values.",
    "separation": "The group and the controls together leave no doubt of some decisions{} "
    "(separation), so the gap's size has no estimate and cannot be flagged.",
    "few_clusters": f"There are too few clusters to trust the test (under {LEAST_CLUSTERS} on a "
    "side, or a few hold most records), so nothing is confirmed or ruled out.",
    "few_events": "One side has too few records for the rarer decision, so nothing is confirmed or "
    "ruled out.",
    # Only a stored case has these two.
    "flexible_fit": "That is not confirmed when each number is also cut into bands: a straight "
    "line may misjudge a control, as it does a cut-off.",
    "may_hide_gap": "With straight lines its size is within the threshold. That is not confirmed "
    "when each number is also cut into bands: a line that misjudges a control can hide a gap.",
    "skewed": "That is not confirmed once the skew of the amounts and the size of the smaller side "
    "are allowed for.",
    "repeated_people": "Allowing for repeated people or survey weights would change the verdict, "
    "so none is given. The figures take the records as independent.",
    "weight_kind": "There is no verdict, as it depends on what the weights are. Add --weight-kind "
    "counts if each row is so many like records, or --weight-kind survey if it is one answer in a "
    "sample. The figures are for a survey.",
    "lopsided": "Far more of one side is left out than of the other, so this holds only for the "
    "records that have an amount, and nothing is confirmed or ruled out for the rest.",
    "uneven": "The gap differs between the controls' values. The ratio is an average that is "
    "within the threshold; but counted by where the group's records are, the gap is past it. So "
    "nothing is ruled out. Use --by to see each.",
    "mixed_bases": "These amounts are on different bases, so only each stratum has a verdict.",
}
WITHHELD = f"Its figures are withheld, as a side has under {limits.FEWEST_PEOPLE} people."
ROUNDED = (
    "Some means and gaps are rounded, and their intervals widened, so that no small group's "
    "amount can be worked out. Every verdict, and whether a gap is past the threshold, is from the "
    "exact figures."
)
CLUSTERS = (
    "Errors come from the jackknife over clusters, or over a survey's rows, with Student's t on "
    "as many degrees of freedom as their sizes allow. They are never smaller than for "
    "independent records."
)
_METHODS = {"strata": "by strata (Mantel-Haenszel)", "linear": "by regression, with no added terms"}


def held_constant(manifest: Manifest) -> list[str]:
    about, cluster = manifest.about, manifest.cluster
    named = Labels.of(manifest.heading.label).column
    lines = [f"Related records: those with the same {cluster}"] if cluster else []
    if about.controls:
        lines.insert(0, f"Held constant: {', '.join(map(named, about.controls))}")
    banded = [name for name in about.controls if isinstance(manifest.bands.get(name), list)]
    if banded and about.estimator == "strata":
        lines.append(
            f"In bands, within which records still differ: {', '.join(map(named, banded))}"
        )
    return lines


def is_sound(finding: Finding) -> bool:
    """Say whether a finding's judged figures can be quoted without its caution."""
    return finding.caution not in UNSOUND and finding.controlled.informative is not False


def how(about: About) -> list[str]:
    """Name the like-for-like method, and say why it was taken."""
    why = f", as {about.why}" if about.why else ""
    method = _METHODS.get(about.estimator or "", "by regression")
    return [f"Method: {method}{why}"] * bool(about.controls)


@dataclass(frozen=True)
class Lead:
    """A whole like-for-like result. This is what gets quoted, so it carries any doubt with it."""

    raw: str
    gap: str
    unit: str
    limits: str
    rest: Sequence[str]

    def __str__(self) -> str:
        return "; ".join([self.raw, f"like for like {self.gap}{self.limits}", *self.rest]) + "."

    def blocks(self, full: bool) -> list[Block]:
        """Set it in bold; or on a page only its controlled figure, as that is the one to quote."""
        if not full:
            return [Line(str(self), "strong")]
        said = f"Like for like, the gap is {self.gap}{self.unit}{self.limits}."
        return [Line(said, "strong"), "; ".join([self.raw, *self.rest]) + "."]


def lead(
    finding: Finding, write: Callable[[float], str], limits: str, unit: str = ""
) -> Lead | None:
    """Sum a finding up. `write` writes a gap, and `limits` are those of the like-for-like one."""
    like, compared = finding.adjusted, finding.controlled.records_compared
    if not (like and like.gap) or finding.caution == "too_few_comparable":
        return None
    n, before = finding.n, finding.controlled.compared_gap
    rest = [
        f"all {n:,} records compared"
        if compared == n
        else f"{compared:,} of {n:,} records compared"
    ]
    # Two gaps that are both noise have no share worth telling.
    if abs(before) > 0 and not (finding.raw.p > _NOISE and like.p > _NOISE):
        share, is_whole = 1 - like.gap.value / before, finding.controlled.records_used == n
        among = "it" if is_whole else "their gap"
        effect = f"explain about {share:.0%} of {among}"
        is_unshown = like.p > _NOISE or like.gap.lower < 0 < like.gap.upper
        if is_unshown and (share <= 0 or like.gap.lower <= before <= like.gap.upper):
            effect = f"may explain all of {among}, or none"
        elif is_unshown and share > 1:
            effect = f"may explain all of {among}"
        elif abs(share) < 0.005:
            effect = f"explain none of {among}"
        elif not 0 < share <= 1:
            effect = f"widen {among}" if share < 0 else f"turn {among} round"
        # A search holds a context's own values constant, even with no --control.
        held = "the controls" if not finding.held else "the things held constant"
        rest.insert(not is_whole, f"{held} {effect}")
    doubt = ", not confirmed" if finding.caution and not finding.gap_shown else ""
    doubt += ", only among records that have an amount" * (finding.caution == "lopsided")
    raw = f"Raw gap {write(finding.raw.gap.value)}{unit}"
    return Lead(raw, write(like.gap.value), unit, limits + doubt, rest)


def caution(finding: Finding, *, in_general: bool = False) -> str:
    """Say why a verdict is weakened, and unless `in_general`, which control brought that about."""
    failed = [step.control for step in finding.steps if math.isnan(step.gap)]
    # The steps of an amount do not show which control made the fit exact.
    is_exact = finding.caution == "controls_decide" and math.isnan(finding.sides[0].count)
    is_known = failed and failed[0] and not (is_exact or in_general)
    return _CAUTIONS[finding.caution or ""].format(
        f" once {failed[0]} is added" if is_known else ""
    )


def forms(finding: Finding, write: Callable[[float], str], *, full: bool) -> str:
    """Say what a regression added, and on a page how each control entered. `write` writes a gap."""
    if not finding.final.gap:
        return ""
    own = [f"{x.control} {x.form}" for x in finding.forms if not x.added]
    added = [f"{x.control} {x.form}" for x in finding.forms if x.added]
    sentences = [f"The regression takes {'; '.join(own)}."] * bool(own and full)
    if added:
        if not full and len(added) > _NAMED:
            added[_NAMED - 1 :] = [f"and {len(added) - _NAMED + 1} more terms"]
        sentences.append(f"Added to make the regression fit: {'; '.join(added)}.")
        plain = finding.controlled.plain_gap
        if not math.isnan(plain) and write(plain) != write(finding.final.gap.value):
            sentences.append(f"With no added term the gap would be {write(plain)}.")
    return " ".join(sentences)


def left_out(finding: Finding) -> str:
    """Say which records and which terms a regression did without."""
    if not finding.adjusted:
        return ""
    terms, controlled, sentences = finding.coefficients, finding.controlled, []
    added = {f"{x.control}, {x.form}" for x in finding.forms if x.added}
    decided = [x for x in terms if x["role"] == "decides" and x["control"] not in added]
    if lost := int(finding.n - controlled.records_used):
        is_unknown = lost > sum(term["records"] or 0 for term in decided)
        causes = ["a control's number is unknown"] * is_unknown
        if decided:
            causes.append(f"every case had the same decision where {_some(decided)}")
        sentences.append(
            f"Like for like leaves out {counted(lost, 'record')} ({percent(lost / finding.n)}), as "
            f"{', or '.join(causes)}."
        )
    # What an added term leaves over has a level of its own, and is named there.
    if alone := [x for x in terms if x.get("one_sided") and " is none of those" not in x["term"]]:
        sentences.append(f"Only one side is found where {_some(alone)}.")
        if (n1 := controlled.group_compared or 0) < finding.sides[0].n:
            sentences.append(
                f"So {n1:,} of the group's {finding.sides[0].n:,} records are compared."
            )
    is_fitted = bool(finding.adjusted.gap)
    if is_fitted and not added and (dropped := [x for x in terms if x["role"] == "collinear"]):
        sentences.append(f"Dropped, as the other terms already hold them: {_some(dropped)}.")
    return " ".join(filter(None, [*sentences, idle(finding)]))


def idle(finding: Finding) -> str | None:
    """Name the controls that hold nothing constant."""
    terms, added = (
        finding.coefficients,
        {f"{x.control}, {x.form}" for x in finding.forms if x.added},
    )
    sizes = Counter(term["control"] for term in terms)
    names = [x["control"] for x in terms if x["role"] == "base" and sizes[x["control"]] == 1]
    if not (
        finding.adjusted
        and finding.adjusted.gap
        and (names := [x for x in names if x not in added])
    ):
        return None
    return (
        f"Nothing is held constant by {enumerated(names)}: it is the same, or unknown, in every "
        "record compared."
    )


def uncompared(finding: Finding) -> str | None:
    """Say how much of the group has no like record, if that is more than a few."""
    n1, compared = finding.sides[0].n, finding.controlled.group_compared
    if not finding.adjusted or compared is None or compared >= _MOST * n1:
        return None
    return f"Only {compared:,} of the group's {n1:,} records have like ones to be compared with."


def _some(terms: Sequence[Term]) -> str:
    more = [f"{len(terms) - _NAMED:,} more"] if len(terms) > _NAMED else []
    return enumerated([*(term["term"] for term in terms[:_NAMED]), *more])


def left_out_shares(finding: Finding) -> list[str]:
    """Give the share of each side that has no usable amount, unless neither lost any."""
    if not any(side.left_out > 0 for side in finding.sides):
        return []
    return [
        percent(side.left_out / ((side.left_out + side.n) or math.nan)) for side in finding.sides
    ]


def unused_amounts(finding: Finding, *, is_logged: bool) -> list[tuple[str, str]]:
    shares, why = (
        left_out_shares(finding),
        "unknown, or too low for --log" if is_logged else "unknown",
    )
    return [("left out", f"{' against '.join(shares)}, whose amount is {why}")] if shares else []


def received(finding: Finding, *, has_zeros: bool) -> list[tuple[str, str]]:
    shares = (percent(side.received / side.n) for side in finding.sides)
    return [("received any", " against ".join(shares))] if has_zeros else []


def clusters(finding: Finding, manifest: Manifest) -> list[tuple[str, str]]:
    if finding.clusters is None:
        return []
    if not manifest.cluster:
        return [("sample", counted(finding.clusters, "row"))]
    spread = f"they multiply the gap's variance by {finding.design_effect:.1f}"
    return [("clusters", f"{finding.clusters:,}; {spread}")]


def steps(
    finding: Finding, titles: Sequence[str], write: Callable[[Step], list[str]]
) -> list[Block]:
    """Tabulate the gap as each control is added. `write` gives a step's cells."""
    if not (finding.steps and finding.final.gap):
        return []
    cells = [[f"+ {x.control}" if x.control else "none", *write(x)] for x in finding.steps]
    return [Table(["controls, added in turn", *titles], cells)]


def coefficients(finding: Finding, scale: str) -> list[Block]:
    terms = finding.coefficients
    if not (terms and finding.final.gap):
        return []

    def cells(term: Term) -> list[str]:
        estimate, error = (
            "" if x is None else f"{x:,.0f}" if abs(x) >= 1e4 else f"{x:.5g}"
            for x in (term["estimate"], term["error"])
        )
        return [term["term"], estimate or term["role"], error]

    caption = f"In {scale}. The errors are the model's own; the group's robust one is "
    caption += f"{terms[0]['robust_error']:.5g}."
    if any(term["role"] == "withheld" for term in terms):
        caption += f" Those withheld could give the amount of under {limits.FEWEST_PEOPLE} people."
    if len(terms) > _COEFFICIENTS:
        caption += f" The table coefficients has all {len(terms):,}."
    rows = list(map(cells, terms[:_COEFFICIENTS]))
    return [Table(["term", "coefficient", "error"], rows, caption=caption)]
