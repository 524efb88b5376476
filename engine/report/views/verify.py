"""The view of `verify`."""

from collections.abc import Mapping
from pathlib import PurePath

import polars as pl

from faircube.engine.report.blocks import Block, Line, Section, View
from faircube.engine.report.wording import counted
from faircube.engine.result.data import ResultData
from faircube.engine.version import METHODS

_TITLES = {
    "data": "The data changed",
    "case": "The case's files were edited",
    "finding": "Findings that differ",
    "summary": "Totals that differ",
    "method": "What today's methods give differently",
}
_SHOWN = 20


def view(data: ResultData, full: bool) -> View:
    differences, settings = data.table(), data.manifest.settings
    kinds, most = set(differences["kind"]), _SHOWN if settings["top"] is None else settings["top"]
    opening: list[Block] = [Line(f"Not verified: {settings['source']}", "warning")]
    is_pair = data.subject is not None and data.subject.command == "compare"
    is_older = data.subject is not None and data.subject.methods != METHODS
    if kinds <= {"method"}:
        same = counted(data.manifest.about.total, "finding")
        same = f"counts for its {same}, which earlier methods judged" if kinds else same
        again = "Comparing its two cases again" if is_pair else "Counting again from the source"
        opening = [
            Line(f"Verified: {settings['source']}", "strong"),
            f"{again} gives the same {same}.",
        ]
    if "data" in kinds:
        if not kinds & {"finding", "summary"} and "audit" not in differences["column"]:
            opening.append("The findings are the same, but the data is not.")
    elif data.subject and not (data.subject.has_checksum or is_pair):
        opening.append("This source has no checksum, so a change in it shows only in counts.")
    elif is_older and "finding" in kinds and not _may_be_edited(differences):
        opening.append(
            "The source and the case's files match their checksums, so nobody edited them. Unless "
            "its settings were changed, the earlier release that saved the case misread the "
            "source. Run the audit again, and use that result."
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


def _may_be_edited(differences: pl.DataFrame) -> bool:
    """Does a file fail its hash, or the manifest ask for other records than it counted?"""
    is_edit = (pl.col("kind") == "case") | pl.col("what").str.starts_with("recount.")
    return not differences.filter(is_edit).is_empty()


def _told(cell: Mapping[str, str | None]) -> str:
    column, saved, now = cell["column"], cell["saved"], cell["now"]
    if column == "row":
        return "in the case, but not found again" if saved else "found now, but not in the case"
    if column == "audit":
        return f"it can no longer be audited. {now}"
    saved, now = (x[:12] if x and column == "sha256" else x or "nothing" for x in (saved, now))
    return f"{column or 'it'} is {saved} in the case, and {now} now"
