"""--pull: copies the columns that an audit needs from a warehouse into DuckDB."""

from __future__ import annotations

from dataclasses import replace

from faircube.engine.backends.database import Database
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import listed_names, may_mention
from faircube.engine.sources.table import Table
from faircube.sql import quoting


def pulled(db: Database, table: Table, settings: Settings) -> Table:
    """A column that is left behind is refused if it is used after all, and never taken as empty."""
    names = [column.name for column in table.columns]
    needed = sorted(_needed(names, settings), key=names.index) or names[:1]
    copied = db.fetched(f"SELECT {quoting.names(needed)} FROM ({table.scan})")
    selected = (
        quoting.name(name) if name in needed else f"CAST(NULL AS {kind}) AS {quoting.name(name)}"
        for name, kind in db.types(table.scan)
    )
    left = {
        name.lower(): f"--pull left {name} behind. Name it in --context."
        for name in names
        if name not in needed
    }
    return replace(
        table,
        scan=f"SELECT {', '.join(selected)} FROM ({copied})",
        recipe=None,
        doubts={**left, **table.doubts},
    )


def _needed(names: list[str], settings: Settings) -> set[str]:
    stored, command = settings.as_dict, settings.command
    copies_rows = settings.modelling.model is not None or settings.output.save_records
    if (
        copies_rows
        or command.name not in ("count", "measure", "discover", "ll144", "proxies")
        or settings.is_reopened
    ):
        return set(names)
    used = [
        str(x)
        for key, value in stored.items()
        if key not in ("ignore", "source", "query", "table")
        for x in (value if isinstance(value, list) else [value])
    ]
    needed = {name for name in names if any(may_mention(each, name) for each in used)}
    if "context" in command.options and not settings.search.context:
        defined = [entry.partition("=")[0].strip() for entry in settings.source.define]
        needed |= set(names) - set(
            listed_names(settings.search.ignore, names + defined, "--ignore")
        )
    return needed
