"""The view of --errors both: one answer, and then each kind's own sections."""

from dataclasses import replace

from faircube.engine.report.audit import page
from faircube.engine.report.blocks import Section, View
from faircube.engine.report.closing import records_section
from faircube.engine.result.data import ResultData
from faircube.engine.result.sub_audits import sub_audit

_APART = (
    "Each kind of error is audited on the records that could have it, as a family of tests of its "
    "own. So the chance of a false flag in either is up to twice that in one."
)


def view(data: ResultData, full: bool) -> View:
    audits = data.manifest.audits
    parts = [page.part_of(sub_audit(data, x), full, f"{x} errors") for x in audits]
    sections = []
    for part in parts:
        ledger = records_section(part.narrator.manifest).blocks[:1]
        for own in [*page.sections(part), Section("Records", ledger, in_appendix=True)]:
            title = ": ".join(filter(None, [part.name.capitalize(), own.title]))
            sections.append(replace(own, title=title))
    each = [part.narrator.terms() for part in parts]
    terms = [
        x
        if x.startswith("Error") or all(x in own for own in each)
        else x.replace(": ", f" ({kind}): ", 1)
        for kind, own in zip(audits, each, strict=True)
        for x in own
    ]
    terms = [*dict.fromkeys(terms)]
    title = parts[0].narrator.title
    return page.whole_view(data.manifest, parts, title, terms, sections, limits=[_APART])
