"""--pull: copies the columns that an audit needs from a warehouse into DuckDB."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from faircube.engine.backends.database import Database
from faircube.engine.settings.role_hints import may_name_basis
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.hmda import synonyms
from faircube.engine.sources.names import listed_names, may_mention
from faircube.engine.sources.table import Table
from faircube.sql import quoting

# SQL that can read a column without its name: #3, COLUMNS(...), or a subquery's *.
_UNNAMED = re.compile(r"#\s*\d|\b(columns|select)\b|\(\s*from\b", re.IGNORECASE)


def pulled(db: Database, table: Table, wanted: Collection[str]) -> Table:
    """A column that is left behind is refused if it is used after all, and never taken as empty."""
    names = [column.name for column in table.columns]
    needed = sorted(wanted, key=names.index) or names[:1]
    needed += [each.name for each in table.originals.values()]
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


def named_columns(names: list[str], settings: Mapping[str, object]) -> set[str]:
    """The columns that these settings may name."""
    used = {
        str(x)
        for key, value in settings.items()
        if key not in ("ignore", "source", "query", "table")
        for x in (value if isinstance(value, list) else [value])
    }
    used |= {"action_taken"} if settings.get("layout") else set()
    if any(map(_UNNAMED.search, used)):
        return set(names)
    return {x for x in names if any(may_mention(each, y) for y in synonyms(x) for each in used)}


def needed_columns(names: list[str], settings: Settings) -> set[str]:
    """For a command that reads no columns but those that its settings name or search."""
    if settings.modelling.model is not None or settings.output.save_records:
        return set(names)
    needed = named_columns(names, settings.as_dict)
    if settings.roles.outcome:
        needed |= set(filter(may_name_basis, names))
    is_searched = "context" in settings.accepted and not settings.search.context
    if is_searched or "all" in settings.roles.challenge:
        every = names + [entry.partition("=")[0].strip() for entry in settings.source.define]
        needed |= set(names) - set(listed_names(settings.search.ignore, every, "--ignore"))
    return needed
