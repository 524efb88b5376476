"""One query that recounts a finding in plain DuckDB."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from faircube.engine.backends.confinement import check_select
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError
from faircube.engine.result.case import Case
from faircube.engine.result.manifest import Recount
from faircube.engine.settings.bundled import is_bundled
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.checksums import digest
from faircube.engine.sources.databases.database import attach_sql
from faircube.engine.sources.readers import declared_files
from faircube.sql import quoting
from faircube.sql.dialects import WAREHOUSES
from faircube.sql.translation import Translator
from faircube.sql.user_sql import UnreadableSQLError
from faircube.sql.warehouse_queries import checked_query


def stand_alone_sql(case: Case, counting: str, db: DuckDB, moved: Mapping[str, str]) -> str:
    if case.recount.dialect:
        return _for_warehouse(case.recount, counting, db)
    setup, select, readable = relocated(case, moved, db)
    query = f"WITH records AS (\n{select}\n)\n{counting}"
    check_select(db.rows, query, readable)
    if not all(map(quoting.is_plain, query.split())):
        raise InputError("This SQL holds control characters, and so is not printed.")
    return ";\n".join([*setup, query]) + ";\n"


def moved_files(case: Case, source: object) -> dict[str, str]:
    """Where the case's files are under --source: found by content or, if there is one, as given."""
    if source is None and is_bundled(case.manifest.settings["source"]):
        # Each installation keeps its own copy.
        source = case.manifest.settings["source"]
    if not isinstance(source, str) or is_url(source) or case.recount.reads:
        return {}
    files = declared_files([source])
    found = {digest(file): str(file) for file in files}
    moved = {x.path: found[x.sha256] for x in case.manifest.inputs if x.path and x.sha256 in found}
    return moved or ({case.manifest.settings["source"]: str(files[0])} if len(files) == 1 else {})


def relocated(case: Case, moved: Mapping[str, str], db: DuckDB) -> tuple[list[str], str, list[str]]:
    """The setup and the SELECT of `records`, for files that have moved; and the paths it reads.

    Whoever is given this will run it, so it is held to the same limits as SQL that we run.
    """
    recount = case.recount
    paths = list(filter(None, [*(each.path for each in case.manifest.inputs), recount.reads]))
    places = {path: moved.get(path) or case.located(path) for path in paths}
    literals = {
        quoting.string(glob.escape(old)): quoting.string(glob.escape(new))
        for old, new in places.items()
    }
    select = recount.records
    if literals:
        select = re.sub("|".join(map(re.escape, literals)), lambda old: literals[old[0]], select)
    readable = [glob.escape(place) for place in places.values()]
    check_select(db.rows, select, readable)
    return [attach_sql(Path(places[paths[0]]))] if recount.setup else [], select, readable


def _for_warehouse(recount: Recount, counting: str, db: DuckDB) -> str:
    """The records never left, so the query is in the warehouse's dialect."""
    if (dialect := WAREHOUSES.get(recount.dialect or "")) is None:
        raise InputError(f"The case is for {recount.dialect!r}, which is not a known engine.")
    check_select(db.rows, counting)
    views = {"records": f"(\n{recount.records}\n)"}
    try:
        translator = Translator(dialect, recount.types or {}, views)
        return checked_query(translator.sql(counting), dialect, confined=True).rstrip() + ";\n"
    except UnreadableSQLError as error:
        raise InputError(f"The case's SQL is not printed: {error}.") from error
