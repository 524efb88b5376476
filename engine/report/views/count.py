"""The view of `count`: the first few contexts, and how to get them all."""

from faircube.engine.report.blocks import Line, Section, Table, View
from faircube.engine.report.closing import records_section
from faircube.engine.report.wording import counted
from faircube.engine.result.data import ResultData
from faircube.engine.settings.options import Output, Roles

_ROWS = 20
_GROUPS = 3


def view(data: ResultData, full: bool) -> View:
    about, top = data.manifest.about, data.manifest.section(Output).top
    most, findings = _ROWS if top is None else top + 1, data.tables["findings"]
    total = f"{counted(about.total, 'frequent context')}, counting everyone as one."
    sections, parts = [Section("", [Line(total, "strong")])], [("Contexts", findings)]
    numbers, groups = ["support"], []
    if "a1" in findings.collect_schema():
        numbers += ["a1", "n1", "a2", "n2"]
        groups = findings.filter(depth=0).select("protected", "reference").collect().rows()
        parts = []
    for group, reference in groups[:_GROUPS]:
        is_best = "best" in data.manifest.section(Roles).reference
        against = "the best treated" if is_best else about.words(reference)
        title = f"Group: {about.words(group)}. Reference: {against}."
        parts.append((title, findings.filter(protected=group)))
    for title, table in parts:
        rows = table.select("context", *numbers).head(most).collect().rows()
        cells = [[about.words(context), *(f"{n:,}" for n in counts)] for context, *counts in rows]
        sections.append(Section(title, [Table(["context", *numbers], cells)]))
    if most < about.total or len(groups) > _GROUPS:
        more = "These are the first rows. For all, add --output FILE or --format csv."
        sections.append(Section("", [more]))
    return View("Frequent contexts", [*sections, records_section(data.manifest)])
