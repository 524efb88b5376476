"""Columns that share a name. Equal ones are one column, and unequal ones each get a name."""

from collections import defaultdict
from dataclasses import replace

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import listed
from faircube.engine.sources.names import REPEATED
from faircube.engine.sources.table import Part
from faircube.sql import cleaning, quoting


def without_twins(db: DuckDB, part: Part) -> Part:
    titles = dict(zip(part.names, part.header, strict=True))
    sharing = defaultdict(list)
    for name, title in titles.items():
        sharing[title.lower()].append(name)
    twins = {title: names for title, names in sharing.items() if title and len(names) > 1}
    if not twins:
        return part
    cells = [[quoting.name(name) for name in names] for names in twins.values()]
    [differ] = db.rows(cleaning.any_difference_sql(part.scan, cells))
    renamed, doubts = {name: name for name in part.names}, {}
    for (title, (first, *others)), unequal in zip(twins.items(), differ, strict=True):
        if unequal or any(name.lower() in part.doubts for name in (first, *others)):
            while renamed[first].lower() in map(str.lower, part.names):
                renamed[first] += f"_{part.names.index(first) + 1}"
            doubts[title] = (
                f"{REPEATED} {title!r}, and they differ. By their positions they are "
                f"{listed([renamed[first], *others])}. Use one of those names."
            )
        else:
            renamed = {old: new for old, new in renamed.items() if old not in others}
    doubts |= {
        new.lower(): why for old, new in renamed.items() if (why := part.doubts.get(old.lower()))
    }
    picked = ", ".join(f"{quoting.name(a)} AS {quoting.name(b)}" for a, b in renamed.items())
    return replace(
        part,
        scan=f"SELECT {picked} FROM ({part.scan})",
        recipe=part.recipe and f"SELECT {picked} FROM ({part.recipe})",
        names=tuple(renamed.values()),
        header=tuple(titles[old] for old in renamed),
        machine_written=frozenset(renamed[old] for old in part.machine_written & renamed.keys()),
        remarks={new: part.remarks.get(old, ()) for old, new in renamed.items()},
        doubts={**part.doubts, **doubts},
    )
