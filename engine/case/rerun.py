"""From a case back to its settings, and to its records."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from faircube.engine.case.opening import Case
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.binning import bins_entry
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.schema import ALL_ROWS, Schema
from faircube.engine.running import run
from faircube.engine.settings.commands import SAVING
from faircube.engine.settings.model_options import Modelling
from faircube.engine.settings.options import Source
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.settings import Settings, make_settings, needs_consent
from faircube.engine.settings.settings_file import is_path_setting
from faircube.engine.settings.urls import is_url
from faircube.engine.sources.checksums import digests
from faircube.sql.records import filtered

_FROM_THE_USER = ("model", "run_model", "trust_pickle", "pull", "threads", "memory_limit")


def settings_of(case: Case, asked: Settings) -> Settings:
    """The audit as it was run. `asked` has what the user says now: the source, and consent."""
    command = {each.name: each for each in SAVING}[case.command]
    stored, lenient = case.settings, case.manifest["lenient"]
    options: dict[str, Any] = {}
    for name, option in command.options.items():
        value = stored.get(name)
        if not option.is_setting or name == "preset" or value in (None, []):
            continue
        if isinstance(value, list):
            value = [Lenient(x) if x in lenient.get(name, ()) else x for x in value]
        elif isinstance(value, str) and value.startswith("<Python"):
            if name != "model" or asked.modelling.model is None:
                hint = "Give it again with --model." if name == "model" else "Save it from a file."
                raise InputError(f"The {name} of this case was a Python object. {hint}")
        elif is_path_setting(name, value):
            value = case.located(value)
        options[name] = value
    if "model" in options and asked.modelling.model is None and not asked.modelling.run_model:
        raise needs_consent(options["model"])
    # With the same bands, a changed record changes only the findings that it is in.
    if command.name != "rules correct":
        cuts = (Lenient(bins_entry(n, cut)) for n, cut in case.manifest["bands"].items() if cut)
        options["bins"] = [*options.get("bins", ()), *cuts]
    options |= {
        n: asked.given[n] for n in _FROM_THE_USER if n in asked.given and n in command.options
    }
    return replace(make_settings(command, source_of(case, asked), options), is_confined=True)


def source_of(case: Case, asked: Settings) -> object:
    if asked.reopening.source is not None:
        return asked.reopening.source
    source = case.settings["source"]
    if source in (None, "-") or str(source).lower().endswith(".toml"):
        raise InputError("This case was made from a frame, a connection or a pipe. Give --source.")
    if is_url(source):
        return source
    place = case.located(source)
    if not any(mark in place for mark in "*?[") and not Path(place).exists():
        raise InputError(f"The source is no longer at {place}. Say where it is with --source.")
    return place


@contextmanager
def reopened(case: Case, asked: Settings, progress: Progress) -> Iterator[tuple[Schema, bool]]:
    """A database that has the case's view `records`; and whether its source has changed."""
    settings, kept = settings_of(case, asked), case.manifest["recount"]["kept"]
    read = None
    with tempfile.TemporaryDirectory(prefix="faircube-") as folder:
        # These two draw the records that they test, so only running them again gives those.
        if case.command in ("probe", "rules correct"):
            drawn = str(Path(folder) / "records.parquet")
            dossier = run(
                replace(settings, output=replace(settings.output, save_records=drawn)), progress
            )._dossier
            assert dossier
            read = digests(dossier.stamps, dossier.origin)
            settings, kept = (
                replace(settings, data=drawn, source=Source(), modelling=Modelling()),
                [],
            )
        with open_source(replace(settings, is_reopened=True), progress) as (db, table):
            schema = derive(db, table, settings, progress)
            select = filtered(f"SELECT * FROM {ALL_ROWS}", kept)
            db.check(select)
            db.view("records", select)
            # Side files are not read here, so only what is read and is unlike any input counts.
            changes = case.changes(digests(schema.files, schema.origin) if read is None else read)
            yield schema, any(now for _, _, now in changes)
