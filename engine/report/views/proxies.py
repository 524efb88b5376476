"""The view of `proxies`."""

from faircube.engine.report.blocks import Block, Card, Section, Table, View
from faircube.engine.report.closing import records_section
from faircube.engine.report.wording import percent, versus
from faircube.engine.result.data import ResultData

_TERMS = (
    "Gives away: the share of uncertainty about the group that a column removes, on held-out "
    "records.",
    "beta1: the share of the group that has the item. beta2: the share of those with the item "
    "that is in the group.",
)


def view(data: ResultData, full: bool) -> View:
    about, rows, sections = data.manifest.about, data.table(), [Section("", _TERMS)]
    header = ["item", "beta1", "beta2", *(["adverse"] if about.adverse else [])]
    for label in about.axes:
        blocks: list[Block] = []
        for items in rows.filter(protected=label).partition_by("columns", maintain_order=True):
            cells = [
                [
                    f"{about.words(row['proxy'])} -> {row['group']}",
                    f"{row['beta1']:.2f}",
                    f"{row['beta2']:.2f}",
                    versus(row["rate"], row["other_rate"]),
                ][: len(header)]
                for row in items.iter_rows(named=True)
            ]
            subject = f"{items['columns'][0]}: gives away {percent(items['held_out'][0])}"
            blocks.append(Card(subject=subject, blocks=[Table(header, cells)]))
        blocks = blocks or ["No column gives away as much as 1%."]
        sections.append(Section(f"Proxies of {label}", blocks))
    return View("Proxies", [*sections, records_section(data.manifest)])
