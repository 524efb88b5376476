"""Each column's role, and the audit.toml that would give it that role."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from faircube.engine.inspection.audit_toml import AuditFile
from faircube.engine.inspection.profile import Profile
from faircube.engine.records.binning import bins_entry
from faircube.engine.records.leakage import find_leakage
from faircube.engine.records.records import Records
from faircube.engine.settings.catalogue import OPTIONS
from faircube.engine.settings.options import Output, Running
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.archives import STANDARD_INPUT
from faircube.engine.sources.hmda_register import LOAN_ID

# Values rarer than this cannot make a context at the default support.
LEAST = 40


def column_roles(
    records: Records, settings: Settings, profiles: Sequence[Profile]
) -> dict[str, tuple[str, str]]:
    """Each column's role, and a remark on it."""
    schema = records.schema
    named = {
        "decision": schema.lineage(records.decision.columns if records.decision else ()),
        "outcome": schema.lineage([records.amount.column] if records.amount else ()),
        "protected": frozenset().union(*(attribute.lineage for attribute in records.attributes)),
        "weight": schema.lineage([records.weight.column] if records.weight else ()),
        "control": {c.name for c in schema.several(settings.roles.control, "--control")},
        "context": {c.name for c in schema.several(settings.search.context, "--context")},
        "ignored": {c.name for c in schema.several(settings.search.ignore, "--ignore")},
    }
    roles, candidates = {}, []
    records.binner.count((each.column for each in profiles if each.binned), LEAST)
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
            binned = records.binner.items_of(profile.column, LEAST)
            if role is None:
                candidates.append(binned)
    for name, leak in find_leakage(records, candidates).items():
        roles[name] = "left out" if leak.is_certain else "context", leak.words
    return roles


def draft_audit(
    settings: Settings,
    suggested: Mapping[str, Any],
    roles: Mapping[str, tuple[str, str]],
    bands: Mapping[str, tuple[str, ...] | str],
) -> AuditFile:
    options = {
        name: value
        for name, value in settings.given.items()
        if OPTIONS[name].section not in (Output, Running) and not OPTIONS[name].declared.is_consent
    }
    reasons = {name: remark for name, (role, remark) in roles.items() if role == "left out"}
    given = (entry for entry in options.get("bins", ()) if entry.rpartition("=")[0] not in bands)
    options["bins"] = (*given, *(bins_entry(name, cut) for name, cut in bands.items()))
    options["ignore"] = (*options.get("ignore", ()), *reasons)
    return AuditFile(
        source=None if settings.path == STANDARD_INPUT else settings.as_dict["source"],
        options={name: value for name, value in options.items() if value != ()},
        suggested=list(suggested),
        reasons=reasons,
        audits={"gaps": {"challenge": "all"}, "search": {"command": "discover"}},
    )


def profile_table(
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
            "commonest": None if each.name == LOAN_ID else ", ".join(each.commonest[:5]) or None,
            "role": roles[each.name][0],
            "bands": cut(each.name),
            "remark": roles[each.name][1] or None,
        }
        for each in profiles
    ]
    counts = dict.fromkeys(["distinct", "unknown"], pl.Int64)
    return pl.DataFrame(rows, schema={**dict.fromkeys(rows[0], pl.String), **counts})
