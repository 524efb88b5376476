"""The view of `verify` or `compare` over a review: that of each audit in turn."""

from collections.abc import Callable
from dataclasses import replace

from faircube.engine.report.blocks import Block, Line, Section, View
from faircube.engine.report.closing import CLOSING, byline
from faircube.engine.report.wording import counted
from faircube.engine.result.data import ResultData


def view(data: ResultData, of_one: Callable[[ResultData], View]) -> View:
    manifest, audits = data.manifest, data.audits or {}
    if is_check := manifest.command == "verify":
        edited = data.table().filter(data.table()["audit"].is_null())
        is_verified = manifest.figures["verified"]
        first = f"{'Verified' if is_verified else 'Not verified'}: {manifest.settings['source']}"
        opening: list[Block] = [Line(first, "strong" if is_verified else "warning")]
        opening += [
            f"Changed since it was saved: {what}" for what in edited.get_column("what", default=[])
        ]
    else:
        n = manifest.about.widened
        said = f"{counted(len(audits), 'audit')} compared. Gaps against a group shown to have "
        opening = [Line(f"{said}widened: {n or 'none'}.", "strong")]
    not_done = "checked" if is_check else "compared"
    opening += [
        Line(f"{name} was not {not_done}. {why}", "warning") for name, why in data.failed.items()
    ]
    sections = [Section("", opening, in_front=True)]
    for name, each in audits.items():
        for own in of_one(each).sections:
            blocks = [block for block in own.blocks if block != CLOSING]
            sections.append(
                replace(
                    own,
                    title=": ".join(filter(None, (name, own.title))),
                    blocks=blocks,
                    in_front=False,
                )
            )
    closing = [] if is_check else [Section("", [CLOSING])]
    return View(
        "Verification" if is_check else "Two reviews compared",
        [*sections, *closing],
        byline(manifest),
    )
