"""A source at a URL: Parquet, Delta Lake or Iceberg, in a bucket or on a web server."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from faircube.engine.backends.database import QueryError
from faircube.engine.backends.duckdb import DuckDB, connect
from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file
from faircube.engine.settings.options import Source
from faircube.engine.settings.urls import is_split, masked, without_secrets
from faircube.engine.sources.archives import File
from faircube.engine.sources.lakes import kept_rows
from faircube.engine.sources.lakes.narrowing import Needed, leaving, unneeded
from faircube.engine.sources.lakes.parquet import read_parquet
from faircube.engine.sources.lakes.partitions import folders_below
from faircube.engine.sources.names import doubts_of_repeats
from faircube.engine.sources.readers import as_one_part, as_table, check_options, read_lake_table
from faircube.engine.sources.table import Part, Table
from faircube.engine.storage import listing
from faircube.engine.storage.addresses import open_store
from faircube.engine.storage.copies import copy_columns, copy_footers, in_parallel
from faircube.engine.storage.folders import StoredFolder, is_inside
from faircube.engine.storage.store import Denied, Missing, Store, StoredObject


def read_stored(db: DuckDB, url: str, options: Source, needed: Needed) -> Table:
    check_options("Parquet", replace(options, pull=False))
    if is_split(url):
        raise InputError(f"In the password of {masked(url)} write / as %2F, ? as %3F and # as %23.")
    try:
        with open_store(url, db.folder) as (store, key):
            # A query may read any column.
            part = _read(db, store, key, set if options.query else needed)
        return as_table(db, part, options)
    except QueryError as error:
        raise InputError(f"Cannot read {without_secrets(url)}: {error.reason}") from error


def _read(db: DuckDB, store: Store, named: str, needed: Needed) -> Part:
    key, scratch = named.removesuffix("/"), scratch_file(db.folder)

    def table(place: str, kind: str, known: Sequence[StoredObject], file: str | None) -> Part:
        folder = StoredFolder(store, place, known, scratch, db.log)
        return read_lake_table(db, folder, kind, file, needed)

    is_folder = named != key or not key
    if not (is_folder or (listing.is_glob(key) and store.can_list)):
        found = store.find(key)
        if found and (metadata := kept_rows.iceberg_metadata(key)):
            place = key.removesuffix(metadata).removesuffix("/")
            return table(place, kept_rows.ICEBERG, [found], metadata)
        if found and found.size:
            _check_plain(db, store, [found], key, [])
            return _parquet(db, store, [found], key, scratch, needed)
        if not (store.can_list or listing.is_glob(key)):
            raise store.missing(key)
    elif not store.can_list:
        return table(key, kept_rows.DELTA, [], None)
    top = listing.fixed_folder(key)
    everything = store.listed(top)
    urls = [store.url(each.key) for each in everything]
    if kind := kept_rows.readable_table(store.url(key).removesuffix("/"), kept_rows.among(urls)):
        return table(key, kind, everything, None)
    if not (objects := listing.named_by(key, everything)):
        raise store.missing(key)
    _check_plain(db, store, objects, top, urls)
    part = _parquet(db, store, objects, top, scratch, needed)
    # Each object was read in one version, but a job may have been adding or replacing them.
    if listing.named_by(key, store.listed(top)) != objects:
        raise store.changed(key)
    return part


def _check_plain(
    db: DuckDB, store: Store, objects: Sequence[StoredObject], top: str, known: list[str]
) -> None:
    """`known` has the URL of all that is below `top`. The folders above it must be asked for."""
    unseen: list[str] = []

    def listed(url: str) -> list[str]:
        key = url.removeprefix(store.root).removeprefix("/")
        if not store.can_list or f"{key}/".startswith(listing.joined(top, "")):
            return []
        try:
            return [store.url(each.key) for each in store.listed(key, kept_rows.FEW)]
        except (Denied, Missing):
            unseen.append(url)
            return []

    def look(folders: list[str]) -> Iterable[Collection[str]]:
        above = chain.from_iterable(in_parallel(listed, folders))
        return kept_rows.among([*known, *above])(folders)

    kept_rows.check_plain([store.url(each.key) for each in objects], look)
    if unseen:
        db.log.notes.append(
            f"Some folders above {store.url(top)} cannot be listed, so it is taken to be no part "
            "of a table such as Delta Lake's. If it is, that table's deleted rows were counted."
        )


def _parquet(
    db: DuckDB,
    store: Store,
    objects: Sequence[StoredObject],
    top: str,
    scratch: Path,
    needed: Needed,
) -> Part:
    if odd := [each.key for each in objects if not is_inside(each.key)]:
        raise InputError(f"Cannot read {store.url(odd[0])}: no file can have that name. Rename it.")
    # A copy keeps its key's folders, which are its partitions. Each has a root of its own, since a
    # disk may not tell region=North from region=north.
    copies = {scratch / str(n) / each.key: each for n, each in enumerate(objects)}
    files = [File(path, store.url(each.key), path) for path, each in copies.items()]
    folders = folders_below(top.split("/") if top else [], (x.key.split("/") for x in objects))
    ends = copy_footers(store, copies)
    # Another database, so that the audit's never sees a copy that is not yet filled.
    with connect(threads=1) as surveyor, _told_by_url(store, scratch):
        first = next(iter(read_parquet(surveyor, files, folders).values()))
    left = [] if doubts_of_repeats(first.header) else unneeded(first.names, needed)
    folded = set(map(str.lower, left))
    copy_columns(store, copies, ends, lambda name, _: name.lower() in folded)
    store.record(db.log, objects)
    read = read_parquet(db, files, folders)
    parts = [replace(leaving(part, left), recipe=None) for part in read.values()]
    return as_one_part(db, parts, list(read))


@contextmanager
def _told_by_url(store: Store, scratch: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        copy = rf"{re.escape(str(scratch))}.\d+"
        raise InputError(re.sub(copy, lambda _: store.root, str(error))) from error
