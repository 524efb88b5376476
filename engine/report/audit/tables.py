"""The tables of findings in view: an examiner's on a page, and a narrow one on a screen."""

from collections.abc import Sequence
from dataclasses import replace

from faircube.engine.report.audit import like_for_like
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import Block, Bullets, Table
from faircube.engine.report.labels import texts_by_column
from faircube.engine.report.wording import counted, p_phrase, some
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import Findings

# The most rows of a table in the appendix.
LISTED = 1000
VERDICTS = {
    "flagged": "Flagged: a gap against the group is shown to be past the threshold.",
    "lead": "Lead: a gap looks past the threshold, but that is not confirmed.",
    "inconclusive": "Inconclusive: these records cannot tell.",
    "within": "Within: any gap against the group is shown not to pass the threshold.",
}
_OF_ANY_GAP = VERDICTS | {
    "flagged": "Flagged: a gap against the group is shown.",
    "lead": "Lead: there looks to be a gap against the group, but that is not confirmed.",
    "within": "Within: any gap is not against the group.",
}
_MARKS = {
    "*": "* The gap itself is statistically significant; the verdict is about its size.",
    "†": "† It is the strongest flag, but is not shown to differ from its surroundings.",
}


def listed(narrator: Narrator, rows: Findings, most: int, subject: str = "group") -> list[Block]:
    """Tabulate the first findings, and count the rest. They must be in order, the worst first."""
    if not (shown := rows[:most]):
        return []
    table = examiners(narrator, shown) if narrator.full else narrator.table(shown, subject)
    blocks: list[Block] = [table if narrator.full else with_marks(narrator, table, shown)]
    if rest := rows[most:]:
        where = "in the appendix" if len(rows) <= LISTED else "in the case's findings"
        where = f", {where}" if narrator.full else f" (--show {narrator.manifest.detail_option})"
        leads = len(rest.having("lead"))
        tally = f"{len(rest.having('flagged')) or ('none' if rest[1:] else 'not')} flagged"
        tally += f" and {counted(leads, 'lead')}" * bool(leads)
        noun = "more group" if subject == "group" else "more comparison"
        blocks.append(f"And {counted(len(rest), noun)}, {tally}{where}.")
    return blocks


def unjudged(narrator: Narrator, rows: Findings) -> list[Block]:
    """Name the first few that have no verdict, in a line."""
    blocks, said = narrator.unjudged(rows[:LISTED]), list[Block]()
    for block in blocks:
        if isinstance(block, Bullets):
            said[-1] = f"{said[-1]} {some(block.items)}."
        else:
            said.append(block)
    return said


def with_marks(narrator: Narrator, table: Table, rows: Findings) -> Table:
    """Put each verdict's marks and cautions on a table of these findings."""
    read = list(rows)
    marks = [_verdict(narrator, x) for x in read]
    cells = [[*row[:-1], mark] for row, mark in zip(table.rows, marks, strict=True)]
    return replace(table, rows=cells, caption=" ".join(_marks(marks, read)))


def examiners(narrator: Narrator, rows: Findings) -> Table:
    """Give each finding's counts, gaps, interval, p and verdict."""
    read = narrator.read(rows)
    # The figures of a handful of people would give them away.
    shown = [x for x in read if x.verdict or x.measure]
    names, key = narrator.columns(shown)
    each = {x.id: narrator.figures(x) | {"p value": _p(narrator, x)} for x in shown}
    names = [x for x in (*names, "p value") if any(own.get(x, "-") != "-" for own in each.values())]
    marks = [_verdict(narrator, x) + narrator.mark(x) for x in read]
    cells = [
        [_compared(narrator, x), *(each.get(x.id, {}).get(name, "-") for name in names), mark]
        for x, mark in zip(read, marks, strict=True)
    ]
    key += ["The p value tests whether there is any gap."] * ("p value" in names)
    caption = " ".join([*key, *verdict_key(narrator, marks), *_marks(marks, read)])
    quoted = [at for at, name in enumerate(names, start=1) if name in narrator.quoted]
    header = ["group, against its reference", *names, "verdict"]
    return Table(header, cells, 1, caption, max(quoted, default=len(header)))


def _p(narrator: Narrator, finding: Finding) -> str:
    p = finding.final.p
    if not (narrator.judging.level and p >= 0):
        return "-"
    return p_phrase(p, finding.rounded).removeprefix("p ").removeprefix("= ")


def _compared(narrator: Narrator, finding: Finding) -> str:
    step = f"{finding.step}: " if finding.step else ""
    if narrator.manifest.variant in ("benchmark", "probability"):
        return narrator.subject(finding)
    group, reference = map(narrator.about.words, (finding.protected, finding.reference))
    columns = [*texts_by_column(finding.protected)]
    if len(columns) == 1 and narrator.labels.bare(group, columns[0]) != group:
        reference = narrator.labels.bare(reference, columns[0])
    return f"{step}{group}, against {reference}{narrator.where(finding)}"


def _verdict(narrator: Narrator, finding: Finding) -> str:
    if not (finding.verdict or finding.measure or finding.caution):
        return "too few"
    is_strongest = finding.id in narrator.about.strongest
    return marked(finding) + "†" * is_strongest + "‡" * bool(finding.caution)


def _marks(verdicts: Sequence[str], rows: Sequence[Finding]) -> list[str]:
    """Explain each mark. A caution is spelled out, as the figures should not be quoted alone."""
    used = " ".join(verdicts)
    cautions = [
        *{x.caution: like_for_like.caution(x, in_general=True) for x in rows if x.caution}.values()
    ]
    start = "‡ One of these holds. " if len(cautions) > 1 else "‡ "
    marks = [said for mark, said in _MARKS.items() if mark in used]
    return marks + [start + " ".join(cautions)] * bool(cautions)


def verdict_key(narrator: Narrator, verdicts: Sequence[str]) -> list[str]:
    """Say what those verdicts mean."""
    if not narrator.judging.level:
        return ["The verdicts describe these records, and do not allow for chance."]
    manifest, used, more = narrator.manifest, " ".join(verdicts), []
    is_any = manifest.variant == "benchmark" or not narrator.reader.has_threshold
    key, way = _OF_ANY_GAP if is_any else VERDICTS, "against the group"
    if any(name.endswith("_max") for name in manifest.thresholds):
        way = "either way"
    elif narrator.roles.errors == "false-favourable" and not manifest.lets_off:
        # An early case, which flagged the group that got more of them.
        way = "in the group's favour"
        more = ["Fewer of these errors harm a group, and no verdict here is about that."]
    return [x.replace("against the group", way) for k, x in key.items() if k in used] + more
