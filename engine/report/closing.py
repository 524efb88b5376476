"""What every view has: the ledger and, in full, the scope, method, limits and provenance."""

import re
from collections.abc import Sequence
from dataclasses import replace

from faircube.engine.records.ledger import REASONS
from faircube.engine.report.blocks import Block, Bullets, Line, Section, Table, View
from faircube.engine.report.provenance import provenance, without_folders
from faircube.engine.report.scope import PLAIN_REASONS, scope_section
from faircube.engine.result.manifest import Manifest

CLOSING = Line("A disparity is not a legal finding, and no finding is not a clearance.", "aside")
_ASSOCIATION = "The tests show association. Something that is not in the data can explain a gap."
_MOST = 20
_ADVICE = re.compile(r"^--[a-z-]+: | \(set them with --bins\)|(?<=\. )[A-Z][^.]* --[a-z][^.]*\.$")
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
) -> View:
    """The view of a result that can be saved as a case. Its `opening` can be empty."""
    ledger = records_section(manifest, full)
    if not full:
        return View(title, [Section("", opening), *sections, ledger, Section("", [CLOSING])])
    if manifest.is_partial:
        left_out = "This holds only some of the audit's findings, as not all were asked for."
        opening = [*opening, Line(left_out, "warning")]
    # A report's reader has no use for advice on options.
    notes = [without_folders(_ADVICE.sub("", x), manifest)[:600] for x in manifest.notes[:_MOST]]
    cluster = manifest.cluster
    units = f"Records with different values of {cluster}" if cluster else "Records"
    limits = [
        CLOSING.text,
        _ASSOCIATION,
        f"{units} are taken to be independent of each other.",
        *limits,
    ]
    closing = [
        Section("Method", [Bullets([*method, *notes])] if method or notes else []),
        Section("Limits", [Bullets(limits)]),
        Section("How to check it", provenance(manifest) if manifest.saved else []),
    ]
    front = [x for x in sections if x.in_front]
    front = [scope_section(manifest), Section("Summary", opening, in_front=True), *front]
    last = max(at for at, section in enumerate(front) if section.blocks or not at)
    front[last] = replace(front[last], blocks=[*front[last].blocks, CLOSING])
    rest = [x for x in sections if not x.in_front]
    return View(title, [*front, *rest, ledger, *closing], byline(manifest))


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
