"""The names that a result gives, and those that engine/result/columns.toml describes."""

import runpy
from pathlib import Path

TOOL = runpy.run_path(str(Path(__file__).parent.parent / "tools" / "generate_columns_page.py"))
names = TOOL["names"]
# For each part of the page, the tables that it is about and its names.
PARTS = {
    title: (names(part["_of"]), [x for key in part if key[0] != "_" for x in names(key)])
    for title, part in TOOL["PARTS"].items()
}
DESCRIBED = {(table, x) for tables, own in PARTS.values() for table in tables for x in own}


def kind_of(manifest):
    if manifest.command == "compare" and "rules" in manifest.settings["question"]:
        return "returns"
    if manifest.command not in ("measure", "discover"):
        return manifest.command.split()[-1]
    if manifest.variant in ("benchmark", "probability"):
        return manifest.variant
    return "amount" if manifest.about.outcome else "decision"


def given(result, own=()):
    """Each table, as `_of` names it, with each of its columns that is not the records' `own`."""
    data, kind = result._data, kind_of(result._data.manifest)
    if kind == "query":
        return set()
    if result.audits:
        return set().union(*map(given, result.audits.values()))
    tables = {"any.records": result.records, "any.set_aside": result.records.get("set_aside", ())}
    tables[f"{kind}.figures"] = result.figures
    for name, table in result.tables.items():
        if kind == "explain" and name not in ("items", "outliers"):
            name = "findings" if name in ("parents", "children") else name
            tables[f"{kind_of(data.subject)}.{name}"] = table.columns
        else:
            tables[f"{kind}.{name}"] = table.columns
    return {(table, x) for table, columns in tables.items() for x in columns if x not in own}
