"""The current rows of a Delta Lake table. Its files also hold those that were deleted."""

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.extras import optional
from faircube.engine.sources.lakes.delta_log import commit_name, fetch_log, name_of
from faircube.engine.sources.lakes.lake_tables import reading, spilled_part
from faircube.engine.sources.lakes.narrowing import Needed, unneeded
from faircube.engine.sources.table import Part
from faircube.engine.storage.folders import Folder


def read_delta(db: DuckDB, folder: Folder, needed: Needed) -> Part:
    deltalake = optional("deltalake", "delta")
    with reading(folder, "Delta Lake"):
        vectors = fetch_log(folder)
        table = deltalake.DeltaTable(str(folder.path))
        live = table.get_add_actions().column("path").to_pylist()
        fields = {field.name: field.metadata for field in table.schema().fields}
        left = unneeded(list(fields), needed)
        in_files = {fields[name].get("delta.columnMapping.physicalName", name) for name in left}
        files = sorted(name_of(folder, path) for path in live)
        folder.fetch(filter(None, (vectors[path] for path in live)))
        folder.fetch(files, lambda name, _: name in in_files)
        folder.record([*files, *filter(folder.has, [commit_name(table.version())])])
        columns = ", ".join('"' + x.replace('"', '""') + '"' for x in fields if x not in left)
        # Unlike the Arrow dataset, the query engine honours deletion vectors.
        query = deltalake.QueryBuilder().register("current", table)
        return spilled_part(db, query.execute(f"SELECT {columns} FROM current"), list(fields), left)
