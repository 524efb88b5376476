"""The tables of a report's first page: every planned comparison, and then the headlines."""

from faircube.engine.report.audit.narrator import Figures, Narrator
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.audit.search import SearchView
from faircube.engine.report.blocks import Block, Section, Table
from faircube.engine.report.labels import texts_by_column
from faircube.engine.report.wording import counted
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import Findings

_LISTED, _HEADLINES = 100, 5
_HEADLINE = "A headline is a part of the records whose gap stands out."
VERDICTS = {
    "flagged": "Flagged: a gap against the group is shown to be past the threshold.",
    "lead": "Lead: a gap looks past the threshold, but that is not confirmed.",
    "inconclusive": "Inconclusive: these records cannot tell.",
    "within": "Within: any gap against the group is shown not to pass the threshold.",
}
_MARKS = {
    "*": "* The gap itself is statistically significant; the verdict is about its size.",
    "†": "† It is the strongest flag, but is not shown to differ from its surroundings.",
    "‡": "‡ Its figures come with a caution, and should not be quoted without its detail.",
}


def planned(
    narrator: Narrator, rows: Findings, every: Findings, *, sums_up: bool = True
) -> Section:
    """List some of `every` planned finding. The others are strata, with a table of their own."""
    blocks = _table(narrator, rows[:_LISTED])
    if len(rows) > _LISTED:
        blocks.append(f"The first {_LISTED} of {len(rows):,}; the findings have all.")
    if strata := len(every) - len(rows):
        blocks.append(f"Within strata, after this page: {counted(strata, 'more comparison')}.")
    if sums_up:
        said = narrator.summary(every) if every.tested else ["No group was large enough to judge."]
        blocks += [" ".join(filter(None, said))] if any(said) else []
    return Section("Planned comparisons", blocks, in_front=True)


def headlines(view: SearchView) -> Section:
    said, leads, rows = view.outcome(), view.search.leads, view.found.headlines
    if leads and not rows:
        said += f" There {'is' if leads == 1 else 'are'} {counted(leads, 'lead')}, not confirmed."
    note = "A headline was picked for its gap, which may therefore be somewhat overstated."
    table = _table(view.narrator, rows[:_HEADLINES], note, of_search=True)
    return Section("Headlines", [f"{_HEADLINE} {said}", *table], in_front=True)


def _table(
    narrator: Narrator, rows: Findings, note: str = "", *, of_search: bool = False
) -> list[Block]:
    if not narrator.sides:
        return [narrator.table(rows.judged, "group")] if rows.judged else []
    if not (read := list(rows if of_search else rows.with_slift_limits())):
        return []
    # The figures of a handful of people would give them away.
    each = [narrator.figures(x) if x.verdict or x.measure else Figures() for x in read]
    measures = {x.measure: x.meaning for x in each if x.measure}
    is_like = bool(narrator.about.controls) or any(x.held for x in read)
    one = "ratio" if len(measures) > 1 else next(iter(measures), "gap")
    pairs = [("group, against its reference", [_compared(narrator, x) for x in read])]
    pairs += [("measure", [x.measure for x in each])] if len(measures) > 1 else []
    left, sizes = len(pairs), [" v ".join(f"{side.n:,}" for side in x.sides) for x in read]
    pairs += [
        (narrator.labels.terms.get("records", "records"), sizes),
        (narrator.sides, [x.sides for x in each]),
        (f"raw {one}" if is_like else one, [x.raw for x in each]),
    ]
    if is_like:
        compared = [f"{x.controlled.records_compared:,}" if x.adjusted else "-" for x in read]
        pairs += [("like for like", [x.like for x in each]), ("records compared", compared)]
    marks = [_verdict(narrator, x) for x in read]
    header, cells = zip(*pairs, ("verdict", marks), strict=True)
    key = " ".join(filter(None, [*measures.values(), *_key(narrator, marks), note]))
    bold = left + 2 + is_like
    return [Table(header, list(zip(*cells, strict=True)), left, key, bold)]


def _compared(narrator: Narrator, finding: Finding) -> str:
    group, reference = map(narrator.about.words, (finding.protected, finding.reference))
    columns = [*texts_by_column(finding.protected)]
    if len(columns) == 1 and narrator.labels.bare(group, columns[0]) != group:
        reference = narrator.labels.bare(reference, columns[0])
    step = f"{finding.step}: " if finding.step else ""
    return f"{step}{group}, against {reference}{narrator.where(finding)}"


def _verdict(narrator: Narrator, finding: Finding) -> str:
    if not finding.verdict:
        return "none" if finding.measure or finding.caution else "too few"
    is_strongest = finding.id in narrator.about.strongest
    return marked(finding) + "†" * is_strongest + "‡" * bool(finding.caution)


def _key(narrator: Narrator, verdicts: list[str]) -> list[str]:
    used = " ".join(verdicts)
    marks = [said for mark, said in _MARKS.items() if mark in used]
    if not narrator.judging.level:
        return ["The verdicts describe these records, and do not allow for chance.", *marks]
    key = VERDICTS
    if any(name.endswith("_max") for name in narrator.manifest.thresholds):
        key = {name: said.replace("against the group", "either way") for name, said in key.items()}
    elif narrator.roles.errors == "false-favourable" and not narrator.manifest.lets_off:
        # An early case, which flagged the group that got more of them.
        key = {
            name: said.replace("against the group", "in the group's favour")
            for name, said in key.items()
        }
        marks.append("Fewer of these errors harm a group, and no verdict here is about that.")
    return [*(said for verdict, said in key.items() if verdict in used), *marks]
