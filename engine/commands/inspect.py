"""`inspect`: profile a table, suggest roles and bands, and draft an audit.toml."""

from dataclasses import replace
from typing import Any

from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_table
from faircube.engine.inspection.lending import with_lending_audits
from faircube.engine.inspection.profile import profiles_of
from faircube.engine.inspection.roles import LEAST, column_roles, draft_audit, profile_table
from faircube.engine.inspection.suggestions import suggest_roles
from faircube.engine.progress import Progress
from faircube.engine.records.records import Population, prepare, records_of
from faircube.engine.records.schema import Schema, derive
from faircube.engine.report.views import inspect
from faircube.engine.result.data import ResultData
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.urls import is_stored
from faircube.engine.sources.archives import STANDARD_INPUT
from faircube.engine.sources.connection import is_remote
from faircube.engine.sources.hmda import is_hmda
from faircube.engine.sources.hmda_register import NeedsPreset
from faircube.engine.sources.hmda_values import with_public_types
from faircube.engine.sources.readers import read_source

_PRESET = {"preset": "hmda"}


def run(settings: Settings, progress: Progress) -> ResultData:
    try:
        return _read(settings, {}, progress)
    except NeedsPreset:
        if settings.source.preset or settings.path == STANDARD_INPUT:
            raise
    return _read(settings.with_defaults(_PRESET), _PRESET, progress)


def _read(settings: Settings, suggested: dict[str, Any], progress: Progress) -> ResultData:
    with open_table(settings, progress) as (db, table):
        names = [column.name for column in table.columns]
        if settings.source.preset is None and settings.path and is_hmda(names):
            # The preset changes how the source is read.
            settings = settings.with_defaults(suggested := _PRESET)
            if is_remote(settings.data, settings.source) or is_stored(settings.data):
                return _read(settings, suggested, progress)
            table = read_source(db.local, settings.data, settings.source)
            table = with_public_types(db, table, settings.source, set)
        schema = derive(Schema(db, table), settings.source.define)
        return _inspected(schema, settings, dict(suggested), progress)


def _inspected(
    schema: Schema, settings: Settings, suggested: dict[str, Any], progress: Progress
) -> ResultData:
    with schema.db.log.muted():
        # The profile is of every record in the population, whatever its decision or group.
        everyone = prepare(Population.of(schema, settings), name="everyone")
        progress(f"Profiling {len(schema.columns):,} columns")
        profiles = profiles_of(everyone, LEAST)
    suggested |= suggest_roles(profiles, {k: v for k, v in vars(settings.roles).items() if v})
    settings = settings.with_defaults(suggested)

    progress("Looking for columns that would spoil a search")
    records = records_of(schema, settings)
    if records.ledger.used == everyone.ledger.used and records.weight == everyone.weight:
        # The same records have the same values.
        records.binner.counts = everyone.binner.counts
    roles = column_roles(records, settings, profiles)
    bands = {
        name: cut
        for name, (role, _) in roles.items()
        if role in ("context", "protected", "control") and (cut := records.binner.chosen.get(name))
    }
    # The screen has the bands, so the usual note would only repeat them.
    tables = {"findings": profile_table(profiles, roles, bands)}
    data = finish(settings, records, tables, note_bands=False)
    draft = draft_audit(settings, suggested, roles, bands)
    asks_own = settings.given.keys() & {"adverse", "favourable", "outcome"}
    if settings.source.preset == "hmda" and not asks_own:
        with schema.db.log.muted():
            draft = with_lending_audits(draft, records.population, settings)
    return replace(data, audit_file=draft)


IMPLEMENTATION = Implementation(run, inspect.view)
