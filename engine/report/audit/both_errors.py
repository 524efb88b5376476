"""The view of --errors both: each kind's own view, under one ledger."""

from dataclasses import replace

from faircube.engine.report.audit import page
from faircube.engine.report.audit.search import LIMIT
from faircube.engine.report.blocks import Block, Bullets, Line, Section, View
from faircube.engine.report.closing import CLOSING, audit_view, records_section
from faircube.engine.report.wording import counted
from faircube.engine.result.data import ResultData
from faircube.engine.result.findings import VERDICTS, AuditFindings
from faircube.engine.result.sub_audits import sub_audit

_APART = (
    "Each kind of error is audited on the records that could have it, as a family of tests of its "
    "own. So the chance of a false flag in either is up to twice that in one."
)


def view(data: ResultData, full: bool) -> View:
    manifest = data.manifest
    # What every view has is said once, for the whole.
    frame = audit_view(manifest, full, "", [], [])
    shared = {section.title for section in frame.sections} - {"", "Summary"} | {"Method"}
    repeated = [
        CLOSING,
        *(x for each in frame.sections if each.title in ("", "Summary") for x in each.blocks),
    ]
    opening: list[Block] = [_tally(data, errors) for errors in manifest.audits]
    opening += [Line(f"Not judged: {x}.", "warning") for x in manifest.about.unaudited]
    title, sections, method = "", [], [_APART]
    for errors in manifest.audits:
        own = sub_audit(data, errors)
        one = page.view(replace(own, manifest=replace(own.manifest, notes=[])), full)
        title, name = one.title, f"{errors.capitalize()} errors"
        for section in one.sections:
            blocks = [block for block in section.blocks if block not in repeated]
            if section.title == "Method":
                lines = (x for each in blocks if isinstance(each, Bullets) for x in each.items)
                method += (f"{name}: {line}" for line in lines)
            elif section.title not in shared:
                titled = ": ".join(filter(None, [name, section.title]))
                sections.append(replace(section, title=titled, blocks=blocks))
        sections.append(Section(f"{name}: Records", records_section(own.manifest).blocks[:1]))
    limits = [LIMIT] if any(kind.about.search for kind in manifest.audits.values()) else []
    return audit_view(manifest, full, title, opening, sections, method, limits)


def _tally(data: ResultData, errors: str) -> str:
    own = sub_audit(data, errors)
    about, planned = own.manifest.about, AuditFindings(own).planned
    sizes = {x: len(planned.having(x)) for x in VERDICTS} | {
        "with no verdict": len(planned.unjudged)
    }
    each = [f"{n:,} {verdict}" for verdict, n in sizes.items() if n]
    said = f"{errors.capitalize()} errors: {counted(len(planned), 'planned comparison')}"
    found = f"; {counted(about.search.flagged, 'flag')} in the search" if about.search else ""
    return f"{said} ({', '.join(each)}){found}."
