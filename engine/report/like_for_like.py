"""What is said of controls and clusters, whether the outcome is a decision or a number."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from faircube.engine import limits
from faircube.engine.regression.effects import LEAST_CLUSTERS
from faircube.engine.report.blocks import Block, Line, Table
from faircube.engine.report.labels import Labels
from faircube.engine.report.wording import Row, counted, enumerated, percent, repeats_warning
from faircube.engine.result.manifest import Manifest

_NAMED, _COEFFICIENTS = 4, 40
_NOISE = 0.05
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
    "flexible_fit": "That is not confirmed when each number is also cut into bands: a straight "
    "line may misjudge a control, as it does a cut-off.",
    "may_hide_gap": "With straight lines its size is within the threshold. That is not confirmed "
    "when each number is also cut into bands: a line that misjudges a control can hide a gap.",
    "skewed": "That is not confirmed once the skew of the amounts and the size of the smaller side "
    "are allowed for.",
    "lopsided": "Far more of one side is left out than of the other, so this holds only for the "
    "records that have an amount, and nothing is confirmed or ruled out for the rest.",
    "mixed_bases": "These amounts are on different bases, so only each stratum has a verdict.",
}
WITHHELD = f"Its figures are withheld, as a side has under {limits.FEWEST_PEOPLE} people."
CLUSTERS = (
    "Errors come from the jackknife over clusters, with Student's t on as many degrees of freedom "
    "as the clusters' sizes allow. They are never smaller than for independent records."
)
_BY_STRATA = "by strata (Mantel-Haenszel)"


def warnings(manifest: Manifest) -> list[Block]:
    repeated = manifest.about.repeated
    return [Line(repeats_warning(repeated), "warning")] if repeated else []


def held_constant(manifest: Manifest) -> list[str]:
    about, cluster = manifest.about, manifest.settings.get("cluster")
    named = Labels.of(manifest.heading.label).column
    lines = [f"Related records: those with the same {cluster}"] if cluster else []
    if about.controls:
        how = _BY_STRATA if about.estimator == "strata" else "by regression"
        why = f", as {about.why}" if about.why else ""
        lines[:0] = [
            f"Held constant: {', '.join(map(named, about.controls))}",
            f"Method: {how}{why}",
        ]
    banded = [name for name in about.controls if isinstance(manifest.bands.get(name), list)]
    if banded and about.estimator == "strata":
        lines.append(
            f"In bands, within which records still differ: {', '.join(map(named, banded))}"
        )
    return lines


def lead(row: Row, raw: str, like: str) -> str | None:
    """The whole like-for-like result in one sentence. `raw` and `like` are the two gaps."""
    if row.get("controlled_gap") is None or row["caution"] == "too_few_comparable":
        return None
    n, compared, before = row["n1"] + row["n2"], row["records_compared"], row["compared_gap"]
    # This sentence is the one that gets quoted, so it carries any doubt with it.
    doubt = ", not confirmed" if row["caution"] and not row["gap_shown"] else ""
    parts = [f"Raw gap {raw}", f"like for like {like}{doubt}"]
    # Two gaps that are both noise have no share worth telling.
    if before and min(row["p_gap"] or 0, row["controlled_p"] or 0) <= _NOISE:
        share, among = 1 - row["controlled_gap"] / before, "it" if compared == n else "their gap"
        effect = f"explain about {share:.0%} of {among}"
        if abs(share) < 0.005:
            effect = f"explain none of {among}"
        elif not 0 < share <= 1:
            effect = f"widen {among}" if share < 0 else f"turn {among} round"
        parts.insert(2, f"the controls {effect}")
    records = f"all {n:,} records" if compared == n else f"{compared:,} of {n:,} records"
    parts.insert(len(parts) if compared == n else 2, f"{records} compared")
    return f"{'; '.join(parts)}."


def emphasised(sentence: str, full: bool, unit: str = "") -> list[Block]:
    """A `lead`. On a page only the controlled figure is bold, as that is the one to quote."""
    if not full:
        return [Line(sentence, "strong")]
    raw, like, *rest = sentence.split("; ")
    gap = re.sub(r"like for like ([^ ,]+)", rf"\1{unit}", like)
    return [Line(f"Like for like, the gap is {gap}.", "strong"), "; ".join([raw, *rest])]


def caution(row: Row) -> str | None:
    if not row.get("caution"):
        return None
    failed = (x["control"] for x in row.get("steps") or () if x["gap"] is None and x["control"])
    culprit = (
        next(failed, None) if row.get("steps") and row["steps"][0]["gap"] is not None else None
    )
    if row["caution"] == "controls_decide" and "mean1" in row:
        # The steps of an amount do not show which control made the fit exact.
        culprit = None
    return _CAUTIONS[row["caution"]].format(f" once {culprit} is added" if culprit else "")


def left_out(row: Row) -> list[str]:
    """The records and the terms that a regression did without."""
    terms, n = row.get("coefficients") or [], row["n1"] + row["n2"]
    decided = [term for term in terms if term["role"] == "decides"]
    sentences = []
    if lost := n - row["records_compared"]:
        causes = (
            ["a control's number is unknown"] if lost > sum(x["records"] for x in decided) else []
        )
        if decided:
            causes.append(f"every case had the same decision where {_some(decided)}")
        sentences.append(
            f"Like for like leaves out {counted(lost, 'record')} ({percent(lost / n)}), as "
            f"{', or '.join(causes)}."
        )
    is_fitted = row["controlled_gap"] is not None
    if is_fitted and (dropped := [term for term in terms if term["role"] == "collinear"]):
        sentences.append(f"Dropped, as the other terms already hold them: {_some(dropped)}.")
    sizes = Counter(term["control"] for term in terms)
    idle = [x["control"] for x in terms if x["role"] == "base" and sizes[x["control"]] == 1]
    if is_fitted and idle:
        sentences.append(
            f"Nothing is held constant by {enumerated(idle)}: it is the same, or unknown, in every "
            "record compared."
        )
    return sentences


def _some(terms: Sequence[Row]) -> str:
    more = [f"{len(terms) - _NAMED:,} more"] if len(terms) > _NAMED else []
    return enumerated([*(term["term"] for term in terms[:_NAMED]), *more])


def left_out_shares(row: Row) -> list[str]:
    """Give the share of each side that has no usable amount, unless neither lost any."""
    counts = [(row.get(f"left_out{side}") or 0, row[f"n{side}"]) for side in "12"]
    return [percent(lost / (lost + n)) for lost, n in counts] if any(x for x, _ in counts) else []


def unused_amounts(row: Row, *, is_logged: bool) -> list[tuple[str, str]]:
    shares, why = left_out_shares(row), "unknown, or not above 0" if is_logged else "unknown"
    return [("left out", f"{' against '.join(shares)}, whose amount is {why}")] if shares else []


def clusters(row: Row) -> list[tuple[str, str]]:
    if row.get("clusters") is None:
        return []
    spread = f"they multiply the gap's variance by {row['design_effect']:.1f}"
    return [("clusters", f"{row['clusters']:,}; {spread}")]


def steps(row: Row, columns: dict[str, tuple[str, Callable[[float], str]]]) -> list[Block]:
    """`columns` has the title of each column of the steps, and how to write its values."""
    if not row.get("steps") or row["controlled_gap"] is None:
        return []
    cells = [
        [
            f"+ {step['control']}" if step["control"] else "none",
            *("-" if step[x] is None else write(step[x]) for x, (_, write) in columns.items()),
        ]
        for step in row["steps"]
    ]
    return [Table(["controls, added in turn", *(title for title, _ in columns.values())], cells)]


def coefficients(row: Row, scale: str) -> list[Block]:
    terms = row.get("coefficients") or []
    if not terms or row["controlled_gap"] is None:
        return []

    def cells(term: Row) -> list[str]:
        numbers = (term[name] for name in ("estimate", "error"))
        estimate, error = (
            "" if x is None else f"{x:,.0f}" if abs(x) >= 1e4 else f"{x:.5g}" for x in numbers
        )
        return [term["term"], estimate or term["role"], error]

    caption = f"In {scale}. The errors are the model's own; the group's robust one is "
    caption += f"{terms[0]['robust_error']:.5g}."
    if any(term["role"] == "withheld" for term in terms):
        caption += f" Those withheld would give the amount of under {limits.FEWEST_PEOPLE} people."
    if len(terms) > _COEFFICIENTS:
        caption += f" The table coefficients has all {len(terms):,}."
    rows = list(map(cells, terms[:_COEFFICIENTS]))
    return [Table(["term", "coefficient", "error"], rows, caption=caption)]
