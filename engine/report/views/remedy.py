"""What `explain --remedy` says of its plan."""

import polars as pl

from faircube.engine.records.binning import IDENTIFIER_NAME
from faircube.engine.report.audit.page import narrator_of
from faircube.engine.report.blocks import Block, Facts, Section, Table
from faircube.engine.report.wording import Row, counted, in_units, percent, some
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding

_LISTED = 10
_PROPOSAL = {
    "lower": "A plan is a proposal for review. A raise that is given by sex, or by any protected "
    "group, alone may itself be unlawful.",
    "higher": "A plan is a proposal for review, and not a finding that anyone is owed a refund.",
}


def _cell(value: object) -> str:
    if isinstance(value, float):
        return in_units(value, abs(value), 0)
    return "unknown" if value is None else str(value)


def sections(data: ResultData, row: Row) -> list[Section]:
    assert data.subject
    narrator, figures, about = narrator_of(data.subject), data.manifest.figures, data.subject.about
    finding, worse = Finding.of(row, about), str(narrator.roles.worse)
    before, after = (narrator.gap(finding, figures[f"gap_{x}"]) for x in ("before", "after"))
    after = "none" if abs(figures["gap_after"]) < 1e-5 * abs(figures["gap_before"]) else after
    noun, cost = "raise" if worse == "lower" else "refund", figures["cost"]
    entries = [
        ("gap", f"{before} before, and {after} after, refitted with the same terms"),
        (
            "cost",
            (in_units(cost, cost, 0) if cost else "0")
            + " in the first year" * bool(about.rate_unit),
        ),
        (f"{noun}s", f"{figures['adjusted']:,.0f} of the group's {finding.sides[0].n:,}"),
        ("fit", f"R² = {figures.get('r_squared', 1):.2f}"),
    ]
    if figures["adjusted"] and "level" in figures:
        entries[2] = (
            entries[2][0],
            f"{entries[2][1]}, each to within {percent(figures['level'])} of expected",
        )
    blocks: list[Block] = [Facts(entries)]
    if not finding.significant and finding.verdict != "flagged":
        blocks.append(
            "The audit does not show a gap against the group, so there may be none to close."
        )
    if figures["uncosted"]:
        blocks.append(f"The cost leaves out {figures['uncosted']:,.0f} whose exposure is unknown.")
    if figures["unmatched"]:
        alone = some(figures["unmatched_levels"], _LISTED)
        blocks.append(
            f"{figures['unmatched']:,.0f} have no like record of the reference, and so no figure. "
            "They are last in the file." + f" Only the group is found where {alone}." * bool(alone)
        )
    outliers = data.table("outliers")
    names = [x for x in outliers.columns[:-2] if IDENTIFIER_NAME.search(x) or x.lower() == "name"][
        :1
    ]
    shown = dict.fromkeys([*names, *about.controls[:2], about.outcome, outliers.columns[-2]])
    table = outliers.head(_LISTED).select(pl.selectors.by_name([x for x in shown if x]))
    cells = [[_cell(x) for x in own] for own in table.rows()]
    said = f"{counted(outliers.height, 'record')} of either side, far from what is expected."
    said += " --output FILE.xlsx has them all." * (outliers.height > _LISTED)
    checks: list[Block] = [said, Table(table.columns, cells)] if cells else []
    return [
        Section(f"A plan of {noun}s", [*blocks, _PROPOSAL[worse]]),
        Section("To check first", checks),
    ]
