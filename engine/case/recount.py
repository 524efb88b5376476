"""One query that recounts a finding in plain DuckDB."""

from __future__ import annotations

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faircube.engine.backends.confinement import check_select
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.case.opening import Case
from faircube.engine.errors import InputError
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.checksums import digest
from faircube.engine.sources.database import attach_sql
from faircube.engine.sources.readers import declared_files
from faircube.sql import quoting
from faircube.sql.dialects import WAREHOUSES
from faircube.sql.records import counts_sql
from faircube.sql.translation import Translator
from faircube.sql.user_sql import UnreadableSQLError
from faircube.sql.warehouse_queries import checked_query


def counting_sql(case: Case, row: Mapping[str, Any]) -> str | None:
    """The finding's counts from `records`, or None if they are not counts of records."""
    adverse, weight = (case.manifest["recount"][name] for name in ("adverse", "weight"))
    if case.command in ("measure", "discover"):
        sides = {"1": row["protected"], "2": row["reference"]}
        names = "an"
    elif case.command == "indirect" and row["basis"] in ("background", "labelled"):
        sides = {"1": row["proxy"], "2": f"({row['proxy']}) IS NOT TRUE"}
        names = "bm"
    elif case.command == "ll144":
        selected = f"{row['protected']} AND ({adverse}) IS NOT TRUE"
        counted = {"applicants": row["protected"], "selected": selected}
        return counts_sql(counted, row["context"], weight)
    else:
        return None
    counted = {
        f"{letter}{side}": quoting.all_of(tests)
        for side, who in sides.items()
        for letter, tests in zip(names, ([who, adverse], [who]), strict=True)
    }
    return counts_sql(counted, row["context"], weight)


def stand_alone_sql(case: Case, counting: str, db: DuckDB, moved: Mapping[str, str]) -> str:
    if "dialect" in case.manifest["recount"]:
        return _for_warehouse(case.manifest["recount"], counting, db)
    setup, select, readable = relocated(case, moved, db)
    query = f"WITH records AS (\n{select}\n)\n{counting}"
    check_select(db, query, readable)
    if not all(map(quoting.is_plain, query.split())):
        raise InputError("This SQL holds control characters, and so is not printed.")
    return ";\n".join([*setup, query]) + ";\n"


def moved_files(case: Case, source: object) -> dict[str, str]:
    """Where the case's files are under --source: found by content or, if there is one, as given."""
    if not isinstance(source, str) or is_url(source) or case.manifest["recount"]["reads"]:
        return {}
    files = declared_files([source])
    found = {digest(file): str(file) for file in files}
    inputs = (each for each in case.manifest["inputs"] if "path" in each)
    moved = {each["path"]: found[each["sha256"]] for each in inputs if each["sha256"] in found}
    return moved or ({case.settings["source"]: str(files[0])} if len(files) == 1 else {})


def relocated(case: Case, moved: Mapping[str, str], db: DuckDB) -> tuple[list[str], str, list[str]]:
    """The setup and the SELECT of `records`, for files that have moved; and the paths it reads.

    Whoever is given this will run it, so it is held to the same limits as SQL that we run.
    """
    recount = case.manifest["recount"]
    paths = [each["path"] for each in case.manifest["inputs"] if "path" in each]
    paths += [recount["reads"]] * bool(recount["reads"])
    places = {path: moved.get(path) or case.located(path) for path in paths}
    literals = {
        quoting.string(glob.escape(old)): quoting.string(glob.escape(new))
        for old, new in places.items()
    }
    select = recount["records"]
    if literals:
        select = re.sub("|".join(map(re.escape, literals)), lambda old: literals[old[0]], select)
    readable = [glob.escape(place) for place in places.values()]
    check_select(db, select, readable)
    return [attach_sql(Path(places[paths[0]]))] if recount["setup"] else [], select, readable


def _for_warehouse(recount: Mapping[str, Any], counting: str, db: DuckDB) -> str:
    """The records never left, so the query is in the warehouse's dialect."""
    dialect = WAREHOUSES[recount["dialect"]]
    check_select(db, counting)
    try:
        translator = Translator(
            dialect, recount["types"], {"records": f"(\n{recount['records']}\n)"}
        )
        return checked_query(translator.sql(counting), dialect, confined=True).rstrip() + ";\n"
    except UnreadableSQLError as error:
        raise InputError(f"The case's SQL is not printed: {error}.") from error
