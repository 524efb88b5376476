"""The view of `verify`."""

from collections.abc import Mapping
from pathlib import PurePath

import polars as pl

from faircube.engine.report.blocks import Block, Line, Section, View
from faircube.engine.report.wording import counted
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import COUNTED
from faircube.engine.version import METHODS

_TITLES = {
    "data": "The data changed",
    "case": "The case's files were edited",
    "finding": "Findings that differ",
    "summary": "Totals that differ",
    "method": "What today's methods give differently",
}
_SHOWN = 20
_EARLIER = (
    "The methods have changed since it was saved, so the figures below cannot be checked: an "
    "edit with forged checksums would look the same. Trust a new run of the audit."
)


def view(data: ResultData, full: bool) -> View:
    differences, settings = data.table(), data.manifest.settings
    kinds, most = set(differences["kind"]), _SHOWN if settings["top"] is None else settings["top"]
    opening: list[Block] = [Line(f"Not verified: {settings['source']}", "warning")]
    is_pair = data.subject is not None and data.subject.command == "compare"
    is_older = data.subject is not None and data.subject.methods != METHODS
    if kinds <= {"method"}:
        same = counted(data.manifest.about.total, "finding")
        same = f"counts for its {same}" if kinds else same
        again = "Comparing its two cases again" if is_pair else "Counting again from the source"
        opening = [
            Line(f"Verified: {settings['source']}", "strong"),
            f"{again} gives the same {same}.",
        ]
        opening += [_EARLIER] if kinds else []
    if "data" in kinds:
        if not kinds & {"finding", "summary"} and "audit" not in differences["column"]:
            opening.append("The findings are the same, but the data is not.")
    elif data.subject and not (data.subject.has_checksum or is_pair):
        opening.append("This source has no checksum, so a change in it shows only in counts.")
    elif is_older and "case" not in kinds and _are_miscounted(differences):
        opening.append(
            "The source and the case's files match their checksums, so nobody edited them, unless "
            "those were forged or its settings changed. The earlier release that saved the case "
            "misread the source. Run the audit again, and use that result."
        )
    elif data.subject and kinds - {"method"}:
        opening.append("No input file changed.")
    sections = [Section("", opening)]
    for kind, title in _TITLES.items():
        rows = differences.filter(kind=kind)
        things = rows.group_by("what", maintain_order=True).agg(pl.struct("column", "saved", "now"))
        lines = [
            f"{PurePath(what).name if full and PurePath(what).is_absolute() else what}: "
            f"{'; '.join(map(_told, cells[:3]))}"
            + (f"; and {len(cells) - 3} more" if cells[3:] else "")
            for what, cells in things.head(most).iter_rows()
        ]
        if things.height > most:
            lines.append(f"And {things.height - most:,} more: add --output FILE.")
        sections.append(Section(f"{title} ({things.height:,})", lines))
    return View("Verification", sections)


def _are_miscounted(differences: pl.DataFrame) -> bool:
    """Say if a count or a mean differs, and so does what follows from it, as after a misreading."""
    # The rows of other tables have no id, and move when the findings change places.
    findings = differences.filter(~pl.col("what").str.contains(" "), kind="finding")
    columns = set(findings["column"]) - {None}
    return bool(columns & set(COUNTED) and columns - set(COUNTED))


def _told(cell: Mapping[str, str | None]) -> str:
    column, saved, now = cell["column"], cell["saved"], cell["now"]
    if column == "row":
        return "in the case, but not found again" if saved else "found now, but not in the case"
    if column == "audit":
        return f"it can no longer be audited. {now}"
    saved, now = (x[:12] if x and column == "sha256" else x or "nothing" for x in (saved, now))
    return f"{column or 'it'} is {saved} in the case, and {now} now"
