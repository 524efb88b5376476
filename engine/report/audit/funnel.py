"""The view of `measure --stages`."""

import math
from collections.abc import Iterator

from faircube.engine.records.stages import OVERALL
from faircube.engine.report.audit import first_page, page, strata
from faircube.engine.report.audit.cards import card_of
from faircube.engine.report.audit.narrator import Narrator, strong
from faircube.engine.report.audit.rate_charts import bars
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import (
    Block,
    Bullets,
    Card,
    Charts,
    Line,
    Section,
    Table,
    View,
    marked_table,
)
from faircube.engine.report.charts import Chart
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import counted, enumerated, hint, ratio, versus
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import ADVERSE, AuditFindings, Findings
from faircube.engine.result.manifest import Manifest
from faircube.engine.result.sub_audits import sub_audit

# On a screen and on a page, at most so many of each.
_GROUPS, _CARDS, _CHARTS = (4, 20), (2, 20), 4
_METHOD = (
    "Each step is audited among those who reached it, and not advancing is adverse. The steps "
    "share one allowance for chance, and the whole funnel has its own.",
    "The steps' impact ratios multiply to about that of the whole funnel. A step's share of the "
    "gap is its part of the logarithm of that product. It describes these records, and has no "
    "interval.",
)
_LIMIT = (
    "A later step sees only those whom the earlier ones passed, so a gap there can also come "
    "from how they were picked."
)


def view(data: ResultData, full: bool) -> View:
    manifest, audits = data.manifest, {name: sub_audit(data, name) for name in data.manifest.audits}
    found = {name: AuditFindings(own).planned for name, own in audits.items()}
    overall = found[OVERALL].overall
    narrators = {name: page.narrating(own, full, len(overall)) for name, own in audits.items()}
    narrator, every = narrators[OVERALL], sum(found.values(), overall[:0])
    steps = every.overall.of_steps(*audits.keys() - {OVERALL})
    # Groups with something to report come first.
    told = {x.protected for x in steps.notable if x.significant or x.verdict in ADVERSE}
    groups = sorted(overall.judged, key=lambda x: not (x.protected in told or x.significant))
    shown = [(x, steps.of_groups(x.protected)) for x in groups[: _GROUPS[full]]]
    opening: list[Block] = [strong(x) for each in shown if (x := _where_it_sits(narrator, *each))]
    opening += [Bullets(narrator.terms())] if full else narrator.terms()
    by_step: list[Block] = [x for each in shown for x in _steps_table(narrator, *each)]
    if more := len(groups) - len(shown):
        by_step.append(
            f"The findings have {counted(more, 'more group')}{hint(' (--output)', full)}."
        )
    by_step += [Line(f"Not judged: {x}.", "warning") for x in manifest.about.unaudited]
    adverse = steps.having(*ADVERSE).by_verdict()[: _CARDS[full]]
    by_step += [card_of(narrators[str(x.step)], x) for x in adverse]
    sections = [Section("Overall", page.family(narrator, overall)), Section("By step", by_step)]
    for name, own in ((name, own) for name, own in found.items() if own.strata):
        section = strata.section(narrators[name], own.overall, own.strata)
        # Each step has a table, so a screen has no room for cards as well.
        blocks = [block for block in section.blocks if full or not isinstance(block, Card)]
        sections.append(Section(f"{section.title}: {name}", blocks))
    sections.append(Section("Who is in each step", _pools(manifest)))
    if full:
        drawn = [_chart(narrator, *each) for each in shown[:_CHARTS] if each[1]]
        sections.append(Section("The steps in pictures", [Charts(drawn)] if drawn else []))
        sections.append(first_page.planned(narrator, overall + steps, every, sums_up=False))
    method = [*_METHOD, *page.method(narrator)]
    return audit_view(manifest, full, "Audit of a funnel", opening, sections, method, [_LIMIT])


def _where_it_sits(narrator: Narrator, whole: Finding, steps: Findings) -> str | None:
    """Name the step that makes most of a gap. A noisy one is passed over, whatever its share."""
    level, who = narrator.judging.level, narrator.about.words(whole.protected)
    gaps = [x for x in steps if (x.significant if level else x.gap_share > 0)]
    gaps.sort(key=lambda x: math.inf if math.isnan(x.gap_share) else -x.gap_share)
    like, names = ", like for like" if narrator.about.controls else "", [str(x.step) for x in gaps]
    if not gaps:
        said = f"Where {who}{like}, the whole funnel shows a gap, but no one step does."
        return said if whole.significant else None
    (first, *others), share = names, gaps[0].gap_share
    if math.isnan(share):
        also = "" if whole.significant else ", though the whole funnel does not"
        verb = "the steps {} show" if others else "the step {} shows"
        return f"Where {who}{like}, {verb.format(enumerated(names))} a gap{also}."
    part = f"about {share:.0%} of the gap"
    if share > 0.5:
        part = "all of the gap" if share > 0.995 else f"most of the gap (about {share:.0%})"
    said = f"Where {who}{like}, the step {first} makes {part} in these records."
    return f"{said} There is also a gap at {enumerated(others)}." if others and level else said


def _steps_table(narrator: Narrator, whole: Finding, steps: Findings) -> Iterator[Block]:
    def cells(row: Finding) -> list[str]:
        step, pool = str(row.step), " v ".join(f"{side.n:,}" for side in row.sides)
        if not row.verdict:
            return [step, pool, "-", "-", "-", "too few"]
        impact = ratio(row.final.measures["impact"].value)
        share = "-" if math.isnan(row.gap_share) else f"{round(100 * row.gap_share)}%"
        return [step, pool, versus(*_advanced(row)), impact, share, marked(row)]

    if steps:
        best = f"{narrator.about.words(whole.protected)}, against the best treated at each step"
        yield f"{best if 'best' in narrator.roles.reference else narrator.who(whole)}:"
        judged = "like for like" if narrator.about.controls else "impact"
        header = ["step", "pool", "advanced", judged, "of gap", "verdict"]
        yield marked_table(header, list(map(cells, steps)))


def _advanced(row: Finding) -> list[float]:
    return [1 - side.rate if row.verdict else math.nan for side in row.sides]


def _pools(manifest: Manifest) -> list[Block]:
    lines = []
    for name, each in manifest.audits.items():
        pool, withdrew = each.records.used, each.records.set_aside.get("withdrew", 0)
        counts = pool + withdrew, withdrew, pool, pool - each.about.adverse_records
        lines.append([name, *(f"{n:,}" for n in counts)])
    caption = "Someone who withdrew still counts in each step that they passed."
    header = ["step", "reached", "withdrew", "pool", "advanced"]
    return [Table(header, lines, caption=caption if manifest.settings["withdrew"] else "")]


def _chart(narrator: Narrator, whole: Finding, steps: Findings) -> Chart:
    title = f"Who advances: {narrator.about.words(whole.protected)}"
    labels, rates = [str(x.step) for x in steps], list(map(_advanced, steps))
    return bars(title, labels, rates, "share of the pool that advanced")
