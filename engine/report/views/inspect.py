"""The view of `inspect`."""

import shlex
import textwrap
from typing import Any

from faircube.engine.report.blocks import Section, Table, View
from faircube.engine.report.closing import records_section
from faircube.engine.result.data import ResultData
from faircube.engine.settings.catalogue import flag_of

_ROLES = ("preset", "adverse", "favourable", "outcome", "worse", "protected", "weight")
_LACKING = {
    "decision": "No column is plainly the decision. Give --adverse; or for an amount, --outcome.",
    "protected": "No column is plainly protected. Give --protected.",
}


def view(data: ResultData, full: bool) -> View:
    rows, draft, roles = data.table(), data.audit_file, []
    assert draft
    cells = [
        [row["column"], row["role"], _holds(row), f"{row['distinct']:,}", f"{row['unknown']:,}"]
        for row in rows.iter_rows(named=True)
    ]
    for name in filter(draft.options.__contains__, _ROLES):
        value = draft.options[name]
        entries = value if isinstance(value, tuple) else [value]
        flags = " ".join(f"{flag_of(name)} {shlex.quote(entry)}" for entry in entries)
        roles.append(f"{flags}  (suggested: check it)" if name in draft.suggested else flags)
    held = rows["role"].replace("outcome", "decision")
    roles += [sentence for role, sentence in _LACKING.items() if role not in held]
    kept = "Kept, as a fair cut-off looks the same"
    remarks = [
        f"{name}: {remark}. {'Left out' if role == 'left out' else kept}."
        for name, role, remark in rows["column", "role", "remark"].drop_nulls().rows()
    ]
    sections = [
        Section("Columns", [Table(["column", "role", "holds", "values", "unknown"], cells, 3)]),
        Section("Roles", roles),
        Section("Columns that can spoil a search", remarks),
    ]
    return View("What is in the table", [*sections, records_section(data.manifest)])


def _holds(row: dict[str, Any]) -> str:
    if row["bands"]:
        return f"bands {'by' if row['bands'].isalpha() else 'at'} {row['bands']}"
    if row["least"] is not None and row["distinct"] > 5:
        return f"{row['least']} to {row['greatest']}"
    return textwrap.shorten(row["commonest"] or "", 28, placeholder=" ...")
