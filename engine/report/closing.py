"""The frame of every audit's view: a first page, the ledger, the limits and the appendix."""

from collections.abc import Sequence
from dataclasses import replace

from faircube.engine.records.ledger import REASONS
from faircube.engine.report import notes
from faircube.engine.report.blocks import (
    Beside,
    Block,
    Bullets,
    Charts,
    Facts,
    Line,
    Section,
    Table,
    View,
    appendix,
)
from faircube.engine.report.charts import Chart
from faircube.engine.report.provenance import provenance
from faircube.engine.report.scope import PLAIN_REASONS, scope
from faircube.engine.report.wording import counted
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.bundled import bundled_notes

CLOSING = Line("A disparity is not a legal finding, and finding none is not a clearance.", "aside")
_ASSOCIATION = "The tests show association. Something that is not in the data can explain a gap."
_CAUTIONS = 4
_WEIGHTS = {
    "counts": "{} was taken as a count of independent records, and not as a survey's weight.",
    "survey": "{} was taken as a survey's weight: counts are weighted, and tests go by the sample.",
    "either": "{} may hold counts or a survey's weights, so a verdict is given only if both agree. "
    "--weight-kind settles it.",
}


def audit_view(
    manifest: Manifest,
    full: bool,
    title: str,
    opening: Sequence[Block],
    sections: Sequence[Section],
    method: Sequence[str] = (),
    limits: Sequence[str] = (),
    *,
    terms: Sequence[str] = (),
    picture: Chart | None = None,
    picks: bool = True,
) -> View:
    """Frame the view of a result that can be saved as a case.

    Its `opening` is the answer, and its `terms` say what was asked, each as "Name: value". With no
    `picture`, it `picks` the first of its charts for the first page.
    """
    ledger = records_section(manifest, full)
    if not full:
        closing: list[Block] = [*terms, *(f"Records: {x}" for x in ledger.blocks[:1])]
        closing += ledger.blocks[1:]
        if any(x.in_appendix and x.blocks for x in sections):
            more = "For the detail: " + f"--show {manifest.detail_option}, or " * (
                "show" in manifest.settings
            )
            more += "the report that --save DIR writes."
            closing += [Line(more, "aside")] * (not manifest.shows_detail)
        return View(title, [Section("", opening), *sections, Section("", [*closing, CLOSING])])
    warnings = list(bundled_notes(manifest.settings["source"]))
    if manifest.is_partial:
        warnings.append("This holds only some of the audit's findings, as not all were asked for.")
    cautions = notes.cautions(manifest)
    if n := len(cautions[_CAUTIONS:]):
        cautions[_CAUTIONS:] = [f"The appendix has {counted(n, 'more note')}."]
    found = [*(Line(x, "warning") for x in warnings), *opening]
    found += [Line(" ".join(cautions), "warning")] if cautions else []
    drawn = [x for each in sections for x in each.blocks if isinstance(x, Charts) and x.charts]
    if drawn and picks and not picture:
        picture, *others = drawn[0].charts
        rest = [Charts(others)] if others else []
        sections = [
            replace(x, blocks=[z for y in x.blocks for z in (rest if y is drawn[0] else [y])])
            for x in sections
        ]
    parts = (term.partition(": ") for term in terms)
    asked = Facts([*scope(manifest), *((a, b) if b else ("note", a) for a, _, b in parts)])
    cluster = manifest.cluster
    units = f"Records with different values of {cluster}" if cluster else "Records"
    limits = [_ASSOCIATION, f"{units} are taken to be independent of each other.", *limits]
    front = [
        Section("What was found", found, in_front=True),
        *(x for x in sections if x.in_front),
        Section("", [Beside(picture, [asked]) if picture else asked, CLOSING], in_front=True),
    ]
    checking = [
        ledger,
        Section("Method", [Bullets(method)] if method else []),
        Section("Notes", [Bullets(notes.for_report(manifest))] if manifest.notes else []),
        Section("How to check it", provenance(manifest) if manifest.saved else []),
    ]
    body = [*(x for x in sections if not x.in_front), Section("Limits", [Bullets(limits)])]
    return View(title, [*front, *body, *appendix(checking)], byline(manifest))


def records_section(manifest: Manifest, full: bool = False) -> Section:
    if (ledger := manifest.records) is None:
        return Section("", [])
    blocks: list[Block] = [f"{ledger.in_words(PLAIN_REASONS if full else REASONS)}."]
    if full and ledger.used < ledger.read:
        aside = [[PLAIN_REASONS[why], f"{n:,}"] for why, n in ledger.set_aside.items() if n]
        blocks.append(Table(["set aside", "records"], aside))
    if unknown := [f"{name} for {n:,}" for name, n in ledger.unknown_groups.items() if n]:
        blocks.append(f"Unknown, and so on neither side: {'; '.join(unknown)}.")
    if weight := manifest.settings.get("weight"):
        blocks.append(_WEIGHTS[manifest.chosen.weight_kind].format(weight))
    return Section("Records", blocks)


def byline(manifest: Manifest) -> str:
    parts = [manifest.heading.author, manifest.saved[:10], f"faircube {manifest.faircube}"]
    return " · ".join(filter(None, parts))
