"""The screen of `inspect`."""

from __future__ import annotations

import shlex
import textwrap
from typing import Any

import polars as pl

from faircube.engine.inspection.audit_toml import AuditFile
from faircube.engine.output.wording import Screen, grid, heading, indented, ledger_lines, line
from faircube.engine.records.totals import Ledger
from faircube.engine.settings.commands import flag_of

_ROLES = ("preset", "adverse", "favourable", "protected", "weight")


def inspect_screen(rows: pl.DataFrame, draft: AuditFile, ledger: Ledger) -> Screen:
    cells = (
        [row["column"], row["role"], _holds(row), f"{row['distinct']:,}", f"{row['unknown']:,}"]
        for row in rows.iter_rows(named=True)
    )
    screen: Screen = [
        line("Columns", "bold"),
        grid(["column", "role", "holds", "values", "unknown"], cells, left=3),
        *heading("Roles"),
    ]
    for name in filter(draft.options.__contains__, _ROLES):
        value = draft.options[name]
        entries = value if isinstance(value, tuple) else [value]
        flags = " ".join(f"{flag_of(name)} {shlex.quote(entry)}" for entry in entries)
        screen.append(indented(flags + "  (suggested: check it)" * (name in draft.suggested)))
    for role, flag in (("decision", "--adverse"), ("protected", "--protected")):
        if role not in rows["role"]:
            screen.append(
                indented(
                    f"No column is plainly {'the ' * (role == 'decision')}{role}. Give {flag}."
                )
            )
    if (remarks := rows.filter(pl.col("remark").is_not_null())).height:
        screen += heading("Columns that can spoil a search")
        for name, role, remark in remarks["column", "role", "remark"].rows():
            fate = "Left out" if role == "left out" else "Kept, as a fair cut-off looks the same"
            screen.append(indented(f"{name}: {remark}. {fate}."))
    return screen + ledger_lines(ledger)


def _holds(row: dict[str, Any]) -> str:
    if row["bands"]:
        return f"bands {'by' if row['bands'].isalpha() else 'at'} {row['bands']}"
    if row["least"] is not None and row["distinct"] > 5:
        return f"{row['least']} to {row['greatest']}"
    return textwrap.shorten(row["commonest"] or "", 28, placeholder=" ...")
