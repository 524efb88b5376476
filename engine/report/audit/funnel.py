"""The view of `measure --stages`."""

import math
from collections.abc import Iterator

from faircube.engine.records.stages import OVERALL
from faircube.engine.report.audit import page, strata, tables
from faircube.engine.report.audit.cards import card_of
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.audit.rate_charts import bars
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import Block, Charts, Section, Table, View, appendix
from faircube.engine.report.charts import Chart
from faircube.engine.report.wording import counted, enumerated, hint, ratio, versus
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import ADVERSE, Findings
from faircube.engine.result.manifest import Manifest
from faircube.engine.result.sub_audits import sub_audit

# On a screen and on a page, at most so many of each.
_GROUPS, _CARDS, _CHARTS = (2, 100), (2, 20), 4
_TOLD, _ROWS = 2, 14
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
    manifest, names = data.manifest, sorted(data.manifest.audits, key=lambda x: x != OVERALL)
    parts = {x: page.part_of(sub_audit(data, x), full, x if x != OVERALL else "") for x in names}
    narrator, overall = parts[OVERALL].narrator, parts[OVERALL].found.planned.overall
    every = sum((x.found.planned for x in parts.values()), overall[:0])
    steps = every.overall.of_steps(*names[1:])
    # Groups with something to report come first.
    told = {x.protected for x in steps.notable if x.significant or x.verdict in ADVERSE}
    groups = sorted(overall.judged, key=lambda x: not (x.protected in told or x.significant))
    each = [(x, steps.of_groups(x.protected)) for x in groups]
    said = " ".join(filter(None, (_where_it_sits(narrator, *x) for x in each[:_TOLD])))
    is_whole = full or manifest.shows_detail
    most = _GROUPS[is_whole]
    by_step: list[Block] = [x for one in each[:most] for x in _steps_table(narrator, *one)]
    if rest := each[most:]:
        flagged = sum(bool(own.having("flagged")) for _, own in rest)
        more = f"And {counted(len(rest), 'more group')}, {flagged or 'none'} flagged at a step"
        by_step.append(f"{more}, in the findings{hint(' (--show all)', is_whole)}.")
    rows = (overall + steps).by_verdict()
    figures = tables.listed(narrator, rows, _ROWS) if full else []
    if not full and len(overall) > 1:
        figures = tables.listed(narrator, overall.tested.by_verdict(), 2 * most)
    shown = [
        Section("The figures" * full, [*figures, *tables.unjudged(narrator, overall.untested)]),
        Section("By step", by_step, in_appendix=full and len(each) > _CHARTS),
    ]
    adverse = steps.having(*ADVERSE).by_verdict()[: _CARDS[full]]
    cut = tables.listed(narrator, rows, tables.LISTED) if full and len(rows) > _ROWS else []
    detail = [
        Section("Every group and step", cut),
        Section("Overall", page.family(narrator, overall)),
        Section("Each step", [card_of(parts[str(x.step)].narrator, x) for x in adverse]),
    ]
    for name, part in parts.items():
        if by := part.found.planned.strata:
            section = strata.section(part.narrator, part.found.planned.overall, by)
            detail.append(Section(f"{section.title}: {name}", section.blocks))
    detail.append(Section("Who is in each step", _pools(manifest)))
    drawn = [_chart(narrator, *x) for x in each[:_CHARTS] if x[1] and full]
    detail.append(Section("The steps in pictures", [Charts(drawn[1:])] if drawn[1:] else []))
    return page.whole_view(
        manifest,
        list(parts.values()),
        "Audit of a funnel",
        narrator.terms(),
        [*shown, *appendix(detail)],
        said=[said] if said else [],
        method=_METHOD,
        limits=[_LIMIT],
        picture=drawn[0] if drawn else None,
    )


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
        judged = "like for like" if narrator.about.controls else "impact ratio"
        header = ["step", "pool", "advanced", judged, "of gap", "verdict"]
        yield tables.with_marks(narrator, Table(header, list(map(cells, steps))), steps)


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
