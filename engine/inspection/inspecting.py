"""`inspect`: profile a table, suggest roles and bands, and draft an audit.toml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from faircube.engine.inspection.audit_toml import AuditFile
from faircube.engine.inspection.profile import Profile, profile_of
from faircube.engine.inspection.screen import inspect_screen
from faircube.engine.inspection.suggestions import is_hmda, suggest_roles
from faircube.engine.progress import Progress
from faircube.engine.records.binning import bins_entry
from faircube.engine.records.leakage import find_leakage
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.records import Records, prepare
from faircube.engine.result import Result, finish
from faircube.engine.settings.commands import DISCOVER
from faircube.engine.settings.options import Output, Roles, Running
from faircube.engine.settings.settings import Settings, make_settings
from faircube.engine.sources.archives import STANDARD_INPUT
from faircube.engine.sources.readers import read_source

# Values rarer than this cannot make a context at the default support.
_LEAST = 40


def inspect(settings: Settings, progress: Progress) -> Result:
    with open_source(settings, progress) as (db, table):
        suggested: dict[str, Any] = {}
        if (
            settings.source.preset is None
            and settings.path
            and is_hmda([c.name for c in table.columns])
        ):
            suggested["preset"] = "hmda"
            settings = _with(settings, suggested)
            if settings.is_remote:
                return inspect(settings, progress)
            table = replace(
                read_source(db.local, settings.data, settings.source), files=table.files
            )
        everyone = prepare(derive(db, table, settings), _without_roles(settings))
        profiles = []
        for column in everyone.schema.columns.values():
            progress(f"Profiling {column.name}")
            profiles.append(profile_of(everyone, column, _LEAST))
        settled = {name: value for name, value in vars(settings.roles).items() if value}
        suggested |= suggest_roles(profiles, settled)
        settings = _with(settings, suggested)

        progress("Looking for columns that would spoil a search")
        records = prepare(derive(db, table, settings), settings)
        roles = _roles(records, settings, profiles)
        bands = {
            name: cut
            for name in roles
            if roles[name][0] in ("context", "protected", "control")
            and (cut := records.binner.chosen.get(name))
        }
        draft = _draft(settings, suggested, roles, bands)
        rows = _rows(profiles, roles, bands)
        # The screen has the bands, so the usual note would only repeat them.
        return finish(
            settings,
            records,
            rows.lazy(),
            partial(inspect_screen, rows, draft, records.ledger),
            texts={"toml": draft.text},
            note_bands=False,
        )


def _with(settings: Settings, suggested: Mapping[str, Any]) -> Settings:
    again = make_settings(settings.command, settings.data, {**suggested, **settings.given})
    return replace(again, files=again.files + settings.files, output=settings.output)


def _without_roles(settings: Settings) -> Settings:
    """The profile is of every record in the population, whatever its decision or group."""
    roles = Roles(weight=settings.roles.weight, bins=settings.roles.bins)
    return replace(settings, roles=roles)


def _roles(
    records: Records, settings: Settings, profiles: Sequence[Profile]
) -> dict[str, tuple[str, str]]:
    """Each column's role, and a remark on it."""
    schema = records.schema
    named = {
        "decision": schema.lineage(records.decision.columns if records.decision else ()),
        "protected": frozenset().union(*(attribute.lineage for attribute in records.attributes)),
        "weight": schema.lineage([records.weight.column] if records.weight else ()),
        "control": {c.name for c in schema.several(settings.roles.control, "--control")},
        "context": {c.name for c in schema.several(settings.search.context, "--context")},
        "ignored": {c.name for c in schema.several(settings.search.ignore, "--ignore")},
    }
    roles, candidates = {}, []
    for profile in profiles:
        role = next((role for role, names in named.items() if profile.name in names), None)
        roles[profile.name] = role or "context", ""
        if role is None and (profile.is_identifier or profile.binned is None):
            roles[profile.name] = (
                "left out",
                "an identifier" if profile.binned else "nested values",
            )
        elif role is None and profile.distinct + (profile.unknown > 0) < 2:
            roles[profile.name] = "constant", ""
        elif role in (None, "control", "context"):
            binned = records.binner.items_of(profile.column, _LEAST, may_identify=False)
            candidates += [binned] * (role is None)
    for name, leak in find_leakage(records, candidates).items():
        roles[name] = "left out" if leak.is_certain else "context", leak.words
    return roles


def _draft(
    settings: Settings,
    suggested: Mapping[str, Any],
    roles: Mapping[str, tuple[str, str]],
    bands: Mapping[str, tuple[str, ...] | str],
) -> AuditFile:
    options = {
        name: value
        for name, value in settings.given.items()
        if DISCOVER.options[name].section not in (Output, Running)
        and not DISCOVER.options[name].declared.is_consent
    }
    reasons = {name: remark for name, (role, remark) in roles.items() if role == "left out"}
    given = (entry for entry in options.get("bins", ()) if entry.rpartition("=")[0] not in bands)
    options["bins"] = (*given, *(bins_entry(name, cut) for name, cut in bands.items()))
    options["ignore"] = (*options.get("ignore", ()), *reasons)
    return AuditFile(
        source=None if settings.path == STANDARD_INPUT else settings.as_dict["source"],
        options={name: value for name, value in options.items() if value != ()},
        suggested=suggested.keys(),
        reasons=reasons,
    )


def _rows(
    profiles: Sequence[Profile],
    roles: Mapping[str, tuple[str, str]],
    bands: Mapping[str, tuple[str, ...] | str],
) -> pl.DataFrame:
    def cut(name: str) -> str | None:
        edges = bands.get(name)
        return ", ".join(edges) if isinstance(edges, tuple) else edges

    rows = [
        {
            "column": each.name,
            "kind": each.column.kind,
            "distinct": each.distinct,
            "unknown": each.unknown,
            "least": each.least,
            "greatest": each.greatest,
            "commonest": ", ".join(each.commonest[:5]) or None,
            "role": roles[each.name][0],
            "bands": cut(each.name),
            "remark": roles[each.name][1] or None,
        }
        for each in profiles
    ]
    counts = dict.fromkeys(["distinct", "unknown"], pl.Int64)
    return pl.DataFrame(rows, schema={**dict.fromkeys(rows[0], pl.String), **counts})
